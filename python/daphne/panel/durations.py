"""Lengths of time, in the seconds of a panel's `clock`."""

HOUR_SECONDS = 3_600
DAY_SECONDS = 24 * HOUR_SECONDS
WEEK_SECONDS = 7 * DAY_SECONDS
LEAST_MONTH_SECONDS = 27 * DAY_SECONDS  # a little under four weeks
YEAR_SECONDS = 365.2425 * DAY_SECONDS
WEEKS = 52  # whole ones in a year
