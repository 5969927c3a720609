"""A report's structure, vocabularies, operating points and study designs."""

import pickle
import re

import numpy as np
import polars as pl
import pytest
from charts import Picture, rare_cohort
from oracles import TIMED, cohort
from test_report_wording import everything

import rocframe
from rocframe import RocError
from rocframe.language import catalogue


def section(report, heading):
    return next(each for each in report.sections() if each.heading == heading)


def test_findings_lead_and_every_table_and_figure_has_its_number():
    frame = rocframe.example_cohort().drop_nulls()
    report = pickle.loads(pickle.dumps(frame.roc.report("died", "new_model", subgroups="site", cluster="patient")))
    sections = report.sections()
    assert [each.heading for each in sections[:5]] == [
        *("Main findings", "Participants", "Discrimination", "Calibration", "Clinical utility")
    ]
    assert 3 <= len(sections[0].items) <= 5
    assert report.text.startswith(sections[0].items[0])
    assert re.search(
        "site was South.*calibration of new_model differed between the levels of site", sections[0].items[-1]
    )
    assert not re.search("chance \\(|Youden|threshold of", " ".join(report.findings))
    exhibits = [each for section in sections for each in section.exhibits]
    for word, is_table in (("Table", True), ("Figure", False)):
        labels = [each.label for each in exhibits if each.is_table == is_table]
        assert labels == [f"{word} {number + 1}." for number in range(len(labels))]
    assert all(each.caption for each in exhibits)
    assert not re.search("n_pos|oe_ratio", everything(report))
    cited = list(dict.fromkeys(map(int, re.findall(r"\[(\d+)\]", report.methods))))
    assert cited == list(range(1, len(report.references) + 1))
    assert "DeLong" in report.references[int(re.search(r"DeLong's variance \[(\d+)", report.methods)[1]) - 1]


@pytest.mark.parametrize(
    ("point", "words"),
    [
        ({"threshold": 0.4}, "given threshold of 0.4"),
        ({"fpr": 0.05}, "false positive rate of at most 5%"),
        ({"tpr": 0.8}, "sensitivity of at least 80%"),
        ({"top": 100}, "at most 100 observations"),
        ({"top": 0.2}, "at most 20% of the observations"),
    ],
)
def test_the_operating_point_is_the_one_asked_for(point, words):
    frame = cohort(0, n=600, ties=False)
    report = frame.roc.report("y", "s", sections=["findings", "threshold"], **point)
    assert report.tables["metrics"].equals(frame.roc.metrics("y", "s", **point))
    assert words in report.findings[0]
    assert "specificity of at least" not in report.text
    table = section(report, "At the threshold").tables[0]
    flagged = frame["s"] >= float(table["Threshold"][0])
    cells = [[(side & outcome).sum() for outcome in (frame["y"], ~frame["y"])] for side in (flagged, ~flagged)]
    assert table.select("Positive", "Negative").head(2).cast(int).to_numpy().tolist() == cells


@pytest.mark.parametrize("prevalence", [0.02, [0.02, 0.1]])
def test_a_given_prevalence(prevalence, tmp_path):
    frame = cohort(1, n=600, ties=False)
    report = frame.roc.report("y", "s", fpr=[0.1, 0.3], prevalence=prevalence)
    ppv = frame.roc.metrics("y", "s", fpr=0.3, prevalence=0.02).filter(metric="ppv")["estimate"].item()
    precision = frame.roc.average_precision("y", "s", prevalence=0.02)["average_precision"].item()
    ratio = frame.roc.summary("y", "s", metrics="oe_ratio", prevalence=0.02)["estimate"].item()
    assert f"At a prevalence of 2%, its positive predictive value was {ppv:.3f}" in report.text
    assert f"At a prevalence of 2%, the average precision of s was {precision:.3f}" in report.text
    assert f"At a prevalence of 2%, for s, the ratio of observed to expected events was {ratio:.3f}" in report.text
    assert report.tables["pr_curve"]["precision"][-1] == pytest.approx(0.02)
    report.save(tmp_path / "report.md")


@pytest.mark.parametrize("language", ["en", "zh"])
def test_each_vocabulary_has_its_own_figures_and_words(language):
    frame = cohort(2, n=1000, ties=False)
    credit, fraud, general = (
        frame.roc.report("y", "s", vocabulary=each, language=language) for each in ("credit", "fraud", "general")
    )
    gini, ks, precision = frame.roc.summary("y", "s", metrics=["gini", "ks", "average_precision"])["estimate"]
    assert re.search(f"{gini:.3f}.*{ks:.3f}", credit.findings[0])
    assert f"{frame.roc.gains('y', 's')['lift'][0]:.2f}" in credit.findings[1]
    assert f"{precision:.3f}" in fraud.findings[0]
    for report in (credit, fraud, general):
        words = everything(report) + " ".join(Picture(report.charts["dca"]).texts)
        assert not re.search("[Tt]reat|[Cc]linical|干预|临床", words)


