"""How many people a validation study needs."""

import math
from typing import NamedTuple

from rocframe.arguments import public
from rocframe.errors import RocError
from rocframe.metrics import sample_size as formulas
from rocframe.options import check_fraction, check_positive


class SampleSize(NamedTuple):
    n_pos: int
    n_neg: int


@public
def sample_size(
    auc: float,
    power: float | None = None,
    *,
    ci_width: float | None = None,
    negatives_per_positive: float = 1,
    alpha: float = 0.05,
) -> SampleSize:
    """The positives and negatives needed, each rounded up, if the true AUC is `auc`.

    Args:
        power: The wanted chance that a two-sided test at `alpha` tells the AUC from 0.5.
        ci_width: Instead of `power`, the wanted full width of the `1 - alpha` interval.

    Examples:
        >>> rocframe.sample_size(0.7, power=0.8)
        SampleSize(n_pos=31, n_neg=31)
    """
    check_fraction("auc", auc)
    check_fraction("alpha", alpha)
    check_positive("negatives_per_positive", negatives_per_positive)
    if power is not None and ci_width is None:
        check_fraction("power", power)
        if auc == 0.5 or power <= alpha:
            raise RocError("No sample size tells an AUC of 0.5 from chance, or has less power than alpha. Raise them.")
        positives = formulas.positives_for_power(auc, power, negatives_per_positive, alpha)
    elif ci_width is not None and power is None:
        check_fraction("ci_width", ci_width)
        positives = formulas.positives_for_width(auc, ci_width, negatives_per_positive, alpha)
    else:
        raise RocError("Give either power= or ci_width=.")
    return SampleSize(math.ceil(positives), math.ceil(positives * negatives_per_positive))


@public
def power(auc: float, n_pos: float, n_neg: float, alpha: float = 0.05) -> float:
    """The chance that a two-sided test at `alpha` tells a true AUC of `auc` from 0.5.

    Examples:
        >>> round(rocframe.power(0.7, n_pos=30, n_neg=60), 3)
        0.894
    """
    check_fraction("auc", auc)
    check_fraction("alpha", alpha)
    check_positive("n_pos", n_pos)
    check_positive("n_neg", n_neg)
    return formulas.power(auc, n_pos, n_neg, alpha)
