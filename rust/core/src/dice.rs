//! Random draws. The sampling is written out here because `rand` may change its own between releases.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};

pub struct Dice(Xoshiro256PlusPlus);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    #[inline]
    pub fn bits(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// Uniform in `0..count`.
    #[inline]
    pub fn below(&mut self, count: usize) -> usize {
        ((u128::from(self.bits()) * count as u128) >> 64) as usize
    }

    /// Uniform in [0, 1).
    #[inline]
    pub fn unit(&mut self) -> f64 {
        ((self.bits() >> 11) as i64) as f64 / (1u64 << 53) as f64
    }

    /// An index drawn by weight, given the weights' running totals. Uniform if they are all zero.
    #[inline]
    pub fn weighted(&mut self, totals: &[f64]) -> usize {
        let last = totals.len() - 1;
        if !totals[last].is_normal() {
            return self.below(totals.len());
        }
        let target = self.unit() * totals[last];
        // Counting has no branch to mispredict, which beats bisection on short rows.
        if last < 32 {
            totals[..last]
                .iter()
                .filter(|&&total| total <= target)
                .count()
        } else {
            totals[..last].partition_point(|&total| total <= target)
        }
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for end in (1..items.len()).rev() {
            items.swap(end, self.below(end + 1));
        }
    }
}

/// Turns weights into the running totals that `Dice::weighted` takes.
pub fn accumulate(weights: &mut [f64]) {
    let mut total = 0.0;
    for weight in weights {
        total += *weight;
        *weight = total;
    }
}
