//! Every trial of a run, and the memo that keeps a chain from being evaluated twice.

use crate::dice::Dice;
use crate::memo::{Memo, prefetch};
use crate::space::Space;

/// A trial's place in the order of evaluation.
pub type Trial = usize;

/// Trials are numbered in 32 bits inside the memo.
pub const MAX_TRIALS: usize = u32::MAX as usize;
/// Room for a budget is made at once, up to this many indices.
const MOST_RESERVED: usize = 1 << 23;
/// The memo of fewer trials than this stays in the cache by itself.
const CACHED_TRIALS: usize = 1 << 15;
/// A chain's prefixes that lack more steps than this are shared by so many that they stay in the cache.
const RARE_PREFIXES: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Status {
    Complete,
    Failed,
    /// Given up after an early stage.
    Dropped,
    /// Scored on an early stage and waiting for the rest.
    Partial,
    Waiting,
}

pub struct History {
    space: Space,
    methods: Vec<u32>,
    /// A complete trial's score, a dropped trial's estimated score, else NaN.
    estimates: Vec<f64>,
    statuses: Vec<Status>,
    probes: Vec<bool>,
    memo: Memo,
    memo_hits: u64,
    limit: usize,
    unit_range: bool,
    lowest: f64,
    highest: f64,
    best: Option<Trial>,
    /// Every chain before this one in lexicographic order has been requested.
    sweep: Vec<u32>,
}

