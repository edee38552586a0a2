//! Learns what is normal for a series from rows that may hold faults themselves.

use super::meters::RESET_SHARE;
use super::rows::{self, Excursion, LEAST_COUNT};
use super::{
    METER_UNITS, Norms, Settings, Verdicts, downturns, levels, lulls, median, quantile, run_length,
    units,
};

/// With fewer values nothing is learned, and so nothing is found.
const LEAST_VALUES: usize = 12;
/// The least number of typical misses for a spike or a dip. It grows where there are few values to go by.
const LIMIT: f64 = 6.0;
const FEW_VALUES: f64 = 20.0;
/// A series in which this share of excursions build up, fade or last has real bursts, and their size is its limit.
const BURSTY: f64 = 0.25;
const BURST_MARGIN: f64 = 2.0;
/// Demand is sparse if more than this share of the rows begin a run of zeros that the season does not explain...
const SPARSE_RUNS: f64 = 0.045;
/// ...unless the other values change by less than this share...
const STEADY_NOISE: f64 = 0.2;
/// ...or are such zeros. Only this many times a large sale is then a spike.
const SPARSE_ZEROS: f64 = 0.25;
const SPARSE_PEAKS: f64 = 20.0;
/// The same for small counts that are not sparse.
const SMALL_PEAKS: f64 = 4.0;
/// One zero is an outage if under this share of the values fall to a fifth of their neighbours.
const NEAR_ZERO: f64 = 0.01;
const OUTAGE_ZEROS: f64 = 4.0;
/// A floor below this share of every other value is what a feed writes while it is down.
const FEED_FLOOR: f64 = 0.3;
/// A run of one value is stuck if its chance is below this. Where repeats are common, none is.
const STUCK_CHANCE: f64 = 3e-5;
/// A covariate's repeats do less harm, and weather often stands still, so its runs must be so much longer.
const COVARIATE_REPEATS: f64 = 2.0;
const COMMON_REPEATS: f64 = 0.3;
/// A meter rises at least this often, this many times for each reset, and this many for each other fall.
const METER_RISES: (usize, usize, usize) = (60, 15, 200);
/// How many times slower a meter may count after a reset.
const METER_PACE: f64 = 20.0;
/// Gaps that differ by less than this share are the same, as months and years are.
const REGULAR: f64 = 0.11;
/// A passing regime lasts at most this share of the training rows.
const SLUMP_SHARE: f64 = 0.35;
/// Two years of months show too few changes of level, so the drift and the swing are so many typical changes.
const YOUNG_NOISES: (f64, f64) = (2.0, 4.0);
/// A stronger season could be anything less, so there a new level must about double or halve the old.
const YOUNG_SWING: f64 = 0.55;
/// From this many slumps or bursts on, they are the series' habit.
const HABIT: usize = 3;

