//! The Daphne genetic search and the traditional one (section 5).

pub mod crossover;
pub mod selection;

use crate::dice::Dice;
use crate::error::{InvalidInput, require};
use crate::graph::{Edge, Graph};
use crate::history::{History, Trial};
use crate::searcher::{Searcher, request_opening};
use crate::space::{Space, unrolled};
use crate::stopping::{Progress, Stopped, StoppingRules};
pub use crossover::Crossover;
pub use selection::Selection;
use selection::Selector;

const MAX_POPULATION: usize = 100_000;

#[derive(Debug, Clone, Copy)]
pub struct GeneticSettings {
    pub population: usize,
    /// A crossover that uses distances gives the Daphne search, with its probes and first population.
    pub crossover: Crossover,
    /// The mixing rate. For double-point crossover, the chance that a pair is crossed.
    pub crossover_rate: f64,
    pub mutation_rate: f64,
    pub selection: Selection,
    /// Whether the Daphne search runs the optional phase 2.
    pub survey: bool,
    pub stopping: StoppingRules,
}

impl Default for GeneticSettings {
    fn default() -> Self {
        Self {
            population: 20,
            crossover: Crossover::Combined,
            crossover_rate: 0.5,
            mutation_rate: 0.1,
            selection: Selection::DoubleTournament(8),
            survey: false,
            stopping: StoppingRules::default(),
        }
    }
}

pub struct Genetic {
    settings: GeneticSettings,
    /// The steps that the first population varies.
    varied: Vec<usize>,
    progress: Progress,
    selector: Selector,
    graph: Graph,
    /// Each member's fitness and trial, best first.
    parents: Vec<(f64, Trial)>,
    generation: Vec<Trial>,
    opened: bool,
    /// The distances along each parent, worked out when it is first chosen.
    distances: Vec<f64>,
    measured: Vec<bool>,
    rates: Vec<f64>,
    /// A generation's children, end to end.
    children: Vec<u32>,
    /// Room for sorting a generation.
    ranks: Vec<u64>,
}

impl Genetic {
    pub fn new(
        settings: GeneticSettings,
        space: &Space,
        varied: &[usize],
    ) -> Result<Self, InvalidInput> {
        let GeneticSettings {
            population,
            crossover_rate,
            mutation_rate,
            ..
        } = settings;
        require!(
            (2..=MAX_POPULATION).contains(&population),
            "population must be from 2 to {MAX_POPULATION}, got {population}"
        );
        require!(
            (0.0..=1.0).contains(&crossover_rate),
            "crossover_rate must be from 0 to 1, got {crossover_rate}"
        );
        require!(
            (0.0..=1.0).contains(&mutation_rate),
            "mutation_rate must be from 0 to 1, got {mutation_rate}"
        );
        require!(
            settings.selection != Selection::DoubleTournament(0),
            "tournament_size must be at least 1"
        );
        let daphne = settings.crossover.uses_distances();
        Ok(Self {
            settings,
            varied: (0..space.steps())
                .filter(|step| !daphne || varied.contains(step))
                .collect(),
            progress: Progress::new(settings.stopping)?,
            selector: Selector::new(settings.selection),
            graph: Graph::default(),
            parents: Vec::new(),
            generation: Vec::new(),
            opened: false,
            distances: Vec::new(),
            measured: Vec::new(),
            rates: vec![crossover_rate; space.steps()],
            children: Vec::new(),
            ranks: Vec::new(),
        })
    }

    /// The first population: the starts, then distinct chains that differ from the baseline in the
    /// varied steps. If those are too few, mutants of the baseline fill it.
    fn populate(&mut self, history: &mut History, dice: &mut Dice) {
        let daphne = self.settings.crossover.uses_distances();
        if !std::mem::replace(&mut self.opened, true) {
            if daphne && self.settings.survey {
                request_opening(history, true);
            }
            self.generation.extend(0..history.len());
        }
        let space = history.space().clone();
        let (population, last) = (self.settings.population, space.steps() - 1);
        let mut members: hashbrown::HashSet<Trial> = self.generation.iter().copied().collect();
        let first_forecaster = dice.below(space.shape()[last] as usize);
        let mut chain = space.baseline().to_vec();
        for attempt in 0..20 * population {
            if self.generation.len() >= population {
                break;
            }
            chain.copy_from_slice(space.baseline());
            for &step in &self.varied {
                // Phase 1 scores every forecaster, so they take turns.
                let size = space.shape()[step] as usize;
                let in_turn = daphne && step == last;
                chain[step] = if in_turn {
                    (first_forecaster + attempt) % size
                } else {
                    dice.below(size)
                } as u32;
            }
            if attempt >= 10 * population {
                mutate(&mut chain, space.shape(), 1.0 / space.steps() as f64, dice);
            }
            space.canonicalize(&mut chain);
            if history
                .find(&chain)
                .is_none_or(|trial| !members.contains(&trial))
            {
                let Some(trial) = history.request(&mut chain) else {
                    return;
                };
                members.insert(trial);
                self.generation.push(trial);
            }
        }
    }

