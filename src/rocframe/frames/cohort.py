"""The one reading and checking of input, for every verb and kind of frame."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from typing import Literal

import numpy as np
import polars as pl

from rocframe.errors import RocError, counted, listed
from rocframe.frames.grouping import Grouping, gather, group_rows, read_units
from rocframe.frames.labels import Outcome, read_outcome, read_status
from rocframe.frames.model import Model
from rocframe.frames.scores import Score
from rocframe.frames.source import Inputs, Roles
from rocframe.frames.values import read_counts, read_times, read_weights
from rocframe.options import Data, as_list, for_each_score, refuse
from rocframe.stats.arrays import Array
from rocframe.stats.censoring import FollowUp
from rocframe.stats.sample import Sample
from rocframe.stats.segments import Segments

_SINGLE = ("truth", "weights", "counts", "cluster", "time")


def roles_of(data: Data) -> Roles:
    return {
        "truth": data.truth,
        "score": data.score,
        "by": data.by,
        "weights": data.weights,
        "counts": data.counts,
        "cluster": data.cluster,
        "time": data.timing and data.timing.time,
    }


class Cohort:
    """The columns of a call, checked, with each group's rows contiguous.

    With `over=` among the inputs, its values split the groups further, and `outer` gathers them again.
    """

    def __init__(
        self,
        inputs: Inputs,
        data: Data,
        *,
        grouping: Grouping | None = None,
        read_truth: Callable[[pl.Series], Outcome] | None = None,
        input_rows: Array | None = None,
    ) -> None:
        """`read_truth` replaces the usual reading of the outcome. `input_rows` is where reshaped inputs came from."""
        check_arity(inputs)
        if inputs["counts"] and not (counts := read_counts(inputs["counts"][0]).array).all():
            # A row that occurs no times must not bring in its label or its group.
            rows = np.flatnonzero(counts)
            inputs = {role: [gather(each, rows) for each in inputs[role]] for role in inputs}
            input_rows = rows if input_rows is None else input_rows[rows]
            grouping = grouping and Grouping(None, grouping.groups.select(rows))
        self.inputs, self._input_rows, self._timing = inputs, input_rows, data.timing
        (truth,) = inputs["truth"]
        if read_truth is not None:
            outcome = read_truth(truth)
        elif data.timing is not None:
            outcome = read_status(truth, data.positive, data.timing.censored)
        else:
            outcome = read_outcome(truth, data.positive, data.negative)
        self._read_scores(data)
        self.other_labels = outcome.other_labels
        self._gaps: dict[str, Array | None] = {truth.name: outcome.missing}
        self.weight_unit = 1.0
        columns: dict[str, Array] = {"truth": outcome.codes}
        for role in _SINGLE[1:]:
            for column in inputs[role]:
                if role == "weights":
                    values, self.weight_unit = read_weights(column)
                else:
                    values = {"counts": read_counts, "cluster": read_units, "time": read_times}[role](column)
                self._note_gaps(column.name, values.missing)
                columns[role] = values.array
        self._shared_missing = _union(list(self._gaps.values()))
        for score in self.scores:
            self._note_gaps(score.name, score.missing)
        if data.missing == "raise" and (gaps := self.describe_missing()):
            raise RocError(f"{gaps} Fill them in, or pass missing='drop' to leave those rows out.")
        self._group(columns, grouping)

    def _read_scores(self, data: Data) -> None:
        names = [column.name for column in self.inputs["score"]]
        ways = for_each_score("direction", data.direction, names, "higher")
        self.scores = [Score.read(each, way == "lower") for each, way in zip(self.inputs["score"], ways, strict=True)]
        self.horizons: dict[str, Sequence[float | None]] = dict.fromkeys(names, (None,))
        if data.timing is not None:
            for name, given in zip(names, for_each_score("horizon", data.timing.horizon, names, None), strict=True):
                self.horizons[name] = list(dict.fromkeys(map(float, as_list(given))))

    def _group(self, columns: dict[str, Array], grouping: Grouping | None) -> None:
        by, over = self.inputs["by"], self.inputs.get("over", [])
        self.grouping = grouping or group_rows(by + over, len(columns["truth"]))
        if "time" in columns:
            self.grouping = self.grouping.sorted_by(columns["time"])
        self._firsts = self.grouping.first_rows()
        self.outer = Segments.equal(len(self), 1)
        if over:
            self.outer = group_rows([gather(key, self._firsts) for key in by], len(self)).groups
        arranged = {role: self.grouping.arrange(values) for role, values in columns.items()}
        self._time, codes = arranged.get("time"), arranged["truth"]
        self._rows = Sample(
            codes, codes, self.grouping.groups, arranged.get("weights"), arranged.get("counts"), arranged.get("cluster")
        )

    def __len__(self) -> int:
        """The number of groups."""
        return len(self.grouping.groups)

    def key_rows(self) -> Array:
        """For each group of the result, an input row that has its keys."""
        rows = self._firsts[self.outer.starts]
        return rows if self._input_rows is None else self._input_rows[rows]

    def values_in(self, model: Model, values: Array) -> Array:
        """Another column's values, in the rows of a model's sample."""
        arranged = self.grouping.arrange(values)
        return arranged if model.kept is None else arranged[model.kept]

    def input_rows(self, model: Model) -> Array:
        return self.values_in(model, np.arange(len(self._rows.score)) if self._input_rows is None else self._input_rows)

    def input_mass(self) -> Array | None:
        """Each input row's weight times its count, if there are any."""
        if self._rows.weights is None and self._rows.counts is None:
            return None
        mass = np.empty(len(self._rows.score))
        mass[slice(None) if self.grouping.rows is None else self.grouping.rows] = self._rows.mass()
        return mass

    def split(self, model: Model, codes: Array, count: int, sample: Sample) -> Model:
        """The model of `sample`, whose groups are those here split by the input rows' codes, code by code."""
        n_missing = np.zeros(count * len(self), np.int64)
        if (missing := self._missing([model.score])) is not None:
            rows = np.flatnonzero(self.grouping.arrange(missing))
            cells = (
                self.grouping.arrange(codes)[rows].astype(np.int64) * len(self)
                + self._rows.groups.select(rows).owners()
            )
            n_missing += np.bincount(cells, self._rows.mass(0)[rows], len(n_missing)).astype(np.int64)
        if model.horizon is not None:
            return _counted(model.score, model.horizon, sample, n_missing, None)
        return Model(model.score, None, sample, sample.class_rows(), None, n_missing, None, None)

    def _missing(self, scores: Sequence[Score]) -> Array | None:
        return _union([self._shared_missing, *(each.missing for each in scores)])

    def require_probabilities(self, subject: str) -> None:
        for score in self.scores:
            score.require_probabilities(subject)
        self.require_one_risk(subject)

    def why_no_risk(self, score: Score) -> str | None:
        """Why a score cannot be judged as a probability, if it cannot."""
        if score.lower:
            return "needs the probability of the positive class; pass 1 - p, not direction='lower'"
        if problem := score.why_not_probabilities():
            return f"needs probabilities, but {problem}"
        if len(self.horizons[score.name]) > 1:
            return "a risk is a probability for one horizon only; give each horizon its own column"
        return None if self._timing is None or self._timing.controls == "all" else "needs controls='all'"

    def require_one_risk(self, subject: str) -> None:
        refuse(any(len(horizons) > 1 for horizons in self.horizons.values()), "several horizons", subject)
        refuse(self._timing is not None and self._timing.controls != "all", "event_free", subject)

    def models(self, score: Score, complete_in: Sequence[Score]) -> Iterator[Model]:
        """`score` at each of its horizons, on the rows that are complete in all of the scores `complete_in`."""
        sample = self._rows.with_score(score.orient(self.grouping.arrange(score.array)))
        missing = self._missing(complete_in)
        n_missing, kept = np.zeros(len(self), np.int64), None
        if missing is not None:
            kept = ~self.grouping.arrange(missing)
            n_missing, sample = sample.rows_where(~kept), sample.filter(kept)
        if self._timing is None or self._time is None:
            class_rows = sample.class_rows() if sample.positive.dtype == bool else np.zeros((2, len(self)), np.int64)
            yield _with_weight(Model(score, None, sample, class_rows, None, n_missing, kept, None))
            return
        time = self._time if kept is None else self._time[kept]
        for horizon in self.horizons[score.name]:
            assert horizon is not None
            # In the times' own precision, as a threshold is in the scores'.
            follow_up = FollowUp(time, sample.positive, time.dtype.type(horizon), self._timing.controls == "all")
            timed = replace(sample, positive=follow_up.cases(), follow_up=follow_up)
            model = _with_weight(_counted(score, horizon, timed, n_missing, kept))
            yield _followed_up(model) if self._timing.needs_follow_up else model

    def gaps(self) -> dict[str, int]:
        """The rows that lack a value, by column."""
        return {name: int(np.count_nonzero(mask)) for name, mask in self._gaps.items() if mask is not None}

    def describe_missing(self) -> str | None:
        if not (gaps := self.gaps()):
            return None
        places = [f"{counted(count, 'row')} of {name!r}" for name, count in gaps.items()]
        shown = ", ".join(places[:6]) + (f" and {counted(len(places) - 6, 'more column')}" if places[6:] else "")
        others = f" Labels in neither positive= nor negative= count as missing: {listed(self.other_labels)}."
        return f"Values are missing in {shown}.{others if self.other_labels else ''}"

    def allow(self, task: Literal["resampling", "whole curves"]) -> None:
        """Raise if the rows are not at hand for it. Here they are."""

    def _note_gaps(self, name: str, missing: Array | None) -> None:
        self._gaps[name] = _union([self._gaps.get(name), missing])


