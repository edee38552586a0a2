"""Fits the width of the errors, and the shape of what is left when they are divided by it."""

from dataclasses import replace
from statistics import NormalDist

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.panel import Context
from daphne.panel.origins import rows_past_last_origin
from daphne.serving.distribution.bands import GROWTH_LEADS, Bands
from daphne.serving.distribution.blind import Blind
from daphne.serving.distribution.marginals import PROBABILITIES, standard_quantiles
from daphne.serving.distribution.outlook import Outlook, log_lead
from daphne.training.calibration.own_bands import fit_own_bands
from daphne.training.calibration.regimes import lacks_seasonal_changes

# Between a normal and a Laplace distribution, with a mean absolute value of 1: the prior for small samples.
_NORMAL = np.array([NormalDist().inv_cdf(p) for p in PROBABILITIES]) * np.sqrt(np.pi / 2)
_LAPLACE = -np.sign(PROBABILITIES - 0.5) * np.log(2 * np.minimum(PROBABILITIES, 1 - PROBABILITIES))
PRIOR = (_NORMAL + _LAPLACE) / 2
PRIOR_ROWS = 10.0
SKEW_ROWS = 60.0
# New errors are larger by this share, and by up to the last on a handful. From a few dozen on, that is
# offset by the final fit having more rows than those that made the errors.
SELECTION_MARGIN, HANDFUL, MOST_MARGIN = 0.03, 3.5, 0.5
FEW_STRETCHES = 2.2  # as `HANDFUL`, for stretches of errors that do not overlap
LEAST_PERSISTENCE = 0.5
SUMMED_PERSISTENCE = 0.75  # a total's errors overlap more than its increments show
RIDGE = 4.0
LEAD_RIDGES = {"lead": 0.5, "lead_squared": 1.0}  # the lead is known to matter
VARIOGRAM_ROWS = 5_000
VARIOGRAM_PAIRS = 5  # the fewest that say anything of a lag
MAX_CELLS = 100_000
SHAPES = 3  # near, middle and far leads


def fit_widths(outlook: Outlook, truth: Floats, modelled: float, skips_lumps: bool) -> Bands:
    """`truth` has the shape of the forecasts."""
    if summed := outlook.by_period:
        part, growth = summed
        outlook, truth = part, part.yhat + (truth - outlook.yhat) / growth
    in_steps = lacks_seasonal_changes(outlook)
    outlook = outlook.unseasonal if in_steps else outlook
    outlook = outlook.ordinary if skips_lumps else outlook
    panel, origins, context = outlook.ungated, outlook.origins, outlook.panel.context
    origin, lead = np.nonzero(np.isfinite(truth))
    if len(origin) > MAX_CELLS:
        sample = context.rng().choice(len(origin), MAX_CELLS, replace=False)
        origin, lead = origin[sample], lead[sample]
    error = (truth - outlook.yhat)[origin, lead] / outlook.base[origin]
    names = tuple(outlook.width_features)
    columns = (np.broadcast_to(each, truth.shape) for each in outlook.width_features.values())
    features = np.array([each[origin, lead] for each in columns]).T
    low, high = np.quantile(features, [0.002, 0.998], axis=0)
    features = features.clip(low, high)
    seen = np.flatnonzero(panel.observed & (rows_past_last_origin(panel, origins) <= 0))
    variogram = _log_variogram(outlook, seen)
    naive = _at_leads(variogram, context)
    # Errors that overlap in time say much the same, so they count for less than their number.
    errors = len(np.unique(origins[origin] + lead))
    persistence = max(_persistence(naive, context), SUMMED_PERSISTENCE if summed else 0)
    overlap = context.horizon ** max(persistence, LEAST_PERSISTENCE)
    rows = errors / overlap
    slopes, level = _fit_width(names, features, np.abs(error), rows, {"lead": naive[-1] - naive[0]})
    logs = features @ slopes + level
    by_lead = _lead_widths(np.abs(error) / np.exp(logs), lead, rows, context)
    # Leads that were never scored widen like the history's own changes, and at least like a random walk.
    last = lead.max()
    by_lead[last:] += np.maximum(naive - naive[last], np.log(context.leads / context.leads[last]) / 2)[last:]
    profile = _growth_with_lead(logs + by_lead[lead], lead, variogram, context)
    whole = bool((panel.y[seen] == np.floor(panel.y[seen])).all())
    bands = Bands(names, slopes, low, high, by_lead + level, np.empty(0), profile, errors, whole)
    widths = bands.widths(outlook).mean(axis=2)
    standard = error * outlook.base[origin] / widths[origin, lead]
    # These errors also chose the chains and fitted the width, so new ones are larger, the more so if few.
    margin = np.log1p(SELECTION_MARGIN + min((HANDFUL / rows) ** 2, MOST_MARGIN))
    margin = np.maximum(margin, _wandering_margin(persistence, errors, context))
    bands = replace(bands, by_lead=bands.by_lead + margin, shapes=_shapes(standard, lead, rows, context))
    widths = widths * np.exp(margin)
    own = fit_own_bands(outlook, truth, widths[..., None] * bands.ends, overlap, modelled)
    blind = Blind.fit(outlook, widths, truth)
    return replace(bands, blind=blind, own=own, in_steps=in_steps, skips_lumps=skips_lumps)


def _persistence(naive: Floats, context: Context) -> float:
    """The power of the lead with which the variance of the history's changes grows: 1 for a random walk."""
    return float(
        np.clip(2 * (naive[-1] - naive[0]) / (np.log(context.leads[-1] / context.leads[0]) or 1), 0, 1)
    )


