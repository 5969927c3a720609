"""Folds, repeats, imputations and surveys, against reference answers and definitions."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from oracles import assert_same, cohort
from pytest import approx
from scipy import special, stats
from test_invariance import OTHERS, RANKING, calls, run

from rocframe import RocError
from rocframe.metrics.auc import Auc

pytestmark = pytest.mark.filterwarnings("ignore:Part of the result")
FOLDER = Path(__file__).parent / "reference" / "designs"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
SURVEY, IMPUTED, FOLDS = (pl.read_csv(FOLDER / f"{name}.csv") for name in ("survey", "imputations", "folds"))
NHANES = {"weights": "weight", "strata": "stratum", "cluster": "psu"}
CLOSED = [(verb, options) for verb, options in RANKING + OTHERS if "n_boot" not in options]
RESAMPLED = [
    (verb, options) for verb, options in RANKING + OTHERS if options.get("ci") == "bootstrap" and verb != "cutoff"
]


def one(result):
    return result.row(0, named=True)


def stacked(frame, name, count, noise=0.0):
    rng = np.random.default_rng(0)
    parts = [
        frame.with_columns((pl.col("s") * (1 - noise * rng.random(len(frame)))), pl.lit(place).alias(name))
        for place in range(1, count + 1)
    ]
    return pl.concat(parts)


def test_survey_errors_equal_those_of_the_survey_package(roc):
    expected, study = EXPECTED["survey"], roc(SURVEY).design(**NHANES)
    rows = {row["metric"]: row for row in study.summary("high", "risk").iter_rows(named=True)}
    rows["auc_race_3"] = one(study.subgroups("high", "risk", "race").filter(level="3"))
    for name in ("auc", "brier", "oe_ratio", "auc_race_3"):
        assert rows[name]["estimate"] == approx(expected[name]["estimate"], rel=1e-9)
        assert rows[name]["se"] == approx(expected[name]["se"], rel=1e-6)
    assert one(study.auc("high", "risk", by="race").filter(race=3))["se"] == approx(rows["auc_race_3"]["se"])
    auc = one(study.auc("high", "risk"))
    reach = stats.t.ppf(0.975, expected["df"]) * auc["se"] / auc["auc"] / (1 - auc["auc"])
    assert auc["ci_high"] == approx(special.expit(special.logit(auc["auc"]) + reach))
    assert (auc["ci_method"], auc["n_clusters"]) == ("delong_logit+heavy_rows+survey", 31)


def test_imputations_equal_those_of_mice(roc):
    expected, study = EXPECTED["imputations"], roc(IMPUTED).design(imputation="imputation")
    auc, difference = one(study.auc("y", "full")), one(study.compare("y", ["short", "full"]))
    assert auc["auc"] == approx(expected["auc"], rel=1e-9)
    assert (auc["ci_low"], auc["ci_high"]) == approx((expected["ci_low"], expected["ci_high"]), abs=1e-6)
    assert study.summary("y", "full", metrics="brier")["estimate"][0] == approx(expected["brier"], rel=1e-9)
    assert (difference["difference"], difference["se"]) == approx((expected["difference"], expected["difference_se"]))
    assert auc["n_pos"] + auc["n_neg"] == len(IMPUTED.filter(imputation=1))
    assert auc["ci_method"] == "delong_logit+imputations"


def test_folds_equal_those_of_cvauc(roc):
    expected, study = EXPECTED["folds"], roc(FOLDS).design(fold="fold", repeat="round")
    default, textbook = (one(study.auc("y", "risk", ci=ci)) for ci in ("auto", "delong"))
    assert default["auc"] == approx(expected["auc"], rel=1e-12)
    assert textbook["se"] == approx(np.sqrt(np.mean(np.square(expected["ledell_se_by_round"]))), rel=0.05)
    of_folds = FOLDS.roc.auc("y", "risk", by=["round", "fold"], ci="delong")
    assert textbook["se"] == approx(np.sqrt((of_folds["se"] ** 2).mean() / 5))
    assert default["se"] == approx(textbook["se"] * np.sqrt(9 / 4), rel=0.005)
    assert default["ci_method"] == "delong_logit+folds+repeats"


@calls(CLOSED)
@pytest.mark.parametrize("role", ["imputation", "repeat"])
def test_copies_of_a_data_set_add_nothing(verb, options, role):
    frame = cohort(1).with_columns(pl.when(pl.col("unit") > 3).then("t"))
    alone = run(frame, verb, options, missing="drop")
    copies = run(stacked(frame, "copy", 3), verb, options, lambda df: df.roc.design(**{role: "copy"}), missing="drop")
    assert copies.schema == alone.schema
    if "curve" not in verb:
        # Under clusters, pooled limits have a t reference where Newcombe's alone have a normal one.
        loose = pl.selectors.matches("^(ci_|p_)" if "cluster" in options else "^(ci_method|p_het)")
        assert_same(copies.drop(loose), alone.drop(loose), 1e-5)
        if "ci_low" in alone:
            assert (copies["ci_high"] - copies["ci_low"] >= alone["ci_high"] - alone["ci_low"] - 1e-9).all()


DESIGNS = {
    "folds": {"fold": "fold"},
    "everything": {"fold": "fold", "repeat": "round", "imputation": "imp", "strata": "stratum"},
}


def designed(seed):
    frame = stacked(stacked(cohort(seed, n=450), "round", 2, 0.2), "imp", 2, 0.2)
    return frame.with_columns(
        fold=(pl.col("unit") + pl.col("round") * pl.col("unit") // 3) % 3, stratum=pl.col("unit") % 4
    )


@calls(CLOSED + RESAMPLED)
@pytest.mark.parametrize("name", DESIGNS)
def test_every_verb_under_a_design(verb, options, name):
    frame = designed(2) if name == "everything" else designed(2).filter(round=1, imp=1)

    def under(frame, **more):
        return run(frame, verb, options, lambda df: df.roc.design(**DESIGNS[name]), **more)

    result = under(frame)
    assert result.schema == under(frame.clear()).schema
    assert_same(under(frame.sample(fraction=1, shuffle=True, seed=0).lazy()).collect(), result, 1e-6)
    if name == "folds":
        assert_same(result.filter(g="b").drop("g"), under(frame.filter(g="b"), by=None), 1e-6)
    if {"ci_low", "ci_high"} <= set(result.columns) and options.get("method") != "isotonic":
        assert (result["ci_low"] <= result["ci_high"]).mean() == 1
        assert result["ci_low"].null_count() <= len(result) / 3


@pytest.mark.parametrize("design", [{"fold": "fold", "repeat": "round"}, {"repeat": "round"}])
@pytest.mark.parametrize("weights", [None, "w"])
def test_a_mean_curve_has_the_mean_area(blocks, design, weights):
    study = designed(3).filter(imp=1).roc.design(**design, weights=weights)
    for group in "abc":
        curve, pr = (getattr(study, verb)("y", "s", by="g").filter(g=group) for verb in ("curve", "pr_curve"))
        auc = one(study.auc("y", "s", by="g").filter(g=group))
        assert np.trapezoid(curve["tpr"], curve["fpr"]) == approx(auc["auc"])
        precision = one(study.average_precision("y", "s", by="g").filter(g=group))["average_precision"]
        assert np.diff(pr["recall"], prepend=0) @ pr["precision"].to_numpy() == approx(precision)
        assert weights or curve["tp"][-1] == approx(auc["n_pos"])


@pytest.mark.parametrize("metric", ["auc", "average_precision", "brier"])
def test_only_figures_of_ranking_are_means_over_folds(metric):
    frame = cohort(4).with_columns(fold=pl.col("unit") % 4, s=pl.col("s") / (1 + pl.col("unit") % 4))
    found = one(frame.roc.design(fold="fold").summary("y", "s", metrics=metric))
    whole = one(frame.roc.summary("y", "s", metrics=metric))
    if metric == "brier":
        assert (found["estimate"], found["se"]) == approx((whole["estimate"], whole["se"] * np.sqrt(7 / 3)))
    else:
        assert found["estimate"] == approx(frame.roc.summary("y", "s", metrics=metric, by="fold")["estimate"].mean())
    levels = frame.roc.design(fold="fold").subgroups("y", "s", "g", metric=metric).filter(level="a")
    others = frame.filter(pl.col("g") != "a").roc.design(fold="fold").summary("y", "s", metrics=metric)
    assert levels["difference"][0] == approx(levels["estimate"][0] - others["estimate"][0])
    paired = one(frame.roc.design(fold="fold").compare("y", ["t", "s"], metric=metric))
    assert paired["estimate"] == approx(found["estimate"])


@pytest.mark.parametrize("size", [2, 3, 40])
def test_the_variance_of_folds_is_the_same_by_rows_as_by_the_tally(size):
    rng, y = np.random.default_rng(5), np.arange(240) % size == 0
    frame = pl.DataFrame({"y": y, "s": rng.normal(size=240) + y, "flat": 0, "fold": np.arange(240) // size % 60})
    study = frame.roc.design(fold="fold")
    alone, paired = study.auc("y", "s", ci="delong"), study.compare("y", ["flat", "s"], ci="delong")
    assert alone["se"][0] == approx(paired["se"][0])
    if size == 40:  # each fold has one positive, so the folds' spread is all there is to go by
        assert alone["se"][0] == approx(stats.sem(frame.roc.auc("y", "s", by="fold", ci=None)["auc"]))


def test_no_fold_is_dropped_for_lacking_a_class():
    frame = cohort(6).with_columns(fold=pl.int_range(pl.len()))
    found, whole = one(frame.roc.design(fold="fold").auc("y", "s")), one(frame.roc.auc("y", "s"))
    assert (found["auc"], found["se"]) == approx((whole["auc"], whole["se"] * np.sqrt(2)), rel=0.002)
    assert "undefined in some fold" in found["note"]


def test_a_figure_that_some_imputation_lacks_is_null_with_the_reason():
    frame = stacked(cohort(7), "imp", 3).with_columns(pl.col("y") & ((pl.col("imp") > 1) | (pl.col("g") != "a")))
    result = frame.roc.design(imputation="imp").auc("y", "s", by="g")
    assert result["auc"].is_null().to_list() == [True, False, False]
    assert "some repeats or imputations" in result["note"][0]


def test_a_long_table_under_a_design():
    frame = designed(8).with_columns(i=pl.int_range(pl.len()).over("round", "imp"))
    long = frame.unpivot(["s", "t"], index=["i", "y", "fold", "round", "imp", "stratum"], variable_name="model")
    wide, long = (each.roc.design(**DESIGNS["everything"]) for each in (frame, long))
    assert_same(long.compare("y", "value", by="model", id="i"), wide.compare("y", ["s", "t"]))


def test_strata_without_clusters_by_definition():
    frame = cohort(9).with_columns(stratum=pl.col("unit") % 5)
    loss = (pl.col("y") - pl.col("s")) ** 2
    z = pl.col("w") * (loss - (pl.col("w") * loss).sum() / pl.col("w").sum()) / pl.col("w").sum()
    variance = frame.with_columns(z=z).group_by("stratum").agg(pl.col("z").var() * pl.len())["z"].sum()
    found = frame.roc.design(strata="stratum", weights="w").summary("y", "s", metrics="brier")
    assert found["se"][0] == approx(np.sqrt(variance))
    assert "n_clusters" not in found.columns
    repeated = frame.select(pl.all().repeat_by("k").explode(empty_as_null=False))
    assert_same(
        frame.roc.design(strata="stratum", counts="k").auc("y", "s"),
        repeated.roc.design(strata="stratum").auc("y", "s"),
    )


def test_many_thresholds_of_a_survey_agree_with_one():
    study = SURVEY.roc.design(**NHANES)
    assert_same(
        study.dca("high", "risk", by="race").filter(threshold=0.1), study.dca("high", "risk", by="race", thresholds=0.1)
    )


def test_the_bootstrap_of_a_survey_has_its_standard_error():
    study = SURVEY.roc.design(**NHANES)
    default, resampled = (
        study.summary("high", "risk", metrics="brier", by="race", ci=ci) for ci in ("auto", "bootstrap")
    )
    assert resampled["se"].to_numpy() == approx(default["se"].to_numpy(), rel=0.12)


def test_several_columns_make_a_cluster():
    frame = cohort(10)
    joined = frame.with_columns(both=pl.concat_str("h", "unit", separator=" "))
    assert_same(frame.roc.auc("y", "s", cluster=["h", "unit"]), joined.roc.auc("y", "s", cluster="both"))


def test_recalibration_keeps_data_sets_apart():
    frame = stacked(cohort(11), "imp", 2, 0.1)
    found = frame.roc.design(imputation="imp").recalibrate("y", "s")
    assert_same(found.filter(imp=2), frame.filter(imp=2).roc.recalibrate("y", "s"))


@pytest.mark.parametrize(
    ("frame", "design", "options", "message"),
    [
        (IMPUTED[1:], {"imputation": "imputation"}, {}, r"imputation='imputation' must hold the same people.* 1 has"),
        (FOLDS[1:], {"fold": "fold", "repeat": "round"}, {}, "repeat='round' must hold the same people"),
        (FOLDS, {"fold": pl.lit(1).alias("k")}, {}, "fold='k' has one value.*leave fold= out"),
        (FOLDS, {"fold": "fold", "cluster": "round"}, {}, "cluster='round' have rows in several folds.*GroupKFold"),
        (SURVEY.filter((pl.col("stratum") != 83) | (pl.col("psu") == 1)), NHANES, {}, "one cluster.*: 83. Merge"),
        (SURVEY, NHANES, {"weights": "weight"}, "weights= was given to design"),
        (FOLDS, {"fold": "Fold"}, {}, "fold='Fold' is not a column.*'fold'"),
        (FOLDS, {"fold": ["fold", "round"]}, {}, "fold= takes one column"),
        (FOLDS, {"fold": "fold"}, {"ci": "bca"}, "Use ci='auto'"),
        (cohort(0, n=10_001).with_row_index(), {"repeat": "index"}, {}, "limit is 10,000"),
        (
            IMPUTED.with_columns(
                pl.when((pl.col("imputation") > 1) | (pl.col("y") > 0)).then("full"), pl.col("imputation") - 1
            ),
            {"imputation": "imputation"},
            {},
            "before imputation",
        ),
    ],
)
def test_bad_designs_are_explained(frame, design, options, message):
    truth, score = next(
        pair for pair in (("high", "risk"), ("y", "risk"), ("y", "full"), ("y", "s")) if set(pair) <= set(frame.columns)
    )
    with pytest.raises(RocError, match=message):
        frame.roc.design(**design).auc(truth, score, **options)


def test_pooled_limits_stay_within_a_figures_range():
    frame = stacked(cohort(12), "imp", 4, 0.9)
    result = frame.roc.design(imputation="imp").metrics("y", "s", threshold=[0.002, 0.01, 0.03], by="g")
    assert result.filter(metric="sensitivity")["ci_high"].max() == 1


def test_an_imputation_without_scores_or_without_a_group_is_not_passed_over():
    frame = stacked(cohort(13), "imp", 3)
    unscored = frame.with_columns(pl.when(pl.col("imp") != 2).then("s")).roc.design(imputation="imp")
    moved = frame.with_columns(g=pl.when(imp=2, h=frame["h"][0]).then(pl.lit("z")).otherwise("g")).roc.design(
        imputation="imp"
    )
    of_groups = moved.auc("y", "s", by="g")
    for row in (one(unscored.auc("y", "s", missing="drop")), one(of_groups.filter(g="z"))):
        assert (row["auc"], "some repeats or imputations" in row["note"]) == (None, True)
    assert_same(of_groups.select("n_pos"), moved.subgroups("y", "s", "g")[1:].select("n_pos"))


def test_groups_may_be_studies_with_data_sets_of_their_own():
    first, second = stacked(cohort(14), "imp", 2, 0.3), stacked(cohort(15), "imp", 3, 0.3)
    for offset in (0, 2):
        both = pl.concat([first.with_columns(study=1), second.with_columns(pl.col("imp") + offset, study=2)])
        result = both.roc.design(imputation="imp").auc("y", "s", by="study").drop("study")
        assert_same(result, pl.concat(each.roc.design(imputation="imp").auc("y", "s") for each in (first, second)))


def test_a_missing_fold_is_a_missing_value():
    frame = FOLDS.with_columns(pl.when(pl.int_range(pl.len()) > 0).then("fold"))
    assert one(frame.roc.design(fold="fold", repeat="round").auc("y", "risk", missing="drop"))["n_missing"] == 1


def test_imputations_that_nearly_agree_near_a_bound_are_about_as_sure_as_one():
    scores = np.tile(np.arange(20.0), (3, 1))
    scores[1:, 10] = 8.5
    frame = pl.DataFrame({"imp": np.arange(60) // 20, "y": np.arange(60) % 20 >= 10, "s": scores.ravel()})
    assert frame.roc.design(imputation="imp").auc("y", "s")["ci_low"][0] == approx(
        frame[20:40].roc.auc("y", "s")["ci_low"][0], abs=0.02
    )


@pytest.mark.parametrize("reference", [None, {"v": 1}])
@pytest.mark.parametrize("n", [150, 1500])
def test_the_levels_of_folds_in_one_pass_equal_those_taken_singly(monkeypatch, n, reference):
    frame = cohort(16, n=n).with_columns(fold=pl.int_range(n) % 4, v=(pl.col("unit") % 5).replace(4, None))

    def result():
        return frame.roc.design(fold="fold").subgroups("y", "s", "v", by="g", reference=reference)

    fast = result()
    monkeypatch.setattr(Auc, "level_kernel", lambda self, sample: None)
    assert_same(fast, result(), 1e-6)
