"""The jobs that have no peer. Each may cost so many times another call of our own, on the same million rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from operator import methodcaller

FEATURES = [*(f"x{number}" for number in range(1, 16)), *(f"v{number}" for number in range(1, 6))]


@dataclass(frozen=True)
class Cost:
    name: str
    columns: tuple[str, ...]
    call: Callable
    """From `frame.roc` to the result."""
    target: float
    unit: str = "`auc`"
    unit_call: Callable = methodcaller("auc", "y", "s")
    is_brief: bool = False
    """Whether it is timed from polars alone, and its memory left out."""


METRICS = {
    "AUC": ({}, 10),
    "Gini": ({"metric": "gini"}, 10),
    "Brier score": ({"metric": "brier"}, 10),
    "sensitivity": ({"metric": "sensitivity", "threshold": 0.3}, 10),
    "AUC with clusters": ({"cluster": "unit"}, 10),
    "average precision": ({"metric": "average_precision"}, 50),
    "calibration slope": ({"metric": "calibration_slope"}, 50),
}
IN_DESIGNS = {
    "AUC with weights": {"weights": "w"},
    "Brier score with weights": {"metric": "brier", "weights": "w"},
    "Brier score with clusters": {"metric": "brier", "cluster": "unit"},
}
DESIGNS = {
    "folds": ({"fold": "k10"}, {"by": "k10"}),
    "repeats": ({"fold": "k10", "repeat": "repeat"}, {"by": ["repeat", "k10"]}),
    "imputations": ({"imputation": "imputation"}, {"by": "imputation"}),
    "a survey": ({"strata": "k50", "cluster": "k2", "weights": "w"}, {"cluster": ["k50", "k2"], "weights": "w"}),
}
"""Each with the options that read the same columns without a design."""
UNDER_DESIGNS = {
    **{verb: {} for verb in ("auc", "average_precision", "summary", "curve", "calibration", "gains", "dca")},
    "compare": {"score": ["s", "s2"]},
    "metrics": {"threshold": 0.3},
    "subgroups": {"variables": "k5"},
}


def all_costs() -> Iterator[Cost]:
    for name, (options, target) in METRICS.items():
        columns = ("y", "s", *["unit"] * ("cluster" in options))
        few, some, many = (methodcaller("subgroups", "y", "s", each, **options) for each in ("k5", "k50", "k200"))
        yield Cost(f"`subgroups` of 50 levels, {name}", (*columns, "k50"), some, target)
        if target == 10:
            yield Cost(f"`subgroups` of 200 levels, {name}", (*columns, "k5", "k200"), many, 2, "5 levels", few, True)
    for name, options in IN_DESIGNS.items():
        few, many = (methodcaller("subgroups", "y", "s", each, **options) for each in ("k5", "k200"))
        yield Cost(f"`subgroups` of 200 levels, {name}", ("w", "unit", "k5", "k200"), many, 2, "5 levels", few, True)
    variables = [f"v{number}" for number in range(1, 11)]
    yield Cost(
        "`subgroups` of 10 variables", ("y", "s", *variables), methodcaller("subgroups", "y", "s", variables), 20
    )
    for verb, target in (("summary", 12), ("calibration", 6)):
        yield Cost(f"`{verb}`", ("y", "s"), methodcaller(verb, "y", "s"), target)
    yield Cost("`report` with 50 levels", ("y", "s", "k50"), methodcaller("report", "y", "s", subgroups="k50"), 40)
    yield Cost("`slices`, 20 features, depth 2", ("y", "s", *FEATURES), methodcaller("slices", "y", "s", FEATURES), 200)
    periods = {"over": "k24", "reference": 0}
    stability, monitor = methodcaller("stability", FEATURES, **periods), methodcaller("monitor", "y", "s", **periods)
    yield Cost("`stability` of 20 columns, 24 periods", (*FEATURES, "k24"), stability, 30)
    yield Cost("`monitor`, 24 periods", ("y", "s", "k24"), monitor, 30)
    for verb, own in UNDER_DESIGNS.items():
        options = {"truth": "y", "score": "s"} | own
        for name, (design, plain) in DESIGNS.items():

            def call(roc, design=design, run=methodcaller(verb, **options)):
                return run(roc.design(**design))

            unit = "`by=`" if "by" in plain else "`cluster=`"
            columns = ("y", "s", "s2", "k5", *design.values())
            yield Cost(f"`{verb}` under {name}", columns, call, 2, unit, methodcaller(verb, **options, **plain), True)
