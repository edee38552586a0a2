//! A Gaussian process over a bounded set of trials, so that a proposal's cost stops growing.

use std::cmp::Reverse;

use super::kernel::{Block, Kernel, block_of};
use super::linear::{Factor, LANES, Lanes, dot, only_if, subtract_rows, vectorized};
use super::targets::{merit, targets};
use crate::history::{History, Trial};

/// The kernel is fitted at this many trials, and again whenever they have grown by a quarter.
const FIRST_FIT: usize = 12;
/// Past this many trials the model keeps only a selection.
const MOST_MEMBERS: usize = 256;
/// How many of them a fit of the kernel uses.
const MOST_FITTED: usize = 96;

pub struct Model {
    pub kernel: Kernel,
    /// The scored trials that the model holds, then those that wait for a score.
    members: Vec<Trial>,
    /// The Cholesky factor of the members' covariances.
    factor: Factor,
    /// The scored members' chains, and their weights in a prediction.
    blocks: Vec<Block>,
    weights: Vec<f32>,
    /// Trials from this one on have not been offered to the model.
    unseen: Trial,
    next_fit: usize,
    /// Whether any trial has each method of the last step.
    tried_last: Vec<bool>,
}

/// What the model expects of up to `LANES` chains.
pub struct Beliefs {
    pub means: Lanes,
    pub variances: Lanes,
    block: Block,
    /// The inverse factor times the covariances with the members.
    solved: Vec<Lanes>,
}

impl Beliefs {
    /// Lowers the variances by what the members from this one on explain.
    fn explain(&mut self, factor: &Factor, from: usize) {
        factor.solve_lanes(&mut self.solved, 0, from);
        for row in &self.solved[from..] {
            self.variances
                .iter_mut()
                .zip(row)
                .for_each(|(variance, part)| *variance -= part * part);
        }
    }
}

fn chains_of<'a>(history: &'a History, trials: &[Trial]) -> Vec<&'a [u32]> {
    trials.iter().map(|&trial| history.chain(trial)).collect()
}

/// At most `count` of the trials: half are the best, and half are spread evenly over the other ranks.
fn thin(history: &History, trials: &[Trial], count: usize) -> Vec<Trial> {
    let mut kept = trials.to_vec();
    if kept.len() > count {
        kept.sort_by_cached_key(|&trial| Reverse(merit(history, trial)));
        let rest = kept.split_off(count / 2);
        let spread = count - kept.len();
        kept.extend((0..spread).map(|index| rest[(2 * index + 1) * rest.len() / (2 * spread)]));
    }
    kept
}

impl Model {
    pub fn new(shape: &[u32]) -> Self {
        Self {
            kernel: Kernel::new(shape),
            members: Vec::new(),
            factor: Factor::default(),
            blocks: Vec::new(),
            weights: Vec::new(),
            unseen: 0,
            tried_last: vec![false; shape[shape.len() - 1] as usize],
            next_fit: FIRST_FIT,
        }
    }

    pub fn members(&self) -> usize {
        self.members.len()
    }

    pub fn has_tried_last(&self, chain: &[u32]) -> bool {
        self.tried_last[chain[chain.len() - 1] as usize]
    }

    fn enrol(&mut self, history: &History, trial: Trial) {
        let chain = history.chain(trial);
        self.tried_last[chain[chain.len() - 1] as usize] = true;
        self.members.push(trial);
        self.unseen = trial + 1;
    }

    /// Catches up with the history, whose first `scored` trials have their scores.
    pub fn update(&mut self, history: &History, scored: usize) {
        if scored >= self.next_fit
            || self.unseen < history.len()
            || self.members.len() > MOST_MEMBERS
        {
            self.rebuild(history, scored);
        }
        let members = &self.members[..self.members.partition_point(|&trial| trial < scored)];
        let current = self.blocks.len().saturating_sub(1);
        self.blocks.truncate(current);
        self.blocks.extend(
            chains_of(history, &members[current * LANES..])
                .chunks(LANES)
                .map(block_of),
        );
        self.weights = targets(history, members);
        self.factor.solve(&mut self.weights);
    }

    fn rebuild(&mut self, history: &History, scored: usize) {
        (self.unseen..history.len()).for_each(|trial| self.enrol(history, trial));
        let mut waiting = self
            .members
            .split_off(self.members.partition_point(|&trial| trial < scored));
        if self.members.len() + waiting.len() > MOST_MEMBERS {
            self.members = thin(history, &self.members, MOST_MEMBERS * 5 / 8);
            waiting.drain(..waiting.len().saturating_sub(MOST_MEMBERS / 8));
        }
        if scored >= self.next_fit {
            let sample = thin(history, &self.members, MOST_FITTED);
            self.kernel
                .fit(&chains_of(history, &sample), &targets(history, &sample));
            self.next_fit = scored + scored / 4;
        }
        self.members.extend(waiting);
        self.factor = self.kernel.factorize(&chains_of(history, &self.members));
        self.blocks.clear();
    }

