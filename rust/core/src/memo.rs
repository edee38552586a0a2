//! Trials by the key of their chain.
//!
//! A long run spends much of its time waiting for this table. So an entry is one read away, and a batch
//! can fetch its entries all at once before it needs them, which a library's table does not offer.

use wide::u32x8;

use crate::dice::Dice;

const SLOTS: usize = 8;
/// The table is at most half full, so that few buckets spill into the next.
const TRIALS_PER_BUCKET: usize = SLOTS / 2;
const LEAST_BUCKETS: usize = 8;
const GOLDEN: u32 = 0x9E37_79B9;

/// One cache line. Its slots fill in order, and all are compared at once, with no branch to mispredict.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Bucket {
    /// 0 in an empty slot.
    tags: [u32; SLOTS],
    trials: [u32; SLOTS],
}

impl Bucket {
    /// A bit for each slot that holds the tag.
    #[inline(always)]
    fn holding(&self, tag: u32) -> u32 {
        let equal = u32x8::new(self.tags).simd_eq(u32x8::splat(tag));
        equal.to_bitmask()
    }
}

#[inline(always)]
fn tag_of(key: u64) -> u32 {
    ((key >> 32) as u32).saturating_add(1)
}

/// Starts to bring an item into the nearest cache, and does not wait for it.
#[inline(always)]
pub fn prefetch<T>(items: &[T], index: usize) {
    branches::prefetch_read_data::<_, 0>(items.as_ptr().wrapping_add(index));
}

pub struct Memo {
    /// What each step's method is multiplied by in a key.
    factors: Vec<u64>,
    /// Whether a key's upper half tells all chains apart.
    is_exact: bool,
    buckets: Vec<Bucket>,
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
            buckets: vec![Bucket::default(); trials.div_ceil(TRIALS_PER_BUCKET).max(LEAST_BUCKETS)],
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

    #[inline(always)]
    fn home(&self, tag: u32) -> usize {
        let spread = tag.wrapping_mul(GOLDEN);
        let spread = (spread ^ spread >> 15).wrapping_mul(GOLDEN);
        ((u64::from(spread) * self.buckets.len() as u64) >> 32) as usize
    }

    /// Starts to bring the key's bucket into the cache.
    #[inline(always)]
    pub fn fetch(&self, key: u64) {
        prefetch(&self.buckets, self.home(tag_of(key)));
    }

    /// The trial with this key that `matches`, or else the empty slot where it belongs.
    #[inline(always)]
    pub fn find(&self, key: u64, matches: impl Fn(usize) -> bool) -> Result<usize, usize> {
        self.find_tagged(tag_of(key), |trial| self.is_exact || matches(trial))
    }

    #[inline(always)]
    fn find_tagged(&self, tag: u32, matches: impl Fn(usize) -> bool) -> Result<usize, usize> {
        let mut place = self.home(tag);
        loop {
            let bucket = &self.buckets[place];
            let mut alike = bucket.holding(tag);
            while alike != 0 {
                let trial = bucket.trials[alike.trailing_zeros() as usize % SLOTS] as usize;
                if matches(trial) {
                    return Ok(trial);
                }
                alike &= alike - 1;
            }
            if let empty @ 1.. = bucket.holding(0) {
                return Err(place * SLOTS + empty.trailing_zeros() as usize);
            }
            place = (place + 1) % self.buckets.len();
        }
    }

    /// Puts the next trial in the slot that `find` gave.
    #[inline(always)]
    pub fn insert(&mut self, slot: usize, key: u64) {
        self.fill(slot, tag_of(key), self.count as u32);
        self.count += 1;
        if self.count > TRIALS_PER_BUCKET * self.buckets.len() {
            self.grow();
        }
    }

    #[inline(always)]
    fn fill(&mut self, slot: usize, tag: u32, trial: u32) {
        let bucket = &mut self.buckets[slot / SLOTS];
        (bucket.tags[slot % SLOTS], bucket.trials[slot % SLOTS]) = (tag, trial);
    }

    #[cold]
    fn grow(&mut self) {
        let larger = vec![Bucket::default(); 2 * self.buckets.len()];
        for bucket in std::mem::replace(&mut self.buckets, larger) {
            for (tag, trial) in bucket.tags.into_iter().zip(bucket.trials) {
                if tag != 0
                    && let Err(slot) = self.find_tagged(tag, |_| false)
                {
                    self.fill(slot, tag, trial);
                }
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
