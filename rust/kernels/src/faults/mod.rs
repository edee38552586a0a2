//! Finds the sure faults of one series: a change of unit first, then faulty rows, then passing slumps.
//!
//! Some faults only show later, as a stuck sensor does. So a pass may read on past a row to judge it, and then
//! records in `Verdicts::until` that a history ending in between is judged otherwise. Apart from such ends,
//! the verdicts on a history are the first verdicts on any longer one.

mod closures;
mod downturns;
mod habits;
mod learning;
mod levels;
mod lulls;
mod meters;
mod reference;
mod rows;
mod runs;
mod shifts;
mod trickles;
mod unit_signs;
mod unit_trial;
mod units;

pub use learning::learn;
pub use shifts::{Following, latest_shift};
pub use units::lasting_unit;

/// The order is that of `daphne.faults.Kind`.
#[derive(Clone, Copy, PartialEq, Debug)]
#[repr(u8)]
pub enum Kind {
    Sound,
    Spike,
    Dip,
    Dropout,
    Stuck,
    Backlog,
    Code,
    Unit,
    Slump,
    Reset,
    Surge,
}

/// Bits of a row's excuse: something known, such as a promotion, explains a high or a low value there.
pub const MAY_BE_HIGH: u8 = 1;
pub const MAY_BE_LOW: u8 = 2;
/// A known covariate, such as the price, has just stepped, and the level may go with it.
pub const MAY_MOVE: u8 = 4;
/// A total to date starts again here.
pub const RESTARTS: u8 = 16;
/// The pandemic of 2020 may have struck here, so a slump needs less proof.
pub const PANDEMIC: u8 = 32;
/// The value equals a known limit, as a full hotel's does, and so may stand still.
pub const AT_LIMIT: u8 = 64;
/// `Verdicts::until` where no later row changes anything.
pub const SETTLED: i64 = i64::MAX;

/// `Norms::meter` of a total that only the calendar starts again.
const TO_DATE: f64 = 2.0;
/// `Norms::units` of a series that leaps tenfold by nature.
const RESTLESS_UNITS: f64 = 0.5;
/// `Norms::units` of a running total.
const METER_UNITS: f64 = 0.25;

/// The most rows that a year of coarse data has.
const COARSE_YEAR: f64 = 13.5;

/// What all series of a column share.
#[derive(Clone, Copy)]
pub struct Settings {
    /// The shortest season and the longest that is a multiple of it, or 1.
    pub seasons: [usize; 2],
    /// A season that is no such multiple, or 1.
    pub odd_season: usize,
    /// How many rows of a run of faults get an estimate. The others are left blank.
    pub estimated: usize,
    /// Rows over which a level is measured.
    pub window: usize,
    /// Rows in a year, or 0.
    pub year: f64,
    /// After this many rows a repeated value is taken to be true.
    pub patience: usize,
    /// Covariates must be further out to be faulty, and have no slumps.
    pub is_target: bool,
}

impl Settings {
    /// Whether a row is four weeks or longer.
    fn is_coarse(&self) -> bool {
        (f64::MIN_POSITIVE..=COARSE_YEAR).contains(&self.year)
    }
}

/// What is normal for one series. The order is that of `daphne.faults.audit.NORMS`.
#[derive(Clone, Copy)]
pub struct Norms {
    /// The typical change, as a share of the level.
    pub noise: f64,
    /// How many typical misses above and below its expected range a value may lie.
    pub high: f64,
    pub low: f64,
    /// In sparse data, small counts and series with lulls, the size below which nothing is a spike. Otherwise 0.
    pub peak: f64,
    /// The smallest step between values: 1 for counts, otherwise 0.
    pub grain: f64,
    /// This many repeats of a value are beyond chance.
    pub repeats: f64,
    /// This many zeros, where much more was expected, are an outage.
    pub zeros: f64,
    /// Limits at which the series rests now and then, or NaN.
    pub cap: f64,
    pub floor: f64,
    /// A large but ordinary change of level from one window to the next, in logs.
    pub drift: f64,
    /// The largest such change that was not a lasting shift.
    pub swing: f64,
    /// The lengths between which a slump is a passing regime.
    pub shortest_slump: f64,
    pub longest_slump: f64,
    /// 1 for a cumulative meter whose resets, if any, come without warning, or `TO_DATE`.
    pub meter: f64,
    /// How a change of unit shows: 1 as a plain jump, `RESTLESS_UNITS` or `METER_UNITS` by other signs, 0 not at all.
    pub units: f64,
    /// The longest outage or stuck run that came to an end.
    pub outage: f64,
    /// So many zeros in a row are real if the series sank to them, as calm wind or an empty queue does.
    pub lull: f64,
}

