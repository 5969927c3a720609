import numpy as np
import oracles
import pandas as pd
import polars as pl
import pytest
from oracles import TIMED, assert_same, cohort, columns
from pytest import approx
from reference_cases import cases, check, load
from scipy import special
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression

from rocframe import RocError, RocWarning
from rocframe.core import parallel
from rocframe.metrics import recalibration


def estimates(result):
    return dict(result.select("metric", "estimate").rows())


@cases("probability_scores", "calibration")
def test_reference_summary(roc, case):
    args = case["args"]
    got = estimates(roc(load(case["data"])).summary(args["truth"], args["score"], positive=args["positive"]))
    got = {name.removeprefix("calibration_"): value for name, value in got.items()}
    shared = [name for name in case["expected"] if name in got]
    assert len(shared) >= 2
    check(case, [got[name] for name in shared], [case["expected"][name] for name in shared])


@cases("isotonic")
def test_reference_isotonic(roc, case):
    args = case["args"]
    result = roc(load(case["data"])).calibration(
        args["truth"], args["score"], positive=args["positive"], method="isotonic"
    )
    for ours, theirs in (("bin_low", "score_min"), ("bin_high", "score_max"), ("n", "n"), ("observed", "fitted")):
        check(case, result[ours], case["expected"][theirs])


def test_which_intercept(roc):
    got = estimates(roc({"p": [0.2] * 4 + [0.5] * 4, "y": [1, 1, 0, 0, 1, 1, 1, 0]}).summary("y", "p"))
    assert (got["calibration_intercept"], got["calibration_slope"]) == approx((1.265953, 0.792481), abs=1e-6)
    assert got["ici"] == approx(0.275, abs=1e-4)


def test_risks_of_exactly_zero_and_one(roc):
    result = roc({"y": [1, 0, 1, 0], "p": [0.0, 0.25, 0.75, 1.0]}).summary("y", "p")
    got, notes = estimates(result), dict(result.select("metric", "note").rows())
    assert [got[name] for name in ("brier", "log_loss", "calibration_slope", "calibration_intercept")] == [
        0.53125,
        np.inf,
        None,
        None,
    ]
    assert all("exactly 0 or 1" in notes[name] for name in ("log_loss", "calibration_slope", "calibration_intercept"))
    assert (result["n_pos"] + result["n_neg"] == 4).all()
    right = roc({"y": [0, 0, 1, 1], "p": [0.0, 0.5, 0.5, 1.0]}).summary("y", "p", metrics="log_loss")
    assert right.select("estimate", "se").row(0) == approx(
        (np.log(2) / 2, np.std([0, 0, np.log(2), np.log(2)], ddof=1) / 2)
    )


def test_separation_has_no_slope():
    row = pl.DataFrame({"y": [0, 0, 1, 1], "p": [0.1, 0.4, 0.4, 0.8]}).roc.summary(
        "y", "p", metrics="calibration_slope"
    )
    assert (row["estimate"][0], "do not overlap" in row["note"][0]) == (None, True)


@pytest.mark.parametrize("power", [0.01, 12])
def test_fits_converge_far_from_calibration(power):
    frame = cohort(1).with_columns(pl.col("s") ** power)
    y, s = columns(frame, "y", "s")
    got = estimates(frame.roc.summary("y", "s"))
    assert special.expit(oracles.logit(s) + got["calibration_intercept"]).sum() == approx(y.sum())
    assert got["calibration_slope"] == approx(oracles.METRICS["calibration_slope"][1](y, s, np.ones(len(y))))


def test_a_score_that_is_no_probability(roc):
    frame = roc({"y": [1, 1, 0, 0], "p": [90, 80, 30, 10]})
    result = frame.summary("y", "p")
    assert result["estimate"].to_list() == [1, 1, 1, 1, *[None] * 7]
    assert "divide by 100" in result["note"][-1]
    for call in (lambda: frame.summary("y", "p", metrics=["brier"]), lambda: frame.calibration("y", "p")):
        with pytest.raises(RocError, match=r"'p'.*divide by 100"):
            call()


