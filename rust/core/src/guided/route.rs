//! Which part of the space is searched now: all of it, or on a detour all but the best chain's hill.
//!
//! Around a local optimum every trial scores well, and beside them the first steps up a higher hill
//! look hopeless. A detour hides those trials from the model, so that second best counts as best.

use super::frontier::Frontier;
use super::model::Model;
use crate::history::{History, Trial};

/// Until then the search is still climbing, even if it seems stuck.
const FIRST_DETOUR: usize = 64;
/// A detour, or the stay between two, ends after this many trials without a new best of its own.
const PATIENCE: usize = 16;
/// A method this close to the best chain's, in standard deviations of the targets, shares its hill.
const TWIN_GAP: f32 = 0.4;

/// The chains without certain methods in one step. The default is the whole space.
#[derive(Default)]
pub struct Region {
    pub frontier: Frontier,
    step: usize,
    is_shunned: Vec<bool>,
}

impl Region {
    pub fn holds(&self, chain: &[u32]) -> bool {
        self.is_shunned.get(chain[self.step] as usize) != Some(&true)
    }
}

pub struct Route {
    whole: Region,
    detour: Option<Region>,
    /// The number of trials at which patience runs out.
    next_turn: usize,
    /// How many detours each step has had.
    detours: Vec<usize>,
}

impl Route {
    pub fn new(steps: usize) -> Self {
        Self {
            whole: Region::default(),
            detour: None,
            next_turn: 0,
            detours: vec![0; steps],
        }
    }

    pub fn region(&mut self) -> &mut Region {
        self.detour.as_mut().unwrap_or(&mut self.whole)
    }

    /// Takes in the trials from `first` on, and turns if it is time. No trial may be waiting.
    pub fn advance(&mut self, history: &History, first: Trial, model: &mut Model) {
        for trial in first..history.len() {
            if self.whole.frontier.take_in(history, trial) {
                self.end_detour(model);
                self.next_turn = trial + 2 * PATIENCE;
            } else if let Some(detour) = &mut self.detour
                && detour.holds(history.chain(trial))
                && detour.frontier.take_in(history, trial)
            {
                self.next_turn = trial + PATIENCE;
            }
        }
        if history.len() >= self.next_turn.max(FIRST_DETOUR) {
            self.next_turn = history.len() + PATIENCE;
            if self.detour.is_some() {
                self.end_detour(model);
            } else {
                self.detour = self.begin_detour(history, model);
            }
        }
    }

    fn end_detour(&mut self, model: &mut Model) {
        if self.detour.take().is_some() {
            model.widen();
        }
    }

    /// Shuns the best chain's method in one step. Steps take turns, the one that matters most first.
    fn begin_detour(&mut self, history: &History, model: &mut Model) -> Option<Region> {
        let (best, shape) = (history.chain(history.best()?), history.space().shape());
        model.update(history, history.len());
        let change = |step| model.kernel.change(step);
        let step = (0..shape.len())
            .filter(|&step| shape[step] > 1)
            .min_by(|&a, &b| {
                (self.detours[a].cmp(&self.detours[b])).then(change(b).total_cmp(&change(a)))
            })?;
        self.detours[step] += 1;

        let means = model.swap_means(best).swap_remove(step);
        let least_twin = means[best[step] as usize] - TWIN_GAP;
        let mut region = Region {
            frontier: Frontier::default(),
            step,
            is_shunned: means.iter().map(|&mean| mean >= least_twin).collect(),
        };
        for &trial in model.narrow(|trial| region.holds(history.chain(trial)))? {
            region.frontier.take_in(history, trial);
        }
        Some(region)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dice::Dice;
    use crate::space::Space;

    const BEST: [u32; 3] = [3, 3, 0];

    /// A history that has long been stuck on a hill which two methods of the last step share.
    fn stuck() -> (History, Model, Route) {
        let space = Space::new(&[8, 8, 4]).unwrap();
        let (model, route) = (Model::new(&space), Route::new(3));
        let mut history = History::new(space, 256, false);
        history.request(&mut BEST.clone());
        history.finish(0, 1.01);
        add_trials(&mut history, 2 * FIRST_DETOUR);
        (history, model, route)
    }

    fn add_trials(history: &mut History, count: usize) {
        let mut dice = Dice::new(0);
        for _ in 0..count {
            let trial = history.request_random(&mut dice).unwrap();
            history.finish(trial, f64::from(history.chain(trial)[2] < 2));
        }
    }

    #[test]
    fn a_detour_shuns_the_best_method_and_its_twin_and_loses_no_trial() {
        let (mut history, mut model, mut route) = stuck();
        route.advance(&history, 0, &mut model);
        let held = [0, 1, 2, 3].map(|method| route.region().holds(&[3, 3, method]));
        assert_eq!(held, [false, false, true, true]);
        let outside = (0..history.len()).filter(|&trial| history.chain(trial)[2] >= 2);
        assert_eq!(model.members(), outside.count());

        let first = history.len();
        add_trials(&mut history, PATIENCE);
        route.advance(&history, first, &mut model);
        model.update(&history, history.len());
        assert!(route.region().holds(&BEST));
        assert_eq!(model.members(), history.len());
    }

    #[test]
    fn a_new_best_ends_a_detour_at_once() {
        let (mut history, mut model, mut route) = stuck();
        route.advance(&history, 0, &mut model);
        assert!(!route.region().holds(&BEST));
        let trial = history.request_next().unwrap();
        history.finish(trial, 2.0);
        route.advance(&history, trial, &mut model);
        assert!(route.region().holds(&BEST));
        assert_eq!(route.region().frontier.trials()[0], trial);
    }
}
