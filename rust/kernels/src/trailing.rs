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
    let mut powers = vec![1.0; count + 1];
    if decay != 1.0 {
        (1..=count).for_each(|at| powers[at] = powers[at - 1] * decay);
    }
    let lead = start.rem_euclid((count * stride) as i64) as usize;
    vectorized(
        #[inline(always)]
        || match (stride, decay == 1.0) {
            // With no decay, the running sums need not wait for a multiplication.
            (1, true) => adjacent_means(values, lead, &powers, |value, _| value, out),
            (1, false) => adjacent_means(values, lead, &powers, |value, by| value * by, out),
            _ => strided_means(values, lead, &powers, stride, out),
        },
    );
}

/// A value and its weight.
#[inline(always)]
fn weighed(value: f64) -> [f64; 2] {
    let mask = u64::from(!value.is_nan()).wrapping_neg();
    [value, 1.0].map(|each| f64::from_bits(each.to_bits() & mask))
}

/// The first block lacks its first `lead` slots. `faded` multiplies by a power of the decay.
#[inline(always)]
fn adjacent_means(
    values: &[f64],
    lead: usize,
    powers: &[f64],
    faded: impl Fn(f64, f64) -> f64,
    out: &mut [f64],
) {
    let (count, decay) = (powers.len() - 1, powers[1]);
    // `earlier[i]` is the sum and the weight of the previous block from its slot `i` on.
    let mut earlier = vec![[0.0; 2]; count + 1];
    let (mut row, mut first) = (0, lead);
    while row < values.len() {
        let end = values.len().min(row + count - first);
        let (block, mut total) = (&values[row..end], [0.0; 2]);
        let older = earlier[first + 1..].iter().zip(&powers[first + 1..]);
        for ((&value, out), (old, &power)) in block.iter().zip(&mut out[row..]).zip(older) {
            let new = weighed(value);
            total = [0, 1].map(|at| faded(total[at], decay) + new[at]);
            let [sum, weight] = [0, 1].map(|at| total[at] + faded(old[at], power));
            *out = sum / weight;
        }
        if end < values.len() {
            let mut total = [0.0; 2];
            let slots = earlier[first..count].iter_mut().rev();
            for ((&value, slot), &power) in block.iter().rev().zip(slots).zip(powers) {
                let new = weighed(value);
                total = [0, 1].map(|at| total[at] + faded(new[at], power));
                *slot = total;
            }
            earlier[..first].fill(total);
        }
        (row, first) = (end, 0);
    }
}

/// The same sums for all `stride` phases side by side. The first block lacks its first `lead` rows.
#[inline(always)]
fn strided_means(values: &[f64], lead: usize, powers: &[f64], stride: usize, out: &mut [f64]) {
    let (count, decay, rows) = (powers.len() - 1, powers[1], values.len());
    // Each turn of the phases that has rows: its slot in its block, its first phase, and those rows.
    let turns = (lead / stride..(lead + rows).div_ceil(stride)).map(|turn| {
        let (from, to) = ((turn * stride).max(lead), (turn + 1) * stride);
        (
            turn % count,
            from % stride,
            from - lead..rows.min(to - lead),
        )
    });
    // A row's entry of `later` sums its phase from that row to the end of its block.
    let (mut later, mut running) = (vec![[0.0; 2]; rows], vec![[0.0; 2]; stride]);
    for (slot, phase, turn) in turns.clone().rev() {
        if slot == count - 1 {
            running.fill([0.0; 2]);
        }
        let (power, cells) = (powers[count - 1 - slot], &mut later[turn.clone()]);
        for ((&value, total), cell) in values[turn].iter().zip(&mut running[phase..]).zip(cells) {
            let new = weighed(value);
            *total = [0, 1].map(|at| total[at] + power * new[at]);
            *cell = *total;
        }
    }
    running.fill([0.0; 2]);
    let back = (count - 1) * stride;
    let first_block = count * stride - lead;
    for (slot, phase, turn) in turns {
        if slot == 0 {
            running.fill([0.0; 2]);
        }
        let has_older = slot < count - 1 && turn.start >= first_block;
        for (row, total) in turn.zip(&mut running[phase..]) {
            let new = weighed(values[row]);
            *total = [0, 1].map(|at| total[at] * decay + new[at]);
            let old = match row.checked_sub(back) {
                Some(oldest) if has_older => later[oldest],
                None if has_older && row % stride < first_block => later[row % stride],
                _ => [0.0; 2],
            };
            let [sum, weight] = [0, 1].map(|at| total[at] + powers[slot + 1] * old[at]);
            out[row] = sum / weight;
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

/// Keeps each value in the place of NaN and of the next ones.
///
/// A new value takes over if it differs by `wavering` in logs, or comes `repeats` times running.
pub fn hold(values: &mut [f64], wavering: f64, repeats: usize) {
    let (mut held, mut last, mut run) = (f64::NAN, f64::NAN, 0);
    for value in values {
        run = if *value == last { run + 1 } else { 1 };
        let is_near = (*value / held).ln().abs() < wavering && run < repeats;
        if !(is_near || value.is_nan()) {
            held = *value;
        }
        (last, *value) = (*value, held);
    }
}
