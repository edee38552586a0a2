from datetime import date
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

from daphne.data.build import build_dataset
from daphne.errors import DataError
from data.helpers import assert_same, days, history_times, hours, next_times, noted, table, values

CYCLES = {
    "s": (60, 3600),
    "15min": (96, 672),
    "30min": (48, 336),
    "h": (24, 168),
    "6h": (4, 28),
    "D": (7,),
    "3D": (),
    "B": (5,),
    "W-MON": (52,),
    "2W-FRI": (26,),
    "4W-SUN": (13,),
    "SMS": (24,),
    "SME": (24,),
    "MS": (12,),
    "ME": (12,),
    "BME": (12,),
    "BMS": (12,),
    "2MS": (6,),
    "QS": (4,),
    "QE": (4,),
    "QS-FEB": (4,),
    "YS": (),
    "YE-JUN": (),
}


@pytest.mark.parametrize("zone", [None, ZoneInfo("America/New_York")])
@pytest.mark.parametrize("freq", CYCLES)
def test_forecast_times_continue_as_pandas_would(freq, zone):
    times = pd.date_range("1990-03-01", periods=120, freq=freq).tz_localize(zone)
    dataset = build_dataset(table(times[:36]))
    assert history_times(dataset) + next_times(dataset, 84) == list(times)
    assert dataset.schema.calendar.cycles == CYCLES[freq]
    assert dataset.schema.calendar.period_of(times[50]) == dataset.starts[0] + 50


@pytest.mark.parametrize("day", [15, 28, 30])
def test_a_day_of_the_month_is_kept_and_february_is_not_skipped(day):
    times = [pd.Timestamp(2020, 1, day) + pd.DateOffset(months=n) for n in range(40)]
    assert next_times(build_dataset(table(times[:36])), 4) == times[36:]


def test_readings_around_the_turn_of_each_month_are_monthly():
    firsts = pd.date_range("2020-01-01", periods=36, freq="MS")
    dataset = build_dataset(table(firsts + pd.to_timedelta(np.resize([0, -1, 0, 2, 0, 1], 36), "D")))
    assert history_times(dataset) == list(firsts)


def test_weekdays_with_holidays_absent_get_a_working_calendar():
    weekdays = pd.bdate_range("2021-01-04", "2022-12-30")
    dataset = build_dataset(table(weekdays.delete(range(20, 500, 45))))
    assert dataset.schema.calendar.freq == "B"
    assert history_times(dataset) == list(weekdays)
    assert all(time.day_of_week < 5 for time in next_times(dataset, 30))


def test_other_working_weeks_and_opening_hours_are_kept():
    all_hours = hours(24 * 70)
    for times in (
        days(140)[days(140).day_of_week != 4],
        all_hours[(all_hours.day_of_week < 5) & (all_hours.hour >= 9) & (all_hours.hour < 17)],
    ):
        assert next_times(build_dataset(table(times[:-30])), 30) == list(times[-30:])


def test_absent_rows_become_gaps_and_the_notes_name_the_option_for_zero():
    frame = table(days(200))
    dataset = build_dataset(frame.drop(range(90, 100)))
    np.testing.assert_array_equal(dataset.y, frame.y.mask(frame.index.isin(range(90, 100))))
    assert noted(dataset, "10 periods", "2023-04-02", "unknown", "absent='zero'")


@pytest.mark.parametrize("seed", range(8))
def test_sparse_sales_stay_daily(seed):
    times = days(400)[np.random.default_rng(seed).random(400) < [0.08, 0.15, 0.4, 0.7][seed % 4]]
    dataset = build_dataset(table(times))
    assert dataset.schema.calendar.freq == "D"
    assert not noted(dataset, "Snapped")


@pytest.mark.parametrize("jitter", [[0, -60, 0, 0, -60], [-60, 0, -60], [7, -31, 45, -12, 3, 58, -44]])
def test_stamps_a_little_off_are_snapped(jitter):
    dataset = build_dataset(table(hours(100) + pd.to_timedelta(np.resize(jitter, 100), "s")))
    assert_same(dataset, build_dataset(table(hours(100))))
    assert noted(dataset, "Snapped")


