//! The distance graph: equations 1 and 2.
//!
//! A prefix's performance is the score of that prefix completed with the baseline. So every chain
//! measures one edge: the one into its last method that is not the baseline's, against its parent,
//! which is the same chain without that method.

use hashbrown::HashMap;

use crate::history::{History, Trial};
use crate::space::{Space, unrolled};

/// The way into method `to` of `step` from method `from` of the step before (0 for the first step).
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edge {
    pub step: usize,
    pub from: u32,
    pub to: u32,
}

impl Edge {
    #[inline]
    pub fn of(chain: &[u32], step: usize) -> Self {
        let from = if step == 0 { 0 } else { chain[step - 1] };
        Self {
            step,
            from,
            to: chain[step],
        }
    }
}

impl std::hash::Hash for Edge {
    #[inline]
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        state.write_u64((self.step as u64) << 48 | u64::from(self.from) << 24 | u64::from(self.to));
    }
}

#[derive(Debug, Clone, Copy, Default)]
struct Mean {
    value: f64,
    count: u32,
}

/// Edges among the first this many methods of two steps are kept in a grid, which is quicker than a map.
const GRID: u32 = 16;

#[derive(Default)]
struct Means {
    grids: Vec<[[Mean; GRID as usize]; GRID as usize]>,
    others: HashMap<Edge, Mean>,
}

impl Means {
    #[inline(always)]
    fn entry(&mut self, edge: Edge) -> &mut Mean {
        if edge.from.max(edge.to) >= GRID {
            return self.others.entry(edge).or_default();
        }
        if edge.step >= self.grids.len() {
            self.grids.resize(edge.step + 1, Default::default());
        }
        &mut self.grids[edge.step][edge.from as usize][edge.to as usize]
    }

    #[inline(always)]
    fn get(&self, edge: Edge) -> Option<&Mean> {
        if edge.from.max(edge.to) >= GRID {
            return self.others.get(&edge);
        }
        Some(&self.grids.get(edge.step)?[edge.from as usize][edge.to as usize])
    }

    fn edges(&self) -> impl Iterator<Item = Edge> {
        let grid =
            |step| (0..GRID).flat_map(move |from| (0..GRID).map(move |to| Edge { step, from, to }));
        let gridded = (0..self.grids.len()).flat_map(grid);
        gridded.chain(self.others.keys().copied())
    }
}

/// A trial, the edge that it measures (the baseline has none), and its parent if that is a trial too.
#[derive(Clone, Copy)]
struct Link {
    trial: Trial,
    edge: Option<Edge>,
    parent: Option<Trial>,
}

pub struct Graph {
    /// Mean differences in score. The first step holds scores, as its reference keeps moving.
    means: Means,
    lowest_first: f64,
    /// Whether each trial's path has been probed.
    probed: Vec<bool>,
    /// Until their trials are scored.
    waiting: Vec<Link>,
    changed: Vec<Edge>,
    scratch: Vec<u32>,
}

/// Turns a chain into its parent, and returns the edge between them. The baseline has no parent.
#[inline(always)]
fn to_parent(chain: &mut [u32], space: &Space) -> Option<Edge> {
    let baseline = &space.baseline()[..chain.len()];
    let step = (0..chain.len()).rfind(|&step| chain[step] != baseline[step])?;
    let edge = Edge::of(chain, step);
    chain[step] = baseline[step];
    space.canonicalize(chain);
    Some(edge)
}

/// The chains whose scores give every edge on a chain's path, from the baseline to the chain itself.
pub fn probes(space: &Space, chain: &[u32]) -> Vec<Vec<u32>> {
    let mut chain = chain.to_vec();
    space.canonicalize(&mut chain);
    let mut path = vec![chain.clone()];
    while to_parent(&mut chain, space).is_some() {
        path.push(chain.clone());
    }
    path.reverse();
    path
}

impl Default for Graph {
    fn default() -> Self {
        Self {
            means: Means::default(),
            lowest_first: f64::INFINITY,
            probed: Vec::new(),
            waiting: Vec::new(),
            changed: Vec::new(),
            scratch: Vec::new(),
        }
    }
}

