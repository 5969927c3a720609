"""What must not change any verb's result."""

import polars as pl
import pytest
from oracles import assert_same, cohort

pytestmark = pytest.mark.filterwarnings("ignore:Part of the result")

BOOTSTRAP = {"ci": "bootstrap", "n_boot": 60}
RANKING = [
    ("auc", {}),
    ("auc", {"weights": "w", "cluster": "unit"}),
    ("auc", BOOTSTRAP),
    ("auc", BOOTSTRAP | {"ci": "bca", "weights": "w"}),
    ("auc", BOOTSTRAP | {"cluster": "unit"}),
    ("curve", {}),
    ("curve", {"weights": "w", "max_points": 9}),
]
OTHERS = [
    ("dca", {}),
    ("dca", {"weights": "w", "cluster": "unit"}),
    ("dca", {"weights": "w", "prevalence": 0.2}),
    ("dca", BOOTSTRAP),
    ("dca", BOOTSTRAP | {"ci": "bca", "cluster": "unit", "thresholds": [0.2, 0.5]}),
    ("dca_range", {}),
]


def calls(chosen):
    return pytest.mark.parametrize(("verb", "options"), chosen, ids=[f"{verb} {options}" for verb, options in chosen])


def run(frame, verb, options, **more):
    return getattr(getattr(frame, "roc", frame) if isinstance(frame, pl.DataFrame) else frame, verb)(
        "y", ["s", "t"], **{"by": "g"} | options | more
    )


@calls(RANKING + OTHERS)
def test_kind_of_frame(roc, verb, options):
    frame = cohort(1).with_columns(pl.when(pl.col("unit") > 3).then("t"))
    assert_same(run(roc(frame), verb, options, missing="drop"), run(frame, verb, options, missing="drop"))


@calls(RANKING + OTHERS)
def test_row_order(verb, options):
    assert_same(run(cohort(2).sample(fraction=1, shuffle=True, seed=0), verb, options), run(cohort(2), verb, options))


@calls(RANKING + OTHERS)
def test_counts_equal_repeated_rows(blocks, verb, options):
    frame = cohort(3).with_columns(g=pl.when(k=0).then(pl.lit("absent")).otherwise("g"))
    repeated = frame.select(pl.all().repeat_by("k").explode(empty_as_null=False))
    assert_same(run(frame, verb, options, counts="k"), run(repeated, verb, options), 1e-7)


@calls(RANKING + OTHERS)
def test_groups_equal_filtering(blocks, verb, options):
    frame = cohort(4, ties=False)
    filtered = pl.concat(run(frame.filter(g=g), verb, options, by=None) for g in "abc")
    assert_same(run(frame, verb, options).drop("g"), filtered)


@calls(RANKING + OTHERS)
def test_no_rows_in_gives_no_rows_out(verb, options):
    for by in (None, "g"):
        empty, full = (run(frame, verb, options, by=by) for frame in (cohort(0).clear(), cohort(0)))
        assert empty.is_empty()
        assert empty.schema == full.schema


@calls(RANKING + OTHERS)
def test_a_group_that_is_undefined_does_not_touch_the_others(verb, options):
    frame = cohort(5)
    odd = frame.head(9).with_columns(
        g=pl.Series(["0", "0", "0", "a1", "b1", "b1", "z", "z", "z"]),
        y=pl.Series([True, True, True, None, True, False, False, False, False]),
    )
    result = run(pl.concat([frame, odd]), verb, options, missing="drop")
    assert_same(result.filter(pl.col("g").is_in(["a", "b", "c"])), run(frame, verb, options))


@pytest.mark.parametrize("factor", [1e-200, 0.1, 1e200])
@calls([(verb, options) for verb, options in RANKING + OTHERS if "weights" in options])
def test_rescaling_the_weights(verb, options, factor):
    scaled = run(cohort(6).with_columns(pl.col("w") * factor), verb, options)
    sums = pl.selectors.by_name("tp", "fp", "fn", "tn", require_all=False)
    assert_same(scaled.with_columns(sums / factor), run(cohort(6), verb, options))


@calls(RANKING)
def test_monotone_rescaling_and_flipped_direction(verb, options):
    frame = cohort(7)
    changed = frame.with_columns(s=(pl.col("s") * 9 - 4).sinh(), t=-pl.col("t").log())
    scores = pl.selectors.matches("^(threshold|score_)")
    assert_same(
        run(changed, verb, options, direction={"t": "lower"}).drop(scores),
        run(frame, verb, options).drop(scores),
    )
