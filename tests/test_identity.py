"""Rows keep their identity, and do not give their outcomes away."""

import gc
import subprocess
import sys
import weakref

import numpy as np
import oracles
import pandas as pd
import polars as pl
import pytest
from charts import Picture
from oracles import TIMED, cohort, columns
from pytest import approx
from scipy import special

import rocframe
from conftest import to_pandas


@pytest.mark.parametrize("method", ["platt", "isotonic"])
@pytest.mark.parametrize("options", [{}, {"weights": "w", "by": "g"}, {"cluster": "unit"}, {"counts": "one"}, TIMED])
def test_changing_a_rows_outcome_leaves_its_risk_as_it_was(method, options):
    frame = cohort(1).with_columns(s=(pl.col("s") * 5).floor(), one=1)
    options = {"truth": "y", "score": "s", "method": method} | options
    before = frame.roc.recalibrate(**options)["s_calibrated"]
    for row in range(0, 240, 20):
        changed = frame.clone()
        changed[row, "y"], changed[row, "status"] = not frame["y"][row], int(frame["status"][row] != 1)
        changed[row, "time"], changed[row, "w"] = 1.0, 3.0
        assert changed.roc.recalibrate(**options)["s_calibrated"][row] == approx(before[row], abs=1e-9)


@pytest.mark.parametrize("y", [np.arange(197) % 2, np.arange(197) < 80, np.arange(197) % 5 == 0])
def test_a_constant_score_stays_uninformative(y):
    frame = pl.DataFrame({"y": y, "s": 0.5})
    results = (frame.roc.recalibrate("y", "s", seed=seed) for seed in range(20))
    aucs = [each.roc.auc("y", "s_calibrated")["auc"][0] for each in results]
    # Any fold with more positives leaves fewer to fit on, which costs about 0.07 at this size.
    assert 0.4 < np.mean(aucs) <= 0.5
    assert min(aucs) > 0.3


def test_the_risks_of_tied_rows_are_shared_by_both_classes():
    frame = cohort(2, n=2000).with_columns(s=(pl.col("s") * 5).floor())
    classes = frame.roc.recalibrate("y", "s").group_by("s", "s_calibrated").agg(pl.col("y").n_unique())
    assert classes["y"].to_list() == [2] * 25
    table = frame.group_by("s", "y").len().sort("s", "y").roc.recalibrate("y", "s", counts="len")
    assert table.n_unique(["s", "s_calibrated"]) == 5


@pytest.mark.parametrize("fits_apart", [False, True])
@pytest.mark.parametrize("index", ["shuffled", "repeated", "two levels"])
def test_recalibrated_rows_keep_their_index(index, fits_apart):
    frame = to_pandas(cohort(3)).sample(frac=1, random_state=0)
    frame = {"shuffled": frame, "repeated": frame.set_index("unit"), "two levels": frame.set_index(["g", "k"])}[index]
    result = frame.roc.recalibrate("y", "s", fit_on=frame if fits_apart else None)
    pd.testing.assert_frame_equal(result.drop(columns="s_calibrated"), frame)
    assert frame.assign(p=result["s_calibrated"])[["s", "p"]].corr().iloc[0, 1] > 0.9


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize("extreme", [1e9, 1e24, 1e300])
def test_platt_scaling_with_an_extreme_score(extreme, direction):
    y, s = columns(cohort(4), "y", "s")
    train = pl.DataFrame({"y": np.append(y, True), "s": [*(10 * s), extreme], "wrong": np.append(y, False)})
    batch, design = train.head(240), np.column_stack([np.ones(240), s])
    got = batch.roc.recalibrate("y", "s", fit_on=train, direction=direction)["s_calibrated"]
    assert got.to_list() == approx(special.expit(design @ oracles.logistic(y, np.ones(240), design)))
    # A negative that far up leaves no room for a slope.
    got = batch.roc.recalibrate("wrong", "s", fit_on=train, direction=direction)["s_calibrated"]
    assert got.to_list() == approx([y.mean()] * 240, abs=1e-5)
    assert train.roc.recalibrate("y", "s")["s_calibrated"].null_count() == 0


@pytest.mark.parametrize(("spread", "gap"), [(5, 1), (15, 1), (12, 3), (10, 6), (60, 2)])
def test_platt_scaling_of_scores_that_span_many_magnitudes(spread, gap):
    rng = np.random.default_rng(0)
    y = rng.random(2000) < 0.4
    s = np.exp(spread * (rng.normal(size=2000) + gap * (y - 0.5)))
    frame = pl.DataFrame({"y": y, "s": s})
    p = frame.roc.recalibrate("y", "s", fit_on=frame)["s_calibrated"].to_numpy()
    # At the maximum of the likelihood, the residuals sum to 0, also when weighted by the scores.
    assert abs((y - p).sum()) < 1e-4
    assert abs((y - p) @ s) < 1e-4 * (np.abs(y - p) @ s)


