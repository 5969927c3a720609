import re
import shutil
import sys
from datetime import UTC, datetime
from importlib.metadata import version
from io import BytesIO
from pathlib import Path

import docx
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from markdown_it import MarkdownIt
from oracles import TIMED, assert_same, cohort
from PIL import Image
from playwright.sync_api import sync_playwright

import rocframe
from conftest import from_pandas
from rocframe import Report, RocError

ODD = ["=1+1", "</script><b>", "a|b", "北区 *x*"]
MODELS = ["=A1", "<i>新</i>"]
OPTIONS = {"subgroups": ["site", "age"], "over": "site", "cluster": "patient"}


def visits(n=2000):
    frame = rocframe.example_cohort(n).drop_nulls().rename(dict(zip(["old_model", "new_model"], MODELS, strict=True)))
    return frame.with_columns(
        pl.col("site").replace(["Central", "East", "North", "South"], ODD),
        patient="id" + (pl.col("patient") + 770_000).cast(pl.String),
    )


@pytest.fixture(scope="module", params=["en", "zh"])
def report(request):
    return visits().roc.report("died", MODELS, language=request.param, **OPTIONS)


def test_the_tables_are_the_verbs_results(roc):
    frame = roc(visits()).frame
    tables, shared = (
        frame.roc.report("died", MODELS, threshold=0.2, level=0.9, **OPTIONS).tables,
        {"cluster": "patient", "level": 0.9},
    )
    expected = {
        **{
            verb: getattr(frame.roc, verb)("died", MODELS, **shared)
            for verb in ("auc", "compare", "cutoff", "average_precision")
        },
        "metrics": frame.roc.metrics("died", MODELS, threshold=0.2, **shared),
        "sensitivity_at_specificity": frame.roc.cutoff("died", MODELS, min_specificity=0.9, **shared),
        "checks": frame.roc.check("died", MODELS, subgroups=["site", "age"], cluster="patient"),
    }
    for name, table in expected.items():
        assert tables[name].equals(table if isinstance(table, pd.DataFrame) else table.lazy().collect()), name
    polars = visits().roc
    own = {name: from_pandas(each) if isinstance(each, pd.DataFrame) else each for name, each in tables.items()}
    levels = polars.subgroups("died", MODELS, ["site", "age"], bins={"age": 3}, **shared)
    assert_same(own["subgroups"].drop("level", "note"), levels.drop("level", "note"))
    assert levels["level"][-2] == "[58, 70)"
    assert own["subgroups"]["level"][-3:].to_list() == ["< 58", "[58, 70)", "≥ 70"]
    benefit = polars.dca("died", MODELS, **shared)
    assert len(own["dca"]) > 0.85 * len(benefit)
    assert_same(
        own["dca"],
        benefit.join(own["dca"], ["strategy", "threshold", "net_benefit"], how="semi", maintain_order="left"),
    )
    for name in MODELS:
        exact, shown = polars.calibration("died", name, **shared), own["calibration"].filter(model=name)
        assert shown["observed"].to_numpy() == pytest.approx(
            np.interp(shown["predicted"], exact["predicted"], exact["observed"]), rel=0.005
        )


def test_every_number_in_the_text_is_in_a_table(report):
    figures = {"95", "90", "0.001"}  # the level, the limit on specificity, and the floor of p
    for name, table in report.tables.items():
        for column in (
            table.select(pl.selectors.numeric()) if name not in ("curve", "pr_curve", "calibration", "dca") else ()
        ):
            figures |= {
                text
                for value in column.drop_nulls().abs()
                for text in (
                    f"{value:,.3f}",
                    f"{value:,.2f}",
                    f"{value:,}",
                    f"{100 * value:.0f}" * (column.name in ("i2", "share")),
                )
            }
    text = report.text
    for name in (*MODELS, *ODD):
        text = text.replace(name, "")
    numbers = re.findall(r"\d+(?:,\d{3})*(?:\.\d+)?", text)
    assert len(numbers) > 60
    assert set(numbers) <= figures