def test_daily_readings_at_varying_hours_keep_their_dates():
    offsets = pd.to_timedelta(np.random.default_rng(0).integers(6 * 60, 20 * 60, 90), "min")
    dataset = build_dataset(table(days(90) + offsets))
    assert [time.normalize() for time in history_times(dataset)] == list(days(90))


@pytest.mark.parametrize("zone", ["Europe/London", "America/Chicago", "Australia/Adelaide"])
class TestClockChanges:
    def load(self, zone):
        times = hours(24 * 400, tz=zone)
        return table(times, y=np.where(times.hour == 8, 100.0, 10.0) + values(len(times)))

    def assert_peak_at_eight(self, dataset):
        clock = dataset.schema.calendar.clock(dataset.starts[0] + np.arange(len(dataset.y)))
        assert set(clock[dataset.y > 80] // 3600 % 24) == {8}

    def test_with_a_zone_nothing_is_lost(self, zone):
        frame = self.load(zone)
        dataset = build_dataset(frame)
        assert history_times(dataset) == list(frame.ds)
        assert str(next_times(dataset, 1)[0].tz) == zone
        np.testing.assert_array_equal(dataset.y, frame.y)
        self.assert_peak_at_eight(dataset)

    def test_without_a_zone_the_repeated_hour_is_noted(self, zone):
        frame = self.load(zone)
        dataset = build_dataset(frame.assign(ds=frame.ds.dt.tz_localize(None)))
        assert noted(dataset, "clocks went back", "timezone=")
        assert np.isnan(dataset.y).sum() == 1
        self.assert_peak_at_eight(dataset)

    def test_a_named_zone_or_written_offsets_keep_both_readings(self, zone):
        frame = self.load(zone)
        naive = frame.assign(ds=frame.ds.dt.tz_localize(None))
        assert_same(build_dataset(naive, timezone=zone), build_dataset(frame))
        assert_same(build_dataset(naive[::-1], timezone=zone), build_dataset(frame))
        written = build_dataset(frame.assign(ds=frame.ds.astype(str)))
        assert_same(written, build_dataset(frame))
        assert written.schema.calendar.zone == zone

    def test_days_of_23_and_25_hours_are_complete(self, zone):
        frame = self.load(zone).assign(y=1.0)
        dataset = build_dataset(frame, freq="D", aggregate="sum", min_coverage=1)
        assert set(dataset.y) == {23, 24, 25}


def test_order_and_exact_repeats_do_not_matter():
    frame = table(days(60), sky=np.resize(["rain", "sun", "fog"], 60))
    messy = pd.concat([frame, frame[10:15]]).sample(frac=1, random_state=0)
    assert_same(build_dataset(messy), build_dataset(frame))
    assert noted(build_dataset(messy), "5 exact repeats")


@pytest.mark.parametrize("options", [{}, {"freq": "D"}, {"freq": "W"}])
def test_different_rows_on_one_date_are_never_averaged_in_silence(options):
    frame = table(days(30).repeat(2), store=np.resize(["a", "b"], 60))
    with pytest.raises(DataError, match=r"series='store'.*aggregate="):
        build_dataset(frame, **options)


def test_irregular_times_ask_for_a_period():
    times = pd.Timestamp("2023-01-01") + pd.to_timedelta(
        np.random.default_rng(0).integers(0, 10**7, 500), "s"
    )
    with pytest.raises(DataError, match=r"irregular.*freq="):
        build_dataset(table(times))


@pytest.mark.parametrize(("row", "year"), [(50, 2223), (50, 1023), (199, 2032), (0, 2024)])
def test_a_mistyped_year_is_named(row, year):
    texts = list(hours(200).astype(str))
    texts[row] = str(year) + texts[row][4:]
    with pytest.raises(DataError, match=f"{year}.* row {row} "):
        build_dataset(table(texts))


def test_the_time_may_be_the_index_or_several_columns():
    times, y = hours(100), values(100)
    clean = build_dataset(table(times))
    parts = {"Year": times.year, "MONTH": times.month, "day": times.day, "hour": times.hour}
    for data in (
        pd.Series(y, times),
        pd.DataFrame({"load": y}, index=times.astype(str)),
        pd.DataFrame({"Date": times.date, "Time": times.time, "load": y}),
        pd.DataFrame({"Date": times.strftime("%d %b %Y"), "Hour": times.hour, "load": y}),
        pd.DataFrame({"time": times.hour * 100, "date": times.normalize(), "load": y}),
        pd.DataFrame(parts | {"load": y}),
        pd.DataFrame({"timestamp": times.as_unit("s").asi8, "load": y}),
    ):
        assert_same(build_dataset(data), clean)


def test_whole_numbers_are_steps():
    assert next_times(build_dataset(list(values(10))), 2) == [10, 11]
    assert next_times(build_dataset(table(range(5, 55, 5))), 2) == [55, 60]
    years = build_dataset(pd.DataFrame({"Year": range(1990, 2020), "tons": values(30)}))
    assert (years.schema.time, next_times(years, 1)) == ("Year", [2020])


def test_the_output_keeps_the_type_of_the_times():
    months = pd.period_range("2020-01", periods=25, freq="M")
    assert next_times(build_dataset(table(months[:24])), 1) == [months[24]]
    weeks = pd.period_range("2020-01-01", periods=25, freq="W")
    assert next_times(build_dataset(table(weeks[:24])), 1) == [weeks[24]]
    assert next_times(build_dataset(table(days(10).date)), 1) == [date(2023, 1, 12)]
    assert build_dataset(table(days(10).as_unit("ns"))).schema.calendar.times(np.arange(2)).unit == "ns"


@pytest.mark.parametrize(
    "freqs", [("W-MON", "W-SUN", "W-THU"), ("MS", "MS", "ME"), ("QS", "QS-FEB", "QE"), ("YS", "YE-JUN", "YS")]
)
def test_each_series_keeps_its_own_anchor(freqs):
    times = [pd.date_range("1980-01-01", periods=33, freq=freq) for freq in freqs]
    dataset = build_dataset(pd.concat([table(t[:30], unique_id=at) for at, t in enumerate(times)]))
    for at, expected in enumerate(times):
        assert history_times(dataset, at) + next_times(dataset, 3, at) == list(expected)


def test_freq_keeps_the_anchor_of_data_that_has_that_period():
    for own, asked in (("W-MON", "W"), ("MS", "M"), ("ME", "monthly"), ("h", "H"), ("B", "B")):
        times = pd.date_range("2020-01-01", periods=31, freq=own)
        assert next_times(build_dataset(table(times[:30]), freq=asked), 1) == [times[30]]
    assert (
        build_dataset(table(pd.bdate_range("2020-01-01", periods=60)), freq="D").schema.calendar.freq == "D"
    )
    with pytest.raises(DataError, match="freq 'often'"):
        build_dataset(table(days(9)), freq="often")


def test_weeks_that_start_afresh_each_year_are_weekly():
    times = [t for year in range(2015, 2020) for t in pd.date_range(f"{year}-01-01", periods=52, freq="7D")]
    dataset = build_dataset(table(times))
    assert next_times(dataset, 1) == [times[-1] + pd.Timedelta(days=7)]
    assert np.isnan(dataset.y).sum() <= 1


def test_three_dates_a_month():
    times = [pd.Timestamp(2020, month, day) for month in range(1, 13) for day in (1, 11, 21)]
    assert next_times(build_dataset(table(times[:30])), 6) == times[30:]


def test_a_monthly_series_is_not_a_daily_one_with_gaps():
    monthly = table(pd.date_range("2023-01-01", periods=24, freq="MS"), unique_id="b")
    with pytest.raises(DataError, match="series 'b' is coarser"):
        build_dataset(pd.concat([table(days(200), unique_id="a"), monthly]))
    with pytest.raises(DataError, match="coarser"):
        build_dataset(monthly, freq="D")


def test_a_local_time_that_the_clocks_skipped_is_refused():
    with pytest.raises(DataError, match="2023-03-26 02:00:00 does not exist"):
        build_dataset(table(hours(72, "2023-03-25")), timezone="Europe/Berlin")
