//! Trials by the key of their chain.
//!
//! A long run spends much of its time waiting for this table. So an entry is one read away, and a batch
//! can fetch its entries all at once before it needs them, which a library's table does not offer.

use crate::dice::Dice;

const LEAST_SLOTS: usize = 64;
const GOLDEN: u32 = 0x9E37_79B9;

pub struct Memo {
    /// What each step's method is multiplied by in a key.
    factors: Vec<u64>,
    /// Whether a key's upper half tells all chains apart.
    is_exact: bool,
    /// Open addressing. A slot holds a key's upper half above its trial's number plus 1, or 0 if it is empty.
    slots: Vec<u64>,
    count: usize,
}

impl Memo {
    /// The upper half of a key is the chain's place in the space if that fits, and otherwise a hash.
    pub fn new(shape: &[u32], trials: usize) -> Self {
        let mut size = Some(1u32);
        let mut factors = Vec::new();
        for &methods in shape {
            factors.extend(size.map(|size| u64::from(size) << 32));
            size = size.and_then(|size| size.checked_mul(methods));
        }
        if size.is_none() {
            let mut dice = Dice::new(0);
            factors = shape.iter().map(|_| dice.bits()).collect();
        }
        Self {
            factors,
            is_exact: size.is_some(),
            slots: vec![0; (2 * trials).max(LEAST_SLOTS)],
            count: 0,
        }
    }

    #[inline(always)]
    pub fn key(&self, chain: &[u32]) -> u64 {
        let terms = chain.iter().zip(&self.factors[..chain.len()]);
        terms.fold(0, |key, (&method, &factor)| {
            key.wrapping_add(u64::from(method).wrapping_mul(factor))
        })
    }

    /// The key of the same chain with method `new` in place of `old`.
    #[inline(always)]
    pub fn rekey(&self, key: u64, step: usize, old: u32, new: u32) -> u64 {
        let change = u64::from(new).wrapping_sub(u64::from(old));
        key.wrapping_add(change.wrapping_mul(self.factors[step]))
    }

    #[inline]
    fn home(&self, key: u64) -> usize {
        let spread = ((key >> 32) as u32).wrapping_mul(GOLDEN);
        let spread = (spread ^ spread >> 15).wrapping_mul(GOLDEN);
        ((u128::from(spread) * self.slots.len() as u128) >> 32) as usize
    }

    #[inline]
    fn next(&self, place: usize) -> usize {
        if place + 1 == self.slots.len() {
            0
        } else {
            place + 1
        }
    }

    /// Brings the key's slot into the cache. Nothing waits for the read, so many can be under way.
    #[inline]
    pub fn fetch(&self, key: u64) {
        std::hint::black_box(self.slots[self.home(key)]);
    }

    /// The trial with this key that `matches`, or else the empty slot where it belongs.
    #[inline(always)]
    pub fn find(&self, key: u64, matches: impl Fn(usize) -> bool) -> Result<usize, usize> {
        let mut place = self.home(key);
        while let slot @ 1.. = self.slots[place] {
            let trial = (slot as u32 - 1) as usize;
            if slot >> 32 == key >> 32 && (self.is_exact || matches(trial)) {
                return Ok(trial);
            }
            place = self.next(place);
        }
        Err(place)
    }

    /// Puts the next trial in the slot that `find` gave.
    #[inline]
    pub fn insert(&mut self, place: usize, key: u64) {
        self.count += 1;
        self.slots[place] = key >> 32 << 32 | self.count as u64;
        if 2 * self.count > self.slots.len() {
            self.grow();
        }
    }

    #[cold]
    fn grow(&mut self) {
        let larger = vec![0; 2 * self.slots.len()];
        for slot in std::mem::replace(&mut self.slots, larger) {
            if slot != 0
                && let Err(place) = self.find(slot, |_| false)
            {
                self.slots[place] = slot;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trials_survive_growth_and_collisions() {
        let (mut memo, key) = (Memo::new(&[2; 40], 0), |trial| (trial as u64 % 7) << 32);
        for trial in 0..500 {
            let place = memo.find(key(trial), |other| other == trial).unwrap_err();
            memo.insert(place, key(trial));
        }
        assert!((0..500).all(|trial| memo.find(key(trial), |other| other == trial) == Ok(trial)));
    }

    #[test]
    fn keys_are_exact_only_while_the_space_fits_in_them() {
        let memo = Memo::new(&[65_535, 65_537], 0);
        assert!(memo.is_exact && !Memo::new(&[65_536, 65_537], 0).is_exact);
        assert_eq!(memo.key(&[65_534, 65_536]) >> 32, u64::from(u32::MAX) - 1);
        assert_eq!(memo.rekey(memo.key(&[7, 9]), 1, 9, 2), memo.key(&[7, 2]));
    }
}
