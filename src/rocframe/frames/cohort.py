"""The one reading and checking of input, for every verb and kind of frame."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Literal

import numpy as np
import polars as pl

from rocframe.core import parallel
from rocframe.core.arrays import Array
from rocframe.core.segments import Segments
from rocframe.errors import RocError, counted, listed
from rocframe.frames.batch import Batch, Shared, union
from rocframe.frames.grouping import Grouping, group_rows
from rocframe.frames.keys import describe_lookalikes, read_units
from rocframe.frames.labels import Outcome, read_outcome, read_status
from rocframe.frames.scores import Score
from rocframe.frames.source import Inputs, Roles
from rocframe.frames.values import gather, is_text, read_counts, read_times, read_weights
from rocframe.options import Data, as_list, for_each_score, refuse

_SINGLE = ("truth", "weights", "counts", "cluster", "time")
_ROWS_PER_RESULT = 4
"""A row of result costs about as much as this many of input."""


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
    """The columns of a call, checked and grouped.

    With `over=` among the inputs, its values split the groups further, and a batch's `outer` gathers them again.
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
            grouping = grouping and Grouping.in_place(grouping.groups.select(rows))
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
        horizons = list({each for own in self.horizons.values() for each in own if each is not None})
        self._shared = Shared(columns, union(list(self._gaps.values())), data.timing, horizons)
        for score in self.scores:
            self._note_gaps(score.name, score.missing)
        self._refuse_gaps(data)
        self._group(len(truth), grouping)
        self.n_rows = int(columns["counts"].sum()) if "counts" in columns else len(truth)

    def _refuse_gaps(self, data: Data) -> None:
        if data.missing == "raise" and (gaps := self.describe_missing()):
            raise RocError(f"{gaps} Fill them in, or pass missing='drop' to leave those rows out.")

    def _read_scores(self, data: Data) -> None:
        names = [column.name for column in self.inputs["score"]]
        ways = for_each_score("direction", data.direction, names, "higher")
        self.scores = [Score.read(each, way == "lower") for each, way in zip(self.inputs["score"], ways, strict=True)]
        self.horizons: dict[str, Sequence[float | None]] = dict.fromkeys(names, (None,))
        if data.timing is not None:
            for name, given in zip(names, for_each_score("horizon", data.timing.horizon, names, None), strict=True):
                self.horizons[name] = list(dict.fromkeys(map(float, as_list(given))))

    def _group(self, height: int, grouping: Grouping | None) -> None:
        by, over = self.inputs["by"], self.inputs.get("over", [])
        self.grouping = grouping or group_rows(by + over, height)
        self._firsts = self.grouping.first_rows()
        self._outer = Segments.equal(len(self), 1)
        if over:
            self._outer = group_rows([gather(key, self._firsts) for key in by], len(self)).groups

    def __len__(self) -> int:
        """The number of groups."""
        return len(self.grouping.groups)

    def places(self, rows_each: int, is_light: bool) -> list[tuple[slice, int]]:
        """The groups of the result in batches small enough to stay in cache, each with its amount of work in rows.

        Each group gives `rows_each` rows of result. Light work, a pass or two over the tally,
        gains more from gathering many rows at once.
        """
        if len(self._outer) < 2:
            return [(slice(0, len(self._outer)), self.grouping.groups.length)]
        results = _ROWS_PER_RESULT * rows_each * np.arange(len(self._outer) + 1)
        work = Segments(self.grouping.groups.offsets[self._outer.offsets] + results)
        blocks = 32 if is_light and not (self.inputs["time"] or self.inputs["cluster"]) else 2
        return [(place, work[place].length) for place in work.batches(blocks * parallel.block())]

    def batch(self, place: slice | None = None) -> Batch:
        """The rows of some groups of the result, or of all."""
        if place is None or place.stop - place.start == len(self._outer):
            return Batch(self._shared, self.grouping, self._outer, slice(0, len(self._outer)))
        return Batch(self._shared, self.grouping[self._outer.span(place)], self._outer[place], place)

    def key_rows(self, place: slice) -> Array:
        """For some groups of the result, an input row that has their keys."""
        return self.input_rows(self._firsts[self._outer.starts[place]])

    def input_rows(self, rows: Array) -> Array:
        """Where some of these rows are in the frame."""
        return rows if self._input_rows is None else self._input_rows[rows]

    def input_weights(self) -> Array | None:
        """Each row's weight times its count, if there are any."""
        factors = [self._shared.columns[role] for role in ("weights", "counts") if role in self._shared.columns]
        return reduce(np.multiply, factors, np.ones(1)) if factors else None

    def require_probabilities(self, subject: str) -> None:
        for score in self.scores:
            score.require_probabilities(subject)
        self.require_one_risk(subject)

    def why_no_risk(self, score: Score) -> str | None:
        """Why a score cannot be judged as a probability, if it cannot."""
        if problem := score.why_not_probabilities():
            return f"needs probabilities, but {problem}"
        if score.lower:
            return "needs the probability of the positive class; pass 1 - p, not direction='lower'"
        if len(self.horizons[score.name]) > 1:
            return "a risk is a probability for one horizon only; give each horizon its own column"
        return None if self._timing is None or self._timing.controls == "all" else "needs controls='all'"

    def require_one_risk(self, subject: str) -> None:
        refuse(any(len(horizons) > 1 for horizons in self.horizons.values()), "several horizons", subject)
        refuse(self._timing is not None and self._timing.controls != "all", "event_free", subject)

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

    def describe_lookalikes(self) -> str | None:
        keys = [key for role in ("by", "over") for key in self.inputs.get(role, ()) if is_text(key)]
        others = [key for role in ("variables", "split", "keys") for key in self.inputs.get(role, ())]
        return describe_lookalikes([*(gather(key, self._firsts) for key in keys), *others])

    def allow(self, task: Literal["resampling", "whole curves"]) -> None:
        """Raise if the rows are not at hand for it. Here they are."""

    def _note_gaps(self, name: str, missing: Array | None) -> None:
        self._gaps[name] = union([self._gaps.get(name), missing])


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
