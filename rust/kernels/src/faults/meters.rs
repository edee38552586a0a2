//! What goes wrong with a cumulative meter: resets, misread values and a new unit.

use super::{Kind, Verdicts, median};

/// A meter that falls below this share of its last reading has been reset.
pub const RESET_SHARE: f64 = 0.5;
/// A meter's pace is the median of this many of its latest steps.
const PACE_STEPS: usize = 7;
/// A reading of more steps than this is no fresh start, unless the next one goes on from it.
const FRESH_STEPS: f64 = 10.0;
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

/// A reset's reading is left as it is: the step that turns readings into increments bridges it.
pub fn mark_falls(verdicts: &mut Verdicts) {
    let is_sound =
        |row: &usize| verdicts.kinds[*row] == Kind::Sound && !verdicts.values[*row].is_nan();
    let rows: Vec<usize> = (0..verdicts.values.len()).filter(is_sound).collect();
    let mut kept: Vec<usize> = Vec::with_capacity(rows.len());
    for row in rows {
        let (value, last) = (
            verdicts.values[row],
            kept.last().map_or(f64::NAN, |&at| verdicts.values[at]),
        );
        if value < RESET_SHARE * last {
            let rise = pace(&verdicts.values, &kept) * (row - kept[kept.len() - 1]) as f64;
            // Only the reading before can tell, so that no later row changes the verdict.
            let is_second = row > 0 && verdicts.kinds[row - 1] == Kind::Dip;
            if rise > 0.0 && value > FRESH_STEPS * rise && !is_second {
                (verdicts.kinds[row], verdicts.values[row]) = (Kind::Dip, last + rise);
                continue;
            }
            verdicts.kinds[row] = Kind::Reset;
        }
        kept.push(row);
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