#[inline]
fn mix(hash: u64, word: u64) -> u64 {
    (hash.rotate_left(26) ^ word)
        .wrapping_add(1)
        .wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

/// Extends the hash of a prefix, which starts at 0, by one method.
#[inline]
pub fn extend_hash(hash: u64, method: u32) -> u64 {
    mix(hash, u64::from(method))
}

/// An index fits in 21 bits, so three steps share a multiplication.
#[inline]
pub fn hash_chain(chain: &[u32]) -> u64 {
    let (triples, rest) = chain.as_chunks::<3>();
    let pack = |methods: &[u32]| {
        methods
            .iter()
            .fold(0, |word, &method| word << 21 | u64::from(method))
    };
    mix(
        triples
            .iter()
            .fold(0, |hash, triple| mix(hash, pack(triple))),
        pack(rest),
    )
}

impl History {
    /// A history that takes at most `budget` trials.
    pub fn new(space: Space, budget: usize, unit_range: bool) -> Self {
        let limit = budget.min(space.size()).min(MAX_TRIALS);
        let room = if budget <= MOST_RESERVED / space.steps() {
            limit
        } else {
            0
        };
        Self {
            methods: Vec::with_capacity(room * space.steps()),
            estimates: Vec::with_capacity(room),
            statuses: Vec::with_capacity(room),
            probes: Vec::with_capacity(room),
            memo: Memo::new(space.shape(), room),
            memo_hits: 0,
            limit,
            unit_range,
            lowest: f64::INFINITY,
            highest: f64::NEG_INFINITY,
            best: None,
            sweep: space.first(),
            space,
        }
    }

    #[inline]
    pub fn space(&self) -> &Space {
        &self.space
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.statuses.len()
    }

    pub fn is_empty(&self) -> bool {
        self.statuses.is_empty()
    }

    /// Whether the budget is spent or the space exhausted.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.len() >= self.limit
    }

    pub fn memo_hits(&self) -> u64 {
        self.memo_hits
    }

    /// The first trial with the highest score.
    pub fn best(&self) -> Option<Trial> {
        self.best
    }

    #[inline]
    pub fn chain(&self, trial: Trial) -> &[u32] {
        self.chain_of(trial, self.space.steps())
    }

    /// Like `chain`, for a caller that is unrolled for the number of steps.
    #[inline(always)]
    pub fn chain_of(&self, trial: Trial, steps: usize) -> &[u32] {
        &self.methods[trial * steps..][..steps]
    }

    /// The chains from this trial on, end to end.
    pub fn chains_from(&self, trial: Trial) -> &[u32] {
        &self.methods[trial * self.space.steps()..]
    }

    #[inline]
    pub fn status(&self, trial: Trial) -> Status {
        self.statuses[trial]
    }

    pub fn is_probe(&self, trial: Trial) -> bool {
        self.probes[trial]
    }

    /// NaN unless the trial is complete.
    #[inline]
    pub fn score(&self, trial: Trial) -> f64 {
        if self.statuses[trial] == Status::Complete {
            self.estimates[trial]
        } else {
            f64::NAN
        }
    }

    /// The score, or for a dropped trial the score that it was heading for.
    #[inline]
    pub fn estimate(&self, trial: Trial) -> f64 {
        self.estimates[trial]
    }

    /// The difference in score that counts as a difference of 1 in performance.
    #[inline]
    pub fn range(&self) -> f64 {
        if self.unit_range || self.highest <= self.lowest {
            return 1.0;
        }
        (self.highest - self.lowest).min(f64::MAX)
    }

    /// The trial's fitness in [0, 1]. A failed trial has 0.
    #[inline]
    pub fn performance(&self, trial: Trial) -> f64 {
        let origin = if self.unit_range { 0.0 } else { self.lowest };
        let performance = (self.estimates[trial] - origin) / self.range();
        if performance > 0.0 {
            performance.min(1.0)
        } else {
            0.0
        }
    }

    /// The trial of a canonical chain.
    #[inline]
    pub fn find(&self, chain: &[u32]) -> Option<Trial> {
        self.find_keyed(chain, self.memo.key(chain)).ok()
    }

    #[inline(always)]
    fn find_keyed(&self, chain: &[u32], key: u64) -> Result<Trial, usize> {
        self.memo
            .find(key, |trial| self.chain_of(trial, chain.len()) == chain)
    }

    /// Makes later requests for these chains, which lie end to end, quicker.
    #[inline(always)]
    pub fn expect(&self, chains: &[u32], steps: usize) {
        if self.len() >= CACHED_TRIALS {
            for chain in chains.chunks_exact(steps) {
                self.memo.fetch(self.memo.key(chain));
            }
        }
    }

    /// Like `expect`, for the prefixes of these trials, completed with the baseline.
    #[inline(always)]
    pub fn expect_prefixes(&self, trials: &[Trial], steps: usize) {
        if self.len() >= CACHED_TRIALS {
            let baseline = &self.space.baseline()[..steps];
            for &trial in trials {
                let chain = self.chain_of(trial, steps);
                let mut key = self.memo.key(chain);
                for step in (0..steps).rev().take(RARE_PREFIXES) {
                    key = self.memo.rekey(key, step, chain[step], baseline[step]);
                    self.memo.fetch(key);
                }
            }
        }
    }

    /// Makes the chain canonical and returns its trial, which is new unless the memo has it.
    /// `None` if there is no room for a new one.
    #[inline(always)]
    pub fn request(&mut self, chain: &mut [u32]) -> Option<Trial> {
        self.request_as(chain, false)
    }

    /// Like `request`, for a chain that is only wanted to measure a distance.
    #[inline(always)]
    pub fn request_probe(&mut self, chain: &mut [u32]) -> Option<Trial> {
        self.request_as(chain, true)
    }

    #[inline(always)]
    fn request_as(&mut self, chain: &mut [u32], probe: bool) -> Option<Trial> {
        self.space.canonicalize(chain);
        let key = self.memo.key(chain);
        let place = match self.find_keyed(chain, key) {
            Ok(trial) => {
                self.memo_hits += 1;
                // Whoever asks for an old trial reads it next.
                prefetch(&self.methods, trial * chain.len());
                prefetch(&self.methods, (trial + 1) * chain.len() - 1);
                prefetch(&self.estimates, trial);
                return Some(trial);
            }
            Err(place) => place,
        };
        if self.is_full() {
            return None;
        }
        let trial = self.len();
        self.memo.insert(place, key);
        self.methods.extend_from_slice(chain);
        self.estimates.push(f64::NAN);
        self.statuses.push(Status::Waiting);
        self.probes.push(probe);
        Some(trial)
    }

    /// Requests the first unseen chain in lexicographic order.
    pub fn request_next(&mut self) -> Option<Trial> {
        if self.is_full() {
            return None;
        }
        let mut chain = std::mem::take(&mut self.sweep);
        while self.find(&chain).is_some() && self.space.advance(&mut chain) {}
        let trial = self.request(&mut chain);
        self.sweep = chain;
        trial
    }

    /// Requests a random unseen chain, or the next one once they are too scarce to hit by chance.
    pub fn request_random(&mut self, dice: &mut Dice) -> Option<Trial> {
        if self.is_full() {
            return None;
        }
        let mut chain = vec![0; self.space.steps()];
        for _ in 0..64 {
            self.space.randomize(&mut chain, dice);
            self.space.canonicalize(&mut chain);
            if self.find(&chain).is_none() {
                return self.request(&mut chain);
            }
        }
        self.request_next()
    }

    /// Records a trial's final score. NaN means that it failed.
    #[inline]
    pub fn finish(&mut self, trial: Trial, score: f64) {
        self.estimates[trial] = score;
        if score.is_nan() {
            self.statuses[trial] = Status::Failed;
            return;
        }
        self.statuses[trial] = Status::Complete;
        if score < self.lowest && score.is_finite() {
            self.lowest = score;
        }
        if score > self.highest && score.is_finite() {
            self.highest = score;
        }
        // Ties go to the earlier trial, in whichever order they are told.
        let beats = |best: Trial| {
            score > self.estimates[best] || (score == self.estimates[best] && trial < best)
        };
        if self.best.is_none_or(beats) {
            self.best = Some(trial);
        }
    }

    pub fn mark_partial(&mut self, trial: Trial) {
        self.statuses[trial] = Status::Partial;
    }

    pub fn mark_dropped(&mut self, trial: Trial, estimate: f64) {
        self.statuses[trial] = Status::Dropped;
        self.estimates[trial] = estimate;
    }
}
