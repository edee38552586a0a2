//! One run of any searcher: ask and tell, and the driver that loops over them.

use std::ops::Range;

use crate::colony::{Colony, ColonySettings};
use crate::dice::Dice;
use crate::error::{InvalidInput, require};
use crate::genetic::{Genetic, GeneticSettings};
use crate::guided::{Guided, GuidedSettings};
use crate::history::{History, Status, Trial};
use crate::race::Race;
use crate::searcher::{Exhaustive, Random, Searcher};
use crate::space::Space;
use crate::stopping::Stopped;

/// The budget of the searchers that have no stopping rule, when none is given.
const DEFAULT_BUDGET: usize = 300;
const MAX_UNBUDGETED_SWEEP: usize = 100_000_000;
const MAX_STAGES: usize = 10_000;
/// A searcher with a budget to spend starts afresh after this many batches without a new chain.
const PATIENCE: usize = 5;

#[derive(Debug, Clone, Copy)]
pub enum Strategy {
    Guided(GuidedSettings),
    Colony(ColonySettings),
    Genetic(GeneticSettings),
    Random,
    Exhaustive,
}

#[derive(Debug, Clone)]
pub struct Options {
    pub max_evals: Option<usize>,
    pub seed: u64,
    pub starts: Vec<Vec<u32>>,
    /// The steps that the Daphne genetic search's first population varies. By default the second
    /// and the last, which are the paper's fill and forecaster.
    pub varied: Option<Vec<usize>>,
    pub stages: usize,
    pub batch_size: Option<usize>,
    /// Whether scores are already performance in [0, 1].
    pub unit_range: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            max_evals: None,
            seed: 0,
            starts: Vec::new(),
            varied: None,
            stages: 1,
            batch_size: None,
            unit_range: false,
        }
    }
}

/// Scores chains.
pub trait Evaluator {
    type Error;

    /// Pushes one score, on all folds up to `stage`, for each of the chains, which lie end to end.
    /// NaN is a failure. Scores pushed before an error are kept.
    fn evaluate(
        &mut self,
        chains: &[u32],
        stage: usize,
        scores: &mut Vec<f64>,
    ) -> Result<(), Self::Error>;
}

pub struct Search {
    history: History,
    searcher: Box<dyn Searcher>,
    dice: Dice,
    race: Race,
    races: bool,
    stages: usize,
    has_budget: bool,
    starts: usize,
    /// The first trial of the current batch.
    batch: Trial,
    /// Whether the searcher has yet to learn from a batch that it proposed.
    proposed: bool,
    stopped: Option<Stopped>,
}

impl Search {
    pub fn new(space: Space, strategy: Strategy, options: &Options) -> Result<Self, InvalidInput> {
        let last = space.steps() - 1;
        let varied = options
            .varied
            .clone()
            .unwrap_or_else(|| vec![last.min(1), last]);
        require!(options.max_evals != Some(0), "max_evals must be at least 1");
        require!(
            options.batch_size != Some(0),
            "batch_size must be at least 1"
        );
        require!(
            (1..=MAX_STAGES).contains(&options.stages),
            "stages must be from 1 to {MAX_STAGES}"
        );
        require!(
            varied.iter().all(|&step| step <= last),
            "varied must name steps 0 to {last}, got {varied:?}"
        );
        let batch_size = |default| options.batch_size.unwrap_or(default);
        let default_budget = DEFAULT_BUDGET + options.starts.len();
        let (searcher, budget): (Box<dyn Searcher>, _) = match strategy {
            Strategy::Guided(settings) => (
                Box::new(Guided::new(settings, &space, batch_size(4))?),
                default_budget,
            ),
            Strategy::Colony(settings) => (Box::new(Colony::new(settings, &space)?), usize::MAX),
            Strategy::Genetic(settings) => (
                Box::new(Genetic::new(settings, &space, &varied)?),
                usize::MAX,
            ),
            Strategy::Random => (
                Box::new(Random {
                    batch_size: batch_size(32),
                }),
                default_budget,
            ),
            Strategy::Exhaustive => {
                require!(
                    options.max_evals.is_some() || space.size() <= MAX_UNBUDGETED_SWEEP,
                    "an exhaustive search of more than {MAX_UNBUDGETED_SWEEP} chains needs max_evals"
                );
                (
                    Box::new(Exhaustive {
                        batch_size: batch_size(4096),
                    }),
                    usize::MAX,
                )
            }
        };
        let mut history = History::new(
            space,
            options.max_evals.unwrap_or(budget),
            options.unit_range,
        );
        for start in &options.starts {
            history.space().check("start", start)?;
            history.request(&mut start.clone());
        }
        Ok(Self {
            starts: history.len(),
            history,
            searcher,
            dice: Dice::new(options.seed),
            race: Race::default(),
            races: matches!(strategy, Strategy::Guided(settings) if settings.race),
            stages: options.stages,
            has_budget: options.max_evals.is_some(),
            batch: 0,
            proposed: false,
            stopped: None,
        })
    }

    pub fn history(&self) -> &History {
        &self.history
    }

    pub fn stopped(&self) -> Option<Stopped> {
        self.stopped
    }

