"""From a verb's `metric=` and its settings to the metric of each score."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias, cast, get_args

import numpy as np

from rocframe.core.text import Text
from rocframe.engines.interface import Cohort
from rocframe.errors import RocError, listed
from rocframe.frames.model import Model
from rocframe.frames.result import Result, ResultColumn
from rocframe.frames.scores import Score
from rocframe.inference.infer import Contrast, Quantity
from rocframe.inference.levels import Factor, Levels
from rocframe.inference.ratio import DIFFERENCE, Scale
from rocframe.inference.statistic import Metric
from rocframe.metrics.clipping import Clipped
from rocframe.metrics.estimated_threshold import MeasuresAtPoint, MetricAtPoint
from rocframe.metrics.levels_at_point import LevelsAtPoint
from rocframe.metrics.net_benefit import NetBenefitAt
from rocframe.metrics.operating_point import RATES, OperatingPoint
from rocframe.metrics.prevalence import AtPrevalence
from rocframe.metrics.registry import AT_THRESHOLD, NAMES, OVER_RANGE, OVER_TIME, SUMMARY, SYNONYMS, TAKE_LOGARITHMS
from rocframe.metrics.table_metrics import MEASURES, PROPORTIONS, TableMeasures, TableMetric
from rocframe.metrics.user_function import UserFunction, name_of, takes_weights
from rocframe.options import (
    Arguments,
    Controls,
    Data,
    Inference,
    Range,
    Timing,
    as_list,
    check_choice,
    check_how_many,
    check_numbers,
    refuse,
    values_of,
)
from rocframe.verbs import operating_points
from rocframe.verbs.driver import Work
from rocframe.verbs.job import Job
from rocframe.verbs.operating_points import Threshold, is_several
from rocframe.verbs.prevalences import Prevalences

OneMetric: TypeAlias = str | Callable[..., float]
AnyCi: TypeAlias = Literal["auto", "bootstrap", "bca", "delong", "exact"] | None
Comparison: TypeAlias = Literal["difference", "ratio"]
Metrics: TypeAlias = OneMetric | Iterable[OneMetric]


def rate_range(fpr: Range | None, tpr: Range | None) -> tuple[float, float, bool]:
    """The two ends of a range, and whether it is one of true positive rates."""
    if fpr is not None and tpr is not None:
        raise RocError("A partial AUC is over a range of fpr= or of tpr=. Give one of them.")
    name, given = ("tpr", tpr) if tpr is not None else ("fpr", (0, 0.1) if fpr is None else fpr)
    ends = check_numbers(name, given, "two rates from 0 to 1", lambda rate: 0 <= rate <= 1)
    if len(ends) != 2 or ends[0] > ends[1]:
        raise RocError(f"{name}={given!r} must be a range, with the lower end first, such as (0.8, 1).")
    return ends[0], ends[1], tpr is not None


def inference_of(arguments: Arguments) -> Inference:
    """Exact limits are closed forms of a metric's own, so to the inference they are `"auto"`."""
    check_choice("ci", arguments["ci"], ("auto", None, "bootstrap", "bca", "delong", "exact"))
    return Inference.of({**arguments, "ci": "auto"} if arguments["ci"] == "exact" else arguments)


def data_of(arguments: Arguments, argument: str = "metric") -> Data:
    """A concordance needs no horizon. Without one, it counts all the events."""
    given = arguments.get
    if given("time") is None or given("horizon") is not None or as_list(given(argument)) != list(OVER_TIME):
        return Data.of(arguments)
    check_choice("controls", given("controls"), get_args(Controls))
    timing = Timing(given("time"), np.inf, given("censored"), arguments["controls"], needs_follow_up=False)
    return Data.of({**arguments, "timing": timing})


def as_asked(data: Data, work: Work) -> Work:
    """The result has no `horizon` where `data_of` made one up."""

    def run(job: Job) -> Result:
        result = work(job)
        if data.timing is not None and not data.timing.needs_follow_up:
            del result.columns["horizon"]
        return result

    return run


def check_clip(clip: float | None, choices: Sequence[MetricChoice] = ()) -> None:
    if clip is None:
        return
    check_numbers("clip", [clip], "one risk from 1e-16 up to 0.5, such as 0.001", lambda risk: 1e-16 <= risk < 0.5)
    if choices and not any(each.known_as in TAKE_LOGARITHMS for each in choices):
        raise RocError(
            f"clip= is for the metrics that take a risk's logit or logarithm: {listed(TAKE_LOGARITHMS)}. Leave it out."
        )


