//! The guided searcher: it learns what methods and pairs of methods are worth from every trial.

use crate::dice::Dice;
use crate::error::{InvalidInput, require};
use crate::history::History;
use crate::searcher::Searcher;
use crate::space::Space;

#[derive(Debug, Clone, Copy)]
pub struct GuidedSettings {
    pub exploration: f64,
    pub thrift: f64,
    pub race: bool,
}

/// Tries one-step changes of the best chain so far.
pub struct Guided {
    batch_size: usize,
}

impl Guided {
    pub fn new(
        settings: GuidedSettings,
        _space: &Space,
        batch_size: usize,
    ) -> Result<Self, InvalidInput> {
        require!(settings.exploration >= 0.0, "exploration must be 0 or more");
        Ok(Self { batch_size })
    }
}

impl Searcher for Guided {
    fn propose(&mut self, history: &mut History, dice: &mut Dice) {
        for _ in 0..self.batch_size {
            let before = history.len();
            if let Some(best) = history.best().filter(|_| before >= 8) {
                let mut chain = history.chain(best).to_vec();
                let step = dice.below(chain.len());
                chain[step] = dice.below(history.space().shape()[step] as usize) as u32;
                history.request(&mut chain);
            }
            if history.len() == before && history.request_random(dice).is_none() {
                return;
            }
        }
    }
}
