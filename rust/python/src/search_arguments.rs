//! The search's arguments, read from the dictionaries that `daphne.search` builds.

use daphne_core::colony::ColonySettings;
use daphne_core::error::InvalidInput;
use daphne_core::genetic::{Crossover, GeneticSettings, Selection};
use daphne_core::guided::GuidedSettings;
use daphne_core::search::{Options, Strategy};
use daphne_core::space::Space;
use daphne_core::stopping::StoppingRules;
use pyo3::prelude::*;

pyo3::import_exception!(daphne.errors, DataError);

pub fn refuse(error: InvalidInput) -> PyErr {
    DataError::new_err(error.0)
}

#[derive(FromPyObject)]
pub struct SpaceArgument {
    shape: Vec<u32>,
    baseline: Option<Vec<u32>>,
    ignores: Option<Vec<Vec<usize>>>,
    costs: Option<Vec<Vec<f64>>>,
}

impl SpaceArgument {
    pub fn build(self) -> PyResult<Space> {
        let mut space = Space::new(&self.shape).map_err(refuse)?;
        if let Some(baseline) = self.baseline {
            space = space.with_baseline(&baseline).map_err(refuse)?;
        }
        if let Some(ignores) = self.ignores {
            space = space.with_ignores(ignores).map_err(refuse)?;
        }
        if let Some(costs) = self.costs {
            space = space.with_costs(costs).map_err(refuse)?;
        }
        Ok(space)
    }
}

#[derive(FromPyObject)]
pub struct OptionsArgument {
    max_evals: Option<usize>,
    seed: u64,
    starts: Vec<Vec<u32>>,
    varied: Option<Vec<usize>>,
    stages: usize,
    batch_size: Option<usize>,
    unit_range: bool,
}

impl From<OptionsArgument> for Options {
    fn from(argument: OptionsArgument) -> Self {
        let OptionsArgument {
            max_evals,
            seed,
            starts,
            varied,
            stages,
            batch_size,
            unit_range,
        } = argument;
        Self {
            max_evals,
            seed,
            starts,
            varied,
            stages,
            batch_size,
            unit_range,
        }
    }
}

/// A searcher object of `daphne.search`.
pub struct StrategyArgument(pub Strategy);

fn setting<'py, T: FromPyObjectOwned<'py>>(
    searcher: &Bound<'py, PyAny>,
    name: &str,
) -> PyResult<T> {
    let value = searcher.getattr(name)?;
    value
        .extract()
        .map_err(|_| DataError::new_err(format!("{name} cannot be {value:?}")))
}

fn choice<T: Copy>(searcher: &Bound<'_, PyAny>, name: &str, choices: &[(&str, T)]) -> PyResult<T> {
    let value = searcher.getattr(name)?.str()?.to_string();
    choices
        .iter()
        .find(|(label, _)| *label == value)
        .map(|&(_, choice)| choice)
        .ok_or_else(|| {
            let labels: Vec<_> = choices.iter().map(|(label, _)| *label).collect();
            DataError::new_err(format!(
                "{name} must be one of {}, got {value}",
                labels.join(", ")
            ))
        })
}

fn stopping(searcher: &Bound<'_, PyAny>) -> PyResult<StoppingRules> {
    Ok(StoppingRules {
        max_iterations: setting(searcher, "max_iterations")?,
        tolerance: setting(searcher, "tolerance")?,
    })
}

fn colony(searcher: &Bound<'_, PyAny>, beta: f64, survey: bool) -> PyResult<Strategy> {
    Ok(Strategy::Colony(ColonySettings {
        ants: setting(searcher, "ants")?,
        alpha: setting(searcher, "alpha")?,
        beta,
        rho: setting(searcher, "rho")?,
        survey,
        stopping: stopping(searcher)?,
    }))
}

fn genetic(searcher: &Bound<'_, PyAny>, crossover: Crossover, survey: bool) -> PyResult<Strategy> {
    let tournament = Selection::DoubleTournament(setting(searcher, "tournament_size")?);
    let selections = [
        ("tournament", tournament),
        ("roulette", Selection::Roulette),
        ("rank", Selection::Rank),
    ];
    Ok(Strategy::Genetic(GeneticSettings {
        population: setting(searcher, "population")?,
        crossover,
        crossover_rate: setting(searcher, "crossover_rate")?,
        mutation_rate: setting(searcher, "mutation_rate")?,
        selection: choice(searcher, "selection", &selections)?,
        survey,
        stopping: stopping(searcher)?,
    }))
}

impl<'py> FromPyObject<'_, 'py> for StrategyArgument {
    type Error = PyErr;

    fn extract(searcher: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let searcher = &*searcher;
        let strategy = match setting::<String>(searcher, "name")?.as_str() {
            "guided" => Strategy::Guided(GuidedSettings {
                exploration: setting(searcher, "exploration")?,
                thrift: setting(searcher, "thrift")?,
                race: setting(searcher, "race")?,
            }),
            "daphne-aco" => colony(
                searcher,
                setting(searcher, "beta")?,
                setting(searcher, "survey")?,
            )?,
            "aco" => colony(searcher, 0.0, false)?,
            "daphne-ga" => {
                let methods = [
                    ("1", Crossover::ExchangeBad),
                    ("2", Crossover::PassGood),
                    ("3", Crossover::Combined),
                ];
                genetic(
                    searcher,
                    choice(searcher, "method", &methods)?,
                    setting(searcher, "survey")?,
                )?
            }
            "ga" => {
                let crossovers = [
                    ("uniform", Crossover::Uniform),
                    ("double-point", Crossover::DoublePoint),
                ];
                genetic(searcher, choice(searcher, "crossover", &crossovers)?, false)?
            }
            "random" => Strategy::Random,
            "exhaustive" => Strategy::Exhaustive,
            other => return Err(DataError::new_err(format!("unknown searcher {other:?}"))),
        };
        Ok(Self(strategy))
    }
}
