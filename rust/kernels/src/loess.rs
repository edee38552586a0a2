//! Two-sided smoothing by local polynomials: lowess, loess and Savitzky-Golay.

use crate::robust::{bisquare, median_size};

/// A point with less weight than this takes no part in a fit.
const NEGLIGIBLE: f64 = 1e-12;

pub struct LocalFit {
    /// How many of the nearest points each fit sees.
    pub span: usize,
    /// 1 or 2.
    pub degree: usize,
    /// Whether nearer points count for more.
    pub tricube: bool,
    /// Refits that discount points with large residuals.
    pub passes: usize,
}

impl LocalFit {
    /// `time` ascends strictly.
    pub fn smooth(&self, time: &[f64], y: &[f64]) -> Vec<f64> {
        if y.is_empty() {
            return Vec::new();
        }
        let mut smooth = self.pass(time, y, &vec![1.0; y.len()]);
        for _ in 0..self.passes {
            let residuals: Vec<f64> = y.iter().zip(&smooth).map(|(y, s)| y - s).collect();
            let limit = (6.0 * median_size(&residuals)).max(f64::MIN_POSITIVE);
            let trust: Vec<f64> = residuals.iter().map(|r| bisquare(r / limit)).collect();
            smooth = self.pass(time, y, &trust);
        }
        smooth
    }

    fn pass(&self, time: &[f64], y: &[f64], trust: &[f64]) -> Vec<f64> {
        let (span, mut start) = (self.span.min(y.len()), 0);
        let fits = time.iter().zip(y).map(|(&now, &value)| {
            while start + span < y.len() && time[start + span] - now < now - time[start] {
                start += 1;
            }
            let radius = (now - time[start]).max(time[start + span - 1] - now);
            let mut sums = Sums::default();
            for i in start..start + span {
                let u = (time[i] - now) / radius;
                let nearness = if self.tricube {
                    (1.0 - u.abs().powi(3)).powi(3)
                } else {
                    1.0
                };
                // Fitting differences leaves a constant stretch exactly as it was.
                sums.add(u, y[i] - value, nearness * trust[i]);
            }
            value + sums.value_at_zero(self.degree)
        });
        fits.collect()
    }
}

/// Weighted sums of the powers of `u`, alone and times the value.
#[derive(Default)]
struct Sums {
    points: usize,
    powers: [f64; 5],
    products: [f64; 3],
}

impl Sums {
    fn add(&mut self, u: f64, value: f64, weight: f64) {
        if weight > NEGLIGIBLE {
            self.points += 1;
            let mut term = weight;
            for power in 0..5 {
                self.powers[power] += term;
                if power < 3 {
                    self.products[power] += term * value;
                }
                term *= u;
            }
        }
    }

    /// Adds orthogonal polynomials while the points can support them. A lone point fits nothing.
    fn value_at_zero(&self, degree: usize) -> f64 {
        if self.points < 2 {
            return 0.0;
        }
        let [_, u, u2, u3, u4] = self.powers.map(|sum| sum / self.powers[0]);
        let [mean, yu, yu2] = self.products.map(|sum| sum / self.powers[0]);
        let (spread, cross) = (u2 - u * u, yu - mean * u);
        if spread <= NEGLIGIBLE * u2 {
            return mean;
        }
        let line = mean - cross / spread * u;
        let tilt = (u3 - u2 * u) / spread;
        let bend = u4 - u2 * u2 - tilt * tilt * spread;
        if degree < 2 || self.points < 3 || bend <= NEGLIGIBLE * u4 {
            return line;
        }
        line + (yu2 - mean * u2 - tilt * cross) / bend * (tilt * u - u2)
    }
}
