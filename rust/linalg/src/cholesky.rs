//! A growing Cholesky factor, solved for many right-hand sides at once.

use crate::dot32;
use crate::simd::{fma, vectorized};

pub const LANES: usize = 32;

/// One number for each of the columns that are worked on side by side.
pub type Lanes = [f32; LANES];

/// A row's products with earlier panels of this many rows are summed before they are subtracted.
const PANEL: usize = 4;

/// `sums` plus `sign` times the weighted sum of the rows.
#[inline(always)]
fn add_rows<const FUSED: bool>(
    mut sums: Lanes,
    sign: f32,
    weights: &[f32],
    rows: &[Lanes],
) -> Lanes {
    for (weight, row) in weights.iter().zip(rows) {
        for lane in 0..LANES {
            sums[lane] = fma::<FUSED, _>(sign * weight, row[lane], sums[lane]);
        }
    }
    sums
}

#[inline(always)]
fn scaled(mut lanes: Lanes, scale: f32) -> Lanes {
    for value in &mut lanes {
        *value *= scale;
    }
    lanes
}

/// `start` minus the weighted sum of the rows, times `scale`.
#[inline(always)]
pub fn subtract_rows(start: &Lanes, weights: &[f32], rows: &[Lanes], scale: f32) -> Lanes {
    scaled(add_rows::<false>(*start, -1.0, weights, rows), scale)
}

/// The weighted sums of the rows for a whole panel. Alone, each would wait for its own last addition.
#[inline(always)]
fn panel_sums<const FUSED: bool>(weights: [&[f32]; PANEL], rows: &[Lanes]) -> [Lanes; PANEL] {
    let weights = weights.map(|weights| &weights[..rows.len()]);
    let mut sums = [[0.0; LANES]; PANEL];
    for (index, row) in rows.iter().enumerate() {
        for member in 0..PANEL {
            for lane in 0..LANES {
                sums[member][lane] =
                    fma::<FUSED, _>(weights[member][index], row[lane], sums[member][lane]);
            }
        }
    }
    sums
}

/// The row after those that `weights` cover, less their weighted sum, of which `earlier` is the part
/// before row `panel`.
#[inline(always)]
fn eliminate<const FUSED: bool>(
    weights: &[f32],
    rows: &[Lanes],
    panel: usize,
    earlier: &Lanes,
) -> Lanes {
    let mut rest = rows[weights.len()];
    for lane in 0..LANES {
        rest[lane] -= earlier[lane];
    }
    add_rows::<FUSED>(rest, -1.0, &weights[panel..], &rows[panel..])
}

#[inline(always)]
fn row_start(index: usize) -> usize {
    index * (index + 1) / 2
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
        let start = row_start(index);
        (
            &self.entries[start..start + index],
            self.entries[start + index],
        )
    }

    /// Adds a row, given L⁻¹ times the matrix's new column in one lane, and its diagonal entry. The
    /// pivot is at least `floor`.
    pub fn push(&mut self, solved: &[Lanes], lane: usize, diagonal: f32, floor: f32) {
        let start = self.entries.len();
        self.entries.extend(solved.iter().map(|row| row[lane]));
        let explained = dot32(&self.entries[start..], &self.entries[start..]);
        self.entries
            .push((diagonal - explained).max(floor).sqrt().recip());
        self.size += 1;
    }

    /// Adds the rows of up to `LANES` new columns, each lane holding one with its diagonal entry, and
    /// leaves the columns of Lᵀ in their place. Spare lanes are multiplied by L⁻¹. `pivot` may mend a
    /// pivot or refuse it, which leaves the factor unusable.
    #[inline(always)]
    pub fn extend<const FUSED: bool>(
        &mut self,
        columns: &mut [Lanes],
        pivot: impl Fn(f32) -> Option<f32>,
    ) -> Option<()> {
        let (known, size) = (self.size, columns.len());
        self.entries.resize(row_start(size), 0.0);
        self.size = size;
        for panel in (0..size).step_by(PANEL) {
            let weights = std::array::from_fn(|member| self.row((panel + member).min(size - 1)).0);
            let sums = panel_sums::<FUSED>(weights, &columns[..panel]);
            for (index, earlier) in (panel..size).zip(&sums) {
                let mut row = eliminate::<FUSED>(self.row(index).0, columns, panel, earlier);
                if let Some(lane) = index.checked_sub(known) {
                    row[lane] = pivot(row[lane])?;
                    self.entries[row_start(index) + index] = row[lane].sqrt().recip();
                }
                columns[index] = scaled(row, self.row(index).1);
                for below in known.max(index + 1)..size {
                    self.entries[row_start(below) + index] = columns[index][below - known];
                }
            }
        }
        Some(())
    }

    /// Multiplies by the inverse of the matrix. A shorter vector uses its leading rows and columns.
    pub fn solve(&self, values: &mut [f32]) {
        vectorized(
            #[inline(always)]
            || {
                for index in 0..values.len() {
                    let (row, scale) = self.row(index);
                    values[index] = (values[index] - dot32(row, values)) * scale;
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
                    let ((row, scale), panel) =
                        (self.row(index), (index - index % PANEL).max(first));
                    let earlier =
                        add_rows::<false>([0.0; LANES], 1.0, &row[first..panel], &rows[first..]);
                    rows[index] = scaled(eliminate::<false>(row, rows, panel, &earlier), scale);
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
