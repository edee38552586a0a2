//! Several slowly changing seasons, fitted in turn as in MSTL, and a forecast of what they leave.

use super::Model;
use super::series::{self, Indices, TINY_VARIANCE};

/// How much weight a cycle keeps, one cycle away.
const DECAYS: [f64; 6] = [0.95, 0.85, 0.75, 0.6, 0.4, 0.1];
/// How much weight a row keeps, one row away.
const BLURS: [f64; 6] = [0.0, 0.2, 0.45, 0.7, 0.85, 0.93];
const SHORTEST_BLURRED: usize = 12;
/// A row's weight in its own seasonal term. At full weight the season hides the latest surprise from the
/// remainder's model, and at none the remainder is noisier than it need be.
const OWN_WEIGHT: f64 = 0.3;
/// A season is stored as its period, decay, blur and strength.
const SEASON: usize = 4;

pub struct Decomposition {
    /// Shortest first.
    pub periods: Vec<usize>,
    /// Their mean forecasts the seasonally adjusted series.
    pub remainder: Vec<Box<dyn Model + Send + Sync>>,
}

#[derive(Clone, Copy)]
struct Season {
    period: usize,
    decay: f64,
    blur: f64,
    /// The share of the estimate that is kept.
    strength: f64,
}

/// For each row, the sum and the total weight of the values a whole number of `stride`s before it.
/// It runs one stride past the end.
fn earlier_sums(
    values: impl ExactSizeIterator<Item = f64>,
    stride: usize,
    decay: f64,
) -> Vec<[f64; 2]> {
    let mut sums = vec![[0.0; 2]; values.len() + stride];
    for (t, value) in values.enumerate() {
        let [sum, weight] = sums[t];
        let (value, own) = if value.is_nan() {
            (0.0, 0.0)
        } else {
            (value, 1.0)
        };
        sums[t + stride] = [decay * (sum + value), decay * (weight + own)];
    }
    sums
}

/// The weighted mean of the rows `stride` apart, with `own` as each row's weight in its own mean,
/// carried one stride past the end.
fn strided_mean(x: &[f64], stride: usize, decay: f64, own: f64) -> Vec<f64> {
    let before = earlier_sums(x.iter().copied(), stride, decay);
    let after = earlier_sums(x.iter().rev().copied(), stride, decay);
    let ratio = |sum: f64, weight: f64| if weight > 1e-200 { sum / weight } else { 0.0 };
    let inside = x.iter().zip(&before).zip(after[..x.len()].iter().rev());
    let inside = inside.map(|((&v, a), b)| {
        let (v, own) = if v.is_nan() { (0.0, 0.0) } else { (v, own) };
        ratio(a[0] + b[0] + own * v, a[1] + b[1] + own)
    });
    inside
        .chain(before[x.len()..].iter().map(|a| ratio(a[0], a[1])))
        .collect()
}

impl Season {
    /// The season at each row and for one more cycle.
    fn estimate(&self, swings: &[f64], own: f64) -> Vec<f64> {
        let mut estimate = if self.blur > 0.0 {
            let mut blurred = strided_mean(swings, 1, self.blur, 1.0);
            blurred.pop();
            for (value, _) in blurred
                .iter_mut()
                .zip(swings)
                .filter(|(_, swing)| swing.is_nan())
            {
                *value = f64::NAN;
            }
            strided_mean(&blurred, self.period, self.decay, own)
        } else {
            strided_mean(swings, self.period, self.decay, own)
        };
        estimate.iter_mut().for_each(|v| *v *= self.strength);
        estimate
    }

    /// With the strength that best predicts each cycle from the others, and the squared error left.
    fn validated(self, swings: &[f64]) -> (Self, f64) {
        let estimate = Self {
            strength: 1.0,
            ..self
        }
        .estimate(swings, 0.0);
        let [mut cross, mut square, mut total] = [0.0; 3];
        for (swing, guess) in swings.iter().zip(estimate).filter(|(v, _)| !v.is_nan()) {
            (cross, square, total) = (
                cross + swing * guess,
                square + guess * guess,
                total + swing * swing,
            );
        }
        let strength = (cross / (square + TINY_VARIANCE)).clamp(0.0, 1.0);
        let left = total - strength * (2.0 * cross - strength * square);
        (
            Self { strength, ..self },
            left + 1e-12 * total + TINY_VARIANCE,
        )
    }

    fn tuned(self, swings: &[f64]) -> Self {
        let mut best = Self {
            decay: DECAYS[0],
            blur: 0.0,
            ..self
        }
        .validated(swings);
        // Each list runs from plain to flexible, and is followed for as long as that helps.
        let mut follow = |values: &[f64], with: fn(Self, f64) -> Self| {
            for &value in values {
                let trial = with(best.0, value).validated(swings);
                if trial.1 >= best.1 * (1.0 - 1e-6) {
                    break;
                }
                best = trial;
            }
        };
        follow(&DECAYS[1..], |season, decay| Self { decay, ..season });
        if self.period >= SHORTEST_BLURRED {
            follow(&BLURS[1..], |season, blur| Self { blur, ..season });
        }
        best.0
    }
}

