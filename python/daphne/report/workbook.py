"""The report as an Excel workbook: a summary with a chart, then a sheet for each table."""

import io
import math
from typing import Any

import numpy as np
import pandas as pd
import xlsxwriter

from daphne.data.io.writing import SHEET_ROWS, write_text
from daphne.errors import DataError
from daphne.report import listings
from daphne.report.contents import Contents
from daphne.report.figures.charts import BLUE, FAINT, GRID, INK, MUTED, evenly
from daphne.report.listings import Field, Listing
from daphne.report.times import time_format, time_labels, wall_times

EXCEL_EPOCH, FIRST_DATE = pd.Timestamp("1899-12-30"), pd.Timestamp("1900-03-01")
EXACT_DIGITS = 15  # Excel rounds a longer number
SUMMARY_COLUMNS, SUMMARY_WIDTH, NOTE_WIDTH = 8, 15, 110  # widths are in characters
MIN_WIDTH, MAX_WIDTH, LINE_POINTS = 10, 50, 15
SUMMARY_TOTALS, SAMPLED_ROWS, CHART_POINTS, CHART_ROWS = 6, 200, 1_000, 18
BAND_FILL, WASH = "#c5d7f0", "#f5f7fa"


def workbook_bytes(contents: Contents) -> bytes:
    plan, schema = contents.plan, contents.plan.dataset.schema
    tables = {"Totals": listings.totals_listing(plan, plan.totals)}
    if plan.forecast is not None:
        tables = {"Forecast": listings.forecast_listing(schema, plan.forecast), **tables}
    if plan.parts is not None:
        tables["Why"] = listings.parts_listing(schema, plan.parts)
    if accuracy := contents.accuracy:
        tables["Accuracy"] = listings.accuracy_listing(schema, accuracy["group"], accuracy["overall"])
        tables["Accuracy by lead"] = listings.accuracy_listing(schema, accuracy["lead"])
    if contents.search:
        tables["Faults"] = listings.faults_listing(contents.search.evidence.task)
    sheets = {name: listing for name, listing in tables.items() if listing}
    if (rows := max(map(len, sheets.values()), default=0)) > SHEET_ROWS:
        raise DataError(f"A sheet holds {SHEET_ROWS:,} rows, not {rows:,}. Write the report as .html.")

    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
        writer = _Writer(book)
        summary = writer.sheet("Summary")
        for name, listing in sheets.items():
            writer.table_sheet(name, listing)
        writer.notes(contents)
        writer.summary(summary, contents)
    return buffer.getvalue()


