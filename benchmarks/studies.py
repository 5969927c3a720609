"""The grids on which each default interval and test is judged."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import polars as pl
from judging import Study, of_intervals
from populations import FAMILIES, Population

AUCS = (0.6, 0.75, 0.9, 0.97)
Z = 1.959964


def designs(sizes, weighted_sizes, clustered_sizes, aucs=AUCS) -> dict[str, list[Population]]:
    """Each family of scores at each AUC and size: as a simple sample, with weights, and in clusters."""
    scores = list(product(FAMILIES, aucs))
    return {
        "": [Population(*score, *size) for score, size in product(scores, sizes)],
        ", weights": [
            Population(*score, *size, weights=spread)
            for score, size, spread in product(scores, weighted_sizes, (0.5, 1))
        ],
        ", clusters": [Population(*score, m, n, clusters=k) for score, (m, n, k) in product(scores, clustered_sizes)],
    }


def auc(runs: int) -> Iterator[Study]:
    sizes = [(10, 10), (10, 100), (30, 30), (30, 300), (100, 100), (300, 300)]
    grid = designs(sizes, [(15, 15), (30, 300), (100, 100)], [(30, 70, 10), (100, 200, 10), (60, 140, 30)])
    for design, populations in grid.items():
        ours, textbook = [], []
        for population in populations:
            truth = population.census().roc.auc("y", "s", ci=None)["auc"][0]
            frame = population.draw(runs, seed=0)
            for outcomes, ci in ((ours, "auto"), (textbook, "delong")):
                result = frame.roc.auc("y", "s", by="run", ci=ci, **population.options)
                outcomes.append(of_intervals(population, result, truth, null=0.5, estimate="auc"))
        yield Study(f"AUC{design}", ours, textbook)


def net_benefit(runs: int) -> Iterator[Study]:
    thresholds = [0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9]
    grid = designs([(10, 10), (10, 100), (30, 300)], [(30, 30), (30, 300)], [(30, 70, 10), (60, 140, 30)], (0.7, 0.9))
    grid[", given prevalence"] = grid[""]
    for design, populations in grid.items():
        prevalence = 0.1 if "prevalence" in design else None
        ours, textbook = [], []
        for population in populations:
            population = replace(population, fixed_classes=prevalence is not None)
            options = population.options | {"thresholds": thresholds, "prevalence": prevalence}
            truths = population.census().roc.dca("y", "s", ci=None, **options)["net_benefit"]
            result = population.draw(runs, seed=0).roc.dca("y", "s", by="run", **options).filter(strategy="model")
            for threshold, truth in zip(thresholds, truths, strict=False):
                rows, setting = result.filter(threshold=threshold), f"{population} at {threshold}"
                ours.append(of_intervals(setting, rows, truth, null=0))
                if not design:
                    wald = _wald(rows, threshold / (1 - threshold), population.positives + population.negatives)
                    textbook.append(of_intervals(setting, wald, truth, null=0))
        yield Study(f"net benefit{design}", ours, textbook)


def _wald(rows: pl.DataFrame, odds: float, n: int) -> pl.DataFrame:
    benefit = pl.col("net_benefit")
    reach = Z * ((pl.col("tp_rate") + odds**2 * pl.col("fp_rate") - benefit**2).clip(0) / n).sqrt()
    return rows.select(ci_low=benefit - reach, ci_high=benefit + reach)


ALL = [auc, net_benefit]
