//! Flat forecasts of the mean demand of a series that is often zero. Missing periods are left out.

use super::Model;
use super::lanes::Lanes;
use super::series;

/// More levels of aggregation than this add little.
const MAX_LEVELS: usize = 24;

pub enum Intermittent {
    /// Smoothed size over smoothed interval (Croston, 1972), less its bias if `debiased` (Syntetos and
    /// Boylan, 2005).
    Croston { alpha: f64, debiased: bool },
    /// Smoothed size times smoothed chance of a demand (Teunter, Syntetos and Babai, 2011).
    Tsb { alpha: f64, beta: f64 },
    /// Simple smoothing of buckets as long as the mean interval (ADIDA), or the mean of that over every
    /// length up to it (IMAPA).
    Aggregated { every_level: bool },
}

/// Simple smoothing that starts from the mean, which is steadier than the first value.
fn smoothed(values: &[f64], alpha: f64) -> f64 {
    let start = series::mean(values.iter().copied());
    values
        .iter()
        .fold(start, |level, v| level + alpha * (v - level))
}

/// The level of the means of buckets that end with the series, at the rate that forecasts them best.
fn bucket_level(y: &[f64], length: usize) -> f64 {
    let alpha = Lanes([0.02, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3]);
    let mut level = Lanes::all(series::mean(y.iter().copied()));
    let mut squares = Lanes::ZERO;
    for bucket in y.rchunks_exact(length).rev() {
        let error = Lanes::all(series::mean(bucket.iter().copied())) - level;
        squares += error * error;
        level += alpha * error;
    }
    level.0[squares.least_under(f64::INFINITY).unwrap_or(0)]
}

impl Intermittent {
    fn rate(&self, y: &[f64]) -> f64 {
        let rows: Vec<usize> = (0..y.len()).filter(|&t| y[t] != 0.0).collect();
        if rows.is_empty() {
            return 0.0;
        }
        let sizes: Vec<f64> = rows.iter().map(|&t| y[t]).collect();
        match *self {
            Self::Croston { alpha, debiased } => {
                let later = rows.windows(2).map(|pair| (pair[1] - pair[0]) as f64);
                let intervals: Vec<f64> = [(rows[0] + 1) as f64].into_iter().chain(later).collect();
                let correction = if debiased { 1.0 - alpha / 2.0 } else { 1.0 };
                correction * smoothed(&sizes, alpha) / smoothed(&intervals, alpha)
            }
            Self::Tsb { alpha, beta } => {
                let demanded: Vec<f64> = y.iter().map(|&v| f64::from(v != 0.0)).collect();
                smoothed(&sizes, alpha) * smoothed(&demanded, beta)
            }
            Self::Aggregated { every_level } => {
                let interval = (y.len() as f64 / rows.len() as f64).round() as usize;
                let stride = if every_level {
                    interval.div_ceil(MAX_LEVELS)
                } else {
                    interval
                };
                let lengths = (1..=interval).rev().step_by(stride);
                series::mean(lengths.map(|length| bucket_level(y, length)))
            }
        }
    }
}

impl Model for Intermittent {
    fn width(&self) -> usize {
        0
    }

    fn fit(&self, _: &[f64]) -> Vec<f64> {
        vec![]
    }

    fn extend(&self, y: &[f64], _: &[f64], steps: usize) -> Vec<f64> {
        vec![self.rate(&series::observed(y).collect::<Vec<_>>()); steps]
    }
}
