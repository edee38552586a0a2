//! Bindings of the per-series forecasters.

use daphne_kernels::local::arima::{Arima, MAX_MEMBERS, MAX_PARAMETERS, MAX_TERMS};
use daphne_kernels::local::decomposition::Decomposition;
use daphne_kernels::local::ets::{Ets, Form, Trend};
use daphne_kernels::local::intermittent::Intermittent;
use daphne_kernels::local::taylor::Taylor;
use daphne_kernels::local::theta::Theta;
use daphne_kernels::local::{self, Model};
use numpy::{PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// Far above real use; it keeps a wrong argument from exhausting memory.
const MAX_REACH: usize = 1 << 24;

type Boxed = Box<dyn Model + Send + Sync>;

/// A kind of per-series model with its settings. It holds nothing fitted.
#[pyclass(frozen, module = "daphne._core")]
struct LocalModel(Boxed);

fn require(condition: bool, message: &'static str) -> PyResult<()> {
    condition
        .then_some(())
        .ok_or_else(|| PyValueError::new_err(message))
}

fn seasons(mut periods: Vec<usize>) -> Vec<usize> {
    periods.retain(|&period| period > 1);
    periods.sort_unstable();
    periods.dedup();
    periods
}

/// The named choice, or all of them for "auto".
fn choices<T: Copy>(name: &str, known: &[(&str, T)]) -> PyResult<Vec<T>> {
    let named = known
        .iter()
        .filter(|(known, _)| name == "auto" || name == *known);
    let chosen: Vec<T> = named.map(|(_, choice)| *choice).collect();
    require(!chosen.is_empty(), "unknown trend, season or error")?;
    Ok(chosen)
}

fn rate(value: f64) -> PyResult<f64> {
    require(
        value > 0.0 && value <= 1.0,
        "a smoothing rate must lie in (0, 1]",
    )?;
    Ok(value)
}

fn windows<'a>(y: &'a [f64], starts: &[i64], stops: &[i64]) -> PyResult<Vec<&'a [f64]>> {
    require(
        starts.len() == stops.len(),
        "starts and stops differ in length",
    )?;
    let window = |(&a, &b)| y.get(usize::try_from(a).ok()?..usize::try_from(b).ok()?);
    let all: Option<Vec<_>> = starts.iter().zip(stops).map(window).collect();
    all.ok_or_else(|| PyValueError::new_err("a window lies outside the values"))
}

#[pymethods]
impl LocalModel {
    #[staticmethod]
    fn ets(
        periods: Vec<usize>,
        trend: &str,
        season: &str,
        error: &str,
        combine: bool,
        bends: bool,
    ) -> PyResult<Self> {
        let named = [
            ("none", Trend::None),
            ("damped", Trend::Damped),
            ("linear", Trend::Linear),
        ];
        let mut trends = choices(trend, &named)?;
        trends.extend(bends.then_some(Trend::Bending));
        let forms = [
            ("none", Form::None),
            ("additive", Form::Additive),
            ("multiplicative", Form::Multiplicative),
        ];
        Ok(Self(Box::new(Ets {
            periods: seasons(periods),
            trends,
            seasons: choices(season, &forms)?,
            errors: choices(error, &forms[1..])?,
            combine,
        })))
    }

    #[staticmethod]
    fn theta(periods: Vec<usize>, classic: bool) -> Self {
        Self(Box::new(Theta {
            periods: seasons(periods),
            classic,
        }))
    }

    #[staticmethod]
    fn taylor(periods: Vec<usize>, leads: (usize, usize), squared: bool) -> Self {
        Self(Box::new(Taylor {
            periods: seasons(periods),
            leads,
            squared,
        }))
    }

    #[staticmethod]
    fn decomposition(
        periods: Vec<usize>,
        leads: (usize, usize),
        squared: bool,
        reverting: bool,
    ) -> Self {
        let remainder: Vec<Boxed> = match reverting {
            true => vec![Self::taylor(vec![], leads, squared).0],
            false => vec![Box::new(Ets::unseasonal()), Self::theta(vec![], false).0],
        };
        Self(Box::new(Decomposition {
            periods: seasons(periods),
            remainder,
        }))
    }

    #[staticmethod]
    fn arima(
        periods: Vec<usize>,
        order: Option<[usize; 3]>,
        seasonal_order: Option<[usize; 3]>,
        max_models: usize,
        members: usize,
    ) -> PyResult<Self> {
        let ([p, d, q], [sp, sd, sq]) = (
            order.unwrap_or_default(),
            seasonal_order.unwrap_or_default(),
        );
        let within = [p, q, sp, sq]
            .iter()
            .zip(MAX_TERMS)
            .all(|(&count, most)| count <= most);
        require(
            within && d <= 2 && sd <= 1 && p + q + sp + sq < MAX_PARAMETERS,
            "orders go up to (3, 2, 3) and seasonal orders to (2, 1, 2), with 6 terms in all",
        )?;
        require(
            max_models > 0 && (1..=MAX_MEMBERS).contains(&members),
            "max_models must be positive, and members from 1 to 8",
        )?;
        Ok(Self(Box::new(Arima {
            periods: seasons(periods),
            order,
            seasonal_order,
            max_models,
            members,
        })))
    }

    #[staticmethod]
    fn croston(alpha: f64, debiased: bool) -> PyResult<Self> {
        Ok(Self(Box::new(Intermittent::Croston {
            alpha: rate(alpha)?,
            debiased,
        })))
    }

    #[staticmethod]
    fn tsb(alpha: f64, beta: f64) -> PyResult<Self> {
        Ok(Self(Box::new(Intermittent::Tsb {
            alpha: rate(alpha)?,
            beta: rate(beta)?,
        })))
    }

    #[staticmethod]
    fn aggregated(every_level: bool) -> Self {
        Self(Box::new(Intermittent::Aggregated { every_level }))
    }

    /// A row of parameters for each window `y[start:stop]`.
    fn fit<'py>(
        &self,
        py: Python<'py>,
        y: PyReadonlyArray1<'py, f64>,
        starts: Vec<i64>,
        stops: Vec<i64>,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let (model, windows) = (self.0.as_ref(), windows(y.as_slice()?, &starts, &stops)?);
        let fitted = py.detach(|| {
            windows
                .iter()
                .flat_map(|window| local::fit(model, window))
                .collect()
        });
        PyArray1::from_vec(py, fitted).reshape([windows.len(), model.width()])
    }

    /// A forecast for each window, from its row of `fitted`. `reach` is the gap and the horizon.
    fn forecast<'py>(
        &self,
        py: Python<'py>,
        y: PyReadonlyArray1<'py, f64>,
        starts: Vec<i64>,
        stops: Vec<i64>,
        fitted: PyReadonlyArray2<'py, f64>,
        reach: (usize, usize),
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let (model, windows) = (self.0.as_ref(), windows(y.as_slice()?, &starts, &stops)?);
        let ((gap, horizon), width) = (reach, model.width());
        require(
            gap.saturating_add(horizon) <= MAX_REACH,
            "the horizon is too long",
        )?;
        require(
            fitted.as_array().dim() == (windows.len(), width),
            "the fitted parameters do not match the model",
        )?;
        let fitted: Vec<f64> = fitted.as_array().iter().copied().collect();
        let one = |(row, window): (usize, &&[f64])| {
            local::forecast(model, window, &fitted[row * width..][..width], gap, horizon)
        };
        let forecasts = py.detach(|| windows.iter().enumerate().flat_map(one).collect());
        PyArray1::from_vec(py, forecasts).reshape([windows.len(), horizon])
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<LocalModel>()
}
