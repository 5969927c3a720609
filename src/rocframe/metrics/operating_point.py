"""Finding the threshold that meets a false positive rate, a sensitivity or a number of alerts."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.sample import Sample
from rocframe.core.segments import Block, Segments
from rocframe.core.tally import Tallies, Tally
from rocframe.metrics.confusion import Confusion, Cuts

Kind: TypeAlias = Literal["fpr", "tpr", "top"]
RATES: dict[Kind, str] = {"fpr": "fpr", "tpr": "sensitivity", "top": "selection_rate"}
"""The measure of the table that each kind of point fixes."""

_ROUNDING = 1e-12


@dataclass(frozen=True)
class Found:
    """Thresholds, from the strictest, for each group; and the tables there."""

    thresholds: Array
    n_scores: Array
    """How many distinct scores pass. At 0 no observed score will do, and the threshold has no meaning."""
    table: Confusion

    @property
    def flags_anyone(self) -> Array:
        return np.asarray(self.n_scores > 0)

    def passes(self, tally: Tally) -> Array:
        return np.asarray((tally.scores >= tally.broadcast(self.thresholds)) & tally.broadcast(self.flags_anyone))

    def cells_in(self, tallies: Tallies) -> Array:
        """The cells at these thresholds in some other rows of the same groups."""

        def partial(tally: Tally) -> Array:
            passes = self.passes(tally)
            return np.array(
                [tally.groups.sum(own * side) for side in (passes, ~passes) for own in (tally.pos, tally.neg)]
            )

        return tallies.sum(partial)

    def recoded(self, sample: Sample) -> tuple[Sample, Cuts]:
        """The rows scored by how many thresholds they pass, and the cuts that then stand for those in every group."""

        def passed(rows: Sample, block: Block) -> Array:
            scores, count = rows.score[block.rows], np.zeros(block.groups.length, np.uint8)
            for threshold, flags_anyone in zip(self.thresholds, self.flags_anyone, strict=True):
                count += (scores >= block.broadcast(threshold)) & block.broadcast(flags_anyone)
            return count

        ranks = np.arange(len(self.thresholds), 0, -1, dtype=np.uint8)
        coarse = sample.coarsened(lambda rows: rows.groups.fill(lambda block: passed(rows, block), np.uint8))
        return coarse, Cuts(ranks, np.ones(len(ranks), bool))


@dataclass(frozen=True)
class OperatingPoint:
    """The lowest threshold whose `fpr` or `top` is at most the target, or the highest whose `tpr` is at least that."""

    kind: Kind
    target: float
    prevalence: float | None = None

    def _scales(self, totals: Array) -> Array:
        """What a unit of weight that tests positive adds to the rate, by class."""
        if self.kind != "top":
            return np.where([[self.kind == "tpr"], [self.kind == "fpr"]], 1 / totals, 0)
        if self.prevalence is None:
            return np.array([1 / totals.sum(axis=0)] * 2)
        return np.asarray(np.array([[self.prevalence], [1 - self.prevalence]]) / totals)

    def rate(self, totals: Array) -> Array:
        """The target as a rate, which is NaN in the groups that lack the class that it is a rate of."""
        is_count = self.kind == "top" and self.target >= 1
        rate = np.minimum(self.target / totals.sum(axis=0), 1) if is_count else self.target
        return np.where(np.isfinite(self._scales(totals)).all(axis=0), rate, np.nan)

    def trials(self, table: Confusion) -> Array:
        """The effective number of rows behind the rate, by their weights alone."""
        squares = table.cells if table.squares is None else table.squares
        totals, squares = (each[:2, 0] + each[2:, 0] for each in (table.cells, squares))
        return np.asarray(1 / (self._scales(totals) ** 2 * squares).sum(axis=0))

    def find(self, tallies: Tallies, rates: Array | None = None) -> Found:
        """The threshold at the target, or else at each of these rising rates."""
        scales, is_floor = self._scales(tallies.totals), self.kind == "tpr"
        limits = self.rate(tallies.totals)[None] if rates is None else rates
        limits = limits + (-_ROUNDING if is_floor else _ROUNDING)

        def partial(tally: Tally) -> tuple[Array, Array, Array]:
            groups, own_scales = tally.groups, scales[:, tally.which]
            columns = (tally.pos, tally.neg, *(() if tally.powers is None else tally.powers(2)))
            scores = tally.scores if len(tally) else np.zeros(1, tally.scores.dtype)
            whole = np.array(list(map(groups.sum, columns)), float)[:, None]
            before, after = ((each * own_scales).sum(axis=0) for each in (tally.above, tally.above + whole[:2, 0]))
            all_pass, none_pass = after < limits[:, tally.which] - 1e-9, before > limits[:, tally.which] + 1e-9
            if (all_pass | none_pass).all():  # as in most parts of a long tally
                last = np.broadcast_to(scores.take(groups.ends - 1, mode="clip"), all_pass.shape)
                return np.array([whole * all_pass, whole * none_pass]), last, groups.sizes * all_pass
            running = [groups.running(each) if len(tally) else np.zeros(1) for each in columns]

            def first(count: Array, sums: Array) -> Array:
                return np.where(count > 0, sums.take(groups.starts + count - 1, mode="clip"), 0)

            def is_flagged(place: Array) -> Array:
                """An entry is flagged if the rate is within a ceiling with it, or short of a floor without it."""
                weights = (tally.above[side] + first(place + (not is_floor), running[side]) for side in (0, 1))
                rate = sum(weight * scale for weight, scale in zip(weights, own_scales, strict=True))
                return np.asarray(rate <= limits[:, tally.which])

            count = bisected(groups, len(limits), is_flagged)
            passing = np.array([first(count, each) for each in running])
            failing = np.array([first(groups.sizes, each) for each in running])[:, None] - passing
            return np.array([passing, failing]), scores.take(groups.starts + count - 1, mode="clip"), count

        sums, lowest, counts = zip(*tallies.map(partial), strict=True)
        thresholds, n_scores = np.zeros(limits.shape, lowest[0].dtype), np.zeros(limits.shape, np.int64)
        for place, scores, count in zip(tallies.places, lowest, counts, strict=True):
            np.copyto(thresholds[:, place], scores, where=count > 0)
            n_scores[:, place] += count
        passing, failing = np.where(np.isnan(limits), np.nan, tallies.fold(sums, np.add, 0)[1])
        squares = np.concatenate([passing[2:], failing[2:]]) if len(passing) > 2 else None
        return Found(thresholds, n_scores, Confusion(np.concatenate([passing[:2], failing[:2]]), squares))


def bisected(groups: Segments, count: int, holds: Callable[[Array], Array]) -> Array:
    """For `count` conditions, each true of a group's first entries and then false, how many it is true of."""
    known, sizes = np.zeros((count, len(groups)), np.int64), groups.sizes
    for power in reversed(range(int(sizes.max(initial=0)).bit_length())):
        further = known + 2**power
        known = np.where((further <= sizes) & holds(further - 1), further, known)
    return known
