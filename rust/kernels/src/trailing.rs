//! Statistics of the last `count` values that lie `stride` rows apart, skipping NaN.

use daphne_linalg::simd::vectorized;

#[derive(Clone, Copy)]
pub struct Window {
    pub count: usize,
    pub stride: usize,
}

/// Means whose weights fall by `decay` with each step back. `start` is the first row's place in time.
///
/// Sums are built from blocks that are aligned in time, and nothing is ever subtracted. So a row's mean
/// is the same to the last bit wherever the history starts, which a tree's thresholds depend on.
pub fn mean(values: &[f64], start: i64, window: Window, decay: f64, out: &mut [f64]) {
    let Window { count, stride } = window;
    let powers: Vec<f64> = std::iter::successors(Some(1.0), |power| Some(power * decay))
        .take(count + 1)
        .collect();
    // `earlier[i]` is the (sum, weight) of the previous block from its slot `i` on.
    let mut earlier = vec![(0.0, 0.0); count + 1];
    let mut block = vec![(0.0, 0.0); count];
    for phase in 0..stride.min(values.len()) {
        earlier.fill((0.0, 0.0));
        block.fill((0.0, 0.0));
        let turn = start.wrapping_add(phase as i64).div_euclid(stride as i64);
        let mut slot = turn.rem_euclid(count as i64) as usize;
        let (mut sum, mut weight) = (0.0, 0.0);
        for row in (phase..values.len()).step_by(stride) {
            block[slot] = if values[row].is_nan() {
                (0.0, 0.0)
            } else {
                (values[row], 1.0)
            };
            sum = sum * decay + block[slot].0;
            weight = weight * decay + block[slot].1;
            slot += 1;
            let (old_sum, old_weight) = earlier[slot];
            out[row] = (sum + powers[slot] * old_sum) / (weight + powers[slot] * old_weight);
            if slot == count {
                for i in (0..count).rev() {
                    let (power, next) = (powers[count - 1 - i], earlier[i + 1]);
                    earlier[i] = (next.0 + power * block[i].0, next.1 + power * block[i].1);
                }
                (slot, sum, weight) = (0, 0.0, 0.0);
            }
        }
    }
}

pub fn median(values: &[f64], window: Window, out: &mut [f64]) {
    let span = window.count.saturating_mul(window.stride);
    let mut sorted = Sorted::new(window.count.min(values.len().div_ceil(window.stride)));
    vectorized(
        #[inline(always)]
        || {
            for phase in 0..window.stride.min(values.len()) {
                sorted.clear();
                for row in (phase..values.len()).step_by(window.stride) {
                    let old = row.checked_sub(span).map_or(f64::NAN, |old| values[old]);
                    sorted.replace(old, values[row]);
                    out[row] = sorted.median();
                }
            }
        },
    );
}

/// A window's values in order, after one minus infinity. Infinity fills the slots of those that are missing.
struct Sorted {
    slots: Vec<f64>,
    spare: Vec<f64>,
    size: usize,
}

impl Sorted {
    const LANES: usize = 4;
    /// Up to so many slots, rewriting them all with no branch is quicker than two binary searches.
    const REWRITTEN: usize = 96;

    fn new(count: usize) -> Self {
        let mut slots = vec![f64::INFINITY; count.next_multiple_of(Self::LANES) + 2];
        slots[0] = f64::NEG_INFINITY;
        Self {
            spare: slots.clone(),
            slots,
            size: 0,
        }
    }

    fn clear(&mut self) {
        self.slots[1..].fill(f64::INFINITY);
        self.size = 0;
    }

    #[inline(always)]
    fn replace(&mut self, old: f64, new: f64) {
        self.size = self.size + usize::from(!new.is_nan()) - usize::from(!old.is_nan());
        let [old, new] = [old, new].map(|value| lesser(value, f64::INFINITY));
        let count = self.slots.len() - 2;
        if count > Self::REWRITTEN {
            let slots = &mut self.slots[1..];
            let [from, to] = [old, new].map(|value| slots.partition_point(|&slot| slot < value));
            if from < to {
                slots.copy_within(from + 1..to, from);
            } else {
                slots.copy_within(to..from, to + 1);
            }
            slots[to - usize::from(from < to)] = new;
            return;
        }
        let (slots, spare) = (&self.slots[..count + 2], &mut self.spare[1..=count]);
        for (at, spare) in spare
            .as_chunks_mut::<{ Self::LANES }>()
            .0
            .iter_mut()
            .enumerate()
        {
            let near = &slots[at * Self::LANES..][..Self::LANES + 2];
            let without_old = |at: usize| {
                if near[at] < old {
                    near[at]
                } else {
                    near[at + 1]
                }
            };
            *spare = std::array::from_fn(|at| {
                lesser(greater(without_old(at), new), without_old(at + 1))
            });
        }
        std::mem::swap(&mut self.slots, &mut self.spare);
    }

    #[inline(always)]
    fn median(&self) -> f64 {
        match self.size {
            0 => f64::NAN,
            size => (self.slots[size.div_ceil(2)] + self.slots[size / 2 + 1]) / 2.0,
        }
    }
}

/// One instruction each, which `f64::min` and `f64::max` are not. A NaN yields to `other`.
#[inline(always)]
fn lesser(value: f64, other: f64) -> f64 {
    if value < other { value } else { other }
}

#[inline(always)]
fn greater(value: f64, other: f64) -> f64 {
    if value > other { value } else { other }
}

/// The latest value in the window.
pub fn last(values: &[f64], window: Window, out: &mut [f64]) {
    for phase in 0..window.stride.min(values.len()) {
        let (mut held, mut age) = (f64::NAN, 0);
        for row in (phase..values.len()).step_by(window.stride) {
            (held, age) = if values[row].is_nan() {
                (held, age + 1)
            } else {
                (values[row], 0)
            };
            out[row] = if age < window.count { held } else { f64::NAN };
        }
    }
}
