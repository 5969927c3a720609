"""How many people a validation study needs."""

import math
from typing import NamedTuple

import polars as pl

from rocframe.arguments import public
from rocframe.errors import RocError
from rocframe.inference.intervals import critical
from rocframe.metrics import sample_size as formulas
from rocframe.metrics import validation_size as criteria
from rocframe.options import as_list, check_fraction, check_numbers, check_positive, is_number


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


@public
def validation_size(
    prevalence: float,
    auc: float,
    *,
    linear_predictor: tuple[float, float] | None = None,
    oe_width: float = 0.2,
    slope_width: float = 0.2,
    auc_width: float = 0.1,
    threshold: float | None = None,
    sensitivity: float | None = None,
    specificity: float | None = None,
    net_benefit_width: float = 0.2,
    level: float = 0.95,
) -> pl.DataFrame:
    """The rows needed to validate a risk model, by each of Riley's (2021) criteria. Plan for the largest.

    The model is taken to be well calibrated. Each width is the full width of the interval that is wanted.

    Args:
        prevalence: The expected frequency of the outcome.
        auc: The expected AUC.
        linear_predictor: The mean and the standard deviation of the risks' logits, taken as normal. Without it they
            are normal in each class, as `prevalence` and `auc` imply.
        threshold: A threshold risk. It adds the criterion for net benefit divided by the prevalence.
        sensitivity: With `specificity`, what is expected at `threshold`. By default they follow from the risks.

    Returns:
        A polars frame with `criterion, n, n_pos`, for `oe_ratio, calibration_slope, auc` and any `net_benefit`.

    Examples:
        >>> rocframe.validation_size(0.018, 0.8, linear_predictor=(-5, 2.5), oe_width=1).rows()
        [('oe_ratio', 905, 17), ('calibration_slope', 4554, 82), ('auc', 4252, 77)]
    """
    check_fraction("level", level)
    check_numbers("prevalence", [prevalence], "a share between 0 and 1, such as 0.05", lambda share: 1e-9 <= share < 1)
    check_numbers("auc", [auc], "an AUC from 0.501 up to 1", lambda value: 0.501 <= value < 1)
    widths = {"oe": oe_width, "slope": slope_width, "auc": auc_width, "net_benefit": net_benefit_width}
    for name, width in widths.items():
        check_numbers(f"{name}_width", [width], "a width from 0.001 to 100", lambda value: 1e-3 <= value <= 100)
    z, risks = float(critical(level)), _risks(prevalence, auc, linear_predictor)
    sizes = {
        "oe_ratio": criteria.for_oe_ratio(prevalence, oe_width, z),
        "calibration_slope": criteria.for_slope(risks, slope_width, z),
        "auc": criteria.for_auc(auc, prevalence, auc_width, z),
    }
    if (sensitivity is None) != (specificity is None) or (threshold is None and sensitivity is not None):
        raise RocError("sensitivity= and specificity= are those at threshold=. Give all three, or leave those two out.")
    if threshold is not None:
        check_fraction("threshold", threshold)
        rates = risks.rates(threshold) if sensitivity is None or specificity is None else (sensitivity, specificity)
        for name, rate in zip(("sensitivity", "specificity"), rates, strict=True):
            check_numbers(name, [rate], "a rate from 0 to 1", lambda value: 0 <= value <= 1)
        sizes["net_benefit"] = criteria.for_net_benefit(rates, prevalence, threshold, net_benefit_width, z)
    if beyond := [name for name, size in sizes.items() if not size < 1e15]:
        raise RocError(f"No real study is large enough for the criterion {beyond[0]!r}. Accept a wider interval.")
    rows = list(map(math.ceil, sizes.values()))
    return pl.DataFrame(
        {"criterion": list(sizes), "n": rows, "n_pos": [math.ceil(round(n * prevalence, 9)) for n in rows]}
    )


def _risks(prevalence: float, auc: float, linear_predictor: tuple[float, float] | None) -> criteria.Risks:
    if linear_predictor is None:
        return criteria.Risks.of_auc(auc, prevalence)
    given = as_list(linear_predictor)
    if not (len(given) == 2 and all(map(is_number, given)) and abs(given[0]) <= 50 and 1e-3 <= given[1] <= 50):
        raise RocError(
            f"linear_predictor={linear_predictor!r} must be the mean and the standard deviation of the risks' logits, "
            "such as (-3, 1.2)."
        )
    return criteria.Risks.normal(*given)
