//! Kernels that clean one series: robust lines, local polynomials and the one-sided trend.

use daphne_kernels::loess::LocalFit;
use daphne_kernels::{hodrick_prescott, robust};
use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

type Input<'py> = PyReadonlyArray1<'py, f64>;
type Output<'py> = Bound<'py, PyArray1<f64>>;

fn points(time: &Input, y: &Input) -> PyResult<(Vec<f64>, Vec<f64>)> {
    let (time, y) = (time.as_array().to_vec(), y.as_array().to_vec());
    let finite = time.iter().chain(&y).all(|value| value.is_finite());
    if time.len() != y.len() || !finite || !time.is_sorted_by(|a, b| a < b) {
        return Err(PyValueError::new_err(
            "each finite value needs a time, and times must ascend",
        ));
    }
    Ok((time, y))
}

/// The level at time 0, the slope, the scale and the leverage-adjusted residuals.
#[pyfunction]
fn robust_line<'py>(
    py: Python<'py>,
    time: Input<'py>,
    y: Input<'py>,
    weights: &str,
) -> PyResult<(f64, f64, f64, Output<'py>)> {
    let (time, y) = points(&time, &y)?;
    let weighting = robust::Weighting::named(weights)
        .ok_or_else(|| PyValueError::new_err(format!("no robust weights are named {weights:?}")))?;
    if y.len() < 3 {
        return Err(PyValueError::new_err("a robust line needs three values"));
    }
    let line = py.detach(|| robust::robust_line(&time, &y, weighting));
    Ok((
        line.level,
        line.slope,
        line.scale,
        line.adjusted.into_pyarray(py),
    ))
}

#[pyfunction]
fn local_polynomial<'py>(
    py: Python<'py>,
    time: Input<'py>,
    y: Input<'py>,
    span: usize,
    degree: usize,
    tricube: bool,
    passes: usize,
) -> PyResult<Output<'py>> {
    let (time, y) = points(&time, &y)?;
    if span == 0 || !(1..=2).contains(&degree) {
        return Err(PyValueError::new_err(
            "span must be positive, and degree 1 or 2",
        ));
    }
    let fit = LocalFit {
        span,
        degree,
        tricube,
        passes,
    };
    Ok(py.detach(|| fit.smooth(&time, &y)).into_pyarray(py))
}

fn check_smoothness(smoothness: f64) -> PyResult<()> {
    if smoothness > 0.0 && smoothness.is_finite() {
        return Ok(());
    }
    Err(PyValueError::new_err("smoothness must be positive"))
}

/// Each value less the trend that earlier ones point to. NaN means missing.
#[pyfunction]
fn one_sided_cycle<'py>(py: Python<'py>, y: Input<'py>, smoothness: f64) -> PyResult<Output<'py>> {
    check_smoothness(smoothness)?;
    let y = y.as_array().to_vec();
    Ok(py
        .detach(|| hodrick_prescott::cycle(&y, smoothness))
        .into_pyarray(py))
}

/// Adds the trend back to forecasts of the cycle, which have a row for each origin.
#[pyfunction]
fn restore_one_sided<'py>(
    py: Python<'py>,
    y: Input<'py>,
    smoothness: f64,
    origins: Vec<usize>,
    gap: usize,
    forecasts: PyReadonlyArray2<'py, f64>,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    check_smoothness(smoothness)?;
    let y = y.as_array().to_vec();
    let mut forecasts = forecasts.as_array().as_standard_layout().into_owned();
    let inside = origins.iter().all(|&origin| origin < y.len());
    if !inside || !origins.is_sorted() || origins.len() != forecasts.nrows() {
        return Err(PyValueError::new_err(
            "each row of forecasts needs an origin in y, and origins must ascend",
        ));
    }
    let values = forecasts.as_slice_mut().unwrap_or_default();
    py.detach(|| hodrick_prescott::restore(&y, smoothness, &origins, gap, values));
    Ok(forecasts.into_pyarray(py))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(robust_line, module)?)?;
    module.add_function(wrap_pyfunction!(local_polynomial, module)?)?;
    module.add_function(wrap_pyfunction!(one_sided_cycle, module)?)?;
    module.add_function(wrap_pyfunction!(restore_one_sided, module)?)
}