/// The norms of `values`, or NaN if they are too few.
pub fn learn(values: &[f64], excuses: &[u8], settings: &Settings) -> Norms {
    let mut verdicts = Verdicts::sound(values);
    let resets = resets(values);
    let units = match resets {
        Some(_) => METER_UNITS,
        None => units::visibility(values, settings),
    };
    units::convert(
        &mut verdicts,
        values.len().saturating_sub(1),
        units,
        settings,
    );
    let values = verdicts.values.clone();
    let present: Vec<f64> = values
        .iter()
        .copied()
        .filter(|value| !value.is_nan())
        .collect();
    if present.len() < LEAST_VALUES {
        return Norms::from_array([f64::NAN; Norms::COUNT]);
    }
    let limit = LIMIT * (1.0 + FEW_VALUES / present.len() as f64);
    let is_sparse = is_sparse(&values, present.len(), settings);
    let mut sizes: Vec<f64> = present
        .iter()
        .map(|value| value.abs())
        .filter(|&size| size > 0.0)
        .collect();
    let grain = f64::from(present.iter().all(|value| value.fract() == 0.0));
    let (is_small, large) = (
        quantile(&mut sizes, 0.5) < LEAST_COUNT * grain,
        quantile(&mut sizes, 0.9),
    );
    let mut norms = Norms {
        noise: noise(&values, settings),
        high: limit,
        low: limit,
        peak: match (is_sparse, is_small) {
            (true, _) => SPARSE_PEAKS * large,
            (_, true) => (SMALL_PEAKS * large).max(SPARSE_PEAKS),
            _ => 0.0,
        },
        grain,
        repeats: repeats(&present).max(scheduled_rest(&values, settings))
            * if settings.is_target {
                1.0
            } else {
                COVARIATE_REPEATS
            },
        zeros: if is_sparse {
            f64::INFINITY
        } else {
            zeros(&values, settings)
        },
        cap: resting_limit(&present, f64::max),
        floor: resting_limit(&present, f64::min),
        drift: f64::NAN,
        swing: f64::NAN,
        shortest_slump: if settings.is_coarse() {
            downturns::quarter(settings)
        } else {
            settings.window
        } as f64,
        longest_slump: SLUMP_SHARE * values.len() as f64,
        meter: f64::from(
            resets
                .as_ref()
                .is_some_and(|resets| !are_regular(resets, settings)),
        ),
        units,
        outage: 0.0,
        lull: lulls::longest(&values, settings),
    };
    if norms.peak.is_nan() {
        norms.peak = f64::INFINITY;
    }
    if resets.is_some() {
        // A fall is a reset, and a meter that stands still is idle.
        (norms.low, norms.repeats) = (f64::INFINITY, f64::INFINITY);
    }
    let patient = Settings {
        patience: settings.patience.max(values.len() / 5),
        ..*settings
    };
    let scan = rows::scan(&mut verdicts, excuses, &norms, &patient);
    norms.high = burst_limit(&scan.excursions, 1.0).max(limit);
    norms.low = burst_limit(&scan.excursions, -1.0).max(norms.low);
    norms.outage = scan.outage as f64;
    if settings.is_target && !is_sparse && !is_small && resets.is_none() {
        (norms.drift, norms.swing) = levels::drift_and_swing(&scan.reference);
        if norms.swing.is_nan() && settings.is_coarse() {
            norms.drift = norms.drift.max(YOUNG_NOISES.0 * norms.noise);
            norms.swing = YOUNG_SWING.max(YOUNG_NOISES.1 * norms.noise);
        }
        let mut slumps = levels::find_slumps(&scan.reference, excuses, &norms);
        slumps.sort_by_key(|slump| slump.start);
        slumps.dedup_by(|later, earlier| later.start < earlier.end);
        norms.shortest_slump = norms
            .shortest_slump
            .max(2.0 * habitual_slump(&slumps, settings));
    }
    if norms.lull > 0.0 {
        // Low spells are its nature, and an ordinary value after one is no spike.
        (norms.shortest_slump, norms.peak) = (f64::INFINITY, norms.peak.max(large));
    }
    norms
}

/// The typical change as a share of the level, from row to row or from season to season.
fn noise(values: &[f64], settings: &Settings) -> f64 {
    let change = |lag: usize| {
        let pairs = values
            .iter()
            .zip(values.iter().skip(lag))
            .filter(|(a, b)| a != b);
        median(pairs.map(|(a, b)| 2.0 * (a - b).abs() / (a.abs() + b.abs())))
    };
    let least = change(1).min(change(settings.seasons[1]));
    if least.is_nan() { 0.0 } else { least }
}

fn is_sparse(values: &[f64], count: usize, settings: &Settings) -> bool {
    let first = values
        .iter()
        .position(|value| value.abs() > 0.0)
        .unwrap_or(values.len());
    let recurs = |row, season| lulls::zero_recurs(values, row, season);
    let zeros: Vec<usize> = (first..values.len())
        .filter(|&row| values[row] == 0.0)
        .collect();
    let odd: Vec<usize> = zeros
        .iter()
        .copied()
        .filter(|&row| !settings.seasons.iter().any(|&season| recurs(row, season)))
        .collect();
    // Among mostly zeros, any zero recurs by chance. A true season of zeros has its other values recur too.
    let lone = (first..values.len())
        .filter(|&row| values[row].abs() > 0.0 && recurs(row, settings.seasons[1]));
    let sales = values.iter().filter(|value| value.abs() > 0.0).count();
    let runs = odd.iter().filter(|&&row| values[row - 1] != 0.0).count();
    first == values.len()
        || runs > 2 && runs as f64 > SPARSE_RUNS * count as f64 && !is_steady(values, settings)
        || odd.len() as f64 > SPARSE_ZEROS * count as f64
        || zeros.len() as f64 > SPARSE_ZEROS * count as f64 && settings.seasons[1] == 1
        || lone.count() as f64 > SPARSE_ZEROS * sales as f64
            && zeros.len() as f64 > SPARSE_ZEROS * count as f64
}

