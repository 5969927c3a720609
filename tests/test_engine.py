import threading
import time

import numpy as np
import polars as pl
import pytest
from oracles import cohort, columns
from pytest import approx

from rocframe.core import arranging, ordering, parallel
from rocframe.core.ranking import Ranking
from rocframe.core.sample import Sample
from rocframe.core.segments import Segments
from rocframe.core.tally import LocalTallies
from rocframe.inference.measured import Measured
from rocframe.metrics.auc import Auc

RNG = np.random.default_rng(0)
NORMAL = RNG.normal(size=500)
SCORES = {
    "probabilities": RNG.random(500),
    "logits": NORMAL,
    "negative": -np.abs(NORMAL),
    "zeros of both signs": np.round(NORMAL),
    "float32": NORMAL.astype(np.float32),
    "float16": NORMAL.astype(np.float16),
    "every magnitude": np.append(NORMAL[4:] * 10.0 ** RNG.integers(-320, 300, 496), [np.inf, -np.inf, 0, 5e-324]),
    "every float32 magnitude": np.append(NORMAL[2:] * 10.0 ** RNG.integers(-44, 37, 498), [np.inf, 0]).astype("f4"),
    "neighbours and an outlier": np.append(1 + RNG.integers(300, size=498) * 2.0**-52, [-1e300, 1e-300]),
    "constant": np.zeros(500),
    **{
        name: RNG.integers(np.iinfo(name).min, np.iinfo(name).max, 500, dtype=name, endpoint=True)
        for name in ("int8", "uint8", "int32", "int64", "uint64")
    },
    "large and close": 2**62 + RNG.integers(100, size=500),
    "across the sign bit": np.uint64(2**63 - 50) + RNG.integers(100, size=500, dtype="uint64"),
}


@pytest.mark.parametrize("kind", SCORES)
def test_sorting_is_exact(blocks, kind):
    scores, positive = SCORES[kind], NORMAL > 0.3
    ordered, labels = ordering.sort_labelled(scores, positive)
    assert ordered.dtype == scores.dtype
    assert ordered.tolist() == sorted(scores.tolist(), reverse=True)
    assert sorted(ordered[labels]) == sorted(scores[positive])
    for offsets in ([0, 500], [0, 0, 1, 200, 200, 203, 500, 500]):
        groups = Segments(np.array(offsets))
        order, ordered = ordering.argsort(scores, groups)
        owners, values = groups.owners(), scores.tolist()
        assert order.tolist() == sorted(range(500), key=lambda row: (owners[row], -values[row]))
        assert (ordered == scores[order]).all()


@pytest.mark.parametrize("dtype", [int, float])
@pytest.mark.parametrize("sizes", [[0, 3, 0, 0, 1, 40, 7, 0], [4, 4, 4], [0, 0], [], [2] * 30 + [0, 1]])
def test_segment_arithmetic(sizes, dtype):
    groups = Segments.of_sizes(np.array(sizes, int))
    values = RNG.integers(9, size=groups.length).astype(dtype)
    parts = [values[start:end] for start, end in zip(groups.starts, groups.ends, strict=True)]
    assert groups.sum(values).tolist() == [part.sum() for part in parts]
    assert groups.count(values > 4).tolist() == [(part > 4).sum() for part in parts]
    assert groups.running(values).tolist() == [total for part in parts for total in part.cumsum()]


@pytest.mark.parametrize("weights", [None, "w"])
def test_a_tally_cut_into_three_score_ranges_gives_the_whole_auc_and_variance(weights):
    # Group c lies wholly in the middle range.
    frame = cohort(1).filter((pl.col("g") != "c") | pl.col("s").is_between(0.3, 0.6, "left")).sort("g")
    y, s, w = columns(frame, "y", "s", weights)
    groups = Segments.of_sizes(frame.group_by("g", maintain_order=True).len()["len"].to_numpy())
    sample = Sample(s, y, groups, w if weights else None)
    ranges = [sample.filter((low <= s) & (s < high)) for low, high in ((0.6, 2), (0.3, 0.6), (0, 0.3))]
    tallies = LocalTallies([Ranking(rows).parts[0].entries() for rows in ranges])
    fit, whole = Auc().fit(tallies), frame.roc.auc("y", "s", by="g", weights=weights)
    assert fit.estimate == approx(whole["auc"].to_numpy(), rel=1e-14)
    assert Measured(
        Auc(), Sample(*np.empty((2, 0)), Segments.equal(len(whole), 0)), tallies, fit
    ).variance.total == approx(whole["se"].to_numpy() ** 2, rel=1e-12)


