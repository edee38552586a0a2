//! A search, driven by Rust or by hand.

use daphne_core::history::{History, Trial};
use daphne_core::search::{Evaluator, Search};
use daphne_core::table::Table;
use numpy::ndarray::Array2;
use numpy::{
    AllowTypeChange, Element, IntoPyArray, PyArray1, PyArray2, PyArrayLikeDyn, PyReadonlyArray1,
    PyUntypedArrayMethods,
};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::search_arguments::{
    DataError, OptionsArgument, SpaceArgument, StrategyArgument, refuse,
};

/// How many batches run on a table between two checks for Ctrl-C.
const BATCHES_PER_SIGNAL_CHECK: u32 = 256;

pub fn chain_array<'py, 'a>(
    py: Python<'py>,
    chains: impl Iterator<Item = &'a [u32]>,
    steps: usize,
) -> Bound<'py, PyArray2<i64>> {
    let mut methods = Vec::with_capacity(chains.size_hint().0 * steps);
    chains.for_each(|chain| methods.extend(chain.iter().map(|&method| i64::from(method))));
    Array2::from_shape_vec((methods.len() / steps, steps), methods)
        .expect("whole chains")
        .into_pyarray(py)
}

struct Callback<'a, 'py> {
    objective: &'a Bound<'py, PyAny>,
    steps: usize,
    batched: bool,
    staged: bool,
}

impl Evaluator for Callback<'_, '_> {
    type Error = PyErr;

    fn evaluate(&mut self, chains: &[u32], stage: usize, scores: &mut Vec<f64>) -> PyResult<()> {
        let py = self.objective.py();
        let chains = chains.chunks_exact(self.steps);
        py.check_signals()?;
        if !self.batched {
            for chain in chains {
                let answer = self.objective.call1((PyTuple::new(py, chain)?,))?;
                let wrong = |_| {
                    DataError::new_err(format!(
                        "the objective must return a number, got {answer:?}"
                    ))
                };
                scores.push(answer.extract().map_err(wrong)?);
            }
            return Ok(());
        }
        let count = chains.len();
        let array = chain_array(py, chains, self.steps);
        let answer = if self.staged {
            self.objective.call1((array, stage))
        } else {
            self.objective.call1((array,))
        }?;
        match answer.extract::<PyArrayLikeDyn<f64, AllowTypeChange>>() {
            Ok(values) if values.shape() == [count] => scores.extend(values.as_array()),
            _ => {
                let message = format!(
                    "a batched objective must return {count} scores for {count} chains, got {answer:?}"
                );
                return Err(DataError::new_err(message));
            }
        }
        Ok(())
    }
}

struct InterruptibleTable<'a> {
    table: Table<'a>,
    batches: u32,
}

impl Evaluator for InterruptibleTable<'_> {
    type Error = PyErr;

    fn evaluate(&mut self, chains: &[u32], stage: usize, scores: &mut Vec<f64>) -> PyResult<()> {
        let Ok(()) = self.table.evaluate(chains, stage, scores);
        self.batches = (self.batches + 1) % BATCHES_PER_SIGNAL_CHECK;
        if self.batches == 0 {
            Python::attach(|py| py.check_signals())
        } else {
            Ok(())
        }
    }
}

type Columns<'py> = (
    Bound<'py, PyAny>,
    Bound<'py, PyArray1<f64>>,
    Bound<'py, PyArray1<u8>>,
    Bound<'py, PyArray1<bool>>,
);

#[pyclass(name = "Search", module = "daphne._core")]
struct PySearch(Search);

impl PySearch {
    fn history(&self) -> &History {
        self.0.history()
    }

    fn chains_of<'py>(&self, py: Python<'py>, trials: &[usize]) -> Bound<'py, PyArray2<i64>> {
        let history = self.history();
        chain_array(
            py,
            trials.iter().map(|&trial| history.chain(trial)),
            history.space().steps(),
        )
    }

    fn methods<'py, T: Element>(
        &self,
        py: Python<'py>,
        convert: impl Fn(u32) -> T,
    ) -> Bound<'py, PyArray1<T>> {
        let (history, steps) = (self.history(), self.history().space().steps());
        let mut methods = Vec::with_capacity(history.len() * steps);
        for run in self.0.told() {
            let chains = &history.chains_from(run.start)[..run.len() * steps];
            methods.extend(chains.iter().map(|&method| convert(method)));
        }
        methods.into_pyarray(py)
    }

    fn column<'py, T: Element>(
        &self,
        py: Python<'py>,
        value: impl Fn(Trial) -> T,
    ) -> Bound<'py, PyArray1<T>> {
        let mut values = Vec::with_capacity(self.history().len());
        self.0.told().for_each(|run| values.extend(run.map(&value)));
        values.into_pyarray(py)
    }
}

