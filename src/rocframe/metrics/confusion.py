"""Confusion tables at given thresholds.

Arrays have the cells (tp, fp, fn, tn) on their first axis, then the thresholds, then the groups.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.tally import Tallies, Tally

TP, FP, FN, TN = np.eye(4)[:, :, None, None]
"""Masks of the cells. Sums of them are sets of cells."""
POSITIVES, NEGATIVES = TP + FN, FP + TN
EVERYONE = POSITIVES + NEGATIVES


class Cuts:
    """Thresholds in the scores' own dtype, in any order. A row tests positive at or above one."""

    def __init__(self, values: Array, reachable: Array) -> None:
        self._ascending = np.unique(values[reachable])
        self.n_bins = len(self._ascending) + 1
        # A row passes a threshold if its bin is at least that threshold's rank.
        self.ranks = np.where(reachable, np.searchsorted(self._ascending, values) + 1, self.n_bins)

    def bins(self, scores: Array) -> Array:
        return np.searchsorted(self._ascending, scores, "right")

    def passes(self, scores: Array, rank: int) -> Array:
        """Which scores pass the threshold of this rank."""
        return scores >= self._ascending[rank - 1] if rank < self.n_bins else np.zeros(len(scores), bool)

    def passed(self, scores: Array) -> Array:
        """How many of the thresholds each score passes."""
        return np.searchsorted(np.sort(self.ranks), np.arange(self.n_bins), "right")[self.bins(scores)]

    def split(self, binned: Array) -> tuple[Array, Array]:
        """From sums by bin (on the second axis from the end), the sums that pass each threshold and fail it."""
        padding = np.zeros_like(binned[..., :1, :])
        passing = np.concatenate([padding, binned[..., ::-1, :]], axis=-2).cumsum(axis=-2)
        failing = np.concatenate([padding, binned], axis=-2).cumsum(axis=-2)
        return passing[..., self.n_bins - self.ranks, :], failing[..., self.ranks, :]


@dataclass(frozen=True)
class Confusion:
    cells: Array
    squares: Array | None
    """The cells' sums of squared weights, where there are weights."""

    @staticmethod
    def of(tallies: Tallies, cuts: Cuts) -> Confusion:
        def binned(tally: Tally) -> Array:
            squares = () if tally.powers is None else tally.powers(2)
            return tally.binned(cuts.bins(tally.scores), cuts.n_bins, (tally.pos, tally.neg, *squares))

        passing, failing = cuts.split(tallies.sum(binned))
        squares = np.concatenate([passing[2:], failing[2:]]) if len(passing) > 2 else None
        return Confusion(np.concatenate([passing[:2], failing[:2]]), squares)

    def total(self, cells: Array) -> Array:
        return total(self.cells, cells)

    def share(self, part: Array, whole: Array) -> Array:
        share: Array = self.total(part) / self.total(whole)
        return share

    def gradient(self, part: Array, whole: Array) -> Array:
        """How fast a share changes with the weight in each cell."""
        gradient: Array = (part - self.share(part, whole) * whole) / self.total(whole)
        return gradient


def total(values: Array, cells: Array) -> Array:
    """The sum over a set of cells, which may differ between thresholds."""
    total: Array = np.einsum("c...,c...->...", values, cells)
    return total


def at_entries(gradient: Array, cuts: Cuts, tally: Tally) -> tuple[Array, Array]:
    """The influence values of a function of the cells, at each threshold."""
    passes = cuts.bins(tally.scores) >= cuts.ranks[:, None]
    tp, fp, fn, tn = tally.broadcast(gradient)
    return np.where(passes, tp, fn), np.where(passes, fp, tn)