    fn measure_parent(&mut self, history: &History, place: usize) {
        if !std::mem::replace(&mut self.measured[place], true) {
            let chain = history.chain(self.parents[place].1);
            for (step, distance) in self.distances[place * chain.len()..][..chain.len()]
                .iter_mut()
                .enumerate()
            {
                *distance = self.graph.unit_distance(Edge::of(chain, step), history);
            }
        }
    }

    #[inline(always)]
    fn breed(&mut self, history: &mut History, dice: &mut Dice, steps: usize) {
        let GeneticSettings {
            population,
            crossover,
            crossover_rate,
            mutation_rate,
            ..
        } = self.settings;
        if crossover.uses_distances() {
            self.distances.resize(self.parents.len() * steps, 0.0);
            self.measured.clear();
            self.measured.resize(self.parents.len(), false);
        }
        let elite = self.parents[0].1;
        self.generation.push(elite);
        let mut children = std::mem::take(&mut self.children);
        children.resize(population * steps, 0);
        for pair in 0..population / 2 {
            let (mother, father) = self.selector.pair(dice);
            // A converged population mostly pairs twins, which crossover cannot change.
            let twins = self.parents[mother].1 == self.parents[father].1;
            if crossover.uses_distances() && !twins {
                self.measure_parent(history, mother);
                self.measure_parent(history, father);
                let along = |place: usize| &self.distances[place * steps..][..steps];
                crossover.exchange_rates(
                    crossover_rate,
                    along(mother),
                    along(father),
                    &mut self.rates[..steps],
                );
            }
            let (first, second) = children[2 * pair * steps..][..2 * steps].split_at_mut(steps);
            first.copy_from_slice(history.chain_of(self.parents[mother].1, steps));
            second.copy_from_slice(history.chain_of(self.parents[father].1, steps));
            if !twins && crossover != Crossover::DoublePoint {
                crossover::exchange_genes(first, second, &self.rates[..steps], dice);
            } else if !twins && dice.unit() < crossover_rate {
                crossover::exchange_segment(first, second, dice);
            }
            let shape = &history.space().shape()[..steps];
            mutate(first, shape, mutation_rate, dice);
            // The elite takes the last place of an even population.
            if 2 * pair + 2 < population {
                mutate(second, shape, mutation_rate, dice);
            }
            history.expect(first, steps);
            history.expect(second, steps);
        }
        let born = &mut children[..(population - 1) * steps];
        for child in born.chunks_exact_mut(steps) {
            let Some(trial) = history.request(child) else {
                break;
            };
            self.generation.push(trial);
        }
        self.children = children;
    }

    /// Sorts the generation into `parents`: best first, and among equals the earlier trial.
    fn rank(&mut self, history: &History) {
        // Plain integers sort fastest, and their order leaves the exact sort next to nothing to do.
        self.ranks.clear();
        self.ranks.extend(self.generation.iter().map(|&member| {
            let rough = (history.performance(member) * f64::from(u32::MAX)) as u32;
            u64::from(!rough) << 32 | member as u64
        }));
        self.ranks.sort_unstable();
        let members = self.ranks.iter().map(|&rank| rank as u32 as Trial);
        self.parents.clear();
        self.parents
            .extend(members.map(|member| (history.performance(member), member)));
        // Fitness is never negative, so its bits are in its order.
        self.parents
            .sort_unstable_by_key(|&(fitness, member)| (!fitness.to_bits(), member));
    }
}

/// Uniform mutation: each gene is redrawn with chance `rate`.
#[inline(always)]
fn mutate(chain: &mut [u32], shape: &[u32], rate: f64, dice: &mut Dice) {
    let threshold = (rate * (1u64 << 32) as f64) as u64;
    for (gene, &size) in chain.iter_mut().zip(shape) {
        // Half of one draw decides and the other half picks, so that there is no branch.
        let bits = dice.bits();
        let redrawn = (((bits >> 32) * u64::from(size)) >> 32) as u32;
        *gene = std::hint::select_unpredictable(bits & 0xFFFF_FFFF < threshold, redrawn, *gene);
    }
}

impl Searcher for Genetic {
    fn propose(&mut self, history: &mut History, dice: &mut Dice) {
        self.generation.clear();
        if self.parents.is_empty() {
            self.populate(history, dice);
        } else {
            let steps = history.space().steps();
            unrolled!(steps, self.breed(history, dice, steps));
        }
        if self.settings.crossover.uses_distances() {
            self.graph.probe(history, &self.generation);
        }
    }

    fn learn(&mut self, history: &History) -> Option<Stopped> {
        self.graph.absorb(history);
        self.rank(history);
        self.parents.truncate(self.settings.population);
        if self.parents.is_empty() {
            return None;
        }
        let fitnesses = self.parents.iter().map(|&(fitness, _)| fitness);
        self.selector.prepare(fitnesses.clone());
        self.progress
            .record(fitnesses.sum::<f64>() / self.parents.len() as f64)
    }

    fn restart(&mut self) {
        self.parents.clear();
        self.progress.restart();
    }
}
