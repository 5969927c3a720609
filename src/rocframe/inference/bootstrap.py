"""Percentile and BCa intervals (Efron and Tibshirani 1993, chapters 13 and 14), and their p values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias, TypeVar

import numpy as np

from rocframe.core import parallel
from rocframe.core.arrays import Array
from rocframe.core.sample import Sample
from rocframe.core.text import Text
from rocframe.inference import intervals
from rocframe.inference.draws import Draws
from rocframe.inference.intervals import Alternative, Interval
from rocframe.inference.ratio import Scale
from rocframe.inference.resampling import View, resampler
from rocframe.inference.statistic import Statistic
from rocframe.options import Inference

R = TypeVar("R")

_ROUNDING = 1e-13
"""A replicate this close to the null value equals it."""

Replicate: TypeAlias = Callable[[Draws, Callable[[list[Array]], Array]], Array]
"""Evaluates all replicates of some draws, and joins the results on their last axis."""


@dataclass(frozen=True)
class Replicates:
    """How to resample one group."""

    draws: Draws
    estimates: Callable[[list[Array]], Array]
    """From a block of draws to the estimates, with the replicates on the last axis."""
    unit_influence: Callable[[], Array]


Plan: TypeAlias = Callable[[slice], Replicates]


def compared(
    sample: Sample, statistic: Statistic | Sequence[Statistic], views: Sequence[View], scale: Scale, sides: Array
) -> Plan:
    """Resample the difference or ratio of a statistic in two views, where its values are `sides`."""
    in_views, slopes = plan(sample, statistic, views, lambda of_views: of_views), scale.slopes(sides)

    def of_group(group: slice) -> Replicates:
        both = in_views(group)
        return Replicates(
            both.draws,
            lambda drawn: scale.of(both.estimates(drawn)),
            lambda: (slopes[:, group] * both.unit_influence()).sum(axis=0),
        )

    return of_group


def plan(
    sample: Sample,
    statistic: Statistic | Sequence[Statistic],
    views: Sequence[View] | None = None,
    contrast: Callable[[Array], Array] = lambda of_views: of_views[0],
) -> Plan:
    """Resample a linear `contrast` of a statistic's values in several views. It may differ by view."""

    def of_group(group: slice) -> Replicates:
        rows = sample.groups.span(group)
        seen = [view[rows] for view in views or [View(sample.score)]]
        given = [statistic] * len(seen) if isinstance(statistic, Statistic) else statistic
        statistics = [each.for_group(group) for each in given]
        source = resampler(sample[group], seen, statistics)
        return Replicates(
            source.draws,
            lambda drawn: contrast(
                np.array(
                    [
                        each.fit(tallies).estimate
                        for each, tallies in zip(statistics, source.tallies(drawn), strict=True)
                    ]
                )
            ),
            lambda: contrast(source.unit_influence()),
        )

    return of_group


