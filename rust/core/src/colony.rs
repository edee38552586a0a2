//! The Daphne ant colony and the traditional one: equations 5 to 8.

use daphne_linalg::simd::vectorized;

use crate::dice::{Dice, accumulate};
use crate::error::{InvalidInput, require};
use crate::graph::{Edge, Graph};
use crate::history::{History, Trial};
use crate::searcher::{Searcher, request_opening};
use crate::space::{Space, unrolled};
use crate::stopping::{Progress, Stopped, StoppingRules};

const MAX_EDGES: usize = 20_000_000;
const MAX_ANTS: usize = 100_000;
const MOST_REPETITIVE: usize = 3;
/// A graph is crowded if the ants take a step for every this many edges.
const CROWDED: usize = 2;
const LEAST_VISIBILITY: f64 = 1e-6;

#[derive(Debug, Clone, Copy)]
pub struct ColonySettings {
    pub ants: usize,
    pub alpha: f64,
    /// 0 gives the traditional colony, which makes no probes.
    pub beta: f64,
    pub rho: f64,
    /// Whether the Daphne colony runs the optional phase 2.
    pub survey: bool,
    pub stopping: StoppingRules,
}

impl Default for ColonySettings {
    fn default() -> Self {
        Self {
            ants: 20,
            alpha: 0.5,
            beta: 7.5,
            rho: 0.5,
            survey: false,
            stopping: StoppingRules::default(),
        }
    }
}

/// The edges into one step: a fork of `width` ways out of each method of the step before.
#[derive(Clone, Copy)]
struct Layer {
    first_fork: usize,
    first_edge: usize,
    forks: usize,
    width: usize,
}

impl Layer {
    #[inline(always)]
    fn edge(&self, from: u32, to: u32) -> usize {
        self.first_edge + from as usize * self.width + to as usize
    }
}

pub struct Colony {
    settings: ColonySettings,
    progress: Progress,
    graph: Graph,
    layers: Vec<Layer>,
    /// Whether each fork's running totals lag behind its trails or visibilities.
    stale: Vec<bool>,
    /// Whether the ants walk so many of the edges that it is quicker to renew all than to keep track.
    is_crowded: bool,
    /// Trails times `inflation`. Inflating deposits has the effect of evaporating every edge.
    trails: Vec<f64>,
    inflation: f64,
    /// Trails to the power of alpha.
    attractions: Vec<f64>,
    /// Visibilities to the power of beta, for scores that span `range`.
    visibilities: Vec<f64>,
    range: f64,
    totals: Vec<f64>,
    ants: Vec<Trial>,
    opened: bool,
    /// Iterations in a row in which most ants walked known paths.
    repetitive: usize,
    paths: Vec<u32>,
}

/// Powers in halves, as in the paper's defaults, need no logarithm.
#[inline(always)]
fn power(base: f64, exponent: f64) -> f64 {
    let halves = (2.0 * exponent) as i32;
    match halves {
        _ if f64::from(halves) != 2.0 * exponent => base.powf(exponent),
        1 => base.sqrt(),
        2 => base,
        // Known exponents compile to a few multiplications. This is the paper's beta.
        15 => base.sqrt().powi(15),
        _ => base.sqrt().powi(halves),
    }
}