    fn is_open(&self, trial: Trial) -> bool {
        matches!(
            self.history.status(trial),
            Status::Waiting | Status::Partial
        )
    }

    fn open_trials(&self) -> impl Iterator<Item = Trial> {
        (self.batch..self.history.len()).filter(|&trial| self.is_open(trial))
    }

    /// The trials that have been told anything, in runs. Only the current batch can hold any others.
    pub fn told(&self) -> impl Iterator<Item = Range<Trial>> {
        let current = (self.batch..self.history.len())
            .filter(|&trial| self.history.status(trial) != Status::Waiting);
        std::iter::once(0..self.batch).chain(current.map(|trial| trial..trial + 1))
    }

    /// The trials that await a final score: a new batch once the last is told, and none at the end.
    pub fn ask(&mut self) -> Vec<Trial> {
        self.fill_batch();
        self.open_trials().collect()
    }

    fn fill_batch(&mut self) {
        if self.stopped.is_some() || self.open_trials().next().is_some() {
            return;
        }
        self.batch = self.history.len();
        if self.history.is_full() {
            let exhausted = self.history.len() == self.history.space().size();
            self.stopped = Some(if exhausted {
                Stopped::Exhausted
            } else {
                Stopped::MaxEvals
            });
            return;
        }
        for idle in 0.. {
            let verdict = std::mem::take(&mut self.proposed)
                .then(|| self.searcher.learn(&self.history))
                .flatten();
            if !self.has_budget && verdict.is_some() {
                self.stopped = verdict;
                return;
            }
            if self.has_budget
                && (verdict.is_some() || idle == PATIENCE || self.searcher.is_spent())
            {
                self.searcher.restart();
            }
            if self.has_budget && idle == 2 * PATIENCE {
                // Even a fresh start finds nothing new, yet the budget is to be spent.
                Random { batch_size: 20 }.propose(&mut self.history, &mut self.dice);
                return;
            }
            self.searcher.propose(&mut self.history, &mut self.dice);
            self.proposed = true;
            if self.history.len() > self.batch {
                return;
            }
        }
    }

    /// The trial of a chain that was asked for and has no final score yet.
    pub fn open_trial(&self, chain: &[u32]) -> Result<Trial, InvalidInput> {
        self.history.space().check("chain", chain)?;
        self.history
            .find(chain)
            .filter(|&trial| self.is_open(trial))
            .ok_or_else(|| {
                InvalidInput(format!(
                    "chain {chain:?} is not waiting for a score: tell what ask returns, once"
                ))
            })
    }

    pub fn last_stage(&self) -> usize {
        self.stages - 1
    }

    /// Records a score on the folds up to `stage`. The last stage ends the trial, and so does NaN.
    #[inline]
    pub fn tell(&mut self, trial: Trial, stage: usize, score: f64) {
        if stage >= self.last_stage() || score.is_nan() {
            self.history.finish(trial, score);
        } else {
            self.history.mark_partial(trial);
            self.race.record(trial, stage, score);
        }
    }

    /// Ends a trial without a score. Searchers learn from the last stage that it was told.
    pub fn drop_trial(&mut self, trial: Trial) {
        let estimate = self.race.estimate(&self.history, trial, self.stages);
        self.history.mark_dropped(trial, estimate);
    }

    /// Like `drop_trial`, with the score that the trial had reached by this stage.
    pub fn drop_trial_at(&mut self, trial: Trial, stage: usize, score: f64) {
        self.race.record(trial, stage, score);
        self.drop_trial(trial);
    }

    /// The open trials that are not worth finishing, given their scores on this stage.
    pub fn hopeless(&self, stage: usize) -> Vec<Trial> {
        self.race.hopeless(
            &self.history,
            self.open_trials().filter(|&trial| trial >= self.starts),
            stage,
        )
    }

    /// Runs to the end, or to the evaluator's first error. The trials so far are kept either way.
    pub fn run<E: Evaluator>(&mut self, evaluator: &mut E) -> Result<Stopped, E::Error> {
        let first_stage = if self.races { 0 } else { self.last_stage() };
        let (mut trials, mut chains, mut scores) = (Vec::new(), Vec::new(), Vec::new());
        loop {
            self.fill_batch();
            if let Some(stopped) = self.stopped {
                return Ok(stopped);
            }
            for stage in first_stage..self.stages {
                trials.clear();
                trials.extend(self.open_trials());
                if trials.is_empty() {
                    break;
                }
                scores.clear();
                let outcome = if trials.len() == self.history.len() - self.batch {
                    evaluator.evaluate(self.history.chains_from(self.batch), stage, &mut scores)
                } else {
                    chains.clear();
                    chains.extend(trials.iter().flat_map(|&trial| self.history.chain(trial)));
                    evaluator.evaluate(&chains, stage, &mut scores)
                };
                trials
                    .iter()
                    .zip(&scores)
                    .for_each(|(&trial, &score)| self.tell(trial, stage, score));
                outcome?;
                if stage < self.last_stage() {
                    self.hopeless(stage)
                        .into_iter()
                        .for_each(|trial| self.drop_trial(trial));
                }
            }
        }
    }
}
