//! What the sound rows so far lead one to expect of the next.

use std::cell::OnceCell;

use super::{Norms, Settings, median};

/// How many seasons back the same point of the season is looked for.
const CYCLES: usize = 4;
/// The fewest rows over which the typical miss is measured.
const MISS_ROWS: usize = 32;
/// The first rows have no past, so their median stands in for it.
pub const OPENING: usize = 7;
/// A calm spell may shrink the typical miss to this share of the series' usual one.
const CALMEST: f64 = 0.7;
/// An expectation grows vaguer over a gap, by at most this factor.
const VAGUEST: f64 = 2.0;

pub struct Expectation {
    pub value: f64,
    /// The range of the plain guesses: the last value, the level, and the same point of each season.
    pub low: f64,
    pub high: f64,
    /// The typical miss.
    pub scale: f64,
    /// The usual value at this point of the longest season, or NaN.
    pub seasonal: f64,
}

pub struct Reference {
    pub settings: Settings,
    /// The values accepted so far, by row; NaN elsewhere.
    pub sound: Vec<f64>,
    rows: Vec<usize>,
    /// For each of `rows`, its distance from its seasonal value.
    lifts: Vec<f64>,
    /// Running totals over `rows` of the miss and of the absolute value.
    totals: Vec<(f64, f64)>,
    last_miss: f64,
    opening: f64,
    seasonal: OnceCell<Vec<f64>>,
}

impl Reference {
    pub fn new(values: &[f64], settings: &Settings) -> Self {
        Self {
            settings: *settings,
            sound: vec![f64::NAN; values.len()],
            rows: Vec::with_capacity(values.len()),
            lifts: Vec::with_capacity(values.len()),
            totals: vec![(0.0, 0.0)],
            last_miss: 0.0,
            opening: opening_level(values),
            seasonal: OnceCell::new(),
        }
    }

    /// A reference that has every one of `values` behind it, to read seasons from.
    pub fn of_sound(values: &[f64], settings: &Settings) -> Self {
        Self {
            sound: values.to_vec(),
            ..Self::new(&[], settings)
        }
    }

    pub fn accept(&mut self, row: usize, value: f64, expected: &Expectation) {
        let (misses, sizes) = self.totals[self.rows.len()];
        self.totals
            .push((misses + (value - expected.value).abs(), sizes + value.abs()));
        self.last_miss = value - value.clamp(expected.low, expected.high);
        self.sound[row] = value;
        self.rows.push(row);
        self.lifts.push(value - expected.seasonal);
    }

    pub fn expect(&self, row: usize, norms: &Norms) -> Expectation {
        let count = self.rows.len();
        let latest = |back: usize| {
            count
                .checked_sub(back)
                .map_or(self.opening, |at| self.sound[self.rows[at]])
        };
        let level = middle([latest(1), latest(2), latest(3)]);
        let [short, long] = self.settings.seasons;
        let seasonal = self.at_phase(row, long);
        let daily = if short == long {
            seasonal
        } else {
            self.at_phase(row, short)
        };
        let lift = |back: usize| {
            count
                .checked_sub(back)
                .map_or(f64::NAN, |at| self.lifts[at])
        };
        let lifted = seasonal + middle([lift(1), lift(2), lift(3)]);
        let odd = self.at_phase(row, self.settings.odd_season);
        let guesses = [latest(1), seasonal, daily, odd, lifted];

        let span = count.min(MISS_ROWS.max(2 * short));
        let (now, then) = (self.totals[count], self.totals[count - span]);
        let (miss, size) = match span {
            0 => (0.0, level.abs()),
            _ => (
                (now.0 - then.0) / span as f64,
                (now.1 - then.1) / span as f64,
            ),
        };
        let gap = self.gap_before(row);
        let vagueness = (1.0 + gap as f64 / self.settings.window as f64)
            .sqrt()
            .min(VAGUEST);
        Expectation {
            value: if lifted.is_nan() { level } else { lifted },
            low: guesses.into_iter().fold(level, f64::min),
            high: guesses.into_iter().fold(level, f64::max),
            scale: miss.max(CALMEST * norms.noise * size) * vagueness,
            seasonal,
        }
    }

    /// The median of the last three sound values before `row` at its point of the season.
    #[inline]
    fn at_phase(&self, row: usize, season: usize) -> f64 {
        if season < 2 {
            return f64::NAN;
        }
        let (mut found, mut count) = ([f64::NAN; CYCLES], 0);
        for turns in 1..=CYCLES {
            let Some(earlier) = row.checked_sub(turns * season) else {
                break;
            };
            found[count] = self.sound[earlier];
            count += usize::from(!found[count].is_nan());
        }
        middle([found[0], found[1], found[2]])
    }

    /// Each row's usual value in the longest season. It is kept, so ask only once every row is judged.
    pub fn seasonal(&self) -> &[f64] {
        let usual = |row| self.at_phase(row, self.settings.seasons[1]);
        self.seasonal
            .get_or_init(|| (0..self.sound.len()).map(usual).collect())
    }

    /// How many rows lie between the last sound one and `row`.
    pub fn gap_before(&self, row: usize) -> usize {
        self.rows.last().map_or(0, |last| row - last - 1)
    }

    /// How far the row before `row` lay outside its expected range, if it was sound.
    pub fn miss_before(&self, row: usize) -> f64 {
        if self.rows.last().is_some_and(|last| last + 1 == row) {
            self.last_miss
        } else {
            0.0
        }
    }

    /// The least and the greatest of the last `count` sound values.
    pub fn range(&self, count: usize) -> (f64, f64) {
        let recent = self
            .rows
            .iter()
            .rev()
            .take(count)
            .map(|&row| self.sound[row]);
        recent.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| {
            (low.min(value), high.max(value))
        })
    }

    /// Whether `value` is among the last `count` sound values.
    pub fn has_held(&self, value: f64, count: usize) -> bool {
        self.rows
            .iter()
            .rev()
            .take(count)
            .any(|&row| self.sound[row] == value)
    }
}

/// Zeros that follow a first value are an outage like any other, whereas zeros before it await a launch.
fn opening_level(values: &[f64]) -> f64 {
    let first = || {
        values
            .iter()
            .copied()
            .filter(|value| !value.is_nan())
            .take(OPENING)
    };
    let has_begun = first().next() != Some(0.0);
    median(first().filter(|&value| value != 0.0 || !has_begun))
}

/// The median of three values, or the first if a later one is NaN.
fn middle([a, b, c]: [f64; 3]) -> f64 {
    if a.is_nan() || b.is_nan() || c.is_nan() {
        a
    } else {
        a.max(b).min(a.min(b).max(c))
    }
}
