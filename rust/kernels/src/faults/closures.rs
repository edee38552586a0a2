//! Long runs of zeros that come back each year, as a summer break does. They are real.

use std::ops::RangeInclusive;

use super::Settings;

/// A closure lasts at least so many days, and its start and length may change by so many.
const LEAST_DAYS: f64 = 8.0;
const SLACK_DAYS: f64 = 7.0;
const YEAR_DAYS: f64 = 365.0;

pub struct Closures {
    /// A year after the first row of each long run of zeros, ascending, and the run's length.
    due: Vec<(usize, usize)>,
    slack: usize,
}

impl Closures {
    /// Coarser data than daily has the year for a season, and gets none.
    pub fn of(values: &[f64], settings: &Settings) -> Self {
        let rows = |days: f64| (days * settings.year / YEAR_DAYS).round() as usize;
        let (mut due, mut row) = (Vec::new(), 0);
        if settings.year >= YEAR_DAYS {
            for run in values.chunk_by(|a, b| a == b) {
                if row > 0 && run[0] == 0.0 && run.len() >= rows(LEAST_DAYS) {
                    due.push((row + rows(YEAR_DAYS), run.len()));
                }
                row += run.len();
            }
        }
        Self {
            due,
            slack: rows(SLACK_DAYS),
        }
    }

    /// The lengths of a closure that may begin at `row`.
    pub fn due_at(&self, row: usize) -> Option<RangeInclusive<usize>> {
        let next = self.due.partition_point(|(due, _)| due + self.slack < row);
        let (_, length) = self
            .due
            .get(next)
            .filter(|(due, _)| *due <= row + self.slack)?;
        Some(length.saturating_sub(self.slack).max(length / 2)..=length + self.slack)
    }
}
