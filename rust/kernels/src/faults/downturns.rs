//! Passing slumps in months, quarters and years, and the slumps and surges of the pandemic in weeks too.
//!
//! There a slump and its echo a year later are much of all changes of level, and would hide each other. So each
//! row is set against a pattern that is frozen before the fall.

use std::ops::Range;

use super::levels::{LEAST_DEPTH, NEARLY_RECOVERED, RECOVERED, Slump};
use super::{Kind, MAY_BE_HIGH, MAY_BE_LOW, Norms, PANDEMIC, Settings, median};

/// What makes a fall a slump: its depth in logs and in typical changes, and the years within which it is seen to end.
struct Proof {
    depth: f64,
    noises: f64,
    years: usize,
}

const AT_ANY_TIME: Proof = Proof {
    depth: LEAST_DEPTH,
    noises: 7.0,
    years: 3,
};
const IN_THE_PANDEMIC: Proof = Proof {
    depth: 0.08,
    noises: 4.0,
    years: 5,
};
/// A surge that takes longer to pass is a jump and a decline.
const SURGE_YEARS: usize = 2;
/// In logs: the least depth of a move that is over within a quarter, or of a surge within two.
const BRIEF_DEPTH: f64 = 0.3;
/// Outside the pandemic, or if it is brief, a fall is also so many times the range of the rows before it.
const UNFAMILIAR: f64 = 1.5;
/// A fall is sudden if it has so many typical changes, times the root of its rows, within so many rows.
const SUDDEN_NOISES: f64 = 4.5;
const SUDDEN_ROWS: usize = 3;
/// Below this share of the year's peak, values are too small for a fall to mean anything.
const OFF_SEASON: f64 = 0.1;
/// A row is back at the old level within so many typical changes, or this share of the fall.
const BACK: (f64, f64) = (1.5, 0.15);
/// One row in this many may still be low.
const STRAY_PARTS: usize = 7;
/// The years that show the pattern.
const PATTERN_YEARS: usize = 3;
/// The years after a fall that may still be out of shape.
const UNSETTLED_YEARS: usize = 2;
/// The fewest rows before a fall, and those that show a level.
const LEAST_ROWS: usize = 6;
const LEVEL_ROWS: usize = 3;

fn proof(bits: u8) -> &'static Proof {
    if bits & PANDEMIC == 0 {
        &AT_ANY_TIME
    } else {
        &IN_THE_PANDEMIC
    }
}

fn year(settings: &Settings) -> usize {
    settings.year.round().max(1.0) as usize
}

/// A quarter's rows, which is as long as a slump must last.
pub fn quarter(settings: &Settings) -> usize {
    (settings.year / 4.0).round().max(1.0) as usize
}

pub fn find(sound: &[f64], excuses: &[u8], norms: &Norms, settings: &Settings) -> Vec<Slump> {
    let has_pandemic = excuses.iter().any(|bits| bits & PANDEMIC != 0);
    let sought = [
        (Kind::Slump, has_pandemic || settings.is_coarse()),
        (Kind::Surge, has_pandemic),
    ];
    let kinds = sought.into_iter().filter(|&(_, is_sought)| is_sought);
    kinds
        .flat_map(|(kind, _)| find_of(kind, sound, excuses, norms, settings))
        .collect()
}

/// A surge is a slump upside down.
fn find_of(
    kind: Kind,
    sound: &[f64],
    excuses: &[u8],
    norms: &Norms,
    settings: &Settings,
) -> Vec<Slump> {
    let (sign, excuse) = if kind == Kind::Surge {
        (-1.0, MAY_BE_HIGH)
    } else {
        (1.0, MAY_BE_LOW)
    };
    let may_open = |bits: u8| {
        bits & excuse == 0 && (bits & PANDEMIC != 0 || kind == Kind::Slump && settings.is_coarse())
    };
    // A zero is far down, but not without end.
    let log = |&value: &f64| sign * (value + f64::MIN_POSITIVE).ln();
    let mut logs: Vec<f64> = sound.iter().map(log).collect();
    let (mut slumps, mut start) = (Vec::new(), if year(settings) == 1 { LEAST_ROWS } else { 1 });
    while start < logs.len() {
        let opening = may_open(excuses[start])
            .then(|| opening_at(&logs, start, excuses[start], norms, settings));
        let Some((pattern, fall)) = opening
            .flatten()
            .filter(|(pattern, _)| pattern.is_in_season(sign))
        else {
            start += 1;
            continue;
        };
        // A low that has not passed is no pattern for another fall, until it has lasted a year.
        let year_on = start + pattern.year;
        let years = if kind == Kind::Surge {
            SURGE_YEARS
        } else {
            proof(excuses[start]).years
        };
        let mut slump = pattern.passing(fall, years, norms);
        let end = slump.as_ref().map_or(start, |slump| slump.end);
        let quarters = if kind == Kind::Surge { 2 } else { 1 };
        if (1..=quarters * pattern.telling).contains(&(end - start)) {
            slump = slump.and_then(|brief| pattern.unless_seasonal(brief, fall, kind));
        }
        if slump.is_some() {
            logs[start..end].fill(f64::NAN);
        }
        start = if end > start { end } else { year_on };
        slumps.extend(slump.map(|slump| Slump { kind, ..slump }));
    }
    slumps
}