def test_both_languages_have_the_same_vocabularies():
    english, chinese = (catalogue("vocabulary", each) for each in ("en", "zh"))
    for name in ("TERMS", "PHRASES", "WORDS"):
        keys = ({field: set(words) for field, words in getattr(each, name).items()} for each in (english, chinese))
        assert next(keys) == next(keys)


def test_a_report_on_a_rare_outcome():
    frame = rare_cohort(60_000, -8)
    report = frame.roc.report("y", "p", vocabulary="fraud", top=0.01)
    tables = report.tables
    assert tables["distribution"]["share_neg"].max() < 0.25
    assert tables["dca"]["threshold"].min() < frame["y"].mean() / 5
    assert (tables["calibration"]["predicted"] < frame["p"].median()).sum() > 10
    assert tables["gains"]["n"].min() == 60
    assert not re.search(r"\b[01]\.000\b", everything(report).replace("<0.001", ""))


def test_the_lift_table_has_no_band_of_a_few_rows():
    bands = cohort(3, n=32, ties=False).roc.report("y", "s", vocabulary="credit").tables["gains"]
    assert (bands["n"].min() >= 5, bands["n"].sum(), bands["captured"][-1]) == (True, 32, 1)
    assert "score_min" not in bands.columns


def test_labels_title_and_time_unit():
    labels = {"s": "New {score}", "g": "Hospital", "a": "North"}
    report = cohort(4, n=600).roc.report(
        score=["s", "t"], subgroups="g", title="Ours", labels=labels, time_unit="days", **TIMED
    )
    words = everything(report)
    assert all(each in words for each in ("Ours", "New {score} at 9 days", "By 9 days", "Hospital", "North"))
    assert "Hospital: North" in Picture(report.charts["subgroups"]).texts
    assert report.tables["auc"]["model"].to_list() == ["s", "t"]


def test_sections_are_chosen_and_changes_are_printed():
    report = cohort(5).roc.report("y", "s", sections=["lift", "discrimination"])
    assert [each.heading for each in report.sections()] == ["Lift", "Discrimination"]
    assert "dca" not in report.tables
    report.text, report.tables["Mine"] = "My own words.", pl.DataFrame({"a": [1]})
    del report.charts["curve"]
    first, *_, last = report.sections()
    assert (first.text, last.exhibits[0].label, last.exhibits[0].caption) == ("My own words.", "Table 3.", "Mine")
    assert not section(report, "Discrimination").charts


@pytest.mark.parametrize(
    "options",
    [
        {"sections": "roc"},
        {"vocabulary": "legal"},
        {"time_unit": "days"},
        {"labels": {"s": "t"}},
        {"fpr": 0.1, "top": 5},
        {"title": 1},
    ],
)
def test_requests_that_make_no_sense(options):
    with pytest.raises(RocError, match=f"{next(iter(options))}="):
        cohort(0).roc.report("y", ["s", "t"], **options)


def stacked(copies=4, n=150, noise=0.3):
    frame, rng = cohort(6, n=n, ties=False), np.random.default_rng(0)
    return pl.concat(
        frame.with_columns(pl.col("s") ** np.exp(rng.normal(0, noise, n)), copy=copy, part=rng.permutation(n) % 3)
        for copy in range(1, copies + 1)
    )


@pytest.mark.parametrize(
    ("design", "words", "cited"),
    [
        ({"imputation": "copy"}, "4 imputed data sets", "Rubin"),
        ({"fold": "part", "repeat": "copy"}, "3 folds. The validation was repeated 4 times", "LeDell"),
        ({"imputation": "copy", "weights": "w", "strata": "h", "cluster": "unit"}, "stratified by h", "Fay"),
    ],
)
@pytest.mark.parametrize("noise", [0, 0.3])
def test_a_design_is_named_and_people_are_counted(design, words, cited, noise, tmp_path):
    frame = stacked(noise=noise).with_columns(g=pl.when(pl.int_range(600) % 150 < 3).then(pl.lit("few")).otherwise("g"))
    study = frame.roc.design(**design)
    report = study.report("y", "s", subgroups="g", over="g", vocabulary="credit", fpr=0.2)
    assert report.tables["auc"].equals(study.auc("y", "s"))
    assert "included 150 accounts" in report.text
    assert words in report.text
    assert cited in " ".join(report.references)
    assert "few" not in report.tables["subgroups"]["level"]
    (m, n), curve = report.tables["auc"].select("n_pos", "n_neg").row(0), report.tables["curve"]
    assert (curve["tpr"] * m + curve["fpr"] * n).diff().min() > 4.999
    assert report.tables["distribution"].select(pl.col("n_pos") + pl.col("n_neg")).min().item() >= 5
    if "weights" not in design:
        assert section(report, "At the cut-off").tables[0]["Total"][2] == "150"
    report.save(tmp_path / "report.html")
