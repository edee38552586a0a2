//! The space of chains. A chain is a slice with one method index per step.

use crate::dice::Dice;
use crate::error::{InvalidInput, require};

const MAX_STEPS: usize = 1_000;
const MAX_METHODS: u32 = 1_000_000;

/// Compiles `$body` once for each usual value of the variable `$count`, and once for any other.
///
/// A loop over a chain is so short that starting it costs more than its work. Where the body inlines such
/// a loop, the compiler now knows its length and unrolls it.
macro_rules! unrolled {
    ($count:ident, $body:expr) => {
        unrolled!($count, $body, 3 4 5 6 7 8 9 10 11 12)
    };
    ($count:ident, $body:expr, $($usual:literal)*) => {
        match $count {
            $($usual => {
                let $count: usize = $usual;
                $body
            })*
            _ => $body,
        }
    };
}
pub(crate) use unrolled;

#[derive(Debug, Clone)]
pub struct Space {
    shape: Vec<u32>,
    baseline: Vec<u32>,
    /// For each method of the last step, the steps that it ignores. Empty if none ignores any.
    ignores: Vec<Vec<usize>>,
    /// Each step's declared costs. Empty if none were declared.
    costs: Vec<Vec<f64>>,
}

impl Space {
    pub fn new(shape: &[u32]) -> Result<Self, InvalidInput> {
        require!(
            (1..=MAX_STEPS).contains(&shape.len()),
            "shape needs 1 to {MAX_STEPS} steps, got {}",
            shape.len()
        );
        require!(
            shape.iter().all(|size| (1..=MAX_METHODS).contains(size)),
            "each step of shape needs 1 to {MAX_METHODS} methods, got {shape:?}"
        );
        Ok(Self {
            shape: shape.to_vec(),
            baseline: vec![0; shape.len()],
            ignores: Vec::new(),
            costs: Vec::new(),
        })
    }

    pub fn with_baseline(mut self, baseline: &[u32]) -> Result<Self, InvalidInput> {
        self.check("baseline", baseline)?;
        self.baseline = baseline.to_vec();
        Ok(self)
    }

    pub fn with_ignores(mut self, ignores: Vec<Vec<usize>>) -> Result<Self, InvalidInput> {
        let last = self.steps() - 1;
        require!(
            ignores.len() == self.shape[last] as usize,
            "ignores needs one entry for each of the last step's {} methods, got {}",
            self.shape[last],
            ignores.len()
        );
        require!(
            ignores.iter().flatten().all(|&step| step < last),
            "ignores may only name steps before the last (step {last}), got {ignores:?}"
        );
        if ignores.iter().any(|steps| !steps.is_empty()) {
            self.ignores = ignores;
        }
        Ok(self)
    }

    pub fn with_costs(mut self, costs: Vec<Vec<f64>>) -> Result<Self, InvalidInput> {
        require!(
            costs
                .iter()
                .map(Vec::len)
                .eq(self.shape.iter().map(|&size| size as usize)),
            "costs needs one number for each method of each step of shape {:?}",
            self.shape
        );
        require!(
            costs
                .iter()
                .flatten()
                .all(|cost| cost.is_finite() && *cost >= 0.0),
            "costs must be finite and not negative"
        );
        self.costs = costs;
        Ok(self)
    }

    /// Refuses a chain that is not in the space, calling it `name`.
    pub fn check(&self, name: &str, chain: &[u32]) -> Result<(), InvalidInput> {
        require!(
            chain.len() == self.steps()
                && chain
                    .iter()
                    .zip(&self.shape)
                    .all(|(method, size)| method < size),
            "{name} {chain:?} does not fit shape {:?}",
            self.shape
        );
        Ok(())
    }

    #[inline]
    pub fn shape(&self) -> &[u32] {
        &self.shape
    }

    #[inline]
    pub fn steps(&self) -> usize {
        self.shape.len()
    }

    #[inline]
    pub fn baseline(&self) -> &[u32] {
        &self.baseline
    }

    pub fn costs(&self) -> &[Vec<f64>] {
        &self.costs
    }

    #[inline]
    fn ignored_by(&self, last_method: u32) -> &[usize] {
        self.ignores
            .get(last_method as usize)
            .map_or(&[], Vec::as_slice)
    }

    /// Sets the steps that the chain's last method ignores to the baseline.
    #[inline(always)]
    pub fn canonicalize(&self, chain: &mut [u32]) {
        for &step in self.ignored_by(chain[chain.len() - 1]) {
            chain[step] = self.baseline[step];
        }
    }

    /// The number of canonical chains, or `usize::MAX` if there are more.
    pub fn size(&self) -> usize {
        let last = self.steps() - 1;
        let prefixes = |ignored: &[usize]| {
            (0..last)
                .filter(|step| !ignored.contains(step))
                .fold(1usize, |count, step| {
                    count.saturating_mul(self.shape[step] as usize)
                })
        };
        if self.ignores.is_empty() {
            return prefixes(&[]).saturating_mul(self.shape[last] as usize);
        }
        self.ignores
            .iter()
            .map(|ignored| prefixes(ignored))
            .fold(0, usize::saturating_add)
    }

    pub fn randomize(&self, chain: &mut [u32], dice: &mut Dice) {
        for (method, &size) in chain.iter_mut().zip(&self.shape) {
            *method = dice.below(size as usize) as u32;
        }
    }

    /// The first canonical chain in lexicographic order.
    pub fn first(&self) -> Vec<u32> {
        let mut chain = vec![0; self.steps()];
        self.complete(&mut chain, 0);
        chain
    }

    /// Moves to the next canonical chain in lexicographic order. False after the last.
    pub fn advance(&self, chain: &mut [u32]) -> bool {
        for step in (0..self.steps()).rev() {
            if self.raise(chain, step, chain[step] + 1) {
                self.complete(chain, step + 1);
                return true;
            }
        }
        false
    }

    fn complete(&self, chain: &mut [u32], from: usize) {
        for step in from..self.steps() {
            self.raise(chain, step, 0);
        }
    }

    /// Gives the step the lowest method from `least` on that some canonical chain continues with.
    fn raise(&self, chain: &mut [u32], step: usize, least: u32) -> bool {
        (least..self.shape[step]).any(|method| {
            chain[step] = method;
            self.begins_canonical_chain(&chain[..=step])
        })
    }

    fn begins_canonical_chain(&self, prefix: &[u32]) -> bool {
        let suits = |ignored: &[usize]| {
            ignored.iter().all(|&step| {
                prefix
                    .get(step)
                    .is_none_or(|&method| method == self.baseline[step])
            })
        };
        if prefix.len() == self.steps() {
            return suits(self.ignored_by(prefix[prefix.len() - 1]));
        }
        self.ignores.is_empty() || self.ignores.iter().any(|ignored| suits(ignored))
    }
}
