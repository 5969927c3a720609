"""Groups that share units, such as readers who rate the same cases.

The spread between such groups misses what they have in common, so their mean covariance is added to it. For readers
this is the method of Obuchowski and Rockette (Commun Stat Simul Comput 1995) with the degrees of freedom of Hillis
(Stat Med 2007).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.segments import Segments
from rocframe.inference.design import Design
from rocframe.inference.measured import Measured


@dataclass(frozen=True)
class SharedCovariance:
    matrix: Array
    """For each pair of models, the mean covariance between their figures in two different groups."""
    df: Array
    """The degrees of freedom that the shared units allow."""

    def of(self, own: int, other: int | None) -> Array:
        """The covariance of a model's figure, less that of any other."""
        matrix = self.matrix
        if other is None:
            return np.asarray(matrix[own, own])
        return np.asarray(matrix[own, own] + matrix[other, other] - 2 * matrix[own, other])

    def added_to(self, variance: Array, df: Array, covariance: Array) -> tuple[Array, Array]:
        """From the variance of a mean of independent groups and its degrees of freedom, to those of these groups."""
        total = variance + np.maximum(covariance, 0)
        return total, np.where(total > variance, np.minimum(df * (total / variance) ** 2, np.fmax(self.df, df)), df)


def shared_covariance(members: Sequence[Measured], weights: Array, outer: Segments) -> SharedCovariance:
    """For a mean with these `weights` over the groups that `outer` gathers. There is a `Measured` for each model."""
    sample, shares = members[0].sample, np.nan_to_num(weights / outer.broadcast(outer.sum(weights)))
    contributions = sample.column(
        lambda rows, *own: np.nan_to_num(own) * rows.groups.broadcast(shares),
        *(each.contributions() for each in members),
    )
    whole = Design(sample.merged(outer), members[0].statistic.fixes_classes and sample.follow_up is None)
    together = whole.covariance(whole.products(contributions))[0]
    apart = whole.covariance(Design(sample).products(contributions).mapped(outer.sum))[0]
    between = np.where(np.abs(together - apart) > 1e-10 * np.abs(apart), together - apart, 0)
    assert whole.df is not None
    return SharedCovariance(np.nan_to_num(between / (1 - outer.sum(shares**2))), whole.df)