/// The seasonally adjusted series, and each season's next cycle. With `tune`, the seasons' settings are
/// chosen on the way.
fn decompose(y: &[f64], seasons: &mut [Season], tune: bool) -> (Vec<f64>, Vec<Vec<f64>>) {
    let mut adjusted = y.to_vec();
    let mut parts: Vec<Vec<f64>> = vec![];
    for season in seasons.iter() {
        let indices = Indices::of(&adjusted, season.period, false).shrunk();
        adjusted = indices.remove(&adjusted);
        parts.push(
            indices
                .values
                .iter()
                .cycle()
                .take(y.len())
                .copied()
                .collect(),
        );
    }
    let slope = series::slope(&adjusted);
    let mut cycles = vec![vec![]; seasons.len()];
    for pass in 0..2 {
        for ((season, part), cycle) in seasons.iter_mut().zip(&mut parts).zip(&mut cycles) {
            // The fixed indices were a poor start for a season that changes fast, so it is fitted again.
            if pass > 0 && season.decay > 0.7 {
                continue;
            }
            // Without the slope, a mean that is cut short at the ends does not lag.
            let flat: Vec<f64> = adjusted
                .iter()
                .enumerate()
                .map(|(t, v)| v - slope * t as f64)
                .collect();
            let trend = series::centred_mean(&flat, season.period);
            let swings: Vec<f64> = (0..y.len()).map(|t| flat[t] - trend[t] + part[t]).collect();
            if tune && pass == 0 {
                *season = season.tuned(&swings);
            }
            let mut estimate = season.estimate(&swings, OWN_WEIGHT);
            *cycle = estimate.split_off(y.len());
            for (value, (old, new)) in adjusted.iter_mut().zip(part.iter().zip(&estimate)) {
                *value += old - new;
            }
            *part = estimate;
        }
    }
    (adjusted, cycles)
}

fn roots(y: &[f64]) -> Vec<f64> {
    y.iter().map(|v| v.sqrt()).collect()
}

/// The logarithm of the spread of the steps of a series.
fn roughness(y: &[f64]) -> f64 {
    0.5 * (series::variance(&series::differences(y, 1)) + TINY_VARIANCE).ln()
}

impl Decomposition {
    fn head(&self) -> usize {
        1 + SEASON * self.periods.len()
    }
}

impl Model for Decomposition {
    /// Whether a root is taken, the seasons, then the parameters of the remainder's models.
    fn width(&self) -> usize {
        self.head()
            + self
                .remainder
                .iter()
                .map(|model| model.width())
                .sum::<usize>()
    }

    fn fit(&self, y: &[f64]) -> Vec<f64> {
        let periods = self.periods.iter().filter(|&&m| m <= y.len() / 2);
        let mut seasons: Vec<Season> = periods
            .map(|&period| Season {
                period,
                decay: 1.0,
                blur: 0.0,
                strength: 1.0,
            })
            .collect();
        let (mut adjusted, _) = decompose(y, &mut seasons, true);
        let mut rooted = false;
        if !seasons.is_empty() && series::is_positive(y) {
            let mut rival = seasons.clone();
            let (left, _) = decompose(&roots(y), &mut rival, true);
            // The likelihoods of the steps that are left, both in the units of `y`.
            let jacobian = series::mean(y.iter().map(|v| 0.5 * (4.0 * v).ln()));
            if roughness(&left) + jacobian < roughness(&adjusted) - 1e-6 {
                (rooted, seasons, adjusted) = (true, rival, left);
            }
        }
        let mut fitted = vec![rooted.into()];
        fitted.extend(
            seasons
                .iter()
                .flat_map(|s| [s.period as f64, s.decay, s.blur, s.strength]),
        );
        fitted.resize(self.head(), 0.0);
        for model in &self.remainder {
            fitted.extend(super::padded(model.as_ref(), &adjusted));
        }
        fitted
    }

    fn extend(&self, y: &[f64], fitted: &[f64], steps: usize) -> Vec<f64> {
        let (head, mut rest) = fitted.split_at(self.head());
        let rooted = head[0] > 0.0 && series::observed(y).all(|v| v >= 0.0);
        let season = |s: &[f64]| Season {
            period: series::period_within(s[0], y, 1),
            decay: s[1],
            blur: s[2],
            strength: s[3],
        };
        let mut seasons: Vec<Season> = head[1..]
            .chunks_exact(SEASON)
            .map(season)
            .filter(|s| s.period > 1)
            .collect();
        let (adjusted, cycles) = decompose(
            &if rooted { roots(y) } else { y.to_vec() },
            &mut seasons,
            false,
        );
        let seasonal = |ahead: usize| cycles.iter().map(|cycle| cycle[ahead % cycle.len()]).sum();
        let mut path: Vec<f64> = (0..steps).map(seasonal).collect();
        for model in &self.remainder {
            let own;
            (own, rest) = rest.split_at(model.width());
            for (total, value) in path.iter_mut().zip(model.extend(&adjusted, own, steps)) {
                *total += value / self.remainder.len() as f64;
            }
        }
        if rooted {
            path.iter_mut().for_each(|v| *v = v.max(0.0).powi(2));
        }
        path
    }
}
