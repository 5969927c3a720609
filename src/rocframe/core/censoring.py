"""A censored outcome as a binary one with weights: inverse probability of censoring weighting.

G is the Kaplan-Meier curve of censoring within each group; at a shared time, events leave its risk set first.
See Blanche, Dartigues and Jacqmin-Gadda (Stat Med 2013).
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rocframe.core import parallel
from rocframe.core.arrays import Array, ByRows
from rocframe.core.segments import Block, Segments

CENSORED, EVENT, COMPETING = 0, 1, 2


def stages(times: Array, horizons: Sequence[float]) -> Array:
    """Where each time lies among some horizons: one stage further at each, and another beyond it."""

    def of_rows(rows: slice) -> Array:
        own, stage = times[rows], np.zeros(rows.stop - rows.start, width)
        for horizon in horizons:
            stage += (own >= horizon).view(np.uint8) + (own > horizon).view(np.uint8)
        return stage

    width = np.min_scalar_type(2 * len(horizons))
    return parallel.fill(of_rows, len(times), width)


@dataclass(frozen=True)
class FollowUp:
    """Each row's status and stage. Within each group, rows are in the order of their times, the censored last."""

    status: Array
    stage: Array
    horizon: int
    """The stage of those whose time is exactly the horizon."""
    competing_are_controls: bool
    all_times: Array
    rows: Array
    """Where the rows are among `all_times`, which few statistics need."""

    def mapped(self, change: Callable[[Array], Array]) -> FollowUp:
        return replace(self, status=change(self.status), stage=change(self.stage), rows=change(self.rows))

    def times(self) -> Array:
        return parallel.take(self.all_times, self.rows)

    def cases(self) -> Array:
        cases: Array = (self.status == EVENT) & (self.stage <= self.horizon)
        return cases

    def lost(self, groups: Segments) -> Array:
        """Who was censored too early to be a control."""
        lost: Array = (self.status == CENSORED) & (self.stage <= self.horizon)
        # Where follow-up was capped at the horizon, those censored exactly there are the controls.
        if (is_capped := groups.last(self.stage) == self.horizon).any():
            lost &= ~(groups.broadcast(is_capped) & (self.stage == self.horizon))
        return lost

    def is_known(self, lost: Array) -> Array:
        """Who is a case or a control."""
        if self.competing_are_controls:
            return ~lost
        is_known: Array = ~(lost | ((self.status == COMPETING) & (self.stage <= self.horizon)))
        return is_known

    def reaches_horizon(self, groups: Segments) -> Array:
        """Whether anyone in each group is followed as far as the horizon."""
        reaches: Array = (groups.last(self.stage) >= self.horizon) & (groups.sizes > 0)
        return reaches


class Curve:
    """G, by steps. A step is some rows that are not lost to follow-up and then some that are.

    G matters only at the former, and falls by the same factor whether the latter leave together or one by one.
    Arrays have the steps on their last axis, and may hold several curves.
    """

    def __init__(self, weight: Array, lost: Array, groups: Segments) -> None:
        """From each step's weight, the part of it that is lost, and the steps of each group."""
        self._groups, self._lost = groups, lost
        self._beyond = groups.later(weight)
        self._beyond[self._beyond <= 0] = np.inf  # with nobody left to stand in, a step changes nothing
        rise = np.log1p(lost / self._beyond)
        self.inverse: Array = np.exp(groups.earlier(rise), out=rise)
        """1 / G at the start of each step."""

    def corrections(self, contributions: Array) -> tuple[Array, Array]:
        """How fast an estimate changes, by way of G, with the weight of any row of a step; and further, of a lost one.

        `contributions` says how fast it changes with the log of each step's 1 / G.
        """
        of_lost = self._groups.later(contributions)
        of_lost /= self._lost + self._beyond
        exposure = of_lost * self._lost
        exposure /= self._beyond
        return np.negative(self._groups.earlier(exposure), out=exposure), of_lost


class Censoring:
    """The weights that stand in for those censored before the horizon. They are spread over rows on demand."""

    def __init__(self, follow_up: FollowUp, weight: ByRows | None, groups: Segments) -> None:
        """`weight` gives rows' sampling weights times their counts; None where all are 1."""
        self.lost = lost = follow_up.lost(groups)
        self.is_weighed = follow_up.is_known(lost)
        is_defined = follow_up.reaches_horizon(groups)
        if not is_defined.all():
            is_defined |= groups.count(lost) == 0
            self.is_weighed &= groups.broadcast(is_defined)

        is_first = np.empty(groups.length + 1, bool)
        np.greater(lost[:-1], lost[1:], out=is_first[1:-1])
        is_first[groups.offsets] = True
        self.steps, self.groups = groups.split(is_first)

        def step_weights(block: Block) -> Array:
            if weight is None:
                return np.array([block.groups.sizes, block.groups.count(lost[block.rows])], float)
            own = weight(block.rows)
            return np.array([block.groups.sum(own), block.groups.sum(own * lost[block.rows])], float)

        step_weight, lost_weight = self.steps.sum_blocks(step_weights)
        self.curve = Curve(step_weight, lost_weight.copy(), self.groups)

    def inverse_survival(self, rows: slice) -> Array:
        """1 / G just before each row's time, or at the horizon for those followed beyond it."""
        return np.broadcast_to(self.steps.block(rows).broadcast(self.curve.inverse), rows.stop - rows.start)

    def weights(self, rows: slice) -> Array:
        weights: Array = self.inverse_survival(rows) * self.is_weighed[rows]
        return weights

    def correction(self, contributions: ByRows) -> ByRows:
        """How fast an estimate changes with rows' sampling weights by way of G.

        `contributions` says how fast the estimate changes with the log of each row's 1 / G.
        """
        of_any, of_lost = self.curve.corrections(
            self.steps.sum_blocks(lambda block: block.groups.sum(contributions(block.rows)))
        )

        def of_rows(rows: slice) -> Array:
            block = self.steps.block(rows)
            correction: Array = block.broadcast(of_lost) * self.lost[rows]
            correction += block.broadcast(of_any)
            return correction

        return of_rows
