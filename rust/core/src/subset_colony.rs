//! An ant colony that picks subsets of features by their information gain.
//!
//! Features are the nodes of a complete graph. An ant walks from the nest through half of them, and its
//! subset is the fittest prefix of that walk: no fitter subset is longer.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

/// Deposits multiply, so that without bounds a trail would overflow or lock the colony in.
const TRAIL_BOUNDS: (f64, f64) = (0.2, 5.0);
/// Keeps a feature without gain reachable, as a share of the largest gain.
const MIN_VISIBILITY: f64 = 1e-6;

#[derive(Clone, Debug)]
pub struct Settings {
    pub ants: usize,
    /// The exponent of an edge's trail.
    pub alpha: f64,
    /// The exponent of a feature's gain.
    pub beta: f64,
    pub evaporation: f64,
    pub max_generations: usize,
    /// The colony has converged after this many generations without a fitter subset.
    pub patience: usize,
    /// How many of the fittest distinct subsets to return.
    pub keep: usize,
    pub seed: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Subset {
    /// Ascending.
    pub features: Vec<usize>,
    pub fitness: f64,
}

/// The fittest distinct subsets that the ants found, best first. Gains must be finite and not negative.
pub fn search(gains: &[f64], settings: &Settings) -> Vec<Subset> {
    let mut best: Vec<Subset> = Vec::new();
    if gains.is_empty() {
        return best;
    }
    let mut colony = Colony::new(gains, settings);
    let mut rng = ChaCha8Rng::seed_from_u64(settings.seed);
    let mut stale = 0;
    for _ in 0..settings.max_generations {
        let record = best.first().map(|subset| subset.fitness);
        let walks: Vec<Vec<usize>> = (0..settings.ants).map(|_| colony.walk(&mut rng)).collect();
        colony.evaporate();
        for mut features in walks {
            colony.deposit(&features);
            features.sort_unstable();
            let fitness = fitness(gains, &features);
            remember(&mut best, Subset { features, fitness }, settings.keep);
        }
        let improved = best.first().map(|subset| subset.fitness) > record;
        stale = if improved { 0 } else { stale + 1 };
        if stale >= settings.patience {
            break;
        }
    }
    best
}

/// The sum of the subset's gains, times the share of the features that it leaves out.
pub fn fitness(gains: &[f64], features: &[usize]) -> f64 {
    let total: f64 = features.iter().map(|&feature| gains[feature]).sum();
    total * (gains.len() - features.len()) as f64 / gains.len() as f64
}

fn remember(best: &mut Vec<Subset>, subset: Subset, keep: usize) {
    let place = best.partition_point(|other| other.fitness >= subset.fitness);
    if place < keep && !best.contains(&subset) {
        best.insert(place, subset);
        best.truncate(keep);
    }
}

struct Colony<'a> {
    gains: &'a [f64],
    settings: &'a Settings,
    visibility: Vec<f64>,
    /// One row of edges from each feature, and a last one from the nest.
    trails: Vec<f64>,
}

impl<'a> Colony<'a> {
    fn new(gains: &'a [f64], settings: &'a Settings) -> Self {
        let largest = gains.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        let visibility = gains
            .iter()
            .map(|gain| (gain / largest).max(MIN_VISIBILITY).powf(settings.beta))
            .collect();
        let trails = vec![1.0; (gains.len() + 1) * gains.len()];
        Self {
            gains,
            settings,
            visibility,
            trails,
        }
    }

    /// How strongly the edge draws an ant, before normalising.
    fn appeal(&self, from: usize, to: usize) -> f64 {
        let (trail, alpha) = (
            self.trails[from * self.gains.len() + to],
            self.settings.alpha,
        );
        self.visibility[to]
            * if alpha == 1.0 {
                trail
            } else {
                trail.powf(alpha)
            }
    }

    fn walk(&self, rng: &mut ChaCha8Rng) -> Vec<usize> {
        let count = self.gains.len();
        let mut open: Vec<usize> = (0..count).collect();
        let (mut path, mut cumulative) = (Vec::new(), Vec::with_capacity(count));
        let (mut here, mut gained) = (count, 0.0);
        let (mut best_length, mut best_value) = (0, f64::NEG_INFINITY);
        for length in 1..=count.div_ceil(2) {
            let mut total = 0.0;
            cumulative.clear();
            cumulative.extend(open.iter().map(|&to| {
                total += self.appeal(here, to);
                total
            }));
            let draw = rng.random::<f64>() * total;
            let pick = cumulative.partition_point(|&sum| sum <= draw);
            here = open.swap_remove(pick.min(open.len() - 1));
            path.push(here);
            gained += self.gains[here];
            let value = gained * (count - length) as f64;
            if value > best_value {
                (best_length, best_value) = (length, value);
            }
        }
        path.truncate(best_length);
        path
    }

    fn evaporate(&mut self) {
        for trail in &mut self.trails {
            *trail = (*trail * (1.0 - self.settings.evaporation)).max(TRAIL_BOUNDS.0);
        }
    }

    fn deposit(&mut self, path: &[usize]) {
        let (count, fitness) = (self.gains.len(), fitness(self.gains, path));
        let mut from = count;
        for &to in path {
            let trail = &mut self.trails[from * count + to];
            *trail = (*trail * (1.0 + fitness / (1.0 + fitness))).min(TRAIL_BOUNDS.1);
            from = to;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SETTINGS: Settings = Settings {
        ants: 20,
        alpha: 1.0,
        beta: 2.0,
        evaporation: 0.15,
        max_generations: 500,
        patience: 50,
        keep: 10,
        seed: 0,
    };

    #[test]
    fn trails_evaporate_and_then_grow_along_the_path() {
        let gains = [1.5, 0.5, 0.25, 0.0];
        let mut colony = Colony::new(&gains, &SETTINGS);
        colony.evaporate();
        // The fitness is 2 x 2/4 = 1, so the deposit multiplies by 1.5.
        colony.deposit(&[1, 0]);
        assert!((colony.appeal(1, 0) - 0.85 * 1.5).abs() < 1e-12);
        assert!((colony.appeal(4, 1) - 0.85 * 1.5 / 9.0).abs() < 1e-12);
        assert!((colony.appeal(0, 1) - 0.85 / 9.0).abs() < 1e-12);
    }

    #[test]
    fn finds_the_best_of_all_subsets() {
        let gains = [0.02, 0.4, 0.0, 0.31, 0.05, 0.22, 0.01, 0.18, 0.09, 0.03];
        let optimum = (1..1 << gains.len())
            .map(|mask| {
                (0..gains.len())
                    .filter(|bit| mask >> bit & 1 == 1)
                    .collect::<Vec<_>>()
            })
            .max_by(|a, b| fitness(&gains, a).total_cmp(&fitness(&gains, b)));
        let settings = Settings {
            keep: 5,
            ..SETTINGS
        };
        let found = search(&gains, &settings);
        assert_eq!(Some(found[0].features.clone()), optimum);
        assert_eq!(found.len(), 5);
        assert!(
            found
                .windows(2)
                .all(|pair| pair[0].fitness >= pair[1].fitness && pair[0] != pair[1])
        );
    }

    #[test]
    fn picks_one_feature_when_none_has_any_gain() {
        assert_eq!(search(&[0.0; 5], &SETTINGS)[0].features.len(), 1);
        assert_eq!(search(&[0.3], &SETTINGS)[0].features, [0]);
    }
}
