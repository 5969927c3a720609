"""The quicker routes for long samples, against the general ones."""

import numpy as np
import polars as pl
import pytest
from oracles import assert_same
from scipy.special import expit
from scipy.stats import rankdata

from rocframe.core import parallel, quadrature, ranking, stand_in_ranks
from rocframe.core.segments import Segments
from rocframe.engines.memory.cohort import MemoryCohort
from rocframe.inference import critical_values, data_sets

N = 3000


def auc_by_ranks(y, s):
    m = y.sum()
    return (rankdata(s)[y].sum() - m * (m + 1) / 2) / (m * (len(y) - m))


def scores_of(kind, rng):
    normal = rng.normal(size=N)
    some = rng.choice(N, 120, replace=False)
    if kind == "neighbours":  # they share a slot, and only their last bit tells them apart
        normal[some[:60]] = np.nextafter(normal[some[60:]], rng.choice([-9, 9], 60))
    if kind == "ties":
        normal[some[:60]] = normal[some[60:]]
    if kind == "outliers":
        normal[some[:8]] = [np.inf, np.inf, -np.inf, 1e308, -1e308, 1e9, 0.0, -0.0]
    return (normal * 2**60).astype(np.int64) >> 1 if kind == "integers" else normal


@pytest.mark.parametrize("size", [256, 4096])
@pytest.mark.parametrize("offsets", [[0, N], [0, 0, 700, 1900, 1900, N]])
@pytest.mark.parametrize("kind", ["plain", "neighbours", "ties", "outliers", "integers"])
def test_stand_in_ranks_keep_every_pair(monkeypatch, kind, offsets, size):
    monkeypatch.setattr(parallel, "BLOCK", size)
    groups, n_used = Segments(np.array(offsets)), 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        s, y = scores_of(kind, rng), rng.random(N) < 0.4
        if (found := stand_in_ranks.sort_labels(s, y, groups)) is None:
            continue
        n_used += 1
        for rows in map(slice, groups.starts[groups.sizes > 0], groups.ends[groups.sizes > 0]):
            assert (np.diff(found[0][rows]) <= 0).all()
            assert auc_by_ranks(found[1][rows], found[0][rows]) == auc_by_ranks(y[rows], s[rows])
    assert n_used >= 3


@pytest.mark.parametrize(
    "scores", [np.arange(N) % 50, np.ones(N), np.full(N, np.inf), np.linspace(-1.7, 1.7, N) * 1e308]
)
def test_crowded_or_endless_scores_get_no_stand_ins(monkeypatch, scores):
    monkeypatch.setattr(parallel, "BLOCK", 256)
    assert stand_in_ranks.sort_labels(scores, np.arange(N) % 3 == 0, Segments.whole(N)) is None


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int16])
def test_few_scores_are_counted_with_their_strays(monkeypatch, dtype):
    rng, n = np.random.default_rng(0), 40_000
    s = np.where(rng.random(n) < 0.02, rng.normal(size=n) * 900, rng.integers(0, 9, n) * rng.choice([1.0, -1.0], n))
    frame = pl.DataFrame({"y": rng.random(n) < 0.3, "s": np.where(s == 0, s, abs(s)).astype(dtype)})
    expected, used, as_counts = frame.roc.curve("y", "s"), [], ranking._as_counts
    monkeypatch.setattr(parallel, "BLOCK", 4096)
    monkeypatch.setattr(ranking, "_as_counts", lambda group: used.append(as_counts(group)) or used[-1])
    assert_same(frame.roc.curve("y", "s"), expected, 0)
    assert len(used[0].score) < n / 10


