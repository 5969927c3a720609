"""`slices`."""

from datetime import date, datetime

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from pytest import approx

from conftest import to_pandas
from rocframe import RocError
from rocframe.frames.features import Feature
from rocframe.inference import halving

FEATURES = ["age", "x", "site", "flag"]
PLANTED = (pl.col("age") >= 65) & (pl.col("site") == "c")


def cohort(bad=PLANTED, n=12_000, seed=0, **more):
    """The score is noise where `bad` holds."""
    rng = np.random.default_rng(seed)
    frame = pl.DataFrame(
        {
            "y": rng.random(n) < 0.3,
            "noise": rng.normal(size=n),
            "age": rng.integers(18, 90, n),
            "x": rng.normal(size=n),
            "site": rng.choice(list("abcd"), n),
            "flag": rng.random(n) < 0.5,
            "part": rng.integers(2, size=n),
            "w": rng.lognormal(0, 0.4, n),
            "k": rng.integers(0, 4, n),
            "unit": rng.integers(n // 4, size=n),
        }
    ).with_columns(**more)
    return frame.with_columns(bad=bad.fill_null(False)).with_columns(
        s=pl.col("noise") + 1.8 * (pl.col("y") & ~pl.col("bad"))
    )


def overlap(frame, rule):
    inside = pl.sql_expr(rule).fill_null(False)
    return frame.select((inside & pl.col("bad")).sum() / (inside | pl.col("bad")).sum()).item()


@pytest.mark.parametrize(
    ("bad", "depth"),
    [
        (PLANTED, 2),
        (pl.col("x") > 1.5, 2),
        (pl.col("age").is_between(40, 49), 2),
        (pl.col("gappy").is_null() & pl.col("flag"), 2),
        ((pl.col("x") < 0) & (pl.col("age") < 45) & pl.col("flag"), 3),
    ],
)
def test_a_planted_slice_comes_first_and_is_the_only_finding(bad, depth):
    frame = cohort(bad, gappy=pl.when(pl.col("unit") % 6 > 0).then("w"))
    result = frame.roc.slices("y", "s", [*FEATURES, "gappy"], depth=depth)
    assert overlap(frame, result["rule"][0]) > 0.8
    assert result["estimate"].is_sorted()
    assert result["note"].is_null().to_list() == [True] + [False] * (len(result) - 1)


def test_two_planted_slices_are_both_found():
    frame = cohort(PLANTED | ((pl.col("age") < 40) & (pl.col("site") == "a")), 30_000)
    found = frame.roc.slices("y", "s", FEATURES).filter(pl.col("p_adjusted") < 0.05)
    assert len(found) == 2
    assert overlap(frame, " OR ".join(f"({each})" for each in found["rule"])) > 0.9


@pytest.mark.parametrize(
    "options",
    [
        {"metric": "gini"},
        {"metric": "ks"},
        {"metric": "average_precision"},
        {"metric": "brier"},
        {"metric": "calibration_slope"},
        {"metric": "sensitivity", "threshold": 0.4},
        {"metric": "sensitivity", "fpr": 0.1},
        {"metric": "partial_auc", "fpr": (0, 0.3)},
        {"weights": "w", "cluster": "unit"},
        {"time": "w", "horizon": 1.2},
    ],
    ids=str,
)
def test_other_metrics_and_designs_find_it_too(options):
    frame = cohort(n=30_000).with_columns(p=1 / (1 + (2.47 - 1.8 * pl.col("s")).exp()))
    row = frame.roc.slices("y", "p", FEATURES, **options).row(0, named=True)
    assert overlap(frame, row["rule"]) > 0.7
    assert row["p_adjusted"] < 0.001


def test_every_figure_comes_from_the_held_out_half(monkeypatch):
    frame, halves = cohort(), []
    first_half = halving.first_half
    monkeypatch.setattr(halving, "first_half", lambda *given: halves.append(first_half(*given)) or halves[-1])
    for design in ({}, {"weights": "w", "cluster": "unit"}):
        row = frame.roc.slices("y", "s", FEATURES, **design).row(0, named=True)
        held, searched = frame.filter(halves[-1] == 0), frame.filter(halves[-1] == 1)
        inside = pl.sql_expr(row["rule"])
        expected = held.roc.subgroups("y", "s", inside, **design).row(2, named=True)
        shared = [name for name in row if name in expected and name not in ("p_adjusted", "note")]
        assert [row[name] for name in shared] == approx([expected[name] for name in shared])
        weight = pl.col("w") if design else pl.col("w") * 0 + 1
        assert row["share"] == approx(held.select((inside * weight).sum() / weight.sum()).item())
        if design:
            assert not set(held["unit"]) & set(searched["unit"])
        else:
            assert searched["y"].sum() == frame["y"].sum() // 2


def test_censored_rows_are_counted_as_subgroups_counts_them():
    frame, timing = cohort(), {"time": "w", "horizon": 1.2}
    row = frame.roc.slices("y", "s", FEATURES, **timing).row(0, named=True)
    whole = frame.roc.subgroups("y", "s", pl.sql_expr(row["rule"]), **timing).row(2, named=True)
    counts = ("n_pos", "n_neg", "n_censored")
    assert [2 * row[name] for name in counts] == approx([whole[name] for name in counts], rel=0.2)


def test_groups_equal_filtering_in_any_order_on_every_kind_of_frame(roc):
    frame = cohort(n=4000).with_columns(pl.col("s").round(0), s2="noise")
    parts = [frame.filter(part=each).roc.slices("y", ["s", "s2"], FEATURES) for each in (0, 1)]
    result = roc(frame.sample(fraction=1, shuffle=True, seed=1)).slices("y", ["s", "s2"], FEATURES, by="part")
    assert_frame_equal(result.drop("part"), pl.concat(parts), check_dtypes=False)
    assert roc(frame.clear()).slices("y", "s", FEATURES).columns == parts[0].columns


def test_counts_repeat_rows():
    frame = cohort(n=4000).with_columns(pl.col("s").round(0))
    repeated = frame[np.repeat(np.arange(4000), frame["k"])].roc.slices("y", "s", FEATURES)
    assert_frame_equal(frame.roc.slices("y", "s", FEATURES, counts="k"), repeated)


def test_designs_work_or_are_refused():
    frame = cohort().with_columns(fold=pl.col("unit") % 3)
    for design in ({"fold": "fold"}, {"strata": "fold", "cluster": "unit"}, {"strata": "fold"}):
        row = frame.roc.design(**design).slices("y", "s", FEATURES).row(0, named=True)
        assert overlap(frame, row["rule"]) > 0.8
        assert row["ci_low"] < 0.5 < row["ci_high"] < 0.62
    with pytest.raises(RocError, match="filter the frame to one imputation"):
        frame.roc.design(imputation="part").slices("y", "s", FEATURES)


def odd_columns():
    rng, n = np.random.default_rng(3), 600
    texts = ["O'Brien", 'say "hi"', "a\\", "x' OR '1'='1", "50%", "", " ", "北京", "a\nb", "--", "NULL", None]
    amounts = np.where(rng.random(n) < 0.4, 0, rng.lognormal(size=n))
    return pl.DataFrame(
        {
            'a "quoted" name': rng.choice(np.array(texts, object), n).tolist(),
            "select": pl.Series(rng.choice(["lo'w", "mid", "high"], n), dtype=pl.Enum(["lo'w", "mid", "high"])),
            "a.b": pl.Series(rng.choice(["u", "v"], n), dtype=pl.Categorical),
            "flag": rng.choice(np.array([True, False, None]), n).tolist(),
            "nan": pl.Series(rng.choice([np.nan, np.inf, -np.inf, 0.1, -0.25, 3], n)).scatter([0, 1], None),
            "single": pl.Series(rng.choice([0.1, 0.7, 0.3, 0.6], n), dtype=pl.Float32),
            "close": 0.1 + rng.integers(3, size=n) * 2.0**-56,
            "tiny": rng.normal(size=n) * 1e-9,
            "amount": amounts,
            "typed": [f" {each:.2f}" for each in amounts[:-1]] + [""],
            "large": 2**60 + rng.integers(5, size=n),
            "byte": pl.Series(rng.choice([-128, 0, 127], n), dtype=pl.Int8),
            "whole": rng.choice([1.0, 2.0, 5.0], n),
            "day": pl.date_range(date(2023, 1, 1), date(2025, 1, 1), eager=True).head(n),
            "moment": pl.datetime_range(datetime(2024, 1, 1), datetime(2024, 2, 1), "1h", eager=True).head(n),
        }
    )


@pytest.mark.parametrize("engine", ["polars", "duckdb"])
@pytest.mark.parametrize("name", odd_columns().columns)
def test_a_rule_selects_exactly_the_rows_of_its_condition(name, engine):
    frame = odd_columns()
    binned = Feature.read(frame[name]).binned(None)
    codes, count = binned.coded.codes, binned.coded.n_values
    runs = [(each, each) for each in range(count + 1)]
    runs += [(0, count // 2), (count // 2, count - 1), (0, count - 1)] * binned.coded.is_ordered
    rules = [binned.written(*run)[1] for run in runs]
    if engine == "polars":
        found = frame.select(
            pl.sql_expr(rule).fill_null(False).alias(str(place)) for place, rule in enumerate(rules)
        ).rows()
    else:
        duckdb, _ = pytest.importorskip("duckdb"), pytest.importorskip("pyarrow")
        found = duckdb.sql(f"SELECT {', '.join(f'coalesce({rule}, false)' for rule in rules)} FROM frame").fetchall()
    for (low, high), rule, inside in zip(runs, rules, np.transpose(found), strict=True):
        assert (inside == ((codes >= low) & (codes <= high))).all(), rule


def test_rules_are_written_in_round_numbers():
    frame = cohort(n=30_000)
    row = to_pandas(frame).roc.slices("y", "s", FEATURES).iloc[0]
    assert (row["slice"], row["rule"]) == ("age ≥ 65 and site = c", '"age" >= 65 AND "site" = \'c\'')


def test_an_id_does_not_blow_up_the_search():
    frame = cohort(id="id " + pl.int_range(pl.len()).cast(pl.String), code=pl.col("unit").cast(pl.String))
    assert overlap(frame, frame.roc.slices("y", "s", [*FEATURES, "id", "code"])["rule"][0]) > 0.8
    assert frame.roc.slices("y", "s", "id").is_empty()


def test_limits_on_the_result():
    frame = cohort()
    assert len(frame.roc.slices("y", "s", FEATURES, limit=1)) == 1
    assert " and " not in "".join(frame.roc.slices("y", "s", FEATURES, depth=1)["slice"])
    assert (
        frame.roc.slices("y", "s", FEATURES, min_rows=1000).select((pl.col("n_pos") + pl.col("n_neg")).min()).item()
        >= 1000
    )
    assert frame.head(3).roc.slices("y", "s", FEATURES).is_empty()


@pytest.mark.parametrize(
    ("features", "options", "message"),
    [
        ("age", {"depth": 5}, "from 1 to 4"),
        ([], {}, "from 1 to 500"),
        (["age", "y"], {}, "has the outcome 'y'"),
        (pl.duration(days="age"), {}, "a rule cannot be written"),
        ("age", {"metric": "ici"}, "cannot use the metric 'ici'"),
        ("age", {"metric": "ppv", "top": 100}, "Pass the share"),
    ],
)
def test_bad_arguments_are_explained(features, options, message):
    with pytest.raises(RocError, match=message):
        cohort(n=100).roc.slices("y", "s", features, **options)
