"""Turning any score into a probability, by Platt scaling or isotonic regression, in or out of fold."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from rocframe.core import arranging, ordering, parallel
from rocframe.core.arrays import Array, ByRows
from rocframe.core.ranking import Ranking
from rocframe.core.sample import Sample
from rocframe.core.segments import Segments
from rocframe.core.tally import Tally
from rocframe.inference import intervals
from rocframe.metrics import binning, isotonic, logistic

Calibrator: TypeAlias = Callable[[Array, Array], Array]
"""From scores and their groups to risks; NaN for a group that lacked a class."""
Method: TypeAlias = Callable[[Sample], Calibrator]


def platt(transform: Callable[[Array], Array], sample: Sample) -> Calibrator:
    """Logistic regression on a monotone `transform` of the scores."""
    ranking = Ranking(sample)
    lowest, highest = logistic.class_extremes(ranking)
    centre, low, high = transform(binning.quantiles(ranking, (0.5, 0.1, 0.9)))
    scale = np.abs(np.where(high != low, high - low, transform(highest.max(axis=0)) - transform(lowest.min(axis=0))))
    scale = np.where(scale > 0, scale, 1)

    def predictors(tally: Tally) -> tuple[Array, float]:
        x = (transform(tally.scores) - tally.broadcast(centre)) / tally.broadcast(scale)
        return np.array([np.ones_like(x), x]), 0

    # Without overlap the likelihood has no maximum. A ridge worth a fraction of a row then keeps the risks off 0 and 1.
    overlap, both = (lowest < highest[::-1]).all(axis=0), ranking.has_both
    ridge = np.where(overlap, 0, 0.01 / sample.class_rows().sum(axis=0))
    intercept, slope = logistic.regress(ranking, predictors, np.zeros((2, 1)), both, ridge).fit.estimate
    return lambda scores, owners: intervals.expit(
        intercept[owners] + (slope / scale)[owners] * (transform(scores) - centre[owners])
    )


def monotone(sample: Sample) -> Calibrator:
    ranking = Ranking(sample)
    blocks = isotonic.blocks(ranking)
    margin = np.where(ranking.has_both, 0.5 / sample.class_rows().sum(axis=0), np.nan)
    return lambda scores, owners: np.clip(blocks.predict(scores, owners), margin[owners], 1 - margin[owners])


def out_of_fold(sample: Sample, method: Method, folds: int, seed: int, advance: Callable[[float], None]) -> ByRows:
    """Each row's risk from a fit that left it out."""
    fold_of_row, first_folds = _folds(sample, folds, seed)
    ranked, rows = replace(sample, clusters=None).ranked()
    first_folds, calibrators = first_folds[rows], []
    del rows
    for fold in range(folds):
        if (counts := ranked.counts) is None or sample.clusters is not None:
            calibrators.append(method(ranked.filter(first_folds != fold)))
        else:  # a row's copies are dealt round from its first fold
            left = counts - (counts + (first_folds.astype(np.int64) - 1 - fold) % folds) // folds
            calibrators.append(method(replace(ranked, counts=left).filter(left > 0)))
        advance(1 / folds)

    def risks(rows: slice) -> Array:
        block = sample.groups.block(rows)
        owners, scores = block.owners(), sample.score[rows]
        order, members = arranging.regroup(fold_of_row[rows], folds)
        values = np.empty(len(scores))
        for calibrator, own in zip(calibrators, np.split(order.astype(np.intp), members.ends[:-1]), strict=True):
            values[own] = calibrator(scores[own], owners[own])
        return values

    return risks


def _folds(sample: Sample, folds: int, seed: int) -> tuple[Array, Array]:
    """The fold whose fit each row gets, and the fold that holds out its first copy.

    Units are shuffled within class and dealt round. Rows that are alike cannot be told apart without their
    order, so they are dealt over the folds together, and all get the fit that left out the first.
    """
    if sample.clusters is not None:
        clusters = sample.clusters
        has_case = clusters.totals(sample.positive.__getitem__) > 0
        fold_of_row = parallel.take(_deal(clusters.groups, has_case, None, folds, seed), clusters.of_row)
        return fold_of_row, fold_of_row
    follow_up = sample.follow_up
    outcome = [sample.positive] if follow_up is None else [follow_up.status, follow_up.times()]
    order, alike = arranging.lexsort(
        (key for key in (sample.score, sample.weights, *outcome) if key is not None), sample.groups
    )
    if len(alike) == alike.length and sample.counts is None:
        del alike
        fold_of_row = parallel.scatter(
            _deal(sample.groups, parallel.take(sample.positive, order), None, folds, seed), order
        )
        return fold_of_row, fold_of_row
    copies = np.ones(len(order), order.dtype) if sample.counts is None else parallel.take(sample.counts, order)
    dealt = _deal(
        sample.groups.select(alike.starts), sample.positive[order[alike.starts]], alike.sum(copies), folds, seed
    )
    own = np.repeat(dealt, alike.sizes)
    firsts = alike.earlier(copies)
    firsts += own
    firsts %= folds
    return parallel.scatter(own, order), parallel.scatter(firsts.astype(own.dtype), order)


def _deal(groups: Segments, positive: Array, sizes: Array | None, folds: int, seed: int) -> Array:
    """Each unit's first fold when its group is shuffled, the positives first, and the units take up `sizes`."""
    # The same stream for every group makes its folds independent of the others.
    noise = np.random.default_rng(seed).random(groups.sizes.max(initial=0))
    if len(groups) > 1:
        noise = noise[groups.indices_from(np.zeros(len(groups), np.int64))]
    noise += positive
    order = ordering.argsort(noise, groups)[0]
    del noise
    if sizes is None:
        places = np.arange(len(order), dtype=order.dtype) - groups.broadcast(groups.starts.astype(order.dtype))
    else:
        places = groups.earlier(parallel.take(sizes, order))
    places %= folds
    return parallel.scatter(places.astype(np.min_scalar_type(folds)), order)
