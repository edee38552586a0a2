//! A series' level against its own recent pattern, and the slumps in it that pass.

use super::reference::Reference;
use super::{Kind, MAY_BE_LOW, MAY_MOVE, Norms, PANDEMIC, Verdicts, downturns, median, quantile};

/// A slump takes the level down by at least this much in logs, about 35%, and by so many times the series' drift.
pub const LEAST_DEPTH: f64 = 0.43;
const SLUMP_DRIFTS: f64 = 1.3;
/// A slump's depth in drifts, times the root of its length in windows, must come to this.
const EVIDENCE: f64 = 8.0;
/// A row that is this many drifts below the recovered level is still part of the slump.
const DRIFTS: f64 = 3.0;
/// The shares of the old level at which a slump is over at once, and after a wait.
pub const RECOVERED: f64 = 0.9;
pub const NEARLY_RECOVERED: f64 = 0.7;
/// The wait is the slump's length over this.
const WAIT: usize = 4;
/// Without a season, the old level is the median of this many windows.
pub const LEVEL_WINDOWS: usize = 2;
/// A slump opens below this share of a slow window in the last year, which is so many windows at least and at most.
const UNFAMILIAR: f64 = 0.85;
const FAMILIAR_WINDOWS: (usize, usize) = (8, 58);
/// One lasting shift shows in up to this many changes: as it comes, and as the baseline catches up.
const SHIFT_CHANGES: usize = 3;
/// The share of changes of level that count as ordinary.
const ORDINARY: f64 = 0.9;

pub struct Slump {
    pub start: usize,
    pub end: usize,
    /// The row at which it is seen to be over; the number of rows if it is not.
    pub known: usize,
    pub kind: Kind,
}

impl Slump {
    pub fn new(start: usize, end: usize, known: usize) -> Self {
        Self {
            start,
            end,
            known,
            kind: Kind::Slump,
        }
    }
}

/// The pattern of the rows before `start`, carried on.
pub struct Baseline<'a> {
    reference: &'a Reference,
    start: usize,
    level: f64,
}

impl<'a> Baseline<'a> {
    pub fn before(reference: &'a Reference, start: usize) -> Self {
        let rows = start.saturating_sub(LEVEL_WINDOWS * reference.settings.window)..start;
        let is_needed = reference.settings.seasons[1] == 1;
        Self {
            reference,
            start,
            level: if is_needed {
                median(reference.sound[rows].iter().copied())
            } else {
                f64::NAN
            },
        }
    }

    pub fn at(&self, row: usize) -> f64 {
        match self.reference.settings.seasons[1] {
            1 => self.level,
            season if row < self.start + season => self.reference.seasonal()[row],
            season => self.reference.seasonal()[self.start + (row - self.start) % season],
        }
    }

    /// The sound values of `rows` as a share of the baseline; NaN if there are none.
    pub fn share(&self, rows: std::ops::Range<usize>) -> f64 {
        let pairs = rows
            .map(|row| (self.reference.sound[row], self.at(row)))
            .filter(|(a, b)| !(a + b).is_nan());
        let (seen, usual) = pairs.fold((0.0, 0.0), |sums, pair| (sums.0 + pair.0, sums.1 + pair.1));
        if usual > 0.0 { seen / usual } else { f64::NAN }
    }
}

/// The share of its own baseline that the window ending at `end` has.
pub fn window_share(reference: &Reference, end: usize) -> f64 {
    let Some(start) = end.checked_sub(reference.settings.window) else {
        return f64::NAN;
    };
    Baseline::before(reference, start).share(start..end)
}

/// The norms `drift` and `swing`.
pub fn drift_and_swing(reference: &Reference) -> (f64, f64) {
    let ends = (0..=reference.sound.len()).step_by(reference.settings.window);
    let shares: Vec<f64> = ends
        .map(|end| window_share(reference, end).ln())
        .filter(|s| !s.is_nan())
        .collect();
    let mut changes: Vec<f64> = shares
        .windows(2)
        .map(|pair| (pair[1] - pair[0]).abs().min(f64::MAX))
        .collect();
    // A slump or a shift must not widen its own limit, as it would in a short series.
    let typical = quantile(&mut changes, 0.5);
    let drift = quantile(&mut changes, ORDINARY).min(4.0 * typical);
    changes.sort_by(|a, b| b.total_cmp(a));
    (
        drift,
        changes.get(SHIFT_CHANGES).copied().unwrap_or(f64::NAN),
    )
}

/// Two of them may be the same one, found in different ways.
pub fn find_slumps(reference: &Reference, excuses: &[u8], norms: &Norms) -> Vec<Slump> {
    let half = reference.settings.window / 2;
    if norms.drift.is_nan() {
        return Vec::new();
    }
    let mut slumps = find_by_windows(reference, excuses, norms);
    slumps.extend(downturns::find(
        &reference.sound,
        excuses,
        norms,
        &reference.settings,
    ));
    // One step near a slump may be chance, but not one at each end.
    let has_step = |rows: &[u8]| rows.iter().any(|bits| bits & MAY_MOVE != 0);
    slumps.retain(|slump| {
        slump.end == slump.start
            || !has_step(&excuses[slump.start.saturating_sub(half)..=slump.start])
            || !has_step(
                &excuses[slump.end.saturating_sub(half)..=slump.known.min(slump.end + half)],
            )
    });
    slumps
}

