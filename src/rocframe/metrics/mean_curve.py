"""The mean of several ROC curves at each false positive rate, whose area is the mean of their AUCs."""

from collections.abc import Sequence

import numpy as np

from rocframe.core import arranging, ordering, parallel
from rocframe.core.arrays import Array
from rocframe.core.ranking import Ranking
from rocframe.core.sample import Sample
from rocframe.core.segments import Segments
from rocframe.metrics import curve


def mean_curve(samples: Sequence[Sample], shares: Array) -> tuple[Array, Array, Segments]:
    """The false and true positive rates of each group's curve. `shares` weighs the samples, by sample and group.

    Each curve is a sum of jumps and changes of slope, so the mean is their running sum.
    """

    def bends(place: int) -> Array:
        points = curve.points(Ranking(samples[place], merge=True), None, corners=True)
        x, y, owners = points.rate(points.fp), points.rate(points.tp), points.groups.owners()
        steps = np.flatnonzero((owners[1:] == owners[:-1]) & (shares[place, owners[1:]] > 0) & (y[1:] > y[:-1]))
        owners, start, end = owners[steps], x[steps], x[steps + 1]
        rise, sloping = (y[steps + 1] - y[steps]) * shares[place, owners], end > start + 1e-13
        slope, nothing = np.where(sloping, rise / (end - start), 0), np.zeros(len(steps))
        ends = np.array([owners, end, nothing, -slope])[:, sloping]
        return np.hstack([[owners, start, rise * ~sloping, slope], ends])

    count = shares.shape[1]
    edges = [np.array([np.arange(count), np.full(count, x), *np.zeros((2, count))]) for x in (0, 1)]
    table = np.hstack(edges + parallel.each(bends, range(len(samples))))
    by_group, groups = arranging.regroup(table[0].astype(np.min_scalar_type(count)), count)
    order, negated = ordering.argsort(-table[1, by_group], groups)
    places, groups = groups.runs(np.cumsum(np.diff(negated, prepend=0) < -1e-13))  # equal but for rounding
    x, (jumps, changes) = np.abs(negated[places.starts]), places.sum(table[2:].take(by_group[order], axis=1))
    climbed = np.maximum(groups.earlier(changes), 0) * np.maximum(np.diff(x, prepend=0), 0)
    top = groups.running(climbed + jumps)
    top, bottom = (each / groups.broadcast(groups.last(top)) for each in (top, top - jumps))
    keep = np.flatnonzero(np.column_stack([jumps > 0, np.ones(len(x), bool)]))
    tpr = np.column_stack([np.where(x > 0, bottom, 0 * bottom), top]).ravel()
    return np.repeat(x, 2)[keep], tpr[keep], Segments(2 * groups.offsets).select(keep)
