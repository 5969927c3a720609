"""From a verb's `metric=` and its settings to the metric of each score."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rocframe.engines.interface import Cohort
from rocframe.errors import RocError, listed
from rocframe.inference.statistic import Metric
from rocframe.metrics.registry import AT_THRESHOLD, NAMES, OVER_RANGE, SUMMARY, Threshold
from rocframe.options import Inference, Range, check_choice, check_numbers, for_each_score, refuse, values_of


def rate_range(fpr: Range | None, tpr: Range | None) -> tuple[float, float, bool]:
    """The two ends of a range, and whether it is one of true positive rates."""
    if fpr is not None and tpr is not None:
        raise RocError("A partial AUC is over a range of fpr= or of tpr=. Give one of them.")
    name, given = ("tpr", tpr) if tpr is not None else ("fpr", (0, 0.1) if fpr is None else fpr)
    ends = check_numbers(name, given, "two rates from 0 to 1", lambda rate: 0 <= rate <= 1)
    if len(ends) != 2 or ends[0] > ends[1]:
        raise RocError(f"{name}={given!r} must be a range, with the lower end first, such as (0.8, 1).")
    return ends[0], ends[1], tpr is not None


@dataclass(frozen=True)
class MetricChoice:
    name: str
    fpr: Range | None
    tpr: Range | None
    threshold: float | Mapping[Any, float] | None

    def check(self, inference: Inference) -> None:
        name = self.name
        check_choice("metric", name, NAMES)
        refuse(name in SUMMARY and not SUMMARY[name].has_closed_form, "no influence", name)
        refuse(inference.ci == "delong" and name != "auc", "delong", name)
        if name in OVER_RANGE:
            rate_range(self.fpr, self.tpr)
        elif self.fpr is not None or self.tpr is not None:
            raise RocError(f"fpr= and tpr= belong to metric='partial_auc', not to {name!r}. Leave them out.")
        if name not in AT_THRESHOLD:
            if self.threshold is not None:
                raise RocError(
                    f"metric={name!r} has no threshold. Leave threshold= out, or use one of {listed(AT_THRESHOLD)}."
                )
            return
        is_risk = name == "net_benefit"
        for each in values_of(self.threshold):
            wanted = f"one {'risk from 0 up to 1' if is_risk else 'number'} for metric={name!r}"
            check_numbers("threshold", [each], wanted, lambda value: not is_risk or 0 <= value < 1)

    def for_scores(self, cohort: Cohort) -> dict[str, Metric]:
        """By score column, once the columns are known to suit the metric."""
        names, is_censored = [score.name for score in cohort.scores], bool(cohort.inputs["time"])
        if self.name == "net_benefit" or (self.name in SUMMARY and SUMMARY[self.name].needs_probabilities):
            cohort.require_probabilities(self.name)
        if self.threshold is None:
            return dict.fromkeys(
                names, SUMMARY.get(self.name) or OVER_RANGE[self.name](*rate_range(self.fpr, self.tpr))
            )
        thresholds = for_each_score("threshold", self.threshold, names, None)
        return {
            score.name: AT_THRESHOLD[self.name](Threshold(each, score.cuts([each]), is_censored))
            for score, each in zip(cohort.scores, thresholds, strict=True)
        }
