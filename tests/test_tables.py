import re

import numpy as np
import polars as pl
import pytest
from oracles import cohort

import rocframe
from conftest import from_pandas


def formatted(roc, result, **options):
    caller = roc(result)
    table = rocframe.format_table(caller.frame, **options)
    assert type(table) is type(caller.frame)
    return from_pandas(table) if caller.kind == "pandas" else table.lazy().collect()


def test_intervals_share_a_column_with_their_estimate(roc):
    result = pl.DataFrame(
        {
            "dose": [0.12345, 2.0],
            "model": ["a", "a"],
            "estimate": [0.8912, None],
            "ci_low": [0.858, None],
            "ci_high": [0.9199, None],
            "difference": [-0.001, 0.5],
            "difference_low": [-0.2, 0.25],
            "difference_high": [0.1, float("inf")],
            "p_value": [0.00099, 0.0123],
            "n_pos": [12, 0],
        }
    )
    assert formatted(roc, result, digits=2).rows() == [
        (0.12345, "a", "0.89 (0.86–0.92)", "−0.001 (−0.20 to 0.10)", "<0.001", 12),
        (2.0, "a", "", "0.50 (0.25–∞)", "0.012", 0),
    ]


def test_a_comparisons_interval_belongs_to_the_difference(roc):
    table = formatted(roc, cohort(1).roc.compare("y", ["s", "t"]))
    assert "(" in table["difference"][0]
    assert "(" not in table["estimate"][0]


def test_thresholds_are_not_rounded_to_the_digits(roc):
    frame = pl.DataFrame({"y": [1, 0], "s": pl.Series([0.70004, 0.1], dtype=pl.Float32)})
    assert formatted(roc, frame.roc.cutoff("y", "s")).select("threshold", "tp", "ppv").row(0) == (
        "0.70004",
        "1",
        "1.000",
    )


@pytest.mark.parametrize(
    ("figures", "text"),
    [
        ((0.00042, 0.00031, 0.00053), "0.00042 (0.00031–0.00053)"),
        ((0.99958, 0.9994, 0.9997), "0.99958 (0.99940–0.99970)"),
        ((0.8512, 0.8511, 0.8513), "0.8512 (0.8511–0.8513)"),
        ((0.046, 0.00004, 0.092), "0.046 (0.00004–0.092)"),
        ((1.0, 0.97, 1.0), "1.000 (0.970–1.000)"),
        ((1e-17, -0.1, 0.1), "0.000 (−0.100 to 0.100)"),
    ],
)
def test_digits_are_added_where_they_are_needed(figures, text):
    result = pl.DataFrame([figures], ["estimate", "ci_low", "ci_high"], orient="row")
    assert rocframe.format_table(result).item() == text


def test_no_figure_looks_like_0_or_1_and_limits_differ():
    rng = np.random.default_rng(0)
    estimate = rng.choice([0, 0.37, 1], 3000) + rng.choice([-1, 1], 3000) * 10 ** rng.uniform(-9, 0, 3000)
    reach = 10 ** rng.uniform(-9, 0, (2, 3000))
    result = pl.DataFrame({"estimate": estimate, "ci_low": estimate - reach[0], "ci_high": estimate + reach[1]})
    for text, exact in zip(rocframe.format_table(result)["estimate"], result.rows(), strict=True):
        shown = [float(each.replace("−", "-")) for each in re.findall(r"−?[\d.]+", text)]
        assert not {0, 1} & set(shown)
        assert shown[1] < shown[2]
        assert shown == pytest.approx(exact, abs=5.01e-4)


def test_a_wide_table_has_a_column_for_each_model(roc):
    result = cohort(2).roc.summary("y", ["s", "t"], by="h", metrics=["auc", "oe_ratio"])
    long, wide = formatted(roc, result), formatted(roc, result, wide="model")
    assert wide.equals(long.pivot("model", index=["h", "metric"], values="estimate"))
    named = formatted(roc, result, wide="model", labels={"s": "New", "h": "Half"})
    assert (named.columns, named["Metric"][1]) == (["Half", "Metric", "New", "t"], "Observed / expected")
    assert formatted(roc, cohort(2).roc.auc("y", ["s", "t"]), wide="model").columns == ["metric", "s", "t"]
    assert formatted(roc, result, wide="metric", labels=True).columns == ["h", "Model", "AUC", "Observed / expected"]


def test_in_a_wide_table_a_models_own_threshold_is_a_figure():
    roc, options = cohort(3).roc, {"metrics": ["sensitivity", "ppv"]}
    found = rocframe.format_table(roc.metrics("y", ["s", "t"], fpr=[0.1, 0.2], **options), wide="model")
    assert found.select("at_fpr", "metric").rows() == [
        (rate, name) for rate in ("0.1", "0.2") for name in ("threshold", "sensitivity", "ppv")
    ]
    given = rocframe.format_table(roc.metrics("y", ["s", "t"], threshold=[0.3, 0.4], **options), wide="model")
    assert (given.columns, len(given)) == (["threshold", "metric", "s", "t"], 4)
    cutoffs = rocframe.format_table(roc.cutoff("y", ["s", "t"]), wide="model")
    assert cutoffs.row(0) == ("threshold", *map(str, roc.cutoff("y", ["s", "t"])["threshold"]))


def test_percentages_are_for_proportions_alone():
    result = cohort(4).roc.metrics("y", "s", threshold=0.4, metrics=["sensitivity", "lr_positive"])
    table, (share, ratio) = rocframe.format_table(result, percent=True), result["estimate"]
    assert [each.split()[0] for each in table["estimate"]] == [f"{share:.1%}", f"{ratio:.3f}"]


def test_a_ratio_has_its_interval():
    roc = cohort(5).roc
    for result in (roc.compare("y", ["s", "t"], contrast="ratio"), roc.subgroups("y", "s", "g", contrast="ratio")[1:]):
        table = rocframe.format_table(result)
        assert table["ratio"][0].startswith(f"{result['ratio'][0]:.3f} (")
        assert not {"ci_low", "ratio_low"} & set(table.columns)


@pytest.mark.parametrize(
    ("verb", "options"),
    [
        *((verb, {}) for verb in ("auc", "curve", "cutoff", "summary", "gains", "calibration", "dca", "dca_range")),
        *((verb, {}) for verb in ("compare", "average_precision", "distribution", "pr_curve", "check", "backtest")),
        ("subgroups", {"variables": "g"}),
        ("pooled", {"over": "g", "method": "random_effects"}),
        ("fairness", {"variables": "g", "threshold": 0.4}),
        ("monitor", {"over": "h", "reference": 0}),
        ("slices", {"features": "g"}),
    ],
)
def test_every_column_has_a_readable_name(verb, options):
    table = rocframe.format_table(getattr(cohort(6).roc, verb)("y", ["s", "t"], **options), labels=True)
    assert [name for name in table.columns if re.fullmatch("[a-z0-9_]{2,}", name)] == []


@pytest.mark.parametrize("options", [{"wide": "auc"}, {"labels": "yes"}, {"labels": {"se": "p"}}, {"percent": 1}])
def test_layouts_that_cannot_be_made(options):
    with pytest.raises(rocframe.RocError, match=f"{next(iter(options))}="):
        rocframe.format_table(cohort(0).roc.auc("y", "s"), **options)


def test_a_wide_table_at_its_limit():
    rows = np.arange(4000)
    result = pl.DataFrame({"y": rows % 2, "s": rows % 7, "g": rows // 4}).roc.auc("y", "s", by="g")
    assert rocframe.format_table(result, wide="g").columns[-1000:] == list(map(str, range(1000)))
