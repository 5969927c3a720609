"""Charts at other sizes, in other colours and for rare outcomes, and figures for print."""

import pickle
import re
from xml.etree import ElementTree

import altair as alt
import numpy as np
import polars as pl
import pytest
from charts import Picture, rare_cohort, vertices
from oracles import cohort
from PIL import Image

import rocframe
from rocframe import RocError, plot
from rocframe.plot import pictures

MODELS = ["old_model", "new_model"]


@pytest.fixture(scope="module")
def four():
    charts = rocframe.example_cohort(2000).drop_nulls().roc.plot
    return [
        charts.curve("died", MODELS, mark=0.2),
        charts.calibration("died", MODELS),
        charts.dca("died", MODELS),
        charts.subgroups("died", "new_model", ["sex", "site"]),
    ]


def printed_texts(svg):
    """Each text with its size in points."""

    def walk(node, scale):
        scale *= np.prod([float(each) for each in re.findall(r"scale\(([\d.]+)\)", node.get("transform", ""))])
        if node.tag.endswith("}text"):
            yield "".join(node.itertext()), scale * float(node.get("font-size").removesuffix("px"))
        for child in node:
            yield from walk(child, scale)

    root = ElementTree.fromstring(svg)
    return dict(walk(root, float(root.get("width")[:-2]) * 72 / 25.4 / float(root.get("viewBox").split()[2])))


def test_four_panels_are_saved_at_their_printed_size(four, tmp_path):
    figure = plot.figure(four)
    for suffix in ("pdf", "svg", "png"):
        figure.save(tmp_path / f"figure.{suffix}")
    page = re.search(rb"/MediaBox \[0 0 ([\d.]+) ([\d.]+)\]", (tmp_path / "figure.pdf").read_bytes())
    assert [float(each) * 25.4 / 72 for each in page.groups()] == pytest.approx([180, figure.height_mm], abs=0.01)
    assert figure.height_mm < 200
    with Image.open(tmp_path / "figure.png") as image:
        assert (image.width, image.info["dpi"][0]) == pytest.approx((180 / 25.4 * 300, 300), abs=1.01)
    texts = printed_texts((tmp_path / "figure.svg").read_text())
    assert min(texts.values()) >= 7
    assert {*"ABCD", "site: South", "Treat all"} <= set(texts)
    ((four[0] | four[1]) & (four[2] | four[3])).save(tmp_path / "plain.pdf")


@pytest.mark.parametrize(
    ("count", "options"), [(3, {"columns": 3}), (1, {"width_mm": 85}), (2, {"tags": ["i", "<b>"]})]
)
def test_type_is_never_small_and_nothing_passes_the_edge(four, tmp_path, count, options):
    own = alt.Chart(pl.DataFrame({"a": [1, 2]})).mark_point(color="red").encode(x="a", y="a")
    figure = plot.figure([*four[: count - 1], own if count == 2 else four[2]], **options)
    assert min(printed_texts(figure._repr_svg_()).values()) >= 7
    figure.save(tmp_path / "figure.png")
    with Image.open(tmp_path / "figure.png") as image:
        assert np.asarray(image.convert("L"))[:, -2:].min() == 255


def test_in_grey_every_line_is_dark_and_has_its_own_dash(four, tmp_path):
    red = alt.Chart(pl.DataFrame({"a": [1, 2]})).mark_point(color="red").encode(x="a")
    figure = plot.figure([four[0], red], grey=True)
    figure.save(tmp_path / "grey.png")
    with Image.open(tmp_path / "grey.png") as image:
        assert np.ptp(np.asarray(image.convert("RGB")), axis=2).max() == 0
    paths = ElementTree.fromstring(figure._repr_svg_()).iterfind(".//{*}path")
    lines = {(each.get("stroke"), each.get("stroke-dasharray")) for each in paths if each.get("stroke-width") == "2.5"}
    assert len({dash for _, dash in lines}) == 2
    assert max(int(stroke[1:3], 16) for stroke, _ in lines) < 100


def test_figures_that_cannot_be_made(four, tmp_path):
    for options, words in (({"tags": "AX"}, "tags="), ({"width_mm": 7}, "width_mm=7"), ({"columns": 0}, "columns=0")):
        with pytest.raises(RocError, match=words):
            plot.figure(four, **options)
    with pytest.raises(RocError, match="list of Altair charts"):
        plot.figure([cohort(0)])
    with pytest.raises(RocError, match="does not fit 60 mm"):
        plot.figure(cohort(0).with_columns(g=pl.col("g") + "long" * 20).roc.plot.auc("y", "s", by="g"), width_mm=60)
    with pytest.raises(RocError, match="suffix must be"):
        plot.figure(four[0]).save(tmp_path / "figure.tiff")


