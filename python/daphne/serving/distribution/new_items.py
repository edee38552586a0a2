"""The distribution of a new item, whose borrowed history is a mean and so smoother than its own will be."""

from dataclasses import replace

import numpy as np

from daphne.arrays import Floats
from daphne.serving.distribution.counts import EXCESS_RANGE, LEAST_MEAN
from daphne.serving.distribution.marginals import Marginals
from daphne.serving.distribution.outlook import Launch


def with_doubt(marginals: Marginals, launch: Launch, deviation: Floats) -> Marginals:
    """`deviation` is each lead's standard deviation for a width of 1."""
    doubt, is_new = launch.doubt / deviation, launch.doubt.any(axis=1)
    width, counts = np.hypot(marginals.width, doubt[..., None]), marginals.counts
    width = np.where(marginals.width > 0, width, 0)  # behind a gate
    is_counted = np.zeros_like(is_new)
    if counts and counts.whole:
        is_counted = is_new & (counts.lot[:, 0] == 1) & (marginals.low[:, 0] >= 0)
        mean = np.maximum(marginals.yhat, LEAST_MEAN)
        excess = (launch.doubt**2 * launch.live / mean - 1).clip(*EXCESS_RANGE)
        counts = replace(
            counts,
            mean=np.where(is_counted[:, None], mean, counts.mean),
            excess=np.where(is_counted[:, None], excess, counts.excess),
        )
    mean_width = width.mean(axis=2)
    return replace(
        marginals,
        width=width * launch.live[..., None],
        counted=np.where(is_new, is_counted, marginals.counted),
        counts=counts,
        lasting=marginals.lasting
        + launch.lasting
        * np.where(is_counted[:, None], 1, (doubt / np.where(mean_width > 0, mean_width, np.inf)) ** 2),
    )
