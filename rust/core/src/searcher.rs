//! What the driver asks of a searcher, and the two searchers that learn nothing.

use crate::dice::Dice;
use crate::history::History;
use crate::stopping::Stopped;

pub trait Searcher: Send + Sync {
    /// Requests the next batch from the history (phase 3). Seen chains cost nothing.
    fn propose(&mut self, history: &mut History, dice: &mut Dice);

    /// Takes in the batch's scores (phase 4), and says if its own rules would stop here (phase 5).
    fn learn(&mut self, _history: &History) -> Option<Stopped> {
        None
    }

    /// Whether it mostly repeats itself, so that a budget is better spent on a fresh start.
    fn is_spent(&self) -> bool {
        false
    }

    /// Forgets what it converged on.
    fn restart(&mut self) {}
}

pub struct Random {
    pub batch_size: usize,
}

impl Searcher for Random {
    fn propose(&mut self, history: &mut History, dice: &mut Dice) {
        (0..self.batch_size)
            .map_while(|_| history.request_random(dice))
            .for_each(drop);
    }
}

/// Goes in lexicographic order, so that chains with a common prefix arrive together.
pub struct Exhaustive {
    pub batch_size: usize,
}

impl Searcher for Exhaustive {
    fn propose(&mut self, history: &mut History, _dice: &mut Dice) {
        (0..self.batch_size)
            .map_while(|_| history.request_next())
            .for_each(drop);
    }
}

/// Phase 1: each method of the last step on the baseline. With `survey`, phase 2 as well: each of
/// those with one other step changed.
pub fn request_opening(history: &mut History, survey: bool) {
    let shape = history.space().shape().to_vec();
    let baseline = history.space().baseline().to_vec();
    let last = shape.len() - 1;
    let changes = (0..last)
        .filter(|_| survey)
        .flat_map(|step| (0..shape[step]).map(move |method| (step, method)))
        .filter(|&(step, method)| method != baseline[step]);
    for (step, method) in std::iter::once((0, baseline[0])).chain(changes) {
        for last_method in 0..shape[last] {
            let mut chain = baseline.clone();
            chain[step] = method;
            chain[last] = last_method;
            if history.request(&mut chain).is_none() {
                return;
            }
        }
    }
}
