"""The grids for thresholds that are found from the data, and for the ROC band.

The textbook method takes the threshold that was found as if it had been given.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl
from judging import Outcome, Study, of_intervals, of_tests
from populations import Population

POINTS = {"fpr": ("sensitivity", 0.08), "tpr": ("specificity", 0.85), "top": ("ppv", 0.15)}
SCORES = (("wide positives", 0.74), ("exponential", 0.85), ("misses some", 0.88), ("five-point", 0.83))
SIZES = ((25, 150), (120, 480), (2000, 4000))
DESIGNS = ({"weights": 0.7}, {"clusters": 20}, {"censored": 0.3})
GRID = [Population(*score, *size, fixed_classes=False, gain=0.04) for score, size in product(SCORES, SIZES)]
DESIGNED = [
    Population(*score, 60, 240, fixed_classes=False, gain=0.04, **design)
    for score, design in product(SCORES[::3], DESIGNS)
]


def _fewer(runs: int, population: Population) -> int:
    return runs // 2 if population.positives > 1000 else runs


def _census(population: Population) -> pl.DataFrame:
    return replace(population, clusters=0, censored=0).census()


def _flagged(frame: pl.DataFrame, scores: list[str], point: dict, options: dict) -> pl.DataFrame:
    """Each score as whether it passes its run's threshold."""
    found = frame.roc.metrics("y", scores, metrics="fpr", by="run", ci=None, **point, **options)
    limits = {name: found.filter(model=name)["threshold"].fill_null(np.inf).gather(frame["run"]) for name in scores}
    return frame.with_columns(pl.col(name) >= limit for name, limit in limits.items())


def _at_points(populations: list[Population], label: str, runs: int) -> Iterator[Study]:
    intervals, tests = defaultdict(list), defaultdict(list)
    for population in populations:
        frame, census, options = population.draw(_fewer(runs, population), 3), _census(population), population.options
        for kind, (metric, target) in POINTS.items():
            if kind == "top" and population.censored:
                continue
            point, scores = {kind: target}, ["s", "s2", "s3"]
            truth = census.roc.metrics("y", "s", metrics=metric, ci=None, weights=options["weights"], **point)
            for is_ours, rows, own in ((True, frame, point), (False, _flagged(frame, scores, point, options), {})):
                result = rows.roc.metrics("y", "s", metrics=metric, by="run", **own, **options)
                intervals[kind, is_ours].append(
                    of_intervals(population, result, truth["estimate"][0], estimate="estimate")
                )
                result = rows.roc.compare("y", scores, reference="s", metric=metric, by="run", **own, **options)
                outcome = of_tests(population, *(result.filter(model=each)["p_value"] for each in ("s3", "s2")))
                tests[kind, is_ours].append(replace(outcome, is_ample=population.positives >= 80))
    for kind, (metric, _) in POINTS.items():
        yield Study(f"{metric} at `{kind}=`{label}", intervals[kind, True], intervals[kind, False])
        yield Study(f"paired test at `{kind}=`{label}", tests[kind, True], tests[kind, False], is_test=True)


def operating_points(runs: int) -> Iterator[Study]:
    yield from _at_points([each for each in GRID if each.family != "five-point"], "", runs)


def tied_operating_points(runs: int) -> Iterator[Study]:
    yield from _at_points([each for each in GRID if each.family == "five-point"], ", five-point scores", runs)


def designed_operating_points(runs: int) -> Iterator[Study]:
    yield from _at_points(DESIGNED, ", weights, clusters or censoring", runs)


