"""Time every verb and chart on many shapes of input, and rank them by cost against a plain `auc`.

uv run benchmarks/survey.py            a seeded sample of all combinations, in about ten minutes
uv run benchmarks/survey.py growth     each verb at 200,000 and 2M rows: growth in time, and peak memory
"""

import argparse
import random
import time
import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product
from operator import methodcaller

import duckdb
import polars as pl
from data import Shape, make
from measure import MEMORY_BOUND, best_time, extra_memory, size_of

import rocframe

CLASSES = {"a": "s", "b": "s2", "c": "s3"}
LABELS = {"y": "s", "y2": "s2"}
INTERVALS = ("auto", None, "bootstrap", "bca")
REPLICATES = 20
UNDRAWN = ("recalibrate", "check", "multilabel_auc")


@dataclass(frozen=True)
class Verb:
    name: str
    options: dict
    intervals: tuple = INTERVALS
    takes_time: bool = True
    rows_out: int = 1
    """For each group and model, roughly."""

    def __str__(self) -> str:
        shown = [str(value) for name, value in self.options.items() if name in ("method", "metric", "average")]
        shown += [name for name in self.options if name in ("simultaneous", "fpr")]
        return " ".join([self.name, *shown])


VERBS = [
    *(Verb(name, {}) for name in ("auc", "partial_auc", "average_precision", "compare")),
    *(Verb(name, {}, ()) for name in ("curve", "pr_curve")),
    Verb("curve_band", {}, ("auto", "bootstrap", None), rows_out=101),
    Verb("gains", {}, (), takes_time=False, rows_out=10),
    Verb("distribution", {}, (), rows_out=30),
    Verb("cutoff", {}, (None, "bootstrap")),
    Verb("metrics", {"threshold": [0.3, 0.5]}, rows_out=20),
    Verb("metrics", {"fpr": [0.01, 0.1]}, rows_out=20),
    Verb("summary", {}, rows_out=11),
    Verb("compare", {"metric": "brier"}),
    Verb("subgroups", {"variables": ["v"]}, rows_out=6),
    Verb("subgroups", {"variables": ["v"], "metric": "average_precision"}, rows_out=6),
    Verb("pooled", {"over": "v", "method": "random_effects"}, ("auto", None)),
    *(Verb("calibration", {"method": method}, rows_out=100) for method in ("smooth", "bins", "isotonic")),
    *(Verb("recalibrate", {"method": method}, ()) for method in ("platt", "isotonic")),
    *(Verb(name, {}, rows_out=297) for name in ("dca", "dca_range")),
    *(Verb("concordance", {"time": "time", "method": method}, takes_time=False) for method in ("harrell", "uno")),
    *(Verb("multiclass_auc", {"average": each}, takes_time=False) for each in ("macro", "micro", "ovo")),
    Verb("multiclass_curve", {}, (), takes_time=False),
    Verb("check", {"subgroups": ["v"]}, (), rows_out=300),
    Verb("curve_band", {"simultaneous": True}, ("auto", "bootstrap"), rows_out=101),
    Verb("fairness", {"variables": ["v"], "threshold": 0.3}, ("auto", None), rows_out=4),
    Verb("slices", {"features": ["v", "v2", "x1", "x2"]}, ("auto", None), rows_out=3000),
    Verb("backtest", {}, ("auto", None), takes_time=False, rows_out=11),
    Verb("monitor", {"over": "k12", "reference": 0}, rows_out=44),
    Verb("stability", {"over": "k12", "reference": 0}, ("auto", None), takes_time=False, rows_out=11),
    Verb("multilabel_auc", {}, takes_time=False),
]
DESIGNS = {
    "": {},
    "weights": {"weights": "w"},
    "clusters": {"cluster": "unit"},
    "censored": {"time": "time", "horizon": 0.5},
}
STUDY_DESIGNS = {
    "folds": {"fold": "k10"},
    "repeats": {"fold": "k10", "repeat": "repeat"},
    "imputations": {"imputation": "imputation"},
    "survey": {"strata": "k5", "cluster": "k20", "weights": "w"},
}
ON_ARRAYS = ("auc", "average_precision", "curve", "summary", "dca", "backtest")
TABLES = {"arrow": pl.DataFrame.to_arrow, "duckdb": lambda frame: duckdb.from_arrow(frame.to_arrow())}
INTERFACES = ("polars", "lazy", "pandas", "expression", "chart", "arrays", *TABLES)


