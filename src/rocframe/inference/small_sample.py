"""Every tuned constant and rule for small samples.

Each was chosen on the grids of `benchmarks/studies.py`. `tests/test_small_sample.py` switches each one off, on data
of another kind, and shows what then goes wrong.
"""

import numpy as np

from rocframe.core.arrays import Array

LITTLE_DATA = 5
"""With fewer events of the rarer kind, a logit interval covers too seldom and is widened to a score interval."""

AMPLE_DATA = 10
"""With this many events of the rarer kind, a difference can be taken as normal, and limits need not be exact."""

POISSON_BOUND_BELOW = 2.5
"""Wilson's limit is too bold for fewer successes than this (Brown, Cai and DasGupta 2001)."""

FEW_TO_RESAMPLE = 30
"""With fewer rows in a class, or fewer clusters, a bootstrap interval covers too seldom."""

WEIGHT_TREND_Z = 3
"""Weights depend on the score if their trend is this many standard errors. Ordinary weights seldom get so far."""

AMPLE_BIN = 30
"""Where a bin expects fewer rows, the stability index has a heavier tail than its chi-square reference."""

CONDITION_PENALTY = 12
"""What a further condition must add to a slice's squared z. The best of a few thousand idle ones adds about this."""


def ks_optimism(inverse_size: Array) -> Array:
    """By how much the best threshold flatters KS, given 1/m + 1/n. It falls with the size's 2/3 power."""
    return np.asarray(0.4 * inverse_size ** (2 / 3))


NEGATIVES_AT_TOP = 0.5
"""Between two negatives, the false positive rate is on average that of so many rows more than have been seen."""

ROWS_AT_THRESHOLD = 0.5
"""Two models can flag the same few deciding rows, and still differ in their thresholds. Each counts this much more."""


def rarer_class_df(units: Array) -> Array:
    """The degrees of freedom of a t reference, from each class's effective number of clusters or rows."""
    return np.asarray(np.fmax(1, np.fmin(units[0], units[1]) - 1))


def sizes_of_one_auc(sizes: Array) -> Array:
    """In Newcombe's variance the smaller class stands for both, since a model may miss some rare positives outright."""
    return np.array([np.minimum(sizes[0], sizes[1])] * 2)


def correlation_factor(trials: Array) -> Array:
    """Two proportions of a few trials often agree on every one, which overstates their correlation."""
    return np.asarray(trials / (trials + 1))


def capped_trials(observed: Array, cap: Array) -> Array:
    """A cell with few rows can miss the heavy weights, and its variance then suggests too many trials."""
    return np.asarray(np.minimum(observed, cap))


def slope_df_factor(evenness: Array | float, has_clusters: bool) -> Array:
    """The calibration slope's influence values have heavy tails, so its variance keeps only this share of its df.

    Unequal weights make the tails heavier, and summing by cluster makes them lighter. `evenness` is the effective
    sample size over the number of rows.
    """
    return np.asarray((0.6 if has_clusters else 0.4) * np.fmax(np.power(evenness, 3), 0.5))


def has_too_many_sites(events: Array, sites: Array) -> Array:
    """Where weighting sites by their own variances would bias their mean by a good part of its standard error."""
    return np.asarray(events < sites**2)
