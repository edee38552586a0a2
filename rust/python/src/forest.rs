//! Forecasts from exported boosted trees.

use daphne_kernels::forest::Forest;
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::{exceptions::PyValueError, prelude::*};

#[pyfunction]
fn forest_sum<'py>(
    x: PyReadonlyArray2<'py, f32>,
    roots: PyReadonlyArray1<'py, i32>,
    feature: PyReadonlyArray1<'py, i32>,
    threshold: PyReadonlyArray1<'py, f64>,
    left: PyReadonlyArray1<'py, i32>,
    right: PyReadonlyArray1<'py, i32>,
    leaves: PyReadonlyArray1<'py, f64>,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let forest = Forest {
        roots: roots.as_slice()?,
        feature: feature.as_slice()?,
        threshold: threshold.as_slice()?,
        left: left.as_slice()?,
        right: right.as_slice()?,
        leaves: leaves.as_slice()?,
    };
    let columns = x.shape()[1];
    if columns == 0 || !x.is_c_contiguous() || !forest.is_sound(columns) {
        return Err(PyValueError::new_err("the trees do not fit the table"));
    }
    let (py, rows) = (x.py(), x.as_slice()?);
    Ok(py.detach(|| forest.predict(rows, columns)).into_pyarray(py))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(forest_sum, module)?)
}
