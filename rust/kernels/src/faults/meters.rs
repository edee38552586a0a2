//! What goes wrong with a cumulative meter: resets, misread values and a new unit.

use super::{Kind, RESTARTS, Verdicts, median};

/// A meter that falls below this share of its last reading has been reset.
pub const RESET_SHARE: f64 = 0.5;
/// A meter's pace is the median of this many of its latest steps.
const PACE_STEPS: usize = 7;
/// A reading of more steps than this is no fresh start, unless the next one goes on from it.
const FRESH_STEPS: f64 = 10.0;
/// A fall is wild at so many times the largest of the latest steps, of which there are between so many.
const WILD_FALL: f64 = 5.0;
const JUDGED_STEPS: (usize, usize) = (20, 64);
/// In a new unit, a reading is within this share of the old one with the point moved, plus so many steps.
const UNIT_MISS: (f64, f64) = (0.01, 3.0);
/// The steps after it are scaled alike, to within this factor.
const PACE_MISS: f64 = 5.0;
/// How many readings show a new unit.
const UNIT_READINGS: usize = 3;

/// The usual rise per row, up to the last of `rows`.
fn pace(values: &[f64], rows: &[usize]) -> f64 {
    let steps = rows.windows(2).rev().take(PACE_STEPS);
    median(steps.map(|pair| (values[pair[1]] - values[pair[0]]) / (pair[1] - pair[0]) as f64))
}

/// Whether a step back dwarfs all the latest `steps`. A leap forward may be a large order, and is believed.
fn is_wild(step: f64, steps: &[f64]) -> bool {
    let latest = &steps[steps.len().saturating_sub(JUDGED_STEPS.1)..];
    latest.len() >= JUDGED_STEPS.0 && latest.iter().all(|each| -step > WILD_FALL * each.abs())
}

/// A low reading is a misreading, unless it is a fresh start. If the next goes on from it, that is a reset.
///
/// A reset's reading is left as it is: the step that turns readings into increments bridges it. Only earlier
/// readings tell, so that no later row changes a verdict.
pub fn mark_misreadings(verdicts: &mut Verdicts, excuses: &[u8], is_to_date: bool) {
    let (mut steps, mut last, mut is_second) = (Vec::new(), None, false);
    for (row, excuse) in excuses.iter().enumerate() {
        if excuse & RESTARTS != 0 {
            last = None;
        }
        let reading = verdicts.values[row];
        if verdicts.kinds[row] != Kind::Sound || reading.is_nan() {
            continue;
        }
        if let Some(before) = last {
            // Costs count down from zero.
            let way = f64::signum(verdicts.values[before]);
            let (value, earlier) = (way * reading, way * verdicts.values[before]);
            let rows = (row - before) as f64;
            let (step, has_halved) = ((value - earlier) / rows, value < RESET_SHARE * earlier);
            if earlier > 0.0 && (has_halved || is_wild(step, &steps)) {
                let rise = median(steps.iter().rev().take(PACE_STEPS).copied()) * rows;
                let may_be_fresh =
                    !is_to_date && (rise.is_nan() || rise <= 0.0 || value <= FRESH_STEPS * rise);
                if !(has_halved && may_be_fresh) && (!is_second || value == 0.0) {
                    verdicts.kinds[row] = Kind::Dip;
                    // With an estimate here, a reset that is confirmed would count as one period's use.
                    (verdicts.values[row], is_second) = (f64::NAN, true);
                    continue;
                }
                verdicts.kinds[row] = Kind::Reset;
            }
            if earlier > 0.0 && !has_halved {
                steps.push(step);
            }
        }
        (last, is_second) = (Some(row), false);
    }
}

/// The row that confirms a new unit between the rows `earlier` and `after`, and its factor.
///
/// After a reset a meter counts as fast as before, whereas a new unit scales its steps too.
pub fn new_unit(values: &[f64], earlier: &[usize], after: &[usize]) -> Option<(usize, f64)> {
    let (last, after) = (*earlier.last()?, after.get(..UNIT_READINGS)?);
    let step = pace(values, earlier);
    let expected = values[last] + step * (after[0] - last) as f64;
    let factor = 10f64.powi((values[after[0]] / expected).log10().round() as i32);
    let is_moved =
        (values[after[0]] / factor - expected).abs() < UNIT_MISS.0 * expected + UNIT_MISS.1 * step;
    let keeps_pace =
        (1.0 / PACE_MISS..PACE_MISS).contains(&(pace(values, after) / (factor * step)));
    // Soon after a reset, the readings are too small to tell a factor by.
    (is_moved && keeps_pace && factor != 1.0 && values[last] > FRESH_STEPS * step)
        .then_some((after[UNIT_READINGS - 1], factor))
}
