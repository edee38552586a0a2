//! Scores as the model learns them: differences among good chains count, those among bad ones hardly.

use crate::history::{History, Trial};

/// The gap between the best score and this quantile sets the scale of closeness.
const TYPICAL_QUANTILE: f32 = 0.35;
/// How fast closeness falls with that gap.
const STEEPNESS: f64 = 4.0;
/// How many times as much rank weighs as closeness.
const RANK_OVER_CLOSENESS: f32 = 1.5;

/// A number that sorts trials from worst to best, with failures at 0.
pub fn merit(history: &History, trial: Trial) -> u64 {
    let estimate = history.estimate(trial) + 0.0; // Makes -0 into 0.
    match estimate.to_bits() {
        _ if estimate.is_nan() => 0,
        bits if estimate < 0.0 => !bits,
        bits => bits | 1 << 63,
    }
}

/// Standardised closeness to the best score, plus rank so that bad regions keep a slope.
/// Rank alone would blow up the tiny differences on a plateau, and the search would linger there.
pub fn targets(history: &History, trials: &[Trial]) -> Vec<f32> {
    let mut order: Vec<(u64, usize)> = trials
        .iter()
        .map(|&trial| merit(history, trial))
        .zip(0..)
        .collect();
    order.sort_unstable_by_key(|&(merit, _)| merit);
    // Halved, so that no difference overflows.
    let score = |index: usize| history.estimate(trials[index]) / 2.0;
    let finite: Vec<f64> = order
        .iter()
        .map(|&(_, index)| score(index))
        .filter(|score| score.is_finite())
        .collect();
    let best = finite.last().copied().unwrap_or(0.0);
    let typical_gap = best
        - finite
            .get((finite.len() as f32 * TYPICAL_QUANTILE) as usize)
            .unwrap_or(&best);

    let count = trials.len() as f32;
    let mut targets = vec![0.0; trials.len()];
    let mut below = 0;
    for tied in order.chunk_by(|a, b| a.0 == b.0) {
        let rank = (below as f32 + tied.len() as f32 / 2.0) / count;
        let closeness = match best - score(tied[0].1) {
            gap if gap.is_nan() => 0.0,
            gap if gap <= 0.0 => 1.0,
            gap => 1.0 / (1.0 + STEEPNESS * (gap / typical_gap)),
        };
        tied.iter()
            .for_each(|&(_, index)| targets[index] = closeness as f32 + rank * RANK_OVER_CLOSENESS);
        below += tied.len();
    }
    let mean = targets.iter().sum::<f32>() / count;
    let spread = (targets
        .iter()
        .map(|target| (target - mean).powi(2))
        .sum::<f32>()
        / count)
        .sqrt();
    targets
        .iter()
        .map(|target| (target - mean) / spread.max(1e-2))
        .collect()
}
