import io
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from daphne.cli import main

SPACE = """
base = "empty"
[steps]
forecaster = ["least-squares", "naive"]
"""


class Run(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def table(self):
        assert self.code == 0, self.err
        return pd.read_csv(io.StringIO(self.out))


@pytest.fixture
def sales(tmp_path, monkeypatch):
    """A working folder with 120 days of sales, 10 more in new.csv, and the prices of the days after each."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    rng = np.random.default_rng(0)
    price = rng.uniform(1, 3, 140).round(2)
    sold = (60 - 10 * price + rng.normal(size=140)).round(1)
    table = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=140), "sold": sold, "price": price})
    table[:120].to_csv("sales.csv", index=False)
    table[:130].to_csv("new.csv", index=False)
    table[120:].drop(columns="sold").to_csv("prices.csv", index=False)
    (tmp_path / "space.toml").write_text(SPACE)
    return table


@pytest.fixture
def daphne_(sales, capsys):
    """Runs a command line in this process."""

    def run(line, *words):
        try:
            code = main([*line.split(), *words])
        except SystemExit as stop:
            code = stop.code
        return Run(code, *capsys.readouterr())

    return run


@pytest.fixture
def optimize(daphne_):
    def run(flags="", *words, file="sales.csv"):
        cheap = "--horizon 3 --target sold --space space.toml --executor inline"
        return daphne_(f"optimize {file} {cheap} {flags}", *words)

    return run
