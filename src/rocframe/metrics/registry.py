"""The metrics by name. A new one reaches every verb, and the simulation of error rates, by being listed here."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from rocframe.inference.statistic import Metric
from rocframe.metrics import probability
from rocframe.metrics.auc import Auc, Gini
from rocframe.metrics.average_precision import AveragePrecision
from rocframe.metrics.confusion import Cuts
from rocframe.metrics.ks import Ks
from rocframe.metrics.net_benefit import NetBenefitAt
from rocframe.metrics.partial_auc import PartialAuc
from rocframe.metrics.smooth import Ici
from rocframe.metrics.table_metrics import Proportion


@dataclass(frozen=True)
class Threshold:
    value: float
    cut: Cuts
    """The value in the score's own type and direction."""
    is_censored: bool


def _proportion(name: str, threshold: Threshold) -> Metric:
    return Proportion(name, threshold.cut)


SUMMARY: dict[str, Metric] = {
    "auc": Auc(),
    "gini": Gini(),
    "ks": Ks(),
    "average_precision": AveragePrecision(),
    "brier": probability.Brier(),
    "scaled_brier": probability.ScaledBrier(),
    "log_loss": probability.LogLoss(),
    "calibration_intercept": probability.CalibrationIntercept(),
    "calibration_slope": probability.CalibrationSlope(),
    "oe_ratio": probability.ObservedToExpected(),
    "ici": Ici(),
}
"""The metrics that need no setting."""

OVER_RANGE: dict[str, Callable[[float, float, bool], Metric]] = {"partial_auc": PartialAuc}
"""The metrics over a range of false positive rates, or of true positive rates."""

AT_THRESHOLD: dict[str, Callable[[Threshold], Metric]] = {
    **{name: partial(_proportion, name) for name in ("sensitivity", "specificity", "ppv", "npv")},
    "net_benefit": lambda at: NetBenefitAt(at.cut, at.value, at.is_censored),
}

NAMES = (*SUMMARY, *OVER_RANGE, *AT_THRESHOLD)