/// Whether the values other than zero change so little that a zero is no chance among them.
fn is_steady(values: &[f64], settings: &Settings) -> bool {
    let others: Vec<f64> = values
        .iter()
        .map(|&value| if value == 0.0 { f64::NAN } else { value })
        .collect();
    (f64::MIN_POSITIVE..STEADY_NOISE).contains(&noise(&others, settings))
}

/// How many unexpected zeros make an outage: one, where the other values keep well away from zero.
fn zeros(values: &[f64], settings: &Settings) -> f64 {
    let (mut near, mut count, mut last) = (0, 0, [f64::NAN; 2]);
    for (row, &value) in values
        .iter()
        .enumerate()
        .filter(|(_, value)| value.abs() > 0.0)
    {
        let seasonal = row
            .checked_sub(settings.seasons[1])
            .map_or(f64::NAN, |at| values[at]);
        // A run of one value does not count, or a code such as -1 would vouch for itself.
        let is_near = value < 0.2 * last[0].min(last[1]).min(seasonal) || value < 0.0;
        near += usize::from(is_near && value != last[0] && values.get(row + 1) != Some(&value));
        (count, last) = (count + 1, [value, last[0]]);
    }
    if (near as f64) < NEAR_ZERO * f64::from(count) {
        1.0
    } else if settings.is_target {
        OUTAGE_ZEROS
    } else {
        f64::INFINITY
    }
}

/// Runs that arise by chance thin out geometrically, so the short ones show how long they get.
fn repeats(present: &[f64]) -> f64 {
    let (mut counts, mut runs, mut row) = ([0.0; 5], 0.0, 0);
    while row < present.len() {
        let run = run_length(present, row);
        if present[row] != 0.0 {
            counts[run.min(5) - 1] += 1.0;
            runs += 1.0;
        }
        row += run;
    }
    let first: f64 = (counts[1] + 0.5) / (counts[0] + 1.0);
    let next = first
        .max(counts[2] / (counts[1] + 5.0))
        .max(counts[3] / (counts[2] + 10.0))
        .min(0.9);
    if first > COMMON_REPEATS
        || counts[0] < (1.0 - COMMON_REPEATS) * runs
        || runs < COMMON_REPEATS * present.iter().filter(|&&v| v != 0.0).count() as f64
    {
        return f64::INFINITY;
    }
    (1.0 + (STUCK_CHANCE / first).ln() / next.ln())
        .ceil()
        .max(2.0)
}

/// The length of a season in most of which the series stands still at the same time, as a day's yield does at
/// night. Otherwise 0.
fn scheduled_rest(values: &[f64], settings: &Settings) -> f64 {
    let rests = |row: usize| values[row] != 0.0 && values[row] == values[row - 1];
    let is_scheduled = |&season: &usize| {
        let recurs = |&row: &usize| rests(row) && rests(row - season) && !rests(row - season / 2);
        let cycles = (season + 1..values.len()).step_by(season);
        let resting =
            cycles.filter(|&first| (first..values.len()).take(season).any(|row| recurs(&row)));
        season > 2 && resting.count() > HABIT.max(values.len() / season / 2)
    };
    settings.seasons.into_iter().find(is_scheduled).unwrap_or(0) as f64
}

