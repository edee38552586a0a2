//! Zeros with a stray sale or return among them. The feed is alive, so it is the item that has stopped.

use super::reference::Expectation;
use super::rows::{NEAR_ZERO, Scan};

/// A trickle is believed this many times sooner than plain zeros, but never within so many rows.
const SOONER: usize = 2;
const DOUBTED_ROWS: usize = 2;

impl Scan<'_> {
    /// The length of the trickle that opens at `row`, if it has lasted and the series has not come back since.
    pub fn believed_trickle(&mut self, row: usize, expected: &Expectation) -> Option<usize> {
        let limit = NEAR_ZERO * expected.value;
        let rest = &self.values[row..];
        let length = rest.iter().take_while(|value| value.abs() < limit).count();
        let doubted = (self.settings.patience / SOONER).max(DOUBTED_ROWS);
        if !self.settings.is_target || length <= doubted {
            return None;
        }
        let mixed = rest[..length]
            .iter()
            .position(|&value| (value == 0.0) != (rest[0] == 0.0))?;
        self.verdicts.unsettle(row..row + doubted.max(mixed));
        (!self.has_revived(row, row + length, |later| later >= limit)).then_some(length)
    }
}
