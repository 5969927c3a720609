"""The metrics that can be asked for by name. A new one reaches every verb by being listed here."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rocframe.errors import RocError, listed
from rocframe.frames.cohort import Cohort
from rocframe.frames.scores import Score
from rocframe.inference.metric import Metric
from rocframe.metrics import probability
from rocframe.metrics.auc import Auc, Gini
from rocframe.metrics.average_precision import AveragePrecision
from rocframe.metrics.cutoffs import Ks
from rocframe.metrics.partial_auc import PartialAuc
from rocframe.metrics.smooth import Ici
from rocframe.metrics.table_metrics import NetBenefitAt, Proportion
from rocframe.options import Inference, Range, check_choice, check_numbers, for_each_score, refuse, values_of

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
_AT_THRESHOLD = ("sensitivity", "specificity", "ppv", "npv", "net_benefit")


def partial_auc(fpr: Range | None, tpr: Range | None) -> PartialAuc:
    if fpr is not None and tpr is not None:
        raise RocError("A partial AUC is over a range of fpr= or of tpr=. Give one of them.")
    name, given = ("tpr", tpr) if tpr is not None else ("fpr", (0, 0.1) if fpr is None else fpr)
    ends = check_numbers(name, given, "two rates from 0 to 1", lambda rate: 0 <= rate <= 1)
    if len(ends) != 2 or ends[0] > ends[1]:
        raise RocError(f"{name}={given!r} must be a range, with the lower end first, such as (0.8, 1).")
    return PartialAuc(ends[0], ends[1], of_tpr=tpr is not None)


@dataclass(frozen=True)
class MetricChoice:
    name: str
    fpr: Range | None
    tpr: Range | None
    threshold: float | Mapping[Any, float] | None

    def check(self, inference: Inference) -> None:
        name = self.name
        check_choice("metric", name, (*SUMMARY, "partial_auc", *_AT_THRESHOLD))
        refuse(name in SUMMARY and not SUMMARY[name].has_influence, "no influence", name)
        refuse(inference.ci == "delong" and name != "auc", "delong", name)
        if name == "partial_auc":
            partial_auc(self.fpr, self.tpr)
        elif self.fpr is not None or self.tpr is not None:
            raise RocError(f"fpr= and tpr= belong to metric='partial_auc', not to {name!r}. Leave them out.")
        if name not in _AT_THRESHOLD:
            if self.threshold is not None:
                raise RocError(
                    f"metric={name!r} has no threshold. Leave threshold= out, or use one of {listed(_AT_THRESHOLD)}."
                )
            return
        is_risk = name == "net_benefit"
        for each in values_of(self.threshold):
            wanted = f"one {'risk from 0 up to 1' if is_risk else 'number'} for metric={name!r}"
            check_numbers("threshold", [each], wanted, lambda value: not is_risk or 0 <= value < 1)

    def for_scores(self, cohort: Cohort) -> dict[str, Metric]:
        """By score column, once the columns are known to suit the metric."""
        if self.name == "net_benefit" or (self.name in SUMMARY and SUMMARY[self.name].needs_probabilities):
            cohort.require_probabilities(self.name)
        names = [score.name for score in cohort.scores]
        if self.threshold is None:
            return dict.fromkeys(names, SUMMARY.get(self.name) or partial_auc(self.fpr, self.tpr))
        thresholds = for_each_score("threshold", self.threshold, names, None)
        return {score.name: self._at(score, each) for score, each in zip(cohort.scores, thresholds, strict=True)}

    def _at(self, score: Score, threshold: float) -> Metric:
        cut = score.cuts([threshold])
        return NetBenefitAt(cut, threshold) if self.name == "net_benefit" else Proportion(self.name, cut)