impl Colony {
    pub fn new(settings: ColonySettings, space: &Space) -> Result<Self, InvalidInput> {
        let ColonySettings {
            ants,
            alpha,
            beta,
            rho,
            ..
        } = settings;
        require!(
            (1..=MAX_ANTS).contains(&ants),
            "ants must be from 1 to {MAX_ANTS}, got {ants}"
        );
        require!(
            (0.0..=10.0).contains(&alpha),
            "alpha must be from 0 to 10, got {alpha}"
        );
        require!(
            (0.0..=500.0).contains(&beta),
            "beta must be from 0 to 500, got {beta}"
        );
        require!(
            rho > 0.0 && rho <= 1.0,
            "rho must be above 0 and at most 1, got {rho}"
        );
        let (mut layers, mut forks, mut edges, mut sources) = (Vec::new(), 0, 0, 1usize);
        for width in space.shape().iter().map(|&size| size as usize) {
            layers.push(Layer {
                first_fork: forks,
                first_edge: edges,
                forks: sources,
                width,
            });
            forks += sources;
            edges = sources.saturating_mul(width).saturating_add(edges);
            require!(
                edges <= MAX_EDGES,
                "a colony takes at most {MAX_EDGES} edges between neighbouring steps; use the guided searcher"
            );
            sources = width;
        }
        Ok(Self {
            settings,
            progress: Progress::new(settings.stopping)?,
            graph: Graph::default(),
            layers,
            stale: vec![true; forks],
            is_crowded: CROWDED * ants * space.steps() >= edges,
            trails: vec![1.0; edges],
            inflation: 1.0,
            attractions: vec![1.0; edges],
            visibilities: vec![1.0; edges],
            range: 1.0,
            totals: vec![0.0; edges],
            ants: Vec::new(),
            opened: false,
            repetitive: 0,
            paths: vec![0; ants * space.steps()],
        })
    }

    /// The running totals of equation 5's numerators over the ways out of a method.
    #[inline(always)]
    fn totals(&mut self, layer: Layer, from: u32, width: usize) -> &[f64] {
        let start = layer.edge(from, 0);
        let totals = &mut self.totals[start..][..width];
        let stale = &mut self.stale[layer.first_fork + from as usize];
        if *stale {
            *stale = false;
            let factors = self.attractions[start..][..width]
                .iter()
                .zip(&self.visibilities[start..][..width]);
            for (weight, (attraction, visibility)) in totals.iter_mut().zip(factors) {
                *weight = attraction * visibility;
            }
            accumulate(totals);
        }
        totals
    }

    /// Takes every ant one step on. Walking abreast lets the processor work on several choices at once.
    #[inline(always)]
    fn advance(&mut self, paths: &mut [u32], step: usize, width: usize, dice: &mut Dice) {
        let layer = self.layers[step];
        if self.is_crowded {
            for from in 0..layer.forks as u32 {
                self.totals(layer, from, width);
            }
        }
        for path in paths.chunks_exact_mut(self.layers.len()) {
            let from = Edge::of(path, step).from;
            path[step] = dice.weighted(self.totals(layer, from, width)) as u32;
        }
    }

    /// Equation 8: the chance of each method of `step` after method `from` of the step before.
    pub fn probabilities(&mut self, step: usize, from: u32) -> Vec<f64> {
        let layer = self.layers[step];
        let totals = self.totals(layer, from, layer.width);
        let below = std::iter::once(&0.0).chain(totals);
        totals
            .iter()
            .zip(below)
            .map(|(high, low)| (high - low) / totals[totals.len() - 1])
            .collect()
    }

    /// The index of an edge that is about to change.
    #[inline(always)]
    fn touch(&mut self, edge: Edge) -> usize {
        let layer = &self.layers[edge.step];
        self.stale[layer.first_fork + edge.from as usize] = true;
        layer.edge(edge.from, edge.to)
    }

    fn renew_attractions(&mut self) {
        let edges = self.attractions.iter_mut().zip(&self.trails);
        match self.settings.alpha {
            // The paper's default, on its own so that it runs on vectors.
            0.5 => vectorized(
                #[inline(always)]
                || edges.for_each(|(attraction, &trail)| *attraction = power(trail, 0.5)),
            ),
            alpha => edges.for_each(|(attraction, &trail)| *attraction = power(trail, alpha)),
        }
        self.stale.fill(true);
    }

