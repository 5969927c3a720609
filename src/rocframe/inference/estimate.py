"""An estimate with its closed-form limits: what every interval, test and combination is made from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.text import Text
from rocframe.inference import intervals, limits
from rocframe.inference.design import Variance
from rocframe.inference.intervals import Alternative, Interval
from rocframe.inference.limits import Limits


@dataclass(frozen=True)
class Evidence:
    """What it takes to compare a metric's estimate with others, or to pool it with them."""

    variance: Variance
    limits: Limits
    """The limits that tests use. They may be more or less guarded than those of the estimate alone."""
    trials: Array
    """The estimate's own effective sample size, such as the number flagged for a predictive value."""
    events: Array
    """How many of the rarer outcome stand behind it."""
    is_normal: Array
    """Where data are so ample that a difference can be taken as normal."""
    correlation_factor: Array
    """The factor that shrinks its correlation with another estimate, which few trials overstate."""
    df_factor: Array
    """The share of its degrees of freedom that the variance keeps. It is less where influence has heavy tails."""

    @staticmethod
    def joined(parts: Sequence[Evidence]) -> Evidence:
        """The groups of one after those of another."""
        if len(parts) == 1:
            return parts[0]
        variances, each_limits, *arrays = zip(*(vars(part).values() for part in parts), strict=True)
        return Evidence(Variance.joined(variances), limits.joined(each_limits), *map(np.concatenate, arrays))


@dataclass(frozen=True)
class Estimate:
    limits: Limits
    variance: Array
    df: Array | None
    """The degrees of freedom of a t reference, or None for a normal one."""
    method: Text | None = None
    evidence: Evidence | None = None
    covariance: Array | None = None
    """For several estimates that are tested together, their covariance matrix."""

    @property
    def value(self) -> Array:
        return self.limits.value

    def interval(self, level: float, null: float | None, alternative: Alternative) -> Interval:
        """The limits at a level, and the p value against `null` if there is one."""
        low, high = self.limits.interval(intervals.two_sided_level(level, alternative), self.df)
        p_value = np.full(low.shape, np.nan)
        if null is not None:
            p_value = np.where(np.isnan(low), np.nan, self.limits.p_value(null, self.df, alternative))
        method = self.method.only(~np.isnan(self.value)) if self.method else Text.constant(None, low.shape[-1])
        se = np.where(np.isnan(self.value), np.nan, np.sqrt(self.variance))
        return Interval(se, *intervals.open_ended(low, high, alternative), method, p_value)
