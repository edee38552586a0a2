"""In a file of its own, so that it runs beside the other tests."""

import pytest

checks = pytest.importorskip("sktime.utils.estimator_checks")


@pytest.mark.filterwarnings("ignore")
def test_check_estimator():
    from daphne.integrations.sktime import DaphneForecaster

    outcomes = checks.check_estimator(DaphneForecaster, verbose=False)
    assert len(outcomes) > 500
    assert {name: outcome for name, outcome in outcomes.items() if outcome != "PASSED"} == {}
