//! The paper's experiment: many runs on a full table of scores, and PScore (equations 9 to 12).

use rayon::prelude::*;

use crate::dice::Dice;
use crate::error::{InvalidInput, require};
use crate::search::{Options, Search, Strategy};
use crate::space::Space;
use crate::table::Table;

/// Means over the repeats of one strategy.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Summary {
    pub best: f64,
    pub seconds: f64,
    pub evaluations: f64,
    pub memo_hits: f64,
}

pub struct Study<'a> {
    pub space: &'a Space,
    pub scores: Table<'a>,
    pub seconds: Table<'a>,
    pub options: &'a Options,
    pub repeats: usize,
}

impl Study<'_> {
    /// Runs the strategies in parallel. They all get the same seeds, so that luck favours none.
    pub fn compare(&self, strategies: &[Strategy]) -> Result<Vec<Summary>, InvalidInput> {
        require!(self.repeats >= 1, "repeats must be at least 1");
        strategies
            .par_iter()
            .map(|&strategy| self.summarize(strategy))
            .collect()
    }

    fn summarize(&self, strategy: Strategy) -> Result<Summary, InvalidInput> {
        let mut seeds = Dice::new(self.options.seed);
        let mut total = Summary::default();
        for _ in 0..self.repeats {
            let options = Options {
                seed: seeds.bits(),
                ..self.options.clone()
            };
            let mut search = Search::new(self.space.clone(), strategy, &options)?;
            let Ok(_) = search.run(&mut { self.scores });
            let history = search.history();
            total.best += history.best().map_or(0.0, |best| history.score(best));
            total.seconds += (0..history.len())
                .map(|trial| self.seconds.get(history.chain(trial)))
                .sum::<f64>();
            total.evaluations += history.len() as f64;
            total.memo_hits += history.memo_hits() as f64;
        }
        let repeats = self.repeats as f64;
        Ok(Summary {
            best: total.best / repeats,
            seconds: total.seconds / repeats,
            evaluations: total.evaluations / repeats,
            memo_hits: total.memo_hits / repeats,
        })
    }
}

/// Each execution's PScore among the others. Lower is better.
pub fn pscores(best: &[f64], seconds: &[f64]) -> Vec<f64> {
    let errors: Vec<f64> = best.iter().map(|performance| 1.0 - performance).collect();
    rescale(&errors)
        .zip(rescale(seconds))
        .map(|(error, time)| error / 2.0 + time / 2.0)
        .collect()
}

fn rescale(values: &[f64]) -> impl Iterator<Item = f64> {
    let low = values.iter().copied().fold(f64::INFINITY, f64::min);
    let range = values.iter().copied().fold(f64::NEG_INFINITY, f64::max) - low;
    values.iter().map(move |value| {
        if range > 0.0 {
            (value - low) / range
        } else {
            0.0
        }
    })
}
