"""The table of metric, test and design. A metric joins it by being in the registry."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import polars as pl
from judging import Outcome, of_intervals, of_tests
from populations import Population

from rocframe.metrics import registry

DESIGNS = {"plain": {}, "weights": {"weights": 0.7}, "clusters": {"clusters": 25}, "censoring": {"censored": 0.35}}
TESTS = ("paired", "level", "heterogeneity", "pooled mean", "pooled, random effects")
_FEW_FLAGGED = 3
_MIRRORED = ("fpr", "fnr")
"""Each is 1 less another metric, and has its tests."""
_AT_EXTREMES = ("sensitivity", "specificity", "ppv", "npv", "net_benefit")
POINTS = {"at fpr": {"fpr": 0.2}, "at tpr": {"tpr": 0.7}, "at top": {"top": 0.3}}
_AT_POINTS = (("sensitivity", "at fpr"), ("specificity", "at tpr"), ("ppv", "at top"))


def variants() -> Iterator[tuple[str, str]]:
    """Each metric that has a closed form.

    The commonest at a threshold come again with very few rows on either side of it, and with a threshold that is found.
    """
    for name in registry.NAMES:
        if name not in _MIRRORED and (name not in registry.SUMMARY or registry.SUMMARY[name].has_closed_form):
            kinds = ("", "few flagged", "few spared") if name in _AT_EXTREMES else ("",)
            yield from ((name, kind) for kind in kinds)
    yield from _AT_POINTS


@dataclass(frozen=True)
class Setting:
    """Runs of a cohort with several alike levels, each of the population's size. The levels also serve as sites."""

    population: Population
    levels: int
    frame: pl.DataFrame
    census: pl.DataFrame

    @staticmethod
    def of(population: Population, levels: int, runs: int, seed: int, census_rows: int = 1_500_000) -> "Setting":
        population = replace(population, fixed_classes=False, gain=-0.1)
        level, run = pl.col("run") % levels, pl.col("run") // levels
        frame = population.draw(runs * levels, seed).with_columns(
            run=run,
            level=level,
            unit=pl.col("unit") * levels + level,
            weak=pl.when(level == 0).then("s2").otherwise("s"),
        )
        return Setting(population, levels, frame, population.census(census_rows))

    def options(self, metric: str, kind: str) -> dict:
        few = _FEW_FLAGGED / (self.population.positives + self.population.negatives)
        own = {"fpr": (0, 0.2)} if metric in registry.OVER_RANGE else {}
        if kind in POINTS:
            own = POINTS[kind]
        elif metric in registry.AT_THRESHOLD:
            own = {"threshold": self.census["s"].quantile({"": 0.7, "few flagged": 1 - few, "few spared": few}[kind])}
        return {"metric": metric, **own, **self.population.options}

    def outcomes(self, metric: str, kind: str, with_power: bool = True) -> dict[str, Outcome]:
        """How each of the `TESTS` does. Random effects have no test, so they are judged by their interval."""
        options, frame, name = self.options(metric, kind), self.frame, f"{self.population} {kind}"

        def tested(result: pl.DataFrame, column: str, null: str, alternative: str) -> Outcome:
            return of_tests(name, *(result.filter(model=each)[column] for each in (null, alternative)))

        models, unclustered = ["s", "s3", "s2"][: 2 + with_power], options | {"cluster": None}
        paired = frame.filter(level=0).roc.compare("y", models, reference="s", by="run", **options)
        levels = frame.roc.subgroups("y", ["s", "weak"][: 1 + with_power], "level", by="run", **options).filter(
            level="0"
        )
        means = frame.roc.compare("y", models, reference="s", over="level", by="run", **unclustered)
        pooled = frame.roc.pooled("y", "s", "level", method="random_effects", by="run", **options)
        truth = self.census.roc.pooled("y", "s", pl.lit(0), ci=None, **unclustered)["estimate"][0]
        found = [
            tested(paired, "p_value", "s3", "s2"),
            tested(levels, "p_value", "s", "weak"),
            tested(levels, "p_heterogeneity", "s", "weak"),
            tested(means, "p_value", "s3", "s2"),
            *([] if truth is None else [of_intervals(name, pooled, truth)]),
        ]
        return dict(zip(TESTS, found, strict=False))
