"""`space="pretrained"`, with a stand-in for the network that repeats the last week."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

import daphne
from daphne.methods.local import pretrained
from daphne.spaces.space import resolve_space
from daphne.training import partner
from series import frame, quick, seasonal

DATA = frame(seasonal(300))


class Network:
    quantiles = (0.1, 0.5, 0.9)

    def __init__(self):
        self.batches = []

    def predict(self, inputs, prediction_length):
        self.batches.append(len(inputs))
        paths = [np.resize(each["target"][-7:], prediction_length) + np.c_[[-0.3, 0, 0.3]] for each in inputs]
        return [
            [SimpleNamespace(double=lambda path=path: SimpleNamespace(numpy=lambda: path))] for path in paths
        ]


@pytest.fixture
def network(monkeypatch):
    network = Network()
    monkeypatch.setattr(pretrained, "load_pipeline", lambda name: network)
    monkeypatch.setattr(partner, "require_extra", lambda: None)
    monkeypatch.setattr(partner, "PATCHES", 400)
    return network


def test_the_network_gets_half_the_weight_and_few_batched_origins(network, tmp_path):
    result = quick(DATA, space="pretrained", max_evals=3)
    members = result.model.members
    assert members.chain.iloc[-1].endswith("chronos2(share=0.5)")
    assert members.weight.iloc[-1] == 0.5
    assert not result.leaderboard.forecaster.str.contains("chronos").any()
    assert 2 * len(network.batches) < sum(network.batches) <= 41
    assert any(f"scores {result.backtest.cutoff.nunique()} of its" in note for note in result.notes)

    plain = quick(DATA, space="default", max_evals=3).model.predict().yhat
    forecast = result.model.predict().yhat
    np.testing.assert_allclose(forecast, (plain + DATA.y.tail(7).to_numpy()) / 2, atol=0.1)
    result.model.save(tmp_path / "model")
    np.testing.assert_allclose(daphne.load(tmp_path / "model").predict().yhat, forecast)
    network.batches.clear()
    np.testing.assert_allclose(result.model.refit(DATA, executor="inline").predict().yhat, forecast)
    assert sum(network.batches) <= 42
    result.report(tmp_path / "report.html")
    assert "chronos2" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_network_gets_no_filled_gaps(network):
    fills = [each for each in resolve_space("default").steps["fill"] if each.name != "none"]
    data = DATA.assign(y=DATA.y.mask(DATA.index.isin(range(100, 110))), x=seasonal(300, seed=1))
    for fill in fills:
        space = daphne.Space({"fill": [fill], "forecaster": ["naive", daphne.methods.Chronos2(share=0.5)]})
        chains = quick(data, space=space).model.members.chain.tolist()
        assert chains == [f"{fill} > naive", "chronos2(share=0.5)"]


def test_a_missing_extra_is_named_before_the_search(monkeypatch):
    monkeypatch.setitem(sys.modules, "chronos", None)
    with pytest.raises(daphne.DaphneError, match=r"daphne-forecast\[pretrained\]"):
        quick(DATA, space="pretrained")
