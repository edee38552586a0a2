//! Watches the values after a jump. A unit may jump back, but only a real collapse or boom creeps back.

use super::units::{AFTER, BEFORE, CLEAR, FAMILIAR, STEADY, VAST, is_constant, spread};

/// A rise that loses this many decades beyond the series' usual swing is a burst that fades.
const FADE: f64 = 0.1;
/// A series rests at its top if this share of its values are there.
const RESTING: f64 = 0.1;

pub struct Trial {
    /// In decades: the level that the jump led to, and how far from it a value may stray.
    level: f64,
    leeway: f64,
    /// How many values in a row have strayed, and how many have been half way back.
    strays: usize,
    /// After a rise that a burst could be too: the level below which a value has strayed as well.
    fading: f64,
    returns: usize,
    /// The series kept a narrow range, so a few values that are half way back from a fall are no burst.
    is_steady: bool,
    last: f64,
    /// The size at which the series used to rest, as visibility does at its ceiling; else NaN.
    resting: f64,
    /// The jump undid the one before it, so there is no unit to expect next.
    is_way_back: bool,
}

impl Trial {
    pub fn after(
        values: &[f64],
        earlier: &[usize],
        after: &[usize],
        factor: f64,
        is_way_back: bool,
    ) -> Self {
        let (low, level, high) = spread(values, &earlier[earlier.len().saturating_sub(BEFORE.1)..]);
        // A jump in a lull must not make the usual level look like a way back.
        let (least, usual, most) = spread(values, earlier);
        let level = if factor < 1.0 {
            level.max(usual)
        } else {
            level.min(usual)
        };
        let fading = match (0.0..VAST).contains(&factor.log10()) {
            true => {
                spread(values, &after[..AFTER.0]).1 - FADE - 1.5 * (high - low).max(most - least)
            }
            false => f64::NEG_INFINITY,
        };
        let sizes = || earlier.iter().map(|&row| values[row].abs());
        let top = sizes().fold(0.0, f64::max);
        let rests = sizes().filter(|&size| size == top).count() as f64
            > RESTING * earlier.len().max(BEFORE.1) as f64;
        Self {
            resting: if rests { top } else { f64::NAN },
            fading,
            level: level + factor.log10(),
            leeway: CLEAR + high - low,
            strays: 0,
            returns: 0,
            is_steady: (high - low).max(most - least) < STEADY,
            last: f64::NAN,
            is_way_back,
        }
    }

    /// How many decades `size` lies from the new level towards the old.
    fn way_back(&self, size: f64, factor: f64) -> f64 {
        (self.level - size.log10()) * factor.log10().signum()
    }

    pub fn has_crept_back(&mut self, size: f64, factor: f64, age: usize) -> bool {
        // A code such as 9999 says nothing of the level.
        if std::mem::replace(&mut self.last, size) != size || size == self.resting {
            let way = self.way_back(size, factor);
            self.strays = if way > self.leeway || size.log10() < self.fading && !self.is_way_back {
                self.strays + 1
            } else {
                0
            };
            self.returns = if way > factor.log10().abs() / 2.0 {
                self.returns + 1
            } else {
                0
            };
        }
        // Long after a jump up, a collapse is a matter of its own.
        self.strays > AFTER.0 && age < 2 * AFTER.1
            || self.strays.min(self.returns) >= AFTER.0 && factor < 1.0 && self.is_steady
            || self.returns >= AFTER.1 && (factor < 1.0 || age < FAMILIAR.1)
    }

    /// The row that confirms a jump back to the old unit at the first of `after`, and its factor.
    pub fn jump_back(
        &self,
        values: &[f64],
        after: &[usize],
        step: f64,
        factor: f64,
    ) -> Option<(usize, f64)> {
        let (after, decades) = (after.get(..AFTER.0)?, factor.log10().abs());
        let is_back = |&row: &usize| {
            (self.way_back(values[row].abs(), factor) - decades).abs()
                < self.leeway.min(decades / 2.0)
        };
        let is_sharp = -step.log10() / factor.log10() > 0.6;
        (is_sharp && !self.is_way_back && after.iter().all(is_back) && !is_constant(values, after))
            .then_some((after[AFTER.0 - 1], 1.0 / factor))
    }
}
