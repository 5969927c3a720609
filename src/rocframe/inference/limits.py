"""Confidence limits as functions of the critical value.

An interval is these limits at one critical value, and a test finds the critical value at which a limit meets the
null. So a p value always agrees with its interval, and every test follows from the limits with no further rule.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from rocframe.core.arrays import Array
from rocframe.inference import critical_values, intervals, small_sample
from rocframe.inference.intervals import Alternative
from rocframe.inference.links import IDENTITY, Link

Pair: TypeAlias = tuple[Array, Array]
"""The lower and the upper limits."""
Distance: TypeAlias = Callable[[Array], Array]
"""From supposed true values to the critical values at which the limits meet them."""

_TABULATED_Z = (1e-6, 0.5, 1, 1.5, 2, 2.5, 3, 4, 6)


@dataclass(frozen=True)
class Limits(ABC):
    value: Array

    @abstractmethod
    def at(self, z: Array) -> Pair:
        """The limits at a critical value, which may differ between groups."""

    def interval(self, level: float, df: Array | None) -> Pair:
        return self.at(intervals.critical(level, df))

    def distance(self) -> Distance:
        """The inverse of `at`, for tests that try many values. Without a closed form it is interpolated."""
        low, high = np.stack([self.at(np.full(self.value.shape, z)) for z in _TABULATED_Z], axis=1)

        def of(supposed: Array) -> Array:
            is_below, z = supposed < self.value, np.zeros(())
            for place, step in enumerate(np.diff(_TABULATED_Z)):
                start, end = (np.where(is_below, low[each], high[each]) for each in (place, place + 1))
                passed = np.fmax(np.where(is_below, start - supposed, supposed - start) / np.abs(end - start), 0)
                z = z + step * np.minimum(passed, 1 if place < len(_TABULATED_Z) - 2 else critical_values.LARGEST_Z)
            return np.where(np.isnan(low[0]), np.nan, z)

        return of

    def p_value(self, null: float, df: Array | None, alternative: Alternative) -> Array:
        return intervals.p_value(self.signed_z(null, np.ones(len(self.value), bool)), df, alternative)

    def signed_z(self, null: float, among: Array) -> Array:
        """Solve, in the groups `among`, for the critical value at which a limit meets `null`."""
        gap = intervals.gap(self.value, null)
        z, unsolved = 0 * gap, np.flatnonzero(among & (np.abs(gap) > 0))
        if len(unsolved) == 0:
            return z
        way = np.nan_to_num(np.abs(gap[unsolved]), posinf=1)  # a ratio may be infinite

        def share_at(own: Array) -> Array:
            """How far the limit has come on its way to the null."""
            trial = np.ones(len(gap))
            trial[unsolved] = own
            low, high = self.at(trial)
            return np.asarray(1 - np.where(gap > 0, low - null, null - high)[unsolved] / way)

        rounding = 1e-15 * np.abs(np.nan_to_num(self.value[unsolved], posinf=0, neginf=0)) / way
        z[unsolved] = np.sign(gap[unsolved]) * critical_values.solve(share_at, rounding)
        return z


@dataclass(frozen=True)
class Derived(Limits):
    """Limits that a function works out, usually from other limits."""

    function: Callable[[Array], Pair]

    def at(self, z: Array) -> Pair:
        return self.function(z)


def mapped(limits: Limits, change: Callable[[Array], Array]) -> Limits:
    """The same change, such as a shift or a selection, to an estimate and to both its limits."""

    def at(z: Array) -> Pair:
        low, high = limits.at(z)
        return change(low), change(high)

    return Derived(change(limits.value), at)


def element(limits: Limits, place: int | tuple[int, ...]) -> Limits:
    """The limits at one place of the leading axes."""
    return mapped(limits, lambda values: values[place])


@dataclass(frozen=True)
class Wald(Limits):
    """The estimate plus or minus z standard errors on the scale of a link. At the link's ends they are undefined."""

    variance: Array
    link: Link = IDENTITY

    def _se(self) -> Array:
        se: Array = np.sqrt(self.variance)
        if self.link is IDENTITY:
            return se
        se = se / self.link.slope(self.value)
        return np.where(np.isfinite(se) & (se > 0), se, np.nan)

    def at(self, z: Array) -> Pair:
        centre, reach = self.link.forward(self.value), z * self._se()
        return self.link.inverse(centre - reach), self.link.inverse(centre + reach)

    def distance(self) -> Distance:
        centre, se = self.link.forward(self.value), self._se()
        return lambda supposed: np.abs(centre - self.link.forward(supposed)) / se

    def signed_z(self, null: float, among: Array) -> Array:
        gap = intervals.gap(self.link.forward(self.value), self.link.forward(np.array(null)))
        return intervals.z_score(gap, self._se())


@dataclass(frozen=True)
class Wilson(Limits):
    """Wilson's (1927) score limits for a proportion of some number of trials."""

    trials: Array

    def at(self, z: Array) -> Pair:
        return intervals.wilson(self.value, self.trials, z)

    def distance(self) -> Distance:
        return lambda p: intervals.z_score(np.abs(self.value - p), np.sqrt(p * (1 - p) / self.trials))

    def guarded(self) -> GuardedWilson:
        return GuardedWilson(self.value, self.trials)


