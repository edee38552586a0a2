//! The summed output of exported regression trees.

/// Nodes of all trees. A child `c >= 0` is a later node; a negative one is leaf `!c`.
pub struct Forest<'a> {
    pub roots: &'a [i32],
    pub feature: &'a [i32],
    pub threshold: &'a [f64],
    pub left: &'a [i32],
    pub right: &'a [i32],
    pub leaves: &'a [f64],
}

impl Forest<'_> {
    /// Whether every walk over rows of `columns` values stays in bounds and ends.
    pub fn is_sound(&self, columns: usize) -> bool {
        let nodes = self.feature.len();
        let follows = |child: i32, first: usize| match usize::try_from(child) {
            Ok(node) => (first..nodes).contains(&node),
            Err(_) => (!child as usize) < self.leaves.len(),
        };
        [self.threshold.len(), self.left.len(), self.right.len()] == [nodes; 3]
            && self.roots.iter().all(|&root| follows(root, 0))
            && (0..nodes).all(|node| {
                (self.feature[node] as usize) < columns
                    && follows(self.left[node], node + 1)
                    && follows(self.right[node], node + 1)
            })
    }

    /// One output per row of the row-major `x`.
    pub fn predict(&self, x: &[f32], columns: usize) -> Vec<f64> {
        // A block of rows stays in cache while each tree passes over it.
        const BLOCK: usize = 64;
        let mut out = vec![0.0; x.len() / columns];
        for (rows, sums) in x.chunks(BLOCK * columns).zip(out.chunks_mut(BLOCK)) {
            for &root in self.roots {
                for (row, sum) in rows.chunks_exact(columns).zip(sums.iter_mut()) {
                    *sum += self.leaf(root, row);
                }
            }
        }
        out
    }

    fn leaf(&self, mut child: i32, row: &[f32]) -> f64 {
        while let Ok(node) = usize::try_from(child) {
            let below = f64::from(row[self.feature[node] as usize]) <= self.threshold[node];
            child = if below {
                self.left[node]
            } else {
                self.right[node]
            };
        }
        self.leaves[!child as usize]
    }
}
