"""The points of a curve over all thresholds, whole or thinned."""

from dataclasses import dataclass

import numpy as np

from rocframe.core import parallel
from rocframe.core.arrays import Array
from rocframe.core.segments import Segments
from rocframe.core.tally import Tallies, Tally


@dataclass(frozen=True)
class Points:
    """For each group, any corner where nobody tests positive, and then its thresholds from high to low."""

    thresholds: Array
    """Meaningless at a corner."""
    tp: Array
    fp: Array
    groups: Segments

    def rate(self, running: Array) -> Array:
        """A running sum as a share of its last value, so that every curve ends at exactly 1."""
        ends, rate = self.groups.last(running), np.empty(len(running))
        parallel.over_blocks(
            lambda at: np.divide(running[at], self.groups.block(at).broadcast(ends), out=rate[at]), len(rate)
        )
        return rate


def points(tallies: Tallies, max_points: int | None, corners: bool) -> Points:
    """Every point; or, of a curve with more than `max_points`, those nearest to even steps along it."""
    if max_points is None:
        return _join(tallies, tallies.map(lambda tally: _points(tally, None, 0)), corners)
    too_long = tallies.sum(lambda tally: tally.groups.sizes) + corners > max_points
    # Thinning each part first bounds the memory. The parts keep their ends, so the choice is the same.
    curve = _join(tallies, tallies.map(lambda tally: _points(tally, too_long[tally.which], max_points)), corners)
    return _thin(curve, 0 * tallies.totals, tallies.totals, too_long, max_points)


def _points(tally: Tally, too_long: Array | None, max_points: int) -> Points:
    """One tally's points, without corners, counted from the top of its own range."""
    part = Points(tally.scores, tally.groups.running(tally.pos), tally.groups.running(tally.neg), tally.groups)
    return part if too_long is None else _thin(part, tally.above, tally.totals, too_long, max_points)


def _join(tallies: Tallies, parts: list[Points], corners: bool) -> Points:
    sizes = np.full(tallies.n_groups, int(corners))
    filled = []
    for place, part in zip(tallies.places, parts, strict=True):
        filled.append(sizes[place].copy())
        sizes[place] += part.groups.sizes
    groups = Segments.of_sizes(sizes)
    # Each part starts from where the last one ended, to the last bit, so that no curve ever steps back.
    ends = [
        np.array([part.groups.last(part.tp), part.groups.last(part.fp)]) * (part.groups.sizes > 0) for part in parts
    ]
    above, _ = tallies.fold(ends, np.add, 0)
    thresholds = np.zeros(groups.length, parts[0].thresholds.dtype)
    curve = Points(thresholds, np.zeros(groups.length), np.zeros(groups.length), groups)

    def fill(number: int) -> None:
        part, firsts = parts[number], groups.starts[tallies.places[number]] + filled[number]
        whole = len(firsts) == 1
        rows = slice(firsts[0], firsts[0] + len(part.tp)) if whole else part.groups.indices_from(firsts)
        curve.thresholds[rows] = part.thresholds
        for column, own, start in zip((curve.tp, curve.fp), (part.tp, part.fp), above[number], strict=True):
            if whole:
                np.add(own, start, out=column[rows])
            else:
                column[rows] = own + part.groups.broadcast(start)

    parallel.each(fill, range(len(parts)))
    return curve


def _thin(curve: Points, above: Array, totals: Array, too_long: Array, max_points: int) -> Points:
    groups, present = curve.groups, totals > 0
    scales = np.where(present, 1 / (totals * present.sum(axis=0)), 0)
    along = (
        curve.tp * groups.broadcast(scales[0])
        + curve.fp * groups.broadcast(scales[1])
        + groups.broadcast((above * scales).sum(axis=0))
    )
    rows = np.flatnonzero(evenly_spaced(along, groups, max_points) | groups.broadcast(~too_long))
    return Points(curve.thresholds[rows], curve.tp[rows], curve.fp[rows], groups.select(rows))


def evenly_spaced(along: Array, groups: Segments, count: int) -> Array:
    """Mark each group's ends, and its points nearest to `count` even steps of `along`, which rises to 1."""
    steps_passed = np.clip(np.floor((along[1:] + along[:-1]) * ((count - 1) / 2)), 0, count - 2)
    keep = np.ones(len(along), bool)
    keep[1:-1] = steps_passed[1:] > steps_passed[:-1]
    filled = groups.sizes > 0
    keep[groups.starts[filled]] = keep[groups.ends[filled] - 1] = True
    return keep
