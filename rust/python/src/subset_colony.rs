//! The ant colony that selects features.

use daphne_core::subset_colony::{Settings, search};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// The trails take eight bytes for each pair of features.
const MAX_FEATURES: usize = 2_000;
const MAX_ANTS: usize = 10_000;
const MAX_EXPONENT: f64 = 20.0;

/// The fittest distinct subsets of features with their fitness, best first.
#[pyfunction]
#[pyo3(signature = (gains, *, ants, alpha, beta, evaporation, max_generations, patience, keep, seed))]
#[allow(clippy::too_many_arguments)]
fn colony_subsets(
    py: Python<'_>,
    gains: Vec<f64>,
    ants: usize,
    alpha: f64,
    beta: f64,
    evaporation: f64,
    max_generations: usize,
    patience: usize,
    keep: usize,
    seed: u64,
) -> PyResult<Vec<(Vec<usize>, f64)>> {
    let require = |holds: bool, message: String| {
        if holds {
            Ok(())
        } else {
            Err(PyValueError::new_err(message))
        }
    };
    require(
        (1..=MAX_FEATURES).contains(&gains.len()),
        format!(
            "the colony takes 1 to {MAX_FEATURES} features, not {}",
            gains.len()
        ),
    )?;
    require(
        gains.iter().all(|gain| gain.is_finite() && *gain >= 0.0),
        "gains must be finite and not negative".into(),
    )?;
    require(
        (1..=MAX_ANTS).contains(&ants),
        format!("ants must be from 1 to {MAX_ANTS}"),
    )?;
    require(
        [alpha, beta]
            .iter()
            .all(|exponent| (0.0..=MAX_EXPONENT).contains(exponent)),
        format!("alpha and beta must be from 0 to {MAX_EXPONENT}"),
    )?;
    require(
        (0.0..=1.0).contains(&evaporation),
        "evaporation must be from 0 to 1".into(),
    )?;
    require(
        max_generations.min(patience).min(keep) > 0,
        "max_generations, patience and keep must be at least 1".into(),
    )?;
    let settings = Settings {
        ants,
        alpha,
        beta,
        evaporation,
        max_generations,
        patience,
        keep,
        seed,
    };
    let subsets = py.detach(|| search(&gains, &settings));
    Ok(subsets
        .into_iter()
        .map(|subset| (subset.features, subset.fitness))
        .collect())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(colony_subsets, module)?)
}
