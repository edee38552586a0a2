//! Exponential smoothing in state-space form (Hyndman, Koehler, Ord and Snyder, 2008).

use daphne_linalg::simd::vectorized;

use super::Model;
use super::lanes::{LANES, Lanes, scan};
use super::series::{self, Indices, TINY_VARIANCE, aicc_penalty};

/// A member is stored as period, multiplicative, alpha, beta, gamma, phi and weight.
const MEMBER: usize = 7;
const MAX_MEMBERS: usize = LANES;
/// Keeps divisions by a level or an index finite.
const FLOOR: f64 = 1e-6;
/// A quick trend mostly chases noise, so it is tried only where a slow one wants to learn faster than it
/// may, and must then fit better by this much, in AICc.
const BENDING_FROM: f64 = 0.9;
const BENDING_PENALTY: f64 = 15.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Trend {
    None,
    Damped,
    Linear,
    /// Damped, and quick to learn, for a growth that slows or turns.
    Bending,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    None,
    Additive,
    Multiplicative,
}

/// The candidates. One that a series cannot support gives way to a simpler one.
pub struct Ets {
    pub periods: Vec<usize>,
    pub trends: Vec<Trend>,
    pub seasons: Vec<Form>,
    pub errors: Vec<Form>,
    /// Average the candidates by their AICc, or keep the best.
    pub combine: bool,
}

/// Alpha, beta, gamma and phi; phi is zero without a trend.
type Rates = [Lanes; 4];

struct State {
    level: Lanes,
    trend: Lanes,
    season: Vec<Lanes>,
}

/// Sums over the one-step errors.
struct Errors {
    squares: Lanes,
    relative_squares: Lanes,
    log_forecasts: Lanes,
}

/// A series with one kind of season, ready to be smoothed at any rates.
struct Smoother<'a> {
    y: &'a [f64],
    indices: Indices,
    /// The initial state comes from smoothing these first rows backward, from `level` and `slope`.
    backcast: usize,
    level: f64,
    slope: f64,
}

impl<'a> Smoother<'a> {
    fn new(y: &'a [f64], period: usize, multiplicative: bool) -> Self {
        let indices = Indices::of(y, period, multiplicative);
        let indices = indices.shrunk();
        let backcast = y.len().min((8 * period).max(48));
        let adjusted = indices.remove(y);
        let slope = series::slope(&adjusted);
        let rows = adjusted[..backcast].iter().rev().enumerate();
        let at_end = rows.map(|(back, v)| v + slope * (back + 1) as f64);
        let level = series::mean(at_end.filter(|v| !v.is_nan()).take(12));
        Self {
            y,
            indices,
            backcast,
            level,
            slope,
        }
    }

    fn run<const RELATIVE: bool>(&self, rates: &Rates) -> (State, Errors) {
        vectorized(
            #[inline(always)]
            || match self.indices.multiplicative {
                true => self.smooth::<true, RELATIVE>(rates),
                false => self.smooth::<false, RELATIVE>(rates),
            },
        )
    }

    #[inline(always)]
    fn smooth<const TIMES: bool, const RELATIVE: bool>(&self, rates: &Rates) -> (State, Errors) {
        let mut season: Vec<Lanes> = self.indices.values.iter().map(|&v| Lanes::all(v)).collect();
        let period = season.len();
        let [alpha, beta, gamma, phi] = *rates;
        let trended = phi.map(f64::ceil);
        let (mut level, mut trend) = (Lanes::all(self.level), trended * -self.slope);
        let mut phase = self.backcast % period;
        for &value in self.y[..self.backcast].iter().rev() {
            phase = if phase == 0 { period - 1 } else { phase - 1 };
            let undamped = [alpha, beta, gamma, Lanes::ONE];
            step::<TIMES>(value, &mut level, &mut trend, &mut season[phase], &undamped);
        }
        (level, trend) = (level + trend, trend * -1.0);
        let [mut squares, mut relative_squares, mut log_forecasts] = [Lanes::ZERO; 3];
        // One logarithm serves a block of forecasts, short enough that their product stays in range.
        for block in self.y.chunks(48) {
            let mut product = Lanes::ONE;
            for &value in block {
                let forecast =
                    step::<TIMES>(value, &mut level, &mut trend, &mut season[phase], rates);
                phase = if phase + 1 == period { 0 } else { phase + 1 };
                if value.is_nan() {
                    continue;
                }
                let error = forecast - value;
                squares += error * error;
                if RELATIVE {
                    let size = forecast.at_least(FLOOR);
                    let relative = error / size;
                    relative_squares += relative * relative;
                    product = product * size;
                }
            }
            if RELATIVE {
                log_forecasts += product.map(f64::ln);
            }
        }
        (
            State {
                level,
                trend,
                season,
            },
            Errors {
                squares,
                relative_squares,
                log_forecasts,
            },
        )
    }