#[pymethods]
impl PySearch {
    #[new]
    fn new(
        space: SpaceArgument,
        searcher: StrategyArgument,
        options: OptionsArgument,
    ) -> PyResult<Self> {
        Search::new(space.build()?, searcher.0, &options.into())
            .map(Self)
            .map_err(refuse)
    }

    fn run(&mut self, objective: &Bound<'_, PyAny>, batched: bool) -> PyResult<()> {
        let (steps, staged) = (self.history().space().steps(), self.0.last_stage() > 0);
        self.0
            .run(&mut Callback {
                objective,
                steps,
                batched,
                staged,
            })
            .map(drop)
    }

    fn run_table(&mut self, py: Python<'_>, scores: PyReadonlyArray1<'_, f64>) -> PyResult<()> {
        let shape = self.history().space().shape().to_vec();
        let table = Table::new(&shape, scores.as_slice()?).map_err(refuse)?;
        py.detach(|| self.0.run(&mut InterruptibleTable { table, batches: 0 }))
            .map(drop)
    }

    fn ask<'py>(&mut self, py: Python<'py>) -> Bound<'py, PyArray2<i64>> {
        let trials = py.detach(|| self.0.ask());
        self.chains_of(py, &trials)
    }

    /// Records all of the outcomes or, if one is refused, none.
    fn tell(
        &mut self,
        chains: Vec<Vec<u32>>,
        scores: Option<Vec<f64>>,
        stage: Option<usize>,
        dropped: bool,
    ) -> PyResult<()> {
        let trials = chains
            .iter()
            .map(|chain| self.0.open_trial(chain))
            .collect::<Result<Vec<_>, _>>()
            .map_err(refuse)?;
        let last_stage = self.0.last_stage();
        let stage = stage.unwrap_or(last_stage);
        if stage > last_stage {
            return Err(DataError::new_err(format!(
                "stage must be from 0 to {last_stage}, got {stage}"
            )));
        }
        if trials
            .iter()
            .collect::<std::collections::HashSet<_>>()
            .len()
            < trials.len()
        {
            return Err(DataError::new_err("chains holds the same chain twice"));
        }
        if scores
            .as_ref()
            .map_or(!dropped, |scores| scores.len() != trials.len())
        {
            return Err(DataError::new_err(format!(
                "tell needs one score for each of the {} chains",
                trials.len()
            )));
        }
        for (index, &trial) in trials.iter().enumerate() {
            match (scores.as_ref().map(|scores| scores[index]), dropped) {
                (Some(score), false) => self.0.tell(trial, stage, score),
                (Some(score), true) => self.0.drop_trial_at(trial, stage, score),
                (None, _) => self.0.drop_trial(trial),
            }
        }
        Ok(())
    }

    fn hopeless<'py>(&self, py: Python<'py>, stage: usize) -> Bound<'py, PyArray2<i64>> {
        self.chains_of(py, &self.0.hopeless(stage))
    }

    /// The chains, scores, status codes and probe flags of the trials that have been told anything.
    /// The chains lie end to end, in bytes if they fit: fresh memory is much of a fast run's time.
    fn trials<'py>(&self, py: Python<'py>) -> Columns<'py> {
        let history = self.history();
        let fits_a_byte = history.space().shape().iter().all(|&size| size <= 256);
        (
            match fits_a_byte {
                true => self.methods(py, |method| method as u8).into_any(),
                false => self.methods(py, |method| method).into_any(),
            },
            self.column(py, |trial| history.score(trial)),
            self.column(py, |trial| history.status(trial) as u8),
            self.column(py, |trial| history.is_probe(trial)),
        )
    }

    #[getter]
    fn best(&self) -> Option<(Vec<u32>, f64)> {
        let history = self.history();
        history
            .best()
            .map(|trial| (history.chain(trial).to_vec(), history.score(trial)))
    }

    #[getter]
    fn evaluations(&self) -> usize {
        self.0.told().map(|run| run.len()).sum()
    }

    #[getter]
    fn memo_hits(&self) -> u64 {
        self.history().memo_hits()
    }

    #[getter]
    fn stopped(&self) -> Option<&'static str> {
        self.0.stopped().map(|stopped| stopped.name())
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PySearch>()
}