/// The pattern before `start` and the depth of the fall from it, if a slump may begin there.
fn opening_at<'a>(
    logs: &'a [f64],
    start: usize,
    bits: u8,
    norms: &Norms,
    settings: &Settings,
) -> Option<(Pattern<'a>, f64)> {
    let (is_pandemic, year) = (bits & PANDEMIC != 0, year(settings));
    let depth = proof(bits).depth.max(proof(bits).noises * norms.noise);
    // Most rows fail a cheap test. After rows that were removed as dips, none does.
    let last_year = start
        .checked_sub(year)
        .map_or(f64::INFINITY, |row| logs[row]);
    let is_level = logs[start] > last_year.max(logs[start - 1]) - depth / 4.0;
    if is_level && !logs[start - 1].is_nan() || !is_pandemic && start < LEAST_ROWS.max(2 * year) {
        return None;
    }
    let pattern = Pattern::before(logs, start, settings)?;
    let onset = pattern.gaps(start..logs.len().min(start + pattern.telling));
    let (least, most) = pattern.own_gaps();
    let fall = if is_pandemic && settings.is_coarse() {
        onset.fold(0.0, f64::min)
    } else {
        median(onset)
    };
    let unfamiliar = if is_pandemic {
        least
    } else {
        UNFAMILIAR * (least - most)
    };
    let is_slump = pattern.gap(start) < -depth / 2.0
        && fall < unfamiliar.min(-depth)
        // The end of a promotion is a fall from the last rows, but not from the years before.
        && fall + pattern.level.max(0.0) < -depth / 2.0
        && pattern.is_sudden(norms);
    is_slump.then_some((pattern, fall))
}

/// The season, level and growth of the logs before `start`.
struct Pattern<'a> {
    logs: &'a [f64],
    start: usize,
    seen: Range<usize>,
    year: usize,
    /// The rows that show a fall or a recovery.
    telling: usize,
    /// Per row.
    growth: f64,
    /// By the row's place in the year, at the level just before `start`.
    usual: Vec<f64>,
    /// How far that level lies above the one that the years before led to expect.
    level: f64,
    /// The last row that the pattern needs.
    told: usize,
}

impl<'a> Pattern<'a> {
    fn before(logs: &'a [f64], start: usize, settings: &Settings) -> Option<Self> {
        let year = year(settings);
        let seen = start.saturating_sub((PATTERN_YEARS * year).max(LEAST_ROWS))..start;
        let changes = seen
            .clone()
            .skip(year)
            .map(|row| logs[row] - logs[row - year]);
        let growth = median(changes) / year as f64;
        let growth = if growth.is_nan() { 0.0 } else { growth };
        let grown = |row: usize| logs[row] + growth * (start - 1 - row) as f64;
        let at_phase = |phase| median(seen.clone().filter(|row| row % year == phase).map(grown));
        let mut usual: Vec<f64> = (0..year).map(at_phase).collect();
        let mut told = start;
        if start <= year {
            // A series that began just before has to borrow the season of a later year.
            told = start + (UNSETTLED_YEARS + 1) * year - 1;
            usual = logs.get(told + 1 - year..=told)?.to_vec();
            usual.rotate_right(start % year);
        }
        let gaps = seen.clone().rev().map(|row| grown(row) - usual[row % year]);
        let level = median(gaps.filter(|gap| !gap.is_nan()).take(LEVEL_ROWS));
        usual.iter_mut().for_each(|each| *each += level);
        let telling = quarter(settings).max(year.min(2));
        let level = if told > start { 0.0 } else { level };
        Some(Self {
            logs,
            start,
            seen,
            year,
            telling,
            growth,
            usual,
            level,
            told,
        })
    }

