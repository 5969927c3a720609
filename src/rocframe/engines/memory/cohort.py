"""The one reading and checking of input, for every verb and kind of frame."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Literal

import numpy as np
import polars as pl

from rocframe.core import arranging, parallel, stand_in_ranks
from rocframe.core.arrays import Array
from rocframe.core.segments import Segments
from rocframe.engines.interface import Batch, Cohort
from rocframe.engines.memory.batch import MemoryBatch, Shared, union
from rocframe.engines.memory.study_design import read_design
from rocframe.errors import RocError
from rocframe.frames.grouping import Grouping, group_rows
from rocframe.frames.keys import describe_lookalikes, key_codes, packed
from rocframe.frames.labels import Outcome, read_outcome, read_status
from rocframe.frames.roles import check_arity
from rocframe.frames.source import Inputs
from rocframe.frames.values import gather, is_text, read_counts, read_times, read_weights
from rocframe.options import Data

_ROWS_PER_RESULT = 4
"""A row of result costs about as much as this many of input."""
_MAX_COUNTED_UNITS = 100_000_000


class MemoryCohort(Cohort):
    def __init__(
        self,
        inputs: Inputs,
        data: Data,
        *,
        grouping: Grouping | None = None,
        read_truth: Callable[[pl.Series], Outcome] | None = None,
        input_rows: Array | None = None,
        needs_only_order: bool = False,
    ) -> None:
        """`read_truth` replaces the usual reading of the outcome. `input_rows` is where reshaped inputs came from.

        For `needs_only_order`, see `Call`.
        """
        check_arity(inputs)
        if inputs["counts"] and (rows := _counted_rows(inputs)) is not None:
            inputs = {role: [gather(each, rows) for each in inputs[role]] for role in inputs}
            if _counts_are_units(inputs):
                inputs["counts"] = []
            input_rows = rows if input_rows is None else input_rows[rows]
            grouping = grouping and Grouping.in_place(grouping.groups.select(rows))
        self._input_rows = input_rows
        (truth,) = inputs["truth"]
        if read_truth is not None:
            outcome = read_truth(truth)
        elif data.timing is not None:
            outcome = read_status(truth, data.positive, data.timing.censored)
        else:
            outcome = read_outcome(truth, data.positive, data.negative)
        super().__init__(inputs, data)
        self.other_labels = outcome.other_labels
        self._gaps: dict[str, Array | None] = {truth.name: outcome.missing}
        columns: dict[str, Array] = {"truth": outcome.codes}
        for role in ("weights", "counts", "time"):
            for column in inputs[role]:
                if role == "weights":
                    values, self.weight_unit = read_weights(column)
                else:
                    values = {"counts": read_counts, "time": read_times}[role](column)
                self._note_gaps(column.name, values.missing)
                columns[role] = values.array
        design = read_design(inputs)
        for name, missing in design.gaps.items():
            self._note_gaps(name, missing)
        horizons = list({each for own in self.horizons.values() for each in own if each is not None})
        self._shared = Shared(columns | design.columns, union(list(self._gaps.values())), data.timing, horizons, design)
        for score in self.scores:
            self._note_gaps(score.name, score.missing)
        self._refuse_gaps(data)
        self._group(len(truth), grouping, needs_only_order)
        self.n_rows = int(columns["counts"].sum()) if "counts" in columns else len(truth)
        self.n_data_sets = design.imputations.length if design.imputations else 1

    def _group(self, height: int, grouping: Grouping | None, needs_only_order: bool) -> None:
        by, over = self.inputs["by"], self.inputs.get("over", [])
        codes = key_codes(by + over) if by + over and grouping is None else None
        if not (needs_only_order and codes is not None and self._rank_in_groups(codes)):
            self.grouping = grouping or (group_rows([], height) if codes is None else Grouping.by_codes(codes))
            self._firsts = self.grouping.first_rows()
        self._outer = Segments.equal(len(self), 1)
        if over:
            self._outer = group_rows([gather(key, self._firsts) for key in by], len(self)).groups

    def _rank_in_groups(self, codes: Array) -> bool:
        """For one score of plain rows, a single sort can both group and rank them. Say whether it has."""
        (score, *others), shared = self.scores, self._shared
        if others or list(shared.columns) != ["truth"] or self.gaps() or len(codes) <= parallel.block():
            return False
        owners = packed(codes)
        groups = Segments.of_sizes(arranging.sizes_of(owners))
        found = stand_in_ranks.sort_labels(score.orient(score.array), shared.columns["truth"], groups, owners)
        if found is None:
            return False
        self.scores = [replace(score, array=found[0], lower=False)]
        self._shared = replace(shared, columns={"truth": found[1]})
        self.grouping, self._firsts = Grouping.in_place(groups), arranging.a_row_of_each(owners)
        return True

    def __len__(self) -> int:
        return len(self.grouping.groups)

    def places(self, rows_each: int, is_light: bool) -> list[tuple[slice, int]]:
        """Batches are small enough to stay in cache. Light work gains more from gathering many rows at once."""
        if len(self._outer) < 2:
            return [(slice(0, len(self._outer)), self.grouping.groups.length)]
        results = _ROWS_PER_RESULT * rows_each * np.arange(len(self._outer) + 1)
        work = Segments(self.grouping.groups.offsets[self._outer.offsets] + results)
        blocks = 32 if is_light and not (self.inputs["time"] or self.inputs["cluster"]) else 2
        return [(place, work[place].length) for place in work.batches(blocks * parallel.block())]

    def batch(self, place: slice | None = None) -> Batch:
        has_members = bool(self.inputs.get("over"))
        if place is None or place.stop - place.start == len(self._outer):
            return MemoryBatch(self._shared, self.grouping, self._outer, slice(0, len(self._outer)), has_members)
        return MemoryBatch(self._shared, self.grouping[self._outer.span(place)], self._outer[place], place, has_members)

    def key_rows(self, place: slice) -> Array:
        return self.input_rows(self._firsts[self._outer.starts[place]])

    def input_rows(self, rows: Array) -> Array:
        """Where some of these rows are in the frame."""
        return rows if self._input_rows is None else self._input_rows[rows]

    def input_weights(self) -> Array | None:
        factors = [self._shared.columns[role] for role in ("weights", "counts") if role in self._shared.columns]
        return reduce(np.multiply, factors, np.ones(1)) if factors else None

    def without_outcome(self, data: Data) -> Cohort:
        return without_outcome(self.inputs, data)

    def gaps(self) -> dict[str, int]:
        return {name: int(np.count_nonzero(mask)) for name, mask in self._gaps.items() if mask is not None}

    def describe_lookalikes(self) -> str | None:
        keys = [key for role in ("by", "over") for key in self.inputs.get(role, ()) if is_text(key)]
        others = [
            self.distinct.get(key.name, key)
            for role in ("variables", "split", "keys")
            for key in self.inputs.get(role, ())
        ]
        return describe_lookalikes([*(gather(key, self._firsts) for key in keys), *others])

    def allow(self, task: Literal["resampling", "functions", "whole curves"]) -> None:
        """Everything is possible here."""

    def _note_gaps(self, name: str, missing: Array | None) -> None:
        self._gaps[name] = union([self._gaps.get(name), missing])


def without_outcome(inputs: Inputs, data: Data) -> MemoryCohort:
    """A cohort of all the rows that have their weight and cluster, whatever their outcome and scores."""
    nothing = pl.Series("", np.zeros(max(len(each) for own in inputs.values() for each in own), bool))
    plain = replace(data, positive=None, negative=None, direction="higher", timing=None)
    return MemoryCohort(inputs | {"truth": [nothing], "score": [nothing], "time": []}, plain)


def _counts_are_units(inputs: Inputs) -> bool:
    """In strata without clusters, each copy of a row was drawn by itself."""
    return bool(inputs.get("strata")) and not inputs["cluster"]


def _counted_rows(inputs: Inputs) -> Array | None:
    """The rows to read under `counts=`, if not all. One that occurs no times must not bring in its label or group."""
    counts = read_counts(inputs["counts"][0]).array
    if not _counts_are_units(inputs):
        return None if counts.all() else np.flatnonzero(counts)
    if counts.sum() > _MAX_COUNTED_UNITS:
        raise RocError(
            f"Under strata= without cluster=, the counts in {inputs['counts'][0].name!r} may add up to "
            f"{_MAX_COUNTED_UNITS:,} at most. If they are sampling weights, pass them as weights=."
        )
    return np.repeat(np.arange(len(counts)), counts)
