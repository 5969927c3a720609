"""Turning any score into a probability, by Platt scaling or isotonic regression, in or out of fold."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from rocframe.stats import binning, intervals, isotonic, logistic, ordering
from rocframe.stats.arrays import Array
from rocframe.stats.ranking import Ranking
from rocframe.stats.sample import Sample
from rocframe.stats.segments import Segments
from rocframe.stats.tally import Tally

Calibrator: TypeAlias = Callable[[Array, Array], Array]
"""From scores and their groups to risks; NaN for a group that lacked a class."""
Method: TypeAlias = Callable[[Sample], Calibrator]


def platt(sample: Sample) -> Calibrator:
    ranking = Ranking(sample)
    lowest, highest = logistic.class_extremes(ranking)
    centre, low, high = binning.quantiles(ranking, (0.5, 0.1, 0.9))
    scale = np.where(high > low, high - low, highest.max(axis=0) - lowest.min(axis=0))
    scale = np.where(scale > 0, scale, 1)

    def predictors(tally: Tally) -> tuple[Array, float]:
        x = (tally.scores - tally.spread(centre)) / tally.spread(scale)
        return np.array([np.ones_like(x), x]), 0

    # Without overlap the likelihood has no maximum. A ridge worth a fraction of a row then keeps the risks off 0 and 1.
    overlap, both = (lowest < highest[::-1]).all(axis=0), ranking.has_both
    ridge = np.where(overlap, 0, 0.01 / sample.class_rows().sum(axis=0))
    intercept, slope = logistic.regress(ranking, predictors, np.zeros((2, 1)), both, ridge).fit.estimate
    return lambda scores, owners: intervals.expit(
        intercept[owners] + (slope / scale)[owners] * (scores - centre[owners])
    )


def monotone(sample: Sample) -> Calibrator:
    ranking = Ranking(sample)
    blocks = isotonic.blocks(ranking)
    margin = np.where(ranking.has_both, 0.5 / sample.class_rows().sum(axis=0), np.nan)
    return lambda scores, owners: np.clip(blocks.predict(scores, owners), margin[owners], 1 - margin[owners])


def out_of_fold(sample: Sample, method: Method, folds: int, seed: int, advance: Callable[[float], None]) -> Array:
    """Each row's risk from a fit that left it out."""
    fold_of_row, held_out = _folds(sample, folds, seed)
    risks, owners = np.empty(len(sample.score)), sample.groups.owners()
    for fold in range(folds):
        counts = sample.mass(0) - held_out(fold)
        is_plain = sample.counts is None
        calibrator = method(replace(sample, units=None, counts=None if is_plain else counts).filter(counts > 0))
        rows = np.flatnonzero(fold_of_row == fold)
        risks[rows] = calibrator(sample.score[rows], owners[rows])
        advance(1 / folds)
    return risks


def _folds(sample: Sample, folds: int, seed: int) -> tuple[Array, Callable[[int], Array]]:
    """The fold whose fit each row gets; and for a fold, how many copies of each row it holds out.

    Units are shuffled within class and dealt round. Rows that are alike cannot be told apart without their
    order, so they are dealt over the folds together, and all get the fit that left out the first.
    """
    if sample.clusters is not None:
        clusters = sample.clusters
        has_case = clusters.totals(sample.positive) > 0
        fold_of_row = (_deal(clusters.groups, has_case, np.ones(len(has_case), np.int64), seed) % folds)[
            clusters.of_row
        ]
        return fold_of_row, lambda fold: sample.mass(0) * (fold_of_row == fold)
    follow_up = sample.follow_up
    keys = [sample.score, *([] if sample.weights is None else [sample.weights])]
    keys += [sample.positive.view(np.uint8)] if follow_up is None else [follow_up.status, follow_up.time]
    order, alike = np.arange(len(sample.score)), sample.groups
    for key in keys:  # each sort breaks the ties of the last
        inner, ordered = ordering.argsort(key[order], alike)
        order, (alike, _) = order[inner], alike.runs(ordered)
        if len(alike) == alike.length:
            break
    groups, copies = sample.groups.select(alike.starts), sample.mass(0)[order].astype(np.int64)
    starts = alike.spread(_deal(groups, sample.positive[order[alike.starts]], alike.sum(copies), seed))
    fold_of_row, firsts = np.empty((2, len(order)), np.int64)
    fold_of_row[order], firsts[order] = starts % folds, starts + alike.running(copies) - copies
    ends = firsts + sample.mass(0).astype(np.int64)
    return fold_of_row, lambda fold: (ends - 1 - fold) // folds - (firsts - 1 - fold) // folds


def _deal(groups: Segments, positive: Array, sizes: Array, seed: int) -> Array:
    """Each unit's place when its group is shuffled, the positives first, and the units take up `sizes`."""
    # The same stream for every group makes its folds independent of the others.
    noise = np.random.default_rng(seed).random(groups.sizes.max(initial=0))
    order, _ = ordering.argsort(noise[groups.indices_from(np.zeros(len(groups), np.int64))] + positive, groups)
    places = np.empty(len(order), np.int64)
    places[order] = groups.running(sizes[order]) - sizes[order]
    return places
