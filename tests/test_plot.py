import inspect

import altair as alt
import numpy as np
import polars as pl
import pytest
from charts import Picture, vertices
from oracles import TIMED, cohort
from scipy.special import expit, logit

import rocframe
from rocframe import RocError, RocWarning, plot


def figure(row):
    return f"{row['auc']:.3f} ({row['ci_low']:.3f}–{row['ci_high']:.3f})"


def test_a_scrambled_curve_is_drawn_as_a_staircase_from_the_origin():
    curve = pl.DataFrame({"y": [1, 1, 0, 1, 0], "s": [5, 4, 3, 2, 1]}).roc.curve("y", "s")
    picture = Picture(plot.curve(curve.sample(fraction=1, shuffle=True, seed=1)))
    assert vertices(*picture.lines()) == [(0, 420), (0, 280), (0, 140), (210, 140), (210, 0), (420, 0)]
    assert "s: 0.833" in picture.texts


def test_the_roc_chart_is_fit_to_print(roc):
    picture = Picture(roc(cohort(0)).frame.roc.plot.curve("y", ["s", "t"], cluster="unit", level=0.9))
    sizes = picture.font_sizes
    assert picture.spec["width"] == picture.spec["height"]
    assert min(sizes["False positive rate (1 - specificity)"], sizes["0.2"]) >= 12 * 96 / 72
    for row in cohort(0).roc.auc("y", ["s", "t"], cluster="unit", level=0.9).to_dicts():
        assert sizes[f"{row['model']}: {figure(row)}"] >= 10 * 96 / 72
    assert "AUC (90% CI)" in sizes
    first, second = picture.lines()
    assert first["stroke"] != second["stroke"]
    assert first["stroke-dasharray"] != second["stroke-dasharray"]
    assert picture.spec["layer"][1]["encoding"]["color"]["legend"]["orient"] == "bottom-right"
    assert "threshold" in [each["field"] for each in picture.spec["layer"][-1]["encoding"]["tooltip"]]


def test_a_long_curve_displays_with_the_auc_of_all_rows():
    frame = cohort(1, n=1_000_000, ties=False)
    row = frame.roc.auc("y", "s").row(0, named=True)
    assert f"s: {figure(row)}" in Picture(frame.roc.plot.curve("y", "s")).texts
    assert f"s: {row['auc']:.3f}" in Picture(plot.curve(frame.roc.curve("y", "s"))).texts


def test_groups_are_lines_for_one_model_and_panels_for_several():
    frame = cohort(2)
    overlaid, gridded = (Picture(frame.roc.plot.curve("y", scores, by="g")) for scores in ("s", ["s", "t"]))
    assert (len(overlaid.lines()), len(gridded.spec["concat"]), len(gridded.lines())) == (3, 3, 6)
    for row in frame.roc.auc("y", "s", by="g").to_dicts():
        assert f"{row['g']}: {figure(row)}" in overlaid.texts
        assert f"s: {figure(row)}" in gridded.texts


def test_results_can_be_filtered_joined_and_stacked():
    frame = cohort(3)
    curve, auc = frame.roc.curve("y", "s"), frame.roc.auc("y", "s")
    assert f"s: {figure(auc.row(0, named=True))}" in Picture(plot.curve(curve.join(auc, on="model"))).texts
    assert "AUC" not in Picture(plot.curve(curve.filter(pl.col("fpr") < 0.5))).texts
    assert len(Picture(plot.curve(curve.with_row_index())).lines()) == 1
    stacked = pl.concat(frame.filter(g=g).roc.curve("y", "s").with_columns(cohort=pl.lit(g)) for g in "ab")
    assert len(Picture(plot.curve(stacked)).lines()) == 2


def test_the_forest_plot_follows_row_order_from_every_kind_of_frame(roc):
    result = cohort(4).roc.auc("y", ["s", "t"], by="g").sort("auc")
    picture = Picture(plot.auc(roc(result).frame))
    names = [f"{g}, {model}" for g, model in result.select("g", "model").rows()]
    assert [text for text in picture.texts if text in names] == names
    assert {figure(row) for row in result.to_dicts()} <= set(picture.texts)
    assert len(picture.marks("symbol")) == 6