@pytest.mark.parametrize("keys", ["g", ["g", "h"], ["g", "h", "model"]])
def test_keys_in_the_index_are_shown(tmp_path, keys):
    result = to_pandas(cohort(5)).roc.auc("y", "s", by=["g", "h"])
    indexed = result.set_index(keys)
    pd.testing.assert_frame_equal(rocframe.format_table(indexed), rocframe.format_table(result))
    pd.testing.assert_frame_equal(
        rocframe.format_table(result.set_index(keys, drop=False)), rocframe.format_table(result)
    )
    assert Picture(rocframe.plot.auc(indexed)).texts == Picture(rocframe.plot.auc(result)).texts
    for name, table in (("indexed", indexed), ("plain", result)):
        rocframe.Report(tables={"auc": table}).save(tmp_path / f"{name}.md")
    assert (tmp_path / "indexed.md").read_text() == (tmp_path / "plain.md").read_text()


def test_row_numbers_are_not_shown_but_unnamed_labels_are():
    result = to_pandas(cohort(5)).roc.auc("y", "s", by="g")
    assert rocframe.format_table(result[::-1]).columns[0] == "g"
    assert rocframe.format_table(result.set_index("g").rename_axis(None)).iloc[:, 0].tolist() == list("abc")


@pytest.mark.parametrize(
    "step",
    [
        lambda frame: frame.head(2),
        lambda frame: frame.slice(1, 2),
        lambda frame: frame.tail(1),
        lambda frame: frame.filter(pl.col("g") != "a"),
        lambda frame: frame.select(pl.nth(-1, 2)),
        lambda frame: frame.select(pl.len()),
    ],
)
@pytest.mark.parametrize(
    "call",
    [
        lambda frame: frame.roc.auc("y", "s", by="g"),
        lambda frame: rocframe.format_table(frame.roc.auc("y", "s", by="g")),
        lambda frame: frame.roc.recalibrate("y", "s"),
        lambda frame: frame.with_columns(auc=pl.col("s").roc.auc("y")),
        lambda frame: frame.with_columns(auc=pl.col("s").roc.auc("y").over("h")),
    ],
)
def test_later_steps_of_a_lazy_query_act_on_the_result(call, step):
    assert step(call(cohort(6).lazy())).collect().equals(step(call(cohort(6))))


@pytest.mark.parametrize("kind", [pl.DataFrame.clone, pl.DataFrame.lazy, to_pandas])
@pytest.mark.parametrize("verb", ["auc", "summary", "recalibrate", "check", "report"])
def test_a_frame_is_freed_when_its_last_name_goes(kind, verb):
    frame = kind(cohort(7))
    gc.disable()
    try:
        getattr(frame.roc, verb)("y", "s")
        watcher = weakref.ref(frame)
        del frame
        assert watcher() is None
    finally:
        gc.enable()


@pytest.mark.parametrize(
    ("verb", "options"),
    [
        ("curve", {"mark": "youden", "band": True, "n_boot": 20, "by": pl.col("h") > 0}),
        ("pr_curve", {"weights": "w"}),
        ("pooled", {"over": "g", "by": "h"}),
        ("summary", {}),
        ("cutoff", {}),
        ("dca", {}),
    ],
)
def test_a_chart_scans_a_lazy_frame_once(verb, options):
    rows = []
    watched = pl.col("s").map_batches(lambda column: rows.append(len(column)) or column, pl.Float64)
    lazy, eager = (
        getattr(each.roc.plot, verb)("y", pl.selectors.by_name("s", "t"), **options)
        for each in (cohort(8).lazy().with_columns(watched), cohort(8))
    )
    assert sum(rows) == 240
    assert Picture(lazy).texts == Picture(eager).texts


def test_joblib_tasks_of_a_script_as_the_manual_writes_them():
    code = """if True:
        import joblib, polars as pl, rocframe

        def importing(frame):
            import rocframe
            return frame.roc.auc("y", "s")["auc"][0]

        def wrapping(frame):
            return rocframe.Roc(frame).auc("y", "s")["auc"][0]

        frame = pl.DataFrame({"y": [1, 0, 1, 0], "s": [4, 3, 2, 1]})
        print(joblib.Parallel(2)(joblib.delayed(task)(frame) for task in (importing, wrapping)))
    """
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[0.75, 0.75]\n"
