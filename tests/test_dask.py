import os
import signal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from charts import Picture
from oracles import assert_same, cohort

from conftest import from_pandas, to_pandas
from rocframe import RocError, RocWarning
from rocframe.core import parallel

dd = pytest.importorskip("dask.dataframe", reason="Dask needs pyarrow, and the suite also runs without that")
distributed = pytest.importorskip("distributed")
pytest.importorskip("rocframe.dask")

pytestmark = pytest.mark.filterwarnings("ignore:Part of the result")

CALLS = {
    "auc": {},
    "partial_auc": {"fpr": (0, 0.33)},
    "average_precision": {},
    "curve": {"max_points": 25},
    "pr_curve": {},
    "cutoff": {"min_sensitivity": 0.8},
    "metrics": {"threshold": [0.3, 0.5]},
    "dca": {},
    "dca_range": {},
}


def partitioned(frame, *cuts):
    parts = [frame.iloc[start:end] for start, end in zip([0, *cuts], [*cuts, len(frame)], strict=True)]
    return dd.from_map(lambda part: part, parts, meta=frame.iloc[:0], enforce_metadata=False)


def assert_equal(spread, frame, verb, *args, **options):
    got, expected = (getattr(each.roc, verb)(*args, **options) for each in (spread, frame))
    assert_same(from_pandas(got), from_pandas(expected), 1e-12)


def awkward(ties):
    """Sorted by class, with gaps, a null key, a constant score and labels as people type them."""
    frame = cohort(1, n=900, ties=ties).with_columns(
        pl.when(pl.col("unit") > 5).then("t"),
        pl.when(pl.col("g") != "c").then("g"),
        constant=0.5,
        label=pl.when(pl.col("unit") < 3)
        .then(pl.lit("?"))
        .when("y")
        .then(pl.lit(" Case"))
        .otherwise(pl.lit("control")),
    )
    return to_pandas(frame.sort("y"))


@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.parametrize("options", [{}, {"by": ["g", "h"], "weights": "w"}, {"by": "g", "counts": "k"}])
@pytest.mark.parametrize("verb", CALLS)
def test_results_equal_those_in_memory(verb, options, ties):
    frame = awkward(ties)
    options = options | CALLS[verb] | {"positive": "case", "negative": "control", "missing": "drop"}
    assert_equal(partitioned(frame, 0, 1, 300, 300, 700), frame, verb, "label", ["s", "t", "constant"], **options)


def test_other_types_and_directions():
    frame = awkward(False)
    frame = frame.assign(
        big=2**62 + (frame["s"] * 1e4).astype(int),
        single=frame["s"].astype("float32") - 0.5,
        grade=pd.cut(frame["s"], [0, 0.2, 0.5, 1]),
        key=pd.Categorical(frame["class"], ["z", "x", "y"]),
        tiny=frame["w"] * 1e-200,
    )
    for score in ("big", "single", "grade"):
        assert_equal(partitioned(frame, 450), frame, "curve", "y", score, direction="lower", by="key")
    assert_equal(partitioned(frame, 2, 450), frame, "auc", "y", "s", weights="tiny")


def from_files(folder, *parts):
    for number, part in enumerate(parts):
        (part.to_parquet if isinstance(part, pd.DataFrame) else part.write_parquet)(folder / f"{number}.parquet")
    return dd.read_parquet(folder)


@pytest.mark.parametrize("dtype", [pl.Int64, pl.UInt8, pl.Boolean])
@pytest.mark.parametrize("verb", ["auc", "curve", "cutoff", "metrics"])
def test_whole_scores_with_a_null_in_one_file(tmp_path, verb, dtype):
    points = pl.col("s") < 0.5 if dtype == pl.Boolean else 100 - 100 * pl.col("s")
    frame = cohort(3).select("y", s=pl.when(pl.int_range(pl.len()) != 200).then(points).cast(dtype))
    options = CALLS[verb] | {"direction": "lower", "missing": "drop"} | ({"threshold": 1} if verb == "metrics" else {})
    spread = from_files(tmp_path, frame[:120], frame[120:])
    assert_same(
        from_pandas(getattr(spread.roc, verb)("y", "s", **options)), getattr(frame.roc, verb)("y", "s", **options)
    )


@pytest.mark.parametrize("verb", ["curve", "pr_curve", "cutoff"])
def test_ordered_grades_from_files(tmp_path, verb):
    frame = to_pandas(cohort(3).select("y", "s"))
    frame["s"] = pd.cut(frame["s"], [0, 0.3, 0.6, 1], labels=["low", "middle", "high"])
    got = getattr(from_files(tmp_path, frame[:120], frame[120:]).roc, verb)("y", "s")
    pd.testing.assert_frame_equal(got, getattr(frame.roc, verb)("y", "s"))


