//! Evaluations a second of each searcher, on a table of 10^7 random scores.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use daphne_core::colony::ColonySettings;
use daphne_core::dice::Dice;
use daphne_core::genetic::{Crossover, GeneticSettings};
use daphne_core::guided::GuidedSettings;
use daphne_core::search::{Options, Search, Strategy};
use daphne_core::space::Space;
use daphne_core::table::Table;

fn searchers(criterion: &mut Criterion) {
    let shape = [10; 7];
    let space = Space::new(&shape).unwrap();
    let mut dice = Dice::new(0);
    let scores: Vec<f64> = (0..space.size()).map(|_| dice.unit()).collect();
    let mut table = Table::new(&shape, &scores).unwrap();
    let (colony, genetic) = (ColonySettings::default(), GeneticSettings::default());
    let mut group = criterion.benchmark_group("search");
    for (name, strategy, evaluations) in [
        ("guided", Strategy::Guided(GuidedSettings::default()), 1_000),
        ("daphne-aco", Strategy::Colony(colony), 20_000),
        (
            "aco",
            Strategy::Colony(ColonySettings {
                beta: 0.0,
                ..colony
            }),
            20_000,
        ),
        ("daphne-ga", Strategy::Genetic(genetic), 20_000),
        (
            "ga",
            Strategy::Genetic(GeneticSettings {
                crossover: Crossover::Uniform,
                ..genetic
            }),
            20_000,
        ),
        ("random", Strategy::Random, 20_000),
        ("exhaustive", Strategy::Exhaustive, 20_000),
    ] {
        group.throughput(Throughput::Elements(evaluations as u64));
        group.bench_function(name, |bencher| {
            bencher.iter(|| {
                let options = Options {
                    max_evals: Some(evaluations),
                    seed: dice.bits(),
                    ..Options::default()
                };
                Search::new(space.clone(), strategy, &options)
                    .unwrap()
                    .run(&mut table)
            });
        });
    }
}

criterion_group!(benches, searchers);
criterion_main!(benches);
