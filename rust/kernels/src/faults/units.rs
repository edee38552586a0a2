//! Finds where a series changes its unit: a lasting jump by a power of ten, or between hours, minutes and seconds.

use std::ops::Range;

use super::unit_signs::{are_counts, by_counts, by_quantiles, by_range};
use super::unit_trial::Trial;
use super::{METER_UNITS, RESTLESS_UNITS, Settings, Verdicts, median, meters, quantile};

/// Only a step of this factor from one value to the next is looked into.
const STEP: f64 = 5.0;
/// How many values before a jump show the old unit, at least and at most.
pub const BEFORE: (usize, usize) = (4, 24);
/// How many values before a jump show the level that it left.
const EDGE: usize = 5;
/// In decades: the largest jump that counts as tenfold, and the least that can be nothing but a unit.
const TENFOLD: f64 = 1.5;
pub const VAST: f64 = 2.3;
/// How many values after it must agree, for a steady series and for one that ranges widely.
pub const AFTER: (usize, usize) = (3, 24);
/// A new unit leads where under this share of so many earlier values have been.
pub const FAMILIAR: (f64, usize) = (0.02, 400);
/// Values this many decades beyond a range are clear of it.
pub const CLEAR: f64 = 0.6;
/// A series is steady if its middle values span less than this many decades.
pub const STEADY: f64 = 0.6;
/// The months of a collapse differ by this many times the largest step before it, and by so many decades.
const RAGGED: (f64, f64) = (2.0, 0.4);
/// In decades: by how much more than its swing the step of a steady series may fall short of a unit.
const EDGE_SLACK: f64 = 0.15;
/// How near to a unit's factor a jump must be, in decades, for the calmest and for the noisiest series.
const TOLERANCE: (f64, f64) = (0.05, 0.4);
/// A jump of tenfold may well be real, so it must have lasted this many values by the anchor.
const TENFOLD_ROWS: usize = 24;
/// A series may leap tenfold this many times, or in this share of its windows, and still count as steady.
const LEAPS: (usize, f64) = (2, 0.01);
/// A slip at the end of a series is at most one part in this many.
const SLIP_PARTS: usize = 6;
/// The shares of repeated values on the two sides of a new unit differ by no more than this.
const UNLIKE_REPEATS: f64 = 0.5;
/// The share of a year by which a season may come early or late, and the fewest rows in a year that has one.
const SEASON_SLIP: f64 = 0.04;
const LEAST_YEAR: f64 = 3.5;
const CLOCK_FACTORS: [f64; 2] = [60.0, 3600.0];
/// These are rarer than powers of ten, so they must be this many times nearer to a jump.
const RARER: f64 = 1.3;

struct Jump {
    row: usize,
    /// The row at which it is recognised.
    known: usize,
    factor: f64,
}

/// Bring every value to the unit of the row `anchor`. `units` is the norm of that name.
pub fn convert(verdicts: &mut Verdicts, anchor: usize, units: f64, settings: &Settings) {
    if units == 0.0 {
        return;
    }
    let (jumps, first_seasons) = find_jumps(&verdicts.values, anchor, units, settings);
    for rows in first_seasons {
        // Most such steps would never have passed for a unit, or only until the values crept back.
        let (then, _) = find_jumps(&verdicts.values[..rows.end], rows.end - 1, units, settings);
        match then.iter().find(|jump| jump.row == rows.start) {
            Some(jump) if jump.factor == 1.0 => verdicts.unsettle(jump.row..jump.known),
            Some(_) => verdicts.await_row(rows.clone(), rows.end),
            None => {}
        }
    }
    if jumps.is_empty() {
        return;
    }
    let at_anchor: f64 = jumps
        .iter()
        .filter(|jump| jump.row <= anchor)
        .map(|jump| jump.factor)
        .product();
    let (mut unit, mut next) = (1.0, jumps.iter().peekable());
    for row in 0..verdicts.values.len() {
        if let Some(jump) = next.next_if(|jump| jump.row == row) {
            unit *= jump.factor;
            verdicts.unsettle(row..jump.known);
        }
        if (at_anchor / unit - 1.0).abs() > 1e-9 {
            verdicts.factors[row] = at_anchor / unit;
            // Dividing by 1000 gives back the very number that was multiplied, which 0.001 times it may not.
            let value = &mut verdicts.values[row];
            *value = if unit > at_anchor {
                *value / tidy(unit / at_anchor)
            } else {
                *value * tidy(at_anchor / unit)
            };
        }
    }
}

