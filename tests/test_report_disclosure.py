"""Try to rebuild a cohort's rows from its saved report."""

import json
import re

import numpy as np
import openpyxl
import polars as pl
import pytest
from oracles import TIMED, cohort

from rocframe import RocError


def sheets(report, folder):
    report.save(folder / "report.xlsx")
    book = openpyxl.load_workbook(folder / "report.xlsx")
    rows = {name: list(book[name].iter_rows(values_only=True)) for name in report.tables}
    return {name: [dict(zip(own[0], row, strict=True)) for row in own[1:]] for name, own in rows.items()}


def flagged_counts(tables, model, lower=False):
    """Every pair of true and false positives that some table gives away for some threshold."""

    def rows(name):
        return [row for row in tables.get(name, []) if row["model"] == model]

    m, n = rows("auc")[0]["n_pos"], rows("auc")[0]["n_neg"]
    found = [(row["tpr"] * m, row["fpr"] * n) for row in rows("curve")]
    found += [(r["recall"] * m, r["recall"] * m * (1 / r["precision"] - 1)) for r in rows("pr_curve") if r["recall"]]
    found += [(row["tp_rate"] * (m + n), row["fp_rate"] * (m + n)) for row in rows("dca")]
    found += np.cumsum([(r["n_pos"], r["n_neg"]) for r in rows("distribution")[:: 1 if lower else -1]], 0).tolist()
    for name in ("cutoff", "metrics", "sensitivity_at_specificity"):
        found += [(row["tp"], row["fp"]) for row in rows(name) if row["tp"] is not None]
    return {(round(tp), round(fp)) for tp, fp in found}


def steps(counts):
    """The positives and negatives between each known threshold and the next."""
    return np.diff(sorted(counts, key=sum), axis=0)


def test_without_the_guard_every_outcome_can_be_rebuilt(tmp_path):
    frame = cohort(0, n=150, ties=False)
    found = steps(flagged_counts(sheets(frame.roc.report("y", "s", min_rows=1), tmp_path), "s"))
    assert found[:, 0].tolist() == frame.sort("s", descending=True)["y"].to_list()


