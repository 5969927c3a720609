import re
import shutil
import subprocess

import polars as pl
import pytest
from oracles import cohort

from rocframe import Report

ODD = [r"\input{x}", "50% & more", "a_b^c", "#1 $2 ~3", "[x]", "*y", "^^5cz", "a--b", "<|>", "{open", r"end\\"]


def own_report(folder):
    table = pl.DataFrame({"first": ODD, ODD[1]: ODD[::-1]})
    Report({ODD[0]: table}, {ODD[3]: cohort(0).roc.plot.curve("y", "s")}, "\n\n".join(ODD), ODD[2]).save(
        folder / "a b%.tex"
    )
    return folder / "a b%.tex"


def test_users_text_makes_no_command(tmp_path):
    Report({"t": pl.DataFrame({"a": ["x"] * 2})}, {"c": cohort(0).roc.plot.curve("y", "s")}, "x", "x").save(
        tmp_path / "plain.tex"
    )
    plain, odd = (
        re.sub(r"\\[\\#$%&_{}]", "", each.read_text()) for each in (tmp_path / "plain.tex", own_report(tmp_path))
    )
    assert all(each.startswith(r"\text") for each in set(re.findall(r"\\\w+", odd)) - set(re.findall(r"\\\w+", plain)))
    assert not set("%#$^~") & set(odd)
    assert odd.count("{") == odd.count("}")
    assert (tmp_path / re.search(r"linewidth\]{(.*)}", odd)[1]).read_bytes().startswith(b"%PDF")


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs pdflatex and pdftotext")
def test_it_compiles_and_prints_that_text(tmp_path):
    own_report(tmp_path).rename(tmp_path / "own.tex")
    cohort(1).roc.report("y", "s", subgroups="w", over="g").save(tmp_path / "whole.tex")
    for name in ("own.tex", "whole.tex"):
        command = ["pdflatex", "-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error", name]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    text = subprocess.run(
        ["pdftotext", "own.pdf", "-"], cwd=tmp_path, check=True, capture_output=True, text=True
    ).stdout
    assert [each for each in ODD if text.count(each) < 3] == []
