//! What is worked out from scores that are already known: distances, probes and the study.

use daphne_core::graph::{self, Graph};
use daphne_core::history::{History, Status};
use daphne_core::study::{self, Study};
use daphne_core::table::Table;
use numpy::{PyArray2, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::search::chain_array;
use crate::search_arguments::{
    DataError, OptionsArgument, SpaceArgument, StrategyArgument, refuse,
};

/// Step, from, to, distance and count. The first step's edges come from -1.
type EdgeRow = (usize, i64, u32, f64, u32);

#[pyfunction]
fn search_distances(
    py: Python<'_>,
    space: SpaceArgument,
    chains: PyReadonlyArray1<'_, u32>,
    scores: PyReadonlyArray1<'_, f64>,
) -> PyResult<Vec<EdgeRow>> {
    let space = space.build()?;
    let (mut chains, scores, steps) = (
        chains.as_slice()?.to_vec(),
        scores.as_slice()?,
        space.steps(),
    );
    if chains.len() != scores.len() * steps {
        return Err(DataError::new_err(format!(
            "distances needs one score for each chain of {steps} steps"
        )));
    }
    py.detach(|| {
        let mut history = History::new(space, usize::MAX, false);
        for (chain, &score) in chains.chunks_exact_mut(steps).zip(scores) {
            history.space().check("chain", chain).map_err(refuse)?;
            if let Some(trial) = history
                .request(chain)
                .filter(|&trial| history.status(trial) != Status::Complete)
            {
                history.finish(trial, score);
            }
        }
        let graph = Graph::of(&history);
        let rows = graph.edges().into_iter().map(|(edge, count)| {
            let from = if edge.step == 0 {
                -1
            } else {
                i64::from(edge.from)
            };
            (edge.step, from, edge.to, graph.distance(edge), count)
        });
        Ok(rows.collect())
    })
}

#[pyfunction]
fn search_probes(
    py: Python<'_>,
    space: SpaceArgument,
    chain: Vec<u32>,
) -> PyResult<Bound<'_, PyArray2<i64>>> {
    let space = space.build()?;
    space.check("chain", &chain).map_err(refuse)?;
    Ok(chain_array(
        py,
        graph::probes(&space, &chain).iter().map(Vec::as_slice),
        space.steps(),
    ))
}

/// For each searcher, the mean best score, seconds, evaluations and memo hits.
#[pyfunction]
fn search_compare(
    py: Python<'_>,
    space: SpaceArgument,
    searchers: Vec<StrategyArgument>,
    options: OptionsArgument,
    scores: PyReadonlyArray1<'_, f64>,
    seconds: PyReadonlyArray1<'_, f64>,
    repeats: usize,
) -> PyResult<Vec<[f64; 4]>> {
    let space = space.build()?;
    let study = Study {
        space: &space,
        scores: Table::new(space.shape(), scores.as_slice()?).map_err(refuse)?,
        seconds: Table::new(space.shape(), seconds.as_slice()?).map_err(refuse)?,
        options: &options.into(),
        repeats,
    };
    let strategies: Vec<_> = searchers.iter().map(|searcher| searcher.0).collect();
    let summaries = py.detach(|| study.compare(&strategies)).map_err(refuse)?;
    Ok(summaries
        .iter()
        .map(|mean| [mean.best, mean.seconds, mean.evaluations, mean.memo_hits])
        .collect())
}

#[pyfunction]
fn search_pscores(best: Vec<f64>, seconds: Vec<f64>) -> Vec<f64> {
    study::pscores(&best, &seconds)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(search_distances, module)?)?;
    module.add_function(wrap_pyfunction!(search_probes, module)?)?;
    module.add_function(wrap_pyfunction!(search_compare, module)?)?;
    module.add_function(wrap_pyfunction!(search_pscores, module)?)
}
