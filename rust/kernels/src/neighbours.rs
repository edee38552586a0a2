//! Exact nearest neighbours. Each query is answered on its own, and ties go to the later candidate.

/// Candidates whose distances are summed together, so that they stay in the fastest cache.
const BLOCK: usize = 512;

/// The `k` nearest candidates so far, nearest first.
struct Nearest {
    k: usize,
    found: Vec<(f64, usize)>,
    /// The distance that a candidate must not exceed.
    bar: f64,
}

impl Nearest {
    fn new(k: usize) -> Self {
        Self {
            k,
            found: Vec::new(),
            bar: f64::INFINITY,
        }
    }

    /// Candidates must come in ascending order. A NaN distance never qualifies.
    fn offer(&mut self, first: usize, distances: impl Iterator<Item = f64>) {
        for (offset, distance) in distances.enumerate() {
            if distance <= self.bar {
                let place = self.found.partition_point(|&(other, _)| other < distance);
                self.found.insert(place, (distance, first + offset));
                self.found.truncate(self.k);
                if self.found.len() == self.k {
                    self.bar = self.found.last().map_or(self.bar, |last| last.0);
                }
            }
        }
    }
}

/// The weighted mean target of the `k` stored rows nearest to `query`.
///
/// `stored` holds one column after another, each as long as `targets` and `weights`.
pub fn neighbour_mean(
    stored: &[f32],
    targets: &[f64],
    weights: &[f64],
    query: &[f32],
    k: usize,
) -> f64 {
    let rows = targets.len();
    let mut nearest = Nearest::new(k);
    for first in (0..rows).step_by(BLOCK) {
        let mut block = [0.0f32; BLOCK];
        let distances = &mut block[..BLOCK.min(rows - first)];
        for (column, value) in stored.chunks_exact(rows).zip(query) {
            for (distance, other) in distances.iter_mut().zip(&column[first..]) {
                *distance += (other - value) * (other - value);
            }
        }
        nearest.offer(first, distances.iter().map(|&distance| f64::from(distance)));
    }
    let (sum, weight) = nearest
        .found
        .iter()
        .fold((0.0, 0.0), |(sum, weight), &(_, row)| {
            (sum + weights[row] * targets[row], weight + weights[row])
        });
    sum / weight
}

/// Continue `history` for `steps`, each time with the mean successor of the `k` windows most like the last.
///
/// Windows with a missing value are passed over. With none left, the last value is repeated, or NaN.
pub fn continue_by_windows(history: &[f64], window: usize, k: usize, steps: usize) -> Vec<f64> {
    let mut series = history.to_vec();
    let window = window.min(history.len() / 2);
    for _ in 0..steps {
        let found = nearest_windows(&series, window, k);
        let next = if found.is_empty() {
            series
                .iter()
                .copied()
                .rfind(|value| !value.is_nan())
                .unwrap_or(f64::NAN)
        } else {
            found
                .iter()
                .map(|&(_, start)| series[start + window])
                .sum::<f64>()
                / found.len() as f64
        };
        series.push(next);
    }
    series.split_off(history.len())
}

fn nearest_windows(series: &[f64], window: usize, k: usize) -> Vec<(f64, usize)> {
    let candidates = series.len() - window;
    let reference = &series[candidates..];
    let mut nearest = Nearest::new(k);
    for first in (0..candidates).step_by(BLOCK) {
        let mut block = [0.0; BLOCK];
        let distances = &mut block[..BLOCK.min(candidates - first)];
        // Times zero is NaN just where the successor is missing, which rules the window out.
        for (distance, successor) in distances.iter_mut().zip(&series[first + window..]) {
            *distance = successor * 0.0;
        }
        for (place, value) in reference
            .iter()
            .enumerate()
            .filter(|(_, value)| !value.is_nan())
        {
            for (distance, other) in distances.iter_mut().zip(&series[first + place..]) {
                *distance += (other - value) * (other - value);
            }
        }
        nearest.offer(first, distances.iter().copied());
    }
    nearest.found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn averages_the_nearest_rows_by_weight() {
        let (stored, targets) = ([0.0, 1.0, 5.0, 0.0, 1.0, 5.0], [10.0, 20.0, 90.0]);
        assert_eq!(
            neighbour_mean(&stored, &targets, &[3.0, 1.0, 1.0], &[0.4, 0.4], 2),
            12.5
        );
        assert_eq!(
            neighbour_mean(&stored, &targets, &[1.0; 3], &[0.5, 0.5], 1),
            20.0
        );
    }

    #[test]
    fn continues_a_cycle_past_a_gap() {
        let history = [1.0, 2.0, 3.0, 1.0, 2.0, 3.0, 1.0, f64::NAN, 3.0, 1.0];
        assert_eq!(continue_by_windows(&history, 2, 1, 4), [2.0, 3.0, 1.0, 2.0]);
    }
}
