//! An odd value that comes back at the same point of the season, as when a shop starts to close on Mondays.

use super::Kind;
use super::rows::Scan;

/// So many occurrences in a row are a habit. In the first two weeks of hours, both are enough.
const OCCURRENCES: usize = 3;
/// Where faults are frequent, some line up by chance. So many rows and seasons before must have hardly any.
const CALM: (usize, usize) = (64, 5);

impl Scan<'_> {
    /// Whether the value at `row` is one of a habit's, where `usual` was expected. Later rows may show it, and
    /// then the histories that end before them are judged otherwise.
    ///
    /// `start` is the first row whose verdict rests on this one.
    pub fn is_habit(&mut self, start: usize, row: usize, usual: f64) -> bool {
        let [short, long] = self.settings.seasons;
        let lately = &self.verdicts.kinds[start.saturating_sub(CALM.0 + CALM.1 * short)..start];
        let faults = lately.chunk_by(|a, b| a == b);
        if faults.filter(|run| run[0] != Kind::Sound).count() > 1 {
            return false;
        }
        let (values, value) = (&self.values, self.values[row]);
        // Dusk or a slow Sunday is low, but no zero.
        let leeway = if value == 0.0 {
            0.0
        } else {
            0.5 * (value - usual).abs()
        };
        let is_alike = |at: usize| (values[at] - value).abs() <= leeway;
        let shown_by = |season: usize| {
            // Within a long outage or at a new level, all the rows in between are alike too.
            let stands_out = |at: &usize| {
                is_alike(*at) && {
                    let between = if *at < row {
                        at + 1..at + season
                    } else {
                        at + 1 - season..*at
                    };
                    between
                        .filter(|&other| !is_alike(other) && !values[other].is_nan())
                        .count()
                        > season / 4
                }
            };
            let earlier = (1..OCCURRENCES).map_while(|turns| row.checked_sub(turns * season));
            let before = earlier.take_while(stands_out).count();
            let wanted = if season > short && row < (before + 1) * season {
                2
            } else {
                OCCURRENCES
            };
            let after = wanted.saturating_sub(before + 1);
            let last = row + after * season;
            (last < values.len() && (1..=after).all(|turns| stands_out(&(row + turns * season))))
                .then_some(last)
        };
        let seasons = [short, long].into_iter().filter(|&season| season > 2);
        let Some(known) = seasons.filter_map(shown_by).min() else {
            return false;
        };
        self.verdicts.await_row(start..known, known);
        true
    }
}