def test_the_wording_follows_the_numbers():
    frame = cohort(1, n=1200).with_columns(noise=pl.col("w") / 20, twin=pl.col("s") + (pl.col("unit") % 3) / 1000)
    differing, alike = (frame.roc.report("y", ["s", other], subgroups="h").text for other in ("noise", "twin"))
    assert "The AUC of noise was lower than that of s" in differing
    assert "cannot tell that from chance" in differing
    assert "do not establish a net benefit" in differing
    assert "not statistically significant" in alike
    assert "does not rule out" in alike
    assert not re.search("higher|lower|same AUC|equal|equivalent|varied", alike)
    assert "chosen on the same data for a specificity of at least 90%" in alike
    assert not re.search("Youden|better than chance", alike)
    given = frame.roc.report("y", "s", threshold=0.4, direction="lower").text
    assert "At the given threshold of 0.4" in given
    assert "worse than chance" in given
    assert "Youden" not in given


def test_a_score_that_is_no_probability_gets_the_parts_that_apply(tmp_path):
    frame = cohort(2).with_columns(grade=pl.col("k").cast(pl.String).cast(pl.Enum(list("0123"))), raw=-pl.col("t") * 9)
    report = frame.roc.report(
        "y", ["s", "raw", "grade"], direction={"raw": "lower"}, weights="w", ci="bootstrap", n_boot=50
    )
    assert report.tables["dca"]["model"].drop_nulls().unique().to_list() == ["s"]
    assert report.tables["cutoff"]["model"].to_list() == ["s", "raw", "grade"]
    assert "calibration" not in frame.roc.report("y", "raw").charts
    report.save(tmp_path / "mixed.html")


@pytest.mark.parametrize("horizon", [9, [5, 9], {"s": 5, "t": 9}])
def test_a_censored_outcome(tmp_path, horizon):
    report = cohort(3, n=600).roc.report(
        score=["s", "t"], subgroups="h", over="g", missing="drop", **TIMED | {"horizon": horizon}
    )
    assert "had been censored" in report.text
    assert "concordance" in report.tables
    report.save(tmp_path / "censored.html")
    assert "inverse probability" in (tmp_path / "censored.html").read_text()


@pytest.mark.parametrize("y", [[0, 0, 0], [0, 1, 0]])
def test_hardly_any_data(tmp_path, y):
    report = pl.DataFrame({"y": y, "p": [0.1, 0.2, 0.7], "g": list("aab")}).roc.report(
        "y", "p", subgroups="g", over="g", min_rows=1
    )
    report.save(tmp_path / "tiny.html")
    assert ("could not be estimated" in report.text) == (1 not in y)


def test_the_page_draws_every_chart_offline_and_keeps_text_as_text(report, tmp_path):
    report.save(tmp_path / "report.html")
    requests, errors = [], []
    with sync_playwright() as playwright:
        executable = shutil.which("chromium") or pytest.skip("Chromium is not on the PATH")
        page = playwright.chromium.launch(executable_path=executable).new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto((tmp_path / "report.html").as_uri())
        drawn = page.eval_on_selector_all(
            "figure",
            "all => all.map(each => [...each.querySelectorAll('.role-mark > *')]"
            ".filter(mark => mark.getBBox().width > 0).length)",
        )
        text, injected = page.inner_text("body"), page.locator("b, i, script").count()
    assert len(drawn) == len(report.charts) == 8
    assert min(drawn) >= 3
    assert (requests, errors, injected) == ([(tmp_path / "report.html").as_uri()], [], 0)
    assert all(name in text for name in (*ODD, *MODELS, *report.text.split("\n\n"), f"rocframe {version('rocframe')}"))


def test_word(report, tmp_path):
    report.save(tmp_path / "report.docx")
    document = docx.Document(tmp_path / "report.docx")
    assert set(report.text.split("\n\n")) <= {paragraph.text for paragraph in document.paragraphs}
    assert {*ODD, *MODELS} <= {cell.text for table in document.tables for row in table.rows for cell in row.cells}
    images = [Image.open(BytesIO(part.blob)) for part in document.part.package.image_parts]
    assert len(images) == len(document.inline_shapes) == 8
    assert all(
        image.width / shape.width.inches > 299 for image, shape in zip(images, document.inline_shapes, strict=True)
    )


def test_the_workbook(report, tmp_path):
    report.save(tmp_path / "report.xlsx")
    book = openpyxl.load_workbook(tmp_path / "report.xlsx")
    for name, table in report.tables.items():
        header, *rows = book[name].iter_rows(values_only=True)
        assert list(header) == table.columns
        assert rows == [
            tuple(pytest.approx(cell, rel=1e-15) if isinstance(cell, float) else cell for cell in row)
            for row in table.rows()
        ]
    assert not any(cell.data_type == "f" for sheet in book for row in sheet for cell in row)


