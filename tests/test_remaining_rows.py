"""The remaining rows of each level by subtraction, against measuring them by themselves."""

import numpy as np
import polars as pl
import pytest
from oracles import assert_same
from scipy.special import expit

from rocframe.core import parallel
from rocframe.inference import remaining_rows, score_bins
from rocframe.inference.remaining_rows import Remaining, Whole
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


def both_ways(monkeypatch, result):
    """By subtraction and from the rows; and the bins of each subtraction that was made."""
    used, without = [], Remaining.without
    monkeypatch.setattr(Remaining, "without", lambda self, some: used.append(self._whole.bins) or without(self, some))
    fast = result()
    monkeypatch.setattr(Whole, "of", lambda *arguments: None)
    return fast, result(), used


@pytest.mark.parametrize("kind", ["plain", "float32", "grades", "narrow", "one level is certain"])
@pytest.mark.parametrize("options", METRICS, ids=lambda options: options["metric"])
def test_subtraction_gives_what_the_rows_do(monkeypatch, options, kind):
    def result():
        return frame_of(kind).roc.subgroups("y", "s", "v", by="g", counts="k" if kind == "grades" else None, **options)

    fast, direct, used = both_ways(monkeypatch, result)
    assert used or kind == "narrow"
    assert_same(fast, direct, 1e-5)


def clustered(seed):
    """Level 1 has all of the last group's positives, the middle group lacks level 2, and level 5 is null."""
    rng, n = np.random.default_rng(seed), 900
    unit, level, group = rng.integers(120, size=n), rng.zipf(1.5, n) % 6, rng.integers(3, size=n)
    level = np.where((group == 1) & (level == 2), 3, level)
    y = (rng.random(n) < 0.3) & ((group < 2) | (level == 1))
    score = rng.normal(size=n) + y * (1 + rng.normal(size=120)[unit])
    columns = {"y": y, "s": score.round(1) if seed % 2 else score, "g": group, "unit": unit, "layer": unit % 7}
    return pl.DataFrame(columns).with_columns(v=pl.Series(level).replace(5, None), k=rng.integers(3, size=n))


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("design", [{}, {"counts": "k"}, {"strata": "layer"}], ids=str)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"metric": "gini", "by": "g"},
        {"ci": "delong", "by": "g"},
        {"metric": "average_precision", "by": "g"},
        {"metric": "partial_auc", "fpr": (0, 0.3)},
        {"metric": "ppv", "threshold": 0.5, "by": "g"},
        {"metric": "mcc", "threshold": 0.5},
    ],
    ids=str,
)
def test_clusters_that_levels_share(monkeypatch, options, design, seed):
    monkeypatch.setattr(parallel, "BLOCK", 256)
    monkeypatch.setattr(remaining_rows, "_MUCH_WORK", 0)
    verbs = clustered(seed).roc.design(cluster="unit", **design)
    fast, direct, used = both_ways(monkeypatch, lambda: verbs.subgroups("y", "s", "v", **options))
    assert used
    assert_same(fast, direct, 1e-9)


def surveyed(n=60_000):
    """Its weights `heavy` grow as the score falls, and `giant` puts nearly all the weight in one level."""
    rng = np.random.default_rng(1)
    unit, level = rng.integers(n // 6, size=n), rng.zipf(1.6, n) % 9
    y = rng.random(n) < 0.1 + level / 40
    risk = expit(rng.normal(size=n) + y * (1 + level / 4) + rng.normal(size=n)[unit] / 2 - 2)
    w = rng.lognormal(0, 0.7, n)
    columns = {"y": y, "s": risk, "unit": unit, "site": unit % 30, "layer": unit % 5, "g": unit % 2, "w": w}
    weights = {"heavy": np.where(risk < 0.1, 20 * w, w), "giant": np.where(level == 2, 1e9 * w, w)}
    return pl.DataFrame(columns | weights).with_columns(v=pl.Series(level).replace(8, None))


@pytest.mark.parametrize(
    "design",
    [
        {"cluster": "unit"},
        {"cluster": "site"},
        {"weights": "w"},
        {"weights": "heavy"},
        {"weights": "giant"},
        {"weights": "w", "cluster": "unit", "strata": "layer"},
    ],
    ids=str,
)
@pytest.mark.parametrize(
    "options", [{"metric": "auc"}, {"metric": "gini", "by": "g"}, *METRICS], ids=lambda o: o["metric"]
)
def test_long_samples_keep_their_differences_and_four_digits_of_their_margins(monkeypatch, options, design):
    monkeypatch.setattr(remaining_rows, "_MUCH_WORK", 1)
    verbs = surveyed().roc.design(**design)
    fast, direct, used = both_ways(monkeypatch, lambda: verbs.subgroups("y", "s", "v", **options))
    assert used or design == {"cluster": "site"}
    np.testing.assert_allclose(fast["difference"], direct["difference"], rtol=0, atol=1e-9)
    for end in ("difference_low", "difference_high"):
        margins = [(each[end] - each["difference"]).to_numpy() for each in (fast, direct)]
        np.testing.assert_allclose(*margins, rtol=2e-3 if "heavy" in design.values() else 1e-4)
    assert_same(fast.select("estimate", "se", "n_pos", "note"), direct.select("estimate", "se", "n_pos", "note"))


def test_bins_that_are_too_coarse_are_not_used(monkeypatch):
    monkeypatch.setattr(remaining_rows, "_MUCH_WORK", 1)
    monkeypatch.setattr(score_bins, "_COARSE_BINS", 8)
    fast, direct, used = both_ways(monkeypatch, lambda: surveyed().roc.subgroups("y", "s", "v", cluster="unit"))
    assert used
    assert not any(bins.is_coarse for bins in used)
    assert_same(fast, direct)
