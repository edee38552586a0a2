//! Kernels of the feed-forward network, the general regression network and MARS.

use daphne_kernels::{grnn, marquardt, mars};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

type Vector<'py> = PyReadonlyArray1<'py, f64>;
type Matrix<'py> = PyReadonlyArray2<'py, f64>;
type Output<'py> = Bound<'py, PyArray1<f64>>;

/// The normal equations of this many weights take 200 MB.
const MAX_WEIGHTS: usize = 5000;

fn require(condition: bool, message: &'static str) -> PyResult<()> {
    condition
        .then_some(())
        .ok_or_else(|| PyValueError::new_err(message))
}

/// Checks a regression problem, and returns its target and weights.
fn targets(x: &Matrix, y: &Vector, weight: &Vector) -> PyResult<(Vec<f64>, Vec<f64>)> {
    let (x, y, weight) = (
        x.as_array(),
        y.as_array().to_vec(),
        weight.as_array().to_vec(),
    );
    require(
        x.nrows() == y.len() && y.len() == weight.len(),
        "x, y and weight must have the same rows",
    )?;
    require(
        x.iter().chain(&y).chain(&weight).all(|v| v.is_finite()),
        "x, y and weight must be finite",
    )?;
    require(
        weight.iter().all(|&w| w >= 0.0) && weight.iter().any(|&w| w > 0.0),
        "some weight must be positive, and none negative",
    )?;
    Ok((y, weight))
}

/// Trains from the weights `start`, holding the last `held` rows out. Returns weights and epochs.
#[pyfunction]
#[allow(clippy::too_many_arguments)]
fn train_marquardt<'py>(
    py: Python<'py>,
    x: Matrix<'py>,
    y: Vector<'py>,
    weight: Vector<'py>,
    start: Vector<'py>,
    held: usize,
    damping: f32,
    epochs: usize,
    patience: usize,
) -> PyResult<(Output<'py>, usize)> {
    let (y, weight) = targets(&x, &y, &weight)?;
    let inputs = x.as_array().ncols();
    let start: Vec<f32> = start.as_array().iter().map(|&w| w as f32).collect();
    require(
        start.len() % (inputs + 2) == 1,
        "start must hold inputs + 2 weights for each unit, and a bias",
    )?;
    require(
        start.len() <= MAX_WEIGHTS,
        "the network has over 5000 weights",
    )?;
    require(held < y.len(), "some rows must be left to train on")?;
    let x: Vec<f64> = x.as_array().iter().copied().collect();
    let schedule = marquardt::Schedule {
        damping,
        epochs,
        patience,
    };
    let (weights, epochs) = py.detach(|| {
        let sample = |from: usize, to: usize| {
            marquardt::Sample::new(&x[from * inputs..], inputs, &y[from..to], &weight[from..to])
        };
        let cut = y.len() - held;
        marquardt::train(&sample(0, cut), &sample(cut, y.len()), start, &schedule)
    });
    let weights: Vec<f64> = weights.into_iter().map(f64::from).collect();
    Ok((weights.into_pyarray(py), epochs))
}

/// For each row of `scores`, the mean of `y` weighted by `exp(score + offset)`.
#[pyfunction]
fn softmax_means<'py>(
    py: Python<'py>,
    scores: Matrix<'py>,
    offsets: Vector<'py>,
    y: Vector<'py>,
) -> PyResult<Output<'py>> {
    let (offsets, y) = (offsets.as_array().to_vec(), y.as_array().to_vec());
    let scores = scores.as_array();
    require(
        !y.is_empty() && scores.ncols() == y.len() && offsets.len() == y.len(),
        "each column of scores needs an offset and a value",
    )?;
    let scores = scores.as_standard_layout();
    let scores = scores.as_slice().unwrap_or_default();
    let means = py.detach(|| grnn::softmax_means(scores, &offsets, &y));
    Ok(means.into_pyarray(py))
}

/// A term's parent, variable, knot and sign.
type Term = (usize, usize, f64, i8);

/// The forward pass's terms, and coefficients for the intercept and for each of them.
#[pyfunction]
fn fit_mars<'py>(
    py: Python<'py>,
    x: Matrix<'py>,
    y: Vector<'py>,
    weight: Vector<'py>,
    max_terms: usize,
    degree: usize,
    penalty: f64,
) -> PyResult<(Vec<Term>, Output<'py>)> {
    let (y, weight) = targets(&x, &y, &weight)?;
    require(
        max_terms > 0 && degree > 0 && penalty >= 0.0,
        "max_terms and degree must be positive, and penalty not negative",
    )?;
    let columns: Vec<f64> = x.as_array().t().iter().copied().collect();
    let settings = mars::Settings {
        max_terms,
        degree,
        penalty,
    };
    let splines = py.detach(|| mars::fit(&columns, &y, &weight, &settings));
    let terms = splines.terms.iter();
    let terms = terms.map(|term| (term.parent, term.variable, term.knot, term.sign));
    Ok((terms.collect(), splines.coefficients.into_pyarray(py)))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(train_marquardt, module)?)?;
    module.add_function(wrap_pyfunction!(softmax_means, module)?)?;
    module.add_function(wrap_pyfunction!(fit_mars, module)?)
}
