//! The kernels of the paper's space, on a table the size of two years of daily data.

use std::hint::black_box;

use criterion::{Criterion, criterion_group, criterion_main};
use daphne_kernels::loess::LocalFit;
use daphne_kernels::robust::{Weighting, robust_line};
use daphne_kernels::{grnn, hodrick_prescott, marquardt, mars};

const ROWS: usize = 700;
const FEATURES: usize = 17;

/// Repeatable values between -1 and 1.
fn noise(count: usize, mut state: u64) -> Vec<f64> {
    let values = (0..count).map(|_| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
        (state >> 11) as f64 / (1u64 << 52) as f64 - 1.0
    });
    values.collect()
}

fn series(c: &mut Criterion) {
    let time: Vec<f64> = (0..ROWS).map(|row| row as f64).collect();
    let y = noise(ROWS, 1);
    let bisquare = Weighting::named("bisquare").unwrap();
    c.bench_function("robust line", |b| {
        b.iter(|| robust_line(&time, black_box(&y), bisquare))
    });
    let loess = LocalFit {
        span: 7,
        degree: 2,
        tricube: true,
        passes: 5,
    };
    c.bench_function("robust loess", |b| {
        b.iter(|| loess.smooth(&time, black_box(&y)))
    });
    c.bench_function("one-sided trend", |b| {
        b.iter(|| hodrick_prescott::cycle(black_box(&y), 1600.0))
    });
}

fn regressors(c: &mut Criterion) {
    let (x, y, weight) = (noise(ROWS * FEATURES, 2), noise(ROWS, 3), vec![1.0; ROWS]);

    let training = marquardt::Sample::new(&x, FEATURES, &y, &weight);
    let validation = marquardt::Sample::new(&[], FEATURES, &[], &[]);
    let start: Vec<f32> = noise(10 * (FEATURES + 2) + 1, 4)
        .iter()
        .map(|&w| w as f32 / 4.0)
        .collect();
    let schedule = marquardt::Schedule {
        damping: ROWS as f32,
        epochs: 10,
        patience: 6,
    };
    c.bench_function("ten Levenberg-Marquardt epochs", |b| {
        b.iter(|| marquardt::train(&training, &validation, start.clone(), &schedule))
    });

    let settings = mars::Settings {
        max_terms: 21,
        degree: 1,
        penalty: 2.0,
    };
    c.bench_function("MARS", |b| {
        b.iter(|| mars::fit(black_box(&x), &y, &weight, &settings))
    });

    let scores = noise(300 * ROWS, 5);
    c.bench_function("GRNN means for 300 rows", |b| {
        b.iter(|| grnn::softmax_means(black_box(&scores), &weight, &y))
    });
}

criterion_group!(kernels, series, regressors);
criterion_main!(kernels);