def test_chinese_without_a_font_is_an_error_that_names_one(tmp_path, monkeypatch):
    monkeypatch.setattr(pictures, "_IN_NO_FONT", "模")
    chart = cohort(0).rename({"s": "模型"}).roc.plot.curve("y", "模型")
    for saver in (chart, plot.figure(chart)):
        for suffix in ("png", "pdf"):
            with pytest.raises(RocError, match="fonts-noto-cjk"):
                saver.save(tmp_path / f"roc.{suffix}")
        saver.save(tmp_path / "roc.svg")
    with pytest.raises(RocError, match="fonts-noto-cjk"):
        rocframe.Report(charts={"ROC": chart}).save(tmp_path / "report.docx")
    assert [each.name for each in tmp_path.iterdir()] == ["roc.svg"]


def legend_of(chart):
    (orient,) = set(re.findall(r'"orient": "([a-z-]+)"', chart.to_json()))
    return orient


def test_a_resized_chart_keeps_its_legend_off_the_curve(four):
    small = pickle.loads(pickle.dumps(four[0])).properties(width=220, height=220)
    assert (legend_of(four[0]), legend_of(small)) == ("bottom-right", "bottom")
    assert legend_of(small.properties(width=500, height=500)) == "bottom-right"
    assert max(x for line in Picture(small).lines() for x, _ in vertices(line)) == 220
    assert max(x for line in Picture(four[1].properties(width=200)).lines() for x, _ in vertices(line)) <= 200


def test_size_and_colours():
    frame = cohort(1)
    chart = frame.roc.plot.curve("y", ["s", "t"], by="h", width=200, colors={"t": "teal"})
    assert [(each.width, each.height) for each in chart.concat] == [(200, 200)] * 2
    assert [line["stroke"] for line in Picture(chart).lines()] == ["#0072B2", "teal"] * 2
    assert [each.width for each in chart.properties(width=150, title="Ours").concat] == [150, 150]
    forest = Picture(plot.auc(frame.roc.auc("y", ["s", "t"]), colors=["red", "#123456"], height=90))
    assert ([each["fill"] for each in forest.marks("symbol")], forest.spec["height"]) == (["red", "#123456"], 90)
    for options in ({"colors": "bleu"}, {"colors": {"u": "red"}}, {"width": 3}, {"log": "yes"}):
        with pytest.raises(RocError, match=f"{next(iter(options))}="):
            frame.roc.plot.dca("y", "s", **options)


def x_scale(chart):
    return next(layer["encoding"]["x"]["scale"] for layer in chart.to_dict()["layer"])


def test_charts_of_a_rare_outcome():
    frame = rare_cohort(100_000, -8.5)
    charts, prevalence = frame.roc.plot, frame["y"].mean()
    histogram, benefit = charts.distribution("y", "p"), charts.dca("y", "p")
    assert histogram.data["share"].max() < 0.25
    assert x_scale(benefit)["domain"][0] < prevalence / 5
    assert frame.roc.calibration("y", "p")["n"].max() < 0.1 * len(frame)
    assert len(Picture(benefit).lines()) == 3
    for chart in (histogram, benefit, charts.calibration("y", "p"), charts.curve("y", "p", log=True)):
        assert x_scale(chart)["type"] == "log"
    assert "type" not in x_scale(charts.calibration("y", "p", log=False))
    specificity = (frame.filter(~pl.col("y"))["p"] < 0.05).mean()
    assert any(text.endswith(f"spec {specificity:.4f}") for text in Picture(charts.curve("y", "p", mark=0.05)).texts)


def test_the_decision_curve_of_an_uncommon_outcome_fills_its_panel():
    frame = rare_cohort(20_000, -4.1, 1.2)
    for chart in (frame.roc.plot.dca("y", "p"), plot.dca(frame.roc.dca("y", "p"))):
        assert x_scale(chart)["domain"][1] < 0.3
    assert x_scale(frame.roc.plot.dca("y", "p", thresholds=[0.01, 0.8]))["domain"][1] == 0.8


def test_the_calibration_chart_has_its_figures_and_no_curve_for_a_few_events():
    frame = cohort(2)
    slope, ratio = frame.roc.summary("y", "s", metrics=["calibration_slope", "oe_ratio"])["estimate"]
    picture = Picture(frame.roc.plot.calibration("y", "s"))
    assert f"s: slope {slope:.2f}, O:E {ratio:.2f}" in picture.texts
    assert len(vertices(*picture.lines())) == 100
    assert len(vertices(*Picture(frame.head(30).roc.plot.calibration("y", "s")).lines())) == 3


def test_forest_panels_share_their_axis():
    first, second = cohort(3).roc.plot.subgroups("y", ["s", "t"], "g").concat
    assert x_scale(first) == x_scale(second)


def test_charts_of_several_panels_get_a_whole_row():
    frame = cohort(4)
    facets = alt.Chart(frame.select("s", "t", "g")).mark_point().encode(x="s", y="t").facet("g")
    drawing = plot.figure([facets, frame.roc.plot.curve("y", ["s", "t"], by="g")])._repr_svg_()
    assert min(printed_texts(drawing).values()) >= 7
    assert re.findall(r'<text x="([\d.]+)"[^>]*>[AB]<', drawing) == ["2.00", "2.00"]
