"""A report says only what is so."""

import re

import numpy as np
import polars as pl
import pytest
from charts import Picture
from oracles import TIMED, cohort

import rocframe


def everything(report):
    """All the words that are printed, but for those on charts."""
    parts = [report.title]
    for section in report.sections():
        parts += [section.heading, section.text, *([] if section.is_numbered else section.items)]
        parts += [text for each in section.exhibits for text in (each.label, each.caption, *each.notes)]
        parts += [cell for table in section.tables for row in (table.columns, *table.rows()) for cell in row]
    return "\n".join(parts)


def test_competing_events_are_counted_and_named():
    frame = cohort(0, n=900)
    early = frame.filter(pl.col("time") <= 9)["status"]
    report = frame.roc.report(score="s", **TIMED)
    assert f"{(early == 1).sum()} had had the event, {(early == 2).sum()} had had a competing event" in report.text
    (table,) = next(each for each in report.sections() if each.heading == "Participants").tables
    assert table.select("Event", "Competing event", "Event-free", "Censored").row(0) == tuple(
        str(count) for count in ((early == 1).sum(), (early == 2).sum(), 900 - len(early), (early == 0).sum())
    )
    words = everything(report) + " ".join(Picture(report.charts["distribution"]).texts)
    assert all(each in words for each in ("Wolbers", "Aalen-Johansen", "up to the horizon", "Controls"))
    assert not re.search("Harrell|Negative", words)
    within = frame.roc.concordance("status", "s", positive=1, time="time", tau=9)
    assert report.tables["concordance"].drop("horizon").equals(within)
    free = frame.roc.report(score="s", controls="event_free", **TIMED)
    assert "included 900 observations" in free.text
    assert "neither cases nor controls" in free.text
    plain = everything(frame.filter(pl.col("status") < 2).roc.report(score="s", **TIMED))
    assert "Harrell" in plain
    assert not re.search("ompeting|Wolbers|Aalen", plain)


@pytest.mark.parametrize(
    ("language", "whole", "part"),
    [
        ("en", "the 12 levels of month", "3 of the 4 levels of k"),
        ("zh", "month 的 12 个水平", "k 共 4 个水平.*其中 3 个"),
    ],
)
def test_pooling_names_its_column_and_what_it_left_out(language, whole, part):
    frame = cohort(1, n=900).with_columns(month=pl.col("unit") % 12)
    report = frame.roc.report("y", "s", over="month", language=language)
    assert whole in report.text
    assert not re.search("[Ss]ites?\\b|中心", everything(report) + " ".join(Picture(report.charts["pooled"]).texts))
    lopsided = frame.with_columns(pl.col("y") & (pl.col("k") > 0))
    assert re.search(part, lopsided.roc.report("y", "s", over="k", language=language).text)


@pytest.mark.parametrize(
    ("language", "phrases"),
    [
        ("en", ["weighted by w", "Lower values of s", "at or below"]),
        ("zh", ["按 w 加权", "s 的取值越低", "小于或等于"]),
    ],
)
def test_weights_and_the_flagged_side_are_stated(language, phrases):
    frame = cohort(2)
    text = frame.roc.report("y", "s", positive=False, weights="w", direction="lower", language=language).text
    assert all(each in text for each in phrases)
    assert not any(each in frame.roc.report("y", "s", language=language).text for each in phrases)


@pytest.mark.parametrize("test", [pl.col("s") > 0.4, (pl.col("s") > 0.4).cast(pl.Int8), pl.col("s") < 0.4])
def test_a_yes_or_no_test_has_no_chosen_threshold(test):
    frame = cohort(3).with_columns(test=test)
    report = frame.roc.report("y", "test")
    assert f"a sensitivity of {frame.filter('y')['test'].mean():.3f}" in report.text
    assert not re.search("Youden|chosen|held at|calibration slope|observed to expected", report.text)
    assert "miscalibrated" not in everything(report)
    assert not re.search("约登|同一数据", frame.roc.report("y", "test", language="zh").text)


@pytest.mark.parametrize("seed", [4, 5])
def test_net_benefit_is_claimed_only_where_the_limits_bear_it_out(seed):
    frame = cohort(seed, n=300, ties=False)
    spans = re.findall(r"threshold risks of (.*?)\.(?:\s|$)", frame.roc.report("y", "s").text)[-1]
    runs = [re.findall(r"0\.(\d\d)", each) for each in re.split(",| and ", spans)]
    claimed = [each / 100 for ends in runs for each in range(int(ends[0]), int(ends[-1]) + 1)]
    assert len(claimed) > 10
    assert all(frame.roc.dca_range("y", "s", thresholds=each)["supported"].to_list() == [True] for each in claimed)
    assert frame.roc.dca_range("y", "s").filter("supported")["threshold_high"].max() > max(claimed)


