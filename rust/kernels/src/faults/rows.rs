//! Judges a series row by row. Spikes and dips are here, and runs of one value in `runs`.

use super::closures::Closures;
use super::reference::{Expectation, OPENING, Reference};
use super::{
    AT_LIMIT, Kind, MAY_BE_HIGH, MAY_BE_LOW, MAY_MOVE, Norms, Settings, Verdicts, median,
    run_length,
};

/// A spike is at least this many times what was expected, and a dip as many times less.
pub const TARGET_RATIO: f64 = 1.6;
const COVARIATE_RATIO: f64 = 4.0;
/// So many unexpected values in a row are a new level...
pub const NEW_LEVEL_ROWS: usize = 3;
/// ...unless they are this many times off, and over within a window.
const WILD_RATIO: f64 = 6.0;
/// How many times the largest ordinary value, and the largest of all, an excused one may be, over so many rows.
const INEXCUSABLE: (f64, f64) = (50.0, 10.0);
const EXCUSED_ROWS: usize = 64;
/// A real burst builds up or fades: a neighbour is this many typical misses, and this share of the peak, off.
const SHOULDER_MISSES: f64 = 2.5;
const SHOULDER_SHARE: f64 = 0.15;
/// A count of zero is only odd where at least this many were expected.
pub const LEAST_COUNT: f64 = 10.0;
/// Where values keep away from zero, one below this share of the expected one need only come twice.
pub const NEAR_ZERO: f64 = 0.1;
/// Below this share it is as odd as a zero, however noisy the series.
const VANISHED: f64 = 0.02;
/// What comes back each season, as a nightly job does, may be early or late by one part in this many.
const JITTER: usize = 36;
/// A step in a known covariate explains a move by up to this factor.
const TARGET_MOVE: f64 = 5.0;
/// A run at a limit below this share of the expected value says nothing of the level.
const LOW_LIMIT: f64 = 0.8;
/// The level that a peak stands on is the median of so many rows before it.
const LEVEL_ROWS: usize = 3;
/// The fewest rows that make up the recent range.
pub const RANGE_ROWS: usize = 7;

/// Some rows beyond the limits.
pub struct Excursion {
    /// In typical misses; negative for a dip.
    pub size: f64,
    pub is_real: bool,
}

pub struct Scan<'a> {
    pub reference: Reference,
    pub closures: Closures,
    excursions: Vec<Excursion>,
    pub outage: usize,
    pub values: Vec<f64>,
    pub verdicts: &'a mut Verdicts,
    pub excuses: &'a [u8],
    pub norms: &'a Norms,
    pub settings: &'a Settings,
}

pub struct Scanned {
    pub reference: Reference,
    pub excursions: Vec<Excursion>,
    /// The longest faulty run of one value that came to an end.
    pub outage: usize,
}

pub fn scan(
    verdicts: &mut Verdicts,
    excuses: &[u8],
    norms: &Norms,
    settings: &Settings,
) -> Scanned {
    let values = verdicts.values.clone();
    let reference = Reference::new(&values, settings);
    let opened = (0..values.len())
        .filter(|&row| !values[row].is_nan())
        .nth(OPENING - 1);
    let mut scan = Scan {
        reference,
        closures: Closures::of(&values, settings),
        excursions: Vec::new(),
        outage: 0,
        values,
        verdicts,
        excuses,
        norms,
        settings,
    };
    if let Some(opened) = opened {
        let mut row = 0;
        while row < scan.values.len() {
            row += scan.judge(row);
        }
        if let Some(first) = scan.verdicts.kinds[..opened]
            .iter()
            .position(|&kind| kind != Kind::Sound)
        {
            scan.verdicts.unsettle(first..opened);
        }
    }
    Scanned {
        reference: scan.reference,
        excursions: scan.excursions,
        outage: scan.outage,
    }
}

