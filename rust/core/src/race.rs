//! Scores on early stages, and the rule that drops a chain on their evidence.

use std::collections::BTreeMap;

use crate::history::{History, Status, Trial};

/// A chain that might finish among this many leaders goes on, as an ensemble could use it.
const LEADERS: usize = 5;
/// How many recent complete trials say how far an early score is from the final one.
const WITNESSES: usize = 64;
/// The benefit of the doubt, in standard deviations of that difference.
const DOUBT: f64 = 2.0;

#[derive(Default)]
pub struct Race {
    /// By stage and trial.
    early: BTreeMap<(usize, Trial), f64>,
}

fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_unstable_by(f64::total_cmp);
    let (low, high) = (
        values.get(values.len().checked_sub(1)? / 2)?,
        values[values.len() / 2],
    );
    Some(low / 2.0 + high / 2.0)
}

impl Race {
    pub fn record(&mut self, trial: Trial, stage: usize, score: f64) {
        self.early.insert((stage, trial), score);
    }

    /// How far recent complete trials moved between this stage and the end.
    fn shifts(&self, history: &History, stage: usize) -> Vec<f64> {
        self.early
            .range((stage, 0)..=(stage, Trial::MAX))
            .rev()
            .map(|(&(_, trial), early)| history.score(trial) - early)
            .filter(|shift| shift.is_finite())
            .take(WITNESSES)
            .collect()
    }

    /// The final score that the trial's latest stage points to. NaN if it has none.
    pub fn estimate(&self, history: &History, trial: Trial, stages: usize) -> f64 {
        let latest = (0..stages)
            .rev()
            .find_map(|stage| Some((stage, self.early.get(&(stage, trial))?)));
        latest.map_or(f64::NAN, |(stage, early)| {
            early + median(self.shifts(history, stage)).unwrap_or(0.0)
        })
    }

    /// The runners that, given the benefit of the doubt, would neither join the leaders nor be the
    /// best chain of a last-step method that is in the better half.
    pub fn hopeless(
        &self,
        history: &History,
        runners: impl Iterator<Item = Trial>,
        stage: usize,
    ) -> Vec<Trial> {
        let shifts = self.shifts(history, stage);
        let count = shifts.len() as f64;
        let Some(shift) = median(shifts.clone()).filter(|_| shifts.len() > LEADERS) else {
            return Vec::new();
        };
        // The mean deviation, scaled to a normal's, is less swayed by one wild chain than the variance.
        let spread = 1.25
            * shifts
                .iter()
                .map(|other| (other - shift).abs())
                .sum::<f64>()
            / (count - 1.0);
        let allowance = shift + DOUBT * spread * (1.0 + 2.0 / count);

        let last = history.space().steps() - 1;
        let mut scores = Vec::new();
        let mut champions = BTreeMap::new();
        for trial in (0..history.len()).filter(|&trial| history.status(trial) == Status::Complete) {
            let score = history.score(trial);
            scores.push(score);
            let champion = champions.entry(history.chain(trial)[last]).or_insert(score);
            *champion = champion.max(score);
        }
        let last_leader = *scores
            .select_nth_unstable_by(LEADERS - 1, |a, b| b.total_cmp(a))
            .1;
        let middling = median(champions.values().copied().collect()).unwrap_or(last_leader);
        runners
            .filter(|&trial| {
                let to_beat = champions
                    .get(&history.chain(trial)[last])
                    .map_or(middling, |own| own.max(middling));
                self.early
                    .get(&(stage, trial))
                    .is_some_and(|early| early + allowance < to_beat.min(last_leader))
            })
            .collect()
    }
}