    /// Writes the expected target of the chain with each method of each step swapped in. A member
    /// only tells its own method from the others, so one pass serves all of them.
    pub fn swap_means(&self, chain: &[u32], means: &mut [Vec<f32>]) {
        // Most members share a method. With four sums for it, no addition waits for the one before.
        let mut sums: Vec<Vec<[f32; 4]>> = means
            .iter()
            .map(|step| vec![[0.0; 4]; step.len()])
            .collect();
        let mut mean = 0.0;
        vectorized(
            #[inline(always)]
            || {
                for (block, weights) in self.blocks.iter().zip(self.weights.chunks(LANES)) {
                    let (joint, whole) = self.kernel.compare(block, chain);
                    mean += dot(weights, &whole);
                    let mut padded = [0.0; LANES];
                    padded[..weights.len()].copy_from_slice(weights);
                    for (step, (methods, sums)) in block.iter().zip(&mut sums).enumerate() {
                        let (kept, own, current) =
                            (self.kernel.kept[step], self.kernel.own[step], chain[step]);
                        let mut gains = [0.0; LANES];
                        for lane in 0..LANES {
                            let agreeing = joint[lane]
                                + only_if(
                                    methods[lane] != current,
                                    joint[lane] * (1.0 / kept - 1.0),
                                );
                            gains[lane] = padded[lane] * (own + agreeing * (1.0 - kept));
                        }
                        let sums = sums.as_mut_slice();
                        for lane in 0..LANES {
                            // An empty lane has no method.
                            if let Some(sum) = sums.get_mut(methods[lane] as usize) {
                                sum[lane % 4] += gains[lane];
                            }
                        }
                    }
                }
            },
        );
        for ((means, sums), &current) in means.iter_mut().zip(&sums).zip(chain) {
            let shift = mean - sums[current as usize].iter().sum::<f32>();
            means
                .iter_mut()
                .zip(sums)
                .for_each(|(mean, sum)| *mean = shift + sum.iter().sum::<f32>());
        }
    }

    pub fn believe(&self, history: &History, chains: &[&[u32]]) -> Vec<Beliefs> {
        let members = chains_of(history, &self.members);
        let believe = |group| {
            let (block, mut solved) = (block_of(group), Vec::with_capacity(members.len() + LANES));
            self.kernel.covariances(&block, &members, &mut solved);
            let means = subtract_rows(&[0.0; LANES], &self.weights, &solved, -1.0);
            let mut beliefs = Beliefs {
                means,
                variances: [self.kernel.variance(); LANES],
                block,
                solved,
            };
            beliefs.explain(&self.factor, 0);
            beliefs
        };
        chains.chunks(LANES).map(believe).collect()
    }

    /// Takes in the trial of the chain at `index` of the beliefs. Even before its score is known it
    /// lowers the doubt about chains like it, which keeps a batch varied.
    pub fn adopt(
        &mut self,
        history: &History,
        trial: Trial,
        beliefs: &mut [Beliefs],
        index: usize,
    ) {
        self.factor.push(
            &beliefs[index / LANES].solved,
            index % LANES,
            self.kernel.noisy_variance(),
        );
        for group in beliefs {
            self.kernel
                .covariances(&group.block, &[history.chain(trial)], &mut group.solved);
            group.explain(&self.factor, self.members.len());
        }
        self.enrol(history, trial);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dice::Dice;
    use crate::space::Space;

    #[test]
    fn the_shortcuts_agree_with_a_model_built_afresh() {
        let shape = [5, 6, 4, 7];
        let (mut history, mut dice) = (
            History::new(Space::new(&shape).unwrap(), 99, false),
            Dice::new(0),
        );
        for trial in 0..50 {
            history.request_random(&mut dice);
            history.finish(trial, f64::from(history.chain(trial)[1]) + dice.unit());
        }
        let mut model = Model::new(&shape);
        model.update(&history, 50);
        let swaps: Vec<[u32; 4]> = (0..6).map(|method| [1, method, 2, 3]).collect();
        let swaps: Vec<&[u32]> = swaps.iter().map(|chain| &chain[..]).collect();
        let mut beliefs = model.believe(&history, &swaps);
        let mut means = shape.map(|size| vec![0.0; size as usize]);
        model.swap_means(swaps[0], &mut means);
        assert!(
            means[1]
                .iter()
                .zip(beliefs[0].means)
                .all(|(a, b)| (a - b).abs() < 1e-3)
        );
        assert!(means[1][5] > means[1][0] + 1.0);

        let trial = history.request(&mut swaps[4].to_vec()).unwrap();
        model.adopt(&history, trial, &mut beliefs, 4);
        model.rebuild(&history, 50);
        let afresh = model.believe(&history, &swaps)[0].variances;
        assert!(
            afresh
                .iter()
                .zip(beliefs[0].variances)
                .all(|(a, b)| (a - b).abs() < 1e-3)
        );
        assert!(afresh[4] < afresh[3] / 3.0);
    }
}
