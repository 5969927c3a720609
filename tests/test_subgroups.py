import numpy as np
import oracles
import pandas as pd
import polars as pl
import pytest
from oracles import TIMED, assert_same, cohort, columns
from pytest import approx
from reference_cases import cases, check, load
from scipy import optimize, stats

from rocframe import RocError


@cases("delong_unpaired")
def test_reference(roc, case):
    args, expected = case["args"], case["expected"]
    first, second = args["groups"]
    result = roc(load(case["data"])).subgroups(
        args["truth"], args["score"], args["by"], reference={args["by"]: second}, ci="delong"
    )
    row = result.filter(level=str(first)).row(0, named=True)
    reach = stats.t.ppf(0.975, expected["df"]) * expected["se"]
    got = [row["estimate"], row["difference"], row["p_value"], row["difference_high"] - row["difference"]]
    check(case, got, [expected["auc"][0], expected["difference"], expected["p_value_t"], reach])


def awkward(seed, n):
    """Levels that are tiny, dominant, null, absent from a group, or of one class."""
    row = pl.int_range(pl.len())
    return cohort(seed, n=n).with_columns(
        many=pl.col("unit") % 23,
        gaps=pl.when(pl.col("k") > 0).then("k"),
        lopsided=pl.when(row < 12).then(row % 2).otherwise(2),
        partial=pl.when(g="a").then("k").otherwise("h"),
        s=pl.when(pl.col("unit") != 5).then("s"),
    )


@pytest.mark.parametrize("options", [{}, {"counts": "time"}, {"reference": {"gaps": 2, "h": 0}}])
@pytest.mark.parametrize("n", [150, 4000])
def test_the_one_pass_method_equals_filtering_for_each_level(blocks, options, n):
    # Weights of 1 change nothing, but they take the general path.
    frame, variables = awkward(1, n).with_columns(w=1.0), ["h", "many", "gaps", "lopsided", "partial", "class"]
    one_pass, general = (
        frame.roc.subgroups("y", "s", variables, by="g", missing="drop", weights=w, **options) for w in (None, "w")
    )
    assert_same(one_pass, general, 1e-7)


@pytest.mark.parametrize("options", [{"truth": "y"}, {"truth": "y", "cluster": "unit", "weights": "w"}, TIMED])
def test_a_level_is_compared_with_the_remaining_named_rows(roc, options):
    frame, options = awkward(2, 500), options | {"score": "s", "missing": "drop"}
    result = roc(frame).subgroups(variables="gaps", **options)
    assert result.select("variable", "level").rows() == [
        (None, None),
        *(("gaps", each) for each in ("1", "2", "3", None)),
    ]
    expected = pl.concat([frame.roc.auc(**options), frame.roc.auc(by="gaps", **options).drop("gaps")]).rename(
        {"auc": "estimate"}
    )
    shared = [name for name in expected.columns if name not in ("ci_method", "p_value", "note")]
    assert_same(result.select(shared), expected.select(shared))
    for row, level in zip(result[1:].to_dicts(), (1, 2, 3, -1), strict=True):
        assert row["difference"] == approx(
            row["estimate"] - frame.filter(pl.col("gaps") != level).roc.auc(**options)["auc"][0]
        )
    without_null = frame.drop_nulls("gaps").roc.subgroups(variables="gaps", **options)
    if "cluster" not in options:
        assert result["p_heterogeneity"][1] == approx(without_null["p_heterogeneity"][1])


def test_levels_that_share_clusters_are_correlated():
    frame = cohort(3, n=600).with_columns(unit=pl.col("unit") % 40)
    frame = frame.with_columns(pl.col("s") + (pl.col("unit") % 5) * pl.col("y") / 8)
    y, s, h, unit, w = columns(frame, "y", "s", "h", "unit", None)
    shares = oracles.influence(lambda w: oracles.auc(y, s, w * h) - oracles.auc(y, s, w * (1 - h)), w)
    row = frame.roc.subgroups("y", "s", "h", cluster="unit", ci="delong").row(2, named=True)
    se = (row["difference_high"] - row["difference"]) / oracles.Z
    assert se == approx(np.sqrt(oracles.obuchowski_variance(y, shares, unit)), rel=0.01)
    assert se < 0.8 * np.sqrt(2) * row["se"]


