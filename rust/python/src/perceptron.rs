//! Training the default space's network, and forecasting from it.

use daphne_kernels::perceptron::{self, Lessons, Settings, Shape};
use numpy::{
    IntoPyArray, PyArray1, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2,
    PyUntypedArrayMethods,
};
use pyo3::{exceptions::PyValueError, prelude::*};

const MAX_WIDTH: usize = 1 << 14;

fn shape_of<'a, 'py>(
    x: &impl PyUntypedArrayMethods<'py>,
    width: usize,
    gated: &'a [usize],
    has_tails: bool,
    weights: usize,
) -> PyResult<Shape<'a>> {
    let inputs = x.shape()[1];
    let shape = Shape {
        inputs,
        width,
        gated,
        has_tails,
    };
    let fits = x.is_c_contiguous() && inputs > 0 && (1..=MAX_WIDTH).contains(&width);
    if fits && gated.iter().all(|&input| input < inputs) && weights == shape.size() {
        return Ok(shape);
    }
    Err(PyValueError::new_err("the network does not fit the table"))
}

/// `order` has a row for each batch. With no share `beyond` them, there are no tails. Returns the weights.
#[pyfunction]
#[allow(clippy::too_many_arguments)]
fn train_perceptron<'py>(
    x: PyReadonlyArray2<'py, f32>,
    y: PyReadonlyArray1<'py, f32>,
    weight: PyReadonlyArray1<'py, f32>,
    initial: PyReadonlyArray1<'py, f32>,
    width: usize,
    gated: Vec<usize>,
    order: PyReadonlyArray2<'py, u32>,
    jitter: PyReadonlyArray2<'py, f32>,
    kept: PyReadonlyArray2<'py, f32>,
    rate: f32,
    decay: f32,
    absolute: bool,
    beyond: f32,
) -> PyResult<Bound<'py, PyArray1<f32>>> {
    let (shape, rows) = (
        shape_of(&*x, width, &gated, beyond > 0.0, initial.len())?,
        x.shape()[0],
    );
    let lessons = Lessons {
        x: x.as_slice()?,
        y: y.as_slice()?,
        weight: weight.as_slice()?,
        order: order.as_slice()?,
        jitter: jitter.as_slice()?,
        kept: kept.as_slice()?,
    };
    let settings = Settings {
        batch: order.shape()[1],
        rate,
        decay,
        absolute,
        beyond,
    };
    let has_rows = lessons.order.iter().all(|&row| (row as usize) < rows);
    if [y.len(), weight.len()] != [rows; 2] || settings.batch == 0 || !has_rows {
        return Err(PyValueError::new_err(
            "x, y, weight and the batches must have the same rows",
        ));
    }
    let mut weights = initial.to_vec()?;
    x.py()
        .detach(|| perceptron::train(&shape, &mut weights, &lessons, &settings));
    Ok(weights.into_pyarray(x.py()))
}

type Outputs<'py> = Bound<'py, PyArray1<f64>>;

/// The forecasts, and each row's two tails if there are any.
#[pyfunction]
fn perceptron_output<'py>(
    x: PyReadonlyArray2<'py, f64>,
    weights: PyReadonlyArray1<'py, f64>,
    width: usize,
    gated: Vec<usize>,
    has_tails: bool,
) -> PyResult<(Outputs<'py>, Outputs<'py>)> {
    let shape = shape_of(&*x, width, &gated, has_tails, weights.len())?;
    let (py, rows, weights) = (x.py(), x.as_slice()?, weights.as_slice()?);
    let (outputs, tails) = py.detach(|| perceptron::predict(&shape, weights, rows));
    Ok((outputs.into_pyarray(py), tails.into_pyarray(py)))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(train_perceptron, module)?)?;
    module.add_function(wrap_pyfunction!(perceptron_output, module)?)
}
