"""Percentile and BCa intervals (Efron and Tibshirani 1993, chapters 13 and 14), and their p values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from rocframe.stats import intervals, parallel
from rocframe.stats.arrays import Array
from rocframe.stats.intervals import Interval
from rocframe.stats.resampling import Resampler, View
from rocframe.stats.sample import Sample
from rocframe.stats.statistic import Statistic
from rocframe.stats.text import Text

FEW_EVENTS = 30
"""Below this many rows in a class, a bootstrap interval covers too seldom."""


@dataclass(frozen=True)
class Bootstrap:
    accelerated: bool
    n_boot: int
    seed: int
    advance: Callable[[float], None]
    """Told of each share of the work as it is done."""

    def over_groups(
        self,
        sample: Sample,
        views: Sequence[View],
        statistic: Statistic,
        summarise: Callable[[int, Resampler, Callable[[Callable[[list[Array]], Array]], Array]], Array],
        wanted: Array,
    ) -> list[Array]:
        """Call `summarise(group, its resampler, a function that evaluates its replicates)` on wanted groups."""
        groups = np.flatnonzero(wanted)
        sizes = sample.groups.sizes[groups]
        total = int(sizes.sum())

        def run(group: int) -> Array:
            which = slice(group, group + 1)
            part = sample[which]
            resampler = Resampler(part, [view[sample.groups.span(which)] for view in views], statistic)
            share = len(part.score) / total

            def replicate(evaluate: Callable[[list[Array]], Array]) -> Array:
                return resampler.replicate(evaluate, self.n_boot, self.seed, lambda done: self.advance(done * share))

            return summarise(group, resampler, replicate)

        return parallel.each_by_size(run, groups.tolist(), (sizes * self.n_boot > 16 * parallel.BLOCK).tolist())

    def interval(
        self,
        sample: Sample,
        statistic: Statistic,
        estimate: Array,
        level: float,
        null: float = 0,
        views: Sequence[View] | None = None,
        contrast: Callable[[Array], Array] = lambda of_views: of_views[0],
    ) -> Interval:
        """The interval of `estimate`, a linear `contrast` of the statistic's values in the `views`."""

        def summarise(
            group: int, resampler: Resampler, replicate: Callable[[Callable[[list[Array]], Array]], Array]
        ) -> Array:
            def evaluate(draws: list[Array]) -> Array:
                return contrast(np.array([statistic.fit(each).estimate for each in resampler.tallies(draws)]))

            replicates = np.sort(replicate(evaluate), axis=-1)
            if not self.accelerated:
                return percentile_summary(replicates, level, null)
            influence = contrast(resampler.unit_influence(statistic))
            return _bca_summary(replicates, estimate[..., group], influence, resampler.sizes, level, null)

        defined = ~np.isnan(estimate).all(axis=tuple(range(estimate.ndim - 1)))
        wanted = defined & can_resample(sample)
        summaries = np.full((4, *estimate.shape), np.nan)
        if wanted.any():
            views = views or [View(sample.score, None)]
            summaries[..., wanted] = np.stack(self.over_groups(sample, views, statistic, summarise, wanted), -1)
        se, low, high, p_value = np.where(np.isnan(estimate), np.nan, summaries)
        method = Text.constant("bca" if self.accelerated else "bootstrap", len(wanted))
        return Interval(se, low, high, method, p_value)


def can_resample(sample: Sample) -> Array:
    """The groups that have rows, in more than one cluster if there are clusters."""
    return sample.groups.sizes > 0 if sample.clusters is None else sample.clusters.groups.sizes > 1


def percentile_summary(ordered: Array, level: float, null: float) -> Array:
    """The standard error, limits and p value from sorted replicates, of which the undefined come last."""
    tail = np.full(ordered.shape[:-1], (1 - level) / 2)
    return _summary(ordered, tail, tail, np.minimum(*_tails_beyond(ordered, null)))


def _bca_summary(ordered: Array, estimate: Array, influence: Array, sizes: Array, level: float, null: float) -> Array:
    from scipy.special import ndtr, ndtri

    count = _defined(ordered)
    # Replicates equal to the estimate but for rounding count one half.
    near = 1e-12 * np.abs(estimate[..., None])
    below = sum((ordered < estimate[..., None] + shift).sum(axis=-1) for shift in (-near, near + 1e-300)) / 2
    bias = ndtri(np.clip(below, 0.5, count - 0.5) / count)
    skew = np.nan_to_num((influence**3 * sizes).sum(axis=-1) / (influence**2 * sizes).sum(axis=-1) ** 1.5 / 6)
    z = -intervals.critical(level)
    tails, nominal = [], []
    for sign, beyond in zip((1, -1), _tails_beyond(ordered, null), strict=True):
        z0, a = sign * bias, sign * skew
        tails.append(ndtr(z0 + (z0 + z) / np.maximum(1 - a * (z0 + z), 1e-12)))
        shifted = ndtri(beyond) - z0
        adjusted = ndtr(shifted / np.maximum(1 + a * shifted, 1e-12) - z0)
        # With all replicates on one side of the null, so is every limit, however it is adjusted.
        nominal.append(np.where((beyond == 1) | (beyond == 1 / (count + 1)), beyond, adjusted))
    return _summary(ordered, tails[0], tails[1], np.minimum(*nominal))


def _defined(ordered: Array) -> Array:
    return np.asarray(np.count_nonzero(ordered == ordered, axis=-1))


def _tails_beyond(ordered: Array, null: float) -> tuple[Array, Array]:
    """The least lower tail whose limit lies above `null`, and the least upper tail whose limit lies below."""
    count = _defined(ordered) + 1
    return ((ordered <= null).sum(axis=-1) + 1) / count, ((ordered >= null).sum(axis=-1) + 1) / count


def order_statistics(ordered: Array, count: Array, lower_tail: Array, upper_tail: Array) -> list[Array]:
    """The replicates that cut off these tails of the first `count`: observed values, never interpolated."""
    low, high = (
        np.clip(np.nan_to_num(tail * (count + 1) + 1e-9).astype(int), 1, count) for tail in (lower_tail, upper_tail)
    )
    places = (low - 1, np.minimum(count - high, ordered.shape[-1] - 1))
    return [np.take_along_axis(ordered, place[..., None], -1)[..., 0] for place in places]


def _summary(ordered: Array, lower_tail: Array, upper_tail: Array, one_sided_p: Array) -> Array:
    count = _defined(ordered)
    deviations = ordered - (np.nansum(ordered, axis=-1) / count)[..., None]
    se = np.sqrt(np.nansum(deviations**2, axis=-1) / (count - 1))
    summary = [se, *order_statistics(ordered, count, lower_tail, upper_tail), np.minimum(2 * one_sided_p, 1)]
    return np.where(count > 1, summary, np.nan)