def _counted(score: Score, horizon: float, sample: Sample, n_missing: Array, kept: Array | None) -> Model:
    follow_up, censoring = sample.follow_up, sample.censoring
    assert follow_up is not None
    assert censoring is not None
    class_rows = np.array(
        [sample.rows_where(sample.positive), sample.rows_where(censoring.is_known & ~sample.positive)]
    )
    return Model(score, horizon, sample, class_rows, sample.rows_where(censoring.lost), n_missing, kept, None)


def _with_weight(model: Model) -> Model:
    """Rows of no weight are counted, and have no other part."""
    weights = model.sample.weights
    return model if weights is None or weights.all() else model.keeping(weights > 0)


def _followed_up(model: Model) -> Model:
    """Without the groups whose follow-up ends before the horizon, for which nothing is defined."""
    follow_up, groups = model.sample.follow_up, model.sample.groups
    assert follow_up is not None
    too_short = ~follow_up.reaches_horizon(groups) & (groups.sizes > 0)
    return (
        replace(model.keeping(np.repeat(~too_short, groups.sizes)), too_short=too_short) if too_short.any() else model
    )


def _union(masks: Sequence[Array | None]) -> Array | None:
    present = [mask for mask in masks if mask is not None]
    return reduce(np.logical_or, present) if present else None


def check_arity(inputs: Inputs) -> None:
    for role in ("truth", "score"):
        if not inputs[role]:
            raise RocError(f"{role}= selects no column. Pass the name of a column of the frame.")
    for role, columns in inputs.items():
        names = [column.name for column in columns]
        if len(names) > 1 and role in (*_SINGLE, "split", "date"):
            raise RocError(f"{role}= takes one column, but got {listed(names)}. Choose one, or combine them.")
        if len(set(names)) < len(names):
            repeated = [name for name, times in Counter(names).items() if times > 1]
            raise RocError(f"{role}= has {listed(repeated)} twice. Give each column once, under its own name.")