@pytest.mark.parametrize("decimals", [1, 3, 12])
def test_large_inputs_against_ranks(decimals):
    n = 5 * parallel.BLOCK
    y = RNG.random(n) < 0.2
    frame = pl.DataFrame({"y": y, "s": (RNG.normal(size=n) + y).round(decimals), "g": RNG.zipf(2, n) % 5000})
    frame = frame.with_columns(all=1, text="g" + pl.col("g").cast(pl.String))
    m = pl.col("y").sum().cast(float)
    ranked = (pl.col("s").rank().filter("y").sum() - m * (m + 1) / 2) / (m * (pl.len() - m))
    for key in ("all", "g", "text"):
        expected = frame.group_by(key).agg(auc=ranked.fill_nan(None)).sort(key)
        result = frame.roc.auc("y", "s", by=key, ci=None)
        assert result[key].equals(expected[key])
        np.testing.assert_allclose(result["auc"], expected["auc"], rtol=1e-12)


def test_an_error_on_any_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        parallel.each(lambda item: 1 / item, range(-50, 50))


@pytest.mark.parametrize("rising", [False, True])
@pytest.mark.parametrize("kind", ["zeros of both signs", "neighbours and an outlier", "int8", "uint64", "float32"])
def test_sorting_some_rows_with_marked_ties_last(blocks, kind, rising):
    scores, groups = SCORES[kind], Segments(np.array([0, 0, 1, 200, 200, 203, 500, 500]))
    among, late, owners, values = NORMAL > -1, RNG.random(500) < 0.5, groups.owners(), scores.tolist()
    order, ordered = ordering.argsort(scores, groups, rising=rising, among=among, late=late)
    expected = sorted(np.flatnonzero(among), key=lambda row: (owners[row], values[row] * (rising or -1), late[row]))
    assert order.tolist() == expected
    assert (ordered == scores[order]).all()


def test_sorting_by_several_columns(blocks):
    groups, columns = Segments(np.array([0, 200, 200, 500])), [NORMAL > 0, SCORES["int8"] % 5, np.round(NORMAL, 1)]
    order, alike = arranging.lexsort(columns, groups, rising=True)
    assert order.tolist() == np.lexsort([*columns[::-1], groups.owners()]).tolist()
    assert alike.sizes.tolist() == np.unique([groups.owners(), *columns], axis=1, return_counts=True)[1].tolist()


@pytest.mark.parametrize("kind", ["int8", "int64", "large and close", "across the sign bit", "zeros of both signs"])
def test_numbering_distinct_values(blocks, kind):
    groups = Segments(np.array([0, 0, 200, 200, 500]))
    pairs = list(zip(groups.owners(), (-value for value in SCORES[kind].tolist()), strict=True))
    numbers, of_groups = arranging.number_distinct(SCORES[kind], groups)
    distinct = sorted(set(pairs))
    assert numbers.tolist() == list(map(distinct.index, pairs))
    assert of_groups.owners().tolist() == [group for group, _ in distinct]


@pytest.mark.parametrize("sizes", [[0, 3, 0, 600, 1, 40, 0], [700], [4, 4, 4]])
def test_segment_arithmetic_on_several_arrays(blocks, sizes):
    groups = Segments.of_sizes(np.array(sizes))
    values = RNG.integers(9, size=(3, groups.length)).astype(float)
    parts = np.split(values, groups.ends[:-1], axis=1)
    assert (groups.gram(values) == np.stack([part @ part.T for part in parts], axis=2)).all()
    assert (groups.earlier(values) == np.hstack([part.cumsum(axis=1) - part for part in parts])).all()
    assert (
        groups.later(values) == np.hstack([part.sum(axis=1)[:, None] - part.cumsum(axis=1) for part in parts])
    ).all()


def test_after_an_error_the_other_threads_stop_within_their_item(monkeypatch):
    monkeypatch.setattr(parallel, "_polars_threads", lambda: 2)
    has_begun, has_ended, steps = threading.Event(), threading.Event(), []

    def work(item):
        if item == "fails":
            has_begun.wait(30)
            raise ZeroDivisionError
        try:
            parallel.each(lambda step: (steps.append(step), has_begun.set(), time.sleep(0.001)), range(20_000))
        finally:
            has_ended.set()

    with pytest.raises(ZeroDivisionError):
        parallel.each(work, ["fails", "is long"])
    assert has_ended.wait(60)
    assert len(steps) < 20_000
