"""Lists of metrics, functions, ratios, exact limits, a prevalence and a clip."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats
from sklearn import metrics as sk
from test_operating_points import FRAME, cohort

from rocframe import RocError

VERBS = {
    "compare": lambda roc, **options: roc.compare("y", ["s", "t"], **options),
    "subgroups": lambda roc, **options: roc.subgroups("y", ["s", "t"], "g", **options),
    "pooled": lambda roc, **options: roc.pooled("y", ["s", "t"], "g", **options),
}
each_verb = pytest.mark.parametrize("verb", VERBS.values(), ids=VERBS)


@each_verb
def test_a_list_gives_the_rows_of_each_metric_alone(roc, verb):
    together = verb(roc(FRAME), metric=["brier", "recall", "partial_auc"], threshold=[0.3, 0.5], fpr=(0, 0.2))
    for metric, options in (("brier", {}), ("partial_auc", {"fpr": (0, 0.2)}), ("recall", {"threshold": 0.5})):
        own = together.filter(pl.col("threshold").eq_missing(options.get("threshold")), metric=metric)
        assert_frame_equal(own.drop("threshold"), verb(roc(FRAME), metric=metric, **options), check_dtypes=False)
    assert together["model"].is_sorted()


@each_verb
@pytest.mark.parametrize("design", [{}, {"weights": "w", "counts": "k"}, {"direction": "lower"}])
def test_a_function_gives_what_the_named_metric_does(verb, design):
    result = verb(FRAME.roc, metric=[sk.roc_auc_score, "auc"], ci=None, **design)
    own, named = result.partition_by("metric")
    assert own["metric"][0] == "roc_auc_score"
    assert own["estimate"].to_list() == pytest.approx(named["estimate"].to_list())


def mean_gap(y_true, y_score):
    return y_score[y_true == 1].mean() - y_score[y_true == 0].mean()


@each_verb
def test_functions_ks_and_ici_have_bootstrap_intervals(verb):
    result = verb(FRAME.roc, metric=[mean_gap, "ks", "ici"], ci="bootstrap", n_boot=40)
    assert (result["ci_low"] < result["ci_high"]).all()
    assert result["ci_low"].null_count() == 0


def test_a_function_that_takes_no_weights_is_resampled_rightly():
    row = FRAME.roc.summary("y", "s", metrics=mean_gap, ci="bootstrap", n_boot=1000).row(0, named=True)
    variances = FRAME.group_by("y").agg(pl.col("s").var() / pl.len())["s"]
    assert row["se"] == pytest.approx(variances.sum() ** 0.5, rel=0.08)


def fails_on_few(y_true, y_score, sample_weight=None):
    if len(y_true) == len(FRAME.filter(g=1)):
        raise ZeroDivisionError("too few")
    return 1.0


@pytest.mark.parametrize(
    "call",
    [
        lambda roc: roc.summary("y", "s", metrics=fails_on_few, by="g"),
        lambda roc: roc.compare("y", ["s", "t"], metric=fails_on_few, by="g", ci="bootstrap"),
        lambda roc: roc.subgroups("y", "s", "g", metric=fails_on_few, ci=None),
        lambda roc: roc.pooled("y", "s", "g", metric=fails_on_few),
    ],
)
def test_a_failing_function_is_named_with_its_group(call):
    with pytest.raises(
        RocError, match=r"group g='?1'?, the metric function 'fails_on_few' raised ZeroDivisionError: too few"
    ):
        call(FRAME.roc)


@pytest.mark.parametrize("returned", [None, "0.5", [0.5], np.ones(2)])
def test_a_function_must_return_one_number(returned):
    with pytest.raises(RocError, match=r"On all the rows, the metric function '<lambda>' returned .* not one number"):
        FRAME.roc.summary("y", "s", metrics=lambda y, s: returned)


def test_a_function_may_be_undefined():
    row = FRAME.roc.summary("y", "s", metrics=lambda y, s: np.nan).row(0, named=True)
    assert (row["estimate"], row["note"]) == (None, "the metric function returned NaN")


def test_concordance_is_a_metric():
    expected = FRAME.roc.concordance("y", ["s", "t"], time="w")["concordance"].to_list()
    result = FRAME.roc.compare("y", ["s", "t"], metric="concordance", time="w")
    assert result.select("estimate_reference", "estimate").row(0) == pytest.approx(expected)
    assert "horizon" not in result.columns
    resampled = FRAME.roc.compare("y", ["s", "t"], metric="concordance", time="w", ci="bootstrap", n_boot=300)
    assert result["se"].item() == pytest.approx(resampled["se"].item(), rel=0.15)
    levels = FRAME.roc.subgroups("y", "s", "g", metric="concordance", time="w", horizon=1.5)["estimate"][1:]
    assert levels.to_list() == FRAME.roc.concordance("y", "s", time="w", tau=1.5, by="g")["concordance"].to_list()


@pytest.mark.parametrize("options", [{}, {"metric": "recall", "threshold": 0.4}, {"metric": "ppv", "top": 0.2}])
def test_a_ratio_has_the_differences_test_and_the_bootstraps_limits(options):
    roc = cohort(3000, digits=12).roc
    for verb, limits in (("compare", ["ci_low", "ci_high"]), ("subgroups", ["ratio_low", "ratio_high"])):
        difference, ratio = (VERBS[verb](roc, contrast=each, **options) for each in ("difference", "ratio"))
        assert ratio.columns == [name.replace("difference", "ratio") for name in difference.columns]
        assert ratio["p_value"].drop_nulls().to_list() == pytest.approx(
            difference["p_value"].drop_nulls().to_list(), abs=0.01
        )
        other = difference["estimate"] - difference["difference"]
        assert ratio["ratio"].drop_nulls().to_list() == pytest.approx(
            (ratio["estimate"] / other).drop_nulls().to_list()
        )
        resampled = VERBS[verb](roc, contrast="ratio", ci="bca", n_boot=4000, **options)
        assert ratio[limits].drop_nulls().to_numpy() == pytest.approx(
            resampled[limits].drop_nulls().to_numpy(), abs=0.05
        )


def test_a_ratio_of_means_has_fiellers_limits():
    frame = cohort(2000).with_columns(site=pl.col("unit") % 10)
    row = frame.roc.compare("y", ["s", "t"], over="site", contrast="ratio").row(0, named=True)
    s, t = (frame.roc.auc("y", name, by="site")["auc"].to_numpy() for name in "st")
    assert row["ratio"] == pytest.approx(t.mean() / s.mean())
    for limit in (row["ci_low"], row["ci_high"]):
        assert stats.ttest_1samp(t - limit * s, 0).pvalue == pytest.approx(0.05)
    resampled = frame.roc.compare("y", ["s", "t"], over="site", contrast="ratio", ci="bootstrap")
    assert row["ci_low"] < resampled["ci_low"].item() < row["ratio"]


def test_a_ratio_has_limits_where_a_rate_is_zero():
    frame = pl.DataFrame({"y": 1, "g": [0] * 20 + [1] * 20, "s": [False] * 30 + [True] * 10})
    none, half = frame.roc.subgroups("y", "s", "g", metric="recall", contrast="ratio")[1:].iter_rows(named=True)
    assert none["ratio"] == none["ratio_low"] == 0
    assert half["ratio_low"] == pytest.approx(1 / none["ratio_high"])
    assert 0.2 < none["ratio_high"] < 0.5


def test_exact_limits_are_clopper_and_pearsons(roc):
    result = roc(FRAME).metrics("y", "s", threshold=[0.5, 0.9], metrics=["recall", "specificity"], ci="exact")
    for row in result.iter_rows(named=True):
        hits, misses = (int(row[name]) for name in (("tp", "fn") if row["metric"] == "recall" else ("tn", "fp")))
        assert (row["ci_low"], row["ci_high"]) == pytest.approx(stats.binomtest(hits, hits + misses).proportion_ci())
    overall = roc(FRAME).subgroups("y", "s", "g", metric="recall", threshold=0.5, ci="exact")
    assert overall["ci_low"][0] == pytest.approx(result["ci_low"][0])


@pytest.mark.parametrize(("wins", "losses"), [(12, 3), (6, 0), (0, 5), (0, 0), (4, 4), (30, 10), (40, 0)])
def test_the_exact_paired_test_is_mcnemars_and_agrees_with_its_interval(wins, losses):
    rows = [(True, False, wins), (False, True, losses), (True, True, 40 - wins - losses)]
    frame = pl.DataFrame(rows, ["new", "old", "n"], orient="row").with_columns(y=1)
    options = {"metric": "sensitivity", "counts": "n", "ci": "exact"}
    row = frame.roc.compare("y", ["old", "new"], **options).row(0, named=True)
    assert row["ci_method"] == "mcnemar"
    assert row["p_value"] == pytest.approx(stats.binomtest(wins, wins + losses).pvalue if wins + losses else 1)
    assert -1 <= row["ci_low"] <= row["difference"] <= row["ci_high"] <= 1
    rng, m = np.random.default_rng(0), wins + losses  # the limits by simulation from their definition
    share = rng.beta(wins, losses + 1, 200_000) if wins else np.zeros(200_000)
    least, most = rng.beta(m or 1e-9, 41 - m, 200_000), rng.beta(m + 1, 40 - m or 1e-9, 200_000)
    lower = np.quantile((2 * share - 1) * np.where(share > 0.5, least, most), 0.025)
    assert row["ci_low"] == pytest.approx(lower, abs=0.003)
    if 1e-6 < row["p_value"] < 0.5:
        edge = frame.roc.compare("y", ["old", "new"], level=1 - row["p_value"], **options)
        assert edge["ci_low" if wins > losses else "ci_high"].item() == pytest.approx(0, abs=1e-6)


def weighted_to(prevalence):
    return pl.when("y").then(prevalence / pl.col("y").sum()).otherwise((1 - prevalence) / (~pl.col("y")).sum())


@pytest.mark.parametrize(
    ("verb", "options", "column"),
    [
        ("average_precision", {}, "average_precision"),
        ("summary", {}, "estimate"),
        ("summary", {"metrics": sk.average_precision_score}, "estimate"),
        ("metrics", {"top": 0.1}, "estimate"),
        ("cutoff", {"rule": "f1"}, "ppv"),
        ("cutoff", {"rule": "cost", "cost_fp": "k", "cost_fn": "amount"}, "npv"),
        ("dca", {"thresholds": [0.05, 0.1]}, "net_benefit"),
        ("pr_curve", {}, "precision"),
        ("gains", {}, "lift"),
        ("calibration", {"bins": 4}, "observed"),
    ],
)
def test_a_prevalence_gives_the_figures_of_classes_weighted_to_it(verb, options, column):
    call = getattr(FRAME.roc, verb)
    result = call("y", "s", prevalence=[0.05, 0.2], **options)
    for prevalence in (0.05, 0.2):
        expected = call("y", "s", weights=weighted_to(prevalence), **options)[column].to_list()
        assert result.filter(prevalence=prevalence)[column].to_list() == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("metric", ["average_precision", "brier", "oe_ratio", "ppv"])
def test_at_a_prevalence_the_closed_form_agrees_with_the_bootstrap(metric):
    roc, options = (
        cohort(3000).roc,
        {"metric": metric, "prevalence": 0.1, "threshold": 0.4 if metric == "ppv" else None},
    )
    closed, resampled = (roc.compare("y", ["s", "t"], ci=ci, n_boot=500, **options) for ci in ("auto", "bootstrap"))
    assert closed["se"].item() == pytest.approx(resampled["se"].item(), rel=0.12)


def test_a_clip_reaches_only_what_takes_a_logarithm():
    frame = cohort(digits=1)
    result = frame.roc.summary("y", "s", clip=0.02)
    clipped = frame.roc.summary("y", pl.col("s").clip(0.02, 0.98))
    takes = pl.col("metric").is_in(["log_loss", "calibration_intercept", "calibration_slope", "ici"])
    assert_frame_equal(result.filter(takes), clipped.filter(takes))
    assert_frame_equal(result.filter(~takes), frame.roc.summary("y", "s").filter(~takes))
    assert frame.roc.summary("y", "s", metrics="calibration_slope")["estimate"].item() is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": mean_gap}, "Use ci='bootstrap'"),
        ({"metric": mean_gap, "ci": None, "weights": "w"}, "Give it the argument sample_weight"),
        ({"metric": mean_gap, "ci": "bootstrap", "alternative": "better"}, "End the function's name in _score"),
        ({"metric": [lambda y, s: 1, lambda y, s: 2]}, "two metrics named '<lambda>'"),
        ({"metric": []}, "is not known"),
        ({"metric": "recall"}, "needs an operating point"),
        ({"top": 5}, "has no threshold. Leave top= out"),
        ({"metric": "net_benefit", "fpr": 0.1}, "valued at a threshold risk"),
        ({"clip": 0.01}, "clip= is for the metrics that take"),
        ({"metric": "log_loss", "clip": 0.6}, "clip= takes one risk"),
        ({"ci": "exact"}, "a method for a proportion"),
        ({"metric": "ppv", "threshold": 0.4, "ci": "exact"}, "needs the same trials"),
        ({"contrast": "odds"}, "contrast='odds' is not known"),
    ],
)
def test_impossible_requests(options, message):
    with pytest.raises(RocError, match=message):
        FRAME.roc.compare("y", ["s", "t"], **options)


def test_recalibration_takes_a_prevalence_and_a_clip():
    frame = cohort(digits=1)
    weighted = frame.roc.recalibrate("y", "s", fit_on=frame, weights=weighted_to(0.05))
    assert_frame_equal(frame.roc.recalibrate("y", "s", fit_on=frame, prevalence=0.05), weighted)
    clipped = frame.with_columns(pl.col("s").clip(0.15, 0.85))
    assert frame.roc.recalibrate("y", "s", fit_on=frame, clip=0.15)["s_calibrated"].to_list() == pytest.approx(
        clipped.roc.recalibrate("y", "s", fit_on=clipped)["s_calibrated"].to_list()
    )
    assert_frame_equal(frame.roc.calibration("y", "s", clip=0.15), clipped.roc.calibration("y", "s"))