    /// How far a row lies above the pattern. A decline is carried on for a year, whereas growth need not be made up for.
    fn gap(&self, row: usize) -> f64 {
        let since = (row + 1).saturating_sub(self.start).min(self.year) as f64;
        self.logs[row] - self.usual[row % self.usual.len()] - self.growth.min(0.0) * since
    }

    fn gaps(&self, rows: Range<usize>) -> impl Iterator<Item = f64> {
        rows.map(|row| self.gap(row)).filter(|gap| !gap.is_nan())
    }

    fn is_in_season(&self, sign: f64) -> bool {
        let peak = self
            .usual
            .iter()
            .map(|each| sign * each)
            .fold(f64::NAN, f64::max);
        sign * self.usual[self.start % self.year] > peak + OFF_SEASON.ln()
    }

    /// Whether the values drop at once, which those of a cycle or a drift do not.
    fn is_sudden(&self, norms: &Norms) -> bool {
        let drops = |row: usize, rows: usize| {
            // Its first rows may have been removed as dips.
            let from = (0..(row + 1).saturating_sub(rows))
                .rev()
                .find(|&at| !self.logs[at].is_nan());
            from.is_some_and(|from| {
                let change = (self.logs[row] - self.logs[from]).max(self.gap(row) - self.gap(from));
                change < -SUDDEN_NOISES * (rows as f64).sqrt() * norms.noise
            })
        };
        let mut onset = (self.start..self.logs.len()).take(self.telling);
        onset.any(|row| (1..=self.telling.min(SUDDEN_ROWS)).any(|rows| drops(row, rows)))
    }

    /// The least and the greatest of the rows before the fall.
    fn own_gaps(&self) -> (f64, f64) {
        let grown =
            |row: usize| self.gap(row) + self.growth.max(0.0) * (self.start - 1 - row) as f64;
        let gaps = self.seen.clone().map(grown);
        (gaps.clone().fold(0.0, f64::min), gaps.fold(0.0, f64::max))
    }

    /// A `brief` move may be a peak that came early or late, or a new one that comes every year.
    fn unless_seasonal(&self, brief: Slump, fall: f64, kind: Kind) -> Option<Slump> {
        let (least, most) = self.own_gaps();
        if fall > (UNFAMILIAR * (least - most)).min(-BRIEF_DEPTH) {
            return None;
        }
        if kind == Kind::Slump {
            return Some(brief);
        }
        let next = brief.start + self.year..brief.end + self.year;
        let known = brief.known.max(next.end - 1);
        (next.end <= self.logs.len() && self.gaps(next).all(|gap| gap > fall / 2.0))
            .then_some(Slump { known, ..brief })
    }

    /// The slump that ends as the old level is back, or as a somewhat lower one has held for a year.
    fn passing(&self, fall: f64, years: usize, norms: &Norms) -> Option<Slump> {
        let (start, rows) = (self.start, self.logs.len());
        let back = RECOVERED.ln().max(BACK.1 * fall).min(-BACK.0 * norms.noise);
        let nearly = NEARLY_RECOVERED.ln().max(fall / 2.0);
        let are_above = |rows: Range<usize>, least: f64| {
            let seen = self.gaps(rows.clone()).count();
            2 * seen > rows.len()
                && self.gaps(rows).filter(|&gap| gap <= least).count() <= seen / STRAY_PARTS
        };
        let last = start + years * self.year;
        let passed = (start + self.telling..rows.min(last)).find_map(|known| {
            let latest = |count: usize| (known + 1).saturating_sub(count).max(start + 1)..known + 1;
            let (lately, held) = (latest(self.telling), latest(self.year.max(LEVEL_ROWS)));
            let half = held.len() / 2;
            let climb = median(self.gaps(held.end - half..held.end))
                - median(self.gaps(held.start..held.start + half));
            let end = if are_above(lately.clone(), back) {
                lately.start
            } else {
                (are_above(held.clone(), nearly) && climb < norms.noise).then_some(held.start)?
            };
            // Mere growth from the new level is no recovery.
            let growth = self.growth.max(0.0) * (known + 1 - start) as f64;
            (median(self.gaps(lately)) - growth > fall / 2.0).then_some(Slump::new(
                start,
                end,
                known.max(self.told),
            ))
        });
        passed.or((rows < last).then_some(Slump::new(start, start, rows)))
    }
}
