"""The mean of several curves at each false positive rate or recall, whose area is the mean of their areas."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rocframe.core import arranging, ordering, parallel
from rocframe.core.arrays import Array
from rocframe.core.ranking import Ranking
from rocframe.core.sample import DATA_SET, FOLD, Sample
from rocframe.core.segments import Segments
from rocframe.metrics import curve


@dataclass(frozen=True)
class Curves:
    """Each group of the sample has a curve, which has a share in the mean curve of its owner."""

    sample: Sample
    owners: Array
    shares: Array


def of_design(sample: Sample) -> tuple[list[Curves], Array]:
    """A curve for each fold; or for each repeat or imputation, where there are no folds or one lacks a class.

    Also returns the groups in which some fold lacks a class.
    """
    parts: list[Curves] = []
    is_left, lacks_class = np.ones(len(sample.groups), bool), np.zeros(len(sample.groups), bool)
    for column in (FOLD, DATA_SET):
        if column in sample.columns and is_left.any():
            cells, _, outer = sample.split(column)
            is_whole = is_left & (outer.count(~cells.class_moments()[0].all(axis=0)) == 0)
            parts.append(Curves(cells, outer.owners(), np.repeat(is_whole / outer.sizes, outer.sizes)))
            is_left = is_left & ~is_whole
            lacks_class = is_left if column == FOLD else lacks_class
    has_both = sample.class_moments()[0].all(axis=0)
    if (is_left & has_both).any() or not parts:
        parts.append(Curves(sample, np.arange(len(is_left)), (is_left & has_both) * 1.0))
    return parts, lacks_class & has_both


def mean_curve(parts: Sequence[Curves], count: int) -> tuple[Array, Array, Segments]:
    """The false and true positive rates of each of `count` mean curves.

    Each curve is a sum of jumps and changes of slope, so the mean is their running sum.
    """

    def bends(part: Curves) -> Array:
        points = curve.points(Ranking(part.sample, merge=True), None, corners=True)
        x, y, curves = points.rate(points.fp), points.rate(points.tp), points.groups.owners()
        steps = np.flatnonzero((curves[1:] == curves[:-1]) & (part.shares[curves[1:]] > 0) & (y[1:] > y[:-1]))
        owners, start, end = part.owners[curves[steps]], x[steps], x[steps + 1]
        rise, sloping = (y[steps + 1] - y[steps]) * part.shares[curves[steps]], end > start + 1e-13
        slope, nothing = np.where(sloping, rise / (end - start), 0), np.zeros(len(steps))
        ends = np.array([owners, end, nothing, -slope])[:, sloping]
        return np.hstack([[owners, start, rise * ~sloping, slope], ends])

    edges = [np.array([np.arange(count), np.full(count, x), *np.zeros((2, count))]) for x in (0, 1)]
    table = np.hstack(edges + parallel.each(bends, parts))
    x, (jumps, changes), groups = _summed_by_place(table, count)
    climbed = np.maximum(groups.earlier(changes), 0) * np.maximum(np.diff(x, prepend=0), 0)
    top = groups.running(climbed + jumps)
    top, bottom = (each / groups.broadcast(groups.last(top)) for each in (top, top - jumps))
    keep = np.flatnonzero(np.column_stack([jumps > 0, np.ones(len(x), bool)]))
    tpr = np.column_stack([np.where(x > 0, bottom, 0 * bottom), top]).ravel()
    return np.repeat(x, 2)[keep], tpr[keep], Segments(2 * groups.offsets).select(keep)


def mean_precision(parts: Sequence[Curves], count: int) -> tuple[Array, Array, Segments]:
    """Each recall that some curve reaches, and the mean precision with which the curves reach it."""

    def drops(part: Curves) -> Array:
        """A curve has a step's precision up to that step's recall, and the next step's after it."""
        points = curve.points(Ranking(part.sample), None, corners=False)
        curves = points.groups.owners()
        is_new = (np.diff(points.tp, prepend=0) > 0) | points.groups.changes(curves)[:-1]
        rises = np.flatnonzero(is_new & (points.tp > 0) & (part.shares[curves] > 0))
        steps, curves = points.groups.select(rises), curves[rises]
        precision = (points.tp / (points.tp + points.fp))[rises] * part.shares[curves]
        drop = precision - np.where(steps.changes(curves)[1:], 0, np.roll(precision, -1))
        return np.array([part.owners[curves], points.rate(points.tp)[rises], drop])

    recall, (drop,), groups = _summed_by_place(np.hstack(parallel.each(drops, parts)), count)
    return recall, np.clip(groups.later(drop) + drop, 0, 1), groups


def _summed_by_place(table: Array, count: int) -> tuple[Array, Array, Segments]:
    """From rows of group, place and further values: each group's places in order, and the values' sums at each."""
    by_group, groups = arranging.regroup(table[0].astype(np.min_scalar_type(count)), count)
    order, negated = ordering.argsort(-table[1, by_group], groups)
    places, groups = groups.runs(np.cumsum(np.diff(negated, prepend=0) < -1e-13))  # equal but for rounding
    return np.abs(negated[places.starts]), places.sum(table[2:].take(by_group[order], axis=1)), groups


def thinned(
    x: Array, y: Array, along: Array, groups: Segments, max_points: int | None
) -> tuple[Array, Array, Segments]:
    """The points nearest to even steps of `along`, which rises from 0 to 1."""
    if max_points is None:
        return x, y, groups
    kept = np.flatnonzero(curve.evenly_spaced(along, groups, max_points) | groups.broadcast(groups.sizes <= max_points))
    return x[kept], y[kept], groups.select(kept)
