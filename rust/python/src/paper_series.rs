//! Kernels that clean one series: robust lines, local polynomials and the one-sided trend.

use daphne_kernels::loess::LocalFit;
use daphne_kernels::{hodrick_prescott, robust};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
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

/// The level and the slope at each period. NaN in `y` means missing.
#[pyfunction]
fn one_sided_trend<'py>(
    py: Python<'py>,
    y: Input<'py>,
    smoothness: f64,
) -> PyResult<(Output<'py>, Output<'py>)> {
    if !(smoothness > 0.0 && smoothness.is_finite()) {
        return Err(PyValueError::new_err("smoothness must be positive"));
    }
    let y = y.as_array().to_vec();
    let (level, slope) = py.detach(|| hodrick_prescott::one_sided(&y, smoothness));
    Ok((level.into_pyarray(py), slope.into_pyarray(py)))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(robust_line, module)?)?;
    module.add_function(wrap_pyfunction!(local_polynomial, module)?)?;
    module.add_function(wrap_pyfunction!(one_sided_trend, module)?)
}
