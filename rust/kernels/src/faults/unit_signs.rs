//! Signs of a new unit for series whose next few values prove nothing: sparse counts, and those that leap by nature.
//!
//! Each takes the rows of the values other than zero before and after a step, and gives the row that confirms a
//! change of unit there, and its factor.

use super::{median, quantile};

/// The factors that counts are tried with, and how many values on each side must bear them out.
const COUNT_FACTORS: [(f64, usize, usize); 3] = [(1e2, 3, 3), (1e3, 1, 2), (1e6, 1, 2)];
/// A count is below this, and below this share of the factor, so that no value fits both units.
const LARGEST_COUNT: (f64, f64) = (100.0, 0.1);
/// Whole numbers below this are counts, which grow or collapse but have no smaller unit.
const SMALL_COUNT: f64 = 20.0;
/// How many earlier counts are read.
const COUNTS_READ: usize = 24;
/// How many values show a series' whole range, at least before a step and after it.
const RANGE_VALUES: (usize, usize) = (48, 96);
/// Quantiles of that range, each with the decades by which it may miss a power of a thousand. The top is the surest.
const TOP: (f64, f64) = (0.9, 0.7);
const BODY: [(f64, f64); 2] = [(0.5, 1.0), (0.25, 1.2)];
/// A value this many decades above the top is still in the old unit.
const STRAY: f64 = 1.5;
/// How many values on each side show that the change came at once.
const EDGE: usize = 3;
/// How many values on each side give quantiles, at least and in plenty.
const QUANTILE_VALUES: (usize, usize) = (12, 300);
const QUANTILES: [f64; 5] = [0.25, 0.4, 0.5, 0.75, 0.9];
/// In decades: how far a quantile may miss the factor, and the shifts that are taken for a hundredfold.
const QUANTILE_MISS: f64 = 0.7;
const HUNDREDFOLD: (f64, f64) = (1.6, 2.45);
/// In decades: the least step into a new unit.
const LEAST_EDGE: f64 = 1.0;

/// In decades, the size below which `share` of the values at `rows` lie.
fn size_at(values: &[f64], rows: &[usize], share: f64) -> f64 {
    let mut sizes: Vec<f64> = rows.iter().map(|&row| values[row].abs()).collect();
    quantile(&mut sizes, share).log10()
}

/// Small counts on one side, and on the other small counts with zeros added or the point moved.
///
/// The first `trained` of `after` lie before the anchor.
pub fn by_counts(
    values: &[f64],
    earlier: &[usize],
    after: &[usize],
    trained: usize,
) -> Option<(usize, f64)> {
    let before = &earlier[earlier.len().saturating_sub(COUNTS_READ)..];
    let falls = values[after[0]] < values[*before.last()?];
    COUNT_FACTORS
        .into_iter()
        .find_map(|(factor, least_before, least_after)| {
            // One sale of 1 after only thousands is no chance, and may be the last that a slow item has.
            let is_last = falls && trained == 1 && least_before == 1 && before.len() > 1;
            let after = after.get(..if is_last { 1 } else { least_after })?;
            let largest = LARGEST_COUNT.0.min(LARGEST_COUNT.1 * factor);
            let are_multiples = |rows: &[usize], step: f64| {
                rows.iter().map(|&row| values[row] / step).all(|count| {
                    (0.5..largest).contains(&count) && (count - count.round()).abs() < 1e-9
                })
            };
            let (small, large) = if falls {
                (after, before)
            } else {
                (before, after)
            };
            let fits =
                |step: f64| are_multiples(small, step) && are_multiples(large, step * factor);
            (before.len() >= least_before && (fits(1.0) || fits(1.0 / factor))).then_some((
                after[after.len() - 1],
                if falls { 1.0 / factor } else { factor },
            ))
        })
}

/// The whole range of the values moves by a power of a thousand.
pub fn by_range(values: &[f64], earlier: &[usize], after: &[usize]) -> Option<(usize, f64)> {
    let after = after.get(..RANGE_VALUES.1)?;
    if earlier.len() < RANGE_VALUES.0 {
        return None;
    }
    let decades = |row: &usize| values[*row].abs().log10();
    let opening = size_at(values, &after[..EDGE], 0.5);
    let edge = opening - size_at(values, &earlier[earlier.len() - EDGE..], 0.5);
    if edge.abs() < STRAY {
        return None;
    }
    let at = |share: f64| {
        (
            size_at(values, earlier, share),
            size_at(values, after, share),
        )
    };
    let top = at(TOP.0);
    let power = 3.0 * ((top.1 - top.0) / 3.0).round();
    if power * edge <= 0.0 {
        return None;
    }
    let middle = at(0.5);
    let has_moved = [TOP, BODY[0], BODY[1]].into_iter().all(|(share, miss)| {
        let (old, new) = at(share);
        (new - old - power).abs() < miss
    });
    let is_new_unit = has_moved
        && !are_counts(values, earlier, after, power > 0.0)
        && (opening - middle.1).abs() < (opening - middle.0).abs()
        // One value over and over is a code.
        && top.1 > middle.1
        && top.0 > middle.0
        && after.iter().filter(|row| decades(row) > top.1 + STRAY).count() <= 1;
    is_new_unit.then(|| (after[after.len() - 1], 10f64.powi(power as i32)))
}

