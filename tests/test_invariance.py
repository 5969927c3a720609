"""What must not change any verb's result."""

import re

import polars as pl
import pytest
from oracles import TIMED, assert_same, cohort

from rocframe import RocWarning
from rocframe.core import parallel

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
    ("auc", TIMED | {"weights": "w", "cluster": "unit", "horizon": [5, 9]}),
    ("auc", TIMED | BOOTSTRAP | {"ci": "bca", "controls": "event_free"}),
    ("curve", TIMED),
    ("partial_auc", {"fpr": (0, 0.33)}),
    ("partial_auc", BOOTSTRAP | {"tpr": (0.8, 1), "weights": "w"}),
    ("average_precision", {"weights": "w"}),
    ("average_precision", BOOTSTRAP | {"ci": "bca"}),
    ("pr_curve", {"max_points": 20}),
    ("curve_band", BOOTSTRAP | {"fpr": [0, 0.1, 0.5, 1], "weights": "w"}),
    ("gains", {"bins": 4, "weights": "w"}),
    ("cutoff", {"weights": "w"}),
    ("cutoff", BOOTSTRAP | {"min_sensitivity": 0.8}),
    ("cutoff", TIMED | BOOTSTRAP | {"rule": "f1"}),
    ("compare", {}),
    ("compare", {"weights": "w", "cluster": "unit"}),
    ("compare", BOOTSTRAP | {"ci": "bca", "metric": "average_precision"}),
    ("compare", {"over": "h"}),
    ("compare", TIMED | {"horizon": [5, 9]}),
    ("subgroups", {"variables": ["h", "class", "third"]}),
    ("subgroups", {"variables": "h", "weights": "w", "cluster": "unit"}),
    ("subgroups", BOOTSTRAP | {"variables": "h"}),
    ("subgroups", TIMED | {"variables": "h"}),
    ("pooled", {"over": "h", "method": "rows"}),
    ("pooled", {"over": "h", "method": "random_effects", "weights": "w"}),
    ("concordance", {"truth": "status", "positive": 1, "time": "time", "weights": "w", "method": "uno", "tau": 15}),
    ("concordance", BOOTSTRAP | {"truth": "status", "positive": 1, "time": "time"}),
    ("multiclass_auc", {"truth": "class", "cluster": "unit", "weights": "w"}),
    ("multiclass_auc", {"truth": "class", "average": None}),
    ("multiclass_auc", BOOTSTRAP | {"truth": "class", "average": "ovo", "ci": "bca"}),
]
OTHERS = [
    ("dca", {}),
    ("dca", {"weights": "w", "cluster": "unit"}),
    ("dca", {"weights": "w", "prevalence": 0.2}),
    ("dca", BOOTSTRAP),
    ("dca", BOOTSTRAP | {"ci": "bca", "cluster": "unit", "thresholds": [0.2, 0.5]}),
    ("dca_range", {}),
    ("metrics", BOOTSTRAP | {"threshold": 0.5, "ci": "bca", "weights": "w"}),
    ("metrics", TIMED | BOOTSTRAP | {"threshold": 0.5, "ci": "bca", "cluster": "unit"}),
    ("distribution", {"bins": [0, 0.3, 0.5, 1], "weights": "w"}),
    ("dca", TIMED | {"thresholds": [0.1, 0.3, 0.9], "weights": "w", "cluster": "unit"}),
    ("dca", TIMED | BOOTSTRAP | {"thresholds": [0.1, 0.3], "ci": "bca"}),
    ("metrics", {"threshold": [0.5, 0.2], "weights": "w", "cluster": "unit"}),
    ("metrics", BOOTSTRAP | {"threshold": 0.5, "prevalence": 0.1, "ci": "bca"}),
    ("metrics", TIMED | {"threshold": {"s": 0.5, "t": 0.4}}),
    ("summary", {"weights": "w"}),
    ("summary", TIMED | {"cluster": "unit"}),
    ("summary", BOOTSTRAP | {"metrics": ["ks", "brier", "calibration_slope", "ici"]}),
    ("calibration", {"weights": "w"}),
    ("calibration", TIMED | {"cluster": "unit"}),
    ("calibration", {"bins": 3, "weights": "w", "cluster": "unit"}),
    ("calibration", TIMED | BOOTSTRAP | {"bins": [0, 0.3, 0.6, 1]}),
    ("calibration", BOOTSTRAP | {"method": "isotonic"}),
    ("multiclass_auc", {"truth": "class", "average": "micro"}),
    ("multiclass_auc", {"truth": "class", "average": "weighted"}),
    ("multiclass_curve", {"truth": "class", "weights": "w"}),
]


def calls(chosen):
    return pytest.mark.parametrize(("verb", "options"), chosen, ids=[f"{verb} {options}" for verb, options in chosen])


def run(frame, verb, options, kind=lambda frame: frame.roc, **more):
    options = {"truth": "y", "by": "g"} | options | more
    scores = {"x": "s", "y": "t", "z": "other"} if verb.startswith("multiclass") else ["s", "t"]
    frame = frame.with_columns(third=pl.col("unit") % 3, other=pl.col("unit") / 100)
    return getattr(kind(frame), verb)(options.pop("truth"), scores, **options)


@calls(RANKING + OTHERS)
def test_kind_of_frame(roc, verb, options):
    frame = cohort(1).with_columns(pl.when(pl.col("unit") > 3).then("t"))
    assert_same(run(frame, verb, options, roc, missing="drop"), run(frame, verb, options, missing="drop"))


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
    frame = cohort(4, ties=verb in ("calibration", "summary"))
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
    odd = odd.with_columns(pl.when(pl.col("y").is_not_null()).then(pl.col("status", "class")))
    result = run(pl.concat([frame, odd]), verb, options, missing="drop")
    assert_same(result.filter(pl.col("g").is_in(["a", "b", "c"])), run(frame, verb, options))


@pytest.mark.parametrize("factor", [1e-200, 0.1, 1e200])
@calls([(verb, options) for verb, options in RANKING + OTHERS if "weights" in options])
def test_rescaling_the_weights(verb, options, factor):
    scaled = run(cohort(6).with_columns(pl.col("w") * factor), verb, options)
    sums = pl.selectors.by_name("tp", "fp", "fn", "tn", "n_weighted", "n_pos_weighted", require_all=False)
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


@calls(
    [(verb, options) for verb, options in RANKING + OTHERS if "n_boot" not in options and "max_points" not in options]
)
def test_batches_and_blocks_change_no_result_and_no_warning(roc, monkeypatch, verb, options):
    frame = cohort(8).with_columns(pl.when(pl.col("unit") > 3).then("t"), g=pl.col("unit") % 11 * pl.col("h"))
    frame = frame.with_columns(pl.col("y") & (pl.col("g") % 4 != 1))

    def outcome():
        with pytest.warns(RocWarning) as caught:
            result = run(frame, verb, options, roc)
        return result, [sorted(re.split("[:;.] ?", str(each.message))) for each in caught]

    whole, warnings = outcome()
    monkeypatch.setattr(parallel, "BLOCK", 16)
    batched, batched_warnings = outcome()
    assert_same(batched, whole, 1e-6)
    assert batched_warnings == warnings
