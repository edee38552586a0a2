//! Straight lines fitted by iteratively reweighted least squares.

use std::f64::consts::PI;

const MAX_ITERATIONS: usize = 50;
const TOLERANCE: f64 = 1e-8;
/// The median absolute value of a standard normal variable.
const NORMAL_MAD: f64 = 0.6745;
/// The least scale, as a share of the values' SD, so that an exact fit does not flag rounding errors.
const MIN_SCALE: f64 = 1e-6;

/// The weight of a residual `r`, which is measured in units of `tuning` scales.
#[derive(Clone, Copy)]
pub struct Weighting {
    weight: fn(f64) -> f64,
    tuning: f64,
}

impl Weighting {
    pub fn named(name: &str) -> Option<Self> {
        let (weight, tuning): (fn(f64) -> f64, f64) = match name {
            "andrews" => (|r| if r < PI { r.sin() / r } else { 0.0 }, 1.339),
            "bisquare" => (bisquare, 4.685),
            "cauchy" => (|r| 1.0 / (1.0 + r * r), 2.385),
            "fair" => (|r| 1.0 / (1.0 + r), 1.400),
            "huber" => (|r| 1.0 / r.max(1.0), 1.345),
            "logistic" => (|r| r.tanh() / r, 1.205),
            "ols" => (|_| 1.0, 1.0),
            "talwar" => (|r| if r < 1.0 { 1.0 } else { 0.0 }, 2.795),
            "welsch" => (|r| (-r * r).exp(), 2.985),
            _ => return None,
        };
        Some(Self { weight, tuning })
    }

    fn of(self, residual: f64, scale: f64) -> f64 {
        (self.weight)((residual.abs() / (self.tuning * scale)).max(1e-12))
    }
}

pub fn bisquare(r: f64) -> f64 {
    (1.0 - r * r).max(0.0).powi(2)
}

/// The median of the absolute values, of which there must be at least one.
pub fn median_size(values: &[f64]) -> f64 {
    let mut sizes: Vec<f64> = values.iter().map(|value| value.abs()).collect();
    let (lower, &mut middle, _) = sizes.select_nth_unstable_by(values.len() / 2, f64::total_cmp);
    if values.len() % 2 == 1 {
        return middle;
    }
    (lower.iter().copied().fold(0.0, f64::max) + middle) / 2.0
}

pub struct RobustLine {
    /// The line's value at time 0.
    pub level: f64,
    pub slope: f64,
    pub scale: f64,
    /// Each residual over the root of one minus its leverage.
    pub adjusted: Vec<f64>,
}

/// Needs three or more distinct times.
pub fn robust_line(time: &[f64], y: &[f64], weighting: Weighting) -> RobustLine {
    let count = y.len() as f64;
    let moments = |values: &[f64]| {
        let mean = values.iter().sum::<f64>() / count;
        (mean, values.iter().map(|v| (v - mean).powi(2)).sum::<f64>())
    };
    let ((centre, spread), (mean, variation)) = (moments(time), moments(y));
    let min_scale = (MIN_SCALE * (variation / count).sqrt()).max(f64::MIN_POSITIVE);
    let inflation: Vec<f64> = time
        .iter()
        .map(|t| 1.0 - 1.0 / count - (t - centre).powi(2) / spread)
        .map(|share| share.max(1e-4).sqrt().recip())
        .collect();
    let mut weights = vec![1.0; y.len()];
    let mut line = RobustLine {
        level: mean,
        slope: 0.0,
        scale: min_scale,
        adjusted: vec![0.0; y.len()],
    };
    for _ in 0..=MAX_ITERATIONS {
        let Some((level, slope)) = weighted_line(time, y, &weights) else {
            break;
        };
        let mut shift: f64 = 0.0;
        for (i, adjusted) in line.adjusted.iter_mut().enumerate() {
            let new = (y[i] - level - slope * time[i]) * inflation[i];
            shift = shift.max((new - *adjusted).abs());
            *adjusted = new;
        }
        (line.level, line.slope) = (level, slope);
        line.scale = (median_size(&line.adjusted) / NORMAL_MAD).max(min_scale);
        if shift <= TOLERANCE * line.scale {
            break;
        }
        for (weight, &adjusted) in weights.iter_mut().zip(&line.adjusted) {
            *weight = weighting.of(adjusted, line.scale);
        }
    }
    line
}

fn weighted_line(time: &[f64], y: &[f64], weights: &[f64]) -> Option<(f64, f64)> {
    let points = || weights.iter().zip(time).zip(y);
    let (mut total, mut centre, mut mean) = (0.0, 0.0, 0.0);
    for ((w, t), y) in points() {
        (total, centre, mean) = (total + w, centre + w * t, mean + w * y);
    }
    (centre, mean) = (centre / total, mean / total);
    let (mut spread, mut cross) = (0.0, 0.0);
    for ((w, t), y) in points() {
        spread += w * (t - centre).powi(2);
        cross += w * (t - centre) * (y - mean);
    }
    (spread > 0.0).then(|| (mean - cross / spread * centre, cross / spread))
}
