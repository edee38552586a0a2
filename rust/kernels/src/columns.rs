//! Summarising a column-major table, and writing it out standardised and row-major.

use daphne_linalg::simd::vectorized;
use num_traits::{AsPrimitive, Float};

const LANES: usize = 8;
/// Rows that are turned at a time, so that their part of the output stays in the cache.
const BLOCK: usize = 32;

/// The least value, the greatest, the mean and the standard deviation of a column that is not empty.
pub fn summary<T: AsPrimitive<f64>>(column: &[T]) -> [f64; 4] {
    // Sums around one of the values lose no digits to a large mean.
    let first = column[0].as_();
    let [mut low, mut high] = [[first; LANES]; 2];
    let [mut sum, mut square] = [[0.0; LANES]; 2];
    let (whole, rest) = column.as_chunks::<LANES>();
    let last = std::array::from_fn(|lane| *rest.get(lane).unwrap_or(&column[0]));
    vectorized(
        #[inline(always)]
        || {
            for chunks in [whole, &[last]] {
                for chunk in chunks {
                    let values = chunk.map(|value| value.as_());
                    low = lanes(
                        low,
                        values,
                        |low, value| if value < low { value } else { low },
                    );
                    high = lanes(
                        high,
                        values,
                        |high, value| if value > high { value } else { high },
                    );
                    sum = lanes(sum, values, |sum, value| sum + (value - first));
                    square = lanes(square, values, |sum, value| {
                        sum + (value - first) * (value - first)
                    });
                }
            }
        },
    );
    let [mean, square] = [sum, square].map(|sums| sums.iter().sum::<f64>() / column.len() as f64);
    [
        low.into_iter().fold(first, f64::min),
        high.into_iter().fold(first, f64::max),
        first + mean,
        (square - mean * mean).max(0.0).sqrt(),
    ]
}

#[inline(always)]
fn lanes(left: [f64; LANES], right: [f64; LANES], join: impl Fn(f64, f64) -> f64) -> [f64; LANES] {
    std::array::from_fn(|lane| join(left[lane], right[lane]))
}

/// Fills the rows of `out` with the `columns`, then a 1. A scale is a range, a centre and a spread.
pub fn standardise<T: AsPrimitive<U>, U: Float + 'static>(
    columns: &[&[T]],
    scales: &[[U; 4]],
    out: &mut [U],
) {
    let width = columns.len() + 1;
    vectorized(
        #[inline(always)]
        || {
            let mut turned = vec![[U::one(); BLOCK]; width];
            for (block, out) in out.chunks_mut(BLOCK * width).enumerate() {
                for ((column, &[low, high, centre, spread]), turned) in
                    columns.iter().zip(scales).zip(&mut turned)
                {
                    for (standard, value) in turned.iter_mut().zip(&column[block * BLOCK..]) {
                        let value = if value.as_() < low { low } else { value.as_() };
                        *standard = (if value > high { high } else { value } - centre) / spread;
                    }
                }
                for (row, out) in (0..BLOCK).zip(out.chunks_exact_mut(width)) {
                    for (out, turned) in out.iter_mut().zip(&turned) {
                        *out = turned[row];
                    }
                }
            }
        },
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_summary_keeps_its_digits_beside_a_large_mean() {
        let column: Vec<f64> = (0..11).map(|step| 1e12 + f64::from(step)).collect();
        assert_eq!(
            summary(&column),
            [1e12, 1e12 + 10.0, 1e12 + 5.0, 10f64.sqrt()]
        );
    }

    #[test]
    fn rows_are_clipped_scaled_and_end_in_one() {
        let column: Vec<f32> = (0..40).map(|step| step as f32).collect();
        let mut out = [0.0; 80];
        standardise(&[&column], &[[1.0f64, 37.0, 3.0, 2.0]], &mut out);
        assert_eq!(out[..6], [-1.0, 1.0, -1.0, 1.0, -0.5, 1.0]);
        assert_eq!(out[72..], [16.5, 1.0, 17.0, 1.0, 17.0, 1.0, 17.0, 1.0]);
    }
}
