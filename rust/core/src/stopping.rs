//! Why a run ends, and the paper's two stopping rules.

use crate::error::{InvalidInput, require};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stopped {
    MaxEvals,
    Exhausted,
    MaxIterations,
    Converged,
}

impl Stopped {
    pub fn name(self) -> &'static str {
        match self {
            Self::MaxEvals => "max_evals",
            Self::Exhausted => "exhausted",
            Self::MaxIterations => "max_iterations",
            Self::Converged => "converged",
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct StoppingRules {
    pub max_iterations: usize,
    pub tolerance: f64,
}

impl Default for StoppingRules {
    fn default() -> Self {
        Self {
            max_iterations: 100,
            tolerance: 1e-3,
        }
    }
}

pub struct Progress {
    rules: StoppingRules,
    iterations: usize,
    last_fitness: f64,
    changes: [f64; 3],
}

impl Progress {
    pub fn new(rules: StoppingRules) -> Result<Self, InvalidInput> {
        require!(
            rules.max_iterations >= 1,
            "max_iterations must be at least 1"
        );
        require!(
            rules.tolerance >= 0.0,
            "tolerance must be 0 or more, got {}",
            rules.tolerance
        );
        Ok(Self {
            rules,
            iterations: 0,
            last_fitness: 0.0,
            changes: [0.0; 3],
        })
    }

    pub fn restart(&mut self) {
        self.iterations = 0;
    }

    /// Equation 3, read as the mean of the last three absolute changes in average fitness.
    pub fn record(&mut self, average_fitness: f64) -> Option<Stopped> {
        self.changes[self.iterations % 3] = (average_fitness - self.last_fitness).abs();
        self.last_fitness = average_fitness;
        self.iterations += 1;
        if self.iterations > 3 && self.changes.iter().sum::<f64>() / 3.0 <= self.rules.tolerance {
            return Some(Stopped::Converged);
        }
        (self.iterations >= self.rules.max_iterations).then_some(Stopped::MaxIterations)
    }
}
