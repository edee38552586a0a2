//! Trailing statistics over series laid end to end.

use std::ops::Range;

use daphne_kernels::trailing::{self, Window};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::{exceptions::PyValueError, prelude::*};

const MAX_COUNT: usize = 1 << 26;

/// The statistic at every row, or only at the rows `at`, which spares the work far from them.
#[pyfunction]
fn trailing_statistic<'py>(
    statistic: &str,
    values: PyReadonlyArray1<'py, f64>,
    offsets: PyReadonlyArray1<'py, i64>,
    starts: PyReadonlyArray1<'py, i64>,
    window: (usize, usize),
    decay: f64,
    at: Option<PyReadonlyArray1<'py, i64>>,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let (py, (count, stride)) = (values.py(), window);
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
    let at = at.as_ref().map(|rows| rows.as_slice()).transpose()?;
    let spans = match at {
        None => offsets.windows(2).map(|ends| ends[0]..ends[1]).collect(),
        Some(at) => spans_behind(at, offsets, ((count - 1) * stride) as i64)?,
    };
    let window = Window { count, stride };
    let mut out = vec![0.0; values.len()];
    py.detach(|| {
        for ((span, &start), &offset) in spans.iter().zip(starts).zip(offsets) {
            if span.is_empty() {
                continue;
            }
            let (rows, start) = (
                span.start as usize..span.end as usize,
                start.wrapping_add(span.start - offset),
            );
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
    if let Some(at) = at {
        out = at.iter().map(|&row| out[row as usize]).collect();
    }
    Ok(out.into_pyarray(py))
}

/// For each series, the rows from `reach` before the first of its rows in `at` to the last of them.
fn spans_behind(at: &[i64], offsets: &[i64], reach: i64) -> PyResult<Vec<Range<i64>>> {
    let mut spans: Vec<_> = offsets.windows(2).map(|ends| ends[1]..ends[0]).collect();
    let mut series = 0;
    for run in at.chunk_by(|a, b| a == b) {
        let row = run[0];
        if !(0..offsets[spans.len()]).contains(&row) {
            return Err(PyValueError::new_err("a row is outside the values"));
        }
        if !(offsets[series]..offsets[series + 1]).contains(&row) {
            series = offsets.partition_point(|&offset| offset <= row) - 1;
        }
        let span = &mut spans[series];
        *span = span.start.min(offsets[series].max(row - reach))..span.end.max(row + 1);
    }
    Ok(spans)
}

/// Each run of one group, with its gaps filled and its passing changes of under `wavering` left out.
#[pyfunction]
fn held_values<'py>(
    values: PyReadonlyArray1<'py, f64>,
    groups: PyReadonlyArray1<'py, i64>,
    wavering: f64,
    repeats: usize,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let (mut held, groups) = (values.as_array().to_vec(), groups.as_slice()?);
    if groups.len() != held.len() {
        return Err(PyValueError::new_err("each value needs a group"));
    }
    let mut start = 0;
    for group in groups.chunk_by(|a, b| a == b) {
        trailing::hold(&mut held[start..start + group.len()], wavering, repeats);
        start += group.len();
    }
    Ok(held.into_pyarray(values.py()))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(held_values, module)?)?;
    module.add_function(wrap_pyfunction!(trailing_statistic, module)?)
}
