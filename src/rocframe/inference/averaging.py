"""The mean of a statistic over parts of a group, such as folds, with its variance from influence values.

For the AUC over folds this is the estimate of LeDell, Petersen and van der Laan (Electron J Stat 2015).
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from rocframe.core import parallel
from rocframe.core.arrays import Array
from rocframe.core.sample import Sample
from rocframe.core.segments import Block, Segments
from rocframe.inference.design import Design, Products, bessel

if TYPE_CHECKING:
    from rocframe.inference.measured import Measured


class Average:
    """`parts` has a group for each part, which `outer` gathers. Parts with no share are left out."""

    def __init__(self, parts: Measured, outer: Segments, weights: Array) -> None:
        self._parts, self._outer = parts, outer
        self._shares = weights / outer.broadcast(outer.sum(weights))
        self.value = outer.sum(np.where(weights > 0, weights * parts.value, 0)) / outer.sum(weights)

    def design(self, whole: Sample, moments: Array | None = None) -> Design:
        """The design of the rows of all parts together."""
        moments = self._parts.sample.class_moments() if moments is None else moments
        return Design(whole, self._parts.statistic.fixes_classes, self._outer.sum(moments))

    def _adjustments(self, whole: Design, units: Array) -> tuple[Array, Array]:
        """By class and part, a factor on the rows' own contributions, and a contribution to be shared among them.

        Each part keeps its own correction for its size. A part with a single unit of some class has no variance of
        its own, so that unit contributes the part's distance from the mean.
        """
        parts, outer, shares = self._parts, self._outer, self._shares
        if parts.fit.basis is not None:  # it brings its own correction
            return np.array([shares] * 2), np.zeros((2, len(shares)))
        own = bessel(units)
        is_lone = np.isnan(own) & (units > 0)
        is_lone[1] &= ~is_lone[0]
        overall = np.broadcast_to(whole.corrections()[1], (2, len(outer)))
        factors = np.where(is_lone.any(axis=0), 0, shares * np.sqrt(own / outer.broadcast(overall)))
        distances = (parts.value - outer.broadcast(self.value))[..., None, :] * shares * is_lone
        return np.nan_to_num(factors), np.nan_to_num(distances)

    def contributions(self, whole: Design) -> Array:
        """In the rows of the parts."""
        sample = self._parts.sample
        units = Design(sample).sizes if sample.clusters is None else sample.cluster_moments()[0]
        factors, distances = self._adjustments(whole, units)
        per_weight = np.nan_to_num(distances / sample.class_moments()[0])

        def adjust(rows: Sample, own: Array, block: Block) -> None:
            positive, part = rows.positive[block.rows], own[..., block.rows]
            part *= np.where(positive, *block.broadcast(factors))
            if per_weight.any():
                of_classes = np.moveaxis(block.broadcast(per_weight), -2, 0)
                part += np.where(positive, *of_classes) * rows.full_weights(block.rows)

        def adjusted(rows: Sample, own: Array) -> Array:
            own = np.nan_to_num(own, copy=False)
            parallel.each(partial(adjust, rows, own), list(rows.groups.blocks()))
            return own

        return sample.column(adjusted, self._parts.contributions())

    def squares(self, whole: Sample) -> tuple[Products, Design]:
        """A faster way to the squares of those contributions, for independent rows."""
        squares, own = self._parts.tallied_squares()
        design = self.design(whole, own.moments)
        factors, distances = self._adjustments(design, own.sizes)
        adjusted = np.nan_to_num(squares.of_units) * factors**2 + np.nan_to_num(distances**2 / own.sizes)
        return Products(self._outer.sum(adjusted)), design
