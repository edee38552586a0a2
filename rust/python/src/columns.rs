//! Standardising the columns of a table, which comes with a row for each of them.

use daphne_kernels::columns;
use num_traits::{AsPrimitive, Float};
use numpy::{Element, PyReadonlyArray2, PyReadwriteArray2, PyUntypedArrayMethods};
use pyo3::{exceptions::PyValueError, prelude::*};

#[derive(FromPyObject)]
enum Columns<'py> {
    Single(PyReadonlyArray2<'py, f32>),
    Double(PyReadonlyArray2<'py, f64>),
}

#[derive(FromPyObject)]
enum Rows<'py> {
    Single(PyReadwriteArray2<'py, f32>),
    Double(PyReadwriteArray2<'py, f64>),
}

fn split<'a, T: Element>(table: &'a PyReadonlyArray2<T>) -> PyResult<Vec<&'a [T]>> {
    if !table.is_c_contiguous() || table.shape()[1] == 0 {
        return Err(PyValueError::new_err(
            "the columns must be contiguous and not empty",
        ));
    }
    Ok(table.as_slice()?.chunks_exact(table.shape()[1]).collect())
}

#[pyfunction]
fn summarise_columns(table: Columns) -> PyResult<Vec<[f64; 4]>> {
    Ok(match &table {
        Columns::Single(table) => split(table)?.into_iter().map(columns::summary).collect(),
        Columns::Double(table) => split(table)?.into_iter().map(columns::summary).collect(),
    })
}

#[pyfunction]
fn standardise_columns(
    table: Columns,
    used: Vec<usize>,
    scales: Vec<[f64; 4]>,
    out: Rows,
) -> PyResult<()> {
    match (&table, out) {
        (Columns::Single(table), Rows::Single(out)) => fill(&split(table)?, &used, &scales, out),
        (Columns::Single(table), Rows::Double(out)) => fill(&split(table)?, &used, &scales, out),
        (Columns::Double(table), Rows::Single(out)) => fill(&split(table)?, &used, &scales, out),
        (Columns::Double(table), Rows::Double(out)) => fill(&split(table)?, &used, &scales, out),
    }
}

fn fill<T: AsPrimitive<U>, U: Element + Float + 'static>(
    table: &[&[T]],
    used: &[usize],
    scales: &[[f64; 4]],
    mut out: PyReadwriteArray2<U>,
) -> PyResult<()>
where
    f64: AsPrimitive<U>,
{
    let chosen: Vec<&[T]> = used
        .iter()
        .filter_map(|&at| table.get(at).copied())
        .collect();
    let fits = out.is_c_contiguous()
        && [chosen.len(), scales.len(), out.shape()[1].wrapping_sub(1)] == [used.len(); 3];
    if !fits || chosen.iter().any(|column| column.len() != out.shape()[0]) {
        return Err(PyValueError::new_err("the scales do not fit the table"));
    }
    let scales: Vec<[U; 4]> = scales
        .iter()
        .map(|scale| scale.map(AsPrimitive::as_))
        .collect();
    columns::standardise(&chosen, &scales, out.as_slice_mut()?);
    Ok(())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(summarise_columns, module)?)?;
    module.add_function(wrap_pyfunction!(standardise_columns, module)?)
}
