//! Backpropagation, and Adam with decoupled weight decay (Loshchilov and Hutter, 2019).

use daphne_linalg::simd::{only_if, vectorized};

use super::{Pass, Shape, matrix, product};

const WARMUP_STEPS: f32 = 20.0;
const BETA1: f32 = 0.9;
const BETA2: f32 = 0.99;
const EPSILON: f32 = 1e-6;
/// Absolute error is rounded off within this many typical deviations.
const HUBER_DELTA: f32 = 0.05;
/// The log distance of a tail counts up to this, so that one wild row cannot swamp a step.
const LONGEST_TAIL: f32 = 3.0;
/// Each step takes its noise from this many rows further on in the tables.
const NOISE_STRIDE: usize = 37;

pub struct Settings {
    pub batch: usize,
    pub rate: f32,
    pub decay: f32,
    /// Whether to minimise absolute error, and not squared.
    pub absolute: bool,
    /// The share of values that is to lie beyond each tail.
    pub beyond: f32,
}

/// Row-major examples, and every random draw that the training needs.
pub struct Lessons<'a> {
    pub x: &'a [f32],
    pub y: &'a [f32],
    pub weight: &'a [f32],
    /// The batches' rows, end to end.
    pub order: &'a [u32],
    /// More rows than a batch of noise for the inputs, and of factors for the first layer; or none.
    pub jitter: &'a [f32],
    pub kept: &'a [f32],
}

pub fn train(shape: &Shape, weights: &mut [f32], lessons: &Lessons, settings: &Settings) {
    let (batch, inputs) = (settings.batch, shape.inputs);
    let steps = lessons.order.len() / batch;
    let (mut pass, mut x) = (Pass::new(shape, batch), vec![0.0; batch * inputs]);
    let mut scratch = vec![0.0; batch * shape.width];
    let [mut gradient, mut mean, mut square] = [(); 3].map(|()| vec![0.0; weights.len()]);
    for (step, rows) in lessons.order.chunks_exact(batch).enumerate() {
        let rate = settings.rate
            * ((step + 1) as f32 / WARMUP_STEPS).min(1.0 - step as f32 / steps as f32);
        let kept = noise_for(step, batch, lessons.kept, shape.width);
        let jitter = noise_for(step, batch, lessons.jitter, inputs);
        vectorized(
            #[inline(always)]
            || {
                for (x, &row) in x.chunks_exact_mut(inputs).zip(rows) {
                    x.copy_from_slice(&lessons.x[row as usize * inputs..][..inputs]);
                }
                add_scaled(&mut x, 1.0, jitter.unwrap_or_default());
                pass.forward(shape, weights, &x, kept);
                for (at, &row) in rows.iter().enumerate() {
                    let error = pass.output[at] - lessons.y[row as usize];
                    let weight = lessons.weight[row as usize];
                    let slope = match settings.absolute {
                        true => (error / HUBER_DELTA).clamp(-1.0, 1.0),
                        false => error,
                    };
                    pass.output[at] = slope * weight / batch as f32;
                    let tails = &mut pass.tails[at * shape.tails()..][..shape.tails()];
                    for (tail, miss) in tails.iter_mut().zip([error, -error]) {
                        *tail = tail_slope(*tail, miss, settings.beyond) * weight / batch as f32;
                    }
                }
                backward(
                    shape,
                    weights,
                    &mut pass,
                    &x,
                    kept,
                    &mut scratch,
                    &mut gradient,
                );
                let moments = mean.iter_mut().zip(&mut square);
                for ((weight, &slope), (mean, square)) in
                    weights.iter_mut().zip(&gradient).zip(moments)
                {
                    *mean = flushed(*mean + (1.0 - BETA1) * (slope - *mean));
                    *square = flushed(*square + (1.0 - BETA2) * (slope * slope - *square));
                    let pull = *mean / (square.sqrt() + EPSILON) + settings.decay * *weight;
                    *weight = flushed(*weight - rate * pull);
                }
            },
        );
    }
}

/// Of twice the pinball loss, which at the median is the absolute error. The forecast itself is held still.
#[inline(always)]
fn tail_slope(log_distance: f32, miss: f32, beyond: f32) -> f32 {
    let distance = log_distance.min(LONGEST_TAIL).exp();
    2.0 * distance * (beyond - f32::from(miss > distance))
}

fn noise_for(step: usize, batch: usize, table: &[f32], columns: usize) -> Option<&[f32]> {
    let starts = (table.len() / columns).checked_sub(batch)? + 1;
    Some(&table[step * NOISE_STRIDE % starts * columns..][..batch * columns])
}