impl Scan<'_> {
    /// Judge `row` and those that belong with it, and say how many they are.
    fn judge(&mut self, row: usize) -> usize {
        let value = self.values[row];
        if value.is_nan() {
            return 1;
        }
        if value == 0.0 && self.norms.zeros.is_finite() && self.is_closure(row) {
            return self.closures.length(&self.values, row);
        }
        let expected = self.expect(row);
        if self.mend_late_booking(row, &expected) {
            return 2;
        }
        let size = self.excess(row, &expected);
        let is_floor = self.values.get(row + 1) == Some(&value)
            && self.norms.zeros == 1.0
            && expected.low > 0.0
            && value < NEAR_ZERO * expected.low
            && self.norms.repeats.is_finite();
        let is_odd = size != 0.0 || (value == 0.0 && self.misses_zero(expected.low, &expected));
        let excuse = if size > 0.0 { MAY_BE_HIGH } else { MAY_BE_LOW };
        if is_odd && self.excuses[row] & excuse != 0 && !self.is_inexcusable(row) {
            return 1;
        }
        if size != 0.0
            && self.excuses[row] & MAY_MOVE != 0
            && times_off(value, expected.value) < TARGET_MOVE
        {
            return self.accept(row, 1);
        }
        if (is_odd || is_floor && expected.seasonal.is_nan()) && self.is_seasonal(row, &expected) {
            return self.accept(row, 1);
        }
        if size != 0.0 && value != 0.0 && self.is_habit(row, row, expected.value) {
            self.excursions.push(Excursion {
                size,
                is_real: true,
            });
            return self.accept(row, 1);
        }
        if (is_odd || is_floor)
            && let Some(length) = self.believed_trickle(row, &expected)
        {
            return self.accept(row, length);
        }
        let run = run_length(&self.values, row);
        if is_floor && value != 0.0 {
            self.verdicts.unsettle(row..row + 1);
            self.reject_run(
                row,
                row,
                run,
                if value < 0.0 {
                    Kind::Code
                } else {
                    Kind::Dropout
                },
            )
        } else if value == 0.0 && self.norms.zeros.is_finite() {
            self.judge_zeros(row, run, &expected)
        } else if size != 0.0 {
            self.judge_excursion(row, run, size, &expected)
        } else if run as f64 > self.norms.repeats
            && value.abs() > LEAST_COUNT * self.norms.grain
            && !self.is_plateau(value)
            && (self.excuses[row] & AT_LIMIT == 0 || value < LOW_LIMIT * expected.low)
        {
            self.judge_stuck(row, run, &expected)
        } else if run == 1 {
            self.reference.accept(row, value, &expected);
            1
        } else {
            self.accept(row, run)
        }
    }

    /// Whether a run of zeros began when last year's did, and has not shown another length since.
    fn is_closure(&mut self, row: usize) -> bool {
        let Some(lengths) = self.closures.due_at(row) else {
            return false;
        };
        let run = self.closures.length(&self.values, row);
        let is_open = row + run == self.values.len();
        if run <= *lengths.end() && (is_open || run >= *lengths.start()) {
            return true;
        }
        let known = row + run.min(*lengths.end());
        self.verdicts.await_row(row..known, known);
        false
    }

    pub fn expect(&self, row: usize) -> Expectation {
        self.reference.expect(row, self.norms)
    }

    pub fn accept(&mut self, start: usize, count: usize) -> usize {
        for row in start..start + count {
            self.reference
                .accept(row, self.values[row], &self.expect(row));
        }
        count
    }

    pub fn reject(&mut self, rows: impl Iterator<Item = usize>, kind: Kind) {
        for row in rows {
            let expected = self.expect(row);
            self.verdicts.kinds[row] = kind;
            let estimate = if expected.low >= 0.0 {
                expected.value.max(0.0)
            } else {
                expected.value
            };
            let is_near = self.reference.gap_before(row) < self.settings.estimated;
            self.verdicts.values[row] = if is_near {
                self.rounded(estimate)
            } else {
                f64::NAN
            };
        }
    }

    /// An estimate of a count is a count.
    pub fn rounded(&self, estimate: f64) -> f64 {
        if self.norms.grain > 0.0 {
            estimate.round()
        } else {
            estimate
        }
    }

    /// How many typical misses a value lies beyond its expected range, or 0 if that is within the limits.
    fn excess(&self, row: usize, expected: &Expectation) -> f64 {
        let (value, norms) = (self.values[row], self.norms);
        let bound = value.clamp(expected.low, expected.high);
        if value == bound {
            return 0.0;
        }
        // Counts vary by their square root, however calm they have been.
        let scale = expected.scale.max(
            (norms.grain * bound.abs().max(1.0))
                .sqrt()
                .min(bound.abs().max(1.0) / 8.0),
        );
        let size = (value - bound) / scale;
        let has_vanished = self.settings.is_target
            && norms.zeros == 1.0
            && norms.low.is_finite()
            && (f64::MIN_POSITIVE..VANISHED * expected.low).contains(&value)
            && self.misses_zero(expected.low, expected);
        if !(size > norms.high || size < -norms.low || has_vanished)
            || expected.scale == 0.0
            || value.abs() < norms.peak
        {
            return 0.0;
        }
        let (least, most) = self
            .reference
            .range(self.settings.seasons[1].max(RANGE_ROWS));
        let ratio = if self.settings.is_target {
            TARGET_RATIO
        } else {
            COVARIATE_RATIO
        };
        if times_off(value, bound) >= ratio && !(least..=most).contains(&value) {
            size
        } else {
            0.0
        }
    }

    /// No promotion explains a value that dwarfs both the ordinary ones and the earlier promotions.
    fn is_inexcusable(&self, row: usize) -> bool {
        let (value, ordinary) = (self.values[row], self.reference.range(EXCUSED_ROWS).1);
        let earlier = row.saturating_sub(EXCUSED_ROWS)..row;
        let peak = earlier
            .filter(|&at| self.verdicts.kinds[at] == Kind::Sound)
            .fold(0.0, |peak, at| self.values[at].max(peak));
        ordinary > 0.0 && value > INEXCUSABLE.0 * ordinary && value > INEXCUSABLE.1 * peak
    }

    pub fn misses_zero(&self, usual: f64, expected: &Expectation) -> bool {
        self.norms.zeros.is_finite() && usual > expected.scale.max(LEAST_COUNT * self.norms.grain)
    }

    /// Whether an odd value comes back each season. In the first season only the next one can tell.
    fn is_seasonal(&mut self, row: usize, expected: &Expectation) -> bool {
        let (values, value) = (&self.values, self.values[row]);
        let leeway = 0.5 * (value - expected.value).abs();
        let level = |at: usize| {
            let rows = values[at.saturating_sub(LEVEL_ROWS)..].iter();
            median(rows.take(LEVEL_ROWS).copied())
        };
        let own_level = level(row);
        // A peak grows with its series.
        let is_alike = |other: usize| {
            let growth = own_level / level(other);
            (values[other] - value).abs() < leeway
                || value > 0.0 && growth > 0.0 && (values[other] * growth - value).abs() < leeway
        };
        let [short, long] = self.settings.seasons;
        // Outages are common enough to fall on the same date twice, so a zero needs one season more.
        let more = usize::from(value == 0.0);
        let recurs = |season: usize| {
            season > 1
                && (1..=2 + more).all(|turns| {
                    let slack = season.min(short) / JITTER;
                    row.checked_sub(turns * season + slack)
                        .is_some_and(|first| (first..=first + 2 * slack).any(is_alike))
                })
        };
        if recurs(short) || recurs(long) || recurs(self.settings.odd_season) {
            return true;
        }
        if long < 2 || !expected.seasonal.is_nan() && row >= 2 * long {
            return false;
        }
        if let Some(before) = row
            .checked_sub(long)
            .filter(|&before| !values[before].is_nan())
        {
            return is_alike(before) && self.verdicts.kinds[before] == Kind::Sound;
        }
        let mut later = (1..=1 + more).map(|turns| row + turns * long);
        let unlike =
            later.find(|&next| next < values.len() && !values[next].is_nan() && !is_alike(next));
        if let Some(next) = unlike {
            self.verdicts.unsettle(row..next);
        }
        unlike.is_none()
    }

    fn judge_excursion(
        &mut self,
        row: usize,
        run: usize,
        size: f64,
        expected: &Expectation,
    ) -> usize {
        let value = self.values[row];
        if run > 1 && self.norms.repeats.is_finite() && value != self.norms.cap {
            self.verdicts.unsettle(row..row + 1);
            let kind = if size < 0.0 && value >= 0.0 {
                Kind::Dropout
            } else {
                Kind::Code
            };
            return self.reject_run(row, row, run, kind);
        }
        let beyond = |at: &usize| {
            !self.values[*at].is_nan() && self.excess(*at, &self.expect(*at)) * size > 0.0
        };
        let longest = self.settings.window.max(NEW_LEVEL_ROWS);
        let length = (row..self.values.len())
            .take(longest + 1)
            .take_while(beyond)
            .count();
        let gap = self.values[..row]
            .iter()
            .rev()
            .take_while(|value| value.is_nan())
            .count();
        if size > 0.0
            && length == 1
            && (1..=self.settings.patience.min(row.saturating_sub(1))).contains(&gap)
            && self.spread_lump(row - gap, row)
        {
            return 1;
        }
        let end = row + length;
        let peak = (row..end)
            .map(|at| (self.values[at] - expected.value).abs())
            .fold(f64::INFINITY, f64::min);
        let is_shoulder = |off: f64| {
            off * size.signum() > (SHOULDER_MISSES * expected.scale).max(SHOULDER_SHARE * peak)
        };
        let builds = is_shoulder(self.reference.miss_before(row));
        let fades =
            end < self.values.len() && is_shoulder(self.values[end] - self.expect(end).value);
        let is_wild = (row..end).all(|at| times_off(self.values[at], expected.value) >= WILD_RATIO);
        let has_ended = length <= longest && end < self.values.len();
        // Two bad months, the second the worse, are a collapse unless the next shows otherwise.
        let deepens = self.settings.is_coarse()
            && (length, end) == (2, self.values.len())
            && size < 0.0
            && (f64::MIN_POSITIVE..value).contains(&self.values[row + 1]);
        let is_fault =
            !builds && !fades && !deepens && (length < NEW_LEVEL_ROWS || (is_wild && has_ended));
        self.excursions.push(Excursion {
            size,
            is_real: !is_fault,
        });
        if length > 1 || !is_fault {
            self.verdicts.unsettle(row..end);
        }
        if !is_fault {
            return self.accept(row, length);
        }
        self.reject(row..end, if size > 0.0 { Kind::Spike } else { Kind::Dip });
        length
    }
}

/// The larger size over the smaller; infinite if their signs differ.
pub fn times_off(value: f64, other: f64) -> f64 {
    if value * other <= 0.0 {
        f64::INFINITY
    } else {
        (value / other).max(other / value)
    }
}
