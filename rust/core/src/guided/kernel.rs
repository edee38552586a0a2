//! How alike two chains' scores are, given the steps on which they agree.
//!
//! The covariance is a constant, plus each agreeing step's own effect, plus a joint term of which
//! each differing step keeps only a share. Multiplied out, that term is an effect for every pair,
//! triple and so on of methods. The sizes are fitted to the trials, so steps that matter little fade.

use super::linear::{Factor, LANES, Lanes, only_if, vectorized};

/// Before any fit: the decay and the own variance of all steps together, and the noise.
const TYPICAL_DECAY: f32 = 1.5;
const TYPICAL_OWN: f32 = 0.8;
const TYPICAL_NOISE: f32 = 0.01;
/// A fit takes this many steps, the first of this size on a log scale.
const FIRST_STRIDE: f32 = 0.25;
const STEPS_PER_FIT: usize = 3;

/// Up to `LANES` chains, step by step.
pub type Block = Vec<[u32; LANES]>;

pub fn block_of(chains: &[&[u32]]) -> Block {
    let mut block = vec![[u32::MAX; LANES]; chains[0].len()];
    for (lane, chain) in chains.iter().enumerate() {
        block
            .iter_mut()
            .zip(*chain)
            .for_each(|(methods, &method)| methods[lane] = method);
    }
    block
}

/// The variance of the overall level.
const LEVEL: f32 = 1.0;
/// Products below this would soon be subnormal, which is slow.
const LEAST_JOINT: f32 = 1e-12;

/// A positive setting of the kernel, with a log-normal prior.
#[derive(Clone, Copy)]
struct Parameter {
    value: f32,
    typical: f32,
    stride: f32,
    slope: f32,
}

impl Parameter {
    fn new(typical: f32) -> Self {
        Self {
            value: typical,
            typical,
            stride: 0.0,
            slope: 0.0,
        }
    }

    /// One step of resilient propagation, given the likelihood's slope in the value.
    fn climb(&mut self, slope: f32) {
        let slope = slope * self.value - (self.value / self.typical).ln();
        self.stride *= if slope * self.slope < 0.0 { 0.5 } else { 1.2 };
        self.slope = slope;
        self.value = (self.value * self.stride.copysign(slope).exp())
            .clamp(self.typical / 20.0, self.typical * 20.0);
    }
}

pub struct Kernel {
    /// The share of the joint term that a change in each step keeps.
    pub kept: Vec<f32>,
    /// The variance of each step's own effects.
    pub own: Vec<f32>,
    joint: f32,
    noise: f32,
    /// Each step's decay, which is -ln(kept); each step's own variance; the joint one; the noise.
    parameters: Vec<Parameter>,
}

impl Kernel {
    pub fn new(shape: &[u32]) -> Self {
        let choices = shape.iter().filter(|&&size| size > 1).count().max(1) as f32;
        let mut parameters = vec![Parameter::new(TYPICAL_DECAY / choices); shape.len()];
        parameters.extend(vec![Parameter::new(TYPICAL_OWN / choices); shape.len()]);
        parameters.extend([Parameter::new(1.0), Parameter::new(TYPICAL_NOISE)]);
        Self::with(parameters)
    }

    fn with(parameters: Vec<Parameter>) -> Self {
        let steps = parameters.len() / 2 - 1;
        Self {
            kept: parameters[..steps]
                .iter()
                .map(|decay| (-decay.value).exp())
                .collect(),
            own: parameters[steps..2 * steps]
                .iter()
                .map(|own| own.value)
                .collect(),
            joint: parameters[2 * steps].value,
            noise: parameters[2 * steps + 1].value,
            parameters,
        }
    }

    pub fn variance(&self) -> f32 {
        LEVEL + self.joint + self.own.iter().sum::<f32>()
    }

    pub fn noisy_variance(&self) -> f32 {
        self.variance() + self.noise
    }

    /// The standard deviation of the difference that a change in this step makes.
    pub fn change(&self, step: usize) -> f32 {
        (2.0 * (self.own[step] + self.joint * (1.0 - self.kept[step]))).sqrt()
    }

    /// The joint term between each chain of the block and this chain, and the whole covariance.
    #[inline(always)]
    pub fn compare(&self, block: &Block, chain: &[u32]) -> (Lanes, Lanes) {
        let (mut joint, mut whole) = ([self.joint; LANES], [LEVEL; LANES]);
        for (((methods, &method), &kept), &own) in
            block.iter().zip(chain).zip(&self.kept).zip(&self.own)
        {
            for lane in 0..LANES {
                let same = methods[lane] == method;
                joint[lane] *= kept + only_if(same, 1.0 - kept);
                whole[lane] += only_if(same, own);
            }
        }
        for lane in 0..LANES {
            joint[lane] = only_if(joint[lane] > LEAST_JOINT, joint[lane]);
            whole[lane] += joint[lane];
        }
        (joint, whole)
    }

    /// Appends a row for each of the chains: its covariances with the block.
    pub fn covariances(&self, block: &Block, chains: &[&[u32]], rows: &mut Vec<Lanes>) {
        rows.reserve(chains.len());
        vectorized(
            #[inline(always)]
            || {
                for chain in chains {
                    rows.push(self.compare(block, chain).1);
                }
            },
        );
    }

