//! The best trials, from which the search sets out.

use super::targets::merit;
use crate::history::{History, Trial};

/// Anchors are the chains whose neighbours are listed.
const LEADING_ANCHORS: usize = 2;
const MOST_ANCHORS: usize = 10;
/// How many of the best trials may still serve as anchors.
const MOST_TRIALS: usize = 512;

#[derive(Default)]
pub struct Frontier {
    /// The best trials that may have unseen neighbours, best first.
    trials: Vec<Trial>,
    record: u64,
}

impl Frontier {
    /// Returns whether the trial beats all that were taken in before.
    pub fn take_in(&mut self, history: &History, trial: Trial) -> bool {
        let own = merit(history, trial);
        let place = self
            .trials
            .partition_point(|&other| merit(history, other) >= own);
        self.trials.insert(place, trial);
        self.trials.truncate(MOST_TRIALS);
        let is_record = own > self.record;
        self.record = self.record.max(own);
        is_record
    }

    pub fn trials(&self) -> &[Trial] {
        &self.trials
    }

    pub fn retire(&mut self, anchor: Trial) {
        self.trials.retain(|&trial| trial != anchor);
    }

    /// The few best trials, and the best for each other method of the last step: a forecaster that
    /// trails may only lack the preprocessing that suits it.
    pub fn anchors(&self, history: &History) -> Vec<Trial> {
        let last = history.space().steps() - 1;
        let methods = history.space().shape()[last] as usize;
        let (mut anchors, mut covered) = (Vec::new(), Vec::new());
        for &trial in &self.trials {
            let method = history.chain(trial)[last];
            let is_new = !covered.contains(&method);
            if is_new {
                covered.push(method);
            }
            if is_new || anchors.len() < LEADING_ANCHORS {
                anchors.push(trial);
            }
            if anchors.len() == MOST_ANCHORS
                || (anchors.len() >= LEADING_ANCHORS && covered.len() == methods)
            {
                break;
            }
        }
        anchors
    }
}
