//! Choosing parents from a population that is sorted best first.

use crate::dice::{Dice, Wheel};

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
    first: Wheel,
    second: Wheel,
}

impl Selector {
    pub fn new(selection: Selection) -> Self {
        Self {
            selection,
            first: Wheel::default(),
            second: Wheel::default(),
        }
    }

    pub fn prepare(&mut self, fitnesses: impl ExactSizeIterator<Item = f64>) {
        let count = fitnesses.len();
        let weights = match self.selection {
            Selection::Roulette => fitnesses.collect(),
            _ if self.first.len() == count => return,
            Selection::Rank => (1..=count).rev().map(|rank| rank as f64).collect(),
            Selection::DoubleTournament(size) => {
                self.second = Wheel::new(tournament_chances(count - 1, size));
                tournament_chances(count, size)
            }
        };
        self.first = Wheel::new(weights);
    }

    /// The places of two parents.
    #[inline(always)]
    pub fn pair(&self, dice: &mut Dice) -> (usize, usize) {
        let first = self.first.spin(dice);
        if self.second.is_empty() {
            return (first, self.first.spin(dice));
        }
        let second = self.second.spin(dice);
        (first, second + usize::from(second >= first))
    }
}