/// A product of factors without its rounding error.
fn tidy(factor: f64) -> f64 {
    if (factor / factor.round() - 1.0).abs() < 1e-9 {
        factor.round()
    } else {
        factor
    }
}

/// The norm `units`. A jump by a power of ten does not stand out in a series that leaps about by nature.
pub fn visibility(values: &[f64], settings: &Settings) -> f64 {
    let sizes: Vec<f64> = values
        .chunk_by(|a, b| a == b)
        .filter(|run| run[0].abs() > 0.0)
        .map(|run| run[0].abs().log10())
        .collect();
    // Medians over whole seasons pass over spikes and nights.
    let levels: Vec<f64> = sizes
        .chunks(settings.seasons[0].clamp(EDGE, BEFORE.1))
        .map(|chunk| median(chunk.iter().copied()))
        .collect();
    let leaps = levels
        .windows(2)
        .filter(|pair| (pair[1] - pair[0]).abs() > 1.0)
        .count();
    if leaps <= LEAPS.0 || (leaps as f64) < LEAPS.1 * levels.len() as f64 {
        1.0
    } else {
        RESTLESS_UNITS
    }
}

/// The last row whose unit has lasted: a few rows in another one at the very end are a slip.
pub fn lasting_unit(values: &[f64], settings: &Settings) -> usize {
    let mut end = values.len();
    let (jumps, _) = find_jumps(values, values.len().saturating_sub(1), 1.0, settings);
    for jump in jumps.iter().rev() {
        if end - jump.row > (2 * settings.window).min(values.len() / SLIP_PARTS) {
            break;
        }
        end = jump.row;
    }
    end.saturating_sub(1)
}

/// The jumps, and the rows from each step that passed for one until it came again a year later.
fn find_jumps(
    values: &[f64],
    anchor: usize,
    units: f64,
    settings: &Settings,
) -> (Vec<Jump>, Vec<Range<usize>>) {
    let rows: Vec<usize> = (0..values.len())
        .filter(|&row| values[row].abs() > 0.0)
        .collect();
    let size = |at: usize| values[rows[at]].abs();
    let (mut jumps, mut since) = (Vec::<Jump>::new(), 0);
    let mut trial: Option<Trial> = None;
    let mut first_seasons = Vec::new();
    for at in 1..=rows.len() {
        // A value counts once it has had its own chance to be a jump back.
        if let (Some(open), Some(last)) = (&mut trial, jumps.last_mut())
            && open.has_crept_back(size(at - 1), last.factor, at - since)
        {
            (last.factor, last.known, trial) = (1.0, last.known.max(rows[at - 1]), None);
        }
        if at == rows.len() {
            break;
        }
        let step = size(at) / size(at - 1);
        if (1.0 / STEP..STEP).contains(&step) {
            continue;
        }
        let earlier = &rows[at.saturating_sub(FAMILIAR.1).max(since)..at];
        let upto = rows.partition_point(|&row| row <= anchor).max(at);
        let (after, trained) = (&rows[at..], upto - at);
        let by_step = || {
            let back = trial
                .as_ref()
                .zip(jumps.last())
                .and_then(|(open, last)| open.jump_back(values, after, step, last.factor));
            back.or_else(|| measure(values, earlier, after, trained, settings))
        };
        let is_steady =
            ![RESTLESS_UNITS, METER_UNITS].contains(&units) && at >= BEFORE.0.max(since + AFTER.0);
        let counted = by_counts(values, earlier, after, trained);
        let found = if units == METER_UNITS {
            meters::new_unit(values, earlier, after)
        } else {
            counted
                .or_else(|| is_steady.then(by_step).flatten())
                .or_else(|| by_quantiles(values, earlier, &after[..trained]))
                .or_else(|| by_range(values, earlier, after))
        };
        let Some((known, factor)) = found else {
            continue;
        };
        if counted.is_none() && units != METER_UNITS {
            let first = &after[..AFTER.0];
            if is_return(values, &rows[since..at], first)
                || settings.is_coarse() && is_collapse(values, earlier, first, factor)
                || is_gradual(values, earlier, first, factor, settings)
            {
                continue;
            }
            if let Some(twin) =
                yearly_twin(values, &rows[..upto], &rows[at - 1..=at], settings.year)
            {
                first_seasons.extend((twin > rows[at]).then_some(rows[at]..twin));
                continue;
            }
        }
        if counted.is_some() || !is_steady {
            // Such values stray by nature, and a jump back shows by the same signs.
            trial = None;
        } else if factor.log10().abs() > TENFOLD {
            let undoes = |last: &Jump| (last.factor * factor - 1.0).abs() < 1e-9;
            let is_way_back = jumps.last().is_some_and(undoes);
            trial = Some(Trial::after(values, earlier, after, factor, is_way_back));
        } else if has_lasted(values, &rows[since..at], &rows[at..upto], factor) {
            trial = None;
        } else {
            continue;
        }
        jumps.push(Jump {
            row: rows[at],
            known,
            factor,
        });
        since = at;
    }
    (jumps, first_seasons)
}

