"""The rows of `metrics`: each measure of the two-by-two table at each operating point."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.text import Text
from rocframe.errors import RocError
from rocframe.frames.model import Model
from rocframe.frames.result import Result, ResultColumn, Rows, concatenate, take
from rocframe.inference.infer import Quantity
from rocframe.inference.statistic import Statistic
from rocframe.metrics.estimated_threshold import MeasuresAtPoint
from rocframe.metrics.operating_point import RATES, OperatingPoint
from rocframe.metrics.registry import SYNONYMS
from rocframe.metrics.table_metrics import MEASURES, USUAL, TableMeasures
from rocframe.metrics.value_recall import VALUE, ValueRecall, ValueRecallAtPoint
from rocframe.options import Arguments, Inference, as_list, check_choice, check_how_many, values_of
from rocframe.verbs import notes, operating_points
from rocframe.verbs.amounts import amounts
from rocframe.verbs.estimates import estimates
from rocframe.verbs.job import Job
from rocframe.verbs.operating_points import Threshold
from rocframe.verbs.prevalences import Prevalences

_VALUE_RECALL = "value_recall"


@dataclass(frozen=True)
class TablePlan:
    names: Sequence[str]
    """As the user gave them."""
    threshold: Threshold
    points: Sequence[OperatingPoint]
    exact: bool
    inference: Inference

    @staticmethod
    def of(arguments: Arguments, inference: Inference) -> TablePlan:
        ways = {name: arguments[name] for name in ("threshold", *RATES)}
        operating_points.check_one_point(**ways)
        points = [
            OperatingPoint(kind, target)
            for kind in RATES
            if ways[kind] is not None
            for target in operating_points.targets(kind, ways[kind])
        ]
        names = list(USUAL) if arguments["metrics"] is None else as_list(arguments["metrics"])
        for name in names or [[]]:
            if callable(name):
                raise RocError("A function takes scores, not a two-by-two table. Pass it to summary(metrics=).")
            check_choice("metrics", name, (*MEASURES, *SYNONYMS, _VALUE_RECALL))
        exact = arguments["ci"] == "exact"
        if exact:
            operating_points.check_exact(points[0] if points else None, False)
        if arguments["value"] is not None:
            names.append(_VALUE_RECALL)
            if exact or arguments["time"] is not None:
                raise RocError("Amounts have no exact limits, and none under time=. Pass value= without those.")
        elif _VALUE_RECALL in names:
            raise RocError("value_recall needs value=: the column of the positives' amounts.")
        return TablePlan(list(dict.fromkeys(names)), ways["threshold"], points, exact, inference)

    def __post_init__(self) -> None:
        for each in values_of(self.threshold) if self.threshold is not None else ():
            operating_points.thresholds(each)

    def run(self, prevalences: Prevalences, job: Job) -> Result:
        cohort = job.cohort
        given = {} if self.points else operating_points.of_each_score(self.threshold, cohort, "metrics()")
        thresholds = {name: operating_points.thresholds(each) for name, each in given.items()}
        if self.exact:
            operating_points.check_independent_rows(cohort)
        for point in self.points:
            operating_points.check_design(replace(point, prevalence=prevalences.values[0]), cohort)
        check_how_many(
            "combinations of an operating point and a prevalence", len(self.points) * len(prevalences.values)
        )
        most = max(map(len, thresholds.values()), default=len(self.points))
        job.expect(len(self.names) * most * len(prevalences.values), "metrics (for all thresholds)")
        return prevalences.each_model(job, partial(self._rows, thresholds))

    def _rows(self, thresholds: dict[str, list[Any]], prevalence: float | None, job: Job, model: Model) -> Rows:
        names, n_groups = self.names, len(job.batch)
        measures = [SYNONYMS.get(name, name) for name in names if name != _VALUE_RECALL] or ["sensitivity"]
        places: dict[str, ResultColumn]
        if points := [replace(point, prevalence=prevalence) for point in self.points]:
            tables: list[Statistic] = [MeasuresAtPoint(measures, point) for point in points]
            valued: list[Statistic] = list(map(ValueRecallAtPoint, points))
            places = {
                f"at_{points[0].kind}": np.repeat([float(point.target) for point in points], n_groups),
                "threshold": concatenate(operating_points.found_columns(model, points)),
            }
        else:
            own = thresholds[model.score.name]
            cuts = model.score.cuts(own)
            tables, valued = [TableMeasures(measures, cuts, prevalence, exact=self.exact)], [ValueRecall(cuts)]
            places = {
                "threshold": operating_points.given_column(model.score, own, np.arange(len(own)).repeat(n_groups))
            }
        found = estimates(job, model, tables, self.inference)
        figures = _figures(found)
        if _VALUE_RECALL in names:
            sample = model.sample.with_columns({VALUE: amounts(job, model, "value", of_positives=True)})
            of_value, at = (
                _figures(estimates(job, replace(model, sample=sample), valued, self.inference)),
                names.index(_VALUE_RECALL),
            )
            figures = np.insert(figures[:, :, : len(names) - 1], at, of_value[:, :, 0], axis=2)
        shape = figures.shape[1:]
        of_point, of_name, of_group = np.indices(shape).reshape(3, -1)
        cells = np.concatenate([each.details for each in found], axis=1)
        places = {name: take(column, of_point * n_groups + of_group) for name, column in places.items()}
        columns = places | {"metric": Text(of_name, tuple(names))}
        columns |= dict(zip(("estimate", "ci_low", "ci_high"), figures, strict=False))
        columns |= operating_points.cell_columns(cells[:, of_point, of_group], model, job.cohort)
        columns |= notes.repeated(notes.closing_columns(model, {}), shape[0] * shape[1])
        remarks = self._remarks(found, figures[0], model)
        columns["note"] = notes.text(
            {note: np.broadcast_to(mask, shape).ravel() for note, mask in remarks.items()}, len(of_name)
        )
        return model.rows_by_member(columns, shape[0] * shape[1])

    def _remarks(self, found: list[Quantity], values: Array, model: Model) -> notes.Remarks:
        """By point, metric and group."""
        remarks = {note: np.array([each.remarks[note] for each in found])[:, None] for note in found[0].remarks}
        if (clusters := model.sample.clusters) is not None and self.inference.ci == "auto":
            remarks["one_cluster"] = clusters.groups.sizes == 1
        is_undefined = np.isnan(values) & found[0].class_weights.all(axis=0)
        is_valued = (np.array(self.names) == _VALUE_RECALL)[:, None]
        return remarks | {"one_side_of_threshold": is_undefined & ~is_valued, "no_value": is_undefined & is_valued}


def _figures(found: list[Quantity]) -> Array:
    """The estimates and any limits, by point, metric and group."""
    stacks = [[each.value, *((each.interval.low, each.interval.high) if each.interval else ())] for each in found]
    return np.concatenate(stacks, axis=2).swapaxes(1, 2)
