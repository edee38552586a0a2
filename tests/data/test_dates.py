import pandas as pd
import pytest

from daphne.data.build import build_dataset
from daphne.errors import DataError
from data.helpers import days, history_times, hours, noted, table, values

MONTHS = pd.date_range("2019-01-01", periods=36, freq="MS")
QUARTERS = pd.date_range("2019-01-01", periods=12, freq="QS")
WEEKS = pd.date_range("2019-12-02", periods=70, freq="W-MON")
SPELLINGS = [
    (days(60), ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m/%d/%y", "%Y/%m/%d", "%Y%m%d", "%d-%b-%y", "%d%b%Y"]),
    (days(60), ["%B %d, %Y", "%A, %d %B %Y", "%a %b %d %Y", "%Y年%m月%d日", "%y-%m-%d"]),
    (days(25, "2021-03-01"), ["%d/%m/%y"]),
    (hours(400), ["%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d.%m.%Y %H.%M.%S", "%Y%m%dT%H%M%S", "%Y%m%d%H"]),
    (hours(400), ["%Y-%m-%dT%H:%M:%S.%f", "%b %d, %Y, %I %p", "%Y-%m-%d %H", "%a %b %d %H:%M:%S %Y"]),
    (MONTHS, ["%Y-%m", "%b-%y", "%B %Y", "%m/%Y", "%m.%Y", "%Y%m", "%YM%m", "%d/%m/%Y", "%m/%d/%Y", "%Y %b"]),
    (WEEKS, ["%G-W%V", "%d/%m/%Y", "%m/%d/%Y"]),
]


@pytest.mark.parametrize(("times", "pattern"), [(t, p) for t, patterns in SPELLINGS for p in patterns])
def test_usual_spellings(times, pattern):
    frame = pd.DataFrame({"When": times.strftime(pattern), "sales": values(len(times))})
    options = {"time": "when"} if pattern.replace("%", "").strip(".").replace(".", "").isalpha() else {}
    assert history_times(build_dataset(frame, **options)) == list(times)


@pytest.mark.parametrize("pattern", ["{y} Q{q}", "{y}Q{q}", "{y}-Q{q}", "Q{q} {y}", "Q{q}-{s}", "{q}Q{s}"])
def test_quarters(pattern):
    texts = [pattern.format(y=t.year, s=t.year % 100, q=t.quarter) for t in QUARTERS]
    assert history_times(build_dataset(pd.DataFrame({"when": texts, "gdp": values(12)}))) == list(QUARTERS)


def test_years_with_months_quarters_or_weeks_in_columns():
    iso = WEEKS.isocalendar().reset_index(drop=True)
    for times, parts in (
        (MONTHS, {"Year": MONTHS.year, "Month": MONTHS.strftime("%b")}),
        (MONTHS, {"time": MONTHS.year + (MONTHS.month - 1) / 12}),
        (QUARTERS, {"Year": QUARTERS.year, "Quarter": [f"Q{q}" for q in QUARTERS.quarter]}),
        (WEEKS, {"year": iso.year, "week": iso.week}),
    ):
        assert history_times(build_dataset(pd.DataFrame(parts | {"n": values(len(times))}))) == list(times)


def test_24_00_is_the_next_midnight():
    times = hours(72, "2023-01-13 01:00")
    before = times - pd.Timedelta(hours=1)
    day, clock = before.strftime("%Y-%m-%d"), [f"{hour + 1:02}:00" for hour in before.hour]
    for columns in ({"ds": day + " " + pd.Index(clock)}, {"date": day, "time": clock}):
        assert history_times(build_dataset(pd.DataFrame(columns | {"y": values(72)}))) == list(times)


def test_dates_that_are_regular_both_ways_need_dayfirst():
    frame = table([f"01/{n:02}/2020" for n in range(1, 13)])
    with pytest.raises(DataError, match=r"'ds'.*dayfirst="):
        build_dataset(frame)
    assert build_dataset(frame, dayfirst=True).schema.calendar.freq == "MS"
    assert build_dataset(frame, dayfirst=False).schema.calendar.freq == "D"
    assert build_dataset(frame, date_format="%d/%m/%Y").schema.calendar.freq == "MS"


def test_one_order_serves_the_whole_column():
    texts = list(days(60).strftime("%d/%m/%Y"))
    assert noted(build_dataset(table(texts)), "day first")
    texts[20] = "01/22/2023"
    with pytest.raises(DataError, match=r"'01/22/2023'.*row 20"):
        build_dataset(table(texts))


def test_dates_that_a_spreadsheet_half_converted():
    cells = [t.replace(month=t.day, day=t.month) if t.day <= 12 else f"{t:%d/%m/%Y}" for t in days(90)]
    assert history_times(build_dataset(table(pd.Series(cells, dtype=object)))) == list(days(90))


def test_labels_without_a_year_are_never_read_as_other_dates():
    labels = [f"{year}-{month:02}" for year in (1, 2, 3) for month in range(1, 13)]
    dataset = build_dataset(pd.DataFrame({"Month": labels, "Sales": values(36)}))
    assert history_times(dataset) == list(range(1, 37))
    for pattern in ("%b %d", "%d-%b", "%m-%d"):
        with pytest.raises(DataError, match="'Day'"):
            build_dataset(pd.DataFrame({"Day": days(70).strftime(pattern), "Sales": values(70)}))


@pytest.mark.parametrize("cell", ["2023-02-30", "soon", "2023-01-32", "20223-01-12"])
def test_an_unreadable_date_is_named(cell):
    texts = list(days(30).astype(str))
    texts[10] = cell
    with pytest.raises(DataError, match=f"'{cell}'.*row 10"):
        build_dataset(table(texts))


def test_two_date_columns_need_a_choice():
    frame = pd.DataFrame({"ordered": days(30), "shipped": days(30, "2023-01-05"), "n": values(30)})
    with pytest.raises(DataError, match="time="):
        build_dataset(frame)
    assert build_dataset(frame, time="shipped").schema.time == "shipped"


def test_a_time_of_day_that_is_a_covariate_is_not_joined_to_the_date():
    frame = pd.DataFrame({"date": days(40).repeat(2), "unique_id": ["a", "b"] * 40, "y": values(80)})
    frame["sunrise"] = [f"07:{n // 2:02}" for n in range(80)]
    assert history_times(build_dataset(frame)) == list(days(40))


def test_zone_abbreviations():
    times = hours(100, "2023-10-27", tz="Europe/Berlin")
    assert history_times(build_dataset(table(times.strftime("%Y-%m-%d %H:%M %Z")))) == list(times)


def test_split_years_are_not_months():
    labels = [f"{year}-{year % 100 + 1:02}" for year in range(2003, 2011)]
    assert history_times(build_dataset(table(labels))) == list(range(2003, 2011))


def test_two_digit_years_stay_in_order():
    months = pd.date_range("1949-01-01", periods=720, freq="MS")
    assert history_times(build_dataset(table(months.strftime("%b-%y")))) == list(months)
    with pytest.raises(DataError, match="century"):
        build_dataset(table((months - pd.DateOffset(years=20)).strftime("%b-%y")))


def test_a_column_shaped_like_dates_is_never_passed_over():
    with pytest.raises(DataError, match="'Stand'"):
        build_dataset(pd.DataFrame({"Stand": days(30).strftime("%d/%m/%Y early shift"), "n": values(30)}))
