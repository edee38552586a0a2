"use strict";
const { plots, series } = JSON.parse(document.getElementById("figures").textContent);
const picker = document.getElementById("picker");

function draw(name, figure) {
  // Plotly writes its zoom into what it is given, so it gets a copy.
  const { data, layout } = structuredClone(figure);
  // On a phone a drag must scroll the page.
  if (matchMedia("(pointer: coarse)").matches) layout.dragmode = false;
  Plotly.react(`${name}-plot`, data, layout, { responsive: true, displayModeBar: false, showTips: false });
}

function show(index) {
  draw("forecast", series[index].forecast);
  draw("cleaning", series[index].cleaning);
  document.getElementById("flags").textContent = series[index].flags;
}

show(0);
for (const [name, figure] of Object.entries(plots)) draw(name, figure);

picker?.addEventListener("change", () => show(picker.value));
for (const button of document.querySelectorAll("[data-series]")) {
  button.addEventListener("click", () => {
    show((picker.value = button.dataset.series));
    document.getElementById("picked").scrollIntoView({ behavior: "smooth" });
  });
}