impl Graph {
    /// Every edge that the trials happen to measure, skipped steps included.
    pub fn of(history: &History) -> Self {
        let mut graph = Self::default();
        let space = history.space();
        let mut parent = vec![0; space.steps()];
        for trial in (0..history.len()).filter(|&trial| history.score(trial).is_finite()) {
            let chain = history.chain(trial);
            parent.copy_from_slice(chain);
            let edge = to_parent(&mut parent, space);
            let parent = edge.and_then(|_| history.find(&parent));
            graph.measure(
                history,
                Link {
                    trial,
                    edge,
                    parent,
                },
            );
            let first_skipped = edge.map_or(0, |edge| edge.step + 1);
            for step in first_skipped..space.steps() {
                graph.add(
                    Edge::of(chain, step),
                    if step == 0 { f64::NEG_INFINITY } else { 0.0 },
                );
            }
        }
        graph
    }

    /// Requests the probes that the trials' paths still lack.
    pub fn probe(&mut self, history: &mut History, trials: &[Trial]) {
        let steps = history.space().steps();
        let mut scratch = std::mem::take(&mut self.scratch);
        scratch.resize(steps, 0);
        unrolled!(steps, {
            history.expect_prefixes(trials, steps);
            for &trial in trials {
                self.probe_path(history, trial, &mut scratch[..steps]);
            }
        });
        self.scratch = scratch;
    }

    #[inline(always)]
    fn probe_path(&mut self, history: &mut History, mut trial: Trial, chain: &mut [u32]) {
        chain.copy_from_slice(history.chain_of(trial, chain.len()));
        loop {
            if trial >= self.probed.len() {
                self.probed.resize(2 * history.len(), false);
            }
            if std::mem::replace(&mut self.probed[trial], true) {
                return;
            }
            let edge = to_parent(chain, history.space());
            let parent = match edge {
                Some(_) => history.request_probe(chain),
                None => None,
            };
            self.waiting.push(Link {
                trial,
                edge,
                parent,
            });
            let Some(parent) = parent else { return };
            trial = parent;
        }
    }

    /// Takes in the scores of the probed paths, and returns the edges that they measured.
    pub fn absorb(&mut self, history: &History) -> &[Edge] {
        self.changed.clear();
        for index in 0..self.waiting.len() {
            if let Some(edge) = self.measure(history, self.waiting[index]) {
                self.changed.push(edge);
            }
        }
        self.waiting.clear();
        &self.changed
    }

    #[inline(always)]
    fn measure(&mut self, history: &History, link: Link) -> Option<Edge> {
        let score = history.score(link.trial);
        if link.edge.is_none_or(|edge| edge.step == 0) && score.is_finite() {
            self.lowest_first = self.lowest_first.min(score);
        }
        let edge = link.edge?;
        let value = if edge.step == 0 {
            score
        } else {
            score - history.score(link.parent?)
        };
        value.is_finite().then(|| {
            self.add(edge, value);
            edge
        })
    }

    #[inline(always)]
    fn add(&mut self, edge: Edge, value: f64) {
        let mean = self.means.entry(edge);
        mean.count += 1;
        let share = 1.0 / f64::from(mean.count);
        mean.value = mean.value * (1.0 - share) + value * share;
    }

    /// The edge's distance in units of score. Unseen edges and skipped steps have 0.
    #[inline]
    pub fn distance(&self, edge: Edge) -> f64 {
        match self.means.get(edge) {
            None => 0.0,
            Some(mean) if edge.step == 0 && mean.count > 0 => {
                (mean.value - self.lowest_first).max(0.0)
            }
            Some(mean) => mean.value,
        }
    }

    /// The edge's distance in units of performance, in [-1, 1].
    #[inline]
    pub fn unit_distance(&self, edge: Edge, history: &History) -> f64 {
        (self.distance(edge) / history.range()).clamp(-1.0, 1.0)
    }

    /// The measured edges in order, each with the number of prefixes that it averages.
    pub fn edges(&self) -> Vec<(Edge, u32)> {
        let counted = |edge| Some((edge, self.means.get(edge)?.count));
        let mut edges: Vec<_> = self.means.edges().filter_map(counted).collect();
        edges.retain(|&(_, count)| count > 0);
        edges.sort_unstable();
        edges
    }
}