fn find_by_windows(reference: &Reference, excuses: &[u8], norms: &Norms) -> Vec<Slump> {
    let (sound, settings) = (&reference.sound, &reference.settings);
    let (window, depth) = (
        settings.window,
        (-LEAST_DEPTH.max(SLUMP_DRIFTS * norms.drift)).exp(),
    );
    let (mut slumps, mut start) = (Vec::new(), LEVEL_WINDOWS * window);
    while start + window <= sound.len() {
        // Most rows fail a cheap test, against the season or against the row a window back.
        let rough = reference.seasonal()[start]
            .max(sound[start - window])
            .max(sound[start - 1]);
        if sound[start] < depth.sqrt() * rough && excuses[start] & MAY_BE_LOW == 0 {
            let baseline = Baseline::before(reference, start);
            let before = baseline_share(reference, start);
            let is_low = |share: f64| (0.0..depth * before.min(1.0).sqrt()).contains(&share);
            let opens_low = sound[start] < depth.sqrt() * baseline.at(start);
            if opens_low
                && before > depth
                && is_low(baseline.share(start..start + window))
                && is_unfamiliar(reference, start..start + window)
            {
                let (slump, next) = follow(&baseline, before, norms);
                slumps.extend(slump);
                start = next;
                continue;
            }
        }
        start += 1;
    }
    slumps
}

/// Whether `rows` are lower than nearly all windows of late, which a slow season or the end of a boom is not.
fn is_unfamiliar(reference: &Reference, rows: std::ops::Range<usize>) -> bool {
    let (sound, window) = (&reference.sound, reference.settings.window);
    let level = |rows: &[f64]| {
        let (sum, count) = rows
            .iter()
            .filter(|value| !value.is_nan())
            .fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
        sum / count
    };
    let count = ((1.1 * reference.settings.year) as usize / window)
        .clamp(FAMILIAR_WINDOWS.0, FAMILIAR_WINDOWS.1);
    let mut levels: Vec<f64> = sound[..rows.start]
        .rchunks_exact(window)
        .take(count)
        .map(level)
        .filter(|level| !level.is_nan())
        .collect();
    level(&sound[rows]) < UNFAMILIAR * quantile(&mut levels, 1.0 - ORDINARY)
}

fn baseline_share(reference: &Reference, start: usize) -> f64 {
    let share = window_share(reference, start);
    if share.is_nan() { 0.0 } else { share }
}

/// Follow a slump to its end, and say from which row to look for the next.
fn follow(baseline: &Baseline, before: f64, norms: &Norms) -> (Option<Slump>, usize) {
    let (start, rows, window) = (
        baseline.start,
        baseline.reference.sound.len(),
        baseline.reference.settings.window,
    );
    let last = start + start.min(norms.longest_slump as usize) + 2 * window;
    let (old, step) = (before.min(1.0), window.div_ceil(8));
    let mut nearly = None;
    for end in (start + 2 * window..=rows.min(last)).step_by(step) {
        let from = end - window;
        let share = baseline.share(from..end) / old;
        if share.is_nan() {
            continue;
        }
        nearly = if share >= NEARLY_RECOVERED {
            nearly.or(Some(from))
        } else {
            None
        };
        let has_waited = nearly.is_some_and(|since| WAIT * (from - since) > since - start);
        let climb = share - baseline.share(from - window..from) / old;
        if (share >= RECOVERED || has_waited) && (climb < norms.drift || climb.is_nan()) {
            // The last two windows agree, so the slump ended before them unless their first rows are low.
            let is_low = |row: &usize| {
                baseline.share(*row..row + 1) / old
                    < share * (-DRIFTS * norms.drift.max(norms.noise)).exp()
            };
            let calm = (from - window..end)
                .find(|row| !is_low(row))
                .unwrap_or(from);
            let first_half = start..(start + calm).div_ceil(2);
            let depth = -(baseline.share(first_half.clone()) / old).ln();
            let is_sure = depth > LEAST_DEPTH
                && is_unfamiliar(baseline.reference, first_half)
                && depth * ((calm - start) as f64 / window as f64).sqrt() > EVIDENCE * norms.drift;
            return (is_sure.then_some(Slump::new(start, calm, end - 1)), end);
        }
    }
    (
        (rows < last).then_some(Slump::new(start, start, rows)),
        last,
    )
}

pub fn mark_slumps(verdicts: &mut Verdicts, reference: &Reference, excuses: &[u8], norms: &Norms) {
    for slump in find_slumps(reference, excuses, norms) {
        // One month of lockdown is enough.
        let is_lockdown = reference.settings.is_coarse()
            && excuses[slump.start] & PANDEMIC != 0
            && norms.shortest_slump.is_finite();
        let has_passed = (slump.end - slump.start) as f64
            >= if is_lockdown {
                1.0
            } else {
                norms.shortest_slump
            };
        if !has_passed && slump.known < verdicts.until.len() {
            continue;
        }
        verdicts.await_row(slump.start..slump.known, slump.known);
        for row in slump.start..slump.end {
            if !verdicts.values[row].is_nan() {
                (verdicts.kinds[row], verdicts.values[row]) = (slump.kind, f64::NAN);
            }
        }
    }
}
