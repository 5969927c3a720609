"""The remaining rows of each level by subtraction, against measuring them by themselves."""

import numpy as np
import polars as pl
import pytest
from oracles import assert_same
from scipy.special import expit

from rocframe.inference.remaining_rows import Binned
from rocframe.metrics import registry

METRICS = [
    *(
        {"metric": name}
        for name, each in registry.SUMMARY.items()
        if each.has_closed_form and name not in ("auc", "gini")
    ),
    {"metric": "partial_auc", "fpr": (0, 0.2)},
    *({"metric": name, "threshold": 0.2} for name in ("sensitivity", "ppv", "mcc", "net_benefit")),
]


def frame_of(kind):
    rng, n = np.random.default_rng(0), 16_000
    y, level = rng.random(n) < 0.15, rng.zipf(1.6, n) % 9
    risk = expit(rng.normal(size=n) + y * (1 + level / 4) - 2)
    risks = {
        "plain": risk,
        "float32": risk.astype(np.float32),
        "grades": risk.round(1).clip(0.01, 0.99),
        "narrow": 0.2 + (risk - 0.2) / 1e3,
        "one level is certain": np.where(level == 3, risk.round(), risk),
    }
    columns = {
        "y": y & ((level == 1) | (np.arange(n) % 2 == 0)),
        "s": risks[kind],
        "g": np.arange(n) % 2,
        "k": rng.integers(3, size=n),
    }
    return pl.DataFrame(columns).with_columns(v=pl.Series(level).replace(8, None))


@pytest.mark.parametrize("kind", ["plain", "float32", "grades", "narrow", "one level is certain"])
@pytest.mark.parametrize("options", METRICS, ids=lambda options: options["metric"])
def test_subtraction_gives_what_the_rows_do(monkeypatch, options, kind):
    def result():
        return frame_of(kind).roc.subgroups("y", "s", "v", by="g", counts="k" if kind == "grades" else None, **options)

    used, measured = [], Binned.measured
    monkeypatch.setattr(Binned, "measured", lambda self, sums: used.append(sums.shape[1]) or measured(self, sums))
    fast = result()
    assert max(used) > 1 or kind == "narrow"
    monkeypatch.setattr(Binned, "of", lambda whole, n_levels: None)
    assert_same(fast, result(), 1e-5)
