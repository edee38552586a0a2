"""A chain of the paper's space made with plain library calls, to time against. It shares no work."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import interpolate, signal, stats
from sklearn.decomposition import PCA, FactorAnalysis
from sklearn.linear_model import LinearRegression, PoissonRegressor, SGDRegressor
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer, StandardScaler
from statsmodels.robust import norms

from daphne.arrays import Floats

SHAPE = (12, 10, 7, 5, 4, 6)
LAGS = 3
STAND_INS = (
    "Huber weights for Fair and logistic, and Ramsay's for Welsch; Akima for the cubic; lowess for loess; "
    "MLPRegressor (L-BFGS) for Levenberg-Marquardt; SGDRegressor for Widrow-Hoff; linear splines for MARS"
)
NORMS = (
    norms.AndrewWave(),
    norms.TukeyBiweight(),
    norms.StudentT(df=1),
    norms.HuberT(1.4),
    norms.HuberT(),
    norms.HuberT(1.205),
    norms.LeastSquares(),
    norms.TrimmedMean(2.795),
    norms.RamsayE(),
)


def forecast(values: Floats, chain: tuple[int, ...], train_share: float = 0.7) -> Floats:
    """One-step forecasts of column 0 over the rows after the training share."""
    outliers, fill, smoothing, detrending, features, forecaster = chain
    cut = round(train_share * len(values))
    with warnings.catch_warnings(action="ignore"):
        cleaned = [smoothed(filled(blanked(column, outliers), fill), smoothing) for column in values[:cut].T]
        table = pd.DataFrame(np.vstack([np.column_stack(cleaned), values[cut:]])).ffill().to_numpy(copy=True)
        trend = trend_of(table[:cut, 0], len(table), detrending)
        table[:, 0] -= trend
        lags = [table[LAGS - lag : -lag, 0] for lag in range(1, LAGS + 1)]
        x, y, cut = np.column_stack([*lags, table[LAGS - 1 : -1, 1:]]), table[LAGS:, 0], cut - LAGS
        x = reduced(StandardScaler().fit(x[:cut]).transform(x), y[:cut], features)
        return predicted(x[:cut], y[:cut], x[cut:], forecaster) + trend[cut + LAGS :]


def blanked(column: Floats, method: int) -> Floats:
    if method == 0:
        return column
    seen = np.flatnonzero(np.isfinite(column))
    values = column[seen]
    if method == 1:
        far = np.abs(stats.zscore(values)) > 2
    elif method == 2:
        far = np.abs(values - np.median(values)) > 2.5 * stats.median_abs_deviation(values, scale="normal")
    else:
        line = sm.RLM(values, sm.add_constant(seen.astype(float)), M=NORMS[method - 3]).fit()
        far = np.abs(line.resid) > 3 * line.scale
    column = column.copy()
    column[seen[far]] = np.nan
    return column


def filled(column: Floats, method: int) -> Floats:
    curve, extrapolates = divmod(method, 2)
    seen, rows = np.flatnonzero(np.isfinite(column)), np.arange(len(column))
    through: Any = (
        lambda x, y: interpolate.interp1d(x, y, fill_value="extrapolate"),
        interpolate.PchipInterpolator,
        lambda x, y: interpolate.Akima1DInterpolator(x, y, extrapolate=True),
        interpolate.CubicSpline,
        lambda x, y: interpolate.interp1d(x, y, "nearest", fill_value="extrapolate"),
    )[curve]
    return through(seen, column[seen])(rows if extrapolates else rows.clip(seen[0], seen[-1]))


def smoothed(column: Floats, method: int) -> Floats:
    if method == 0:
        return column
    if method == 1:
        return pd.Series(column).rolling(5, center=True, min_periods=1).mean().to_numpy()
    if method == 4:
        return signal.savgol_filter(column, 5, 2)
    span, passes = {2: (5, 0), 3: (7, 0), 5: (5, 5), 6: (7, 5)}[method]
    rows = np.arange(len(column))
    return sm.nonparametric.lowess(column, rows, span / len(column), passes, is_sorted=True)[:, 1]


def trend_of(train: Floats, length: int, method: int) -> Floats:
    if method == 0:
        return np.zeros(length)
    if method == 4:
        return np.pad(sm.tsa.filters.hpfilter(train, 1600)[1], (0, length - len(train)), "edge")
    return np.polynomial.Polynomial.fit(np.arange(len(train)), train, method - 1)(np.arange(length))


def reduced(x: Floats, y: Floats, method: int) -> Floats:
    train = x[: len(y)]
    if method == 1:
        factors = int((np.linalg.eigvalsh(np.cov(train.T)) > 1).sum())
        return FactorAnalysis(factors, svd_method="lapack").fit(train).transform(x)
    if method == 2:
        return x[:, np.argsort(-np.abs(np.cov(y, train.T)[0, 1:]))[: x.shape[1] // 2]]
    return PCA(0.95).fit(train).transform(x) if method == 3 else x


def predicted(x: Floats, y: Floats, new: Floats, method: int) -> Floats:
    if method == 3:
        weights = rbf_kernel(new, x, gamma=0.5) + 1e-300
        return weights @ y / weights.sum(axis=1)
    model = {
        0: LinearRegression(),
        1: MLPRegressor(hidden_layer_sizes=(10,), activation="tanh", solver="lbfgs", random_state=0),
        2: SGDRegressor(random_state=0),
        4: PoissonRegressor(alpha=0) if y.min() >= 0 else LinearRegression(),
        5: make_pipeline(SplineTransformer(degree=1), LinearRegression()),
    }[method]
    return model.fit(x, y).predict(new)
