import polars as pl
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
        (0.12345, "a", "0.89 (0.86–0.92)", "0.00 (−0.20 to 0.10)", "<0.001", 12),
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