    /// Evaporates every trail, then lets each ant deposit its performance (equation 7).
    pub fn lay_trails(&mut self, history: &History, ants: &[Trial]) {
        self.inflation /= 1.0 - self.settings.rho;
        let overflows = power(self.inflation, self.settings.alpha.max(0.5)) > 1e50;
        if overflows {
            let inflation = std::mem::replace(&mut self.inflation, 1.0);
            self.trails.iter_mut().for_each(|trail| *trail /= inflation);
        }
        let (steps, renews_all) = (self.layers.len(), overflows || self.is_crowded);
        unrolled!(steps, {
            for company in ants.chunk_by(|a, b| a == b) {
                let ant = company[0];
                let deposit = company.len() as f64 * history.performance(ant) * self.inflation;
                let chain = history.chain_of(ant, steps);
                for (step, layer) in self.layers[..steps].iter().enumerate() {
                    let Edge { from, to, .. } = Edge::of(chain, step);
                    self.trails[layer.edge(from, to)] += deposit;
                }
            }
        });
        if renews_all {
            return self.renew_attractions();
        }
        for company in ants.chunk_by(|a, b| a == b) {
            let chain = history.chain(company[0]);
            for step in 0..steps {
                let index = self.touch(Edge::of(chain, step));
                self.attractions[index] = power(self.trails[index], self.settings.alpha);
            }
        }
    }

    /// Equation 6, for the edges whose distances have changed.
    fn update_visibilities(&mut self, history: &History) {
        let mut edges = self.graph.absorb(history).to_vec();
        if self.range != history.range() {
            self.range = history.range();
            edges = self
                .graph
                .edges()
                .into_iter()
                .map(|(edge, _)| edge)
                .collect();
        } else if edges.iter().any(|edge| edge.step == 0) {
            // They share one reference, the lowest of them.
            edges.extend((0..history.space().shape()[0]).map(|to| Edge {
                step: 0,
                from: 0,
                to,
            }));
        }
        for edge in edges {
            let visibility = (1.0 + self.graph.unit_distance(edge, history)).max(LEAST_VISIBILITY);
            let index = self.touch(edge);
            self.visibilities[index] = power(visibility, self.settings.beta);
        }
    }
}

impl Searcher for Colony {
    fn propose(&mut self, history: &mut History, dice: &mut Dice) {
        let daphne = self.settings.beta > 0.0;
        self.ants.clear();
        if daphne && !std::mem::replace(&mut self.opened, true) {
            request_opening(history, self.settings.survey);
            let opening: Vec<Trial> = (0..history.len()).collect();
            self.graph.probe(history, &opening);
            return;
        }
        let steps = history.space().steps();
        let known = history.len();
        let mut paths = std::mem::take(&mut self.paths);
        for step in 0..steps {
            let width = self.layers[step].width;
            vectorized(
                #[inline(always)]
                || unrolled!(width, self.advance(&mut paths, step, width, dice)),
            );
        }
        unrolled!(steps, {
            history.expect(&paths, steps);
            for path in paths.chunks_exact_mut(steps) {
                if let Some(ant) = history.request(path) {
                    self.ants.push(ant);
                }
            }
        });
        self.paths = paths;
        let repeats = 2 * (history.len() - known) < self.settings.ants;
        self.repetitive = if repeats { self.repetitive + 1 } else { 0 };
        if daphne {
            self.graph.probe(history, &self.ants);
        }
    }

    fn learn(&mut self, history: &History) -> Option<Stopped> {
        if self.settings.beta > 0.0 {
            self.update_visibilities(history);
        }
        if self.ants.is_empty() {
            return None;
        }
        let ants = std::mem::take(&mut self.ants);
        self.lay_trails(history, &ants);
        self.ants = ants;
        let total: f64 = self.ants.iter().map(|&ant| history.performance(ant)).sum();
        self.progress.record(total / self.ants.len() as f64)
    }

    fn is_spent(&self) -> bool {
        self.repetitive >= MOST_REPETITIVE
    }

    fn restart(&mut self) {
        self.repetitive = 0;
        self.graph = Graph::default();
        self.visibilities.fill(1.0);
        self.trails.fill(1.0);
        self.attractions.fill(1.0);
        self.inflation = 1.0;
        self.stale.fill(true);
        self.progress.restart();
    }
}
