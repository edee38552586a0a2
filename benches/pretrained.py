"""What Daphne's cleaning and ensembling add to Chronos-2. It needs the `pretrained` extra."""

from __future__ import annotations

import daphne
from daphne import methods as m
from tasks import load_suite, parser, print_header, print_row, score


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--tasks", nargs="+", default=["madrid_bikes", "wiki_views", "m3_monthly"])
    arguments.add_argument("--context", type=int, default=512, help="rows that Chronos-2 sees")
    given = arguments.parse_args()
    suite, chronos = load_suite(given.shared), m.Chronos2(context_rows=given.context)
    cleaning = {"transform": [m.Skip(), m.Log()], "outliers": [m.Skip(), m.ClipSpikes()]}
    default = daphne.Space.named("default").add("forecaster", chronos)
    setups = {
        "Chronos-2 alone": {"space": daphne.Space({"forecaster": [chronos]})},
        "With cleaning": {"space": daphne.Space(cleaning | {"forecaster": [chronos]}), "max_evals": 4},
        "In the default space": {"space": default, "max_evals": len(default.starts)},
    }
    print_header(["Task", *setups])
    for name in given.tasks:
        task = suite.load()[name]
        # Origins are few, as each costs a pass through the network.
        validation = daphne.RollingOrigin(windows=1, step=task.horizon + 1)
        print_row(
            [f"`{name}`", *(score(suite, task, validation=validation, **o)["error"] for o in setups.values())]
        )


if __name__ == "__main__":
    main()
