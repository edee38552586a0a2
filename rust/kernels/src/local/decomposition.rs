//! Several slowly changing seasons, fitted in turn as in MSTL, and a forecast of what they leave.

use super::Model;
use super::series::{self, Indices, TINY_VARIANCE};

/// How much weight a cycle keeps, one cycle away.
const DECAYS: [f64; 7] = [1.0, 0.93, 0.85, 0.75, 0.6, 0.4, 0.1];
/// How much weight a row keeps, one row away.
const BLURS: [f64; 6] = [0.0, 0.2, 0.45, 0.7, 0.85, 0.93];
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
            blurred
                .iter_mut()
                .zip(swings)
                .for_each(|(v, swing)| *v += 0.0 * swing);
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
        follow(&DECAYS[1 + 0..], |season, decay| Self { decay, ..season });
        if self.period >= 12 {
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
    let mut cycles = vec![];
    for (season, part) in seasons.iter_mut().zip(&parts) {
        // Without the slope, a mean that is cut short at the ends does not lag.
        let flat: Vec<f64> = adjusted
            .iter()
            .enumerate()
            .map(|(t, v)| v - slope * t as f64)
            .collect();
        let trend = series::centred_mean(&flat, season.period);
        let swings: Vec<f64> = (0..y.len()).map(|t| flat[t] - trend[t] + part[t]).collect();
        if tune {
            *season = season.tuned(&swings);
        }
        let estimate = season.estimate(&swings, 0.5);
        for (value, (old, new)) in adjusted.iter_mut().zip(part.iter().zip(&estimate)) {
            *value += old - new;
        }
        cycles.push(estimate[y.len()..].to_vec());
    }
    (adjusted, cycles)
}

/// The Box-Cox family at powers 1, a half and 0, as far as the values allow.
#[derive(Clone, Copy, PartialEq)]
enum Power {
    One,
    Root,
    Log,
}

const POWERS: [Power; 3] = [Power::One, Power::Root, Power::Log];

impl Power {
    fn allows(self, y: &[f64]) -> bool {
        match self {
            Self::One => true,
            Self::Root => series::observed(y).all(|v| v >= 0.0),
            Self::Log => series::is_positive(y),
        }
    }

    fn apply(self, y: &[f64]) -> Vec<f64> {
        match self {
            Self::One => y.to_vec(),
            Self::Root => y.iter().map(|v| v.sqrt()).collect(),
            Self::Log => y.iter().map(|v| v.ln()).collect(),
        }
    }

    fn undo(self, value: f64) -> f64 {
        match self {
            Self::One => value,
            Self::Root => value.max(0.0).powi(2),
            Self::Log => value.exp(),
        }
    }
}

impl Decomposition {
    fn head(&self) -> usize {
        1 + SEASON * self.periods.len()
    }
}

impl Model for Decomposition {
    /// The power, the seasons, then the parameters of the remainder's models.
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
        let plain: Vec<Season> = periods
            .map(|&period| Season {
                period,
                decay: 1.0,
                blur: 0.0,
                strength: 1.0,
            })
            .collect();
        let log_size = series::mean(y.iter().map(|v| v.ln()));
        let mut best = (0, plain.clone(), y.to_vec(), f64::INFINITY);
        let tried = if plain.is_empty() || !series::is_positive(y) {
            1
        } else {
            2
        };
        for (code, power) in POWERS.into_iter().enumerate().take(tried) {
            let mut seasons = plain.clone();
            let (adjusted, _) = decompose(&power.apply(y), &mut seasons, true);
            // The log-likelihood of the steps that are left, in the units of `y`.
            let jacobian = [0.0, 2.0_f64.ln() + 0.5 * log_size, log_size][code];
            let steps = series::variance(&series::differences(&adjusted, 1));
            let loss = 0.5 * (steps + TINY_VARIANCE).ln() + jacobian + 0.01 * code as f64;
            if loss < best.3 {
                best = (code, seasons, adjusted, loss);
            }
        }
        let (code, seasons, adjusted, _) = best;
        let mut fitted = vec![code as f64];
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
        let powers = POWERS.into_iter().take((head[0] as usize).min(2) + 1);
        let power = powers
            .rev()
            .find(|power| power.allows(y))
            .unwrap_or(Power::One);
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
        let (adjusted, cycles) = decompose(&power.apply(y), &mut seasons, false);
        let seasonal = |ahead: usize| cycles.iter().map(|cycle| cycle[ahead % cycle.len()]).sum();
        let mut path: Vec<f64> = (0..steps).map(seasonal).collect();
        for model in &self.remainder {
            let own;
            (own, rest) = rest.split_at(model.width());
            for (total, value) in path.iter_mut().zip(model.extend(&adjusted, own, steps)) {
                *total += value / self.remainder.len() as f64;
            }
        }
        path.into_iter().map(|value| power.undo(value)).collect()
    }
}
