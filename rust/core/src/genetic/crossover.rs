//! Crossover: the traditional operators, and Daphne Uniform Crossover (section 5.1).

use crate::dice::Dice;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Crossover {
    Uniform,
    DoublePoint,
    /// Method 1: genes with a low distance are more likely to be exchanged.
    ExchangeBad,
    /// Method 2: the first child gets every gene with the higher distance.
    PassGood,
    /// Method 3: method 2, or method 1 when that would exchange nothing.
    Combined,
}

impl Crossover {
    pub fn uses_distances(self) -> bool {
        !matches!(self, Self::Uniform | Self::DoublePoint)
    }

    /// Writes each gene's chance of being exchanged, given the distances along both parents.
    pub fn exchange_rates(
        self,
        mixing_rate: f64,
        first: &[f64],
        second: &[f64],
        rates: &mut [f64],
    ) {
        let genes = first.iter().zip(second);
        match self {
            Self::Uniform | Self::DoublePoint => rates.fill(mixing_rate),
            Self::Combined if genes.clone().any(|(a, b)| b > a) => {
                Self::PassGood.exchange_rates(mixing_rate, first, second, rates);
            }
            Self::PassGood => {
                rates
                    .iter_mut()
                    .zip(genes)
                    .for_each(|(rate, (a, b))| *rate = f64::from(b > a));
            }
            Self::ExchangeBad | Self::Combined => {
                let (first_total, second_total) = (absolute_sum(first), absolute_sum(second));
                for (rate, (a, b)) in rates.iter_mut().zip(genes) {
                    // Equation 4. The lower share gives the larger of the two parents' rates.
                    let share = (a / first_total).min(b / second_total);
                    *rate = (mixing_rate * (1.0 - share)).clamp(0.0, 1.0);
                }
            }
        }
    }
}

/// Never zero, so that a parent without distances gets the mixing rate.
fn absolute_sum(distances: &[f64]) -> f64 {
    distances
        .iter()
        .map(|distance| distance.abs())
        .sum::<f64>()
        .max(f64::MIN_POSITIVE)
}

#[inline(always)]
pub fn exchange_genes(first: &mut [u32], second: &mut [u32], rates: &[f64], dice: &mut Dice) {
    for ((a, b), &rate) in first.iter_mut().zip(second).zip(rates) {
        let difference = (*a ^ *b) * u32::from(dice.unit() < rate);
        *a ^= difference;
        *b ^= difference;
    }
}

/// Exchanges the genes between two distinct cuts.
pub fn exchange_segment(first: &mut [u32], second: &mut [u32], dice: &mut Dice) {
    if first.len() < 2 {
        return;
    }
    let cut = dice.below(first.len());
    let other = dice.below(first.len() - 1);
    let other = other + usize::from(other >= cut);
    let segment = cut.min(other) + 1..cut.max(other) + 1;
    first[segment.clone()].swap_with_slice(&mut second[segment]);
}
