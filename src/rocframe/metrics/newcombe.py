"""The interval rule of an AUC, and of what is like one.

It is Wald's interval on the logit scale. Where there is little data, it is widened to contain the score interval of
Newcombe (Stat Med 2006, method 5).
"""

from dataclasses import dataclass

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.text import Text
from rocframe.inference import intervals, links, rules, small_sample
from rocframe.inference.estimate import Estimate
from rocframe.inference.intervals import Alternative
from rocframe.inference.limits import Distance, Hull, Limits, Pair, Wald, stretched
from rocframe.inference.measured import Measured


def estimate(measured: Measured) -> Estimate:
    (auc, variance), sizes, bounds = rules.as_share(measured), measured.variance.sizes, measured.statistic.bounds
    smaller = np.minimum(sizes[0], sizes[1])
    events = (smaller * np.minimum(auc, 1 - auc)).round(9)
    is_widened = (events < small_sample.LITTLE_DATA) | ~(variance > 0)
    alone: Limits = Wald(auc, variance, links.LOGIT)
    in_tests = alone
    if is_widened.any():
        alone = Hull(auc, alone, Newcombe(auc, small_sample.sizes_of_one_auc(sizes), is_widened))
        in_tests = Hull(auc, in_tests, Newcombe(auc, sizes, is_widened))
    return rules.estimate_of(
        measured,
        stretched(alone, bounds),
        smaller,
        events,
        in_tests=stretched(in_tests, bounds),
        method=Text(is_widened.view(np.uint8), ("delong_logit", "delong_logit+newcombe")),
        is_normal=(events >= small_sample.AMPLE_DATA) & (variance > 0),
    )


@dataclass(frozen=True)
class Newcombe(Limits):
    """All t for which (auc - t)^2 <= z^2 V(t). The limits are undefined outside the groups `among`."""

    sizes: Array
    among: Array

    def _variance(self, auc: Array) -> Array:
        """V: the variance of the estimate if the true AUC were `auc`."""
        m, n = self.sizes
        return np.where(self.among, auc * (1 - auc) * (1 + ((m + n) / 2 - 1) * _dependence(auc)) / (m * n), np.nan)

    def at(self, z: Array) -> Pair:
        (low, high), few = np.full((2, len(self.value)), np.nan), np.flatnonzero(self.among)
        auc, z = self.value[few], np.broadcast_to(z, low.shape)[few]
        below, above = _lower(np.array([auc, 1 - auc]), self.sizes[:, few], z)
        low[few], high[few] = below, 1 - above
        return low, high

    def distance(self) -> Distance:
        return lambda auc: intervals.z_score(np.abs(self.value - auc), np.sqrt(self._variance(auc)))

    def interval(self, level: float, df: Array | None) -> Pair:
        """V is not estimated, so the reference is normal."""
        return super().interval(level, None)

    def p_value(self, null: float, df: Array | None, alternative: Alternative) -> Array:
        return intervals.p_value((self.value - null) / np.sqrt(self._variance(np.array(null))), None, alternative)


def _dependence(auc: Array) -> Array:
    """(1 - auc) / (2 - auc) + auc / (1 + auc), in fewer steps."""
    dependence: Array = 2 - 3 / (2 + auc * (1 - auc))
    return dependence


def _lower(auc: Array, sizes: Array, z: Array) -> Array:
    """Solve (auc - t)^2 = z^2 V(t) below `auc`.

    It is Wilson's equation with a number of trials that hardly changes with t, so iterating Wilson's
    solution converges. Aitken's extrapolation makes each round square the error.
    """
    m, n = sizes
    z2_per_pair = z * z / (m * n)
    z2_per_dependence = z2_per_pair * ((m + n) / 2 - 1)

    def wilson(limit: Array) -> Array:
        return intervals.wilson_lower(auc, z2_per_pair + z2_per_dependence * _dependence(limit))

    limit = auc
    for _ in range(4):
        first = wilson(limit)
        second = wilson(first)
        bend = second - 2 * first + limit
        limit = np.where(np.abs(bend) > 1e-14, second - (second - first) ** 2 / bend, second)
    return limit
