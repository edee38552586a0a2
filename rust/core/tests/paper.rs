//! The paper's equations, on examples worked out on paper.

use daphne_core::colony::{Colony, ColonySettings};
use daphne_core::dice::Dice;
use daphne_core::genetic::crossover::{exchange_genes, exchange_segment};
use daphne_core::genetic::selection::{Selector, tournament_chances};
use daphne_core::genetic::{Crossover, Selection};
use daphne_core::graph::{Edge, Graph};
use daphne_core::history::History;
use daphne_core::searcher::Searcher;
use daphne_core::space::Space;
use daphne_core::stopping::{Progress, Stopped, StoppingRules};
use daphne_core::study::pscores;

#[track_caller]
fn assert_close(actual: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(actual.len(), expected.len());
    let close = actual
        .iter()
        .zip(expected)
        .all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(close, "{actual:?} is not {expected:?}");
}

fn history_of(shape: &[u32], trials: &[([u32; 2], f64)]) -> History {
    let mut history = History::new(Space::new(shape).unwrap(), usize::MAX, true);
    for (mut chain, score) in trials.iter().copied() {
        let trial = history.request(&mut chain).unwrap();
        history.finish(trial, score);
    }
    history
}

/// Figure 4, with index 0 for a skipped step.
const FIGURE_4: [([u32; 2], f64); 6] = [
    ([1, 0], 0.90),
    ([2, 0], 0.91),
    ([1, 1], 0.93),
    ([1, 2], 0.92),
    ([2, 1], 0.85),
    ([2, 2], 0.91),
];

#[test]
fn distances_are_those_of_figure_4() {
    let graph = Graph::of(&history_of(&[3, 3], &FIGURE_4));
    let distances =
        FIGURE_4.map(|(chain, _)| graph.distance(Edge::of(&chain, usize::from(chain[1] > 0))));
    assert_close(&distances, &[0.0, 0.01, 0.03, 0.02, -0.06, 0.0], 1e-12);
    assert_eq!(
        graph.distance(Edge {
            step: 1,
            from: 2,
            to: 0
        }),
        0.0,
        "skipped"
    );
    assert_eq!(
        graph.distance(Edge {
            step: 1,
            from: 0,
            to: 1
        }),
        0.0,
        "unseen"
    );
}

fn rates(crossover: Crossover, mixing_rate: f64, first: [f64; 3], second: [f64; 3]) -> [f64; 3] {
    let mut rates = [f64::NAN; 3];
    crossover.exchange_rates(mixing_rate, &first, &second, &mut rates);
    rates
}

#[test]
fn method_1_keeps_the_larger_rate_of_equation_4() {
    // The first parent's rates are 0.4, 0.25, 0.65; the second's are 0.25, 0.375, 0.375.
    let (first, second) = ([0.02, 0.05, -0.03], [0.04, 0.02, 0.02]);
    assert_close(
        &rates(Crossover::ExchangeBad, 0.5, first, second),
        &[0.4, 0.375, 0.65],
        1e-12,
    );
    assert_close(
        &rates(Crossover::ExchangeBad, 0.9, first, second),
        &[0.72, 0.675, 1.0],
        1e-12,
    );
    assert_eq!(
        rates(Crossover::ExchangeBad, 0.3, [0.0; 3], [0.0; 3]),
        [0.3; 3]
    );
}

#[test]
fn method_2_gives_the_first_child_the_good_genes() {
    let exchange = rates(
        Crossover::PassGood,
        0.5,
        [0.02, 0.05, 0.01],
        [0.04, 0.02, 0.01],
    );
    assert_eq!(exchange, [1.0, 0.0, 0.0]);
    let (mut first, mut second) = ([1, 2, 3], [4, 5, 6]);
    exchange_genes(&mut first, &mut second, &exchange, &mut Dice::new(0));
    assert_eq!((first, second), ([4, 2, 3], [1, 5, 6]));
}

#[test]
fn method_3_falls_back_only_when_method_2_swaps_nothing() {
    let (good, poor) = ([0.05, 0.03, 0.02], [0.01, 0.01, 0.02]);
    assert_eq!(rates(Crossover::Combined, 0.5, poor, good), [1.0, 1.0, 0.0]);
    assert_close(
        &rates(Crossover::Combined, 0.5, good, poor),
        &[0.375, 0.375, 0.4],
        1e-12,
    );
}

#[test]
fn double_point_exchanges_one_run_of_genes() {
    let mut dice = Dice::new(0);
    for _ in 0..200 {
        let (mut first, mut second) = ([0; 6], [1; 6]);
        exchange_segment(&mut first, &mut second, &mut dice);
        assert!(first.iter().zip(second).all(|(a, b)| a + b == 1));
        assert_eq!(
            first.windows(2).filter(|pair| pair == &[0, 1]).count(),
            1,
            "{first:?}"
        );
    }
}

fn selection_shares(selection: Selection, fitnesses: [f64; 4]) -> [[f64; 4]; 2] {
    let (mut selector, mut dice, mut shares) =
        (Selector::new(selection), Dice::new(0), [[0.0; 4]; 2]);
    selector.prepare(fitnesses.into_iter());
    for _ in 0..100_000 {
        let (first, second) = selector.pair(&mut dice);
        assert!(first != second || !matches!(selection, Selection::DoubleTournament(_)));
        shares[0][first] += 1e-5;
        shares[1][second] += 1e-5;
    }
    shares
}

