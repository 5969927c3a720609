"""The one reading and checking of input, for every verb and kind of frame."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from rocframe.errors import RocError, counted, listed
from rocframe.frames.grouping import Grouping, group_rows, read_units
from rocframe.frames.labels import read_outcome
from rocframe.frames.scores import Score
from rocframe.frames.source import Inputs, Roles
from rocframe.frames.values import read_counts, read_weights
from rocframe.options import Data, for_each_score
from rocframe.stats.arrays import Array
from rocframe.stats.sample import Sample


def roles_of(data: Data) -> Roles:
    return {
        "truth": data.truth,
        "score": data.score,
        "by": data.by,
        "weights": data.weights,
        "counts": data.counts,
        "cluster": data.cluster,
    }


@dataclass(frozen=True)
class Model:
    """A score, and the rows on which it is judged."""

    score: Score
    sample: Sample
    class_rows: Array
    """The positive and the negative rows of each group, with those of weight zero."""
    n_missing: Array
    kept: Array | None
    """Which of the cohort's rows, in group order, are in the sample; None for all."""


class Cohort:
    """The columns of a call, checked, with each group's rows contiguous."""

    def __init__(self, inputs: Inputs, data: Data, grouping: Grouping | None = None) -> None:
        _check_arity(inputs)
        self._input_rows = None
        if inputs["counts"] and not (counts := read_counts(inputs["counts"][0]).array).all():
            # A row that occurs no times must not bring in its label or its group.
            self._input_rows = np.flatnonzero(counts)
            inputs = {role: [each.gather(self._input_rows) for each in inputs[role]] for role in inputs}
            grouping = grouping and Grouping(None, grouping.groups.select(self._input_rows))
        self.inputs = inputs
        (truth,) = inputs["truth"]
        names = [column.name for column in inputs["score"]]
        directions = for_each_score("direction", data.direction, names, "higher")
        outcome = read_outcome(truth, data.positive, data.negative)
        self.scores = [Score.read(each, way == "lower") for each, way in zip(inputs["score"], directions, strict=True)]
        self._other_labels = outcome.other_labels
        self._gaps: dict[str, Array | None] = {}
        self._note_gaps(truth.name, outcome.missing)
        self.weight_unit = 1.0
        self.grouping = grouping or group_rows(inputs["by"], len(truth))
        optional: dict[str, Array] = {}
        for role in ("weights", "counts", "cluster"):
            for column in inputs[role]:
                if role == "weights":
                    values, self.weight_unit = read_weights(column)
                else:
                    values = read_counts(column) if role == "counts" else read_units(column)
                self._note_gaps(column.name, values.missing)
                optional[role] = self.grouping.arrange(values.array)
        self._shared_missing = _union(list(self._gaps.values()))
        for score in self.scores:
            self._note_gaps(score.name, score.missing)
        if data.missing == "raise" and (gaps := self.describe_missing()):
            raise RocError(f"{gaps} Fill them in, or pass missing='drop' to leave those rows out.")
        positive = self.grouping.arrange(outcome.positive)
        self._rows = Sample(
            positive,
            positive,
            optional.get("weights"),
            optional.get("counts"),
            optional.get("cluster"),
            self.grouping.groups,
        )

    def __len__(self) -> int:
        """The number of groups."""
        return len(self.grouping.groups)

    def key_rows(self) -> Array:
        """For each group, an input row that has its keys."""
        rows = self.grouping.first_rows()
        return rows if self._input_rows is None else self._input_rows[rows]

    def model(self, score: Score, complete_in: Sequence[Score]) -> Model:
        """`score` on the rows that are complete in all of the scores `complete_in`."""
        sample = replace(self._rows, score=score.orient(self.grouping.arrange(score.array)))
        missing = _union([self._shared_missing, *(each.missing for each in complete_in)])
        n_missing, kept = np.zeros(len(self), np.int64), None
        if missing is not None:
            kept = ~self.grouping.arrange(missing)
            groups = sample.groups
            n_missing = groups.count(~kept) if sample.counts is None else groups.sum(sample.counts * ~kept)
            sample = sample.filter(kept)
        class_rows = sample.class_rows()
        if sample.weights is not None and not (weighty := sample.weights > 0).all():
            sample = sample.filter(weighty)
            if kept is None:
                kept = weighty
            else:
                kept[kept.copy()] = weighty
        return Model(score, sample, class_rows, n_missing, kept)

    def describe_missing(self) -> str | None:
        gaps = {name: mask for name, mask in self._gaps.items() if mask is not None}
        if not gaps:
            return None
        places = [f"{counted(int(np.count_nonzero(mask)), 'row')} of {name!r}" for name, mask in gaps.items()]
        shown = ", ".join(places[:6]) + (f" and {counted(len(places) - 6, 'more column')}" if places[6:] else "")
        others = f" Labels in neither positive= nor negative= count as missing: {listed(self._other_labels)}."
        return f"Values are missing in {shown}.{others if self._other_labels else ''}"

    def _note_gaps(self, name: str, missing: Array | None) -> None:
        self._gaps[name] = _union([self._gaps.get(name), missing])


def _union(masks: Sequence[Array | None]) -> Array | None:
    present = [mask for mask in masks if mask is not None]
    return reduce(np.logical_or, present) if present else None


def _check_arity(inputs: Inputs) -> None:
    for role in ("truth", "score"):
        if not inputs[role]:
            raise RocError(f"{role}= selects no column. Pass the name of a column of the frame.")
    for role, columns in inputs.items():
        names = [column.name for column in columns]
        if len(names) > 1 and role in ("truth", "weights", "counts", "cluster"):
            raise RocError(f"{role}= takes one column, but got {listed(names)}. Choose one, or combine them.")
        if len(set(names)) < len(names):
            repeated = [name for name, times in Counter(names).items() if times > 1]
            raise RocError(f"{role}= has {listed(repeated)} twice. Give each column once, under its own name.")
