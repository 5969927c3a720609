"""One grid of calls, whose answers on every kind of input and engine must be those on a polars frame."""

import gc
import os
import shutil
import sys
from datetime import datetime
from decimal import Decimal
from itertools import pairwise
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest
from oracles import assert_same

import rocframe
from rocframe import RocError

pa = pytest.importorskip("pyarrow", reason="Tables and clusters need pyarrow, and the suite also runs without that")
pytestmark = pytest.mark.filterwarnings("ignore:Part of the result")

ZONE = "Asia/Tokyo"
CUTS = (0, 0, 1, 30, 30, 600)
"""Of the rows, which are sorted by class: partitions that are empty, that have one row, and that have most."""


def awkward():
    rng, n = np.random.default_rng(0), 600
    risk = rng.beta(2, 3, n)
    other = np.clip(risk + rng.normal(0, 0.15, n), 0.01, 0.99)

    def with_gaps(values, gap=None):
        return [gap if rng.random() < 0.04 else each for each in values]

    days = [datetime(2024, 1 + each // 28, 1 + each % 28, 1, tzinfo=ZoneInfo(ZONE)) for each in range(84)]
    columns = {
        "y": with_gaps((rng.random(n) < risk).astype(int).tolist()),
        "s": with_gaps(with_gaps(risk.tolist()), float("nan")),
        "t": with_gaps([Decimal(f"{each:.2f}") for each in other]),
        "zero": np.where(other > 0.6, 1.0, rng.choice([0.0, -0.0], n)),
        "big": with_gaps((2**62 + (other * 50).astype(int)).tolist()),
        "site": with_gaps(rng.choice(list("abcd"), n, p=[0.6, 0.2, 0.15, 0.05]).tolist()),
        "sex": rng.random(n) < 0.5,
        "age": with_gaps(rng.normal(60, 10, n).tolist()),
        "wave": [days[each] for each in rng.choice([0, 40], n)],
        "day": [days[each] for each in rng.integers(84, size=n)],
        "fee": [Decimal(each) for each in rng.choice(["1.50", "10.25"], n)],
        "patient": with_gaps([f"p{each}" for each in rng.integers(150, size=n)]),
        "w": rng.gamma(2, 1, n) * (rng.random(n) > 0.03) * np.where(risk < 0.3, 5, 1),
        "k": rng.integers(4, size=n),
    }
    return pl.DataFrame(columns).sort("y")


FRAME = awkward()
BOTH = ["s", "t"]
MONTHS = {"over": "day", "every": "1mo", "reference": "2024-01-01"}
DESIGNS = {
    "plain": {},
    "weights": {"by": "wave", "weights": "w"},
    "clusters": {"by": "fee", "cluster": "patient", "counts": "k"},
}
CALLS = {
    "auc": ("auc", {"score": ["s", "zero", "big"]}),
    "partial auc": ("partial_auc", {"score": "zero", "fpr": (0, 0.4)}),
    "average precision": ("average_precision", {"score": "t", "direction": "lower"}),
    "curve": ("curve", {"score": "big"}),
    "cutoff": ("cutoff", {"score": "s", "min_sensitivity": 0.8}),
    "metrics": ("metrics", {"score": "s", "threshold": [0.3, 0.5]}),
    "metrics at a rate": ("metrics", {"score": "t", "fpr": 0.2}),
    "band": ("curve_band", {"score": "s", "fpr": [0.1, 0.5]}),
    "calibration at a prevalence": ("calibration", {"score": "t", "bins": 3, "prevalence": 0.1}),
    "ratio at a prevalence": ("compare", {"score": BOTH, "metric": "brier", "prevalence": 0.1, "contrast": "ratio"}),
    "dca": ("dca", {"score": BOTH}),
    "summary": ("summary", {"score": "s"}),
    "gains": ("gains", {"score": ["s", "zero"]}),
    "distribution": ("distribution", {"score": "t"}),
    "smooth calibration": ("calibration", {"score": "s"}),
    "binned calibration": ("calibration", {"score": "t", "bins": 5}),
    "isotonic calibration": ("calibration", {"score": "t", "method": "isotonic"}),
    "compare": ("compare", {"score": ["s", "zero", "t"]}),
    "compare at a rate": ("compare", {"score": BOTH, "metric": ["sensitivity", "brier"], "top": 0.3}),
    "compare over sites": ("compare", {"score": BOTH, "over": "site"}),
    "pooled": ("pooled", {"score": "s", "over": "site", "method": "rows"}),
    "pooled by positives": ("pooled", {"score": "s", "over": "site", "method": "positives"}),
    "random effects": ("pooled", {"score": "t", "over": "site", "method": "random_effects"}),
    "subgroups": ("subgroups", {"score": "s", "variables": ["site", "age"], "bins": {"age": 3}}),
    "subgroups at a rate": (
        "subgroups",
        {"score": "t", "variables": "site", "metric": "ppv", "tpr": 0.8, "reference": {"site": "a"}},
    ),
    "fairness": ("fairness", {"score": "s", "variables": [("sex", "age")], "bins": {"age": [0, 60, 200]}, "fpr": 0.3}),
    "backtest": ("backtest", {"score": "t", "bins": 4}),
    "backtest of grades": ("backtest", {"score": "s", "grade": "site"}),
    "stability": ("stability", {"columns": ["s", "zero", "site", "sex", "t"], **MONTHS, "bins": {"t": [0, 0.5, 1]}}),
    "monitor": ("monitor", {"score": "s", **MONTHS}),
}


def as_arrays(names, columns):
    return columns(names) if isinstance(names, str) else type(names)(as_arrays(each, columns) for each in names)


def answer(roc, name, design, columns=None):
    verb, options = CALLS[name]
    options = ({} if verb == "stability" else {"truth": "y"}) | options | DESIGNS[design]
    for role in ("truth", "score", "by", "weights", "counts", "cluster", "over", "variables", "grade", "columns"):
        if columns and role in options:
            options[role] = as_arrays(options[role], columns)
    return getattr(roc, verb)(**options, missing="drop")


def assert_as_in_memory(roc, name, design, columns=None):
    found, expected = answer(roc, name, design, columns), answer(FRAME.roc, name, design)
    found = pl.from_pandas(found) if isinstance(found, pd.DataFrame) else found
    for key in {"wave", "fee", "day"} & set(expected.columns):
        assert found[key].to_list() == expected[key].to_list()
        assert getattr(found[key].dtype, "time_zone", ZONE) == ZONE
        found, expected = found.drop(key), expected.drop(key)
    assert_same(found, expected, 1e-8)


def parts():
    return [FRAME[start:end].to_arrow() for start, end in pairwise(CUTS)]


@pytest.fixture(scope="module", params=["arrays", "arrow", "duckdb", "ibis"])
def table(request):
    whole = pa.concat_tables(parts())
    if request.param == "duckdb":
        connection = pytest.importorskip("duckdb").connect()
        connection.execute(f"set TimeZone = '{ZONE}'")
        return rocframe.Roc(connection.from_arrow(whole)), None
    if request.param == "ibis":
        return rocframe.Roc(pytest.importorskip("ibis").memtable(whole)), None
    return (rocframe.roc, FRAME.get_column) if request.param == "arrays" else (rocframe.Roc(whole), None)


@pytest.mark.parametrize(("number", "name"), list(enumerate(CALLS)))
def test_tables(table, number, name):
    roc, columns = table
    assert_as_in_memory(roc, name, list(DESIGNS)[number % 3], columns)


def on_dask(read=lambda part: part):
    frames = [each.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get) for each in parts()]
    dd = pytest.importorskip("dask.dataframe")
    with sys.modules["dask"].config.set({"dataframe.convert-string": False}):
        return rocframe.Roc(dd.from_map(read, frames, meta=frames[-1].iloc[:0], enforce_metadata=False))


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("name", CALLS)
def test_dask(name, design):
    assert_as_in_memory(on_dask(), name, design)


@pytest.mark.parametrize("name", ["gains", "compare"])
def test_a_score_with_more_rows_than_a_range_holds(monkeypatch, name):
    roc, ranges = on_dask(), pytest.importorskip("rocframe.engines.distributed.ranges")
    unpack, sizes = ranges.unpack, []

    def measured(parcels, *others):
        sizes.append(sum(len(each["score"]) for each in parcels))
        return unpack(parcels, *others)

    monkeypatch.setattr(ranges, "RANGE_ROWS", 100)
    monkeypatch.setattr(ranges, "unpack", measured)
    for design in DESIGNS:
        assert_as_in_memory(roc, name, design)
    assert max(sizes) <= 2 * (100 + 1)  # a tie that holds one boundary stays whole, and boundaries are rounded


def assert_same_report(roc, score, **options):
    found, expected = (each.report("y", score, missing="drop", **options) for each in (roc, FRAME.to_pandas().roc))
    assert list(found.tables) == list(expected.tables)
    for name, table in expected.tables.items():
        assert_same(pl.from_pandas(found.tables[name]), pl.from_pandas(table), 1e-6)
    assert found.text == expected.text
    assert list(found.charts) == list(expected.charts)


@pytest.mark.parametrize(
    ("score", "options"),
    [
        (["s", "t"], {"subgroups": "age", "over": "site", "min_rows": 30, "threshold": 0.4}),
        ("t", {"over": "day", "every": "1mo", "counts": "k", "sections": ["monitoring", "lift"]}),
        ("t", {"weights": "w", "cluster": "patient", "sections": ["discrimination", "distribution"]}),
    ],
)
def test_a_report_reads_its_source_once(score, options):
    reads = []
    assert_same_report(on_dask(lambda part: reads.append(len(part)) or part), score, **options)
    assert sum(reads) == len(FRAME)


@pytest.fixture(scope="module")
def spark():
    """CI sets ROCFRAME_SPARK, so that the tests cannot be skipped there."""
    if not os.environ.get("ROCFRAME_SPARK"):
        pytest.importorskip("pyspark")
        if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
            pytest.skip("Spark needs Java")
    from pyspark.sql import SparkSession

    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.session.timeZone": ZONE,
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
        yield session
        session.stop()


@pytest.fixture(scope="module")
def on_spark(spark):
    """In the same partitions as on Dask, but for the first."""
    numbers = np.searchsorted(CUTS[2:], np.arange(len(FRAME)), "right")
    frame = spark.createDataFrame(FRAME.with_columns(part=numbers.astype("int32")).to_arrow())
    return frame.repartitionById(4, "part").localCheckpoint()


ON_SPARK = {
    **dict.fromkeys(["curve", "metrics at a rate", "distribution", "compare", "subgroups", "stability"], "plain"),
    **dict.fromkeys(["gains", "binned calibration", "pooled", "fairness", "backtest of grades"], "weights"),
    **dict.fromkeys(["auc"], "clusters"),
}
"""A part of the grid, since each pass costs Spark a third of a second and the engines share all other code."""
SPARK_WARNINGS = pytest.mark.filterwarnings(
    "ignore:PySpark does not yet", "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)


@SPARK_WARNINGS
@pytest.mark.parametrize(("name", "design"), ON_SPARK.items())
def test_spark(on_spark, name, design):
    assert_as_in_memory(rocframe.Roc(on_spark), name, design)


@SPARK_WARNINGS
def test_a_report_on_spark(on_spark):
    assert_same_report(rocframe.Roc(on_spark), "t", sections=["discrimination", "distribution"])


@SPARK_WARNINGS
def test_spark_gives_our_errors_and_leaves_nothing_cached(spark, on_spark):
    roc = rocframe.Roc(on_spark.withColumnRenamed("t", "new.`model`"))
    with pytest.raises(RocError, match=r"'site'.*text that is not a number"):
        roc.auc("y", "site")
    with pytest.raises(RocError, match=r"not available on Spark frames.*toPandas"):
        roc.auc("y", "s", ci="bootstrap")
    with pytest.raises(RocError, match="by="):
        rocframe.Roc(on_spark.groupBy("site"))
    assert len(rocframe.Roc(on_spark.filter("s > 2 and s < 3")).auc("y", "s")) == 0
    gc.collect()
    gc.disable()
    try:
        assert len(roc.compare("y", ["s", "new.`model`"], missing="drop")) == 1
        assert spark._jsparkSession.sharedState().cacheManager().isEmpty()
    finally:
        gc.enable()
