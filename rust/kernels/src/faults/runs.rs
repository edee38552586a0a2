//! Runs of one value: zeros while a feed is down, the late report that may end them, and stuck values.

use super::reference::{Expectation, OPENING};
use super::rows::{LEAST_COUNT, RANGE_ROWS, Scan, TARGET_RATIO, times_off};
use super::{Kind, MAY_BE_LOW, median};

/// A late report is shared out if it lies within this many typical misses of each period's share.
const LUMP_MISSES: f64 = 3.0;
/// A late report holds about the sum of what was expected, to within this factor.
const LUMP_TOLERANCE: f64 = 2.5;
/// A month that was partly booked late has under this share of every plain guess, and lacks so many typical
/// misses. The next has that much too many, to within a factor.
const LATE_SHARE: f64 = 0.75;
const LATE_MISSES: f64 = 4.0;
const LATE_TOLERANCE: f64 = 1.5;
const MONTHS: f64 = 12.5;
/// A stuck value below this share of the expected one is what a feed writes while it is down.
const FLOOR_SHARE: f64 = 0.3;
/// A series climbs from its opening zeros if its first value is below this share of the next few.
const CLIMB_SHARE: f64 = 0.75;
/// Small counts are out if they stay at zero for a season, and while this many were expected.
const OUTAGE_COUNT: f64 = 30.0;
/// A series that is expected within so many typical misses of zero may well get there.
const NEAR_ZERO_MISSES: f64 = 4.0;
/// So many changing values after a long run show that it was a fault after all...
const REVIVAL_ROWS: usize = 3;
/// ...if they come within a window or this many rows. A weekend or a chance repeat may lie among them.
const REVIVAL_REACH: usize = 5;
/// The least share of a year for zeros to be an off-season, when seen only once.
const OFF_SEASON: f64 = 0.45;