@dataclass(frozen=True)
class GuardedWilson(Limits):
    """Wilson's limits, with a Poisson bound for one or two successes or failures, where they cover too seldom.

    See Brown, Cai and DasGupta (Stat Sci 2001), section 4.1.1.
    """

    trials: Array

    def at(self, z: Array) -> Pair:
        from scipy.special import gammaincinv, ndtr

        p, size = self.value, self.trials
        limits = intervals.wilson(p, size, z)
        for limit, count, sign in zip(limits, (p * size, (1 - p) * size), (1, -1), strict=True):
            few = np.broadcast_to((count > 0.5) & (count < small_sample.POISSON_BOUND_BELOW), limit.shape)
            counts, sizes, tails = (np.broadcast_to(each, limit.shape)[few] for each in (count, size, 2 * ndtr(-z)))
            bound = gammaincinv(counts, tails) / sizes
            limit[few] = np.minimum(limit[few], bound) if sign > 0 else np.maximum(limit[few], 1 - bound)
        return limits


@dataclass(frozen=True)
class Poisson(Limits):
    """Garwood's (1936) exact limits for a `count` of events, each of which moves the estimate by `jump`.

    With `is_log`, the estimate goes with the count's logarithm, as a log odds does.
    """

    count: Array
    jump: Array
    is_log: bool

    def at(self, z: Array) -> Pair:
        from scipy.special import gammainccinv, gammaincinv, ndtr

        count, tail = self.count, np.maximum(ndtr(-z), 1e-300)
        ends = np.array([np.where(count > 0, gammaincinv(count, tail), 0), gammainccinv(count + 1, tail)])
        moved = self.value + self.jump * (
            count * np.log(np.maximum(ends, 1e-300) / count) if self.is_log else ends - count
        )
        return moved.min(axis=0), moved.max(axis=0)


@dataclass(frozen=True)
class Either(Limits):
    """In the groups `among` the first limits, which are for those groups alone; and elsewhere the second."""

    among: Array
    first: Limits
    second: Limits

    def at(self, z: Array) -> Pair:
        if self.among.all():
            return self.first.at(z)
        low, high = self.second.at(z)
        low[self.among], high[self.among] = self.first.at(np.broadcast_to(z, low.shape)[self.among])
        return low, high

    def distance(self) -> Distance:
        first, second = self.first.distance(), self.second.distance()

        def of(supposed: Array) -> Array:
            z = second(supposed)
            z[..., self.among] = first(supposed[..., self.among])
            return z

        return of


@dataclass(frozen=True)
class Hull(Limits):
    """The narrowest limits that contain two others. Where one of those is undefined, they are the other."""

    first: Limits
    second: Limits

    def at(self, z: Array) -> Pair:
        return _containing(self.first.at(z), self.second.at(z))

    def interval(self, level: float, df: Array | None) -> Pair:
        return _containing(self.first.interval(level, df), self.second.interval(level, df))

    def distance(self) -> Distance:
        first, second = self.first.distance(), self.second.distance()
        return lambda supposed: np.fmin(first(supposed), second(supposed))

    def p_value(self, null: float, df: Array | None, alternative: Alternative) -> Array:
        return np.asarray(np.fmax(*(each.p_value(null, df, alternative) for each in (self.first, self.second))))


def _containing(first: Pair, second: Pair) -> Pair:
    return np.fmin(first[0], second[0]), np.fmax(first[1], second[1])


@dataclass(frozen=True)
class Transformed(Limits):
    """The limits of a rising function of an estimate. `link.forward` leads back to that estimate."""

    inner: Limits
    link: Link

    def at(self, z: Array) -> Pair:
        low, high = self.inner.at(z)
        return self.link.inverse(low), self.link.inverse(high)

    def interval(self, level: float, df: Array | None) -> Pair:
        low, high = self.inner.interval(level, df)
        return self.link.inverse(low), self.link.inverse(high)

    def distance(self) -> Distance:
        inner = self.inner.distance()
        return lambda supposed: inner(self.link.forward(supposed))

    def p_value(self, null: float, df: Array | None, alternative: Alternative) -> Array:
        return self.inner.p_value(float(self.link.forward(np.array(null))), df, alternative)


def stretched(limits: Limits, bounds: tuple[float, float]) -> Limits:
    """Carry limits between 0 and 1 over to other bounds."""
    least, width = bounds[0], bounds[1] - bounds[0]
    if bounds == (0, 1):
        return limits
    line = Link(lambda value: (value - least) / width, lambda share: least + width * share, np.ones_like)
    return Transformed(line.inverse(limits.value), limits, line)


def joined(parts: Sequence[Limits]) -> Limits:
    """The groups of one after those of another."""
    value = np.concatenate([part.value for part in parts])
    cuts = np.cumsum([len(part.value) for part in parts])[:-1]

    def at(z: Array) -> Pair:
        pieces = np.split(np.broadcast_to(z, value.shape), cuts)
        low, high = np.hstack([part.at(own) for part, own in zip(parts, pieces, strict=True)])
        return low, high

    return Derived(value, at)