impl Norms {
    pub const COUNT: usize = 17;

    pub fn from_array(values: [f64; Self::COUNT]) -> Self {
        let [
            noise,
            high,
            low,
            peak,
            grain,
            repeats,
            zeros,
            cap,
            floor,
            drift,
            swing,
            shortest_slump,
            longest_slump,
            meter,
            units,
            outage,
            lull,
        ] = values;
        Self {
            noise,
            high,
            low,
            peak,
            grain,
            repeats,
            zeros,
            cap,
            floor,
            drift,
            swing,
            shortest_slump,
            longest_slump,
            meter,
            units,
            outage,
            lull,
        }
    }

    pub fn to_array(self) -> [f64; Self::COUNT] {
        [
            self.noise,
            self.high,
            self.low,
            self.peak,
            self.grain,
            self.repeats,
            self.zeros,
            self.cap,
            self.floor,
            self.drift,
            self.swing,
            self.shortest_slump,
            self.longest_slump,
            self.meter,
            self.units,
            self.outage,
            self.lull,
        ]
    }
}

/// One entry per row.
pub struct Verdicts {
    pub kinds: Vec<Kind>,
    /// The values in one unit. A faulty one is replaced by an estimate, or by NaN.
    pub values: Vec<f64>,
    /// What each value was multiplied by to bring it to that unit.
    pub factors: Vec<f64>,
    /// The verdicts on a history that ends at this row stand until the history reaches that row.
    pub until: Vec<i64>,
}

impl Verdicts {
    fn sound(values: &[f64]) -> Self {
        Self {
            kinds: vec![Kind::Sound; values.len()],
            values: values.to_vec(),
            factors: vec![1.0; values.len()],
            until: vec![SETTLED; values.len()],
        }
    }

    /// A history that ends at any of `rows` needs an audit of its own.
    fn unsettle(&mut self, rows: std::ops::Range<usize>) {
        for row in rows.start..rows.end.min(self.until.len().saturating_sub(1)) {
            self.until[row] = row as i64 + 1;
        }
    }

    /// Histories that end at `rows` are judged otherwise once they reach the row `known`.
    fn await_row(&mut self, rows: std::ops::Range<usize>, known: usize) {
        for until in &mut self.until[rows] {
            *until = (*until).min(known as i64);
        }
    }
}

/// Judge `values`, and give them in the unit of the row `anchor`. NaN norms find only units.
pub fn audit(
    values: &[f64],
    excuses: &[u8],
    anchor: usize,
    norms: &Norms,
    settings: &Settings,
) -> Verdicts {
    let mut verdicts = Verdicts::sound(values);
    units::convert(&mut verdicts, anchor, norms.units, settings);
    if !norms.noise.is_nan() {
        let scan = rows::scan(&mut verdicts, excuses, norms, settings);
        if norms.meter > 0.0 {
            meters::mark_misreadings(&mut verdicts, excuses, norms.meter == TO_DATE);
        } else if settings.is_target {
            levels::mark_slumps(&mut verdicts, &scan.reference, excuses, norms);
        }
    }
    for (row, kind) in verdicts.kinds.iter_mut().enumerate() {
        if *kind == Kind::Sound && verdicts.factors[row] != 1.0 && !values[row].is_nan() {
            *kind = Kind::Unit;
        }
    }
    verdicts
}

/// The value below which `share` of `values` lie, or NaN if there are none. It reorders them.
fn quantile(values: &mut [f64], share: f64) -> f64 {
    if values.is_empty() {
        return f64::NAN;
    }
    let place = (share * (values.len() - 1) as f64).round() as usize;
    *values.select_nth_unstable_by(place, f64::total_cmp).1
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    quantile(
        &mut values.filter(|value| !value.is_nan()).collect::<Vec<_>>(),
        0.5,
    )
}

/// How many rows from `start` on hold its value.
fn run_length(values: &[f64], start: usize) -> usize {
    1 + values[start + 1..]
        .iter()
        .take_while(|&&value| value == values[start])
        .count()
}