def test_thin_bins(roc):
    frame = roc({"y": [0, 0, 0, 0, 1, 1], "p": [0.05, 0.05, 0.1, 0.1, 0.15, 0.95]})
    result = frame.calibration("y", "p", method="bins", bins=[0, 0.2, 0.4, 0.6, 0.8, 1])
    assert result.select("observed", "n").rows() == [(0.2, 5), (None, 0), (None, 0), (None, 0), (1, 1)]
    limits = result.select("ci_low", "ci_high").drop_nulls().to_numpy().ravel()
    assert limits == approx([0.0362, 0.6245, 0.2065, 1], abs=5e-5)
    assert result["bin_low"].to_list() == [0, 0.2, 0.4, 0.6, 0.8]


def test_censored_bins_are_aalen_johansen_within_the_bin():
    frame = cohort(2, n=600)
    for row in frame.roc.calibration(score="s", bins=4, **TIMED).to_dicts():
        inside = frame.filter(pl.col("s").is_between(row["bin_low"], row["bin_high"]))
        time, status, w = columns(inside, "time", "status", None)
        expected = (inside["s"].mean(), oracles.cumulative_incidence(time, status, 9, w), len(inside))
        assert (row["predicted"], row["observed"], row["n"]) == approx(expected)


def test_the_smooth_curve_by_definition(blocks):
    frame = cohort(3, n=301, ties=False)
    y, s, w = columns(frame, "y", "s", None)
    k = oracles.logit(np.quantile(s, [0.05, 0.35, 0.65, 0.95], method="inverted_cdf"))

    def basis(p):
        x = oracles.logit(p)
        cubes = np.maximum(x[:, None] - k, 0) ** 3
        spline = [
            cubes[:, j] - (cubes[:, 2] * (k[3] - k[j]) - cubes[:, 3] * (k[2] - k[j])) / (k[3] - k[2]) for j in (0, 1)
        ]
        return np.column_stack([np.ones(len(x)), x, *spline])

    beta, result = oracles.logistic(y, w, basis(s)), frame.roc.calibration("y", "s")
    grid, fitted = basis(result["predicted"].to_numpy()), special.expit(basis(s) @ beta)
    assert result["observed"].to_list() == approx(special.expit(grid @ beta), abs=1e-4)
    bread = np.linalg.inv(basis(s).T * (fitted * (1 - fitted)) @ basis(s))
    sandwich = bread @ (basis(s).T * (y - fitted) ** 2 @ basis(s)) @ bread * 301 / 300
    variance = np.maximum(*((grid @ each * grid).sum(axis=1) for each in (bread, sandwich)))
    assert result["ci_low"].to_list() == approx(special.expit(grid @ beta - oracles.Z * np.sqrt(variance)), abs=1e-3)
    assert result["n"].sum() == 301
    assert estimates(frame.roc.summary("y", "s"))["ici"] == approx(np.abs(fitted - s).mean(), abs=1e-5)


def test_a_constant_risk_is_one_point():
    result = cohort(4).roc.calibration("y", pl.lit(0.3))
    assert result.select("predicted", "observed", "n").rows() == [approx((0.3, cohort(4)["y"].mean(), 240), abs=1e-5)]


def test_platt_scaling_fitted_on_another_frame(roc):
    train, test = cohort(5).with_columns(raw=pl.col("s") * 500), cohort(6).select("s", raw=pl.col("s") * 500, g="g")
    result = roc(test).recalibrate(
        "y", ["s", "raw"], by="g", weights="w", fit_on=roc(train).frame, direction={"raw": "lower"}
    )
    assert result.columns == ["s", "raw", "g", "s_calibrated", "raw_calibrated"]
    for (g,), rows in result.group_by("g"):
        y, s, w = columns(train.filter(g=g), "y", "s", "w")
        for name, scale in (("s", oracles.logit), ("raw", np.asarray)):
            beta = oracles.logistic(y, w, np.column_stack([np.ones(len(y)), scale(s)]))
            assert rows[f"{name}_calibrated"].to_list() == approx(
                special.expit(beta[0] + beta[1] * scale(rows["s"].to_numpy()))
            )