@pytest.mark.parametrize("kind", ["plain", "rare", "steep", "narrow", "separated", "certain"])
@pytest.mark.parametrize(
    "options", [{}, {"weights": "w"}, {"by": "g"}, {"cluster": "unit"}, {"prevalence": 0.05}, {"clip": 0.1}], ids=str
)
def test_a_condensed_tally_keeps_eight_digits(monkeypatch, kind, options):
    rng, n = np.random.default_rng(0), 20_000
    x = rng.normal(size=n) - 4 * (kind == "rare")
    y = x + rng.logistic(size=n) / {"steep": 3.5, "separated": 300}.get(kind, 1) > 0
    risk = np.where(abs(x) > 3, x > 0, expit(x)) if kind == "certain" else expit(x / (1e3 if kind == "narrow" else 1))
    frame = pl.DataFrame(
        {"y": y, "s": risk, "w": rng.lognormal(size=n), "g": np.arange(n) % 2, "unit": np.arange(n) // 4}
    )

    def results():
        return frame.roc.summary("y", "s", **options), frame.roc.calibration("y", "s", **options)

    fast = results()
    monkeypatch.setattr(quadrature, "LONG", n)
    for own, exact in zip(fast, results(), strict=True):
        estimates = pl.selectors.by_name("estimate", "observed", require_all=False)
        assert_same(own.select(estimates), exact.select(estimates), 1e-8 if "estimate" in own.columns else 1e-7)
        assert_same(own, exact, 1e-5)


@pytest.mark.parametrize("kind", ["plain", "neighbours", "ties", "outliers", "integers"])
@pytest.mark.parametrize("options", [{}, {"direction": "lower"}, {"ci": "bca", "n_boot": 40}], ids=str)
@pytest.mark.parametrize("verb", ["auc", "partial_auc"])
def test_one_sort_groups_and_ranks(monkeypatch, roc, verb, options, kind):
    rng, used, rank = np.random.default_rng(0), [], MemoryCohort._rank_in_groups
    site = pl.Series(["b", None, "a", "d", "c"]).gather(rng.zipf(1.8, N) % 5)
    frame = roc({"y": rng.random(N) < 0.4, "s": scores_of(kind, rng), "site": site, "k": 7 * rng.integers(2, size=N)})
    monkeypatch.setattr(parallel, "BLOCK", 1024)
    monkeypatch.setattr(MemoryCohort, "_rank_in_groups", lambda self, codes: used.append(rank(self, codes)) or used[-1])
    fast = getattr(frame, verb)("y", "s", by=["site", "k"], **options)
    assert used[-1] or kind == "outliers"
    monkeypatch.setattr(stand_in_ranks, "sort_labels", lambda *arguments: None)
    assert_same(fast, getattr(frame, verb)("y", "s", by=["site", "k"], **options), 1e-12)


@pytest.mark.parametrize(
    "reach",
    [lambda z: z, np.sqrt, np.tanh, np.expm1, lambda z: z + 0.3, np.floor, lambda z: np.maximum(z - 1, 0) ** 3],
)
def test_critical_values_against_bisection(reach):
    gaps = np.append(np.geomspace(1e-5, 3e4, 200), np.nan)
    low, high = np.full((2, len(gaps)), [[1e-12], [1e4]])
    with np.errstate(all="ignore"):
        for _ in range(200):
            is_short = reach(middle := np.sqrt(low * high)) < gaps
            low, high = np.where(is_short, middle, low), np.where(is_short, high, middle)
        expected = np.select([np.isnan(gaps), reach(1e4) < gaps, reach(1e-12) > gaps], [np.nan, np.inf, 0], high)
        found = critical_values.solve(lambda z: reach(z) / gaps, np.zeros(len(gaps)))
    np.testing.assert_allclose(found, expected, rtol=1e-9)


@pytest.mark.parametrize(
    "design", [{"imputation": "set"}, {"repeat": "set", "fold": "fold", "cluster": "unit"}], ids=str
)
@pytest.mark.parametrize(
    ("verb", "options"),
    [
        ("summary", {}),
        ("calibration", {}),
        ("metrics", {"threshold": [0.3, 0.6]}),
        ("compare", {"score": ["s", "t"], "metric": "ppv", "top": 0.3}),
        ("subgroups", {"variables": "v", "metric": ["auc", "oe_ratio"]}),
        ("fairness", {"variables": "v", "threshold": 0.4}),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_data_sets_give_together_what_they_do_apart(monkeypatch, verb, options, design):
    rng, unit = np.random.default_rng(0), np.tile(np.arange(300) // 2, 4)
    y, level = (np.tile(each, 4) for each in (rng.random(300) < 0.3, rng.integers(3, size=300)))
    s, t = expit(rng.normal(size=(2, 1200)) + y - 1)
    columns = {"y": y, "s": s, "t": t, "v": level, "g": unit % 5 == 0, "unit": unit, "fold": unit % 3}
    verbs = pl.DataFrame(columns | {"set": np.arange(1200) // 300 + 1}).roc.design(**design)
    options, of_each = {"truth": "y", "score": "s", "by": "g"} | options, data_sets.of_each
    together = getattr(verbs, verb)(**options)
    monkeypatch.setattr(data_sets, "of_each", lambda *arguments: of_each(*arguments[:-1], together=False))
    assert_same(together, getattr(verbs, verb)(**options), 1e-7)


@pytest.mark.parametrize("least", [0, 5e-324])
def test_the_tiniest_risks_keep_their_log_loss(least):
    rng = np.random.default_rng(0)
    risks = np.append([least, 1e-310], rng.random(20_000))
    y = np.append([True, True], rng.random(20_000) < risks[2:])
    with np.errstate(divide="ignore"):
        expected = -np.log(np.where(y, risks, 1 - risks)).mean()
    found = pl.DataFrame({"y": y, "s": risks}).roc.summary("y", "s", metrics="log_loss")["estimate"].item()
    assert found == pytest.approx(expected, rel=1e-9)
