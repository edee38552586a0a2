import numpy as np

from daphne.data.build import build_dataset
from daphne.data.panels import panel_of
from daphne.panel import Context
from daphne.serving.blend import Blend
from daphne.serving.predictor import combine
from series import frame, seasonal


def test_a_member_with_next_to_no_weight_leaves_a_zero_alone():
    rows, blend = panel_of(build_dataset(frame(seasonal(30))), Context(2)), Blend(np.array([1, 1e-48]))
    forecasts, spread = np.array([[[0, 1e-9]], [[-1, -1]]]), np.full((1, 2), np.nan)
    outlook = combine(rows, np.array([29]), forecasts, blend, (-np.inf, np.inf), np.ones(1), spread)
    assert outlook.yhat.tolist() == [[0, 1e-9]]
