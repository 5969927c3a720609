"""A metric: a statistic with one value a group and a default interval.

Whatever subclasses `Metric` and supplies influence values can be summarised, compared, split into subgroups
and pooled, with weights, clusters and censoring, with no further code.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.tally import Tallies
from rocframe.core.text import Text
from rocframe.inference import intervals
from rocframe.inference.influence import Spread
from rocframe.inference.intervals import Interval
from rocframe.inference.statistic import Fit, Statistic

Limits: TypeAlias = Callable[[Array], tuple[Array, Array]]
"""From a critical value for each group to the lower and upper limits."""


@dataclass(frozen=True)
class Estimate:
    """A metric's value in each group, and what it takes to compare it with another."""

    value: Array
    spread: Spread
    limits: Limits
    is_ample: Array
    """Where there is data enough for a difference to be taken as normal."""
    trust: Array | float = 1
    """By how much to shrink its correlation with another estimate, which few trials overstate."""
    df_share: Array | float = 1

    @staticmethod
    def joined(parts: Sequence[Estimate]) -> Estimate:
        """The groups of one after those of another."""
        if len(parts) == 1:
            return parts[0]
        cuts = np.cumsum([len(part.value) for part in parts])[:-1]

        def limits(z: Array) -> tuple[Array, Array]:
            low, high = np.hstack([part.limits(own) for part, own in zip(parts, np.split(z, cuts), strict=True)])
            return low, high

        return Estimate(
            np.concatenate([part.value for part in parts]),
            Spread.joined([part.spread for part in parts]),
            limits,
            np.concatenate([part.is_ample for part in parts]),
            np.concatenate([np.broadcast_to(part.trust, len(part.value)) for part in parts]),
            np.concatenate([np.broadcast_to(part.df_share, len(part.value)) for part in parts]),
        )


class Metric(Statistic):
    sense = 1
    """1 where higher is better, -1 where lower is, and 0 where neither is."""
    bounds: tuple[float, float] = (-np.inf, np.inf)
    link: Literal["identity", "logit", "log"] = "identity"
    """The scale on which the estimate is closest to normal."""
    has_influence = True
    needs_probabilities = False

    def df_share(self, tallies: Tallies) -> Array | float:
        """The share of its degrees of freedom that a variance keeps: less where influence values have heavy tails."""
        return 1

    def estimate(self, tallies: Tallies, fit: Fit, spread: Spread) -> Estimate:
        trials = np.fmin(self.trials(spread), spread.independent.max(axis=0))
        trust = trials / (trials + 1) if self.link == "logit" else 1
        return Estimate(
            fit.estimate,
            spread,
            self.limits(tallies, fit, spread),
            np.zeros(len(trials), bool),
            trust,
            self.df_share(tallies),
        )

    def limits(self, tallies: Tallies, fit: Fit, spread: Spread) -> Limits:
        """By default, Wald's limits on the link scale, with any widening."""
        if self.link == "logit":
            share, variance = self._as_share(fit.estimate, spread)
            trials, (least, most) = self.widening(tallies, fit, spread), self.bounds

            def widened(z: Array) -> tuple[Array, Array]:
                low, high = intervals.logit_with_wilson(share, variance, trials, z)
                return least + (most - least) * low, least + (most - least) * high

            return widened
        centre, variance = self.on_link(fit.estimate, spread)
        return lambda z: (
            self.from_link(centre - z * np.sqrt(variance)),
            self.from_link(centre + z * np.sqrt(variance)),
        )

    def widening(self, tallies: Tallies, fit: Fit, spread: Spread) -> Array:
        """Under the logit link, the trials of a Wilson interval that the limits must contain; NaN for none."""
        return self.trials(spread)

    def _as_share(self, value: Array, spread: Spread) -> tuple[Array, Array]:
        least, most = self.bounds
        return (value - least) / (most - least), spread.variance / (most - least) ** 2

    def interval(self, tallies: Tallies, fit: Fit, spread: Spread, level: float) -> Interval:
        low, high = self.limits(tallies, fit, spread)(intervals.critical(level, self.df(spread)))
        low, high = np.maximum(low, self.bounds[0]), np.minimum(high, self.bounds[1])
        return Interval(np.sqrt(spread.variance), low, high, Text.constant("wald", len(low)), np.full(len(low), np.nan))

    def df(self, spread: Spread) -> Array | None:
        """The degrees of freedom of the default interval; None for a normal reference."""
        return spread.df

    def on_link(self, value: Array, spread: Spread) -> tuple[Array, Array]:
        """The estimate and its variance on the link scale.

        On the logit scale an estimate at a bound, or without variance, moves half a step toward the middle.
        """
        if self.link == "identity":
            return value, spread.variance
        if self.link == "log":
            return np.log(value), spread.variance / value**2
        (share, variance), trials = self._as_share(value, spread), self.trials(spread)
        variance = intervals.logit_se(share, variance) ** 2
        padded = (share * trials + 0.5) / (trials + 1)
        is_degenerate, steps = np.isnan(variance), self.steps(spread)
        return (
            intervals.logit(np.where(is_degenerate, (share * steps + 0.5) / (steps + 1), share)),
            np.where(is_degenerate, 1 / ((trials + 1) * padded * (1 - padded)), variance),
        )

    def from_link(self, value: Array) -> Array:
        low, high = self.bounds
        if self.link == "logit":
            return low + (high - low) * intervals.expit(value)
        return np.exp(value) if self.link == "log" else value

    def trials(self, spread: Spread) -> Array:
        """The number of trials of a proportion about as uncertain as this metric."""
        return np.asarray(spread.sizes.min(axis=0))

    def steps(self, spread: Spread) -> Array:
        """Into how many steps the data divide the metric's range."""
        return self.trials(spread)

    def squared_z(self, tallies: Tallies, fit: Fit, spread: Spread) -> Callable[[Array], Array]:
        """How far each estimate is from a supposed true value, given on the link scale."""
        centre, variance = self.on_link(fit.estimate, spread)
        if self.link != "logit":
            return lambda supposed: (centre - supposed) ** 2 / variance
        share, trials = self._as_share(fit.estimate, spread)[0], self.widening(tallies, fit, spread)

        def at(supposed: Array) -> Array:
            true_share = intervals.expit(supposed)
            score = (share - true_share) ** 2 * trials / (true_share * (1 - true_share))
            return np.asarray(np.fmin((centre - supposed) ** 2 / variance, score))

        return at
