//! A number for every chain, in row-major order.

use std::convert::Infallible;

use crate::error::{InvalidInput, require};
use crate::search::Evaluator;
use crate::space::unrolled;

#[derive(Clone, Copy)]
pub struct Table<'a> {
    shape: &'a [u32],
    values: &'a [f64],
}

impl<'a> Table<'a> {
    pub fn new(shape: &'a [u32], values: &'a [f64]) -> Result<Self, InvalidInput> {
        let size = shape
            .iter()
            .try_fold(1usize, |size, &methods| size.checked_mul(methods as usize));
        require!(
            size == Some(values.len()),
            "a table of {} values does not fit shape {shape:?}",
            values.len()
        );
        Ok(Self { shape, values })
    }

    #[inline(always)]
    fn index(&self, chain: &[u32]) -> usize {
        chain
            .iter()
            .zip(&self.shape[..chain.len()])
            .fold(0, |index, (&method, &size)| {
                index * size as usize + method as usize
            })
    }

    pub fn get(&self, chain: &[u32]) -> f64 {
        self.values[self.index(chain)]
    }
}

impl Evaluator for Table<'_> {
    type Error = Infallible;

    fn evaluate(
        &mut self,
        chains: &[u32],
        _stage: usize,
        scores: &mut Vec<f64>,
    ) -> Result<(), Infallible> {
        // Reading a big table misses the cache. With the indices worked out first, the misses overlap.
        let mut indices = [0; 128];
        let steps = self.shape.len();
        for group in chains.chunks(indices.len() * steps) {
            let count = group.len() / steps;
            unrolled!(steps, {
                for (index, chain) in indices.iter_mut().zip(group.chunks_exact(steps)) {
                    *index = self.index(chain);
                }
            });
            scores.extend(indices[..count].iter().map(|&index| self.values[index]));
        }
        Ok(())
    }
}