/// The extreme value, if the series comes to rest there more than once and from close by.
fn resting_limit(present: &[f64], extreme: fn(f64, f64) -> f64) -> f64 {
    let limit = present.iter().copied().fold(f64::NAN, extreme);
    let arrivals = present
        .windows(2)
        .filter(|pair| pair[1] == limit && pair[0] != limit);
    let steps: Vec<f64> = arrivals.map(|pair| (pair[1] - pair[0]).abs()).collect();
    if steps.len() < 2 {
        return f64::NAN;
    }
    let others = present.iter().copied().filter(|&value| value != limit);
    let nearest = others.clone().fold(f64::NAN, extreme);
    let is_close = (limit - nearest).abs() < (nearest - median(others)).abs();
    let is_down = (0.0..FEED_FLOOR * nearest).contains(&limit) && limit != 0.0;
    if is_close && !is_down {
        limit
    } else {
        f64::NAN
    }
}

/// If the series is a running total, which only rises but for rare resets, the rows of those resets.
fn resets(values: &[f64]) -> Option<Vec<usize>> {
    let rows: Vec<usize> = (0..values.len())
        .filter(|&row| values[row].abs() > 0.0)
        .collect();
    let count = |test: fn(f64, f64) -> bool| {
        rows.windows(2)
            .filter(|pair| test(values[pair[0]], values[pair[1]]))
            .count()
    };
    let (rises, falls) = (count(|a, b| b > a), count(|a, b| b < a));
    let drops = count(|a, b| b < RESET_SHARE * a);
    if rises < METER_RISES.0
        || rises < METER_RISES.1 * drops
        || rises < METER_RISES.2 * (falls - drops.min(falls))
    {
        return None;
    }
    let lasting = rows.windows(4).filter(|at| {
        values[at[2]].max(values[at[3]]) < RESET_SHARE * values[at[0]].min(values[at[1]])
    });
    // After a reset a meter counts as fast as before, whereas a new unit shrinks the steps too.
    let keeps_pace = |at: &[usize]| {
        METER_PACE * (values[at[3]] - values[at[2]]) >= values[at[1]] - values[at[0]]
    };
    let (paced, all) = (
        lasting.clone().filter(|at| keeps_pace(at)).count(),
        lasting.clone().count(),
    );
    (2 * paced >= all).then(|| lasting.map(|at| at[2]).collect())
}

/// Whether resets come at a steady pace, as those of a daily or yearly total do.
fn are_regular(resets: &[usize], settings: &Settings) -> bool {
    let gaps = resets.windows(2).map(|pair| (pair[1] - pair[0]) as f64);
    let usual = if resets.len() > 2 {
        median(gaps.clone())
    } else {
        settings.year
    };
    2 * gaps
        .filter(|gap| (gap / usual - 1.0).abs() < REGULAR)
        .count()
        >= resets.len().max(1)
}

/// Beyond the real bursts in the direction of `sign`, or 0 if the series has none.
fn burst_limit(excursions: &[Excursion], sign: f64) -> f64 {
    let same = excursions.iter().filter(|each| each.size * sign > 0.0);
    let mut real: Vec<f64> = same
        .clone()
        .filter(|each| each.is_real)
        .map(|each| each.size.abs())
        .collect();
    if real.len() < HABIT || (real.len() as f64) < BURSTY * same.count() as f64 {
        return 0.0;
    }
    // The largest may be a launch, which says nothing of the rest.
    real.sort_by(|a, b| b.total_cmp(a));
    BURST_MARGIN * real[1]
}

/// The length of slumps that are the series' habit: those that are many, or that come back after a year.
fn habitual_slump(slumps: &[levels::Slump], settings: &Settings) -> f64 {
    let length = |slump: &levels::Slump| (slump.end - slump.start) as f64;
    let mut lengths: Vec<f64> = slumps.iter().map(length).collect();
    lengths.sort_by(|a, b| b.total_cmp(a));
    let mut longest = lengths.get(HABIT - 1).copied().unwrap_or(0.0);
    for (at, slump) in slumps.iter().enumerate() {
        for later in slumps[at + 1..].iter().take(HABIT) {
            if ((later.start - slump.start) as f64 / settings.year - 1.0).abs() < REGULAR {
                longest = longest.max(length(slump).min(if later.end > later.start {
                    length(later)
                } else {
                    f64::MAX
                }));
            }
        }
    }
    longest
}
