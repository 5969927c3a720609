"""What is saved or printed is read back as it was given."""

import re
from html.parser import HTMLParser

import docx
import numpy as np
import openpyxl
import polars as pl
import pytest
from markdown_it import MarkdownIt

import rocframe
from rocframe import Report
from rocframe.language import catalogue

HEADERS = ["<r>a&b</r>", "{{site_name}}", "{{m^2}} & <i>", "😀", "_x0041_", "=1+1", "&amp;", "^a.*$", "*"]
NAMES = ["😀" * 20, "😀" * 21, "a" + "📈" * 30, "<r>a&b</r>", "{{site_name}}"]


def cells_of(page):
    class Reader(HTMLParser):
        def handle_data(self, data):
            texts.append(data.strip())

    texts = []
    Reader().feed(page)
    return texts


@pytest.mark.parametrize("suffix", [".html", ".docx", ".xlsx", ".md"])
def test_odd_names_and_headers_stay_as_they_are(tmp_path, suffix):
    path, table = tmp_path / f"odd{suffix}", pl.DataFrame({name: [name] for name in HEADERS})
    Report(tables=dict.fromkeys(NAMES, table)).save(path)
    if suffix == ".xlsx":
        book = openpyxl.load_workbook(path)
        assert book.sheetnames == ["😀" * 15, "😀" * 14 + " 2", "a" + "📈" * 15, "<r>a&b<_r>", "{{site_name}}"]
        texts = [cell.value for sheet in book for row in sheet for cell in row] + NAMES
    elif suffix == ".docx":
        document = docx.Document(path)
        texts = [cell.text for table in document.tables for row in table.rows for cell in row.cells]
        texts += [paragraph.text for paragraph in document.paragraphs]
    else:
        page = path.read_text("utf-8")
        texts = cells_of(page if suffix == ".html" else MarkdownIt().enable("table").render(page))
    assert all(texts.count(name) >= 2 * len(NAMES) for name in HEADERS)
    assert set(NAMES) <= set(texts)


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize("dtype", [pl.Float32, pl.Float64])
@pytest.mark.parametrize("scale", [1, -1e-9, 1e7, 1e22])
def test_every_threshold_of_a_curve_flags_the_same_rows_when_read_back(tmp_path, direction, dtype, scale):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"y": rng.random(60) < 0.5, "s": pl.Series(scale * rng.random(60)).cast(dtype)})
    curve = frame.roc.curve("y", "s", direction=direction).drop_nulls("threshold")
    Report(tables={"curve": curve}).save(tmp_path / "curve.xlsx")
    saved = [cell.value for cell in openpyxl.load_workbook(tmp_path / "curve.xlsx")["curve"]["B"][1:]]
    for thresholds in (saved, list(map(float, rocframe.format_table(curve)["threshold"]))):
        again = frame.roc.metrics("y", "s", threshold=thresholds, direction=direction, ci=None).filter(metric="ppv")
        assert again.select("tp", "fp").equals(curve.select("tp", "fp"))


@pytest.mark.parametrize(("part", "name"), [("charts", "WORDS"), ("tables", "HEADINGS"), ("report", "PHRASES")])
def test_both_languages_have_the_same_codes_and_blanks(part, name):
    english, chinese = (
        {
            code: sorted(re.findall(r"{(?!t\[).*?}", text))
            for code, text in getattr(catalogue(part, language), name).items()
        }
        for language in ("en", "zh")
    )
    assert english == chinese
