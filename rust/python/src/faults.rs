//! The audit of series laid end to end.

use std::ops::Range;

use daphne_kernels::faults::{self, Following, Norms, Settings};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::{exceptions::PyValueError, prelude::*};

const MAX_ROWS: usize = 1 << 32;

type Array<'py, T> = Bound<'py, PyArray1<T>>;
/// The fields of `Settings`, with the three seasons first.
type Given = ([usize; 3], usize, usize, f64, usize, bool);

fn settings(given: Given) -> PyResult<Settings> {
    let ([short, long, odd_season], estimated, window, year, patience, is_target) = given;
    if ![short, long, odd_season, window, patience]
        .iter()
        .all(|rows| (1..MAX_ROWS).contains(rows))
    {
        return Err(PyValueError::new_err(
            "the audit's settings are out of range",
        ));
    }
    Ok(Settings {
        seasons: [short, long],
        odd_season,
        estimated,
        window,
        year,
        patience,
        is_target,
    })
}

/// The rows from each of `starts` to its entry of `stops`. They must lie within arrays of the lengths `rows`.
fn spans(starts: &[i64], stops: &[i64], rows: &[usize]) -> PyResult<Vec<Range<usize>>> {
    let fits = |(&start, &stop): (&i64, &i64)| {
        0 <= start && start <= stop && rows.iter().all(|&rows| stop as usize <= rows)
    };
    if starts.len() != stops.len() || !starts.iter().zip(stops).all(fits) {
        return Err(PyValueError::new_err("the spans do not fit the values"));
    }
    Ok(starts
        .iter()
        .zip(stops)
        .map(|(&start, &stop)| start as usize..stop as usize)
        .collect())
}

fn norms_of(flat: &[f64], count: usize) -> PyResult<Vec<Norms>> {
    if flat.len() != count * Norms::COUNT {
        return Err(PyValueError::new_err("the norms do not fit the series"));
    }
    let each = flat.chunks_exact(Norms::COUNT);
    Ok(each
        .map(|values| Norms::from_array(std::array::from_fn(|at| values[at])))
        .collect())
}

#[pyfunction]
fn learn_norms<'py>(
    values: PyReadonlyArray1<'py, f64>,
    excuses: PyReadonlyArray1<'py, u8>,
    starts: PyReadonlyArray1<'py, i64>,
    stops: PyReadonlyArray1<'py, i64>,
    given: Given,
) -> PyResult<Array<'py, f64>> {
    let (py, settings) = (values.py(), settings(given)?);
    let (values, excuses) = (values.as_slice()?, excuses.as_slice()?);
    let spans = spans(
        starts.as_slice()?,
        stops.as_slice()?,
        &[values.len(), excuses.len()],
    )?;
    let learn = |rows: Range<usize>| {
        faults::learn(&values[rows.clone()], &excuses[rows], &settings).to_array()
    };
    Ok(py
        .detach(|| spans.into_iter().flat_map(learn).collect::<Vec<f64>>())
        .into_pyarray(py))
}

#[pyfunction]
fn lasting_units<'py>(
    values: PyReadonlyArray1<'py, f64>,
    starts: PyReadonlyArray1<'py, i64>,
    stops: PyReadonlyArray1<'py, i64>,
    given: Given,
) -> PyResult<Array<'py, i64>> {
    let (py, settings, values) = (values.py(), settings(given)?, values.as_slice()?);
    let spans = spans(starts.as_slice()?, stops.as_slice()?, &[values.len()])?;
    let find = |rows: Range<usize>| faults::lasting_unit(&values[rows], &settings) as i64;
    Ok(py
        .detach(|| spans.into_iter().map(find).collect::<Vec<i64>>())
        .into_pyarray(py))
}

/// Each row's kind, value, unit factor and `until`. Rows outside the spans are sound.
#[pyfunction]
#[allow(clippy::type_complexity)]
fn audit_series<'py>(
    values: PyReadonlyArray1<'py, f64>,
    excuses: PyReadonlyArray1<'py, u8>,
    starts: PyReadonlyArray1<'py, i64>,
    stops: PyReadonlyArray1<'py, i64>,
    anchors: PyReadonlyArray1<'py, i64>,
    norms: PyReadonlyArray1<'py, f64>,
    given: Given,
) -> PyResult<(
    Array<'py, u8>,
    Array<'py, f64>,
    Array<'py, f64>,
    Array<'py, i64>,
)> {
    let (py, settings) = (values.py(), settings(given)?);
    let (values, excuses, anchors) = (values.as_slice()?, excuses.as_slice()?, anchors.as_slice()?);
    let spans = spans(
        starts.as_slice()?,
        stops.as_slice()?,
        &[values.len(), excuses.len()],
    )?;
    let norms = norms_of(norms.as_slice()?, spans.len())?;
    let (mut kinds, mut repaired) = (vec![0; values.len()], values.to_vec());
    let (mut factors, mut until) = (vec![1.0; values.len()], vec![faults::SETTLED; values.len()]);
    py.detach(|| {
        for ((rows, norms), &anchor) in spans.into_iter().zip(&norms).zip(anchors) {
            let (values, excuses) = (&values[rows.clone()], &excuses[rows.clone()]);
            let verdicts = faults::audit(values, excuses, anchor.max(0) as usize, norms, &settings);
            repaired[rows.clone()].copy_from_slice(&verdicts.values);
            factors[rows.clone()].copy_from_slice(&verdicts.factors);
            until[rows.clone()].copy_from_slice(&verdicts.until);
            for (code, kind) in kinds[rows].iter_mut().zip(verdicts.kinds) {
                *code = kind as u8;
            }
        }
    });
    Ok((
        kinds.into_pyarray(py),
        repaired.into_pyarray(py),
        factors.into_pyarray(py),
        until.into_pyarray(py),
    ))
}

/// For each span, the row at which a new level began within its last `reach` rows, or -1, and its ratio.
#[pyfunction]
fn latest_shifts<'py>(
    values: PyReadonlyArray1<'py, f64>,
    starts: PyReadonlyArray1<'py, i64>,
    stops: PyReadonlyArray1<'py, i64>,
    norms: PyReadonlyArray1<'py, f64>,
    reach: usize,
    following: (f64, usize, f64),
    given: Given,
) -> PyResult<(Array<'py, i64>, Array<'py, f64>)> {
    let (py, settings, values) = (values.py(), settings(given)?, values.as_slice()?);
    let spans = spans(starts.as_slice()?, stops.as_slice()?, &[values.len()])?;
    let norms = norms_of(norms.as_slice()?, spans.len())?;
    let (least_share, usual_windows, wavering) = following;
    let following = Following {
        least_share,
        usual_windows,
        wavering,
    };
    let find = |(rows, norms): (Range<usize>, &Norms)| {
        let shift =
            faults::latest_shift(&values[rows.clone()], reach, norms, &following, &settings);
        shift.map_or((-1, 1.0), |(start, ratio)| {
            ((rows.start + start) as i64, ratio)
        })
    };
    let (rows, ratios): (Vec<i64>, Vec<f64>) =
        py.detach(|| spans.into_iter().zip(&norms).map(find).unzip());
    Ok((rows.into_pyarray(py), ratios.into_pyarray(py)))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(learn_norms, module)?)?;
    module.add_function(wrap_pyfunction!(lasting_units, module)?)?;
    module.add_function(wrap_pyfunction!(audit_series, module)?)?;
    module.add_function(wrap_pyfunction!(latest_shifts, module)?)
}