def test_markdown(report, tmp_path):
    report.save(tmp_path / "my report.md")
    tokens = MarkdownIt().enable("table").parse((tmp_path / "my report.md").read_text())
    inline = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for children in inline for child in children} == {"text", "image", "strong_open", "strong_close"}
    assert {*ODD, *MODELS, *report.text.split("\n\n")} <= {
        "".join(child.content for child in children) for children in inline
    }
    sources = [child.attrs["src"] for children in inline for child in children if child.type == "image"]
    assert len(sources) == 8
    assert all((tmp_path / source.replace("%20", " ")).is_file() for source in sources)


def test_a_report_holds_no_row_and_no_cluster(tmp_path):
    frame = cohort(4, n=120, ties=False).with_columns(unit="id" + (pl.col("unit") + 770_000).cast(pl.String))
    report = frame.roc.report("y", "s", cluster="unit", over="unit", split="h")
    report.save(tmp_path / "report.html")
    everything = (tmp_path / "report.html").read_text() + "".join(each.write_csv() for each in report.tables.values())
    everything += "".join(chart.to_json() for chart in report.charts.values())
    assert "id77" not in everything
    assert sum(f"{score:.12f}"[:10] in everything for score in frame["s"]) <= 2  # the two cutoffs
    with pytest.raises(RocError, match="names no cluster"):
        frame.roc.report("y", "s", cluster="unit", subgroups="unit")


def test_the_page_does_not_grow_with_the_rows(tmp_path):
    cohort(5, n=300_000, ties=False).roc.report("y", ["s", "t"], subgroups=["g", "h", "k"]).save(
        tmp_path / "large.html"
    )
    assert (tmp_path / "large.html").stat().st_size < 1e6


@pytest.mark.parametrize("suffix", [".html", ".docx", ".xlsx", ".md"])
def test_a_users_own_report(tmp_path, suffix):
    odd = pl.DataFrame(
        {
            "<b>x</b>": ["bell\x07", "<r>=1</r>"],
            "big": [2**62, 1],
            "limit": [float("inf"), None],
            "at": [datetime(2020, 1, 1, tzinfo=UTC)] * 2,
        }
    )
    tables = {"a/b": odd, "A/B": pd.DataFrame({0: [1.5]}), "auc": cohort(6).lazy().roc.auc("y", "s")}
    report = Report(tables=tables, charts={"ROC": cohort(6).roc.plot.curve("y", "s")}, text="# Not a heading\n\nSecond")
    report.save(tmp_path / f"own{suffix}")
    if suffix == ".xlsx":
        book = openpyxl.load_workbook(tmp_path / "own.xlsx")
        assert book.sheetnames == ["a_b", "A_B 2", "auc", "Results"]
        assert [*[cell.value for cell in book["a_b"][3]][:2], book["a_b"]["B2"].value] == ["<r>=1</r>", 1, str(2**62)]
    elif suffix != ".docx":
        assert not re.search("<b>|^# Not", (tmp_path / f"own{suffix}").read_text(), re.MULTILINE)
    assert report._repr_html_().startswith("<iframe sandbox")


@pytest.mark.parametrize("suffix", [".html", ".docx", ".xlsx", ".md", ".tex"])
def test_a_failed_save_leaves_the_file_as_it_was(tmp_path, monkeypatch, suffix):
    def full_disk(path, content):
        path.write_text("half")
        raise OSError

    path = tmp_path / f"kept{suffix}"
    path.write_text("old")
    with pytest.raises(RocError, match="not a value of type int"):
        Report(tables={"wrong": 1}).save(path)
    monkeypatch.setattr(Path, "write_bytes", full_disk)
    with pytest.raises(OSError):  # noqa: PT011
        Report(text="new").save(path)
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [(path.name, "old")]


def test_saves_that_cannot_be_done(tmp_path, monkeypatch):
    with pytest.raises(RocError, match="suffix must be one of"):
        Report().save(tmp_path / "report.pdf")
    with pytest.raises(RocError, match="does not exist"):
        Report().save(tmp_path / "absent" / "report.md")
    monkeypatch.setitem(sys.modules, "xlsxwriter", None)
    monkeypatch.delitem(sys.modules, "rocframe.report.as_xlsx", raising=False)
    with pytest.raises(ImportError, match=r"pip install '.\[report\]'"):
        Report().save(tmp_path / "report.xlsx")