def stored_as(*parts):
    return dd.from_map(lambda part: part, parts, meta=parts[0].iloc[:0], enforce_metadata=False)


def moments(numbers):
    return pd.to_datetime(numbers, unit="D", utc=True).dt.tz_convert("Asia/Tokyo").dt.as_unit("ns")


def grades(numbers):
    return numbers.astype(pd.CategoricalDtype(sorted(set(numbers)), ordered=True))


@pytest.mark.parametrize(
    ("whole", "other"),
    [
        (lambda x: x, lambda x: x.astype("uint8")),
        (lambda x: x, lambda x: x.astype(str)),
        (lambda x: x, lambda x: x.astype(float).astype("category")),
        (moments, lambda x: moments(x).dt.tz_convert("UTC").dt.as_unit("s")),
        (
            lambda x: pd.to_timedelta(x, unit="D").dt.as_unit("us"),
            lambda x: pd.to_timedelta(x, unit="D").dt.as_unit("s"),
        ),
        (grades, grades),
        (grades, lambda x: x.astype(float)),
    ],
)
def test_partitions_that_store_a_score_differently(whole, other):
    frame = to_pandas(cohort(3).select("y", s=(pl.col("s") * 6).cast(int)).sort("s"))
    first, second = frame[frame.index % 2 == 0], frame[(frame.index % 2 == 1) & (frame["s"] > 1)]
    frame = pd.concat([first, second])
    nothing = first[:3].assign(s=None)
    spread = stored_as(first.assign(s=whole(first["s"])), nothing, second.assign(s=other(second["s"])))
    got = spread.roc.curve("y", "s", direction="lower", missing="drop")
    expected = frame.assign(s=whole(frame["s"])).roc.curve("y", "s", direction="lower")
    assert got["threshold"][1:].tolist() == expected["threshold"][1:].tolist()
    pd.testing.assert_frame_equal(got.drop(columns="threshold"), expected.drop(columns="threshold"))


@pytest.mark.parametrize(
    ("whole", "other"),
    [
        (lambda x: x, lambda x: x.astype(float)),
        (lambda x: x, lambda x: x.astype(str)),
        (lambda x: x > 0, lambda x: (x > 0).astype(object)),
        (moments, lambda x: moments(x).dt.tz_convert("UTC").dt.as_unit("s")),
    ],
)
def test_partitions_that_store_a_key_differently(whole, other):
    frame = to_pandas(cohort(3))
    first, second = frame[:100], frame[100:]
    got = stored_as(first.assign(h=whole(first["h"])), second.assign(h=other(second["h"]))).roc.auc("y", "s", by="h")
    assert_same(from_pandas(got.drop(columns="h")), cohort(3).roc.auc("y", "s", by="h").drop("h"))


@pytest.mark.parametrize("ordered", [False, True])
def test_categories_that_each_partition_knows_in_part(ordered):
    frame = to_pandas(cohort(3).with_columns(label=pl.col("y").cast(int)))
    frame["g"] = pd.Categorical(frame["g"], ["c", "a", "b"], ordered=ordered)
    parts = [frame[frame["g"] != key].iloc[half::2] for half, key in enumerate("bc")]
    stored = [part.assign(g=part["g"].cat.remove_unused_categories()) for part in parts]
    stored[1]["label"] = stored[1]["label"].astype(float).astype(str)
    got = stored_as(*stored).roc.auc("label", "s", by="g")
    pd.testing.assert_frame_equal(got, pd.concat(parts).roc.auc("label", "s", by="g"))


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        (grades(pd.Series([1, 3])), grades(pd.Series([2, 3])), "no single order"),
        (grades(pd.Series([1, 3])), pd.Series([2, 3]), "has '2', but"),
        (moments(pd.Series([1, 2])), moments(pd.Series([1, 2])).dt.tz_localize(None), "cannot be compared"),
        (moments(pd.Series([1, 2])), pd.Series([1, 2]), "cannot be compared"),
    ],
)
def test_partitions_that_share_no_meaning(first, second, message):
    with pytest.raises(RocError, match=f"'s'.*{message}"):
        stored_as(*(pd.DataFrame({"y": [0, 1], "s": each}) for each in (first, second))).roc.auc("y", "s")