def test_isotonic_against_scikit_learn(blocks):
    train, test = cohort(7), cohort(8, ties=False)
    y, s, w = columns(train, "y", "s", "w")
    expected = IsotonicRegression(out_of_bounds="clip").fit(s, y, w).predict(test["s"].to_numpy())
    result = test.roc.recalibrate("y", "s", method="isotonic", weights="w", fit_on=train)
    assert result["s_calibrated"].to_list() == approx(expected.clip(1 / 480, 1 - 1 / 480))


@pytest.mark.parametrize("method", ["platt", "isotonic"])
def test_no_row_is_fitted_on_its_own_outcome(method):
    # With as many folds as rows, each row's fit is that of all the others.
    frame = cohort(9, n=40).with_columns(pl.col("s").round(1).clip(0.05, 0.95))
    result = frame.roc.recalibrate("y", "s", method=method, folds=40)["s_calibrated"]
    others = (pl.concat([frame[:row], frame[row + 1 :]]) for row in range(40))
    expected = [
        frame[row].roc.recalibrate("y", "s", method=method, fit_on=rest)["s_calibrated"][0]
        for row, rest in enumerate(others)
    ]
    assert result.to_list() == approx(expected)


def test_folds_keep_clusters_whole():
    frame = cohort(10).with_columns(unit=pl.col("unit") % 5)
    result = frame.roc.recalibrate("y", "s", cluster="unit")
    for (unit,), rows in result.group_by("unit"):
        assert_same(
            rows, rows.drop("s_calibrated").roc.recalibrate("y", "s", fit_on=frame.filter(pl.col("unit") != unit))
        )


@pytest.mark.parametrize("options", [{"truth": "y", "weights": "w"}, {"truth": "y", "method": "isotonic"}, TIMED])
def test_out_of_fold_values_ignore_other_groups_frame_kind_and_the_order_of_untied_rows(roc, options):
    frame, options = cohort(11), options | {"score": "s", "by": "g"}
    assert_same(roc(frame.filter(g="b")).recalibrate(**options), frame.roc.recalibrate(**options).filter(g="b"))
    frame = cohort(11, ties=False).with_row_index()
    assert_same(roc(frame.reverse()).recalibrate(**options).reverse(), frame.roc.recalibrate(**options))
    counted = frame.filter(pl.col("k") > 0)
    repeated = counted.select(pl.all().repeat_by("k").explode(empty_as_null=False)).roc.recalibrate(**options)
    pairs = repeated.join(counted.roc.recalibrate(counts="k", **options), "index")
    gaps = pairs.group_by("index").agg((pl.col("s_calibrated") - pl.col("s_calibrated_right")).abs().min())
    assert gaps["s_calibrated"].max() < 1e-7  # a counted row gets the value of one of its copies


def test_rows_without_an_outcome_a_score_or_a_fit(roc):
    frame = cohort(12).with_columns(y=pl.when(pl.col("k") > 0).then("y"), s=pl.when(pl.col("unit") > 2).then("s"))
    result = roc(frame).recalibrate("y", "s", missing="drop")
    assert result["s_calibrated"].is_null().equals(frame["s"].is_null())
    with pytest.warns(RocWarning, match="no fit"):
        result = roc(cohort(12)).recalibrate("y", "s", by="g", fit_on=cohort(13).filter(g="a"))
    assert result["s_calibrated"].is_null().equals(result["g"] != "a")
    with pytest.raises(RocError, match="'s_calibrated' already"):
        roc(result).recalibrate("y", "s")