/// Whether `after` is where most of the values `before` were, or a rise towards that, as when a deep slump ends.
fn is_return(values: &[f64], before: &[usize], after: &[usize]) -> bool {
    let (usual, new) = (spread(values, before).1, spread(values, after).1);
    let last = values[before[before.len() - 1]].abs().log10();
    (usual - new).abs() < CLEAR || (last..usual).contains(&new)
}

/// Whether the step into the rows `first` falls short of `factor` by more than the series swings. No unit does.
fn is_gradual(
    values: &[f64],
    earlier: &[usize],
    first: &[usize],
    factor: f64,
    settings: &Settings,
) -> bool {
    let latest = |count: usize| spread(values, &earlier[earlier.len().saturating_sub(count)..]);
    let (low, _, high) = latest(BEFORE.1.max(settings.seasons[0]));
    // A weekend or a promotion sways some of the values on either side, and sixty may be taken for a hundred.
    let (last, next) = (latest(AFTER.0), spread(values, first).1);
    let edge = (next - last.0).max(last.2 - next);
    factor.log10().abs() < VAST
        && high - low < STEADY
        && CLOCK_FACTORS[0].log10() - edge > high - low + EDGE_SLACK
        && factor.log10().abs() > TENFOLD
}

/// Whether a fall by `factor` came in stages, or goes on raggedly in the rows `first`, unlike anything `earlier`.
fn is_collapse(values: &[f64], earlier: &[usize], first: &[usize], factor: f64) -> bool {
    let fall = |pair: &[usize]| (values[pair[0]] / values[pair[1]]).abs().log10();
    let (calm, last) = earlier.split_at(earlier.len() - AFTER.0);
    let usual = calm
        .windows(2)
        .rev()
        .take(BEFORE.1)
        .map(|pair| RAGGED.0 * fall(pair).abs());
    let least = usual.fold(RAGGED.1, f64::max);
    // Nothing but a unit falls a thousandfold at once.
    factor < 1.0
        && (last.windows(2).all(|pair| fall(pair) > least)
            || factor.log10() > -VAST && first.windows(2).any(|pair| fall(pair).abs() > least))
}

/// The row of a step between the sizes of the two rows `step` in the year before or after, as a low season has.
fn yearly_twin(values: &[f64], rows: &[usize], step: &[usize], year: f64) -> Option<usize> {
    let slack = (year * SEASON_SLIP).ceil();
    let sizes = |pair: &[usize]| [0, 1].map(|side| values[pair[side]].abs().log10());
    let [old, new] = sizes(step);
    let is_like = |pair: &&[usize]| {
        let [from, to] = sizes(pair);
        let apart = pair[1].abs_diff(step[1]) as f64;
        (apart - year).abs() <= slack
            && (from - old).abs().max((to - new).abs()) < CLEAR.min((new - old).abs() / 3.0)
    };
    let twin = rows.windows(2).find(is_like)?;
    (year >= LEAST_YEAR).then_some(twin[1])
}