@dataclass(frozen=True)
class Bootstrap:
    inference: Inference
    advance: Callable[[float], None]
    """It is told of each share of the work as that is done."""
    null: float | None = None
    alternative: Alternative = "two-sided"

    def share(self, share: float) -> "Bootstrap":
        """The same bootstrap, as this share of the work."""
        return replace(self, advance=lambda done: self.advance(done * share))

    def over_groups(self, sample: Sample, wanted: Array, work: Callable[[slice, Replicate], R]) -> list[R]:
        groups = np.flatnonzero(wanted).tolist()
        sizes = sample.groups.sizes
        shares = sizes / sizes[wanted].sum()

        def run(group: int) -> R:
            def replicate(draws: Draws, evaluate: Callable[[list[Array]], Array]) -> Array:
                blocks = draws.run(
                    evaluate,
                    self.inference.n_boot,
                    self.inference.seed,
                    lambda done: self.advance(done * shares[group]),
                )
                return np.concatenate(blocks, axis=-1)

            return work(slice(group, group + 1), replicate)

        # A large group shares out its own replicates. On tiny ones, threads would only wait for each other.
        blocks = sizes[wanted] * self.inference.n_boot / parallel.block()
        return parallel.each_by_size(run, groups, ((blocks > 16) | (blocks < 1 / 4)).tolist())

    def interval(self, sample: Sample, plan: Plan, estimate: Array) -> Interval:
        null, alternative, is_accelerated = self.null or 0, self.alternative, self.inference.ci == "bca"
        tail = (1 - intervals.two_sided_level(self.inference.level, alternative)) / 2

        def summarise(group: slice, replicate: Replicate) -> Array:
            source = plan(group)
            ordered = replicate(source.draws, source.estimates)
            ordered.sort(axis=-1)
            tails, beyond = np.full((2, *ordered.shape[:-1]), tail), _tails_beyond(ordered, null)
            if is_accelerated:
                influence = source.unit_influence()
                squares, cubes = (source.draws.sum_powers(influence, power) for power in (2, 3))
                skew = cubes / squares**1.5
                tails, beyond = _adjusted(ordered, estimate[..., group], np.nan_to_num(skew / 6), tail, beyond)
            count = _defined(ordered)
            limits = order_statistics(ordered, count, *tails)
            return np.where(count > 1, [_deviation_in_place(ordered, count), *limits, *beyond], np.nan)

        wanted = ~np.isnan(estimate).all(axis=tuple(range(estimate.ndim - 1))) & can_resample(sample)
        summaries = np.full((5, *estimate.shape), np.nan)
        if wanted.any():
            summaries[..., wanted] = np.stack(self.over_groups(sample, wanted, summarise), axis=-1)
        se, low, high, greater, less = np.where(np.isnan(estimate), np.nan, summaries)
        two_sided = np.minimum(2 * np.minimum(greater, less), 1)
        p_value = {"two-sided": two_sided, "greater": greater, "less": less}[alternative]
        method = Text.constant(self.inference.ci, len(wanted)).only(wanted)
        return Interval(se, *intervals.open_ended(low, high, alternative), method, p_value)


def can_resample(sample: Sample) -> Array:
    """The groups that have rows, in more than one cluster if there are clusters."""
    return sample.groups.sizes > 0 if sample.clusters is None else sample.clusters.groups.sizes > 1


def _defined(ordered: Array) -> Array:
    return np.asarray(np.count_nonzero(ordered == ordered, axis=-1))


def _deviation_in_place(replicates: Array, count: Array) -> Array:
    """The standard deviation of those that are defined. There may be too many to copy."""
    replicates -= (replicates.sum(axis=-1, where=replicates == replicates) / count)[..., None]
    replicates[np.isnan(replicates)] = 0
    return np.asarray(np.sqrt(np.einsum("...r,...r->...", replicates, replicates) / (count - 1)))


def _tails_beyond(ordered: Array, null: float) -> Array:
    """The least lower tail whose limit lies above `null`, and the least upper tail whose limit lies below."""
    tails: Array = (np.array([ordered <= null + _ROUNDING, ordered >= null - _ROUNDING]).sum(axis=-1) + 1) / (
        _defined(ordered) + 1
    )
    return tails


def _adjusted(ordered: Array, estimate: Array, acceleration: Array, tail: float, beyond: Array) -> tuple[Array, Array]:
    """BCa's tails for a nominal one; and the nominal tails at which BCa's are those `beyond` the null."""
    from scipy.special import ndtr, ndtri

    count = _defined(ordered)
    near = 1e-12 * np.abs(estimate)  # replicates equal to the estimate but for rounding count one half
    below = ((ordered < estimate - near).sum(axis=-1) + (ordered <= estimate + near).sum(axis=-1)) / 2
    sign = np.reshape([1, -1], (2, *[1] * count.ndim))
    bias, a = sign * ndtri(np.clip(below, 0.5, count - 0.5) / count), sign * acceleration
    shifted, met = bias + ndtri(tail), ndtri(beyond) - bias
    nominal = ndtr(met / np.maximum(1 + a * met, 1e-12) - bias)
    # With all replicates on one side of the null, so is every limit, however it is adjusted.
    is_one_sided = (beyond == 1) | (beyond == 1 / (count + 1))
    return ndtr(bias + shifted / np.maximum(1 - a * shifted, 1e-12)), np.where(is_one_sided, beyond, nominal)


def order_statistics(ordered: Array, count: Array, lower_tail: Array, upper_tail: Array) -> list[Array]:
    """The replicates that cut off these tails of the first `count`: observed values, never interpolated."""
    low, high = (
        np.minimum(np.fmax(tail * (count + 1) + 1e-9, 1).astype(int), count) for tail in (lower_tail, upper_tail)
    )
    places = (low - 1, np.minimum(count - high, ordered.shape[-1] - 1))
    return [np.take_along_axis(ordered, place[..., None], -1)[..., 0] for place in places]
