//! Two rectified layers beside a linear path. The second layer can also set the slopes of some inputs.
//!
//! Two further outputs, the tails, are the log distances from the forecast to a low and a high quantile.

mod training;

pub use training::{Lessons, Settings, train};

use daphne_linalg::dot_in_lanes;
use daphne_linalg::simd::vectorized;
use ndarray::linalg::general_mat_mul;
use ndarray::{ArrayView2, ArrayViewMut2};
use num_traits::Float;
use std::iter::Sum;

// Stored models depend on these.
/// The layers see an input up to this size. The linear path sees all of it.
const INPUT_LIMIT: f32 = 6.0;
/// Slopes that vary learn at this share of the pace of the rest.
const GATE: f32 = 0.3;

/// Rows at a time, so that the layers' outputs stay in the cache.
const CHUNK: usize = 256;

pub trait Number: Float + Sum + From<f32> + 'static {}
impl<T: Float + Sum + From<f32> + 'static> Number for T {}

pub struct Shape<'a> {
    pub inputs: usize,
    pub width: usize,
    /// The inputs whose slopes the second layer sets.
    pub gated: &'a [usize],
    pub has_tails: bool,
}

impl Shape<'_> {
    /// The weights lie end to end: both layers, the second's bias, the output, the linear path, the gates,
    /// and what each tail takes from the second layer and from the inputs.
    fn sizes(&self) -> [usize; 7] {
        let (inputs, width, gates) = (self.inputs, self.width, self.gated.len());
        [
            inputs * width,
            width * width,
            width,
            width,
            inputs,
            gates * width,
            self.tails() * (width + inputs),
        ]
    }

    pub fn tails(&self) -> usize {
        2 * usize::from(self.has_tails)
    }

    pub fn size(&self) -> usize {
        self.sizes().iter().sum()
    }

    fn parts<'w, T>(&self, mut weights: &'w [T]) -> [&'w [T]; 7] {
        self.sizes()
            .map(|size| weights.split_off(..size).expect("all the weights"))
    }

    fn parts_mut<'w, T>(&self, mut weights: &'w mut [T]) -> [&'w mut [T]; 7] {
        self.sizes()
            .map(|size| weights.split_off_mut(..size).expect("all the weights"))
    }
}

fn matrix<T>(values: &[T], rows: usize) -> ArrayView2<'_, T> {
    ArrayView2::from_shape((rows, values.len() / rows.max(1)), values).expect("whole rows")
}

fn product<T: Number>(left: ArrayView2<T>, right: ArrayView2<T>, out: &mut [T]) {
    let mut out = ArrayViewMut2::from_shape((left.nrows(), right.ncols()), out).expect("room");
    general_mat_mul(T::one(), &left, &right, T::zero(), &mut out);
}

/// What a batch leaves at each stage, a row per example.
struct Pass<T> {
    bounded: Vec<T>,
    gated: Vec<T>,
    first: Vec<T>,
    second: Vec<T>,
    /// The weight of each unit of the second layer in the output.
    readout: Vec<T>,
    output: Vec<T>,
    tails: Vec<T>,
}

impl<T: Number> Pass<T> {
    fn new(shape: &Shape, rows: usize) -> Self {
        let zeros = |columns: usize| vec![T::zero(); rows * columns];
        Self {
            bounded: zeros(shape.inputs),
            gated: zeros(shape.gated.len()),
            first: zeros(shape.width),
            second: zeros(shape.width),
            readout: zeros(shape.width),
            output: zeros(1),
            tails: zeros(shape.tails()),
        }
    }

    /// `kept` scales the first layer's outputs, for dropout.
    #[inline(always)]
    fn forward(&mut self, shape: &Shape, weights: &[T], x: &[T], kept: Option<&[T]>) {
        let [
            into_first,
            into_second,
            bias,
            out,
            linear,
            gates,
            into_tails,
        ] = shape.parts(weights);
        let (rows, inputs, width) = (self.output.len(), shape.inputs, shape.width);
        let limit: T = INPUT_LIMIT.into();
        for (bounded, &value) in self.bounded.iter_mut().zip(x) {
            *bounded = value.max(-limit).min(limit);
        }
        product(
            matrix(&self.bounded, rows),
            matrix(into_first, inputs),
            &mut self.first,
        );
        for unit in &mut self.first {
            *unit = unit.max(T::zero());
        }
        for (unit, &kept) in self.first.iter_mut().zip(kept.unwrap_or_default()) {
            *unit = *unit * kept;
        }
        product(
            matrix(&self.first, rows),
            matrix(into_second, width),
            &mut self.second,
        );
        self.open_gates(shape, gates, x);
        for (row, output) in self.output.iter_mut().enumerate() {
            let second = &mut self.second[row * width..][..width];
            let readout = &mut self.readout[row * width..][..width];
            for unit in 0..width {
                second[unit] = (second[unit] + bias[unit]).max(T::zero());
                readout[unit] = readout[unit] + out[unit];
            }
            *output = dot_in_lanes::<_, 8, false>(second, readout)
                + dot_in_lanes::<_, 8, false>(&x[row * inputs..][..inputs], linear);
            let bounded = &self.bounded[row * inputs..][..inputs];
            for (side, weights) in into_tails.chunks_exact(width + inputs).enumerate() {
                self.tails[2 * row + side] = dot_in_lanes::<_, 8, false>(second, &weights[..width])
                    + dot_in_lanes::<_, 8, false>(bounded, &weights[width..]);
            }
        }
    }

    #[inline(always)]
    fn open_gates(&mut self, shape: &Shape, gates: &[T], x: &[T]) {
        let count = shape.gated.len();
        if count == 0 {
            return self.readout.fill(T::zero());
        }
        for (gated, row) in self
            .gated
            .chunks_exact_mut(count)
            .zip(x.chunks_exact(shape.inputs))
        {
            for (value, &input) in gated.iter_mut().zip(shape.gated) {
                *value = row[input] * GATE.into();
            }
        }
        product(
            matrix(&self.gated, self.output.len()),
            matrix(gates, count),
            &mut self.readout,
        );
    }
}

/// One network's output for each row of the row-major `x`, and each row's tails.
pub fn predict(shape: &Shape, weights: &[f64], x: &[f64]) -> (Vec<f64>, Vec<f64>) {
    let (mut outputs, mut tails, mut pass) = (Vec::new(), Vec::new(), Pass::new(shape, 0));
    for chunk in x.chunks(CHUNK * shape.inputs) {
        if chunk.len() != pass.bounded.len() {
            pass = Pass::new(shape, chunk.len() / shape.inputs);
        }
        vectorized(
            #[inline(always)]
            || pass.forward(shape, weights, chunk, None),
        );
        outputs.extend(&pass.output);
        tails.extend(&pass.tails);
    }
    (outputs, tails)
}
