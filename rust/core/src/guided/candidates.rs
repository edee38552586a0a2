//! Where to look next: one-step changes of the best chains.

use hashbrown::HashSet;

use super::model::Model;
use super::targets::merit;
use crate::dice::Dice;
use crate::history::{History, Trial, hash_chain};

/// Anchors are the chains whose neighbours are listed.
const LEADING_ANCHORS: usize = 2;
const MOST_ANCHORS: usize = 10;
const CLIMBS: usize = 2;
/// What it is worth, in standard deviations of the targets, to try a method of the last step for the
/// first time. That step, the forecaster, matters most, which a few trials cannot show yet.
pub const NOVELTY: f32 = 1.5;
/// How many of the best trials may still serve as anchors.
const FRONTIER: usize = 512;
/// A step with more methods than this offers only that many to each anchor.
const WIDEST_STEP: usize = 48;

/// An unseen chain, and an optimistic guess at its target.
#[derive(Clone, Copy)]
struct Candidate {
    start: usize,
    promise: f32,
}

pub struct Candidates {
    /// The best trials that may have unseen neighbours, best first.
    frontier: Vec<Trial>,
    methods: Vec<u32>,
    candidates: Vec<Candidate>,
    listed: HashSet<u64>,
    means: Vec<Vec<f32>>,
}

impl Candidates {
    pub fn new(shape: &[u32]) -> Self {
        Self {
            frontier: Vec::new(),
            methods: Vec::new(),
            candidates: Vec::new(),
            listed: HashSet::new(),
            means: shape.iter().map(|&size| vec![0.0; size as usize]).collect(),
        }
    }

    pub fn take_in(&mut self, history: &History, trial: Trial) {
        let own = merit(history, trial);
        let place = self
            .frontier
            .partition_point(|&other| merit(history, other) >= own);
        self.frontier.insert(place, trial);
        self.frontier.truncate(FRONTIER);
    }

    /// The few best trials, and the best for each other method of the last step: a forecaster that
    /// trails may only lack the preprocessing that suits it.
    fn anchors(&self, history: &History) -> Vec<Trial> {
        let last = history.space().steps() - 1;
        let (mut anchors, mut covered) = (Vec::new(), Vec::new());
        for &trial in &self.frontier {
            let method = history.chain(trial)[last];
            let is_new = !covered.contains(&method);
            if is_new {
                covered.push(method);
            }
            if is_new || anchors.len() < LEADING_ANCHORS {
                anchors.push(trial);
            }
            if anchors.len() == MOST_ANCHORS
                || (anchors.len() >= LEADING_ANCHORS && covered.len() == self.means[last].len())
            {
                break;
            }
        }
        anchors
    }

    /// The most promising unseen chains, at most `count`. `optimism` is in standard deviations.
    pub fn shortlist(
        &mut self,
        history: &History,
        model: &Model,
        optimism: f32,
        count: usize,
        dice: &mut Dice,
    ) -> Vec<&[u32]> {
        self.methods.clear();
        self.candidates.clear();
        self.listed.clear();
        let steps = history.space().steps();
        let mut leader = None;
        for anchor in self.anchors(history) {
            let best = self.list_neighbours(history, model, history.chain(anchor), optimism, dice);
            if best.is_none() {
                self.frontier.retain(|&trial| trial != anchor);
            }
            leader = leader.or(best);
        }
        // Going on from the best anchor's best neighbour tries several good changes at once.
        for _ in 0..CLIMBS {
            leader = leader
                .and_then(|chain| self.list_neighbours(history, model, &chain, optimism, dice));
        }
        if self.candidates.len() > count {
            self.candidates
                .select_nth_unstable_by(count, |a, b| b.promise.total_cmp(&a.promise));
            self.candidates.truncate(count);
        }
        self.candidates
            .iter()
            .map(|candidate| &self.methods[candidate.start..][..steps])
            .collect()
    }

    /// Lists the unseen one-step changes of a chain, and returns the one with the highest mean.
    fn list_neighbours(
        &mut self,
        history: &History,
        model: &Model,
        centre: &[u32],
        optimism: f32,
        dice: &mut Dice,
    ) -> Option<Vec<u32>> {
        model.swap_means(centre, &mut self.means);
        let (mut chain, mut best, mut best_mean) = (centre.to_vec(), Vec::new(), f32::NEG_INFINITY);
        for (step, means) in self.means.iter().enumerate() {
            let hope = optimism * model.kernel.change(step);
            // A random first method breaks the ties among those that were never tried.
            let first = dice.below(means.len());
            for turn in 0..means.len().min(WIDEST_STEP) {
                let method = match self.frontier.get(turn) {
                    Some(&trial) if means.len() > WIDEST_STEP && turn < WIDEST_STEP / 3 => {
                        history.chain(trial)[step] as usize
                    }
                    _ if first + turn < means.len() => first + turn,
                    _ => first + turn - means.len(),
                };
                chain.copy_from_slice(centre);
                chain[step] = method as u32;
                history.space().canonicalize(&mut chain);
                if history.find(&chain).is_some() {
                    continue;
                }
                if self.listed.insert(hash_chain(&chain)) {
                    let novelty = if model.has_tried_last(&chain) {
                        0.0
                    } else {
                        NOVELTY
                    };
                    self.candidates.push(Candidate {
                        start: self.methods.len(),
                        promise: means[method] + hope + novelty,
                    });
                    self.methods.extend_from_slice(&chain);
                }
                if means[method] > best_mean && method as u32 != centre[step] {
                    best_mean = means[method];
                    best.clone_from(&chain);
                }
            }
        }
        (!best.is_empty()).then_some(best)
    }
}
