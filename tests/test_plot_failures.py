"""The charts of `fairness`, `slices`, `stability`, `backtest` and `monitor`, as they are rendered."""

import polars as pl
import pytest
from charts import Picture, vertices
from test_fairness import people
from test_monitoring import dated
from test_slices import FEATURES, cohort

from conftest import to_pandas
from rocframe import RocError, plot

ODD = "</script>'\"a.b[0]"
RED = "#C4271D"


def drifting():
    return dated().with_columns(p=pl.when(pl.col("month") == 3).then(pl.col("p") / 4).otherwise("p"))


def test_gaps_are_named_by_their_two_ends():
    frame = people().with_columns(pl.col("race").replace("b", "O'Neill"))
    texts = Picture(frame.roc.plot.fairness("y", "s", "race", threshold=0.7)).texts
    assert any(each.startswith("race: Demographic parity (O'Neill − ") for each in texts)
    assert "Gap (95% CI)" in texts


def test_slices_are_numbered_in_both_panels():
    result = cohort(n=30_000).roc.slices("y", "s", FEATURES)
    assert {"1", "1. age ≥ 65 and site = c", "Share of the rows"} <= set(Picture(plot.slices(to_pandas(result))).texts)


def test_the_heat_map_has_a_cell_for_each_row_and_marks_the_flagged():
    result = drifting().roc.stability(["p", pl.col("x").alias(ODD)], over="day", every="1mo", reference="2024-01")
    picture = Picture(plot.stability(result))
    assert len(picture.marks("rect")) == len(result) == 6
    assert [mark["fill"] for mark in picture.marks("symbol")] == [RED]
    assert f"{result['psi'].max():.2f}" in picture.texts
    assert "</script>" not in plot.stability(result).to_html().partition("var spec")[2].partition("var embedOpt")[0]


def test_a_back_test_shows_both_rates_of_each_grade():
    frame = drifting().filter(month=3)
    picture = Picture(frame.roc.plot.backtest("y", "p", grade="grade"))
    assert {"A", "B", "C", "Overall", "Predicted risk"} <= set(picture.texts)
    assert picture.texts.count("Predicted risk") == 1
    assert len(picture.marks("symbol")) == 8
    assert RED in {mark["fill"] for mark in picture.marks("symbol")}
    assert '"type": "log"' in frame.roc.plot.backtest("y", "p", log=True).to_json()


@pytest.mark.parametrize(
    ("period", "is_time", "label"),
    [
        (pl.col("day").dt.month_start(), True, "2024-02"),
        (pl.col("day").dt.to_string("%Y-%m"), True, "2024-02"),
        (pl.col("month") + 2020, False, "2021"),
        (pl.col("month").cast(pl.String) + "'\"]", False, "1'\"]"),
    ],
)
def test_trends_have_the_references_band_and_a_time_axis_for_dates(period, is_time, label):
    frame = drifting().with_columns(when=period)
    chart = frame.roc.plot.monitor("y", "p", over="when", reference=frame["when"].min(), metrics=["auc", "oe_ratio"])
    picture = Picture(chart)
    assert ('"type": "temporal"' in chart.to_json()) == is_time
    assert {label, "Reference", "AUC"} <= set(picture.texts)
    assert len(picture.marks("rect")) == 2
    assert [mark["fill"] for mark in picture.marks("symbol")].index(RED) == 5


def test_results_without_tests_or_outcomes_are_drawn_for_each_group():
    frame, options = drifting().with_columns(y=pl.when(pl.col("month") == 0).then("y")), {"by": "region", "ci": None}
    periods = {"over": "month", "reference": 0, "missing": "drop", **options}
    for chart in (
        frame.roc.plot.monitor("y", "p", **periods),
        frame.roc.plot.stability("p", **periods),
        frame.roc.plot.backtest("y", "p", missing="drop", **options),
        frame.roc.plot.fairness("y", "p", "grade", threshold=0.1, missing="drop", **options),
    ):
        assert sum("north" in each or "south" in each for each in set(Picture(chart).texts)) == 2
    with pytest.raises(RocError, match="lacks the column of periods"):
        plot.stability(drifting().roc.stability("p", over="month", reference=0).drop("month"))


@pytest.mark.parametrize("verb", ["auc", "average_precision", "summary"])
def test_estimates_by_date_are_drawn_over_time(verb):
    frame = to_pandas(dated())
    frame["when"] = frame["day"].dt.to_period("M")
    options = {"metrics": "auc"} if verb == "summary" else {}
    picture = Picture(getattr(frame.roc.plot, verb)("y", ["p", "q"], by="when", **options))
    assert {"2024-01", "2024-04", "when"} <= set(picture.texts)
    assert [len(vertices(line)) for line in picture.lines()] == [4, 4]