def test_a_forest_plot_of_very_many_rows_displays():
    frame = cohort(5, n=60_000).with_columns(g=pl.int_range(pl.len()) // 10)
    assert "5,000 evenly spaced rows of 6,000" in Picture(frame.roc.plot.auc("y", "s", by="g", ci=None)).texts


def test_the_decision_curve(roc):
    picture = Picture(roc(cohort(6)).frame.roc.plot.dca("y", ["s", "t"], by="h"))
    assert (len(picture.lines()), len(picture.marks("area")), picture.texts.count("Treat all")) == (8, 4, 2)
    fine = cohort(6).roc.plot.dca("y", "s", thresholds=np.linspace(0, 0.9, 9000), ci=None)
    assert len(Picture(fine).lines()) == 3


def test_a_long_table_has_one_treat_all_line():
    long = cohort(6).unpivot(["s", "t"], index="y", variable_name="model")
    assert len(Picture(long.roc.plot.dca("y", "value", by="model")).lines()) == 4


def test_undefined_groups_are_shown_as_such_with_one_warning_of_each_kind():
    frame = pl.DataFrame({"g": ["a", "a", "a", None], "y": [1, 0, None, 1], "s": [0.9, 0.1, 0.5, 0.5]})
    with pytest.warns(RocWarning) as caught:
        picture = Picture(frame.roc.plot.curve("y", "s", by="g"))
    assert [each.filename for each in caught] == [__file__] * 2
    assert "g: missing: undefined" in picture.texts
    assert "undefined" in Picture(frame.roc.plot.auc("y", "s", by="g", missing="drop")).texts


@pytest.mark.parametrize("verb", ["curve", "auc", "dca"])
def test_users_text_stays_text(verb):
    names = ["a.b[0]", 'it\'s "q" \\', "模型\n二", "</script><b>"]
    frame = cohort(7).with_columns(**dict.fromkeys(names, pl.col("s"))).with_columns(pl.col("h").alias("x.y\n'z'"))
    chart = getattr(frame.roc.plot, verb)("y", names, by="x.y\n'z'")
    shown = " ".join(Picture(chart).texts).replace("\N{WORD JOINER}", "")
    assert all(" ".join(name.split()) in shown for name in [*names, "x.y\n'z': 1"])
    assert "</script><b>" not in chart.to_html()


def test_charts_can_be_layered_concatenated_and_restyled():
    charts = cohort(8).roc.plot
    curve, dca = charts.curve("y", ["s", "t"]), charts.dca("y", "t")
    rule = alt.Chart(pl.DataFrame({"fpr": [0.1]})).mark_rule().encode(x="fpr")
    combined = ((curve + rule).properties(title="Mine", width=300) | dca) & charts.auc("y", "s", by="g")
    picture = Picture(combined.configure_view(stroke=None))
    assert "Mine" in picture.texts
    apart = [line["stroke"] for chart in (curve, dca) for line in Picture(chart).lines()]
    assert [line["stroke"] for line in picture.lines()] == apart


def test_one_step_charts_have_the_verbs_signature():
    of_chart, of_verb = (
        list(inspect.signature(each.dca).parameters.values()) for each in (cohort(0).roc.plot, cohort(0).roc)
    )
    assert of_chart[: len(of_verb)] == of_verb
    assert [each.name for each in of_chart[len(of_verb) :]] == ["log", "width", "height", "colors"]


def test_refusals():
    frame = cohort(0, n=2000)
    with pytest.raises(RocError, match=r"lacks 'fpr'.*roc\.curve"):
        rocframe.plot.curve(frame)
    with pytest.raises(RocError, match="no rows"):
        frame.clear().roc.plot.auc("y", "s")
    with pytest.raises(RocError, match="100 panels, and the limit is 60"):
        frame.roc.plot.curve("y", "s", by=pl.col("unit") % 100)


CHARTS = {
    "average_precision": {},
    "calibration": {},
    "calibration ": {"bins": [0, 0.001, 0.5, 1]},
    "calibration  ": {"method": "isotonic"},
    "compare": {"alternative": "better"},
    "concordance": {"truth": "status", "positive": 1, "time": "time"},
    "curve_band": {"n_boot": 50},
    "cutoff": {},
    "dca_range": {},
    "distribution": {"bins": [-np.inf, 0.2, 0.4, np.inf]},
    "gains": {},
    "metrics": {"threshold": 0.3},
    "metrics ": {"threshold": [0.1, 0.2, 0.3, 0.4, 0.5]},
    "partial_auc": {},
    "pooled": {"over": "k", "method": "random_effects"},
    "pr_curve": {},
    "subgroups": {"variables": ["g", "k"]},
    "summary": {"metrics": ["auc", "ks", "oe_ratio"]},
    "auc": TIMED | {"horizon": [3, 6, 9]},
    "multiclass_auc": {"truth": "class", "average": None},
    "multiclass_curve": {"truth": "class"},
}


@pytest.mark.parametrize("name", CHARTS)
def test_every_chart_draws_marks_from_every_kind_of_frame(roc, name):
    verb, options = name.strip(), {"truth": "y", "by": "h"} | CHARTS[name]
    first, odd = "</script><b>", "=1+1 模型"
    frame = roc(cohort(9, n=400).rename({"s": first, "t": odd}).with_columns(u=pl.col("w") / 20)).frame
    scores = {"x": first, "y": odd, "z": "u"} if verb.startswith("multiclass") else [first, odd]
    truth = options.pop("truth")
    for chart in (
        getattr(frame.roc.plot, verb)(truth, scores, **options),
        getattr(plot, verb)(getattr(frame.roc, verb)(truth, scores, **options), width=300, colors=["navy", "#800"]),
    ):
        picture = Picture(chart)
        assert len(picture.marks("line") + picture.marks("symbol") + picture.marks("rule")) >= 4
        assert "h: 1" in " ".join(picture.texts)
        assert verb.startswith("multiclass") or odd in " ".join(picture.texts)
        assert min(picture.font_sizes.values()) >= 10 * 96 / 72
        assert first not in chart.to_html()


def test_the_band_the_marks_and_the_zoom():
    frame = cohort(10, n=2000)
    best, picture = (
        frame.roc.cutoff("y", "s").row(0, named=True),
        Picture(frame.roc.plot.curve("y", "s", band=True, mark="youden")),
    )
    assert f"{best['threshold']}: sens {best['sensitivity']:.2f}, spec {best['specificity']:.2f}" in picture.texts
    assert len(picture.marks("area")) == 1
    zoomed = Picture(frame.roc.plot.curve("y", "s", mark=[0.5, 0.01], zoom=(0.3, 0.2)))
    assert {text.partition(":")[0] for text in zoomed.texts if "sens " in text} == {"0.5"}
    assert zoomed.spec["layer"][1]["encoding"]["x"]["scale"]["domain"] == [0, 0.3]
    assert any(
        "spec 0.9" in text for text in Picture(frame.roc.plot.curve("y", "s", mark={"min_specificity": 0.9})).texts
    )
    with pytest.raises(RocError, match="zoom="):
        frame.roc.plot.curve("y", "s", zoom=0.2)


def test_the_legend_never_covers_a_curve():
    chart = cohort(11).roc.plot.curve("y", "s", direction="lower").to_dict()
    assert chart["layer"][1]["encoding"]["color"]["legend"]["orient"] == "right"


def test_forest_plots_of_subgroups_and_sites_have_counts_and_the_overall_figure():
    frame = cohort(12, n=900)
    rows = [*frame.roc.auc("y", "s", by="g").to_dicts(), *frame.roc.auc("y", "s").to_dicts()]
    counts = {f"{row['n_pos']} / {row['n_neg']}" for row in rows}
    assert {"Overall", "g: a", *counts, *map(figure, rows)} <= set(
        Picture(frame.roc.plot.subgroups("y", "s", "g")).texts
    )
    assert {"Pooled", "a", *counts, *map(figure, rows[:3])} <= set(Picture(frame.roc.plot.pooled("y", "s", "g")).texts)


def test_the_precision_recall_legend_has_the_average_precision():
    expected = cohort(13).roc.average_precision("y", "s")["average_precision"][0]
    assert f"s: {expected:.3f}" in Picture(plot.pr_curve(cohort(13).roc.pr_curve("y", "s"))).texts
    one_step = Picture(cohort(13).roc.plot.pr_curve("y", "s", max_points=5))
    assert any(text.startswith(f"s: {expected:.3f} (") for text in one_step.texts)


def test_a_text_key_named_horizon_is_an_ordinary_group():
    assert {"a", "b", "c"} <= set(
        Picture(cohort(0).rename({"g": "horizon"}).roc.plot.auc("y", "s", by="horizon")).texts
    )


@pytest.mark.parametrize("name", ["*", "^g.*$"])
@pytest.mark.parametrize(("verb", "options"), [("curve", {}), ("dca", {}), ("subgroups", {"variables": "h"})])
def test_a_key_whose_name_looks_like_a_pattern(verb, options, name):
    plain, odd = (
        getattr(cohort(8).rename({"g": key}).roc.plot, verb)("y", ["s", "t"], by=key, **options) for key in ("g", name)
    )
    assert list(odd.to_dict()["datasets"].values()) == list(plain.to_dict()["datasets"].values())


def test_several_metrics_ratios_and_operating_points(roc):
    frame, options = cohort(14, n=600), {"metric": ["auc", "sensitivity"], "fpr": [0.1, 0.2]}
    charts, ratios = roc(frame).frame.roc.plot, frame.roc.compare("y", ["s", "t"], contrast="ratio", **options)
    texts = Picture(charts.compare("y", ["s", "t"], contrast="ratio", **options)).texts
    assert {"Ratio of AUC", "t / s", "at false positive rate 0.2, t / s"} <= set(texts)
    assert all(any(text.startswith(f"{each:.3f} (") for text in texts) for each in ratios["ratio"])
    assert len(charts.subgroups("y", "s", "g", contrast="ratio", **options).concat) == 3
    pooled = charts.pooled("y", "s", "g", **options)
    assert [len(each.data) for each in pooled.concat] == [4, 8]
    assert "at false positive rate 0.1, Pooled" in Picture(pooled).texts
    assert len(charts.metrics("y", ["s", "t"], top=[10, 20, 30], metrics=["recall", "f1"]).data) == 12
    assert "prevalence 0.2" in Picture(charts.average_precision("y", "s", prevalence=[0.1, 0.2])).texts
    averages = frame.roc.average_precision("y", "s", prevalence=[0.1, 0.2])["average_precision"]
    legend = " ".join(Picture(charts.pr_curve("y", "s", prevalence=[0.1, 0.2])).texts)
    assert all(f"prevalence {rate}: {each:.3f}" in legend for rate, each in zip((0.1, 0.2), averages, strict=True))
    assert any("spec 0.9" in text for text in Picture(charts.curve("y", "s", mark={"fpr": 0.1})).texts)


def test_a_pooled_forest_has_i2_and_the_weights_that_give_its_figure(roc):
    frame, options = cohort(15, n=4000), {"method": "random_effects", "by": "h"}
    data = roc(frame).frame.roc.plot.pooled("y", ["s", "t"], "g", **options).data
    for place, row in enumerate(frame.roc.pooled("y", ["s", "t"], "g", **options).to_dicts()):
        sites = data[5 * place : 5 * place + 3]
        weights = sites["weight"].str.strip_suffix("%").cast(float).to_numpy() / 100
        assert expit(weights @ logit(sites["estimate"].to_numpy()) / weights.sum()) == pytest.approx(
            row["estimate"], abs=1e-4
        )
        assert data["row"][5 * place + 3].endswith(f"Pooled (I² = {row['i2']:.0%})")


def test_the_mean_curve_of_folds_is_drawn_over_theirs(roc):
    study = roc(cohort(16, n=600)).frame.roc.design(fold="g", weights="w")
    picture = Picture(study.plot.curve("y", ["s", "t"]))
    faint = [each for each in picture.marks("line") if each.get("opacity") == "0.3"]
    assert (len(faint), len(picture.lines()), len(picture.marks("area"))) == (6, 2, 2)
    row = cohort(16, n=600).roc.design(fold="g", weights="w").auc("y", "s").row(0, named=True)
    assert f"s: {figure(row)}" in picture.texts


@pytest.mark.parametrize("verb", ["calibration", "dca", "distribution", "pr_curve", "gains", "pooled"])
def test_charts_inherit_a_design(roc, verb):
    frame = pl.concat(cohort(17).with_columns(copy=each) for each in (1, 2))
    options = {"over": "g", "method": "random_effects"} if verb == "pooled" else {}
    stacked = getattr(roc(frame).frame.roc.design(imputation="copy", weights="w").plot, verb)("y", "s", **options)
    plain = getattr(cohort(17).roc.plot, verb)("y", "s", weights="w", **options)
    column = {"calibration": "observed", "dca": "net_benefit", "distribution": "share", "gains": "captured"}.get(verb)
    if column:
        assert stacked.data[column].to_list() == pytest.approx(plain.data[column].to_list(), abs=1e-4)
    elif verb == "pooled":
        assert stacked.data["estimate"].to_list() == pytest.approx(plain.data["estimate"].to_list())
    else:  # the line at the prevalence
        assert stacked.layer[0].data["precision"].to_list() == pytest.approx(plain.layer[0].data["precision"].to_list())
