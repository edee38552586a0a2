//! Finds a sudden change of level that has lasted, which forecasts are to follow.

use std::ops::Range;

use super::levels::{Baseline, LEVEL_WINDOWS, window_share};
use super::reference::Reference;
use super::rows::NEW_LEVEL_ROWS;
use super::{Norms, Settings, median, quantile};

/// A shift moves the level by this much in logs, about 20%.
const LEAST_SHIFT: f64 = 0.18;
/// It also moves a window by so many times the series' drift, and its largest swing in training.
const SHIFT_DRIFTS: f64 = 2.0;
const SHIFT_SWINGS: f64 = 1.25;
/// With more drift than this, as with the weather, a new level is no more lasting than any other.
const RESTLESS: f64 = 0.3;
/// A new level has faded if it lost a third of its shift, and so many typical changes besides,
/// and its second half went on falling.
const FADE_NOISES: f64 = 2.0;
/// A baseline is the median of this many seasons. With fewer it repeats the last one's own shifts.
const STEADY_SEASONS: usize = 3;

/// How readily a model follows a new level. The order is that of `daphne.faults.audit.Following`.
#[derive(Clone, Copy)]
pub struct Following {
    /// The share of a window that a new level must have lasted.
    pub least_share: f64,
    /// How many windows before the last old one show the growth that was usual.
    pub usual_windows: usize,
    /// By how many drifts more than a third of the shift the new level may waver.
    pub wavering: f64,
}

/// If the level of `values` shifted suddenly within their last `reach` rows and has stayed there, the first row
/// at the new level and its ratio to the old one.
pub fn latest_shift(
    values: &[f64],
    reach: usize,
    norms: &Norms,
    following: &Following,
    settings: &Settings,
) -> Option<(usize, f64)> {
    if norms.swing.is_nan() || norms.drift > RESTLESS {
        return None;
    }
    let reference = Reference::of_sound(values, settings);
    let (rows, window) = (values.len(), settings.window);
    let unusual = (SHIFT_DRIFTS * norms.drift).max(SHIFT_SWINGS * norms.swing);
    let least = LEAST_SHIFT.max(unusual);
    let briefest = ((following.least_share * window as f64) as usize).max(NEW_LEVEL_ROWS);
    let starts = rows.saturating_sub(reach).max((LEVEL_WINDOWS + 1) * window)
        ..(rows + 1).checked_sub(briefest)?;
    // A growing series lies well above a baseline from earlier years.
    let may_grow = following.usual_windows > 0 && settings.seasons[0] > window;
    let mut best: Option<(usize, f64, f64)> = None;
    for start in starts {
        let baseline = Baseline::before(&reference, start);
        let opening = baseline.share(start..start + 1).ln();
        if opening.abs() < least / 2.0 && !may_grow || opening.is_nan() {
            continue;
        }
        let span = window.min(rows - start);
        let (first_rows, last_rows) = (start..start + span, rows - span..rows);
        let Some(before) = old_share(&reference, first_rows.clone(), least, following, may_grow)
        else {
            continue;
        };
        let opening = if may_grow { opening - before } else { opening };
        if opening.abs() < least / 2.0 {
            continue;
        }
        let first = baseline.share(first_rows).ln();
        let jump = first - before;
        let (moved, least_opening) = if span < window {
            (window_move(&baseline, start, span, window, jump), 0.5)
        } else {
            (jump.abs(), 0.0)
        };
        let is_step = jump.abs() > least && moved > unusual && opening / jump > least_opening;
        let strength = jump.abs() * (span as f64 / window as f64).sqrt();
        if !(is_step && best.is_none_or(|best| strength > best.2)) {
            continue;
        }
        let [last, all] = [last_rows.clone(), start..rows].map(|rows| baseline.share(rows).ln());
        let shift = all - before;
        let is_steady = (last - all).abs().max((first - all).abs())
            < shift.abs() / 3.0 + following.wavering * norms.drift;
        // Every row of the window is on the new side, which a short burst is not.
        let is_whole = || {
            let mut shares: Vec<f64> = last_rows
                .map(|row| (baseline.share(row..row + 1).ln() - before) / shift)
                .filter(|share| !share.is_nan())
                .collect();
            // Empty rows, as of a closed night, do not show that a level has lasted.
            let seen = |rows: &[f64]| rows.iter().filter(|value| !value.is_nan()).count();
            let usual = following.least_share * seen(&values[start - window..start]) as f64;
            seen(&values[start..]) >= NEW_LEVEL_ROWS.max(usual as usize)
                && (span == window || shares.len() >= briefest)
                && quantile(&mut shares, 0.2) > 0.5
        };
        // A burst that is fading has not settled at any level.
        let is_fading = || {
            let part = (span / 3).max(1);
            let middle = (start + rows - part) / 2;
            let [early, middle, late] = [start, middle, rows - part]
                .map(|first| baseline.share(first..first + part).ln() * shift.signum());
            let luck = norms.noise / (part as f64).sqrt();
            early - late > shift.abs() / 3.0 + FADE_NOISES * luck
                && middle - late > shift.abs() / 6.0 + luck
        };
        if shift.abs() > least && is_steady && shift.is_finite() && is_whole() && !is_fading() {
            best = Some((start, shift.exp(), strength));
        }
    }
    best.map(|(start, ratio, _)| (start, ratio))
}

/// How far, in logs, a `jump` over the `span` rows from `start` has by itself moved a whole window.
///
/// The small hours of a day weigh little, however many times their usual value they have.
fn window_move(baseline: &Baseline, start: usize, span: usize, window: usize, jump: f64) -> f64 {
    let usual = |rows: Range<usize>| rows.map(|row| baseline.at(row)).sum::<f64>();
    let end = start + span;
    let weight = (usual(start..end) / usual(end - window..end)).min(span as f64 / window as f64);
    (weight * jump.exp_m1())
        .ln_1p()
        .abs()
        .min(weight * jump.abs())
}

/// In logs, the share of its baseline that the level had before the rows `first`, unless it was on the move.
fn old_share(
    reference: &Reference,
    first: Range<usize>,
    least: f64,
    following: &Following,
    may_grow: bool,
) -> Option<f64> {
    let (window, start) = (reference.settings.window, first.start);
    let last = window_share(reference, start).ln();
    let ends = (1..=following.usual_windows).filter_map(|back| start.checked_sub(back * window));
    let usual = median(ends.map(|end| window_share(reference, end).ln()));
    let is_usual = (last - usual).abs() < least / 2.0;
    let share = if is_usual { (last + usual) / 2.0 } else { last };
    let season = reference.settings.seasons[1];
    let was_level = last.abs() < least / 2.0;
    if was_level && !(may_grow && start < STEADY_SEASONS * season) {
        return Some(share);
    }
    // A share also steps where the earlier years did, and where the baseline first has three of them. So
    // the values themselves must step too, and by more than they did a season before.
    let mean = |rows: Range<usize>| {
        let seen = reference.sound[rows].iter().filter(|value| !value.is_nan());
        seen.clone().sum::<f64>() / seen.count() as f64
    };
    let step_at = |row: usize| (mean(row..row + first.len()) / mean(row - first.len()..row)).ln();
    let (step, earlier) = (
        step_at(start),
        (start >= season + first.len()).then(|| step_at(start - season)),
    );
    let jump = Baseline::before(reference, start).share(first).ln() - share;
    let is_habit = earlier.is_some_and(|earlier| (step - earlier) / jump < 0.5);
    ((is_usual || was_level) && may_grow && step / jump > 0.5 && !is_habit).then_some(share)
}