@dataclass(frozen=True)
class Case:
    verb: Verb
    shape: Shape
    interface: str = "polars"
    design: str = ""
    ci: str | None = "default"
    models: int = 1

    def __str__(self) -> str:
        extras = [
            self.interface,
            self.design,
            f"ci={self.ci}" * (self.ci != "default"),
            f"{self.models} models" * (self.models > 1),
        ]
        return ", ".join(filter(None, [str(self.verb), str(self.shape), *extras]))

    @property
    def scores(self):
        if self.verb.name.startswith("multiclass"):
            return CLASSES
        if self.verb.name == "multilabel_auc":
            return LABELS
        return [
            f"s{number}" if number > 1 else "s"
            for number in range(1, 1 + max(self.models, 2 * (self.verb.name == "compare")))
        ]

    @property
    def options(self) -> dict:
        options = self.verb.options | DESIGNS.get(self.design, {}) | ({"by": "g"} if self.shape.groups else {})
        options |= {} if self.ci == "default" else {"ci": self.ci}
        options |= {"reference": "s"} if self.verb.name == "compare" else {}
        return options | ({"n_boot": REPLICATES} if self.resamples else {})

    @property
    def resamples(self) -> bool:
        return self.ci in ("bootstrap", "bca")

    @property
    def truth(self) -> str:
        return "class" if self.scores is CLASSES else "y"

    def frame(self) -> pl.DataFrame:
        named = [self.options.get(role) for role in ("by", "weights", "cluster", "time", "over")]
        named += [name for role in ("variables", "subgroups", "features") for name in self.options.get(role, [])]
        scores = self.scores.values() if isinstance(self.scores, dict) else self.scores
        truths = LABELS if self.scores is LABELS else [self.truth] * (self.verb.name != "stability")
        return make(self.shape, (*truths, *scores, *filter(None, named), *STUDY_DESIGNS.get(self.design, {}).values()))

    def call(self, roc):
        roc = roc.design(**STUDY_DESIGNS[self.design]) if self.design in STUDY_DESIGNS else roc
        truth = [] if self.verb.name in ("stability", "multilabel_auc") else [self.truth]
        return methodcaller(self.verb.name, *truth, self.scores, **self.options)(
            roc.plot if self.interface == "chart" else roc
        )

    def call_on_arrays(self, columns: dict):
        """`columns` are NumPy arrays, by name."""
        options = {
            role: columns.get(each, each) if isinstance(each, str) else each for role, each in self.options.items()
        }
        scores = {name: columns[name] for name in self.scores}
        return getattr(rocframe.roc, self.verb.name)(columns["y"], scores, **options)

    def is_possible(self) -> bool:
        """Whether a user could ask for it, and it would be done in seconds."""
        verb, shape, groups = self.verb, self.shape, max(self.shape.groups, 1)
        if self.interface == "expression":
            return (
                verb.name in ("auc", "average_precision")
                and self.design in ("", "weights")
                and self.ci is None
                and self.models == 1
            )
        if self.interface == "arrays" and (verb.options or verb.name not in ON_ARRAYS or self.design in STUDY_DESIGNS):
            return False
        return (
            (self.ci in verb.intervals if verb.intervals else self.ci == "auto")
            and (verb.takes_time or self.design != "censored")
            and groups * 10 <= shape.rows
            and shape.rows * self.models * (REPLICATES if self.resamples else 1) <= 3_000_000
            and groups * self.models * (200 if self.resamples else verb.rows_out) <= 1_000_000
            and (self.models == 1 or (not isinstance(self.scores, dict) and groups <= 100))
            and (self.interface != "chart" or (groups == 1 == self.models and verb.name not in UNDRAWN))
        )

    def memory(self) -> float:
        """As a multiple of the columns read."""
        frame = self.frame()
        return max(extra_memory(frame, self.call), 0) / size_of(frame)

    def seconds(self, once_over: float = 0.3) -> float:
        frame = self.frame()

        if self.interface == "expression":
            statistic = getattr(pl.col("s").roc, self.verb.name)("y", weights=self.options.get("weights"))
            query = frame.lazy().group_by("g").agg(statistic) if self.shape.groups else frame.lazy().select(statistic)
            return best_time(query.collect, budget=0)[0]
        if self.interface == "pandas":
            frame = frame.to_pandas()
        if self.interface in TABLES:
            table = TABLES[self.interface](frame)
            return best_time(lambda: self.call(rocframe.Roc(table)), budget=0, once_over=once_over)[0]
        arrays = {each.name: each.to_numpy() for each in frame} if self.interface == "arrays" else {}
        calls = {
            "arrays": lambda: self.call_on_arrays(arrays),
            "lazy": lambda: self.call(frame.lazy().roc).collect(),
            "chart": lambda: self.call(frame.roc).to_dict(),
        }
        return best_time(calls.get(self.interface, lambda: self.call(frame.roc)), budget=0, once_over=once_over)[0]