/// What belongs to a dead unit fades into subnormal numbers, which are slow on many processors.
#[inline(always)]
fn flushed(value: f32) -> f32 {
    only_if(value.abs() > 1e-18 || value.is_nan(), value)
}

#[inline(always)]
fn add_scaled(target: &mut [f32], factor: f32, source: &[f32]) {
    for (target, source) in target.iter_mut().zip(source) {
        *target += factor * source;
    }
}

/// `pass.output` and `pass.tails` hold the loss's slopes. The pass is overwritten.
#[inline(always)]
fn backward(
    shape: &Shape,
    weights: &[f32],
    pass: &mut Pass<f32>,
    x: &[f32],
    kept: Option<&[f32]>,
    scratch: &mut [f32],
    gradient: &mut [f32],
) {
    let (rows, inputs, width) = (pass.output.len(), shape.inputs, shape.width);
    let [
        into_first,
        into_second,
        bias,
        out,
        linear,
        gates,
        into_tails,
    ] = shape.parts_mut(gradient);
    let tail_weights = shape.parts(weights)[6];
    for sums in [&mut *bias, &mut *out, &mut *linear, &mut *into_tails] {
        sums.fill(0.0);
    }
    for (row, &slope) in pass.output.iter().enumerate() {
        let second = &mut pass.second[row * width..][..width];
        let readout = &mut pass.readout[row * width..][..width];
        readout.iter_mut().for_each(|readout| *readout *= slope);
        for (side, sums) in into_tails.chunks_exact_mut(width + inputs).enumerate() {
            let slope = pass.tails[2 * row + side];
            add_scaled(readout, slope, &tail_weights[side * (width + inputs)..]);
            add_scaled(sums, slope, second);
            add_scaled(&mut sums[width..], slope, &pass.bounded[row * inputs..]);
        }
        for (second, readout) in second.iter_mut().zip(&mut *readout) {
            *readout = only_if(*second > 0.0, *readout);
            *second *= slope;
        }
        add_scaled(bias, 1.0, readout);
        add_scaled(out, 1.0, second);
        add_scaled(linear, slope, &x[row * inputs..][..inputs]);
    }
    product(
        matrix(&pass.gated, rows).t(),
        matrix(&pass.second, rows),
        gates,
    );
    let at_second = matrix(&pass.readout, rows);
    product(matrix(&pass.first, rows).t(), at_second, into_second);
    product(
        at_second,
        matrix(shape.parts(weights)[1], width).t(),
        scratch,
    );
    for (slope, &first) in scratch.iter_mut().zip(&pass.first) {
        *slope = only_if(first > 0.0, *slope);
    }
    for (slope, &kept) in scratch.iter_mut().zip(kept.unwrap_or_default()) {
        *slope *= kept;
    }
    product(
        matrix(&pass.bounded, rows).t(),
        matrix(scratch, rows),
        into_first,
    );
}

#[cfg(test)]
mod tests {
    use super::super::predict;
    use super::*;

    #[test]
    fn the_gradient_matches_finite_differences() {
        let shape = Shape {
            inputs: 3,
            width: 4,
            gated: &[0, 2],
            has_tails: true,
        };
        let wave = |count: usize, pace: f32| -> Vec<f32> {
            (1..=count)
                .map(|at| (pace * (at * at) as f32).sin())
                .collect()
        };
        let (weights, x) = (wave(shape.size(), 0.7), wave(5 * shape.inputs, 1.3));
        let mut pass = Pass::new(&shape, 5);
        pass.forward(&shape, &weights, &x, None);
        pass.output.fill(1.0);
        pass.tails.fill(1.0);
        let mut gradient = vec![0.0; weights.len()];
        backward(
            &shape,
            &weights,
            &mut pass,
            &x,
            None,
            &mut [0.0; 20],
            &mut gradient,
        );

        let wide = |values: &[f32]| -> Vec<f64> { values.iter().map(|&v| v.into()).collect() };
        let total = |weights: &[f64]| {
            let (outputs, tails) = predict(&shape, weights, &wide(&x));
            outputs.iter().chain(&tails).sum::<f64>()
        };
        for (at, &slope) in gradient.iter().enumerate() {
            let mut moved = wide(&weights);
            moved[at] += 1e-6;
            let expected = (total(&moved) - total(&wide(&weights))) / 1e-6;
            assert!((f64::from(slope) - expected).abs() < 1e-4, "weight {at}");
        }
        assert!(
            shape
                .parts(&gradient)
                .iter()
                .all(|part| part.iter().any(|&v| v != 0.0))
        );
    }
}