class _Writer:
    def __init__(self, book: Any) -> None:
        self.book = book
        self._styles: dict[Any, Any] = {}

    def style(self, **settings: Any) -> Any:
        if (key := tuple(settings.items())) not in self._styles:
            self._styles[key] = self.book.add_format(settings)
        return self._styles[key]

    def sheet(self, name: str) -> Any:
        sheet = self.book.add_worksheet(name)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        sheet.set_footer("&L&A&RPage &P of &N")
        return sheet

    def table_sheet(self, name: str, listing: Listing) -> Any:
        sheet = self.sheet(name)
        self.table(sheet, 0, listing)
        sample = listing.take(evenly(len(listing), SAMPLED_ROWS)).texts()
        for column, (each, cells) in enumerate(zip(listing.fields, zip(*sample, strict=True), strict=True)):
            width = max(len(each.heading) + 3, *(len(cell) + 3 for cell in cells))
            sheet.set_column(column, column, min(max(width, MIN_WIDTH), MAX_WIDTH))
        sheet.set_row(0, 2 * LINE_POINTS)  # the filter buttons sit under the headings
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(listing), len(listing.fields) - 1)
        sheet.repeat_rows(0)
        return sheet

    def table(self, sheet: Any, top: int, listing: Listing) -> None:
        decimals = listing.decimals
        formats = {
            "amount": "#,##0" + "." * (decimals > 0) + "0" * decimals,
            "count": "#,##0",
            "share": "0.0%",
            "bias": "+0.0%;-0.0%;0.0%",
        }
        for column, each in enumerate(listing.fields):
            align = "right" if each.kind in formats else "left"
            heading = self.style(bold=True, font_color="white", bg_color=INK, align=align, valign="top")
            _write(sheet, top, column, each.heading, heading)
            cells, pattern = each.values.tolist(), formats.get(each.kind, "General")
            if each.kind == "time":
                cells, pattern = _time_cells(each, listing)
            style = self.style(num_format=pattern, align=align)
            for row, cell in enumerate(cells, top + 1):
                _write(sheet, row, column, cell, style)

    def notes(self, contents: Contents) -> None:
        sheet = self.sheet("Notes")
        sheet.hide_gridlines(2)
        sheet.set_column(0, 0, 14)
        sheet.set_column(1, 1, NOTE_WIDTH)
        terms = [f"{term}: {meaning}" for term, meaning in contents.glossary.items()]
        row = 0
        for label, lines in (contents.facts | {"Terms": terms}).items():
            _write(sheet, row, 0, label, self.style(bold=True, valign="top"))
            for line in lines:
                _write(sheet, row, 1, line, self.style(text_wrap=True, valign="top"))
                sheet.set_row(row, LINE_POINTS * math.ceil(len(line) / NOTE_WIDTH))
                row += 1
            row += 1

    def summary(self, sheet: Any, contents: Contents) -> None:
        plan, last = contents.plan, SUMMARY_COLUMNS - 1
        sheet.hide_gridlines(2)
        sheet.fit_to_pages(1, 1)
        sheet.set_column(0, last, SUMMARY_WIDTH)

        def across(row: int, first: int, last: int, text: str, **settings: Any) -> None:
            sheet.merge_range(row, first, row, last, "", self.style(**settings))
            _write(sheet, row, first, text, self.style(**settings))

        across(0, 0, last, contents.title, bold=True, font_size=18)
        sheet.set_row(0, 2 * LINE_POINTS)
        waiting = [f"There is no forecast yet. {plan.no_forecast}"] if plan.no_forecast else []
        row = 1
        for sentence in (*waiting, *contents.lead, *contents.facts.get("Faults", ())[:2]):
            across(row, 0, last, sentence, text_wrap=True, valign="top")
            sheet.set_row(row, LINE_POINTS * math.ceil(len(sentence) / (SUMMARY_COLUMNS * SUMMARY_WIDTH)) + 3)
            row += 1
        sheet.set_row(row + 1, 2 * LINE_POINTS)
        for place, (value, caption) in enumerate(contents.figures):
            tile = {"bg_color": WASH, "align": "center"}
            across(row + 1, 2 * place, 2 * place + 1, value, bold=True, font_size=18, font_color=BLUE, **tile)
            across(row + 2, 2 * place, 2 * place + 1, caption, font_size=9, font_color=MUTED, **tile)
        sheet.ignore_errors({"number_stored_as_text": f"A1:H{row + 3}"})
        row += 4
        if chart := self.chart(contents):
            sheet.insert_chart(row, 0, chart)
            row += CHART_ROWS + 1
        overall = [total for total in plan.totals if total.span and not total.by]
        if (totals := listings.totals_listing(plan, overall)) and len(totals) <= SUMMARY_TOTALS:
            # The period's name runs on into an empty column.
            period, *amounts = totals.fields
            spacer = Field("", "text", pd.Series([None] * len(totals)))
            self.table(sheet, row, Listing([period, spacer, *amounts[: SUMMARY_COLUMNS - 2]], totals.times))

    def chart(self, contents: Contents) -> Any:
        """The history and the forecast with its 80% range, drawn from a sheet of their own."""
        if (listing := _chart_listing(contents)) is None:
            return None
        name = "Chart data"
        self.table_sheet(name, listing)

        def series(column: int, **style: Any) -> dict[str, Any]:
            cells = {
                key: [name, 1, at, len(listing), at] for key, at in (("categories", 0), ("values", column))
            }
            return {"name": [name, 0, column], **cells, **style}

        # A band is an area on top of an invisible one.
        chart = self.book.add_chart({"type": "area", "subtype": "stacked"})
        chart.add_series(series(3, fill={"none": True}, border={"none": True}))
        chart.add_series(series(4, fill={"color": BAND_FILL}, border={"none": True}))
        lines = self.book.add_chart({"type": "line"})
        lines.add_series(series(1, line={"color": INK, "width": 1.25}))
        dot = {"type": "circle", "size": 5, "fill": {"color": BLUE}, "border": {"color": BLUE}}
        is_short = contents.plan.context.horizon < 4
        lines.add_series(series(2, line={"color": BLUE, "width": 2}, **({"marker": dot} if is_short else {})))
        chart.combine(lines)
        font = {"num_font": {"color": MUTED, "size": 9}, "line": {"color": FAINT}}
        every = max(len(listing) // 8, 1)
        chart.set_x_axis(
            {
                "text_axis": True,
                "interval_unit": every,
                "interval_tick": every,
                "label_position": "low",
                **font,
            }
        )
        chart.set_y_axis(
            {
                "major_gridlines": {"visible": True, "line": {"color": GRID}},
                "num_format": "#,##0.###" if listing.decimals > 1 else "#,##0",
                **_scale(listing),
                **font,
            }
        )
        chart.set_legend({"position": "top", "delete_series": [0]})
        chart.set_title({"none": True})
        chart.set_chartarea({"border": {"none": True}})
        chart.set_size({"width": SUMMARY_COLUMNS * (7 * SUMMARY_WIDTH + 5), "height": 20 * CHART_ROWS})
        return chart


def _chart_listing(contents: Contents) -> Listing | None:
    plan, schema = contents.plan, contents.plan.dataset.schema
    if (table := plan.whole) is None:
        return None
    # The chart spaces its rows evenly, so history and forecast are thinned alike, and a gap gets empty rows.
    history = plan.history
    last = int(plan.dataset.ends.max()) + 1
    gap = schema.calendar.times(last + np.arange(plan.context.gap))
    times = wall_times(history.index).append([wall_times(gap), wall_times(table[schema.time])])
    before, low, high = np.full(len(times) - len(table), np.nan), table["yhat-lo-80"], table["yhat-hi-80"]
    columns = {
        "Actual": np.r_[history, np.full(len(times) - len(history), np.nan)],
        "Forecast": np.r_[before, table["yhat"]],
        # An area drops to zero at an empty cell, so before the forecast the band lies flat at its first edge.
        "Foot of the range": np.r_[np.full(len(before), low.iloc[0]), low],
        "80% range": np.r_[np.zeros(len(before)), high - low],
    }
    fields = [Field(heading, "amount", pd.Series(values)) for heading, values in columns.items()]
    form = time_format(schema.calendar)
    listing = Listing([Field("Period", "text", pd.Series(time_labels(times, form))), *fields], form)
    return listing.take(slice(-max(CHART_POINTS, 2 * len(table)), None))


def _scale(listing: Listing) -> dict[str, float]:
    """An area chart starts at zero, which would flatten a series that stays far from it."""
    actual, _, low, width = (each.values for each in listing.fields[1:])
    least, most = np.nanmin(np.r_[actual, low]), np.nanmax(np.r_[actual, low + width])
    if not 0 < most - least < least:
        return {}
    step = 10 ** math.floor(math.log10(most - least))
    return {"min": step * math.floor(least / step)}


def _time_cells(field: Field, listing: Listing) -> tuple[list[Any], str]:
    """Excel's day numbers and their format. It has none for a date before 1900, which becomes text."""
    times = wall_times(field.values)
    if not isinstance(times, pd.DatetimeIndex):
        return times.tolist(), "0"
    if times.min() < FIRST_DATE:
        return time_labels(times, listing.times), "@"
    return ((times.as_unit("us") - EXCEL_EPOCH) / pd.Timedelta(days=1)).tolist(), listing.times.excel


def _write(sheet: Any, row: int, column: int, cell: Any, style: Any) -> None:
    """Write a number as one, and anything else as text, which never becomes a formula or a link."""
    if isinstance(cell, float):
        if math.isfinite(cell):
            sheet.write_number(row, column, cell, style)
    elif type(cell) is int and abs(cell) < 10**EXACT_DIGITS:
        sheet.write_number(row, column, cell, style)
    elif not pd.isna(cell):
        write_text(sheet, row, column, str(cell), style)
