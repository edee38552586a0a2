//! Zeros that a series sinks to and climbs from by nature, as wind, a stock or a queue does.

use super::reference::Expectation;
use super::rows::Scan;
use super::{Settings, median, run_length};

/// A run of zeros is gentle if both its neighbours are within so many typical steps of zero...
const GENTLE_STEPS: f64 = 4.0;
/// ...and within this share of the typical value of the least reading, but below the second share of it.
const GENTLE_SHARE: f64 = 0.5;
const MOST_SHARE: f64 = 0.9;
/// A series has lulls if it has so many gentle runs, and they are this share of all.
const LEAST_LULLS: usize = 4;
const LULL_SHARE: f64 = 0.6;
/// Zeros are nights if this share of them come back each season. A day without sun is then an outage.
const NIGHTLY: f64 = 0.8;
/// A lull may last this many times the longest one seen.
const LEEWAY: f64 = 2.0;

/// Whether at least two of the four nearest seasons have a zero at this row's point.
pub fn zero_recurs(values: &[f64], row: usize, season: usize) -> bool {
    let zero_at = |other: Option<usize>| other.and_then(|at| values.get(at)) == Some(&0.0);
    let turns = [1, 2]
        .into_iter()
        .flat_map(|turns| [row.checked_sub(turns * season), Some(row + turns * season)]);
    season > 1 && turns.filter(|&other| zero_at(other)).count() >= 2
}

/// How long a lull may last, or 0 if the series has none.
pub fn longest(values: &[f64], settings: &Settings) -> f64 {
    let starts = (1..values.len()).filter(|&row| values[row] == 0.0 && values[row - 1] > 0.0);
    let runs: Vec<_> = starts
        .map(|row| row..row + run_length(values, row))
        .filter(|run| values.get(run.end).is_some_and(|&next| next > 0.0))
        .collect();
    if runs.len() < LEAST_LULLS {
        return 0.0;
    }
    let pairs = values.windows(2).filter(|pair| pair[0] * pair[1] > 0.0);
    let step = median(pairs.map(|pair| (pair[1] - pair[0]).abs()));
    let typical = median(values.iter().copied().filter(|&value| value > 0.0));
    // An anemometer reads zero below three knots, so heights count from the least reading.
    let positive = values.iter().copied().filter(|&value| value > 0.0);
    let least = positive.fold(f64::INFINITY, f64::min);
    let share = (GENTLE_SHARE + least / typical).min(MOST_SHARE);
    let reach = GENTLE_STEPS * step;
    let height = (reach + least.min(reach)).min(share * typical);
    let gentle = runs
        .iter()
        .filter(|run| values[run.start - 1].max(values[run.end]) <= height);
    let zeros = runs.iter().cloned().flatten();
    let nightly = zeros.clone().filter(|&row| {
        settings
            .seasons
            .iter()
            .any(|&season| zero_recurs(values, row, season))
    });
    let needed = (LULL_SHARE * runs.len() as f64).max(LEAST_LULLS as f64);
    if (gentle.clone().count() as f64) < needed
        || nightly.count() as f64 > NIGHTLY * zeros.count() as f64
    {
        return 0.0;
    }
    LEEWAY * gentle.map(|run| run.len()).max().unwrap_or(0) as f64
}

impl Scan<'_> {
    /// Whether the series sank to these zeros, and they have not outlasted its lulls.
    pub fn is_lull(&mut self, row: usize, run: usize, expected: &Expectation) -> bool {
        let longest = self.norms.lull as usize;
        if longest == 0 || self.reference.range(1).1 > GENTLE_STEPS * expected.scale {
            return false;
        }
        if run > longest {
            self.verdicts.await_row(row..row + longest, row + longest);
        }
        run <= longest
    }
}