@pytest.mark.parametrize(
    ("n", "options"),
    [
        (12, {}),
        (40, {"min_specificity": 0.99}),
        (150, {}),
        (150, {"min_rows": 20}),
        (150, {"direction": "lower", "positive": False}),
        (150, {"threshold": [0.3, 0.305, 0.31, 0.9]}),
        (2000, {}),
    ],
)
def test_no_few_rows_lie_between_any_two_thresholds(tmp_path, n, options):
    least = options.get("min_rows", 5)
    tables = sheets(cohort(n, n=n, ties=False).roc.report("y", "s", **options), tmp_path)
    sizes = steps(flagged_counts(tables, "s", "direction" in options)).sum(axis=1)
    assert sizes.min() >= least
    assert len(sizes) >= min(n // (2 * least), 150)  # and the curve is no coarser than it has to be
    assert not any("n" in row for row in tables.get("calibration", []))


def test_nor_between_those_of_a_model_and_its_recalibration(tmp_path):
    frame = cohort(1, n=150, ties=False).with_columns(t=pl.col("s") ** 1.3, points=(-100 * pl.col("s")))
    tables = sheets(frame.roc.report("y", ["s", "t", "points"], direction={"points": "lower"}, threshold=0.4), tmp_path)
    counts = flagged_counts(tables, "s") | flagged_counts(tables, "t") | flagged_counts(tables, "points", lower=True)
    assert steps(counts).sum(axis=1).min() >= 5


@pytest.mark.parametrize("seed", range(3))
def test_nor_between_a_threshold_and_a_band_of_what_the_score_follows(tmp_path, seed):
    frame = cohort(seed, n=150, ties=False).with_columns(age=(100 * pl.col("s")).round(1))
    tables = sheets(frame.roc.report("y", "s", subgroups="age", bins={"age": 4}), tmp_path)
    bands = np.cumsum([(row["n_pos"], row["n_neg"]) for row in tables["subgroups"][:0:-1]], 0)
    assert len(bands) == 4
    assert steps(flagged_counts(tables, "s") | set(map(tuple, bands.tolist()))).sum(axis=1).min() >= 5


def test_nor_between_a_threshold_and_the_one_that_a_check_quotes():
    for seed in range(4):
        frame = cohort(seed, n=700, ties=False).filter(~pl.col("y") | (pl.int_range(pl.len()) < 35))
        report = frame.roc.report("y", "s")
        n = report.tables["auc"]["n_neg"][0]
        quoted = re.search(r"costs ([\d.]+) per", report.tables["checks"].filter(check="rare_positives")["message"][0])
        at = frame.roc.cutoff("y", "s", min_sensitivity=0.8).row(0, named=True)
        curve = report.tables["curve"]
        gaps = (curve["fpr"] * n + curve["tpr"] * (len(frame) - n) - at["tp"] - at["fp"]).abs().round()
        assert quoted is None or not gaps.is_between(1, 4).any()


@pytest.mark.parametrize("options", [{"weights": "k"}, {"counts": "k"}, TIMED, TIMED | {"horizon": [4, 15]}])
def test_steps_count_only_the_rows_that_weigh_in_them(options):
    frame = cohort(2, n=150, ties=False)
    shared = {"truth": "y", "score": "s"} | options
    shown, exact = frame.roc.report(**shared).tables["curve"], frame.roc.curve(**shared)
    for horizon in np.atleast_1d(options.get("horizon", np.nan)):
        own, whole = (each.filter(horizon=horizon) if "time" in options else each for each in (shown, exact))
        along = (whole["fpr"] + whole["tpr"]).to_numpy()
        thresholds = whole["threshold"].fill_null(9)[np.searchsorted(along, own["fpr"] + own["tpr"] - 1e-9)]
        size = (pl.col("status") > 0) | (pl.col("time") > horizon) if "time" in options else pl.col("k")
        size = size > 0 if "weights" in options else size
        flagged = [frame.filter(pl.col("s") >= each).select(size.sum()).item() for each in thresholds]
        assert np.diff(flagged).min() >= 5
        assert len(flagged) > 8


def numbers_in(report, folder):
    texts = [json.dumps(chart.to_dict()) for chart in report.charts.values()] + [json.dumps(sheets(report, folder))]
    report.save(folder / "report.html")
    texts.append(re.sub("<[^>]*>", " ", (folder / "report.html").read_text()))
    return np.unique([float(each) for each in re.findall(r"\d+\.\d+(?:e-\d+)?", " ".join(texts))])


@pytest.mark.parametrize("scale", [1, 731])
def test_no_score_but_the_cutoffs_is_anywhere(tmp_path, scale):
    frame = cohort(3, n=150, ties=False).with_columns(pl.col("s") * scale)
    report = frame.roc.report("y", "s", subgroups=["g", "s"], over="h")
    numbers = numbers_in(report, tmp_path)
    leaked = {score for score in frame["s"] if np.isclose(numbers, score, rtol=1e-7, atol=0).any()}
    assert leaked <= {report.tables[name]["threshold"][0] for name in ("cutoff", "sensitivity_at_specificity")}
    assert all(
        len(each.strip("0.")) <= 2
        for each in re.findall(r"[\d.]+", str(report.tables["subgroups"]["level"][-3:].to_list()))
    )


def test_moving_the_extreme_scores_moves_no_edge_and_no_end():
    frame = cohort(4, n=150, ties=False).with_columns(pl.col("s") / 2 + 0.2)
    moved = frame.with_columns(pl.col("s").replace({frame["s"].max(): 0.987, frame["s"].min(): 0.013}))
    before, after = (each.roc.report("y", "s").tables for each in (frame, moved))
    for name, column in (
        ("distribution", "bin_low"),
        ("distribution", "bin_high"),
        ("calibration", "predicted"),
        ("dca", "threshold"),
    ):
        assert before[name][column].equals(after[name][column])


def level_sizes(table, variable):
    return dict(table.filter(variable=variable).select("level", pl.col("n_pos") + pl.col("n_neg")).rows())


def test_small_levels_are_merged_until_the_rest_hides_them(tmp_path):
    site = ["a"] * 80 + ["b"] * 60 + ["Dr Rare"] * 3 + ["c"] * 2 + [None] * 5
    frame = cohort(5, n=150, ties=False).with_columns(
        site=pl.Series(site), sex=pl.Series(["f", "f", "m"] * 49 + ["f", "x", None])
    )
    report = frame.roc.report("y", "s", subgroups=["site", "sex"], over="site")
    assert level_sizes(report.tables["subgroups"], "site") == {"a": 80, "b": 60, "other levels": 5, None: 5}
    assert level_sizes(report.tables["subgroups"], "sex") == {"f": 99, "m + other levels": 51}
    assert "Levels of site and sex that would have singled out fewer than 5 observations were merged" in report.text
    report.save(tmp_path / "report.html")
    assert "Dr Rare" not in (tmp_path / "report.html").read_text()


def test_a_level_is_not_another_variables_level_and_one_row():
    region = ["north"] * 51 + ["south"] * 49 + ["west"] * 50
    frame = cohort(6, n=150).with_columns(site=pl.int_range(150) // 25, region=pl.Series(region))
    table = frame.roc.report("y", "s", subgroups=["region", "site"]).tables["subgroups"]
    assert level_sizes(table, "region") == {"west": 50, "other levels": 100}
    assert set(level_sizes(table, "site").values()) == {25}


@pytest.mark.parametrize("lacking", [1, 4, 7, 60])
def test_one_models_counts_less_anothers_are_never_a_few_rows(lacking):
    frame = cohort(7, n=200, ties=False).with_columns(pl.when(pl.int_range(200) >= lacking).then("t"))
    tables = frame.roc.report("y", ["s", "t"], subgroups="g", missing="drop").tables
    for name in ("cohort", "auc", "subgroups", "summary", "average_precision"):
        s, t = (tables[name].filter(model=each).select(pl.col("n_pos") + pl.col("n_neg")).to_series() for each in "st")
        assert not (s - t).is_between(1, 4).any()
    assert tables["cohort"]["n"][0] == (200 if lacking > 4 else 200 - lacking)
    assert tables["cohort"].select(pl.col("n") + pl.col("n_missing") + pl.col("n_withheld"))["n"].to_list() == [200] * 2
    assert tables["dca"].filter(model="s", strategy="all")["tp_rate"].to_list() in ([], [frame["y"].mean()] * 99)


def test_the_cohort_less_the_histogram_is_not_one_row_of_no_weight():
    frame = cohort(8, n=100, ties=False).with_columns(pl.when(pl.int_range(100) > 0).then("w").otherwise(0))
    tables = frame.roc.report("y", "s", weights="w").tables
    assert tables["distribution"].select("n_pos", "n_neg").sum().equals(tables["cohort"].select("n_pos", "n_neg"))


def test_a_cohort_of_a_few_rows_has_no_figures(tmp_path):
    frame = pl.DataFrame({"y": [0, 1, 0], "p": [0.11, 0.23, 0.71], "g": list("aab")})
    report = frame.roc.report("y", "p", subgroups="g", over="g")
    assert report.tables["auc"].select("auc", "n_pos").row(0) == (None, 0)
    assert "min_rows=" in report.text
    assert not {0.11, 0.23, 0.71} & set(numbers_in(report, tmp_path))
    with pytest.raises(RocError, match="min_rows=0"):
        frame.roc.report("y", "p", min_rows=0)
