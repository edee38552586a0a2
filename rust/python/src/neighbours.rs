//! Nearest rows and nearest windows.

use daphne_kernels::neighbours::{continue_by_windows, neighbour_mean};
use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

const MAX_STEPS: usize = 1_000_000;

/// For each row of `queries`, the weighted mean target of the `k` nearest rows of `stored`.
#[pyfunction]
fn neighbour_means<'py>(
    py: Python<'py>,
    stored: PyReadonlyArray2<'py, f32>,
    targets: PyReadonlyArray1<'py, f64>,
    weights: PyReadonlyArray1<'py, f64>,
    queries: PyReadonlyArray2<'py, f32>,
    k: usize,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let (stored, queries) = (stored.as_array(), queries.as_array());
    let (targets, weights) = (targets.as_array().to_vec(), weights.as_array().to_vec());
    let (rows, columns) = stored.dim();
    if targets.len() != rows || weights.len() != rows || queries.ncols() != columns {
        return Err(PyValueError::new_err(
            "the stored rows, targets, weights and queries differ in shape",
        ));
    }
    if rows.min(columns).min(k) == 0 {
        return Err(PyValueError::new_err(
            "at least one row, one column and one neighbour are needed",
        ));
    }
    let by_column: Vec<f32> = stored.t().iter().copied().collect();
    let queries: Vec<f32> = queries.iter().copied().collect();
    let means = py.detach(|| {
        queries
            .chunks_exact(columns)
            .map(|query| neighbour_mean(&by_column, &targets, &weights, query, k))
            .collect()
    });
    Ok(PyArray1::from_vec(py, means))
}

/// `steps` forecasts from each history `values[start:stop]`, one history after another.
#[pyfunction]
fn nearest_window_forecasts<'py>(
    py: Python<'py>,
    values: PyReadonlyArray1<'py, f64>,
    histories: Vec<(usize, usize)>,
    window: usize,
    k: usize,
    steps: usize,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let values = values.as_array().to_vec();
    if histories
        .iter()
        .any(|&(start, stop)| start > stop || stop > values.len())
    {
        return Err(PyValueError::new_err("a history lies outside the values"));
    }
    if window.min(k) == 0 || steps > MAX_STEPS {
        return Err(PyValueError::new_err(format!(
            "window and k must be at least 1, and steps at most {MAX_STEPS}"
        )));
    }
    let forecasts = py.detach(|| {
        histories
            .iter()
            .flat_map(|&(start, stop)| continue_by_windows(&values[start..stop], window, k, steps))
            .collect()
    });
    Ok(PyArray1::from_vec(py, forecasts))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(neighbour_means, module)?)?;
    module.add_function(wrap_pyfunction!(nearest_window_forecasts, module)?)
}
