//! Long runs of zeros that come back each year, as a summer break does. They are real.

use std::ops::RangeInclusive;

use super::{Settings, median};

/// A closure lasts at least so many days, and its start and length may change by so many.
const LEAST_DAYS: f64 = 8.0;
const SLACK_DAYS: f64 = 7.0;
const YEAR_DAYS: f64 = 365.25;
/// A value below this share of those before a closure is a stray sale, and does not end it.
const TRICKLE: f64 = 0.05;
/// An off-season has, within so many days, this share of zeros.
const OFF_SEASON: (f64, f64) = (21.0, 0.35);

pub struct Closures {
    /// A year after the first row of each long run of zeros, ascending, and the run's length.
    due: Vec<(usize, usize)>,
    /// Rows in a day.
    day: f64,
}

impl Closures {
    /// Weekly and coarser data has the year for a season, and gets none.
    pub fn of(values: &[f64], settings: &Settings) -> Self {
        let mut closures = Self {
            due: Vec::new(),
            day: settings.year / YEAR_DAYS,
        };
        let mut row = values.iter().take_while(|&&value| value == 0.0).count();
        while closures.day > 0.5 && row < values.len() {
            let length = if values[row] == 0.0 {
                closures.length(values, row)
            } else {
                1
            };
            let zeros = || {
                values[row..row + length]
                    .iter()
                    .filter(|&&value| value == 0.0)
                    .count()
            };
            if length >= closures.rows(LEAST_DAYS) && 2 * zeros() > length {
                closures
                    .due
                    .push((row + settings.year.round() as usize, length));
            }
            row += length;
        }
        closures
    }

    /// How many rows from the zero at `start` on are zero, missing or a trickle.
    pub fn length(&self, values: &[f64], start: usize) -> usize {
        let below = |limit: f64| {
            values[start..]
                .iter()
                .take_while(|value| value.is_nan() || value.abs() <= limit)
                .count()
        };
        let idle = below(0.0);
        if idle < self.rows(1.0) {
            return idle;
        }
        let before = &values[start.saturating_sub(self.rows(LEAST_DAYS))..start];
        below((TRICKLE * median(before.iter().copied().filter(|&value| value > 0.0))).max(0.0))
    }

    /// The lengths of a closure that may begin at `row`.
    pub fn due_at(&self, row: usize) -> Option<RangeInclusive<usize>> {
        let slack = self.rows(SLACK_DAYS);
        let next = self.due.partition_point(|(due, _)| due + slack < row);
        let (_, length) = self.due.get(next).filter(|(due, _)| *due <= row + slack)?;
        Some(length.saturating_sub(slack).max(length / 2)..=length + slack)
    }

    /// Whether a daily series was often zero at this time last year, as heating is in summer.
    pub fn is_off_season(&self, values: &[f64], row: usize) -> bool {
        let (year, reach) = (self.rows(YEAR_DAYS), self.rows(OFF_SEASON.0));
        (0.5..1.01).contains(&self.day)
            && row.checked_sub(year + reach).is_some_and(|first| {
                let then = &values[first..=first + 2 * reach];
                then.iter().filter(|&&value| value == 0.0).count() as f64
                    > OFF_SEASON.1 * then.len() as f64
            })
    }

    fn rows(&self, days: f64) -> usize {
        (days * self.day).round() as usize
    }
}