def listed_metrics(argument: str, given: Metrics, known: Sequence[str]) -> list[OneMetric]:
    """Names and functions, without repeats."""
    metrics = as_list(given)
    check_how_many(f"metrics in {argument}=", len(metrics))
    for each in metrics or [[]]:
        if not callable(each):
            check_choice(argument, each, known)
    metrics = [each for place, each in enumerate(metrics) if each not in metrics[:place]]
    names = [name_of(each) if callable(each) else each for each in metrics]
    if shared := {name for name in names if names.count(name) > 1}:
        raise RocError(f"{argument}= has two metrics named {listed(shared)}. Give each function its own __name__.")
    return metrics


@dataclass(frozen=True)
class MetricChoice:
    """One metric with one value of each setting that it uses."""

    metric: OneMetric
    fpr: Any = None
    tpr: Any = None
    threshold: Threshold = None
    top: float | None = None
    prevalence: float | None = None
    clip: float | None = None
    exact: bool = False
    shown: tuple[str, ...] = ()
    """The settings that have a column in the result, since they may differ between its rows."""

    @staticmethod
    def each(arguments: Arguments, data: Data, metrics: Sequence[OneMetric] | None = None) -> list[MetricChoice]:
        """Every metric that a verb's arguments ask for, at each of its operating points and prevalences."""
        metrics = metrics or listed_metrics("metric", arguments["metric"], (*NAMES, *SYNONYMS))
        given, is_exact = arguments.get, arguments.get("ci") == "exact"
        plain = [MetricChoice(each, clip=given("clip"), exact=is_exact) for each in metrics]
        ways = {name: given(name) for name in ("threshold", *RATES) if given(name) is not None}
        ranged = any(each.known_as in OVER_RANGE for each in plain)
        ranges: dict[str, Any] = {
            name: ways.pop(name)
            for name in ("fpr", "tpr")
            if ranged and name in ways and (is_several(ways[name]) or len(plain) == 1)
        }
        operating_points.check_one_point(**ways)
        points = [{name: value} for name in ways for value in _points(name, ways[name])] or [{}]
        if ways and not any(each.known_as in AT_THRESHOLD for each in plain):
            raise RocError(
                f"metric={listed(each.name for each in plain)} has no threshold. Leave {next(iter(ways))}= out, or use "
                f"one of {listed(AT_THRESHOLD, 20)}."
            )
        check_clip(given("clip"), plain)
        prevalences = Prevalences.of(given("prevalence"), data)
        shown = ("prevalence",) * prevalences.is_shown + tuple(
            name for name in ways if name != "threshold" or is_several(ways[name])
        )

        def settings(choice: MetricChoice) -> list[dict[str, Any]]:
            return points if choice.known_as in AT_THRESHOLD else [ranges if choice.known_as in OVER_RANGE else {}]

        count = sum(len(settings(choice)) for choice in plain) * len(prevalences.values)
        check_how_many("combinations of a metric, an operating point and a prevalence", count)
        return [
            replace(choice, prevalence=prevalence, shown=shown, **own)
            for prevalence in prevalences.values
            for choice in plain
            for own in settings(choice)
        ]

    @property
    def name(self) -> str:
        return self.metric if isinstance(self.metric, str) else name_of(self.metric)

    @property
    def known_as(self) -> str | None:
        """Its name in the registry, unless it is a function."""
        return SYNONYMS.get(self.metric, self.metric) if isinstance(self.metric, str) else None

    @property
    def point(self) -> OperatingPoint | None:
        """The operating point, where its threshold is to be found from the data."""
        for kind in RATES if self.known_as in AT_THRESHOLD else ():
            if (target := getattr(self, kind)) is not None:
                return OperatingPoint(kind, target, self.prevalence)
        return None

    @property
    def has_closed_form(self) -> bool:
        return self.known_as is not None and SUMMARY.get(self.known_as, Metric).has_closed_form

    @property
    def needs_probabilities(self) -> bool:
        return self.known_as == "net_benefit" or SUMMARY.get(self.known_as or "", Metric).needs_probabilities

    def check(self, inference: Inference, needs_variance: bool = True) -> None:
        """`needs_variance` is false where an interval comes from the spread between groups."""
        name = self.known_as
        if name is not None:
            check_choice("metric", name, NAMES)
        if needs_variance and inference.is_analytic and not self.has_closed_form:
            raise RocError(
                f"The metric {self.name!r} has no influence values, and so no closed-form interval or test. "
                "Use ci='bootstrap' or ci=None."
            )
        refuse(inference.ci == "delong" and name != "auc", "delong", self.name)
        if name in OVER_RANGE:
            rate_range(self.fpr, self.tpr)
        if self.exact:
            operating_points.check_exact(
                self.point,
                self.prevalence is not None and name in MEASURES and not MEASURES[name].is_free_of_prevalence,
            )
            if name not in PROPORTIONS:
                raise RocError(
                    f"ci='exact' is a method for a proportion, not for {self.name}. Use ci='auto', or one of "
                    f"{listed(PROPORTIONS, 12)}."
                )
        if name == "net_benefit":
            if self.threshold is None:
                raise RocError("Net benefit is valued at a threshold risk. Pass that as threshold=.")
            for each in values_of(self.threshold):
                wanted = "one risk from 0 up to 1 for metric='net_benefit'"
                check_numbers("threshold", [each], wanted, lambda value: 0 <= value < 1)

    def for_scores(self, cohort: Cohort) -> dict[str, Metric]:
        """By score column, once the columns are known to suit the metric."""
        if self.exact:
            operating_points.check_independent_rows(cohort)
        if self.needs_probabilities:
            cohort.require_probabilities(self.name)
        if self.known_as not in AT_THRESHOLD or self.point:
            return {score.name: self.for_score(score, cohort) for score in cohort.scores}
        thresholds = operating_points.of_each_score(self.threshold, cohort, f"metric={self.name!r}")
        return {
            score.name: replace(self, threshold=thresholds[score.name]).for_score(score, cohort)
            for score in cohort.scores
        }

    def for_score(self, score: Score, cohort: Cohort) -> Metric:
        name, is_censored = self.known_as or "", bool(cohort.inputs["time"])
        if point := self.point:
            operating_points.check_design(point, cohort)
            return MetricAtPoint(MeasuresAtPoint([name], point))
        if name in MEASURES:
            return TableMetric(TableMeasures([name], score.cuts([self.threshold]), self.prevalence, exact=self.exact))
        if name == "net_benefit":
            return NetBenefitAt(score.cuts([self.threshold]), self.threshold, is_censored, self.prevalence)
        if name in OVER_RANGE:
            return OVER_RANGE[name](*rate_range(self.fpr, self.tpr))
        if name in OVER_TIME:
            return OVER_TIME[name] if is_censored else SUMMARY["auc"]
        metric = SUMMARY[name] if isinstance(self.metric, str) else self._function(self.metric, score, cohort)
        metric = Clipped(metric, self.clip) if self.clip and name in TAKE_LOGARITHMS else metric
        return metric if self.prevalence is None or metric.fixes_classes else AtPrevalence(metric, self.prevalence)

    def _function(self, function: Callable[..., float], score: Score, cohort: Cohort) -> Metric:
        if (cohort.inputs["weights"] or cohort.inputs["time"] or self.prevalence) and not takes_weights(function):
            raise RocError(
                f"Under weights=, time= or prevalence= the rows have weights, but the metric function {self.name!r} "
                "takes none. Give it the argument sample_weight."
            )
        return UserFunction(function, score.lower)

    def in_levels(self, metric: Metric, factors: Sequence[Factor], scale: Scale = DIFFERENCE) -> Contrast:
        """The contrast of some variables' levels, for which a threshold is found on all the rows."""
        return (
            LevelsAtPoint(cast(MetricAtPoint, metric), factors, scale) if self.point else Levels(metric, factors, scale)
        )

    @property
    def shows_found(self) -> bool:
        """Whether the result has the thresholds that were found, and their counts."""
        return any(name in RATES for name in self.shown)

    def found(self, model: Model) -> ResultColumn:
        """Each group's threshold, which is null if this metric has none."""
        if point := self.point:
            return operating_points.found_columns(model, [point])[0]
        return model.no_thresholds(len(model.n_missing))

    def cells(self, figure: Quantity, model: Model, cohort: Cohort) -> dict[str, ResultColumn]:
        cells = figure.details[:, 0] if self.point else np.full((4, len(figure.value)), np.nan)
        return operating_points.cell_columns(cells, model, cohort)

    def columns(
        self, model: Model, size: int, found: Mapping[str, ResultColumn] | None = None
    ) -> dict[str, ResultColumn]:
        """The settings that tell this choice's rows from the others', and then `metric`."""
        return {**dict(self._columns(model, size)), **(found or {}), "metric": Text.constant(self.name, size)}

    def _columns(self, model: Model, size: int) -> Iterator[tuple[str, ResultColumn]]:
        for name in self.shown:
            value = getattr(self, name)
            if name == "threshold":
                own = (
                    {str(key): each for key, each in value.items()}[model.score.name]
                    if isinstance(value, Mapping)
                    else value
                )
                yield name, operating_points.given_column(model.score, [own], np.zeros(size, np.intp))
            else:
                is_unused = value is None or (name in RATES and self.point is None)
                yield f"at_{name}" if name in RATES else name, np.full(size, np.nan if is_unused else value, float)


def _points(name: Any, given: Any) -> list[Any]:
    if name != "threshold":
        return operating_points.targets(name, given)
    if not isinstance(given, Mapping):
        return operating_points.thresholds(given)
    lists = list(map(operating_points.thresholds, given.values()))
    if len(set(map(len, lists))) > 1:
        raise RocError("threshold= has lists of different lengths. Give each score column as many as the others.")
    return [dict(zip(given, own, strict=True)) for own in zip(*lists, strict=True)] or [given]