def test_risks_of_zero_leave_the_ratio_in_the_text():
    frame = cohort(6).with_columns(pl.when(pl.col("s") > 0.15).then("s").otherwise(0))
    ratio = f"{frame['y'].sum() / frame['s'].sum():.3f}"
    assert re.search(f"expected events was {ratio} .*slope could not be estimated", frame.roc.report("y", "s").text)
    assert re.search(f"之比为 {ratio}.*校准斜率无法估计", frame.roc.report("y", "s", language="zh").text)


def test_a_chinese_report_is_chinese():
    names = {"s": "新模型", "t": "旧 模型", "h": "分组", "g": "医院"}
    frame = cohort(7, n=400).rename(names).with_columns(pl.col("医院").replace(["a", "b", "c"], ["甲", "乙", "丙"]))
    frame = frame.with_columns(pl.when(pl.col("旧 模型") > 0.1).then("旧 模型").otherwise(0))
    report = frame.roc.report(score=["新模型", "旧 模型"], subgroups="分组", over="医院", language="zh", **TIMED)
    words = "\n".join(
        [everything(report), *(text for chart in report.charts.values() for text in Picture(chart).texts)]
    )
    assert "旧 模型" in report.text
    notes = {each for table in report.tables.values() if "note" in table for each in table["note"].drop_nulls()}
    for each in sorted({report.methods, "旧 模型", *notes}, key=len, reverse=True):  # these may name options and people
        words = words.replace(each, "")
    assert set(re.findall("[A-Za-z]{2,}", words)) <= {"AUC", "CI", "ICI", "MCC", "Brier", "Holm", "ROC"}
    assert not re.search("[\u4e00-\u9fff] [\u4e00-\u9fff]|[，。；：、（）] | [，。；：、（）]", words + report.methods)
    assert not re.search("(?<![真假])阳性率", words)


def test_so_are_its_notes():
    frame = cohort(7).with_columns(pl.when(pl.col("s") > 0.1).then("s").otherwise(0), pl.col("y") & (pl.col("k") > 0))
    tables = frame.roc.report("y", "s", subgroups="k", over="k", language="zh").tables
    notes = {each for table in tables.values() if "note" in table for each in table["note"].drop_nulls()}
    assert len(notes) >= 3
    assert all(re.search("[\u4e00-\u9fff]", each) and not re.search("[a-z] [a-z]+ [a-z]", each) for each in notes)


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize(
    "score",
    [
        pl.col("s"),
        pl.col("s").cast(pl.Float32),
        1e6 + pl.col("s") / 100,
        -1e-12 * (1 - pl.col("s")),
        (pl.col("s") * 1e6).cast(pl.Int64) + 2**60,
    ],
)
def test_a_printed_threshold_flags_the_same_rows(score, direction):
    frame, options = cohort(8, n=3000, ties=False).with_columns(s=score), {"positive": direction == "higher"}
    report = frame.roc.report("y", "s", direction=direction, **options)
    in_text = re.findall(r"threshold of (\S+)", report.text)
    in_tables = [table["Threshold"][0] for each in report.sections() for table in each.tables if "Threshold" in table]
    assert in_text * 2 == in_tables
    assert any(text.startswith(f"{in_text[0]}: sens") for text in Picture(report.charts["curve"]).texts)
    for text, name in zip(in_text, ["sensitivity_at_specificity"], strict=True):
        threshold, scores = (int if frame["s"].dtype.is_integer() else float)(text), frame["s"].to_numpy()
        flagged = scores >= threshold if direction == "higher" else scores <= threshold
        assert np.sum(flagged) == report.tables[name]["tp"][0] + report.tables[name]["fp"][0]


def test_a_grade_beside_a_risk_has_its_name_and_its_row(roc):
    grade = (4 * pl.col("s")).cast(int).replace_strict(range(4), list("ABCD"), return_dtype=pl.Enum(list("ABCD")))
    frame = roc(cohort(9, n=600).with_columns(grade=grade)).frame
    report = frame.roc.report("y", ["t", "grade"])
    best = cohort(9, n=600).with_columns(grade=grade).roc.cutoff("y", "grade", min_specificity=0.9)["threshold"][0]
    assert f"At a threshold of {best} " in report.text
    cutoffs = next(each for each in report.sections() if each.heading == "At the threshold")
    assert ("grade", best) in cutoffs.tables[0].select("Model", "Threshold").rows()


def test_models_on_different_rows_say_which_rows_were_compared():
    frame = rocframe.example_cohort(2000)
    report = frame.roc.report("died", ["old_model", "new_model"], cluster="patient", missing="drop")
    assert "compared on the observations that have every model's score" in report.text
    assert report.tables["auc"].equals(
        frame.roc.auc("died", ["old_model", "new_model"], cluster="patient", missing="drop")
    )
