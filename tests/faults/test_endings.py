"""Last rows that may not be fully loaded are followed, with a warning that says so."""

import warnings

import numpy as np
import pytest

import daphne
from series import frame, panel, quick, seasonal


def months(seed=0, rows=36):
    return seasonal(rows, 12, noise=1.5, seed=seed) + 0.2 * np.arange(rows)


def ending_in(y, *factors):
    return y * np.append(np.ones(len(y) - len(factors)), factors)


def warned(data, **options):
    model = quick(data, 3, **options).model
    with warnings.catch_warnings(record=True, action="always", category=daphne.DaphneWarning) as caught:
        model.predict()
    return " ".join(str(each.message) for each in caught)


def test_a_partly_loaded_last_month():
    assert "of what was expected at 2023-01-01" in warned(frame(ending_in(months(), 0.65), "MS"))
    assert warned(frame(months(), "MS")) == ""


def test_among_many_series_most_must_end_low():
    def with_low(count):
        return panel({i: ending_in(months(i), 0.68 if i < count else 1) for i in range(8)}, "MS")

    assert "incomplete" in warned(with_low(8))
    assert warned(with_low(1)) == ""


@pytest.mark.parametrize("factors", [(0.9, 0.8, 0.6, 0.5, 0.45), (2, 2, 2)])
def test_last_days_that_are_still_loading_or_loaded_twice(factors):
    assert "loaded twice" in warned(frame(ending_in(seasonal(400), *factors)))


def test_a_level_that_has_lasted_needs_no_warning():
    assert warned(frame(ending_in(seasonal(400), *[2] * 10))) == ""


def test_a_template_with_zeros_for_the_months_to_come():
    data = frame(ending_in(months(), *[0] * 9), "MS")
    assert "has been zero since 2022-05-01" in warned(data)
    assert "zero since" not in warned(data, origin="2022-04-01")
