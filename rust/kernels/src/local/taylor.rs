//! Holt-Winters smoothing with two seasons and an AR(1) adjustment of its errors (Taylor, 2003).

use daphne_linalg::simd::vectorized;

use super::Model;
use super::lanes::{Lanes, scan};
use super::series::{self, TINY_VARIANCE};

/// Keeps divisions by a level or an index finite.
const FLOOR: f64 = 1e-6;
const AXES: usize = 7;
/// A straight line moves by four of a cycle's mean deviations from that cycle to the next.
const TRENDING: f64 = 3.0;

#[derive(Clone)]
pub struct Taylor {
    /// Shortest first. The first two that a series holds twice are used.
    pub periods: Vec<usize>,
    /// The first and last lead whose errors the fit makes small.
    pub leads: (usize, usize),
    /// Whether those errors are squared, or absolute.
    pub squared: bool,
}

struct Rates {
    level: Lanes,
    trend: Lanes,
    damping: Lanes,
    short: Lanes,
    long: Lanes,
    /// In its k-th cycle the long season learns at no less than this over k.
    long_start: Lanes,
    persistence: Lanes,
}

impl Rates {
    /// From a point of the unit cube. Powers spend the grid where it matters.
    fn at(&[level, short, long, persistence, long_start, trend, damping]: &[Lanes; AXES]) -> Self {
        let level = level * level * level;
        let near_one = |unit: Lanes| Lanes::ONE - (Lanes::ONE - unit) * (Lanes::ONE - unit);
        Self {
            level,
            trend: level * trend * trend * trend * 0.3,
            damping: near_one(damping) * 0.2 + 0.8,
            short: short * short,
            long: long * long,
            long_start,
            persistence: near_one(persistence),
        }
    }
}

/// The periods of the two seasons, 1 where there is none, and whether they multiply.
#[derive(Clone, Copy)]
struct Shape {
    short: usize,
    long: usize,
    multiplicative: bool,
}

/// A forecast to make on the way through a series.
struct Probe {
    origin: usize,
    lead: usize,
    short_phase: usize,
    long_phase: usize,
}

impl Shape {
    fn probe(self, origin: usize, lead: usize) -> Probe {
        let row = origin + lead;
        Probe {
            origin,
            lead,
            short_phase: row % self.short,
            long_phase: row % self.long,
        }
    }

    /// Smooth `y` and hand `report` the forecast of each probe. They are ordered by origin.
    fn run(
        self,
        y: &[f64],
        rates: &Rates,
        probes: &[Probe],
        mut report: impl FnMut(&Probe, Lanes),
    ) {
        vectorized(
            #[inline(always)]
            || match self.multiplicative {
                true => self.smooth::<true>(y, rates, probes, &mut report),
                false => self.smooth::<false>(y, rates, probes, &mut report),
            },
        );
    }

    #[inline(always)]
    fn smooth<const TIMES: bool>(
        self,
        y: &[f64],
        rates: &Rates,
        probes: &[Probe],
        report: &mut impl FnMut(&Probe, Lanes),
    ) {
        let join = |a: Lanes, b: Lanes| if TIMES { a * b } else { a + b };
        let neutral = f64::from(TIMES);
        let first = &y[..self.short];
        let centre = series::mean(series::observed(first));
        let swing = |v: &f64| {
            if v.is_nan() {
                neutral
            } else if TIMES {
                v / centre
            } else {
                v - centre
            }
        };
        let mut short: Vec<Lanes> = first.iter().map(|v| Lanes::all(swing(v))).collect();
        let mut long = vec![Lanes::all(neutral); self.long];
        let (mut level, mut trend, mut error) = (Lanes::all(centre), Lanes::ZERO, Lanes::ZERO);
        let farthest = probes.iter().map(|probe| probe.lead).max().unwrap_or(0);
        let carried = carried(rates, farthest);
        let mut probes = probes.iter().peekable();
        let (mut i, mut j) = (0, 0);
        let [mut short_rate, mut long_rate] = [Lanes::ZERO; 2];
        for (t, &value) in y.iter().enumerate() {
            // A season starts as a plain mean of its cycles, so that the first one does not linger.
            if (i == 0 || j == 0) && self.short > 1 {
                let own = rates.short.at_least(1.0 / (t / self.short + 1) as f64);
                short_rate = (Lanes::ONE - rates.level) * own;
                if self.long > 1 {
                    let start = rates.long_start / (t / self.long + 1) as f64;
                    let share = Lanes::each(|lane| start.0[lane].max(rates.long.0[lane]));
                    long_rate = (Lanes::ONE - rates.level - short_rate) * share;
                }
            }
            trend = trend * rates.damping;
            level = if TIMES {
                (level + trend).at_least(FLOOR)
            } else {
                level + trend
            };
            let index = join(short[i], long[j]);
            if value.is_nan() {
                error = error * rates.persistence;
            } else {
                let value = Lanes::all(value);
                error = if TIMES { value / index } else { value - index } - level;
                if TIMES {
                    // Dividing by the level after its update keeps the indices positive.
                    let relative = error / (level + rates.level * error).at_least(FLOOR);
                    short[i] = (short[i] + short[i] * short_rate * relative).at_least(FLOOR);
                    long[j] = (long[j] + long[j] * long_rate * relative).at_least(FLOOR);
                } else {
                    short[i] += short_rate * error;
                    long[j] += long_rate * error;
                }
                level += rates.level * error;
                trend += rates.trend * error;
                error = error - rates.level * error;
            }
            while let Some(probe) = probes.next_if(|probe| probe.origin == t) {
                let (of_trend, of_error) = carried[probe.lead];
                let index = join(short[probe.short_phase], long[probe.long_phase]);
                report(
                    probe,
                    join(level + of_trend * trend + of_error * error, index),
                );
            }
            i = if i + 1 == self.short { 0 } else { i + 1 };
            j = if j + 1 == self.long { 0 } else { j + 1 };
        }
    }
}

