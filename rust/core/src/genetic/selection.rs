//! Choosing parents from a population that is sorted best first.

use crate::dice::{Dice, accumulate};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Selection {
    /// Two tournaments of this size. The first winner sits out the second.
    DoubleTournament(usize),
    Roulette,
    Rank,
}

/// The chance that each place wins a tournament among `size` of `count`, drawn without replacement.
/// One draw from these stands for the whole tournament.
pub fn tournament_chances(count: usize, size: usize) -> Vec<f64> {
    let size = size.min(count) as f64;
    let mut better_are_absent = 1.0;
    (0..count)
        .map(|place| {
            let takes_part = (size / (count - place) as f64).min(1.0);
            let chance = better_are_absent * takes_part;
            better_are_absent *= 1.0 - takes_part;
            chance
        })
        .collect()
}

pub struct Selector {
    selection: Selection,
    first: Vec<f64>,
    second: Vec<f64>,
}

impl Selector {
    pub fn new(selection: Selection) -> Self {
        Self {
            selection,
            first: Vec::new(),
            second: Vec::new(),
        }
    }

    pub fn prepare(&mut self, fitnesses: impl ExactSizeIterator<Item = f64>) {
        let count = fitnesses.len();
        match self.selection {
            Selection::Roulette => {
                self.first.clear();
                self.first.extend(fitnesses);
            }
            _ if self.first.len() == count => return,
            Selection::Rank => self.first = (1..=count).rev().map(|rank| rank as f64).collect(),
            Selection::DoubleTournament(size) => {
                self.first = tournament_chances(count, size);
                self.second = tournament_chances(count - 1, size);
                accumulate(&mut self.second);
            }
        }
        accumulate(&mut self.first);
    }

    /// The places of two parents.
    #[inline]
    pub fn pair(&self, dice: &mut Dice) -> (usize, usize) {
        let first = dice.weighted(&self.first);
        if self.second.is_empty() {
            return (first, dice.weighted(&self.first));
        }
        let second = dice.weighted(&self.second);
        (first, second + usize::from(second >= first))
    }
}
