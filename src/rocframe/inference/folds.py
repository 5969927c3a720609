"""A figure of ranking under cross-validation: the mean over the folds, since each fit's scores have their own scale.

Where it is undefined in some fold, it is taken on all the group's rows instead, so that no fold is lost.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.observations import InMemory
from rocframe.core.ranking import Unranked
from rocframe.core.sample import FOLD, Sample
from rocframe.core.segments import Segments
from rocframe.inference.averaging import Average
from rocframe.inference.design import Design, Products
from rocframe.inference.measured import Measured
from rocframe.inference.statistic import Fit, Metric, Statistic

if TYPE_CHECKING:
    from rocframe.inference.levels import Factor, LevelKernel


def over_folds(statistic: Statistic, sample: Sample, trace: bool) -> Measured:
    split, order, outer = sample.split(FOLD)
    sample = sample.without([FOLD])[0]
    folds = Measured.of(statistic, InMemory(split), trace)
    average = Average(folds, outer, np.ones(outer.length))
    is_pooled = _is_undefined(average)
    if is_pooled.any() or folds.fit.workings is not None or folds.fit.basis or folds.fit.details:
        pooled = Measured.of(statistic, InMemory(sample), trace)
    else:
        remarks = {note: outer.count(among) > 0 for note, among in folds.fit.remarks.items()}
        pooled = Measured(statistic, sample, Unranked(sample, False), Fit(average.value, None, remarks=remarks))

    def contributions() -> Array:
        own = average.contributions(average.design(sample))
        in_place = np.empty_like(own)
        in_place[..., order] = own
        return (
            np.where(sample.groups.broadcast(is_pooled), pooled.contributions(), in_place)
            if is_pooled.any()
            else in_place
        )

    measured = _mean_or_pooled(average, outer, pooled, is_tallied=not trace)
    measured.fit = replace(measured.fit, contributions=contributions)
    return measured


class LevelsOverFolds:
    """A metric's faster route to the figures of all levels, taken in each fold."""

    def __init__(self, of_folds: LevelKernel, pooled: LevelKernel, order: Array, outer: Segments) -> None:
        self._of_folds, self._pooled, self._order, self._outer = of_folds, pooled, order, outer

    @staticmethod
    def of(metric: Metric, sample: Sample) -> LevelsOverFolds | None:
        if (pooled := metric.level_kernel(sample.without([FOLD])[0])) is None:
            return None
        split, order, outer = sample.split(FOLD)
        of_folds = metric.level_kernel(split)
        return None if of_folds is None else LevelsOverFolds(of_folds, pooled, order, outer)

    def overall(self) -> Measured:
        return self._averaged(self._of_folds.overall(), self._pooled.overall(), 1)

    def split(self, codes: Array, factor: Factor) -> tuple[Measured, Measured]:
        sides = zip(self._of_folds.split(codes[self._order], factor), self._pooled.split(codes, factor), strict=True)
        levels, rest = (self._averaged(folds, pooled, factor.count) for folds, pooled in sides)
        return levels, rest

    def _averaged(self, folds: Measured, pooled: Measured, n_levels: int) -> Measured:
        outer, has_rows = (
            Segments.of_sizes(np.tile(self._outer.sizes, n_levels)),
            folds.tallied_squares()[1].moments[0].any(axis=0),
        )
        return _mean_or_pooled(
            Average(folds, outer, has_rows * 1.0), outer.select(np.flatnonzero(has_rows)), pooled, is_tallied=True
        )


def _is_undefined(average: Average) -> Array:
    return np.asarray(np.isnan(average.value).any(axis=tuple(range(average.value.ndim - 1))))


def _mean_or_pooled(average: Average, folds: Segments, pooled: Measured, is_tallied: bool) -> Measured:
    """With `is_tallied`, the variance comes from the tallies, and needs no contributions of rows."""
    is_pooled, fit = _is_undefined(average), pooled.fit

    def squares() -> tuple[Products, Design]:
        products, design = average.squares(pooled.sample)
        if is_pooled.any():
            products = Products(np.where(is_pooled, pooled.tallied_squares()[0].of_units, products.of_units))
        return products, design

    remarks = {**fit.remarks, "fold_lacks_class": is_pooled & (folds.sizes > 1) & pooled.tallies.has_both}
    fit = replace(fit, estimate=np.where(is_pooled, fit.estimate, average.value), influence=None, remarks=remarks)
    return Measured(pooled.statistic, pooled.sample, pooled.tallies, fit, squares if is_tallied else None)