/// For each lead from zero, how much of the trend and of the last error it carries.
#[inline(always)]
fn carried(rates: &Rates, farthest: usize) -> Vec<(Lanes, Lanes)> {
    let mut shares = Vec::with_capacity(farthest + 1);
    let (mut trend, mut error) = (Lanes::ZERO, Lanes::ONE);
    for _ in 0..=farthest {
        shares.push((trend, error));
        trend = (trend + 1.0) * rates.damping;
        // The floor keeps clear of subnormal numbers, which are slow.
        error = (error * rates.persistence).at_least(1e-100);
    }
    shares
}

/// Whether the first cycle, which starts the season, is mostly trend, with too few others to unlearn it.
fn hides_in_trend(y: &[f64], period: usize) -> bool {
    let [first, second] = [0, period].map(|at| series::mean(series::observed(&y[at..at + period])));
    let swing = series::mean(series::observed(&y[..period]).map(|v| (v - first).abs()));
    y.len() < 3 * period && (second - first).abs() > TRENDING * swing
}

impl Taylor {
    /// Forecasts that can be checked inside `y`, spread evenly over the leads.
    fn probes(&self, y: &[f64], shape: Shape) -> Vec<Probe> {
        const GOLDEN: f64 = 0.618_033_988_749_895;
        let warm_up = shape.short.max(shape.long).max(y.len() / 10);
        let last = self.leads.1.min((y.len() - warm_up) / 2).max(1);
        let first = self.leads.0.clamp(1, last);
        // A short series is probed at several leads from each origin, to steady the loss.
        let per_origin = (600 / y.len()).clamp(1, last - first + 1);
        let spread =
            |k: usize| first + ((k as f64 * GOLDEN).fract() * (last - first + 1) as f64) as usize;
        (warm_up * per_origin..y.len() * per_origin)
            .map(|k| shape.probe(k / per_origin, spread(k)))
            .filter(|probe| {
                y.get(probe.origin + probe.lead)
                    .is_some_and(|v| !v.is_nan())
            })
            .collect()
    }

    fn search(&self, y: &[f64], shape: Shape) -> ([f64; AXES], f64) {
        let probes = self.probes(y, shape);
        let (short, long) = (shape.short > 1, shape.long > 1);
        let axes = [true, short, long, true, long, true, true];
        let free: Vec<usize> = (0..AXES).filter(|&axis| axes[axis]).collect();
        // In the order of `Rates::at`.
        let start = [0.25, 0.35, 0.3, 0.7, 0.5, 0.0, 0.6];
        if probes.len() < 4 {
            // Too little to judge by: follow the level and nothing else.
            return ([0.8, 0.35, 0.3, 0.0, 0.5, 0.0, 0.6], 0.0);
        }
        scan(start, &free, &[0.05], |point| {
            let mut total = Lanes::all(TINY_VARIANCE.sqrt());
            shape.run(
                y,
                &Rates::at(point),
                &probes,
                #[inline(always)]
                |probe, forecast| {
                    let miss = forecast - y[probe.origin + probe.lead];
                    total += if self.squared {
                        miss * miss
                    } else {
                        miss.map(f64::abs)
                    };
                },
            );
            // A trend has to earn its place.
            total.map(f64::ln) + point[5] * 0.05
        })
    }
}

impl Model for Taylor {
    /// The two periods, then the weight and the point of the additive and the multiplicative form.
    fn width(&self) -> usize {
        2 + 2 * (1 + AXES)
    }

    fn fit(&self, y: &[f64]) -> Vec<f64> {
        let mut periods = self
            .periods
            .iter()
            .copied()
            .filter(|&m| m <= y.len() / 2 && !hides_in_trend(y, m));
        let (short, long) = (periods.next().unwrap_or(1), periods.next().unwrap_or(1));
        let (additive, loss) = self.search(
            y,
            Shape {
                short,
                long,
                multiplicative: false,
            },
        );
        let (mut multiplicative, mut weight) = (additive, 0.0);
        if short > 1 && series::is_positive(y) {
            let (point, rival) = self.search(
                y,
                Shape {
                    short,
                    long,
                    multiplicative: true,
                },
            );
            // Forms within an eighth of each other's error are averaged.
            (multiplicative, weight) = (point, (0.5 + 4.0 * (loss - rival)).clamp(0.0, 1.0));
        }
        [
            &[short as f64, long as f64, 1.0 - weight][..],
            &additive,
            &[weight],
            &multiplicative,
        ]
        .concat()
    }

    fn extend(&self, y: &[f64], fitted: &[f64], steps: usize) -> Vec<f64> {
        let [short, long] = [0, 1].map(|k| series::period_within(fitted[k], y, 1));
        let mut path = vec![0.0; steps];
        for (form, multiplicative) in fitted[2..].chunks_exact(1 + AXES).zip([false, true]) {
            if form[0] > 0.0 {
                let multiplicative = multiplicative && series::is_positive(y);
                let shape = Shape {
                    short,
                    long,
                    multiplicative,
                };
                let rates = Rates::at(&std::array::from_fn(|axis| Lanes::all(form[1 + axis])));
                let probes: Vec<Probe> = (1..=steps)
                    .map(|lead| shape.probe(y.len() - 1, lead))
                    .collect();
                shape.run(y, &rates, &probes, |probe, forecast| {
                    path[probe.lead - 1] += form[0] * forecast.0[0];
                });
            }
        }
        path
    }
}