/// In training, where later values may be read: every quantile moves by the same number of decades.
///
/// A few values must be clear of all the earlier ones. Many may overlap them.
pub fn by_quantiles(values: &[f64], earlier: &[usize], trained: &[usize]) -> Option<(usize, f64)> {
    let (few, many) = QUANTILE_VALUES;
    if earlier.len().min(trained.len()) < few {
        return None;
    }
    let decades = |row: &usize| values[*row].abs().log10();
    let level = |rows: &[usize]| size_at(values, rows, 0.5);
    let (last, opening) = (
        level(&earlier[earlier.len() - EDGE..]),
        level(&trained[..EDGE]),
    );
    let (edge, first) = (opening - last, decades(&trained[0]));
    if edge.abs() < LEAST_EDGE || (first - opening).abs() > (first - last).abs() {
        return None;
    }
    let extreme = size_at(values, earlier, f64::from(edge > 0.0));
    let window = &trained[..trained.len().min(many)];
    let clear = window
        .iter()
        .take_while(|row| (decades(row) - extreme) * edge > 0.0)
        .count();
    let is_plenty = earlier.len().min(window.len()) >= many;
    let clear =
        (clear >= few).then(|| power_between(values, earlier, &window[..clear], edge, true));
    let (known, power) = clear
        .flatten()
        .or_else(|| is_plenty.then(|| power_between(values, earlier, window, edge, false))?)?;
    // A deep slump may look like a hundredfold fall, but it passes.
    let lasting = level(&trained[trained.len() - window.len()..]) - level(earlier);
    (power.abs() > HUNDREDFOLD.1 || (lasting - power).abs() < LEAST_EDGE)
        .then(|| (known, 10f64.powi(power as i32)))
}

/// The last of `after`, and the power of ten by which they differ from `earlier`, if they do.
fn power_between(
    values: &[f64],
    earlier: &[usize],
    after: &[usize],
    edge: f64,
    is_clear: bool,
) -> Option<(usize, f64)> {
    let (level, near) = (
        |rows: &[usize]| size_at(values, rows, 0.5),
        2 * QUANTILE_VALUES.0,
    );
    let moved = |share: f64| size_at(values, after, share) - size_at(values, earlier, share);
    // A trend sways the quantiles, and luck the edge, so the values near it have a say too.
    let near = level(&after[..after.len().min(near)])
        - level(&earlier[earlier.len().saturating_sub(near)..]);
    // The median of three is no larger than the larger of any two.
    if near.abs().max(edge.abs()) <= HUNDREDFOLD.0 {
        return None;
    }
    let moves = QUANTILES.map(moved);
    let shift = median([median(moves.into_iter()), near, edge].into_iter());
    let is_vast = shift.abs() > HUNDREDFOLD.1;
    let power = if is_vast {
        3.0 * (shift / 3.0).round()
    } else {
        2.0 * shift.signum()
    };
    let is_even = (shift - edge).abs() < LEAST_EDGE
        && moves
            .iter()
            .all(|each| (each - power).abs() < QUANTILE_MISS);
    let is_new_unit = shift.abs() > HUNDREDFOLD.0
        && (is_vast && is_clear || is_even)
        && size_at(values, after, 0.9) > level(after)
        && !are_counts(values, earlier, after, power > 0.0);
    is_new_unit.then(|| (after[after.len() - 1], power))
}

/// Small whole numbers grow or collapse, unless the larger ones are merely those with zeros added.
pub fn are_counts(values: &[f64], before: &[usize], after: &[usize], rises: bool) -> bool {
    let (smaller, larger) = if rises {
        (before, after)
    } else {
        (after, before)
    };
    let is_count = |row: &&usize| values[**row].fract() == 0.0 && values[**row].abs() < SMALL_COUNT;
    2 * smaller.iter().filter(is_count).count() > smaller.len()
        && larger.iter().any(|&row| values[row] % 100.0 != 0.0)
}