def _wandering_margin(persistence: float, errors: int, context: Context) -> Floats:
    """By lead, in logs. Where changes add up as a random walk's do, few errors are independent."""
    spans = (context.leads / context.leads[0]) ** persistence
    return np.log1p(np.minimum((FEW_STRETCHES * spans / errors) ** 2, MOST_MARGIN))


def _log_variogram(outlook: Outlook, seen: Ints) -> Floats:
    """The log size of the history's changes over `GROWTH_LEADS`, or over whole seasons if less."""
    panel, season = outlook.ungated, outlook.panel.context.season
    rows = seen[:: -(-len(seen) // VARIOGRAM_ROWS)]
    series = panel.series[outlook.origins]
    units = (np.bincount(series, outlook.base) / np.maximum(np.bincount(series), 1))[panel.series[rows]]

    def size(lag: int) -> float:
        roots = np.sqrt(np.abs(panel.y[rows] - panel.lag(panel.y, rows, lag)) / units)
        roots = roots[np.isfinite(roots)]
        return (
            2 * np.log(roots.mean() + 1e-6) if len(roots) >= max(VARIOGRAM_PAIRS, len(rows) / 5) else np.nan
        )

    plain, whole = np.array(
        [(size(lag), size(-(-lag // season) * season)) for lag in GROWTH_LEADS.tolist()]
    ).T
    # Past the last whole season that was seen, a plain change would pass the season's swing off as error.
    sizes = np.where(np.isnan(whole) & np.isfinite(whole).any(), np.nan, np.fmin(plain, whole))
    sizes[0] = np.nan_to_num(sizes[0])
    # Beyond the history's length, changes are taken to grow like a random walk's.
    last = np.flatnonzero(np.isfinite(sizes))[-1]
    sizes = np.fmax.accumulate(sizes)
    return sizes + np.log(np.maximum(GROWTH_LEADS / GROWTH_LEADS[last], 1)) / 2


def _at_leads(growth: Floats, context: Context) -> Floats:
    return np.interp(np.log(context.leads), np.log(GROWTH_LEADS), growth)


def _growth_with_lead(logs: Floats, lead: Ints, variogram: Floats, context: Context) -> Floats:
    """The mean log width at `GROWTH_LEADS`: as fitted for the scored leads, and then as in the history."""
    counts = np.bincount(lead)
    scored = np.flatnonzero(counts)
    means = np.maximum.accumulate(np.bincount(lead, logs)[scored] / counts[scored])
    beyond = np.maximum(variogram - _at_leads(variogram, context)[scored[-1]], 0)
    return np.interp(np.log(GROWTH_LEADS), np.log(context.leads[scored]), means) + beyond


def _fit_width(
    names: tuple[str, ...], features: Floats, size: Floats, rows: float, expected: dict[str, float]
) -> tuple[Floats, float]:
    """A gamma regression on the square root of the error's size, which a few spikes cannot capture.

    Slopes are drawn towards those `expected`, or zero.
    """
    centre = features.mean(axis=0)
    x = np.column_stack([features - centre, np.ones(len(features))])
    root = np.sqrt(size + 1e-3 * size.mean() + 1e-30)
    penalty = np.diag([*(LEAD_RIDGES.get(name, RIDGE) / rows for name in names), 0])
    inverse = np.linalg.inv(x.T @ x / len(x) + penalty)
    prior = np.array([*(expected.get(name, 0) / 2 for name in names), np.log(root.mean())])
    slopes = prior.copy()
    for _ in range(12):
        score = x.T @ np.minimum(root / np.exp(x @ slopes) - 1, 5) / len(x)
        slopes += inverse @ (score - penalty @ (slopes - prior))
    return 2 * slopes[:-1], float(2 * (slopes[-1] - centre @ slopes[:-1]))


def _lead_widths(size: Floats, lead: Ints, rows: float, context: Context) -> Floats:
    """Each lead's own log width, as far as the sample bears it."""
    counts = np.bincount(lead, minlength=context.horizon)
    root = np.sqrt(size) + 1e-30
    ratio = np.bincount(lead, root, context.horizon) / np.maximum(counts, 1) / root.mean()
    evidence = np.minimum(counts, rows)
    return 2 * np.log((evidence * ratio + 5 * PRIOR_ROWS) / (evidence + 5 * PRIOR_ROWS))


def _shapes(standard: Floats, lead: Ints, rows: float, context: Context) -> Floats:
    thirds = np.minimum(log_lead(context) * SHAPES, SHAPES - 1).astype(int)
    overall = _quantiles(standard, rows, PRIOR * np.abs(standard).mean())
    shapes = [
        _quantiles(standard[thirds[lead] == third], rows / SHAPES / 20, overall) for third in range(SHAPES)
    ]
    return _centred(np.array(shapes), rows, context)[thirds]


def _quantiles(standard: Floats, rows: float, prior: Floats) -> Floats:
    if not len(standard):
        return prior
    trust = rows / (rows + PRIOR_ROWS)
    return trust * np.quantile(standard, PROBABILITIES) + (1 - trust) * prior


def _centred(shapes: Floats, rows: float, context: Context) -> Floats:
    """A bias seen in few errors rarely lasts, so such bands are evened out. The forecast is their middle."""
    trust = rows / (rows + SKEW_ROWS)
    shapes = trust * shapes + (1 - trust) * (shapes - shapes[:, ::-1]) / 2
    middle = len(PROBABILITIES) // 2
    if context.aim == "median":
        shapes[:, :middle] = shapes[:, :middle].clip(max=0)
        shapes[:, middle:] = shapes[:, middle:].clip(min=0)
        shapes[:, middle] = 0
    else:
        shapes -= standard_quantiles(shapes + 1e-9 * PRIOR, np.arange(0.0005, 1, 0.001)).mean(
            axis=1, keepdims=True
        )
    return shapes + 1e-9 * PRIOR
