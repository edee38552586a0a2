"""Where a panel's items get discontinued, a few months of zeros are likelier an end than a fault."""

import numpy as np

from daphne.arrays import Bools
from daphne.panel import Panel
from daphne.panel.durations import LEAST_MONTH_SECONDS

STOPPED_ROWS = 3
LEAST_SALES = 12  # in a row before the stop, which a seasonal item never has


def is_coarse(panel: Panel) -> bool:
    return (panel.context.period_seconds or 0) >= LEAST_MONTH_SECONDS


def shows_churn(panel: Panel, learned: Bools) -> bool:
    """In months or longer periods: a steady seller is idle as the rows `learned` end, while most sell."""
    if not is_coarse(panel) or not (learned & (panel.y == 0)).any():
        return False
    rows, starts = np.where(learned & panel.observed, np.arange(panel.rows), -1), panel.offsets[:-1]
    last, last_sale = (np.maximum.reduceat(each, starts) for each in (rows, np.where(panel.y > 0, rows, -1)))
    was_steady = (panel.lag(panel.y, np.maximum(last_sale, starts)[:, None], np.arange(LEAST_SALES)) > 0).all(
        1
    )
    has_stopped = was_steady & (last - last_sale >= STOPPED_ROWS)
    return bool(0 < has_stopped.sum() < (was_steady & (last == last_sale)).sum())
