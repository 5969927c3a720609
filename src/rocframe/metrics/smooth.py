"""The smooth calibration curve: logistic regression on a restricted cubic spline of the risk's logit.

The knots are at the 5th, 35th, 65th and 95th percentiles (Harrell, Regression Modeling Strategies, 2.4).
"""

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.sample import Sample
from rocframe.core.tally import Tallies, Tally
from rocframe.inference import links
from rocframe.inference.design import Design
from rocframe.inference.estimate import Estimate
from rocframe.inference.limits import Transformed, Wald
from rocframe.inference.measured import Measured
from rocframe.inference.statistic import Fit, Statistic
from rocframe.metrics import binning, logistic
from rocframe.metrics.probability import ProbabilityMetric, mean_loss, risks

_KNOTS = (0.05, 0.35, 0.65, 0.95)
_NEAR_CERTAIN = 1e-6
_RIDGE = 1e-7
"""Far too weak to move an ordinary fit. It settles those with separation or few distinct risks."""


def safe_logit(risk: Array) -> Array:
    return links.logit(np.clip(risk, _NEAR_CERTAIN, 1 - _NEAR_CERTAIN))


def _basis(risk: Array, knots: Array) -> Array:
    x = safe_logit(risk)
    basis, cubes = np.empty((4, *x.shape)), []
    for knot in knots:
        beyond = np.maximum(x - knot, 0)
        cubes.append(np.multiply(beyond * beyond, beyond, out=beyond))
    scale = np.where(knots[3] - knots[2] > 1e-6, 1 / (knots[3] - knots[0]), 0)
    for cube, knot in zip(cubes[:3], knots, strict=False):
        cube -= cubes[3]
        cube *= scale / np.maximum(knots[3] - knot, 1e-9)
    basis[0], basis[1], basis[2], basis[3] = 1, x, cubes[0] - cubes[2], cubes[1] - cubes[2]
    return basis


class Spline:
    def __init__(self, tallies: Tallies) -> None:
        self._tallies = tallies
        self._knots = knots = safe_logit(binning.quantiles(tallies, _KNOTS))
        self._regression = logistic.regress(
            tallies,
            lambda tally: (_basis(risks(tally), tally.broadcast(knots)), 0),
            np.array([[0.0], [1.0], [0.0], [0.0]]),
            tallies.has_both,
            _RIDGE,
        )
        self.is_fitted = ~np.isnan(self._regression.fit.estimate[0])

    def at_entries(self, tally: Tally) -> Array:
        basis = _basis(risks(tally), tally.broadcast(self._knots))
        return links.expit((basis * tally.broadcast(self._regression.fit.estimate)).sum(axis=0))

    def logits(self, grid: Array) -> Array:
        """At risks given by point and group."""
        return np.asarray((_basis(grid, self._knots) * self._regression.fit.estimate[:, None]).sum(axis=0))

    def variances(self, grid: Array, measured: Measured) -> tuple[Array, Design]:
        """Of the logits: from influence values or from the model, whichever is larger.

        The former shrink near separation.
        """
        basis, regression = _basis(grid, self._knots), self._regression
        robust, design = measured.covariance_of(regression.fit)
        typical_weight = self._tallies.totals.sum(axis=0) / design.sizes.sum(axis=0)
        covariances = (robust, regression.inverse_information * typical_weight)
        return np.maximum(*(np.einsum("ipg,ijg,jpg->pg", basis, each, basis) for each in covariances)), design


class SplineAt(Statistic):
    """The curve at risks that are given by point and group."""

    link = links.LOGIT

    def __init__(self, grid: Array) -> None:
        self._grid = grid

    def for_group(self, group: slice) -> Statistic:
        return SplineAt(self._grid[:, group])

    def traces_rows(self, sample: Sample) -> bool:
        return False

    def suits_any_groups(self) -> bool:
        return True

    def _grid_of(self, tallies: Tallies) -> Array:
        """Replicates and stacked data sets repeat the groups."""
        return np.tile(self._grid, tallies.n_groups // max(self._grid.shape[1], 1))

    def fit(self, tallies: Tallies) -> Fit:
        spline = Spline(tallies)
        return Fit(links.expit(spline.logits(self._grid_of(tallies))), None, workings=spline)

    def estimate(self, measured: Measured) -> Estimate:
        spline, grid = measured.fit.workings, self._grid_of(measured.tallies)
        variance, design = spline.variances(grid, measured)
        limits = Transformed(measured.value, Wald(spline.logits(grid), variance), self.link)
        return Estimate(limits, variance * self.link.slope(measured.value) ** 2, design.df)


class Ici(ProbabilityMetric):
    """The integrated calibration index (Austin and Steyerberg 2019): the mean distance to the smooth curve."""

    sense = -1
    bounds = (0, 1)
    has_closed_form = is_smooth = False

    def fit(self, tallies: Tallies) -> Fit:
        spline = Spline(tallies)

        def distance(tally: Tally) -> tuple[Array, Array]:
            gap = np.abs(spline.at_entries(tally) - risks(tally))
            return gap, gap

        return Fit(np.where(spline.is_fitted, mean_loss(tallies, distance).estimate, np.nan), None)
