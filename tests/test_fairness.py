"""`fairness`, and intersections of variables."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from pytest import approx
from scipy import stats

from conftest import to_pandas
from rocframe import RocError
from rocframe.core.arrays import undefined_as_nan
from rocframe.inference import gaps


def people(n=3000, seed=0, shift=0.4):
    rng = np.random.default_rng(seed)
    race, y = rng.choice(list("abcd"), n, p=[0.4, 0.3, 0.2, 0.1]), rng.random(n) < 0.35
    return pl.DataFrame(
        {
            "y": y,
            "s": rng.normal(size=n) + y + shift * (race == "b"),
            "s2": rng.normal(size=n) + y,
            "race": race,
            "sex": rng.choice(["f", "m"], n),
            "age": rng.integers(18, 90, n),
            "site": rng.integers(2, size=n),
            "w": rng.lognormal(0, 0.5, n),
            "k": rng.integers(0, 4, n),
            "unit": rng.integers(n // 10, size=n),
        }
    )


@pytest.mark.parametrize("weights", [None, "w"])
def test_gaps_and_ratios_equal_fairlearns(weights):
    metrics = pytest.importorskip("fairlearn.metrics")
    from sklearn.metrics import precision_score

    frame = people()
    result = frame.roc.fairness("y", "s", ["race", ("race", "sex")], threshold=0.7, weights=weights)
    y, flagged, w = frame["y"].to_numpy(), frame["s"].to_numpy() >= 0.7, weights and frame["w"].to_numpy()
    for variable, levels in {"race": frame["race"], "race × sex": frame["race"] + " × " + frame["sex"]}.items():
        given = {"sensitive_features": levels.to_list()}
        expected = [
            [getattr(metrics, f"{name}_{way}")(y, flagged, sample_weight=w, **given) for way in ("difference", "ratio")]
            for name in ("demographic_parity", "equal_opportunity", "equalized_odds")
        ]
        ppv = metrics.MetricFrame(
            metrics=precision_score, y_true=y, y_pred=flagged, sample_params={"sample_weight": w}, **given
        )
        own = result.filter(variable=variable)
        assert own.select("gap", "ratio").to_numpy() == approx(np.array([*expected, [ppv.difference(), ppv.ratio()]]))
        assert own.select("level_lowest", "level_highest").row(3) == (ppv.by_group.idxmin(), ppv.by_group.idxmax())


@pytest.mark.parametrize("design", [{}, {"weights": "w"}, {"cluster": "unit"}, {"time": "w", "horizon": 1}])
def test_two_levels_have_the_test_of_subgroups(design):
    frame = people(600).with_columns(b=pl.col("race") == "b")
    result = frame.roc.fairness("y", "s", "b", threshold=0.7, **design).row(0, named=True)
    level = frame.roc.subgroups("y", "s", "b", metric="selection_rate", threshold=0.7, **design).row(1, named=True)
    expected = [-level["difference"], max(-level["difference_high"], 0), -level["difference_low"], level["p_value"]]
    assert [result[name] for name in ("gap", "ci_low", "ci_high", "p_value")] == approx(expected)
    assert (result["level_lowest"], result["level_highest"]) == ("false", "true")


@undefined_as_nan()
def test_the_tail_of_the_range_is_scipys():
    for count, z in ((2, 1.96), (3, 0.3), (5, 2.7), (40, 4.0), (200, 5.0)):
        expected = stats.studentized_range.sf(z * np.sqrt(2), count, np.inf)
        assert gaps._any_beyond(np.array([z]), np.array([[count]])) == approx(expected, rel=1e-6)
    assert gaps._any_beyond(np.array([12.0]), np.array([[2]])) == approx(2 * stats.norm.sf(12), rel=1e-6, abs=0)


def test_the_p_value_inverts_both_intervals_and_they_hold_the_estimates():
    frame = people(60_000, shift=0.5).with_columns(run=pl.int_range(pl.len()) % 200)
    result = frame.roc.fairness("y", "s", "race", threshold=0.7, by="run").drop_nulls("ratio")
    is_found = result["p_value"] < 0.05
    assert 0.1 < is_found.mean() < 0.9
    assert ((result["ci_low"] > 0) == is_found).all()
    assert ((result["ratio_high"] < 1) == is_found).all()
    assert result["gap"].is_between(result["ci_low"], result["ci_high"]).all()
    assert result["ratio"].is_between(result["ratio_low"], result["ratio_high"]).all()


@pytest.mark.parametrize("point", [{"fpr": 0.2}, {"tpr": 0.8}, {"top": 500}])
def test_an_operating_point_is_found_on_all_rows(point):
    frame = people()
    result = frame.roc.fairness("y", "s", "race", **point)
    threshold = frame.roc.subgroups("y", "s", "sex", metric="ppv", **point)["threshold"][0]
    assert result["threshold"].to_list() == [threshold] * 4
    fixed = frame.roc.fairness("y", "s", "race", threshold=threshold)
    assert_frame_equal(result.select(fixed.columns), fixed)
    assert_frame_equal(frame.roc.fairness("y", pl.col("s") >= threshold, "race"), fixed)
    assert_frame_equal(frame.roc.fairness("y", -pl.col("s"), "race", threshold=-threshold, direction="lower"), fixed)


@pytest.mark.parametrize("design", [{}, {"weights": "w", "cluster": "unit"}], ids=["plain", "clustered"])
def test_groups_equal_filtering_on_every_kind_of_frame(roc, design):
    frame = people().filter((pl.col("site") == 0) | (pl.col("race") != "d"))
    arguments, options = ("y", ["s", "s2"], ["race", ("sex", "age")]), {"fpr": 0.2, "bins": {"age": [18, 65, 90]}}
    parts = [frame.filter(site=each).roc.fairness(*arguments, **options, **design) for each in (0, 1)]
    result = roc(frame).fairness(*arguments, by="site", **options, **design)
    assert_frame_equal(result.drop("site"), pl.concat(parts), check_dtypes=False)
    assert roc(frame.clear()).fairness(*arguments, **options, **design).columns == parts[0].columns


def test_counts_repeat_rows(blocks):
    frame = people(400)
    repeated = frame[np.repeat(np.arange(400), frame["k"])].roc.fairness("y", "s", "race", threshold=0.7)
    assert_frame_equal(frame.roc.fairness("y", "s", "race", threshold=0.7, counts="k"), repeated)


def test_designs():
    frame, call = people(), lambda roc: roc.fairness("y", "s", "race", top=900)
    plain, twice = call(frame.roc), pl.concat([frame.with_columns(set=each) for each in (1, 2)])
    for role in ("repeat", "imputation"):
        found = call(twice.roc.design(**{role: "set"}))
        assert_frame_equal(*(each.drop("threshold") for each in (found, plain)), abs_tol=1e-3)
    differing = twice.with_columns(s=pl.col("s") + 0.3 * (pl.col("race") == "b") * (pl.col("set") * 2 - 3))
    width = pl.col("ci_high") - pl.col("ci_low")
    for design in (differing.roc.design(imputation="set"), frame.roc.design(fold="k")):
        assert call(design).select(width)[0, 0] > 1.2 * plain.select(width)[0, 0]
    surveyed = call(frame.roc.design(strata=pl.lit(1), cluster="unit"))
    assert surveyed["ci_high"].to_list() == approx(
        call(frame.roc.design(cluster="unit"))["ci_high"].to_list(), abs=0.005
    )


def test_what_is_undefined_is_left_out_with_a_note():
    frame = pl.DataFrame({"g": [*"aabbcc", None], "y": [1, 0, 1, 0, 0, 0, 1], "s": [1, 0, 0, 0, 0, 0, 1]})
    result = frame.roc.fairness("y", "s", "g", threshold=1)
    assert result["gap"].to_list() == [0.5, 1, 1, None]
    assert result["note"].str.contains("null level").all()
    assert "rate is undefined were left out" in result["note"][1]
    assert "fewer than two levels" in result["note"][3]
    for one in (pl.lit("a"), pl.lit(None, pl.String)):
        assert frame.roc.fairness("y", "s", one, threshold=1)["p_value"].null_count() == 4


@pytest.mark.parametrize(
    ("variables", "options", "message"),
    [
        ("race", {}, "fairness needs an operating point"),
        ("race", {"threshold": 0, "fpr": 0.1}, "set in one way"),
        ("race", {"threshold": 0, "ci": "bootstrap"}, "biased upward"),
        (pl.col("unit").cast(pl.String), {"threshold": 0}, "limit for fairness is 200"),
        ([("race", "sex"), ()], {"threshold": 0}, "empty tuple"),
        ([("race", "sexx")], {"threshold": 0}, "Did you mean 'sex'"),
    ],
)
def test_bad_arguments_are_explained(variables, options, message):
    with pytest.raises(RocError, match=message):
        people().roc.fairness("y", "s", variables, **options)


def test_an_intersection_is_a_variable_of_the_combinations_that_occur(roc):
    frame = people().filter((pl.col("race") != "d") | (pl.col("sex") == "m"))
    frame = frame.with_columns(sex=pl.when(pl.col("k") > 0).then("sex"))
    crossed = frame.with_columns((pl.col("sex") + " × " + pl.col("race")).alias("sex × race"))
    expected = crossed.roc.subgroups("y", "s", ["sex", "sex × race"], reference={"sex × race": "m × a"})
    found = roc(frame).subgroups("y", "s", ["sex", ("sex", "race")], reference={("sex", "race"): ("m", "a")})
    assert_frame_equal(found, expected, check_dtypes=False)
    binned = roc(frame).subgroups("y", "s", [("site", "age")], bins={"age": [9, 65, 100]})
    assert binned["level"].to_list() == [None, "0 × [9, 65)", "0 × [65, 100]", "1 × [9, 65)", "1 × [65, 100]"]


def test_a_tuple_keeps_its_other_meanings():
    frame = people()
    assert_frame_equal(*(frame.roc.subgroups("y", "s", kind(["sex", "race"])) for kind in (tuple, list)))
    nested = to_pandas(frame)
    nested.columns = pd.MultiIndex.from_product([["a"], frame.columns])
    result = nested.roc.subgroups(("a", "y"), ("a", "s"), [("a", "sex"), (("a", "sex"), ("a", "site"))])
    assert result["level"].tolist()[1:] == ["f", "m", "f × 0", "f × 1", "m × 0", "m × 1"]
