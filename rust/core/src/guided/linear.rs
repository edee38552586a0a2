//! A growing Cholesky factor, solved for many right-hand sides at once.

pub const LANES: usize = 32;

/// One number for each of the chains that are worked on side by side.
pub type Lanes = [f32; LANES];

/// Rounding must not take a pivot to zero.
const LEAST_VARIANCE: f32 = 1e-4;

/// Runs inlined code on 256-bit vectors where the processor has them. The operations and their order
/// stay the same, and so do the results.
#[inline(always)]
pub fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn wide<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: the processor has AVX2, as checked above.
        return unsafe { wide(work) };
    }
    work()
}

/// The value or 0, as a mask: the compiler makes branches of an `if`, and then no vectors.
#[inline(always)]
pub fn only_if(condition: bool, value: f32) -> f32 {
    f32::from_bits(value.to_bits() & u32::from(condition).wrapping_neg())
}

#[inline(always)]
pub fn dot(left: &[f32], right: &[f32]) -> f32 {
    let count = left.len().min(right.len());
    let (left, left_rest) = left[..count].as_chunks::<8>();
    let (right, right_rest) = right[..count].as_chunks::<8>();
    let mut sums = [0.0; 8];
    for (a, b) in left.iter().zip(right) {
        for lane in 0..8 {
            sums[lane] += a[lane] * b[lane];
        }
    }
    let rest: f32 = left_rest.iter().zip(right_rest).map(|(a, b)| a * b).sum();
    sums.iter().sum::<f32>() + rest
}

/// `start` minus the weighted sum of the rows, times `scale`.
#[inline(always)]
pub fn subtract_rows(start: &Lanes, weights: &[f32], rows: &[Lanes], scale: f32) -> Lanes {
    let mut result = *start;
    for (weight, row) in weights.iter().zip(rows) {
        for lane in 0..LANES {
            result[lane] -= weight * row[lane];
        }
    }
    for value in &mut result {
        *value *= scale;
    }
    result
}

/// The lower triangle L of a matrix L Lᵀ, row after row, with the diagonal inverted.
#[derive(Default)]
pub struct Factor {
    entries: Vec<f32>,
    size: usize,
}

impl Factor {
    /// A row's entries left of the diagonal, and the inverse of its diagonal.
    #[inline(always)]
    fn row(&self, index: usize) -> (&[f32], f32) {
        let start = index * (index + 1) / 2;
        (
            &self.entries[start..start + index],
            self.entries[start + index],
        )
    }

    /// Adds a row, given L⁻¹ times the matrix's new column in one lane, and its diagonal entry.
    pub fn push(&mut self, solved: &[Lanes], lane: usize, diagonal: f32) {
        let start = self.entries.len();
        self.entries.extend(solved.iter().map(|row| row[lane]));
        let explained = dot(&self.entries[start..], &self.entries[start..]);
        self.entries
            .push(1.0 / (diagonal - explained).max(LEAST_VARIANCE).sqrt());
        self.size += 1;
    }

    /// Adds the rows of up to `LANES` new columns, each lane holding one with its diagonal entry.
    pub fn extend(&mut self, columns: &mut [Lanes]) {
        let known = self.size;
        self.solve_lanes(&mut columns[..known], 0, 0);
        for index in known..columns.len() {
            let lane = index - known;
            self.push(&columns[..index], lane, columns[index][lane]);
            self.solve_lanes(&mut columns[..=index], 0, index);
        }
    }

    /// Multiplies by the inverse of the matrix. A shorter vector uses its leading rows and columns.
    pub fn solve(&self, values: &mut [f32]) {
        vectorized(
            #[inline(always)]
            || {
                for index in 0..values.len() {
                    let (row, scale) = self.row(index);
                    values[index] = (values[index] - dot(row, values)) * scale;
                }
                for index in (0..values.len()).rev() {
                    let (row, scale) = self.row(index);
                    let value = values[index] * scale;
                    values[index] = value;
                    for (other, entry) in values.iter_mut().zip(row) {
                        *other -= entry * value;
                    }
                }
            },
        );
    }

    /// Multiplies each lane by L⁻¹, from row `from` on. The rows before `first` are zero, and those
    /// from there to `from` are solved already.
    pub fn solve_lanes(&self, rows: &mut [Lanes], first: usize, from: usize) {
        vectorized(
            #[inline(always)]
            || {
                for index in from..rows.len() {
                    let (row, scale) = self.row(index);
                    rows[index] = subtract_rows(&rows[index], &row[first..], &rows[first..], scale);
                }
            },
        );
    }

    /// The `LANES` columns of the matrix's inverse from `first` on.
    pub fn inverse_columns(&self, first: usize) -> Vec<Lanes> {
        let mut rows = vec![[0.0; LANES]; self.size];
        for (lane, row) in rows[first..].iter_mut().take(LANES).enumerate() {
            row[lane] = 1.0;
        }
        self.solve_lanes(&mut rows, first, first);
        let mut column = Vec::with_capacity(self.size);
        vectorized(
            #[inline(always)]
            || {
                for index in (0..self.size).rev() {
                    column.clear();
                    column.extend((index + 1..self.size).map(|below| self.row(below).0[index]));
                    rows[index] =
                        subtract_rows(&rows[index], &column, &rows[index + 1..], self.row(index).1);
                }
            },
        );
        rows
    }
}