    /// Minus twice the log-likelihood, under the likelier of the allowed kinds of error.
    fn deviance(&self, rates: &Rates, count: f64, additive: bool, relative: bool) -> Lanes {
        let spread = |squares: Lanes| (squares / count + TINY_VARIANCE).map(f64::ln) * count;
        if !relative {
            return spread(self.run::<false>(rates).1.squares);
        }
        let errors = self.run::<true>(rates).1;
        let by_ratio = spread(errors.relative_squares) + errors.log_forecasts * 2.0;
        if !additive {
            return by_ratio;
        }
        let by_difference = spread(errors.squares);
        Lanes::each(|lane| by_ratio.0[lane].min(by_difference.0[lane]))
    }
}

/// Forecast `value`, then learn from it.
#[inline(always)]
fn step<const TIMES: bool>(
    value: f64,
    level: &mut Lanes,
    trend: &mut Lanes,
    index: &mut Lanes,
    &[alpha, beta, gamma, phi]: &Rates,
) -> Lanes {
    *trend = *trend * phi;
    let base = if TIMES {
        (*level + *trend).at_least(FLOOR)
    } else {
        *level + *trend
    };
    let forecast = if TIMES { base * *index } else { base + *index };
    *level = base;
    if !value.is_nan() {
        let value = Lanes::all(value);
        let surprise = if TIMES {
            value / *index
        } else {
            value - *index
        } - base;
        *level += alpha * surprise;
        *trend += beta * surprise;
        // Winters' form: dividing by the new level keeps an index positive.
        *index += gamma
            * if TIMES {
                surprise * *index / level.at_least(FLOOR)
            } else {
                surprise
            };
    }
    forecast
}

/// Rates from a point of the unit cube. Powers spend the grid on small rates, where it matters.
fn rates(&[level, slope, season, damping]: &[Lanes; 4], trend: Trend) -> Rates {
    let alpha = level * (level + 0.5) / 1.5 * 0.99 + 0.01;
    let gamma = (Lanes::ONE - alpha) * season * season;
    let beta = alpha * slope * slope * 0.1;
    match trend {
        Trend::None => [alpha, Lanes::ZERO, gamma, Lanes::ZERO],
        Trend::Damped => [alpha, beta, gamma, damping * 0.18 + 0.8],
        Trend::Linear => [alpha, beta, gamma, Lanes::ONE],
        Trend::Bending => [
            alpha,
            alpha * (slope * 0.8 + 0.1),
            gamma,
            damping * 0.18 + 0.8,
        ],
    }
}

impl Ets {
    /// Simple, damped or linear smoothing with no season, as an AICc-weighted mean.
    pub fn unseasonal() -> Self {
        Self {
            periods: vec![],
            trends: vec![Trend::None, Trend::Damped, Trend::Linear],
            seasons: vec![Form::None],
            errors: vec![Form::Additive],
            combine: true,
        }
    }

    /// The periods, and whether each multiplies, that this series can support.
    fn seasonal_forms(&self, count: usize, positive: bool) -> Vec<(usize, bool)> {
        let multiplicative = positive && self.seasons.contains(&Form::Multiplicative);
        let additive = self.seasons.contains(&Form::Additive)
            || (!positive && self.seasons.contains(&Form::Multiplicative));
        let mut forms = vec![];
        for &period in self
            .periods
            .iter()
            .filter(|&&m| m <= count / 2 && m + 4 <= count)
        {
            forms.extend(additive.then_some((period, false)));
            forms.extend(multiplicative.then_some((period, true)));
        }
        if forms.is_empty() || self.seasons.contains(&Form::None) {
            forms.push((1, false));
        }
        forms
    }

