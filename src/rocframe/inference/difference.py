"""The difference of two estimates: DeLong's test where data are ample, and MOVER where they are not.

MOVER (Zou and Donner, Stat Med 2008) recovers the limits of a difference from those of its two sides. Its
term for correlated sides is our own: the published one loses most of the power for similar models.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.text import Text
from rocframe.inference import intervals
from rocframe.inference.influence import Spread
from rocframe.inference.intervals import Alternative, Interval
from rocframe.inference.metric import Estimate

_LARGEST_Z = 1e4


@dataclass(frozen=True)
class Difference:
    first: Estimate
    second: Estimate
    variance: Array
    df: Array
    is_wald: Array

    @staticmethod
    def paired(first: Estimate, second: Estimate, spread: Spread, textbook: bool) -> Difference:
        """From the spread of the differences of the rows' shares. `textbook` forces pROC's test."""
        is_wald = (first.is_ample & second.is_ample) | textbook
        if spread.df is not None and not textbook:
            return Difference(first, second, spread.variance, spread.df, is_wald)
        df = np.where(is_wald, np.inf, satterthwaite(spread.terms, spread.sizes - 1))
        return Difference(first, second, spread.variance, df, is_wald)

    @staticmethod
    def unpaired(first: Estimate, second: Estimate, textbook: bool) -> Difference:
        is_wald = (first.is_ample & second.is_ample) | textbook
        sides = (first.spread, second.spread)
        variances = np.array([side.variance for side in sides])
        if first.spread.units is None:
            welch = satterthwaite(variances, np.array([side.sizes.sum(axis=0) - 1 for side in sides]))
            terms, sizes = np.vstack([side.terms for side in sides]), np.vstack([side.sizes for side in sides])
            df = np.where(is_wald, welch, satterthwaite(terms, sizes - 1))
        else:
            df = (
                np.full(len(is_wald), np.inf) if textbook else satterthwaite(variances, np.array([s.df for s in sides]))
            )
        return Difference(first, second, variances[0] + variances[1], df, is_wald)

    def sharing_clusters(self, correlation: Array, most_df: Array) -> Difference:
        """An unpaired difference whose sides have rows in the same clusters."""
        covariance = np.nan_to_num(correlation) * np.sqrt(self.first.spread.variance * self.second.spread.variance)
        df = np.where(np.isinf(self.df), self.df, np.minimum(self.df, most_df))
        return replace(self, variance=np.maximum(self.variance - 2 * covariance, 0), df=df)

    @property
    def value(self) -> Array:
        value: Array = self.first.value - self.second.value
        return value

    def interval(self, level: float, alternative: Alternative, null: float, wald_name: str, name: str) -> Interval:
        df = np.maximum(self.df * np.minimum(self.first.df_share, self.second.df_share), 1)
        down, up = self._reach(intervals.critical(intervals.two_sided_level(level, alternative), df))
        low, high = intervals.open_ended(self.value - down, self.value + up, alternative)
        p_value = intervals.p_value(self._z_against(null), df, alternative)
        method = Text(self.is_wald.astype(np.uint8), (name, wald_name)).only(~np.isnan(self.value))
        return Interval(np.sqrt(self.variance), low, high, method, np.where(np.isnan(low), np.nan, p_value))

    def _reach(self, z: Array) -> tuple[Array, Array]:
        """The distances from the difference down to its lower limit and up to its upper one."""
        wald = z * np.sqrt(self.variance)
        if self.is_wald.all():
            return wald, wald
        (l1, u1), (l2, u2) = (np.abs(np.array(side.limits(z)) - side.value) for side in (self.first, self.second))
        first, second = self.first.spread.variance, self.second.spread.variance
        r = (first + second - self.variance) / (2 * np.sqrt(first * second))
        r = np.where(np.isfinite(r), np.clip(r, -1, 1) * self.first.trust, 0)
        imbalance = r * (np.sqrt(l1 * u1) - np.sqrt(l2 * u2)) ** 2
        down, up = (np.sqrt(np.maximum((1 - r) * (x * x + y * y) + imbalance, 0)) for x, y in ((l1, u2), (u1, l2)))
        return np.where(self.is_wald, wald, down), np.where(self.is_wald, wald, up)

    def _z_against(self, null: float) -> Array:
        """The critical value at which a limit meets `null`, signed like the difference from it."""
        gap = self.value - null
        gap[np.abs(gap) < 1e-14] = 0  # rounding is no evidence, even where there is no error
        z = intervals.z_score(gap, np.sqrt(self.variance))
        z[~self.is_wald & (gap == 0)] = 0
        unsolved = np.flatnonzero(~self.is_wald & (np.abs(gap) > 0))
        if len(unsolved) == 0:
            return z
        from scipy.optimize.elementwise import find_root

        def excess(bounded: Array, places: Array) -> Array:
            trial = np.ones(len(gap))
            trial[places] = bounded / (1 - bounded)
            down, up = self._reach(trial)
            excess: Array = (np.where(gap > 0, down, up) - np.abs(gap))[places]
            return excess

        bracket = (1e-12, _LARGEST_Z / (1 + _LARGEST_Z))
        root = find_root(excess, bracket, args=(unsolved,), tolerances={"xatol": 1e-12, "xrtol": 0})
        beyond = np.where(root.f_bracket[1] < 0, np.inf, np.where(root.f_bracket[0] > 0, 0, np.nan))
        z[unsolved] = np.sign(gap[unsolved]) * np.where(root.success, root.x / (1 - root.x), beyond)
        return z


def satterthwaite(terms: Array, dfs: Array) -> Array:
    """The degrees of freedom of a sum of variances; the least of their own, where that is undefined."""
    dfs = np.fmax(dfs, 1)
    df = terms.sum(axis=0) ** 2 / (terms**2 / dfs).sum(axis=0)
    return np.asarray(np.where(np.isnan(df), dfs.min(axis=0), df))
