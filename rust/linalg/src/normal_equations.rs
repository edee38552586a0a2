//! Least squares for problems too small for a BLAS call to pay.

use crate::cholesky::{Factor, LANES, Lanes};
use crate::simd::{dispatch, dispatch_wide, fma, on_512_bits};

/// A tile of sums fills twelve registers. With more rows, the compiler gives up on vectors.
const TILE_ROWS: usize = 6;
const COLUMNS_256: usize = 16;
const COLUMNS_512: usize = 32;

/// The normal equations of a least-squares problem, in single precision.
///
/// A row holds the coefficients of the unknowns, then the right-hand side, then zeros up to `stride`.
pub struct NormalEquations {
    unknowns: usize,
    stride: usize,
    /// Only the upper triangle means anything.
    products: Vec<f32>,
}

impl NormalEquations {
    pub fn new(unknowns: usize) -> Self {
        let stride = (unknowns + 1)
            .max(unknowns.next_multiple_of(TILE_ROWS))
            .next_multiple_of(COLUMNS_512);
        Self {
            unknowns,
            stride,
            products: vec![0.0; stride * stride],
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
        let done = on_512_bits(
            #[inline(always)]
            || add_tiles::<true, COLUMNS_512>(self, rows),
        );
        if done.is_none() {
            dispatch!(add_products(self, rows));
        }
    }

    /// Solves with `damping` added to the diagonal; `None` if rounding leaves that indefinite.
    pub fn solve(&self, damping: f32) -> Option<Vec<f32>> {
        dispatch_wide!(solve(self, damping))
    }
}

/// Products of the columns from `i` on with those from `j` on, summed over `rows`.
#[inline(always)]
fn tile<const FUSED: bool, const COLUMNS: usize>(
    rows: &[f32],
    stride: usize,
    i: usize,
    j: usize,
) -> [[f32; COLUMNS]; TILE_ROWS] {
    let mut sums = [[0.0; COLUMNS]; TILE_ROWS];
    for row in rows.chunks_exact(stride) {
        let (left, right) = (&row[i..i + TILE_ROWS], &row[j..j + COLUMNS]);
        for a in 0..TILE_ROWS {
            for b in 0..COLUMNS {
                sums[a][b] = fma::<FUSED, _>(left[a], right[b], sums[a][b]);
            }
        }
    }
    sums
}

#[inline(always)]
fn add_products<const FUSED: bool>(system: &mut NormalEquations, rows: &[f32]) {
    add_tiles::<FUSED, COLUMNS_256>(system, rows);
}

/// Each sum runs over the rows in order, so a tile's shape changes no digit.
#[inline(always)]
fn add_tiles<const FUSED: bool, const COLUMNS: usize>(system: &mut NormalEquations, rows: &[f32]) {
    let stride = system.stride;
    for j in (0..=system.unknowns).step_by(COLUMNS) {
        for i in (0..system.unknowns.min(j + COLUMNS)).step_by(TILE_ROWS) {
            for (a, sums) in tile::<FUSED, COLUMNS>(rows, stride, i, j)
                .iter()
                .enumerate()
            {
                let products = &mut system.products[(i + a) * stride + j..][..COLUMNS];
                for b in 0..COLUMNS {
                    products[b] += sums[b];
                }
            }
        }
    }
}

/// The right-hand side rides along as the last column, so that factorising substitutes it forward.
#[inline(always)]
fn solve<const FUSED: bool>(system: &NormalEquations, damping: f32) -> Option<Vec<f32>> {
    let unknowns = system.unknowns;
    let damped = |pivot: f32| Some(pivot + damping).filter(|&p| p > 0.0 && p.is_finite());
    let (mut factor, mut blocks) = (Factor::default(), Vec::new());
    for first in (0..=unknowns).step_by(LANES) {
        let width = LANES.min(unknowns + 1 - first);
        let mut columns: Vec<Lanes> = vec![[0.0; LANES]; unknowns.min(first + LANES)];
        for (lanes, row) in columns
            .iter_mut()
            .zip(system.products.chunks(system.stride))
        {
            lanes[..width].copy_from_slice(&row[first..][..width]);
        }
        factor.extend::<FUSED>(&mut columns, damped)?;
        blocks.push(columns);
    }
    let upper = |i: usize, j: usize| blocks[j / LANES][i][j % LANES];
    let mut solution = vec![0.0; unknowns];
    for i in (0..unknowns).rev() {
        let solved: f32 = (i + 1..unknowns).map(|j| upper(i, j) * solution[j]).sum();
        solution[i] = (upper(i, unknowns) - solved) / upper(i, i);
    }
    Some(solution)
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
    fn the_portable_solution_equals_the_wide_one() {
        let system = consistent_system(32);
        let (wide, portable) = (system.solve(0.5), solve::<false>(&system, 0.5));
        for (wide, portable) in wide.unwrap().iter().zip(portable.unwrap()) {
            assert!((wide - portable).abs() < 1e-2);
        }
    }

    #[test]
    fn both_shapes_of_tile_give_the_same_products() {
        for unknowns in [1, 15, 16, 31, 47, 50] {
            let (mut narrow, mut wide) = (
                NormalEquations::new(unknowns),
                NormalEquations::new(unknowns),
            );
            let rows: Vec<f32> = (0..9 * narrow.stride).map(|i| (i as f32).sin()).collect();
            add_tiles::<false, COLUMNS_256>(&mut narrow, &rows);
            add_tiles::<false, COLUMNS_512>(&mut wide, &rows);
            assert_eq!(narrow.solve(1.0).unwrap(), wide.solve(1.0).unwrap());
        }
    }

    #[test]
    fn a_singular_system_needs_damping() {
        assert_eq!(NormalEquations::new(3).solve(0.0), None);
        assert_eq!(NormalEquations::new(3).solve(1.0), Some(vec![0.0; 3]));
    }
}
