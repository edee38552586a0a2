//! Levenberg-Marquardt training of a network with one layer of tanh units.
//!
//! Single precision is enough: each step is damped, and kept only if it lowers the error.
//! The weights are each hidden unit's (inputs, then bias), then the output's (units, then bias).

use daphne_linalg::normal_equations::NormalEquations;
use daphne_linalg::simd::{dispatch, dispatch_wide, fma, tanh};

const BLOCK_ROWS: usize = 128;
const LANES: usize = 32;
const DAMPING_FACTOR: f32 = 10.0;
const MIN_DAMPING: f32 = 1e-7;
const MAX_DAMPING: f32 = 1e10;
/// A mean squared error that single precision cannot improve on, for a standardised target.
const EXACT: f64 = 1e-10;

/// Weighted rows, laid out for both passes.
pub struct Sample {
    /// Inputs per row, counting the 1 that carries the bias.
    width: usize,
    by_row: Vec<f32>,
    /// Groups of `LANES` rows, input by input.
    by_lane: Vec<[f32; LANES]>,
    y: Vec<f32>,
    root_weight: Vec<f32>,
}

impl Sample {
    /// `x` holds a row of `inputs` values for each of `y`.
    pub fn new(x: &[f64], inputs: usize, y: &[f64], weight: &[f64]) -> Self {
        let width = inputs + 1;
        let mut by_row = vec![1.0; y.len() * width];
        let mut by_lane = vec![[1.0; LANES]; y.len().div_ceil(LANES) * width];
        for row in 0..y.len() {
            for (input, &value) in x[row * inputs..][..inputs].iter().enumerate() {
                by_row[row * width + input] = value as f32;
                by_lane[row / LANES * width + input][row % LANES] = value as f32;
            }
        }
        Self {
            width,
            by_row,
            by_lane,
            y: y.iter().map(|&value| value as f32).collect(),
            root_weight: weight.iter().map(|value| value.sqrt() as f32).collect(),
        }
    }
}

pub struct Schedule {
    pub damping: f32,
    pub epochs: usize,
    /// How many epochs in a row may fail to improve on the validation rows.
    pub patience: usize,
}

/// What a forward pass leaves behind.
struct Pass {
    /// Groups of `LANES` rows, unit by unit.
    activations: Vec<[f32; LANES]>,
    residuals: Vec<f32>,
    error: f64,
}

/// Returns the weights that did best on `validation` (the last, if it is empty) and the epochs run.
pub fn train(
    training: &Sample,
    validation: &Sample,
    mut weights: Vec<f32>,
    schedule: &Schedule,
) -> (Vec<f32>, usize) {
    let mut system = NormalEquations::new(weights.len());
    let mut block = vec![0.0; BLOCK_ROWS * system.stride()];
    let mut pass = dispatch_wide!(forward(training, &weights));
    let mut best = weights.clone();
    let mut best_error = dispatch_wide!(forward(validation, &weights)).error;
    let (mut damping, mut failures, mut epochs) = (schedule.damping.max(MIN_DAMPING), 0, 0);
    let exact = EXACT * training.y.len() as f64;
    while epochs < schedule.epochs && failures < schedule.patience && pass.error > exact {
        dispatch!(linearise(
            training,
            &weights,
            &pass,
            &mut block,
            &mut system
        ));
        (weights, pass) = loop {
            if let Some(step) = system.solve(damping) {
                let moved: Vec<f32> = weights.iter().zip(&step).map(|(w, s)| w + s).collect();
                let trial = dispatch_wide!(forward(training, &moved));
                if trial.error < pass.error {
                    break (moved, trial);
                }
            }
            damping *= DAMPING_FACTOR;
            if damping > MAX_DAMPING {
                return (best, epochs);
            }
        };
        damping = (damping / DAMPING_FACTOR).max(MIN_DAMPING);
        epochs += 1;
        let error = dispatch_wide!(forward(validation, &weights)).error;
        if error < best_error || validation.y.is_empty() {
            best.clone_from(&weights);
            (best_error, failures) = (error, 0);
        } else {
            failures += 1;
        }
    }
    (best, epochs)
}

/// The hidden units' weights, the output's weights and its bias.
fn layers(weights: &[f32], width: usize) -> (&[f32], &[f32], f32) {
    let units = (weights.len() - 1) / (width + 1);
    let (hidden, output) = weights.split_at(units * width);
    (hidden, &output[..units], output[units])
}

#[inline(always)]
fn forward<const FUSED: bool>(sample: &Sample, weights: &[f32]) -> Pass {
    let (hidden, output, bias) = layers(weights, sample.width);
    let groups = sample.y.len().div_ceil(LANES);
    let mut activations = Vec::with_capacity(groups * output.len());
    let mut residuals = Vec::with_capacity(groups * LANES);
    for inputs in sample.by_lane.chunks_exact(sample.width) {
        let mut forecast = [bias; LANES];
        for (unit, &outgoing) in hidden.chunks_exact(sample.width).zip(output) {
            let mut sums = [0.0; LANES];
            for (input, &weight) in inputs.iter().zip(unit) {
                for lane in 0..LANES {
                    sums[lane] = fma::<FUSED, _>(weight, input[lane], sums[lane]);
                }
            }
            for lane in 0..LANES {
                sums[lane] = tanh(sums[lane]);
                forecast[lane] = fma::<FUSED, _>(outgoing, sums[lane], forecast[lane]);
            }
            activations.push(sums);
        }
        residuals.extend_from_slice(&forecast);
    }
    residuals.truncate(sample.y.len());
    let mut error = 0.0;
    for ((residual, y), root) in residuals.iter_mut().zip(&sample.y).zip(&sample.root_weight) {
        *residual = (y - *residual) * root;
        error += f64::from(*residual * *residual);
    }
    Pass {
        activations,
        residuals,
        error,
    }
}

/// Fills `system` from the Jacobian and the residuals, one `block` of rows at a time.
#[inline(always)]
fn linearise<const FUSED: bool>(
    sample: &Sample,
    weights: &[f32],
    pass: &Pass,
    block: &mut [f32],
    system: &mut NormalEquations,
) {
    let (hidden, output, _) = layers(weights, sample.width);
    let (width, units, stride) = (sample.width, output.len(), system.stride());
    system.clear();
    for start in (0..sample.y.len()).step_by(BLOCK_ROWS) {
        let block = &mut block[..BLOCK_ROWS.min(sample.y.len() - start) * stride];
        for (row, slopes) in (start..).zip(block.chunks_exact_mut(stride)) {
            let (inputs, root) = (
                &sample.by_row[row * width..][..width],
                sample.root_weight[row],
            );
            let (inner, outer) = slopes.split_at_mut(hidden.len());
            for (unit, inner) in inner.chunks_exact_mut(width).enumerate() {
                let activation = pass.activations[row / LANES * units + unit][row % LANES];
                let gain = root * output[unit] * fma::<FUSED, _>(-activation, activation, 1.0);
                for (slope, input) in inner.iter_mut().zip(inputs) {
                    *slope = gain * input;
                }
                outer[unit] = root * activation;
            }
            outer[units] = root;
            outer[units + 1] = pass.residuals[row];
        }
        system.add(block);
    }
}
