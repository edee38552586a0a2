//! Trailing statistics over series laid end to end.

use daphne_kernels::trailing::{self, Window};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::{exceptions::PyValueError, prelude::*};

const MAX_COUNT: usize = 1 << 26;

#[pyfunction]
fn trailing_statistic<'py>(
    statistic: &str,
    values: PyReadonlyArray1<'py, f64>,
    offsets: PyReadonlyArray1<'py, i64>,
    starts: PyReadonlyArray1<'py, i64>,
    count: usize,
    stride: usize,
    decay: f64,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let py = values.py();
    let (values, offsets, starts) = (values.as_slice()?, offsets.as_slice()?, starts.as_slice()?);
    let spans_values = offsets.len() == starts.len() + 1
        && offsets[0] == 0
        && offsets.is_sorted()
        && offsets[starts.len()] == values.len() as i64;
    if !spans_values || !(1..=MAX_COUNT).contains(&count) || !(1..=MAX_COUNT).contains(&stride) {
        return Err(PyValueError::new_err(
            "the offsets or the window do not fit the values",
        ));
    }
    let window = Window { count, stride };
    let mut out = vec![0.0; values.len()];
    py.detach(|| {
        for (bounds, &start) in offsets.windows(2).zip(starts) {
            let rows = bounds[0] as usize..bounds[1] as usize;
            let (values, out) = (&values[rows.clone()], &mut out[rows]);
            match statistic {
                "mean" => trailing::mean(values, start, window, decay, out),
                "median" => trailing::median(values, window, out),
                "last" => trailing::last(values, window, out),
                _ => return Err(PyValueError::new_err(format!("no statistic {statistic:?}"))),
            }
        }
        Ok(())
    })?;
    Ok(out.into_pyarray(py))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(trailing_statistic, module)?)
}
