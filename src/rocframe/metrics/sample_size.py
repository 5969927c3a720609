"""Planning a study of one AUC, by the binormal variance of Obuchowski, Lieber and Wians (Clin Chem 2004)."""

import math
from statistics import NormalDist

_NORMAL = NormalDist()


def deviation(auc: float, negatives_per_positive: float) -> float:
    """The AUC's standard deviation times the root of the number of positives. The constants are the paper's."""
    a = 1.414 * _NORMAL.inv_cdf(auc)
    return math.sqrt(0.0099 * math.exp(-(a**2) / 2) * (5 * a**2 + 8 + (a**2 + 8) / negatives_per_positive))


def _critical_distance(negatives_per_positive: float, alpha: float) -> float:
    return _NORMAL.inv_cdf(1 - alpha / 2) * deviation(0.5, negatives_per_positive)


def positives_for_power(auc: float, power: float, negatives_per_positive: float, alpha: float) -> float:
    distance = _critical_distance(negatives_per_positive, alpha)
    return ((distance + _NORMAL.inv_cdf(power) * deviation(auc, negatives_per_positive)) / (auc - 0.5)) ** 2


def positives_for_width(auc: float, width: float, negatives_per_positive: float, alpha: float) -> float:
    return (2 * _NORMAL.inv_cdf(1 - alpha / 2) * deviation(auc, negatives_per_positive) / width) ** 2


def power(auc: float, n_pos: float, n_neg: float, alpha: float) -> float:
    distance = math.sqrt(n_pos) * abs(auc - 0.5) - _critical_distance(n_neg / n_pos, alpha)
    return _NORMAL.cdf(distance / deviation(auc, n_neg / n_pos))
