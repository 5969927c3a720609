"""Turning any score into a probability, by Platt scaling or isotonic regression."""

from collections.abc import Callable

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.ranking import Ranking
from rocframe.core.sample import Sample
from rocframe.core.tally import Tally
from rocframe.inference import links
from rocframe.inference.cross_fitting import Calibrator
from rocframe.metrics import binning, isotonic, logistic

_REACH = 1e4
"""How many units from the centre a score may lie in one fit. Newton's method stalls on those much further out."""


def platt(transform: Callable[[Array], Array], sample: Sample) -> Calibrator:
    """Logistic regression on a monotone `transform` of the scores.

    Scores far from where the classes overlap are clipped, which changes nothing if their risks are 0 or 1 anyway and
    their outcomes agree. Otherwise the fit is repeated on a coarser scale.
    """
    ranking = Ranking(sample)
    lowest, highest = logistic.class_extremes(ranking)
    overlap, both = (lowest < highest[::-1]).all(axis=0), ranking.has_both
    lowest, highest = np.sort([transform(lowest), transform(highest)], axis=0)
    centre, low, high = transform(binning.quantiles(ranking, (0.5, 0.1, 0.9)))
    scale = np.abs(np.where(high != low, high - low, highest.max(axis=0) - lowest.min(axis=0)))
    scale = np.where(overlap, np.minimum(scale, (highest - lowest[::-1]).min(axis=0)), scale)
    scale = np.where(scale > 0, scale, 1)
    centre = np.where(overlap, np.clip(centre, lowest.max(axis=0), highest.min(axis=0)), centre)

    def predictors(tally: Tally) -> tuple[Array, float]:
        x = ((transform(tally.scores) - tally.broadcast(centre)) / tally.broadcast(scale)).clip(-_REACH, _REACH)
        return np.array([np.ones_like(x), x]), 0

    # Without overlap the likelihood has no maximum. A ridge worth a fraction of a row then keeps the risks off 0 and 1.
    ridge = np.where(overlap, 0, 0.01 / sample.class_rows().sum(axis=0))
    coefficients, is_open = np.full((2, len(both)), np.nan), both
    while is_open.any():
        fitted = logistic.regress(ranking, predictors, np.zeros((2, 1)), is_open, ridge, of_risks=False).fit.estimate
        intercept, slope = coefficients = np.where(is_open, fitted, coefficients)
        above, below = highest - centre > _REACH * scale, centre - lowest > _REACH * scale
        disagrees = np.where(slope > 0, above[1] | below[0], above[0] | below[1])
        is_certain = np.abs(slope) * _REACH > 40 + np.abs(intercept)
        is_open = is_open & (above | below).any(axis=0) & (disagrees | ~is_certain)
        scale = np.where(is_open, 100 * scale, scale)
    intercept, slope = coefficients
    return lambda scores, owners: links.expit(
        intercept[owners] + (slope / scale)[owners] * (transform(scores) - centre[owners])
    )


def monotone(sample: Sample) -> Calibrator:
    ranking = Ranking(sample)
    blocks = isotonic.blocks(ranking)
    margin = np.where(ranking.has_both, 0.5 / sample.class_rows().sum(axis=0), np.nan)
    return lambda scores, owners: np.clip(blocks.predict(scores, owners), margin[owners], 1 - margin[owners])
