//! The one-sided Hodrick-Prescott trend: the Kalman filter of a level whose slope is a random walk.

/// Variances are in units of the observation noise.
#[derive(Clone, Copy, Default)]
struct Belief {
    level: f64,
    slope: f64,
    level_variance: f64,
    covariance: f64,
    slope_variance: f64,
}

impl Belief {
    fn advance(&mut self, drift: f64) {
        self.slope_variance += drift;
        self.level += self.slope;
        self.level_variance += 2.0 * self.covariance + self.slope_variance;
        self.covariance += self.slope_variance;
    }

    fn observe(&mut self, value: f64) {
        let (surprise, total) = (value - self.level, self.level_variance + 1.0);
        self.level += self.level_variance / total * surprise;
        self.slope += self.covariance / total * surprise;
        self.slope_variance -= self.covariance * self.covariance / total;
        self.covariance /= total;
        self.level_variance /= total;
    }
}

/// The level and slope at each period, from the values up to it. Both are NaN before the first value.
pub fn one_sided(y: &[f64], smoothness: f64) -> (Vec<f64>, Vec<f64>) {
    let (mut belief, mut first, mut seen) = (Belief::default(), 0, 0);
    (belief.level, belief.slope) = (f64::NAN, f64::NAN);
    let states = y.iter().enumerate().map(|(period, &value)| {
        belief.advance(smoothness.recip());
        if value.is_finite() {
            seen += 1;
            match seen {
                1 => (belief.level, belief.slope, first) = (value, 0.0, period),
                // With no prior, the first two values fix a line.
                2 => {
                    let run = (period - first) as f64;
                    belief = Belief {
                        level: value,
                        slope: (value - belief.level) / run,
                        level_variance: 1.0,
                        covariance: 1.0 / run,
                        slope_variance: 2.0 / (run * run),
                    };
                }
                _ => belief.observe(value),
            }
        }
        (belief.level, belief.slope)
    });
    states.unzip()
}
