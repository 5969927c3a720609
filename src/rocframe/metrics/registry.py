"""The metrics by name. A new one reaches every verb, and the simulation of error rates, by being listed here."""

from collections.abc import Callable

from rocframe.inference.statistic import Metric
from rocframe.metrics import probability
from rocframe.metrics.auc import Auc, Gini
from rocframe.metrics.average_precision import AveragePrecision
from rocframe.metrics.concordance import Concordance
from rocframe.metrics.ks import Ks
from rocframe.metrics.partial_auc import PartialAuc
from rocframe.metrics.smooth import Ici
from rocframe.metrics.table_metrics import MEASURES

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

TAKE_LOGARITHMS = ("log_loss", "calibration_intercept", "calibration_slope", "ici")
"""Those that take the logit or the logarithm of a risk."""

OVER_TIME: dict[str, Metric] = {"concordance": Concordance(is_uno=False)}
"""The metrics of times to an event. Each is the AUC where there are no times."""

OVER_RANGE: dict[str, Callable[[float, float, bool], Metric]] = {"partial_auc": PartialAuc}
"""The metrics over a range of false positive rates, or of true positive rates."""

AT_THRESHOLD = (*MEASURES, "net_benefit")
"""The metrics that need an operating point."""

SYNONYMS = {"recall": "sensitivity", "tpr": "sensitivity", "precision": "ppv"}

NAMES = (*SUMMARY, *OVER_TIME, *OVER_RANGE, *AT_THRESHOLD)