#[test]
fn selection_follows_its_odds() {
    let fitnesses = [0.5, 0.4, 0.1, 0.0];
    assert_close(
        &selection_shares(Selection::Roulette, fitnesses)[0],
        &fitnesses,
        0.01,
    );
    assert_close(
        &selection_shares(Selection::Roulette, [0.0; 4])[0],
        &[0.25; 4],
        0.01,
    );
    assert_close(
        &selection_shares(Selection::Rank, fitnesses)[1],
        &[0.4, 0.3, 0.2, 0.1],
        0.01,
    );
    // Of the six pairs among four, the best is in three, the second wins two and the third wins one.
    assert_close(
        &tournament_chances(4, 2),
        &[3.0 / 6.0, 2.0 / 6.0, 1.0 / 6.0, 0.0],
        1e-12,
    );
    // Among the three that are left, the odds are 2 to 1 to 0.
    let second = selection_shares(Selection::DoubleTournament(2), fitnesses)[1];
    assert_close(&second, &[1.0 / 3.0, 7.0 / 18.0, 5.0 / 18.0, 0.0], 0.01);
}

#[test]
fn trails_evaporate_and_then_take_deposits() {
    let history = history_of(&[3, 3], &FIGURE_4);
    let settings = ColonySettings {
        alpha: 2.0,
        beta: 0.0,
        rho: 0.25,
        ..ColonySettings::default()
    };
    let mut colony = Colony::new(settings, history.space()).unwrap();
    colony.lay_trails(&history, &[2, 3]);
    colony.lay_trails(&history, &[2]);
    // 0.75 x 0.75; (0.75 + 0.93) x 0.75 + 0.93; (0.75 + 0.92) x 0.75.
    let squares = [0.5625f64, 2.19, 1.2525].map(|trail| trail * trail);
    let total: f64 = squares.iter().sum();
    assert_close(
        &colony.probabilities(1, 1),
        &squares.map(|square| square / total),
        1e-12,
    );
    assert_close(&colony.probabilities(1, 2), &[1.0 / 3.0; 3], 1e-12);

    // In the long run only the deposits are left: 0.93 to 0.92.
    (0..3000).for_each(|_| colony.lay_trails(&history, &[2, 3]));
    assert_close(
        &colony.probabilities(1, 1),
        &[0.0, 0.8649 / 1.7113, 0.8464 / 1.7113],
        1e-9,
    );
}

#[test]
fn visibility_is_distance_plus_one() {
    let mut history = history_of(&[3, 3], &FIGURE_4);
    let settings = ColonySettings {
        beta: 2.0,
        ..ColonySettings::default()
    };
    let mut colony = Colony::new(settings, history.space()).unwrap();
    colony.propose(&mut history, &mut Dice::new(0));
    (FIGURE_4.len()..history.len()).for_each(|trial| history.finish(trial, 0.9));
    colony.learn(&history);
    assert_close(
        &colony.probabilities(0, 0),
        &[1.0, 1.0, 1.0201].map(|weight| weight / 3.0201),
        1e-12,
    );
    assert_close(
        &colony.probabilities(1, 1),
        &[1.0, 1.0609, 1.0404].map(|weight| weight / 3.1013),
        1e-12,
    );
    assert_close(
        &colony.probabilities(1, 2),
        &[1.0, 0.8836, 1.0].map(|weight| weight / 2.8836),
        1e-12,
    );
}

#[test]
fn the_two_stopping_rules() {
    let verdicts = |max_iterations, fitnesses: &[f64]| {
        let mut progress = Progress::new(StoppingRules {
            max_iterations,
            tolerance: 0.01,
        })
        .unwrap();
        fitnesses
            .iter()
            .enumerate()
            .find_map(|(index, &fitness)| Some((index, progress.record(fitness)?)))
    };
    // The moving averages are 0.04, 0.0133 and 0.0067.
    assert_eq!(
        verdicts(99, &[0.3, 0.4, 0.42, 0.42, 0.44, 0.44]),
        Some((5, Stopped::Converged))
    );
    assert_eq!(verdicts(99, &[0.0; 9]), Some((3, Stopped::Converged)));
    // Changes that cancel out are still changes.
    assert_eq!(
        verdicts(6, &[0.4, 0.5, 0.4, 0.5, 0.4, 0.5]),
        Some((5, Stopped::MaxIterations))
    );
}

#[test]
fn pscore_halves_error_and_time() {
    assert_close(
        &pscores(&[0.5, 0.4, 0.45], &[30.0, 10.0, 15.0]),
        &[0.5, 0.5, 0.375],
        1e-12,
    );
    assert_eq!(pscores(&[0.5, 0.5], &[1.0, 3.0]), [0.0, 0.5]);
}

#[test]
fn the_random_sequence_is_pinned() {
    // The first output of xoshiro256++ when SplitMix64 expands a seed of 0.
    let mut dice = Dice::new(0);
    assert_eq!(dice.bits(), 5_987_356_902_031_041_503);
    assert_eq!([(); 4].map(|()| dice.below(100)), [38, 35, 1, 49]);
}