def levels_at_points(runs: int) -> Iterator[Study]:
    """A third of the rows against the rest. In the model `shifted`, that level's scores are higher in both classes."""
    levels, differences, tests = [], [], []
    for population in [each for each in GRID if each.positives == 120] + DESIGNED[:3]:
        level = pl.int_range(pl.len()) % 3 == 0
        odds = pl.col("s") / (1 - pl.col("s")) * pl.when(level).then(2).otherwise(1)
        frame, census = (
            each.with_columns(level=level, shifted=odds / (1 + odds))
            for each in (population.draw(runs, 4), _census(population))
        )
        for kind, (metric, target) in list(POINTS.items())[: 2 if population.censored else 3]:
            call, setting = {"variables": "level", "metric": metric, kind: target}, f"{population} at {kind}"
            truth = census.roc.subgroups("y", "shifted", ci=None, weights=population.options["weights"], **call)
            truth = truth.filter(level="true")
            result = frame.roc.subgroups("y", ["s", "shifted"], by="run", **call, **population.options)
            null, shifted = result.filter(level="true").partition_by("model")
            levels.append(of_intervals(setting, shifted, truth["estimate"][0], estimate="estimate"))
            limits = ("difference_low", "difference_high")
            differences.append(of_intervals(setting, shifted, truth["difference"][0], limits=limits))
            tests.append(of_tests(setting, null["p_value"], shifted["p_value"]))
    yield Study("a level at an operating point", levels, [])
    yield Study("its difference from the rest", differences, [])
    yield Study("its test", tests, [], is_test=True)


def value_recall(runs: int) -> Iterator[Study]:
    """The amounts are lognormal, and larger at lower scores."""
    outcomes = []
    for population, spread in product([each for each in GRID if each.positives < 1000][:4], (0.5, 1.2)):
        frame, census = (
            each.with_columns(amount=(1.5 - pl.col("s")) * np.random.default_rng(5).lognormal(0, spread, len(each)))
            for each in (population.draw(runs, 5), _census(population))
        )
        for point in ({"threshold": 0.4}, {"fpr": 0.08}, {"tpr": 0.85}):
            call = {"metrics": "value_recall", "value": "amount", **point}
            truth = census.roc.metrics("y", "s", ci=None, **call)["estimate"][0]
            result = frame.roc.metrics("y", "s", by="run", **call)
            outcomes.append(of_intervals(f"{population}, spread {spread}, {point}", result, truth))
    yield Study("`value_recall`", outcomes, [])


def at_prevalence(runs: int) -> Iterator[Study]:
    """Case-control samples, with as few as 40 controls for a population in which they are 95%."""
    outcomes, names = defaultdict(list), ["average_precision", "brier", "oe_ratio", "calibration_slope"]
    for score, size in product(SCORES, ((40, 40), (40, 400), (200, 200))):
        population = Population(*score, *size)
        truths = _census(population).roc.summary("y", "s", metrics=names, prevalence=0.05, ci=None)
        result = population.draw(runs, 6).roc.summary("y", "s", metrics=names, prevalence=0.05, by="run")
        for name, truth in truths.select("metric", "estimate").rows():
            outcomes[name].append(of_intervals(population, result.filter(metric=name), truth, estimate="estimate"))
    for name in names:
        yield Study(f"{name} at `prevalence=`", outcomes[name], [])


def whole_curve(runs: int) -> Iterator[Study]:
    rates = [0.002, 0.005, *np.arange(1, 100) / 100]
    points, curves = [], []
    for population in GRID + DESIGNED:
        truth = _census(population).roc.curve_band("y", "s", fpr=rates, ci=None)["tpr"].to_numpy()
        frame = population.draw(_fewer(runs, population), 7)
        for outcomes, simultaneous in ((points, False), (curves, True)):
            band = frame.roc.curve_band("y", "s", fpr=rates, simultaneous=simultaneous, by="run", **population.options)
            low, high = (band[name].to_numpy().reshape(-1, len(rates)) for name in ("ci_low", "ci_high"))
            # The truth is itself a sample's, whose last few positives are noise.
            misses = (truth < low - 1e-4) | (truth > high + 1e-4)
            for own in [misses.any(axis=1)] if simultaneous else misses[:, [2, 6, 21, 51]].T:
                outcomes.append(Outcome(str(population), len(own), own.mean(), np.nanmean(high - low)))
    yield Study("ROC band, pointwise", points, [])
    yield Study("ROC band, simultaneous", curves, [])


ALL = [
    operating_points,
    tied_operating_points,
    designed_operating_points,
    levels_at_points,
    value_recall,
    at_prevalence,
    whole_curve,
]
