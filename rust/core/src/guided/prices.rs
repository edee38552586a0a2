//! What a chain would cost, given the prefixes that earlier chains have paid for.

use hashbrown::HashSet;

use crate::history::{History, Trial, extend_hash};
use crate::space::Space;

/// Even a free chain uses up an evaluation: this share of a typical chain's cost.
const OVERHEAD: f64 = 0.1;

pub struct Prices {
    /// Declared costs, where a typical chain costs 1. Empty if all chains are free.
    costs: Vec<Vec<f64>>,
    paid: HashSet<u64>,
    unseen: Trial,
}

impl Prices {
    pub fn new(space: &Space) -> Self {
        let mean = |costs: &Vec<f64>| {
            costs
                .iter()
                .map(|cost| cost / costs.len() as f64)
                .sum::<f64>()
        };
        let typical = space.costs().iter().map(mean).sum::<f64>();
        let scaled = |costs: &Vec<f64>| costs.iter().map(|cost| cost / typical).collect();
        let costs = if typical > 0.0 {
            space.costs().iter().map(scaled).collect()
        } else {
            Vec::new()
        };
        Self {
            costs,
            paid: HashSet::new(),
            unseen: 0,
        }
    }

    pub fn update(&mut self, history: &History) {
        if self.costs.is_empty() {
            return;
        }
        for trial in self.unseen..history.len() {
            self.paid.extend(prefixes(history.chain(trial)));
        }
        self.unseen = history.len();
    }

    /// The logarithm of the cost of the chain's unpaid steps. 0 if no costs were declared.
    pub fn log_price(&self, chain: &[u32]) -> f32 {
        if self.costs.is_empty() {
            return 0.0;
        }
        let paid = prefixes(chain)
            .take_while(|prefix| self.paid.contains(prefix))
            .count();
        let unpaid: f64 = self
            .costs
            .iter()
            .zip(chain)
            .skip(paid)
            .map(|(costs, &method)| costs[method as usize])
            .sum();
        (OVERHEAD + unpaid).ln() as f32
    }
}

fn prefixes(chain: &[u32]) -> impl Iterator<Item = u64> {
    chain.iter().scan(0, |hash, &method| {
        *hash = extend_hash(*hash, method);
        Some(*hash)
    })
}
