//! Dense linear algebra for matrices too small for a BLAS call to pay.

use crate::simd::{dispatch, fma, fma32};

/// A tile of sums fills twelve of AVX2's sixteen registers.
const TILE_ROWS: usize = 4;
const TILE_COLUMNS: usize = 24;

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    dispatch!(dot_in_lanes(a, b))
}

#[inline(always)]
fn dot_in_lanes<const FUSED: bool>(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
    let mut lanes = [0.0; 16];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..16 {
            lanes[lane] = fma::<FUSED>(a[lane], b[lane], lanes[lane]);
        }
    }
    let rest: f64 = a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum();
    lanes.iter().sum::<f64>() + rest
}

/// `target += factor * source`.
pub fn add_scaled(target: &mut [f64], factor: f64, source: &[f64]) {
    for (target, source) in target.iter_mut().zip(source) {
        *target += factor * source;
    }
}

/// The normal equations of a least-squares problem, in single precision.
///
/// A row holds the coefficients of the unknowns, then the right-hand side, then zeros up to `stride`.
pub struct NormalEquations {
    unknowns: usize,
    stride: usize,
    /// Only the upper triangles of these two mean anything.
    products: Vec<f32>,
    factor: Vec<f32>,
}

impl NormalEquations {
    pub fn new(unknowns: usize) -> Self {
        let stride = (unknowns + 1).next_multiple_of(TILE_COLUMNS);
        Self {
            unknowns,
            stride,
            products: vec![0.0; stride * stride],
            factor: vec![0.0; stride * stride],
        }
    }

    pub fn stride(&self) -> usize {
        self.stride
    }

    pub fn clear(&mut self) {
        self.products.fill(0.0);
    }

    /// Adds rows of `stride` values each. A hundred or so at a time stay in the cache.
    pub fn add(&mut self, rows: &[f32]) {
        dispatch!(add_products(self, rows));
    }

    /// Solves with `damping` added to the diagonal; `None` if rounding leaves that indefinite.
    pub fn solve(&mut self, damping: f32) -> Option<Vec<f32>> {
        dispatch!(factorise(self, damping))?;
        let mut solution = vec![0.0; self.unknowns];
        for i in (0..self.unknowns).rev() {
            let row = &self.factor[i * self.stride..][..=self.unknowns];
            let solved = row[i + 1..].iter().zip(&solution[i + 1..]);
            solution[i] = (row[self.unknowns] - solved.map(|(a, b)| a * b).sum::<f32>()) / row[i];
        }
        Some(solution)
    }
}

/// Products of the columns from `i` on with those from `j` on, summed over `rows`.
#[inline(always)]
fn tile<const FUSED: bool>(
    rows: &[f32],
    stride: usize,
    i: usize,
    j: usize,
) -> [[f32; TILE_COLUMNS]; TILE_ROWS] {
    let mut sums = [[0.0; TILE_COLUMNS]; TILE_ROWS];
    for row in rows.chunks_exact(stride) {
        let (left, right) = (&row[i..i + TILE_ROWS], &row[j..j + TILE_COLUMNS]);
        for a in 0..TILE_ROWS {
            for b in 0..TILE_COLUMNS {
                sums[a][b] = fma32::<FUSED>(left[a], right[b], sums[a][b]);
            }
        }
    }
    sums
}

#[inline(always)]
fn add_products<const FUSED: bool>(system: &mut NormalEquations, rows: &[f32]) {
    let stride = system.stride;
    for j in (0..stride).step_by(TILE_COLUMNS) {
        for i in (0..system.unknowns.min(j + TILE_COLUMNS)).step_by(TILE_ROWS) {
            for (a, sums) in tile::<FUSED>(rows, stride, i, j).iter().enumerate() {
                let products = &mut system.products[(i + a) * stride + j..][..TILE_COLUMNS];
                for b in 0..TILE_COLUMNS {
                    products[b] += sums[b];
                }
            }
        }
    }
}

/// Cholesky's method, a few rows at a time. The right-hand side comes out forward-substituted.
#[inline(always)]
fn factorise<const FUSED: bool>(system: &mut NormalEquations, damping: f32) -> Option<()> {
    let stride = system.stride;
    for i in (0..system.unknowns).step_by(TILE_ROWS) {
        let (done, panel) = system.factor.split_at_mut(i * stride);
        for j in (i - i % TILE_COLUMNS..stride).step_by(TILE_COLUMNS) {
            for (a, sums) in tile::<FUSED>(done, stride, i, j).iter().enumerate() {
                let products = &system.products[(i + a) * stride + j..][..TILE_COLUMNS];
                let row = &mut panel[a * stride + j..][..TILE_COLUMNS];
                for b in 0..TILE_COLUMNS {
                    row[b] = products[b] - sums[b];
                }
            }
        }
        for a in 0..TILE_ROWS.min(system.unknowns - i) {
            let (above, rest) = panel.split_at_mut(a * stride);
            let row = &mut rest[i + a..stride];
            for earlier in above.chunks_exact(stride) {
                let factor = -earlier[i + a];
                for (value, &earlier) in row.iter_mut().zip(&earlier[i + a..]) {
                    *value = fma32::<FUSED>(factor, earlier, *value);
                }
            }
            row[0] += damping;
            if !(row[0] > 0.0 && row[0].is_finite()) {
                return None;
            }
            let scale = row[0].sqrt().recip();
            for value in row {
                *value *= scale;
            }
        }
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn consistent_system(unknowns: usize) -> NormalEquations {
        let mut system = NormalEquations::new(unknowns);
        let mut rows = vec![0.0; 300 * system.stride()];
        for (r, row) in rows.chunks_exact_mut(system.stride()).enumerate() {
            for c in 0..unknowns {
                row[c] = (((r + 1) * (c + 1)) as f32 * 0.037).sin();
                row[unknowns] += row[c] * c as f32;
            }
        }
        system.add(&rows);
        system
    }

    #[test]
    fn normal_equations_recover_a_known_solution() {
        for unknowns in [1, 5, 23, 24, 50] {
            let solution = consistent_system(unknowns).solve(0.0).unwrap();
            for (c, value) in solution.iter().enumerate() {
                assert!((value - c as f32).abs() < 1e-3);
            }
        }
    }

    #[test]
    fn the_portable_factor_equals_the_wide_one() {
        let (mut wide, mut portable) = (consistent_system(30), consistent_system(30));
        wide.solve(0.5).unwrap();
        factorise::<false>(&mut portable, 0.5).unwrap();
        for i in 0..30 {
            let at = i * wide.stride + 30;
            assert!((wide.factor[at] - portable.factor[at]).abs() < 1e-2);
        }
    }

    #[test]
    fn a_singular_system_needs_damping() {
        assert_eq!(NormalEquations::new(3).solve(0.0), None);
        assert_eq!(NormalEquations::new(3).solve(1.0), Some(vec![0.0; 3]));
    }

    #[test]
    fn dot_covers_the_remainder() {
        let values: Vec<f64> = (1..=37).map(f64::from).collect();
        assert_eq!(dot(&values, &values), 17575.0);
    }
}
