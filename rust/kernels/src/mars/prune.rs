//! The backward pass, on the triangular factor that the forward pass leaves.

/// A least-squares problem reduced to `R b = target`, with `R` upper triangular.
#[derive(Clone, Default)]
pub struct Triangle {
    /// Each column's term, and its entries down to the diagonal.
    columns: Vec<(usize, Vec<f64>)>,
    target: Vec<f64>,
}

impl Triangle {
    pub fn push(&mut self, column: Vec<f64>, target: f64) {
        self.columns.push((self.columns.len(), column));
        self.target.push(target);
    }

    /// Drops the least useful term again and again, never the first, and returns the coefficients
    /// of the model with the best generalised cross-validation score. `error` is the full model's.
    pub fn prune(mut self, mut error: f64, rows: usize, penalty: f64) -> Vec<f64> {
        // Among exact fits, rounding must not outvote the smaller model.
        let floor = 1e-14 * self.target.iter().skip(1).map(|t| t * t).sum::<f64>();
        let mut coefficients = vec![0.0; self.columns.len()];
        let mut best = f64::INFINITY;
        loop {
            let terms = self.columns.len() as f64;
            let freedom = rows as f64 - terms - penalty * (terms - 1.0) / 2.0;
            let score = (error + floor) / freedom.max(1e-100).powi(2);
            let solution = self.solve(self.target.clone());
            if score <= best {
                best = score;
                coefficients.fill(0.0);
                for ((term, _), &value) in self.columns.iter().zip(&solution) {
                    coefficients[*term] = value;
                }
            }
            let variances = self.variances();
            let loss = |i: &usize| solution[*i].powi(2) / variances[*i];
            match (1..solution.len()).min_by(|a, b| loss(a).total_cmp(&loss(b))) {
                Some(weakest) => error += self.remove(weakest),
                None => return coefficients,
            }
        }
    }

    fn solve(&self, mut right: Vec<f64>) -> Vec<f64> {
        for i in (0..right.len()).rev() {
            let column = &self.columns[i].1;
            right[i] /= column[i];
            for row in 0..i {
                right[row] -= right[i] * column[row];
            }
        }
        right
    }

    /// The diagonal of the inverse of `R'R`.
    fn variances(&self) -> Vec<f64> {
        let mut variances = vec![0.0; self.columns.len()];
        for i in 0..variances.len() {
            let mut unit = vec![0.0; i + 1];
            unit[i] = 1.0;
            for (variance, value) in variances.iter_mut().zip(self.solve(unit)) {
                *variance += value * value;
            }
        }
        variances
    }

    /// Removes a column, rotates the rest back into a triangle and returns the rise in error.
    fn remove(&mut self, index: usize) -> f64 {
        self.columns.remove(index);
        for i in index..self.columns.len() {
            let (a, b) = (self.columns[i].1[i], self.columns[i].1[i + 1]);
            let (cos, sin) = (a / a.hypot(b), b / a.hypot(b));
            let later = self.columns[i..].iter_mut().map(|(_, column)| column);
            for values in later.chain([&mut self.target]) {
                let (upper, lower) = (values[i], values[i + 1]);
                (values[i], values[i + 1]) = (cos * upper + sin * lower, cos * lower - sin * upper);
            }
            self.columns[i].1.pop();
        }
        self.target.pop().map_or(0.0, |lost| lost * lost)
    }
}
