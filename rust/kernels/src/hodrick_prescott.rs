//! The one-sided Hodrick-Prescott trend: the Kalman filter of a level whose slope is a random walk.

/// Variances are in units of the observation noise.
#[derive(Clone, Copy, Default)]
struct Filter {
    drift: f64,
    seen: usize,
    since_first: f64,
    level: f64,
    slope: f64,
    level_variance: f64,
    covariance: f64,
    slope_variance: f64,
}

impl Filter {
    fn new(smoothness: f64) -> Self {
        Self {
            drift: smoothness.recip(),
            ..Self::default()
        }
    }

    /// Moves on a period, and returns the trend expected there.
    fn advance(&mut self) -> f64 {
        self.since_first += 1.0;
        self.slope_variance += self.drift;
        self.level += self.slope;
        self.level_variance += 2.0 * self.covariance + self.slope_variance;
        self.covariance += self.slope_variance;
        self.level
    }

    fn observe(&mut self, value: f64) {
        if !value.is_finite() {
            return;
        }
        let surprise = value - self.level;
        self.seen += 1;
        match self.seen {
            1 => (self.level, self.since_first) = (value, 0.0),
            // With no prior, the first two values fix a line.
            2 => {
                (self.level, self.slope) = (value, surprise / self.since_first);
                (self.level_variance, self.covariance) = (1.0, self.since_first.recip());
                self.slope_variance = 2.0 / self.since_first.powi(2);
            }
            _ => {
                let total = self.level_variance + 1.0;
                self.level += self.level_variance / total * surprise;
                self.slope += self.covariance / total * surprise;
                self.slope_variance -= self.covariance * self.covariance / total;
                self.covariance /= total;
                self.level_variance /= total;
            }
        }
    }
}

/// Each value less the trend that the values before it point to. The first value leaves 0.
pub fn cycle(y: &[f64], smoothness: f64) -> Vec<f64> {
    let mut filter = Filter::new(smoothness);
    let cycle = y.iter().map(|&value| {
        let trend = filter.advance();
        filter.observe(value);
        let is_first = filter.seen == 1 && value.is_finite();
        if is_first { 0.0 } else { value - trend }
    });
    cycle.collect()
}

/// Undoes [`cycle`] on a row of `forecasts` for each of the ascending `origins`.
///
/// The trend responds to each forecast as it would to a value, and runs straight through the `gap`.
pub fn restore(y: &[f64], smoothness: f64, origins: &[usize], gap: usize, forecasts: &mut [f64]) {
    if forecasts.is_empty() {
        return;
    }
    let horizon = forecasts.len() / origins.len();
    let (mut filter, mut read) = (Filter::new(smoothness), 0);
    for (&origin, row) in origins.iter().zip(forecasts.chunks_exact_mut(horizon)) {
        for &value in &y[read..=origin] {
            filter.advance();
            filter.observe(value);
        }
        read = origin + 1;
        let mut ahead = filter;
        for _ in 0..gap {
            let trend = ahead.advance();
            ahead.observe(trend);
        }
        for forecast in row {
            *forecast += ahead.advance();
            ahead.observe(*forecast);
        }
    }
}