/// A low, the middle and a high size among `rows`, in decades.
pub fn spread(values: &[f64], rows: &[usize]) -> (f64, f64, f64) {
    let mut sizes: Vec<f64> = rows.iter().map(|&row| values[row].abs()).collect();
    [0.15, 0.5, 0.85]
        .map(|share| quantile(&mut sizes, share).log10())
        .into()
}

/// The share of `rows` that repeat the value before them.
fn repeat_share(values: &[f64], rows: &[usize]) -> f64 {
    let repeats = rows
        .windows(2)
        .filter(|pair| values[pair[0]] == values[pair[1]]);
    repeats.count() as f64 / (rows.len() - 1) as f64
}

pub fn is_constant(values: &[f64], rows: &[usize]) -> bool {
    rows.iter().all(|&row| values[row] == values[rows[0]])
}

/// The row that confirms a change of unit between the rows `earlier` and `after`, and its factor.
///
/// The first `trained` of `after` lie before the anchor. No forecast starts among them, so they may all be read.
fn measure(
    values: &[f64],
    earlier: &[usize],
    after: &[usize],
    trained: usize,
    settings: &Settings,
) -> Option<(usize, f64)> {
    let before = &earlier[earlier
        .len()
        .saturating_sub(BEFORE.1.max(settings.seasons[0]))..];
    let in_training = &after[..trained];
    let (last, first) = (&before[before.len() - AFTER.0..], after.get(..AFTER.0)?);
    let decades = |row: &usize| values[*row].abs().log10();
    let is_apart =
        |row: &usize| (decades(row) - decades(&last[AFTER.0 - 1])).abs() > (STEP / 2.0).log10();
    if !first.iter().all(is_apart) {
        return None;
    }
    // One value over and over is a code, unless it is a step in a series that moves by steps.
    let (old, new) = if trained >= AFTER.1 {
        (before, &after[..AFTER.1])
    } else {
        (last, first)
    };
    let repeats = [old, new].map(|rows| repeat_share(values, rows));
    if repeats.contains(&1.0) || (repeats[0] - repeats[1]).abs() > UNLIKE_REPEATS {
        return None;
    }
    let (low, level, high) = spread(values, before);
    let tolerance = (1.2 * (high - low)).clamp(TOLERANCE.0, TOLERANCE.1);
    let is_vast = first
        .iter()
        .all(|row| !(low - VAST..=high + VAST).contains(&decades(row)))
        && (decades(&first[0]) > level || !is_twilight(values, earlier, first));
    // In a new unit the values vary as much as they did, whereas a collapse is ragged.
    let is_alike = |rows: &[usize]| {
        let (new_low, _, new_high) = spread(values, rows);
        new_high - new_low < 2.0 * (high - low).max(if is_vast { TOLERANCE.1 } else { tolerance })
    };
    let is_calm = high - low < STEADY / 2.0;
    // A series that ranges widely, as with the sun, may have a few values that are not clear of the old ones.
    let is_clear = |rows: &[usize]| {
        let unclear = rows
            .iter()
            .filter(|row| (low - CLEAR..=high + CLEAR).contains(&decades(row)));
        unclear.count() <= rows.len() / 4
    };
    let lasting = &after[..trained.min(AFTER.1)];
    let is_plain = is_calm && is_alike(first) && !is_constant(values, first);
    let after = if trained >= AFTER.0 && !is_plain && is_clear(lasting) && is_alike(lasting) {
        lasting
    } else if (is_vast || high - low < STEADY) && is_alike(first) {
        first
    } else {
        after.get(..AFTER.1)?
    };
    let new_level = spread(values, after).1;
    let familiar = earlier
        .iter()
        .filter(|row| (decades(row) - new_level).abs() < CLEAR / 2.0);
    if !is_alike(after)
        || (decades(&first[0]) - new_level).abs() > (decades(&first[0]) - level).abs()
        || !is_clear(after)
        || is_constant(values, after)
        || familiar.count() as f64 > 1.0 + FAMILIAR.0 * earlier.len() as f64
        || are_counts(values, before, after, new_level > level)
    {
        return None;
    }
    // Each new value is set against the same point of the last season.
    let season = settings.seasons[0];
    let recent = median(before.iter().rev().take(EDGE).map(decades));
    let counterpart = |row: &usize| {
        let earlier = row
            .checked_sub(season)
            .filter(|at| season > 1 && before.binary_search(at).is_ok());
        earlier.map_or(recent, |at| decades(&at))
    };
    let seasonal = median(after.iter().map(|row| decades(row) - counterpart(row)));
    let edge = median(first.iter().map(decades)) - median(last.iter().map(decades));
    // Fast growth gets as far, but not at once.
    if edge / seasonal < 0.5 {
        return None;
    }
    let middle = median([seasonal, edge, new_level - level].into_iter());
    let jumps = if is_calm {
        [seasonal, edge]
    } else {
        [middle; 2]
    };
    // Whatever else a lasting jump of that size may be, the older rows are of more use rescaled.
    let must_fit = is_vast || trained >= AFTER.0 && middle.abs() > TENFOLD;
    // A cloudy week sways a few values, but hardly the range of many.
    let ranged = by_quantiles(values, earlier, in_training)
        .or_else(|| by_range(values, earlier, in_training));
    let (ranged, fitting) = (
        ranged.map(|(_, factor)| factor),
        factor_of(jumps, tolerance),
    );
    let factor = if tolerance == TOLERANCE.1 {
        ranged.or(fitting)
    } else {
        fitting.or(ranged)
    };
    let factor = factor.or(must_fit.then(|| 10f64.powi(jumps[0].round() as i32)))?;
    Some((after[after.len() - 1], factor))
}