    pub fn factorize(&self, chains: &[&[u32]]) -> Factor {
        let (mut factor, mut columns) = (Factor::default(), Vec::new());
        for (index, group) in chains.chunks(LANES).enumerate() {
            let first = index * LANES;
            columns.clear();
            self.covariances(
                &block_of(group),
                &chains[..first + group.len()],
                &mut columns,
            );
            (0..group.len()).for_each(|lane| columns[first + lane][lane] += self.noise);
            factor.extend(&mut columns);
        }
        factor
    }

    /// The slope of the log marginal likelihood in each parameter: half the sum of
    /// (w wᵀ - K⁻¹) times the slope of K, entry by entry, where w is K⁻¹ times the targets.
    fn slopes(&self, chains: &[&[u32]], targets: &[f32]) -> Vec<f32> {
        let (steps, factor) = (self.kept.len(), self.factorize(chains));
        let mut weights = targets.to_vec();
        factor.solve(&mut weights);
        weights.resize(chains.len().next_multiple_of(LANES), 0.0);
        let (mut decays, mut owns) = (vec![[0.0; LANES]; steps], vec![[0.0; LANES]; steps]);
        let (mut joints, mut noise) = ([0.0; LANES], 0.0);
        for (index, (group, lane_weights)) in chains
            .chunks(LANES)
            .zip(weights.as_chunks::<LANES>().0)
            .enumerate()
        {
            let (first, block) = (index * LANES, block_of(group));
            let inverse = factor.inverse_columns(first);
            vectorized(
                #[inline(always)]
                || {
                    for row in first..chains.len() {
                        // Entries below the diagonal blocks also stand for their mirror images.
                        let share = if row < first + LANES { 0.5 } else { 1.0 };
                        let (mut joint, mut pull) =
                            (self.compare(&block, chains[row]).0, [0.0; LANES]);
                        for lane in 0..LANES {
                            pull[lane] =
                                share * (weights[row] * lane_weights[lane] - inverse[row][lane]);
                            joint[lane] *= pull[lane];
                            joints[lane] += joint[lane];
                        }
                        noise += pull.get(row - first).unwrap_or(&0.0);
                        for (((methods, &method), decay), own) in block
                            .iter()
                            .zip(chains[row])
                            .zip(&mut decays)
                            .zip(&mut owns)
                        {
                            let (mut new_decay, mut new_own) = (*decay, *own);
                            for lane in 0..LANES {
                                let same = methods[lane] == method;
                                new_decay[lane] -= only_if(!same, joint[lane]);
                                new_own[lane] += only_if(same, pull[lane]);
                            }
                            (*decay, *own) = (new_decay, new_own);
                        }
                    }
                },
            );
        }
        let per_step = decays.iter().chain(&owns).map(|lanes| lanes.iter().sum());
        per_step
            .chain([joints.iter().sum::<f32>() / self.joint, noise])
            .collect()
    }

    /// Moves the parameters a few steps toward the most probable ones. Later fits go on from there.
    pub fn fit(&mut self, chains: &[&[u32]], targets: &[f32]) {
        for parameter in &mut self.parameters {
            (parameter.stride, parameter.slope) = (FIRST_STRIDE, 0.0);
        }
        for _ in 0..STEPS_PER_FIT {
            let slopes = self.slopes(chains, targets);
            let mut parameters = std::mem::take(&mut self.parameters);
            parameters
                .iter_mut()
                .zip(slopes)
                .for_each(|(parameter, slope)| parameter.climb(slope));
            *self = Self::with(parameters);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dice::Dice;

    /// By plain Gaussian elimination, in double precision.
    fn log_likelihood(kernel: &Kernel, chains: &[&[u32]], targets: &[f32]) -> f64 {
        let entry = |row: usize, column: usize| {
            let covariance = kernel.compare(&block_of(&[chains[row]]), chains[column]).1[0];
            f64::from(covariance) + f64::from(only_if(row == column, kernel.noise))
        };
        let count = chains.len();
        let mut rows: Vec<Vec<f64>> = (0..count)
            .map(|row| {
                (0..count)
                    .map(|column| entry(row, column))
                    .chain([targets[row].into()])
                    .collect()
            })
            .collect();
        let mut total = 0.0;
        for index in 0..count {
            let pivot = rows[index].clone();
            total -= (pivot[count].powi(2) / pivot[index] + pivot[index].ln()) / 2.0;
            for row in &mut rows[index + 1..] {
                let factor = row[index] / pivot[index];
                row.iter_mut()
                    .zip(&pivot)
                    .for_each(|(value, above)| *value -= factor * above);
            }
        }
        total
    }

    #[test]
    fn slopes_match_finite_differences() {
        let mut dice = Dice::new(0);
        let chains: Vec<[u32; 3]> = (0..75)
            .map(|index| [index, dice.below(4) as u32, dice.below(6) as u32])
            .collect();
        let chains: Vec<&[u32]> = chains.iter().map(|chain| &chain[..]).collect();
        let targets: Vec<f32> = chains
            .iter()
            .map(|chain| chain[1] as f32 - 3.0 * dice.unit() as f32)
            .collect();
        let kernel = Kernel::new(&[75, 4, 6]);
        for (index, slope) in kernel.slopes(&chains, &targets).into_iter().enumerate() {
            let [low, high] = [-0.002, 0.002].map(|shift| {
                let mut parameters = kernel.parameters.clone();
                parameters[index].value += shift;
                log_likelihood(&Kernel::with(parameters), &chains, &targets)
            });
            let expected = (high - low) / 0.004;
            assert!(
                (f64::from(slope) - expected).abs() < 0.02 + 0.01 * expected.abs(),
                "{index}: {slope} {expected}"
            );
        }
    }
}
