"""The report's sections on fairness, slices and monitoring."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.special import expit

from conftest import to_pandas
from rocframe import RocError

SECTIONS = ["findings", "threshold", "fairness", "slices", "monitoring", "methods"]


def applicants(is_faulty=True, n=12_000):
    """Men score higher, the score is noise for the old at site c, and incomes drift from June."""
    rng = np.random.default_rng(0)
    sex, site, age = rng.choice(["f", "m"], n), rng.choice(list("abc"), n), rng.integers(18, 90, n)
    month, x = rng.integers(1, 7, n), rng.normal(size=n)
    seen = np.where(is_faulty & (site == "c") & (age >= 65), rng.normal(size=n), x)
    seen += is_faulty * (0.5 * (sex == "m") - 0.8 * (month == 6))
    frame = pl.DataFrame(
        {"y": rng.random(n) < expit(1.8 * x - 1), "p": expit(1.8 * seen - 1), "sex": sex, "site": site}
    )
    return frame.with_columns(
        age=age,
        income=rng.normal(size=n) + is_faulty * (month == 6),
        day=pl.date(2024, pl.lit(pl.Series(month)), pl.lit(pl.Series(age % 28 + 1))),
    )


def report(frame, **options):
    usual = {"subgroups": ["sex"], "features": ["age", "site", "income"], "over": "day", "every": "1mo"}
    return frame.roc.report("y", "p", **usual | {"threshold": 0.4, "sections": SECTIONS} | options)


def test_faults_are_said_and_the_tables_are_the_verbs_own():
    frame = applicants()
    found = report(frame)
    text = " ".join(found.findings)
    assert "was higher where sex was m than where it was f" in text
    assert "Where age ≥ 65 and site = c" in text
    assert "The scores of p had moved from the reference in 2024-06." in text
    assert "the distribution of income had moved" in found.text
    assert {"fairness", "slices", "monitor", "stability"} <= set(found.charts)
    assert_frame_equal(found.tables["fairness"].drop("threshold"), frame.roc.fairness("y", "p", "sex", threshold=0.4))
    monitored = frame.roc.monitor("y", "p", over="day", every="1mo", reference="2024-01")
    assert_frame_equal(found.tables["monitor"].drop("period"), monitored.drop("day"))


def test_where_nothing_is_wrong_nothing_is_a_finding():
    found = report(applicants(False))
    assert len(found.findings) == 1  # the figures at the threshold
    for words in ("no gap between subgroups was beyond chance", "found none", "no figure was amber or red"):
        assert words in found.text


@pytest.mark.parametrize("language", ["en", "zh"])
def test_it_is_saved_in_both_languages_from_pandas(language, tmp_path):
    found = report(to_pandas(applicants()), language=language, labels={"m": "Men"})
    found.save(tmp_path / "report.xlsx")
    assert "Men" in found.text
    titles = {"en": {"Fairness", "Where the model fails", "Monitoring"}, "zh": {"公平性", "模型失效的人群", "持续监测"}}
    assert titles[language] <= {section.heading for section in found.sections()}
    assert ("age ≥ 65 且 site = c" in found.text) == (language == "zh")


def test_the_sections_need_what_they_are_about():
    frame = applicants()
    assert not {"fairness", "slices", "monitor"} & set(
        report(frame, threshold=None, features=None, over="site", every=None).tables
    )
    with pytest.raises(RocError, match="Pass the column of periods as over="):
        report(frame, over=None)
    monthly = frame.with_columns(pl.col("day").dt.month_start())
    assert report(monthly, every=None).tables["monitor"]["period"][0] == "2024-02"


def test_the_reference_may_be_a_frame():
    frame = applicants()
    found = report(frame, reference=applicants(False), sections="monitoring")
    assert found.tables["monitor"]["period"].n_unique() == found.tables["stability"]["period"].n_unique() == 6
    assert "with a reference sample" in found.text


def test_no_gap_or_period_rests_on_a_few_rows():
    frame = applicants().with_row_index()
    is_rare = pl.col("index").is_in([*frame.filter("y")["index"][:2], *frame.filter(~pl.col("y"))["index"][:40]])
    frame = frame.with_columns(
        sex=pl.when(is_rare).then(pl.lit("x")).otherwise("sex"),
        day=pl.when(pl.col("index") > 11_996).then(pl.date(2024, 9, 1)).otherwise("day"),
    )
    found = report(frame, reference="2024-03", features=["p", "age"])
    withheld = found.tables["fairness"].filter(pl.col("gap").is_null())
    assert (
        {"equal_opportunity", "equalized_odds"}
        <= set(withheld["criterion"])
        < set(found.tables["fairness"]["criterion"])
    )
    assert withheld["note"].str.starts_with("withheld").all()
    assert "2024-09" not in found.tables["monitor"]["period"]
    assert not found.tables["slices"]["rule"].str.contains('"p"').any()
