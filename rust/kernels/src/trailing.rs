//! Statistics of the last `count` values that lie `stride` rows apart, skipping NaN.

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
    let mut sorted: Vec<f64> = Vec::new();
    for phase in 0..window.stride.min(values.len()) {
        sorted.clear();
        for row in (phase..values.len()).step_by(window.stride) {
            if row >= span && !values[row - span].is_nan() {
                sorted.remove(sorted.partition_point(|&value| value < values[row - span]));
            }
            if !values[row].is_nan() {
                sorted.insert(
                    sorted.partition_point(|&value| value < values[row]),
                    values[row],
                );
            }
            out[row] = match sorted.len() {
                0 => f64::NAN,
                size => (sorted[(size - 1) / 2] + sorted[size / 2]) / 2.0,
            };
        }
    }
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