/// Whether the small values `first` lie where others have, as solar power does at dawn. Beside zeros, one will do.
fn is_twilight(values: &[f64], earlier: &[usize], first: &[usize]) -> bool {
    let top = 10f64.powf(spread(values, first).1 + CLEAR / 2.0);
    let as_small = earlier
        .iter()
        .filter(|&&row| values[row].abs() < top)
        .count();
    let has_zeros = values[earlier[earlier.len() - 1]..first[AFTER.0 - 1]].contains(&0.0);
    as_small >= if has_zeros { 1 } else { AFTER.0 }
}

/// The factor that lies within `tolerance` of one of two measures of a jump, all in decades.
fn factor_of(jumps: [f64; 2], tolerance: f64) -> Option<f64> {
    let power = |step: f64| 10f64.powi(((jumps[0] / step).round() * step) as i32);
    let clock = CLOCK_FACTORS.map(|factor| if jumps[0] > 0.0 { factor } else { 1.0 / factor });
    let fits = |factor: f64, within: f64| {
        factor != 1.0
            && jumps
                .iter()
                .any(|jump| (factor.log10() - jump).abs() < within)
    };
    // Thousands are by far the likeliest.
    if fits(power(3.0), 1.5 * tolerance) {
        return Some(power(3.0));
    }
    // Sixty and a hundred often both fit, and then the nearer one counts.
    let miss = |factor: f64| (factor.log10() - jumps[0]).abs();
    let found = [(power(1.0), 1.0), (clock[0], RARER), (clock[1], RARER)]
        .into_iter()
        .filter(|&(factor, _)| fits(factor, tolerance))
        .min_by(|a, b| (miss(a.0) * a.1).total_cmp(&(miss(b.0) * b.1)));
    found.map(|(factor, _)| factor)
}

/// Whether all that came `before` and the end of what came `after` differ by about `factor`.
fn has_lasted(values: &[f64], before: &[usize], after: &[usize], factor: f64) -> bool {
    if before.len().min(after.len()) < TENFOLD_ROWS {
        return false;
    }
    let level = |rows: &[usize]| median(rows.iter().map(|&row| values[row].abs().log10()));
    let is_near = |jump: f64| (jump - factor.log10()).abs() < TOLERANCE.1;
    let edges = level(&after[..TENFOLD_ROWS]) - level(&before[before.len() - TENFOLD_ROWS..]);
    is_near(edges) && is_near(level(&after[after.len() * 3 / 4..]) - level(before))
}
