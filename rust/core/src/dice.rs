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
    #[inline(always)]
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

/// Draws as `Dice::weighted` does, and sooner if the weights serve many draws.
#[derive(Default)]
pub struct Wheel {
    totals: Vec<f64>,
    /// The least index that can be drawn from each equal slice of [0, 1): the guide table of Chen and Asau.
    guide: Vec<u32>,
}

impl Wheel {
    /// So that most slices hold one index.
    const SLICES_PER_WEIGHT: usize = 4;

    pub fn new(mut weights: Vec<f64>) -> Self {
        accumulate(&mut weights);
        let Some((&sum, inner)) = weights.split_last() else {
            return Self::default();
        };
        // A power of two, so that finding a slice involves no rounding.
        let slices = (Self::SLICES_PER_WEIGHT * weights.len()).next_power_of_two();
        let (mut index, width) = (0, 1.0 / slices as f64);
        let guide = (0..slices as u32).map(|slice| {
            index = first_above(inner, index, f64::from(slice) * width * sum);
            index as u32
        });
        Self {
            guide: guide.collect(),
            totals: weights,
        }
    }

    pub fn len(&self) -> usize {
        self.totals.len()
    }

    pub fn is_empty(&self) -> bool {
        self.totals.is_empty()
    }

    #[inline(always)]
    pub fn spin(&self, dice: &mut Dice) -> usize {
        let (inner, sum) = (&self.totals[..self.len() - 1], self.totals[self.len() - 1]);
        if !sum.is_normal() {
            return dice.below(self.len());
        }
        let unit = dice.unit();
        let least = self.guide[(unit * self.guide.len() as u32 as f64) as u32 as usize];
        first_above(inner, least as usize, unit * sum)
    }
}

#[inline(always)]
fn first_above(totals: &[f64], mut index: usize, target: f64) -> usize {
    while index < totals.len() && totals[index] <= target {
        index += 1;
    }
    index
}

/// Turns weights into the running totals that `Dice::weighted` takes.
pub fn accumulate(weights: &mut [f64]) {
    let mut total = 0.0;
    for weight in weights {
        total += *weight;
        *weight = total;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wheel_draws_what_the_running_totals_do() {
        let uneven: Vec<f64> = (0..100).map(|i| f64::from(i % 7).powi(5)).collect();
        for mut weights in [uneven, vec![0.0; 5], vec![2.0], vec![0.0, 1e-300, 0.0]] {
            let (wheel, mut one, mut other) =
                (Wheel::new(weights.clone()), Dice::new(1), Dice::new(1));
            accumulate(&mut weights);
            assert!((0..10_000).all(|_| wheel.spin(&mut one) == other.weighted(&weights)));
        }
    }
}