def test_spellings_and_gaps_are_seen_across_partitions():
    frame = pd.DataFrame({"y": ["250.0", "401", "250.00", "401"], "s": [3, 2, 1, 0], "g": ["a", "a", "A", "A"]})
    result = partitioned(frame, 2).roc.auc("y", "s", positive="250.0", negative=["250.00", "401"])
    assert result[["n_pos", "n_neg"]].to_numpy().tolist() == [[1, 3]]
    with pytest.warns(RocWarning, match="'A', 'a' in 'g'"):
        partitioned(frame.assign(y=[0, 1, 0, 1]), 2).roc.auc("y", "s", by="g")
    with pytest.raises(RocError, match="missing in 2 rows of 'y'"):
        partitioned(frame.assign(y=[0, None, 1, None]), 2).roc.auc("y", "s", missing="raise")


def test_no_rows_and_a_score_with_no_values():
    frame = awkward(False).assign(nothing=np.nan)
    assert_equal(partitioned(frame.iloc[:0]), frame.iloc[:0], "auc", "y", "s", by="g")
    assert_equal(partitioned(frame, 5), frame, "auc", "y", "nothing", missing="drop")
    half = frame.assign(s=frame["s"].where(frame.index >= 400))
    assert_equal(partitioned(half, 400), half, "auc", "y", "s", missing="drop")


def test_labels_and_missing_rows_are_judged_over_all_partitions():
    frame = awkward(False)
    with pytest.warns(RocWarning, match=f"{frame['t'].isna().sum()} rows of 't'") as caught:
        partitioned(frame, 300, 600).roc.auc("y", "t")
    assert [each.filename for each in caught] == [__file__]
    three = pd.DataFrame({"y": [0, 1, -1, 1], "s": [1, 2, 3, 4]})
    with pytest.raises(RocError, match="3 labels"):
        partitioned(three, 2).roc.auc("y", "s")
    with pytest.raises(RocError, match="from 1 to 199"):
        partitioned(frame, 300).roc.dca("y", "time")


@pytest.mark.parametrize(
    ("verb", "options"),
    [
        ("auc", {"ci": "bootstrap"}),
        ("auc", {"time": "time", "horizon": 3}),
        ("recalibrate", {}),
        ("check", {}),
        ("slices", {"features": "g"}),
        ("compare", {"by": "model", "id": "unit"}),
        ("monitor", {"over": "g", "reference": awkward(False)}),
        ("report", {"features": "g"}),
        ("report", {"time": "time", "horizon": 3}),
    ],
)
def test_what_is_not_covered_says_so_before_reading_any_row(verb, options):
    def unread(part):
        raise AssertionError

    frame = dd.from_map(unread, [0], meta=awkward(False).iloc[:0])
    with pytest.raises(RocError, match=r"not available on Dask frames.*compute\(\)"):
        getattr(frame.roc, verb)("y", "s", **options)


@pytest.mark.parametrize("verb", ["curve", "pr_curve", "auc", "dca"])
def test_charts(verb):
    frame = awkward(False)
    spread, whole = (
        Picture(getattr(each.roc.plot, verb)("y", "s", by="h")) for each in (partitioned(frame, 300), frame)
    )
    assert spread.texts == whole.texts


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
def test_on_a_cluster_that_loses_a_worker(tmp_path, monkeypatch):
    monkeypatch.setattr("rocframe.engines.distributed.dask._FEW_PARCELS", 0)
    frame = to_pandas(cohort(2, n=20_000, ties=False))
    calls = tmp_path / "calls"

    def fatal_once(part):
        """Kills its worker in the second pass over the rows, when the shuffle is under way."""
        with calls.open("a") as log:
            log.write("x")
            is_due = log.tell() == 14
        if is_due:
            os.kill(os.getpid(), signal.SIGKILL)
        return part

    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={
                "dashboard_address": "127.0.0.1:0"
            },  # it serves a page even so, on a port that may be taken
        ) as cluster,
        distributed.Client(cluster),
    ):
        spread = partitioned(frame, *range(2500, 20_000, 2500))
        assert_equal(
            spread.map_partitions(fatal_once, meta=frame.iloc[:0]), frame, "auc", "y", "s", by="g", weights="w"
        )
        assert len(calls.read_text()) > 16
        assert_equal(spread, frame, "average_precision", "y", "s")
        monkeypatch.undo()
        assert_equal(spread, frame, "compare", "y", ["s", "t"], cluster="unit")


@pytest.mark.parametrize("options", [{}, {"by": "h"}, {"weights": "w"}])
@pytest.mark.parametrize("verb", CALLS)
def test_ranges_of_several_blocks(monkeypatch, verb, options):
    monkeypatch.setattr(parallel, "BLOCK", 400)
    frame = to_pandas(cohort(2, n=1500, ties=False))
    assert_equal(partitioned(frame, 700), frame, verb, "y", "s", **CALLS[verb], **options)
