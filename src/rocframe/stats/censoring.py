"""A censored outcome as a binary one with weights: inverse probability of censoring weighting.

G is the Kaplan-Meier curve of censoring within each group; at a shared time, events leave its risk set first.
See Blanche, Dartigues and Jacqmin-Gadda (Stat Med 2013).
"""

from dataclasses import dataclass

import numpy as np

from rocframe.stats.arrays import Array
from rocframe.stats.segments import Segments

CENSORED, EVENT, COMPETING = 0, 1, 2


@dataclass(frozen=True)
class FollowUp:
    """Each row's time and status. Within each group, rows are in the order of their times."""

    time: Array
    status: Array
    horizon: float
    competing_are_controls: bool

    def cases(self) -> Array:
        cases: Array = (self.status == EVENT) & (self.time <= self.horizon)
        return cases

    def reaches_horizon(self, groups: Segments) -> Array:
        """Whether anyone in each group is followed as far as the horizon."""
        return groups.reduce(np.maximum, self.time, -np.inf) >= self.horizon


class Censoring:
    """The weights that stand in for those censored before the horizon."""

    def __init__(self, follow_up: FollowUp, mass: Array | None, groups: Segments) -> None:
        """`mass` is each row's sampling weight times its count; None where all are 1."""
        time, horizon = follow_up.time, follow_up.horizon
        is_censored, is_early = follow_up.status == CENSORED, time <= horizon
        # Where follow-up was capped at the horizon, those censored exactly there are the controls.
        is_capped = groups.count(~is_early) == 0
        if is_capped.any():
            is_early &= ~(groups.spread(is_capped) & is_censored & (time == horizon))
        self.lost = is_censored & is_early
        # A step of G is the rows that share a time. All later rows share the last step.
        self._steps, self._groups = groups.runs(np.minimum(time, horizon), time <= horizon)
        steps = self._steps
        lost = steps.count(self.lost) if mass is None else steps.sum(mass * self.lost)
        self._beyond = self._later(steps.sizes if mass is None else steps.sum(mass))
        self._hazard = np.where(self._beyond > 0, lost / (lost + self._beyond), 0)
        self.is_defined: Array = follow_up.reaches_horizon(groups) | (groups.count(self.lost) == 0)
        self.is_known = ~self.lost
        """Who is a case or a control."""
        if not follow_up.competing_are_controls:
            self.is_known &= ~(is_early & (follow_up.status == COMPETING))
        is_weighed = self.is_known if self.is_defined.all() else self.is_known & groups.spread(self.is_defined)
        self.weights: Array = self.inverse_survival() * is_weighed

    def inverse_survival(self) -> Array:
        """1 / G just before each row's time, or at the horizon for those followed beyond it."""
        drop = np.log1p(-self._hazard)
        return self._steps.spread(np.exp(drop - self._groups.running(drop)))

    def _later(self, of_steps: Array) -> Array:
        """The sum over each step's successors in its group, which is exactly 0 at the last."""
        running = self._groups.running(of_steps)
        later: Array = self._groups.spread(self._groups.last(running)) - running
        return later

    def correction(self, shares: Array) -> Array:
        """How fast an estimate changes with each row's sampling weight by way of G.

        `shares` says how fast the estimate changes with the log of each row's 1 / G.
        """
        steps = self._steps
        gain = np.where(self._beyond > 0, self._later(steps.sum(shares)) / self._beyond, 0)
        exposure = self._hazard * gain
        before = self._groups.running(exposure) - exposure
        correction: Array = self.lost * steps.spread(gain - exposure) - steps.spread(before)
        return correction
