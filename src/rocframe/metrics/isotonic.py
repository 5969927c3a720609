"""Isotonic regression of the outcome on the score (pool adjacent violators), for all groups at once."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from rocframe.core import parallel
from rocframe.core.arrays import Array
from rocframe.core.segments import Segments
from rocframe.core.tally import Tallies, Tally
from rocframe.inference.statistic import Fit, Statistic


@dataclass(frozen=True)
class Blocks:
    """Each group's stretches of scores that share a fitted risk, from the highest down."""

    highest: Array
    lowest: Array
    risk: Array
    groups: Segments

    def containing(self, scores: Array, owners: Array) -> Array:
        """For each score, the last block of its group that reaches as high; the first, if none does."""
        found, rounds = np.empty(len(scores), np.int64), int(self.groups.sizes.max(initial=0)).bit_length()

        def bisect(part: slice) -> None:
            place, last = self.groups.starts[owners[part]], self.groups.ends[owners[part]] - 1
            for bit in reversed(range(rounds)):
                ahead = np.minimum(place + (1 << bit), last)
                place += (ahead - place) * (self.highest.take(ahead, mode="clip") >= scores[part])
            found[part] = place

        parallel.over_blocks(bisect, len(scores))
        return found

    def predict(self, scores: Array, owners: Array) -> Array:
        """Flat within a block and beyond the ends, and linear between blocks. NaN for a group with no blocks."""
        if len(self.risk) == 0:
            return np.full(len(scores), np.nan)
        upper = np.clip(self.containing(scores, owners), 0, len(self.risk) - 1)
        lower = np.minimum(upper + 1, self.groups.ends[owners] - 1)
        top, bottom = self.lowest[upper].astype(float), self.highest[lower].astype(float)
        fall = np.where(scores < self.lowest[upper], np.nan_to_num((top - scores) / (top - bottom), nan=0.5), 0)
        risk = self.risk[upper] + np.clip(fall, 0, 1) * (self.risk[lower] - self.risk[upper])
        return np.where(self.groups.sizes[owners] > 0, risk, np.nan)


def blocks(tallies: Tallies) -> Blocks:
    """The parts of `tallies` must come group by group."""
    from scipy.optimize import isotonic_regression

    assert all(later.start >= earlier.stop - 1 for earlier, later in pairwise(tallies.places))

    def pooled(pos: Array, weights: Array, groups: Segments) -> tuple[Segments, Segments]:
        if groups.length == 0:
            return groups.runs(pos)
        # Setting each group wholly below the one before keeps one regression from pooling across them.
        fitted = isotonic_regression(pos / weights - 2 * groups.owners(), weights=weights, increasing=False).x
        runs, of_groups = groups.runs(fitted)
        same, of_groups = of_groups.runs(np.round(runs.sum(pos) / runs.sum(weights), 13))
        return Segments(runs.offsets[same.offsets]), of_groups

    def of_part(tally: Tally) -> tuple[Array, ...]:
        """Pooling within a part first gives the same fit, and keeps the whole small."""
        filled = np.flatnonzero((weights := tally.pos + tally.neg) > 0)
        pos, weights, scores = tally.pos[filled], weights[filled], tally.scores[filled]
        runs, groups = pooled(pos, weights, tally.groups.select(filled))
        return scores[runs.starts], scores[runs.ends - 1], runs.sum(pos), runs.sum(weights), groups.sizes

    *columns, sizes = zip(*tallies.map(of_part), strict=True)
    highest, lowest, pos, weights = map(np.concatenate, columns)
    runs, groups = pooled(pos, weights, Segments.of_sizes(tallies.fold(sizes, np.add, 0)[1].astype(np.int64)))
    return Blocks(highest[runs.starts], lowest[runs.ends - 1], runs.sum(pos) / runs.sum(weights), groups)


class IsotonicAt(Statistic):
    """The fit at risks that are given by point and group."""

    has_closed_form = False

    def __init__(self, risks: Array) -> None:
        self._risks = risks

    def for_group(self, group: slice) -> Statistic:
        return IsotonicAt(self._risks[:, group])

    def fit(self, tallies: Tallies) -> Fit:
        risks = np.broadcast_to(self._risks, (len(self._risks), tallies.n_groups))
        owners = np.tile(np.arange(tallies.n_groups), len(risks))
        return Fit(blocks(tallies).predict(risks.ravel(), owners).reshape(risks.shape), None)
