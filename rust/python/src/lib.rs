//! `daphne._core`: thin bindings. Each module checks its arguments and registers its own functions.

mod columns;
mod faults;
mod forest;
mod local;
mod neighbours;
mod paper_regressors;
mod paper_series;
mod perceptron;
mod search;
mod search_analysis;
mod search_arguments;
mod subset_colony;
mod trailing;

use pyo3::prelude::*;

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    columns::register(module)?;
    faults::register(module)?;
    forest::register(module)?;
    perceptron::register(module)?;
    trailing::register(module)?;
    neighbours::register(module)?;
    local::register(module)?;
    subset_colony::register(module)?;
    search::register(module)?;
    search_analysis::register(module)?;
    paper_regressors::register(module)?;
    paper_series::register(module)?;
    Ok(())
}