@lru_cache
def plain_auc(rows: int) -> float:
    frame = make(Shape(rows), ("y", "s"))
    return best_time(lambda: frame.roc.auc("y", "s"))[0]


def sampled_cases(seed: int) -> list[Case]:
    """Taking the verbs in turn, so that each is timed however soon the run ends."""
    scores, keys = ("probabilities", "float32", "sorted", "1,000 distinct"), ("integer", "text", "unequal")
    shapes = {
        Shape(rows, kind, groups=groups, keys=key if groups else "integer")
        for rows, kind, groups, key in product((700, 60_000, 3_000_000), scores, (0, 7, 300, 40_000), keys)
    }
    rng, by_verb = random.Random(seed), []
    for verb in VERBS:
        options = product(sorted(shapes, key=str), INTERFACES, DESIGNS | STUDY_DESIGNS, INTERVALS, (1, 12))
        cases = [case for each in options if (case := Case(verb, *each)).is_possible()]
        cases = [case if verb.intervals else Case(**vars(case) | {"ci": "default"}) for case in cases]
        by_verb.append(rng.sample(cases, 100))
    return [case for turn in zip(*by_verb, strict=True) for case in turn]


def rank(minutes: float, only: str, seed: int) -> None:
    deadline, timed, refused = time.monotonic() + 60 * minutes, [], 0
    for case in sampled_cases(seed):
        if time.monotonic() > deadline:
            break
        if only in str(case):
            try:
                seconds, work = case.seconds(), len(case.scores) * (REPLICATES if case.resamples else 1)
            except rocframe.RocError:  # not every verb has a method for every design
                refused += 1
                continue
            timed.append((seconds / plain_auc(case.shape.rows) / work, seconds, case))
    print(f"{len(timed)} cases, and {refused} more that were refused with a message.")
    print("The cost is in plain `auc` calls on as many rows, for each model and replicate.\n")
    print("| cost | seconds | case |\n|---|---|---|")
    for cost, seconds, case in sorted(timed, key=lambda each: -each[0]):
        print(f"| {cost:.1f} | {seconds:.3f} | {case} |")


def growth(only: str) -> None:
    designs = [name or "plain" for name in DESIGNS]
    header = ["verb", "1,000 rows, ms", "2M rows, ms", "in 10,000 groups", "censored", "worst growth"]
    header += [f"memory: {designs[0]}", *designs[1:], "bootstrap"]
    print("|", " | ".join(header), "|\n|" + "---|" * len(header))
    for verb in (verb for verb in VERBS if only in str(verb)):
        large = Shape(2_000_000)
        cases = {each: Case(verb, large, design=each) for each in DESIGNS if verb.takes_time or each != "censored"}
        if "bootstrap" in verb.intervals:
            cases["bootstrap"] = Case(verb, large, ci="bootstrap")
        seconds = {name: case.seconds(once_over=1.5) for name, case in cases.items()}
        worst = max(seconds[name] / replace(case, shape=Shape(200_000)).seconds() for name, case in cases.items())
        tiny, grouped = (Case(verb, shape).seconds() for shape in (Shape(1000), replace(large, groups=10_000)))
        cells = [str(verb), f"{tiny * 1e3:.1f}"]
        cells += [
            "" if each is None else f"{each * 1e3:,.0f}" for each in (seconds[""], grouped, seconds.get("censored"))
        ]
        cells.append(flagged(worst, 15))
        cells += [
            flagged(cases[name].memory(), MEMORY_BOUND) if name in cases else "" for name in (*DESIGNS, "bootstrap")
        ]
        print("|", " | ".join(cells), "|", flush=True)


def flagged(ratio: float, bound: float) -> str:
    return f"**{ratio:.1f}x**" if ratio > bound else f"{ratio:.1f}x"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", nargs="?", choices=["rank", "growth"], default="rank")
    parser.add_argument("--only", default="", help="text that a case's name must contain")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seed", type=int, default=0, help="another seed draws other cases")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", rocframe.RocWarning)
    for verb in VERBS:  # so that no case pays for a lazy import
        with suppress(rocframe.RocError):  # there may be no slice to draw
            Case(verb, Shape(1000), "polars" if verb.name in UNDRAWN else "chart").seconds()
    growth(arguments.only) if arguments.kind == "growth" else rank(arguments.minutes, arguments.only, arguments.seed)


if __name__ == "__main__":
    main()