impl Scan<'_> {
    pub fn judge_zeros(&mut self, row: usize, run: usize, expected: &Expectation) -> usize {
        let comes_near_zero =
            self.norms.zeros > 1.0 || expected.low < NEAR_ZERO_MISSES * expected.scale;
        if self.climbs_from(row, run)
            || self.is_lull(row, run, expected)
            || comes_near_zero && self.closures.is_off_season(&self.values, row)
        {
            return self.accept(row, run);
        }
        // Zeros that begin with the night are judged by the season, as the last value was low too.
        // A series that dwindles is expected below its season.
        let by_season = self.missed(row, run, expected, |there| {
            there.seasonal - (there.seasonal - there.value).max(0.0)
        });
        let in_season = self.norms.zeros.max(self.settings.seasons[0] as f64 / 4.0);
        let is_night =
            expected.seasonal == 0.0 || self.reference.has_held(0.0, self.settings.seasons[0]);
        let (missed, needed) = match is_night {
            true => (&by_season, in_season),
            false => (
                &self.missed(row, run, expected, |there| there.low),
                self.norms.zeros,
            ),
        };
        let known = missed
            .get(needed as usize - 1)
            .or(by_season.get(in_season as usize - 1));
        // Small counts vary too much to tell a total from a good day.
        let may_end_in_lump = known.is_some();
        let Some(known) = known.copied().or_else(|| self.missed_counts(row, run)) else {
            // A few zeros prove little, unless their total follows.
            if run > 1 && missed.len() == run && self.spread_lump(row, row + run) {
                return run + 1;
            }
            return self.accept(row, run);
        };
        if self.is_believed(row, run) {
            return self.accept(row, run);
        }
        self.verdicts.unsettle(row..known);
        if self.is_habit(row, known, expected.value) {
            return self.accept(row, run);
        }
        let down: Vec<usize> = (row..row + run)
            .filter(|&at| self.excuses[at] & MAY_BE_LOW == 0 && self.expect(at).seasonal != 0.0)
            .collect();
        self.reject(down.into_iter(), Kind::Dropout);
        self.note_outage(row, run);
        run + usize::from(may_end_in_lump && self.spread_lump(row, row + run))
    }

    /// The first rows of a run of zeros at which `usual` is well above zero, and nothing excuses one.
    fn missed(
        &self,
        row: usize,
        run: usize,
        expected: &Expectation,
        usual: fn(&Expectation) -> f64,
    ) -> Vec<usize> {
        (row..row + run.min(self.settings.patience + 1))
            .filter(|&at| {
                self.excuses[at] & MAY_BE_LOW == 0
                    && self.misses_zero(usual(&self.expect(at)), expected)
            })
            .collect()
    }

    /// The row of a run of zeros by which so many counts were expected in all that none is no chance.
    fn missed_counts(&self, row: usize, run: usize) -> Option<usize> {
        if self.norms.grain == 0.0 {
            return None;
        }
        let mut total = 0.0;
        (row..row + run.min(self.settings.patience + 1)).find(|&at| {
            if self.excuses[at] & MAY_BE_LOW == 0 {
                let there = self.expect(at);
                total += self.norms.grain * there.value.min(there.seasonal).clamp(0.0, LEAST_COUNT);
            }
            total >= OUTAGE_COUNT
                && (at - row + 1) as f64 >= self.norms.zeros.max(self.settings.seasons[0] as f64)
        })
    }

    /// Whether these zeros open the series and it climbs from them, as a launch or a running total does.
    fn climbs_from(&self, row: usize, run: usize) -> bool {
        let mut after = self.values[row..]
            .iter()
            .copied()
            .filter(|value| !value.is_nan())
            .take(OPENING)
            .skip(run);
        self.values[..row].iter().all(|value| value.is_nan())
            && after
                .next()
                .is_some_and(|first| first < CLIMB_SHARE * median(after))
    }

    /// If the row `end` holds the total since `start`, share it out as the expected values are.
    pub fn spread_lump(&mut self, start: usize, end: usize) -> bool {
        let Some(&lump) = self.values.get(end).filter(|lump| !lump.is_nan()) else {
            return false;
        };
        let shares = self.shares(start, end);
        let (total, own): (f64, f64) = (shares.iter().sum(), shares[end - start]);
        if lump <= (total * own).sqrt().max(TARGET_RATIO * own)
            || times_off(lump, total) >= LUMP_TOLERANCE
        {
            return false;
        }
        // A total that is further off than the series ever is holds other periods too, or lacks some.
        if (lump - total).abs() > LUMP_MISSES * self.expect(end).scale * shares.len() as f64 {
            self.reject(start..=end, Kind::Backlog);
        } else {
            self.share_out(start, lump, &shares);
        }
        self.verdicts.unsettle(start..end);
        true
    }

    /// If part of the month `row` was booked in the next, share their total out between them.
    pub fn mend_late_booking(&mut self, row: usize, expected: &Expectation) -> bool {
        let (value, lacking) = (self.values[row], expected.value - self.values[row]);
        let is_short = self.settings.is_target
            && self.settings.year < MONTHS
            && !expected.seasonal.is_nan()
            && 0.0 < value
            && value < LATE_SHARE * expected.low
            && lacking > LATE_MISSES * expected.scale;
        let Some(&next) = self.values.get(row + 1).filter(|_| is_short) else {
            return false;
        };
        let then = self.expect(row + 1);
        let is_late = next - then.high > lacking / 4.0
            && times_off(next - then.value, lacking) < LATE_TOLERANCE
            && self.excuses[row] | self.excuses[row + 1] == 0
            && !self.is_yearly_tilt(row, then.value / expected.value);
        if is_late {
            self.share_out(row, value + next, &self.shares(row, row + 1));
            self.verdicts.unsettle(row..row + 1);
        }
        is_late
    }

    /// Whether the same two months are as uneven a year before or after, which makes it their pattern.
    fn is_yearly_tilt(&mut self, row: usize, usual: f64) -> bool {
        let year = self.settings.year.round() as usize;
        let tilt = |at: usize| (self.values[at + 1] / self.values[at] / usual).ln();
        let is_alike = |at: usize| tilt(at) > tilt(row) / 2.0;
        if row.checked_sub(year).is_some_and(is_alike) {
            return true;
        }
        let recurs = row + year + 1 < self.values.len() && is_alike(row + year);
        if recurs {
            self.verdicts.unsettle(row..row + year + 1);
        }
        recurs
    }

    fn shares(&self, start: usize, end: usize) -> Vec<f64> {
        (start..=end)
            .map(|row| self.expect(row).value.max(0.0))
            .collect()
    }

    fn share_out(&mut self, start: usize, total: f64, shares: &[f64]) {
        let whole: f64 = shares.iter().sum();
        for (row, share) in (start..).zip(shares) {
            self.verdicts.kinds[row] = Kind::Backlog;
            self.verdicts.values[row] = self.rounded(total * share / whole);
        }
    }

    pub fn judge_stuck(&mut self, row: usize, run: usize, expected: &Expectation) -> usize {
        let is_floor = expected.low > 0.0 && self.values[row] < FLOOR_SHARE * expected.low;
        // The first of the run was a reading like any other.
        let first = if is_floor {
            row
        } else {
            row + self.accept(row, 1)
        };
        self.verdicts
            .unsettle(first..row + self.norms.repeats as usize);
        self.reject_run(
            row,
            first,
            run,
            if is_floor { Kind::Dropout } else { Kind::Stuck },
        )
    }

    /// Reject a run of one value from its row `first` on, unless it has lasted so long that it must be true.
    pub fn reject_run(&mut self, row: usize, first: usize, run: usize, kind: Kind) -> usize {
        if self.is_believed(row, run) {
            self.accept(first, row + run - first);
        } else {
            self.reject(first..row + run, kind);
            self.note_outage(row, run);
        }
        run
    }

    /// Whether a run has lasted so long that it must be true, and the series has not come back to life since.
    fn is_believed(&mut self, row: usize, run: usize) -> bool {
        let (end, patience) = (row + run, self.settings.patience);
        if run <= patience {
            return false;
        }
        self.verdicts.unsettle(row..row + patience);
        let value = self.values[row];
        // An item that has been idle for longer than it has sold of late has an off-season.
        let before = &self.values[row.saturating_sub(self.settings.year as usize)..row];
        let is_off_season = value == 0.0
            && run as f64 > OFF_SEASON * self.settings.year
            && run > before.iter().filter(|value| value.abs() > 0.0).count();
        row < OPENING || is_off_season || !self.has_revived(row, end, |later| later != value)
    }

    /// Whether the series comes back to life after the rows from `start` to `end`.
    pub fn has_revived(
        &mut self,
        start: usize,
        end: usize,
        is_alive: impl Fn(f64) -> bool,
    ) -> bool {
        let values = &self.values;
        let known = (end..values.len())
            .take(self.settings.window.max(REVIVAL_REACH))
            .filter(|&at| {
                !values[at].is_nan() && values[at] != values[at - 1] && is_alive(values[at])
            })
            .nth(REVIVAL_ROWS - 1);
        if let Some(known) = known {
            self.verdicts.await_row(start..known, known);
        }
        known.is_some()
    }

    fn note_outage(&mut self, row: usize, run: usize) {
        if row + run < self.values.len() && run <= self.settings.patience {
            self.outage = self.outage.max(run);
        }
    }

    /// A limit that is new since training shows as a round number, or one met before, that nothing passes.
    pub fn is_plateau(&self, value: f64) -> bool {
        if value == self.norms.cap || value == self.norms.floor {
            return true;
        }
        let rows = 2 * self.settings.seasons[1].max(2 * RANGE_ROWS);
        let (least, most) = self.reference.range(rows);
        let step = 10f64.powf(value.abs().log10().floor() - 1.0);
        let is_round = value % step == 0.0 && step > self.norms.grain;
        (value >= most && is_round)
            || ((value == most || value == least) && self.reference.has_held(value, rows))
    }
}
