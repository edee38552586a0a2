//! The hinges that one parent and one variable offer, and what each would gain.
//!
//! Given the parent, a pair of hinges spans the same as the variable itself and the upper hinge.

use super::DEPENDENT;

/// The chance that a run of noise earns a knot, in Friedman's rules for their spacing.
const ALPHA: f64 = 0.05;

/// A variable's values from the largest down, each with its row.
pub struct Sorted(Vec<(f64, usize)>);

impl Sorted {
    pub fn new(column: &[f64]) -> Self {
        let mut entries: Vec<(f64, usize)> = column.iter().copied().zip(0..).collect();
        entries.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        Self(entries)
    }
}

/// A column's part outside the model.
#[derive(Default)]
struct Outside {
    square: f64,
    with_residual: f64,
    /// A `square` at or under this is rounding error.
    floor: f64,
}

impl Outside {
    fn new(square: f64, with_residual: f64) -> Self {
        Self {
            square,
            with_residual,
            floor: DEPENDENT * square,
        }
    }

    fn project_out(&mut self, along: f64, explained: f64) {
        self.square -= along * along;
        self.with_residual -= along * explained;
    }
}

struct Hinge {
    knot: f64,
    /// How many sorted entries come before the knot.
    rank: usize,
    outside: Outside,
    with_line: f64,
    /// Its product with the latest axis.
    along: f64,
}

pub struct Candidates {
    line: Outside,
    hinges: Vec<Hinge>,
}

impl Candidates {
    pub fn new(sorted: &Sorted, parent: &[f64], residual: &[f64], variables: usize) -> Self {
        let support = parent.iter().filter(|&&value| value != 0.0).count();
        let end_span = (3.0 - (ALPHA / variables as f64).log2()) as usize;
        let chance = -(1.0 - ALPHA).ln() / (variables * support) as f64;
        let min_span = ((-chance.log2() / 2.5) as usize).max(1);
        let mut hinges: Vec<Hinge> = Vec::new();
        let (mut passed, mut next) = (0, end_span);
        // Sums over the entries so far: the squared parent times 1, x and x^2; the residual's likewise.
        let [mut s0, mut s1, mut s2, mut r0, mut r1] = [0.0; 5];
        let (mut above, mut clear) = (f64::INFINITY, 0);
        for (rank, &(x, row)) in sorted.0.iter().enumerate() {
            let (square, product) = (parent[row] * parent[row], parent[row] * residual[row]);
            if parent[row] == 0.0 {
                continue;
            }
            if x < above {
                (above, clear) = (x, passed);
            }
            let is_new = hinges.last().is_none_or(|hinge| x < hinge.knot);
            if passed >= next && clear >= end_span && passed + end_span < support && is_new {
                hinges.push(Hinge {
                    knot: x,
                    rank,
                    outside: Outside::new(s2 - x * (2.0 * s1 - x * s0), r1 - x * r0),
                    with_line: s2 - x * s1,
                    along: 0.0,
                });
                next = passed + min_span;
            }
            passed += 1;
            (s0, s1, s2) = (s0 + square, s1 + square * x, s2 + square * x * x);
            (r0, r1) = (r0 + product, r1 + product * x);
        }
        // Ties can put a knot at the least value, where the hinge is just the line.
        hinges.pop_if(|hinge| hinge.knot == above);
        Self {
            line: Outside::new(s2, r1),
            hinges,
        }
    }

    /// `products` is the parent times a new axis, row by row.
    pub fn project_out(&mut self, sorted: &Sorted, products: &[f64], explained: f64) {
        let (mut sum, mut moment, mut done) = (0.0, 0.0, 0);
        let mut sweep_to = |rank: usize| {
            for &(x, row) in &sorted.0[done..rank] {
                (sum, moment) = (sum + products[row], moment + products[row] * x);
            }
            done = rank;
            (sum, moment)
        };
        for hinge in &mut self.hinges {
            let (sum, moment) = sweep_to(hinge.rank);
            hinge.along = moment - hinge.knot * sum;
        }
        let (_, along) = sweep_to(sorted.0.len());
        self.line.project_out(along, explained);
        for hinge in &mut self.hinges {
            hinge.outside.project_out(hinge.along, explained);
            hinge.with_line -= hinge.along * along;
        }
    }

    /// The largest fall in squared error, and its knot; no knot if the line alone does as well.
    pub fn best(&self) -> (f64, Option<f64>) {
        let line = &self.line;
        let inverse = if line.square > line.floor {
            line.square.recip()
        } else {
            0.0
        };
        let (mut most, mut knot) = (0.0, None);
        for hinge in &self.hinges {
            let share = hinge.with_line * inverse;
            let square = hinge.outside.square - share * hinge.with_line;
            let product = hinge.outside.with_residual - share * line.with_residual;
            if square > hinge.outside.floor.abs() && product * product > most * square {
                (most, knot) = (product * product / square, Some(hinge.knot));
            }
        }
        (most + line.with_residual.powi(2) * inverse, knot)
    }
}