def test_the_distribution_against_numpy(roc):
    y, s, w = columns(cohort(14, ties=False), "y", "s", "w")
    result = roc(cohort(14, ties=False)).distribution("y", "s", weights="w", bins=7, direction="lower")
    weights, edges = np.histogram(s, 7, weights=w * y)
    assert result["bin_low"].to_list() == approx(edges[:-1])
    assert result["share_pos"].to_list() == approx(weights / weights.sum())
    assert result["n_neg"].to_list() == np.histogram(s[~y], edges)[0].tolist()


def test_long_fits_against_scikit_learn():
    frame = cohort(5, n=40_000, ties=False).with_columns(pl.col("s") ** 3)
    y, s, w = columns(frame, "y", "s", "w")
    expected = LogisticRegression(C=1e12, solver="newton-cholesky", tol=1e-12).fit(special.logit(s)[:, None], y, w)
    got = frame.roc.summary("y", "s", metrics="calibration_slope", weights="w")["estimate"].item()
    assert got == approx(expected.coef_.item(), rel=1e-8)


@pytest.mark.parametrize("method", ["platt", "isotonic"])
@pytest.mark.parametrize(
    "types", [(pl.UInt8, pl.Int64), (pl.Int32, pl.Float64), (pl.Float32, pl.UInt64), (pl.UInt64,) * 2]
)
def test_lower_scores_of_different_types_in_the_two_frames(method, types):
    grades = cohort(6).with_columns(s=(10 - pl.col("s") * 10).round())
    train, test = (grades.cast({"s": each}) for each in types)
    negated = grades.with_columns(-pl.col("s"))
    got = test.roc.recalibrate("y", "s", method=method, fit_on=train, direction="lower")
    expected = negated.roc.recalibrate("y", "s", method=method, fit_on=negated)
    assert got["s_calibrated"].to_list() == approx(expected["s_calibrated"].to_list())


def test_a_lazy_frame_fits_each_score_once(monkeypatch):
    fits, fit = [], recalibration.monotone
    monkeypatch.setattr(recalibration, "monotone", lambda sample: fits.append(None) or fit(sample))
    frame = cohort(7).with_columns(u=pl.col("s") * pl.col("t"))
    lazy = frame.lazy().roc.recalibrate("y", ["s", "t", "u"], method="isotonic", folds=2)
    fits.clear()
    collected = lazy.collect()
    assert len(fits) == 3 * 2
    assert collected.equals(frame.roc.recalibrate("y", ["s", "t", "u"], method="isotonic", folds=2))


@pytest.mark.parametrize("levels", [1, 2])
def test_a_wide_pandas_frame_keeps_its_header_and_attrs(levels):
    y, s = columns(cohort(8, n=60), "y", "s")
    frame = pd.DataFrame({"y": y} | {f"s{number}": s for number in range(120)}).rename_axis(columns="name")
    frame.columns, scores = frame.columns.astype(object), list(frame.columns[1:])
    if levels == 2:
        frame.columns = pd.MultiIndex.from_product([frame.columns, [""]], names=["name", "unit"])
    frame.attrs["source"] = "registry"
    result = frame.roc.recalibrate("y", scores, method="isotonic", folds=2)
    assert (result.columns.names, result.attrs) == (frame.columns.names, frame.attrs)
    assert result.columns.dtype == object
    assert result["s119_calibrated"].equals(result["s0_calibrated"])


@pytest.mark.parametrize("method", ["isotonic", "smooth"])
def test_a_cluster_bootstrap_does_not_depend_on_how_a_long_tally_is_cut(monkeypatch, method):
    frame = cohort(9, n=2000, ties=False).with_columns(pl.col("unit") % 31)
    options = {"method": method, "cluster": "unit", "ci": "bootstrap", "n_boot": 20}
    whole = frame.roc.calibration("y", "s", **options)
    monkeypatch.setattr(parallel, "BLOCK", 1000)  # which still draws all replicates at once
    assert_same(frame.roc.calibration("y", "s", **options), whole, 1e-6)
