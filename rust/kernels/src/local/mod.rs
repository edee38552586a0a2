//! Forecasters that model each series on its own, from a window of its latest values.

pub mod arima;
mod arma;
pub mod decomposition;
pub mod ets;
pub mod intermittent;
mod lanes;
mod series;
pub mod taylor;
pub mod theta;

/// A model of one series. It is given values of about unit size that start and end with an observation,
/// with NaN for any gap between, so its parameters have no unit.
pub trait Model {
    /// How many numbers describe a fitted series.
    fn width(&self) -> usize;

    fn fit(&self, y: &[f64]) -> Vec<f64>;

    /// The next `steps` values. `fitted` is `width` long, and may come from another stretch of the series.
    fn extend(&self, y: &[f64], fitted: &[f64], steps: usize) -> Vec<f64>;
}

/// A window as a model sees it.
struct Prepared {
    y: Vec<f64>,
    scale: f64,
    /// Missing periods between the last observation and the origin.
    overdue: usize,
}

impl Prepared {
    fn of(window: &[f64]) -> Option<Self> {
        let first = window.iter().position(|v| v.is_finite())?;
        let last = window.iter().rposition(|v| v.is_finite())?;
        let values = &window[first..=last];
        let share = 1.0 / values.len() as f64;
        let size: f64 = series::observed(values).map(|v| v.abs() * share).sum();
        let scale = if size > 0.0 { size } else { 1.0 };
        let scaled = |v: &f64| if v.is_finite() { v / scale } else { f64::NAN };
        Some(Self {
            y: values.iter().map(scaled).collect(),
            scale,
            overdue: window.len() - 1 - last,
        })
    }
}

/// The model's parameters for a window; NaN if it holds no value.
pub fn fit(model: &dyn Model, window: &[f64]) -> Vec<f64> {
    match Prepared::of(window) {
        Some(prepared) => padded(model, &prepared.y),
        None => vec![f64::NAN; model.width()],
    }
}

fn padded(model: &dyn Model, y: &[f64]) -> Vec<f64> {
    let mut fitted = model.fit(y);
    fitted.resize(model.width(), 0.0);
    fitted
}

/// The `horizon` values that follow `gap` periods after the window; NaN if it holds no value.
/// Where `fitted` has a NaN, the model is fitted to this window.
pub fn forecast(
    model: &dyn Model,
    window: &[f64],
    fitted: &[f64],
    gap: usize,
    horizon: usize,
) -> Vec<f64> {
    let Some(Prepared { y, scale, overdue }) = Prepared::of(window) else {
        return vec![f64::NAN; horizon];
    };
    let steps = overdue + gap + horizon;
    let path = if fitted.iter().all(|v| v.is_finite()) {
        model.extend(&y, fitted, steps)
    } else {
        model.extend(&y, &padded(model, &y), steps)
    };
    // A model fitted on other data can run wild, so it is held within a few ranges of what it was shown.
    let low = series::observed(&y).fold(f64::INFINITY, f64::min);
    let high = series::observed(&y).fold(f64::NEG_INFINITY, f64::max);
    let restore = |(ahead, &value): (usize, &f64)| {
        let room = (high - low) * (2.0 + 4.0 * (ahead + 1) as f64 / y.len() as f64);
        let value = if value.is_nan() {
            y[y.len() - 1]
        } else {
            value
        };
        value.max(low - room).min(high + room) * scale
    };
    path.iter()
        .enumerate()
        .skip(overdue + gap)
        .map(restore)
        .collect()
}
