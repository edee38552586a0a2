//! Summaries of a series that may have gaps.

/// Smaller variances than this, in a series of unit size, are rounding.
pub const TINY_VARIANCE: f64 = 1e-18;

pub fn observed(y: &[f64]) -> impl Iterator<Item = f64> + '_ {
    y.iter().copied().filter(|v| !v.is_nan())
}

/// The mean of the values that are not NaN; zero if there is none.
pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let present = values.into_iter().filter(|v| !v.is_nan());
    let (sum, count) = present.fold((0.0, 0_usize), |(sum, count), v| (sum + v, count + 1));
    sum / count.max(1) as f64
}

pub fn variance(y: &[f64]) -> f64 {
    let centre = mean(observed(y));
    mean(y.iter().map(|v| (v - centre).powi(2)))
}

/// Whether a series of unit size stays far enough above zero for ratios to be steady.
pub fn is_positive(y: &[f64]) -> bool {
    observed(y).all(|v| v > 0.003)
}

/// The least-squares slope on time.
pub fn slope(y: &[f64]) -> f64 {
    let points = || y.iter().enumerate().filter(|(_, v)| !v.is_nan());
    let middle = mean(points().map(|(t, _)| t as f64));
    let (cross, square) = points().fold((0.0, 0.0), |(cross, square), (t, v)| {
        let offset = t as f64 - middle;
        (cross + offset * (v - y[0]), square + offset * offset)
    });
    if square > 0.0 { cross / square } else { 0.0 }
}

pub fn differences(y: &[f64], lag: usize) -> Vec<f64> {
    y.iter().skip(lag).zip(y).map(|(a, b)| a - b).collect()
}

/// A stored season length, or 1 if the window does not hold `cycles` of it.
pub fn period_within(stored: f64, y: &[f64], cycles: usize) -> usize {
    let period = stored as usize;
    if period > 1 && period <= y.len() / cycles {
        period
    } else {
        1
    }
}

/// Of the seasons that fit `cycles` times, the one that repeats most closely; 1 if there is none.
pub fn closest_season(y: &[f64], seasons: &[usize], cycles: usize) -> usize {
    let mut best = (1, f64::INFINITY);
    for &period in seasons.iter().filter(|&&m| m <= y.len() / cycles) {
        let change = mean(differences(y, period).iter().map(|v| v.abs()));
        if change + 1e-9 < best.1 {
            best = (period, change);
        }
    }
    best.0
}

/// The centred mean over one cycle, of the values that are present. Near the ends its window is cut short.
pub fn centred_mean(y: &[f64], period: usize) -> Vec<f64> {
    let mut totals = Vec::with_capacity(y.len() + 1);
    let mut total = (0.0, 0.0);
    totals.push(total);
    totals.extend(y.iter().map(|v| {
        if !v.is_nan() {
            total = (total.0 + v, total.1 + 1.0);
        }
        total
    }));
    // An even cycle has no middle, so two windows are averaged.
    let (far, near) = (period / 2, (period - 1) / 2);
    let centred = |t: usize| {
        let (a, b) = (
            totals[t.saturating_sub(far)],
            totals[t.saturating_sub(near)],
        );
        let (c, d) = (
            totals[y.len().min(t + far + 1)],
            totals[y.len().min(t + near + 1)],
        );
        (c.0 + d.0 - a.0 - b.0) / (c.1 + d.1 - a.1 - b.1)
    };
    (0..y.len()).map(centred).collect()
}

/// The seasonal indices of a classical decomposition, with the window's first row at phase 0.
pub struct Indices {
    pub values: Vec<f64>,
    pub multiplicative: bool,
    /// The sampling variance of an index.
    noise: f64,
}

impl Indices {
    pub fn of(y: &[f64], period: usize, multiplicative: bool) -> Self {
        let neutral = f64::from(multiplicative);
        if period == 1 {
            return Self {
                values: vec![neutral],
                multiplicative,
                noise: 0.0,
            };
        }
        let trend = centred_mean(y, period);
        let edge = if y.len() >= 2 * period { period / 2 } else { 0 };
        let mut moments = vec![[0.0; 3]; period];
        for (t, phase) in (edge..y.len() - edge).zip((0..period).cycle().skip(edge)) {
            let swing = if multiplicative {
                y[t] / trend[t] - 1.0
            } else {
                y[t] - trend[t]
            };
            if swing.is_finite() {
                let [count, sum, squares] = moments[phase];
                moments[phase] = [count + 1.0, sum + swing, squares + swing * swing];
            }
        }
        let means: Vec<f64> = moments.iter().map(|[count, sum, _]| sum / count).collect();
        let centre = mean(observed(&means));
        let index = |v: &f64| match (v.is_nan(), multiplicative) {
            (true, _) => neutral,
            (false, true) => (1.0 + v) / (1.0 + centre),
            (false, false) => v - centre,
        };
        let noise = moments.iter().filter(|[count, ..]| *count > 1.0);
        let noise =
            mean(noise.map(|[n, sum, squares]| (squares - sum * sum / n) / (n * (n - 1.0))));
        Self {
            values: means.iter().map(index).collect(),
            multiplicative,
            noise,
        }
    }

    /// Pull the indices toward no season by as much as noise explains their spread (James and Stein).
    pub fn shrunk(mut self) -> Self {
        let neutral = f64::from(self.multiplicative);
        let kept =
            (1.0 - 0.8 * self.noise / variance(&self.values).max(TINY_VARIANCE)).clamp(0.0, 1.0);
        self.values
            .iter_mut()
            .for_each(|v| *v = neutral + kept * (*v - neutral));
        self
    }

    pub fn remove(&self, y: &[f64]) -> Vec<f64> {
        let adjust = |(v, index): (&f64, &f64)| {
            if self.multiplicative {
                v / index
            } else {
                v - index
            }
        };
        y.iter()
            .zip(self.values.iter().cycle())
            .map(adjust)
            .collect()
    }

    pub fn restore(&self, value: f64, row: usize) -> f64 {
        let index = self.values[row % self.values.len()];
        if self.multiplicative {
            value * index
        } else {
            value + index
        }
    }
}

/// Fill the gaps with straight lines through the seasonally adjusted values.
pub fn filled(y: &[f64], period: usize) -> Vec<f64> {
    let mut whole = y.to_vec();
    if y.iter().all(|v| !v.is_nan()) {
        return whole;
    }
    let indices = Indices::of(y, period, false);
    let adjusted = indices.remove(y);
    let mut before = 0;
    for after in (1..y.len()).filter(|&t| !y[t].is_nan()) {
        let step = (adjusted[after] - adjusted[before]) / (after - before) as f64;
        for (t, value) in whole.iter_mut().enumerate().take(after).skip(before + 1) {
            *value = indices.restore(adjusted[before] + step * (t - before) as f64, t);
        }
        before = after;
    }
    whole
}

/// What AICc adds to minus twice the log-likelihood; infinite with too few values for the parameters.
pub fn aicc_penalty(parameters: usize, values: usize) -> f64 {
    let (k, n) = (parameters as f64, values as f64);
    if n > k + 1.0 {
        2.0 * k * n / (n - k - 1.0)
    } else {
        f64::INFINITY
    }
}