    /// Every candidate that can be fitted, with its AICc in place of its weight.
    fn candidates(&self, y: &[f64]) -> Vec<[f64; MEMBER]> {
        let (count, positive) = (series::observed(y).count(), series::is_positive(y));
        let relative = positive && self.errors.contains(&Form::Multiplicative);
        let additive = self.errors.contains(&Form::Additive);
        let mut members: Vec<[f64; MEMBER]> = vec![];
        let mut least = f64::INFINITY;
        for (period, multiplicative) in self.seasonal_forms(count, positive) {
            let smoother = Smoother::new(y, period, multiplicative);
            let seasonal = period > 1;
            let mut start = [0.4, 0.15, if seasonal { 0.25 } else { 0.0 }, 0.85];
            let mut may_bend = false;
            for &trend in &self.trends {
                if trend == Trend::Bending && !may_bend {
                    continue;
                }
                let is_damped = matches!(trend, Trend::Damped | Trend::Bending);
                let axes = [true, trend != Trend::None, seasonal, is_damped];
                let free: Vec<usize> = (0..4).filter(|&axis| axes[axis]).collect();
                // A shrunk index has about a third of the freedom of a fitted one.
                let states = 1 + usize::from(axes[1]) + (period - 1) / 3;
                let penalty = aicc_penalty(free.len() + states + 1, count);
                if penalty.is_infinite() {
                    continue;
                }
                let (point, deviance) = scan(start, &free, &[0.035], |point| {
                    smoother.deviance(&rates(point, trend), count as f64, additive, relative)
                });
                let [alpha, beta, gamma, phi] =
                    rates(&point.map(Lanes::all), trend).map(|v| v.0[0]);
                may_bend |= trend != Trend::None && point[1] > BENDING_FROM;
                let doubt = f64::from(trend == Trend::Bending) * BENDING_PENALTY;
                let aicc = deviance + penalty + doubt;
                if aicc.is_finite() {
                    members.push([
                        period as f64,
                        multiplicative.into(),
                        alpha,
                        beta,
                        gamma,
                        phi,
                        aicc,
                    ]);
                }
                // No trend makes up for a season that is this far behind.
                if aicc > least + 30.0 + 0.25 * count as f64 {
                    break;
                }
                (start, least) = (point, least.min(aicc));
            }
        }
        members
    }
}

impl Model for Ets {
    fn width(&self) -> usize {
        MEMBER * if self.combine { MAX_MEMBERS } else { 1 }
    }

    fn fit(&self, y: &[f64]) -> Vec<f64> {
        let mut members = self.candidates(y);
        if members.is_empty() {
            return vec![1.0, 0.0, 0.7, 0.0, 0.0, 0.0, 1.0];
        }
        // Rounded, so that candidates that fit equally well keep their order at any scale.
        members.sort_by_key(|member| (member[6] * 1e4).round() as i64);
        members.truncate(self.width() / MEMBER);
        let least = members[0][6];
        for member in &mut members {
            // A quarter of Akaike's exponent: a flatter average forecasts better.
            member[6] = (0.125 * (least - member[6])).exp();
        }
        members.retain(|member| member[6] > 0.01);
        members.sort_by_key(|member| (member[0] as usize, member[1] > 0.0));
        members.concat()
    }

    fn extend(&self, y: &[f64], fitted: &[f64], steps: usize) -> Vec<f64> {
        let members: Vec<&[f64]> = fitted.chunks_exact(MEMBER).filter(|m| m[6] > 0.0).collect();
        let total: f64 = members.iter().map(|member| member[6]).sum();
        let mut path = vec![0.0; steps];
        for group in members.chunk_by(|a, b| a[..2] == b[..2]) {
            let period = series::period_within(group[0][0], y, 1);
            let multiplicative = group[0][1] > 0.0 && series::is_positive(y);
            let rates = [2, 3, 4, 5].map(|k| Lanes::each(|lane| group[lane % group.len()][k]));
            let (mut state, _) = Smoother::new(y, period, multiplicative).run::<false>(&rates);
            for (ahead, value) in path.iter_mut().enumerate() {
                state.trend = state.trend * rates[3];
                state.level += state.trend;
                let index = state.season[(y.len() + ahead) % period];
                let forecast = if multiplicative {
                    state.level * index
                } else {
                    state.level + index
                };
                *value += group
                    .iter()
                    .zip(forecast.0)
                    .map(|(m, v)| m[6] * v)
                    .sum::<f64>()
                    / total;
            }
        }
        path
    }
}
