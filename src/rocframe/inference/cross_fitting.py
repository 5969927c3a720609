"""Giving each row the value of a fit that left it out."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from rocframe.core import arranging, ordering, parallel
from rocframe.core.arrays import Array, ByRows
from rocframe.core.sample import Sample
from rocframe.core.segments import Segments

Calibrator: TypeAlias = Callable[[Array, Array], Array]
"""From scores and their groups to risks; NaN for a group that lacked a class."""
Method: TypeAlias = Callable[[Sample], Calibrator]


def out_of_fold(
    sample: Sample, places: Callable[[], Array], method: Method, folds: int, seed: int, advance: Callable[[float], None]
) -> ByRows:
    """Each row's risk from a fit that left it out. `places` gives where the rows are in the input."""
    fold_of_row, first_folds = _folds(sample, places, folds, seed)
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


def _folds(sample: Sample, places: Callable[[], Array], folds: int, seed: int) -> tuple[Array, Array]:
    """The fold whose fit each row gets, and the fold that holds out its first copy.

    Outcomes, times and weights play no part: a fold that depended on them would write them into the risks.
    Clusters, or else distinct scores, are shuffled and dealt round. Tied rows are dealt in a shuffled order too.
    """
    groups = sample.groups
    if (clusters := sample.clusters) is not None:
        fold_of_row = parallel.take(_deal(clusters.groups, None, folds, seed), clusters.of_row)
        return fold_of_row, fold_of_row
    order, ties = arranging.lexsort([sample.score], groups)
    if len(ties) == ties.length and sample.counts is None:
        del ties
        fold_of_row = parallel.scatter(_deal(groups, None, folds, seed), order)
        return fold_of_row, fold_of_row
    # Under censoring the sample is in the order of the times, so the input's order is put back first.
    order = parallel.take(order, ordering.argsort(parallel.take(places(), order), ties)[0])
    order = parallel.take(order, ordering.argsort(_noise(groups, seed + 1), ties)[0])
    copies = np.ones(len(order), order.dtype) if sample.counts is None else parallel.take(sample.counts, order)
    dealt = np.repeat(_deal(groups.select(ties.starts), ties.sum(copies), folds, seed), ties.sizes)
    lag = ties.earlier(copies)
    lag %= folds
    firsts = ((lag + dealt) % folds).astype(dealt.dtype)
    # Counted rows of one score differ by their outcomes, so all that have a copy in its first fold get that fit.
    own = np.where((lag == 0) | (lag + copies > folds), dealt, firsts)
    return parallel.scatter(own, order), parallel.scatter(firsts, order)


def _noise(groups: Segments, seed: int) -> Array:
    """A random number for each member. The same stream for every group makes its folds independent of the others."""
    noise: Array = np.random.default_rng(seed).random(groups.sizes.max(initial=0))
    return noise[groups.indices_from(np.zeros(len(groups), np.int64))] if len(groups) > 1 else noise


def _deal(groups: Segments, sizes: Array | None, folds: int, seed: int) -> Array:
    """Each unit's first fold when its group is shuffled, and the units take up `sizes`."""
    order = ordering.argsort(_noise(groups, seed), groups)[0]
    if sizes is None:
        places = np.arange(len(order), dtype=order.dtype) - groups.broadcast(groups.starts.astype(order.dtype))
    else:
        places = groups.earlier(parallel.take(sizes, order))
    places %= folds
    return parallel.scatter(places.astype(np.min_scalar_type(folds)), order)