def test_heterogeneity_and_holm_by_definition():
    result = cohort(4, n=200).roc.subgroups("y", "s", ["g", "h"])
    a, se, m, n = columns(result.filter(variable="g"), "estimate", "se", "n_pos", "n_neg")

    def q(t):
        wald = ((oracles.logit(a) - oracles.logit(t)) * a * (1 - a) / se) ** 2
        variance = t * (1 - t) / (m * n) * (1 + ((m + n) / 2 - 1) * ((1 - t) / (2 - t) + t / (1 + t)))
        return np.where(np.minimum(m, n) * (1 - a) < 5, np.minimum(wald, (a - t) ** 2 / variance), wald).sum()

    least = optimize.minimize_scalar(q, bounds=(a.min(), a.max())).fun
    assert result["p_heterogeneity"][1] == approx(stats.f.sf(least / 2, 2, (np.minimum(m, n) - 1).sum()), rel=1e-5)
    assert result["p_adjusted"].min() == approx(min(1, 5 * result["p_value"].min()))


def test_bins(roc):
    frame = roc(cohort(5, n=100).with_columns(age=pl.when(pl.int_range(100) < 96).then(pl.int_range(100))))
    by_edges, by_count = (frame.subgroups("y", "s", "age", bins={"age": bins})[1:] for bins in ([0, 50, 95], 3))
    assert by_edges["level"].to_list() == ["[0, 50)", "[50, 95]", None]
    assert (by_edges["n_pos"] + by_edges["n_neg"]).to_list() == [50, 46, 4]
    assert by_count["level"].to_list() == ["[0, 32)", "[32, 64)", "[64, 95]", None]


def test_pandas_levels_keep_their_order_and_names():
    frame = pd.DataFrame(cohort(6).select("y", "s", "k", "h").to_dict(as_series=False))
    frame = frame.assign(
        band=pd.cut(frame["k"], [-1, 1, 3]), size=pd.Categorical.from_codes(frame["h"], ["small", "large"])
    )
    result = frame.roc.subgroups("y", "s", ["band", "size"], reference={"size": "Small"})
    assert result["level"][1:].tolist() == ["(-1, 1]", "(1, 3]", "small", "large"]
    assert result["note"][3] == "the reference level"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"variables": "w"}, "'w' has 240 distinct values.*bins="),
        ({"variables": []}, "selects no column"),
        ({"reference": {"g": "q"}}, "its levels are 'a', 'b', 'c'"),
        ({"reference": "a"}, "mapping"),
        ({"bins": {"k": 2}}, "names 'k'"),
        ({"variables": "k", "bins": {"k": [0, 1, 2]}}, "'k' runs from 0 to 3, beyond the edges"),
        ({"variables": "k", "bins": {"k": [3, 0]}}, "each above the last"),
    ],
)
def test_impossible_requests(roc, options, message):
    with pytest.raises(RocError, match=message):
        roc(cohort(0)).subgroups("y", "s", **{"variables": "g"} | options)


def test_levels_keep_their_time_zone():
    frame = pd.DataFrame(cohort(6).select("y", "s", "h").to_dict(as_series=False))
    frame["day"] = pd.to_datetime(frame["h"], unit="D").dt.tz_localize("Europe/Paris")
    result = frame.roc.subgroups("y", "s", "day", reference={"day": pd.Timestamp("1970-01-02", tz="Europe/Paris")})
    assert (result["level"][1], result["note"][2]) == ("1970-01-01 00:00:00+01:00", "the reference level")


@pytest.mark.parametrize("options", [{"truth": "y"}, TIMED])
def test_rows_of_no_weight_count_in_their_level_as_they_do_in_a_group(options):
    frame = cohort(9).with_columns(pl.col("w") * (pl.col("k") > 0), pl.when(pl.col("unit") > 3).then("s"))
    options = options | {"score": "s", "weights": "w", "missing": "drop"}
    counts = pl.selectors.starts_with("n_")
    levels = frame.roc.subgroups(variables="g", **options).drop_nulls("variable")
    assert_same(levels.select(counts), frame.roc.auc(by="g", **options).select(counts))


def test_levels_say_that_the_horizon_is_beyond_all_follow_up():
    result = cohort(9).roc.subgroups(score="s", variables="g", **TIMED | {"horizon": 9000})
    assert result["note"].to_list() == ["the horizon is beyond all follow-up"] * 4
