"""The study of a report whose rows stay on a cluster.

Which rows to withhold and which levels to merge depends only on how many rows there are of each kind, so those rules
run unchanged on a table of the kinds. Where a score may be divided is found from its tally, and from one pass over
the rows for each request.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from rocframe.core.arrays import Array
from rocframe.core.tally import Tallies, Tally
from rocframe.engines.interface import Recoding, Scan, ScannedRows
from rocframe.engines.memory.cohort import MemoryCohort
from rocframe.errors import RocError
from rocframe.frames.periods import period_keys
from rocframe.frames.roles import roles_of
from rocframe.frames.scores import Score
from rocframe.frames.source import Inputs, Loaded, Roles
from rocframe.frames.variables import Variable, read_variable
from rocframe.language.phrases import Language
from rocframe.options import Data
from rocframe.verbs import disclosure
from rocframe.verbs.findings import automatic_bins
from rocframe.verbs.study import Study

if TYPE_CHECKING:
    from rocframe.verbs.namespace import TidyVerbs

_ENOUGH_VALUES = 100
"""To tell an amount from a code."""


def study_of(
    roc: TidyVerbs[Any], data: Data, roles: Roles, bins: Mapping[str, int | list[float]], *others: Any
) -> Study:
    scan = roc._engine.scan(data.under(roc._design), roles)
    return (
        Study(roc, data, roles, bins, *others) if scan is None else ScannedStudy(scan, roc, data, roles, bins, *others)
    )


@dataclass(frozen=True)
class _Cells:
    """A partition of the rows by one score. Cell 0 has the rows that the model does not use."""

    name: str
    lows: Array
    is_used: Array

    def __call__(self, rows: ScannedRows) -> Array:
        return np.asarray(self.lows.searchsorted(rows.scores[self.name], "right") * self.is_used[rows.kinds])


class _Scale(disclosure.Scale):
    """Its `values` are just the two lowest and the two highest. Any others are fetched when they are needed."""

    def __init__(self, scan: Scan, name: str, is_used: Array) -> None:
        self._scan, self._name, self._is_used = scan, name, is_used
        self._tallies: Tallies = scan.tallies(name, is_used)
        self._earlier, distinct = self._tallies.prefix_sum(lambda tally: tally.groups.sizes)
        self._start(int(distinct[0]))
        self._total = float(self._tallies.totals.sum())
        self._known: dict[int, tuple[Any, float]] = {self.count: (None, self._total)}
        self.values = self._values_at(
            [each for each in sorted({0, 1, self.count - 2, self.count - 1}) if 0 <= each < self.count]
        )

    def _fetch(self, places: Sequence[int]) -> None:
        wanted = np.array(sorted({each for each in places if 0 <= each < self.count} - self._known.keys()), np.int64)
        count, earlier, total = self.count, self._earlier, self._total

        def found(tally: Tally) -> dict[int, tuple[Any, float]]:
            entries = count - 1 - wanted - int(earlier[tally.number][0])
            is_here = (entries >= 0) & (entries < len(tally))
            own = entries[is_here]
            return dict(
                zip(wanted[is_here].tolist(), zip(tally.scores[own], total - tally.fp()[own], strict=True), strict=True)
            )

        for part in self._tallies.map(found) if len(wanted) else ():
            self._known |= part

    def _values_at(self, places: Sequence[int]) -> Array:
        self._fetch(places)
        return np.array([self._known[each][0] for each in places])

    def _sizes_below(self, places: Sequence[int]) -> Array:
        self._fetch(places)
        return np.array([self._known[each][1] for each in places])

    def _place_of_size(self, sizes: Sequence[float]) -> list[int]:
        total, wanted = self._total, np.array(sizes)[:, None]
        short = self._tallies.sum(lambda tally: (total - tally.fp() + tally.neg < wanted).sum(axis=1)[:, None])
        return list(short.ravel().astype(int).tolist())

    def summed(self, of_values: Callable[[Array], Array]) -> Array:
        return self._tallies.sum(lambda tally: of_values(tally.scores[::-1])[:, None]).ravel().astype(np.int64)

    def cells(self, places: Sequence[int] | None = None) -> Any:
        ends = sorted(self._places) if places is None else places
        return _Cells(self._name, self._values_at(ends[:-1]), self._is_used)

    def _tables(self, ends: Sequence[int], shown: Sequence[Any], size: Array) -> list[Array]:
        self._fetch([each + step for each in ends for step in (-1, 0, 1)])
        cells, is_counted, height = self.cells(ends), size > 0, len(ends)
        widths = [len(each.lows) + 1 if isinstance(each, _Cells) else int(each.max()) + 1 for each in shown]

        def tables(rows: ScannedRows) -> list[Array]:
            own, sizes = cells(rows), is_counted[rows.kinds] * (1.0 if rows.counts is None else rows.counts)
            parts = (each(rows) if isinstance(each, _Cells) else each[rows.kinds] for each in shown)
            return [
                np.bincount(own * width + each, sizes, height * width).reshape(height, width)
                for each, width in zip(parts, widths, strict=True)
            ]

        return [np.sum(each, axis=0) for each in zip(*self._scan.gather(tables), strict=True)]


class ScannedStudy(Study):
    has_rows = False

    def __init__(
        self,
        scan: Scan,
        roc: TidyVerbs[Any],
        data: Data,
        roles: Roles,
        bins: Mapping[str, int | list[float]],
        min_rows: int,
        say: Language,
        every: str | None,
    ) -> None:
        self._scan, self._roc, self._say, self.min_size, self.design_sizes = scan, roc, say, min_rows, {}
        given: Inputs = {role: [] for role in (*roles_of(data), *roles)} | scan.cohort.inputs
        self.columns = {role: [each.name for each in columns] for role, columns in given.items()}
        bins = automatic_bins(scan.some_values(_ENOUGH_VALUES), bins)
        if scores := [name for name in self.columns["score"] if isinstance(bins.get(name), int)]:
            raise RocError(
                f"On a cluster, a score among subgroups= needs edges, as in bins={{{scores[0]!r}: [0, 0.2, 1]}}."
            )
        if every is not None:
            scan.cohort.will_cut(partial(period_keys, every=every), False)
        kinds, self._edges = scan.kinds({name: own for name, own in bins.items() if name in self.columns["variables"]})
        kinds["over"] = [period_keys(each, every) if every else each for each in kinds["over"]]
        plain = replace(data, positive=None, negative=None, missing="drop")
        self._loaded = Loaded(kinds, scan.build)
        self._cohort = MemoryCohort(kinds | {"over": [], "sites": kinds["over"]}, plain)
        self._inputs, self.horizons = dict(self._cohort.inputs), self._cohort.horizons
        self._check_limits(bins)
        self.scores = {score.name: score for score in self._cohort.scores}
        self._choose_rows()
        self.scores = {score.name: score for score in scan.cohort.scores}
        self.risks = [score.name for score in scan.cohort.scores if not scan.cohort.why_no_risk(score)]
        options: dict[str, Any] = data.keywords() | {"score": list(self.scores), "ci": None, "progress": False}
        self.given = self._with(roc, Recoding(np.ones(len(self._size), bool), {}, {})).auc(**options)
        self.scales = {name: _Scale(scan, name, self._patterns >> bit & 1 > 0) for bit, name in enumerate(self.scores)}
        self._divide_by_levels(bins)

    def _read_variable(self, column: pl.Series, bins: int | list[float] | None) -> Variable:
        return read_variable(column, self._edges.get(column.name), None)

    def _with(self, roc: TidyVerbs[Any], recoding: Recoding) -> TidyVerbs[pl.DataFrame]:
        other = copy(roc)
        other._engine = self._scan.engine(recoding)
        return other

    def _on(self, roc: TidyVerbs[Any], **columns: list[pl.Series]) -> TidyVerbs[pl.DataFrame]:
        given = self._inputs | {"by": [each.alias("site") for each in self._inputs["over"]]} | columns
        keys = {role: given[role] for role in ("by", "over", "sites", "variables")}
        is_kept = given["score"][0].is_not_null().to_numpy()
        cells: dict[str, Any] = {name: scale.cells() for name, scale in self.scales.items() if "cells" in columns}
        return self._with(roc, Recoding(is_kept, keys, cells))

    def _in_cells(self) -> dict[str, list[pl.Series]]:
        return {"cells": []}

    def _among_all_rows(self, score: Score, count: Callable[[Array], Array]) -> Array:
        def of_part(rows: ScannedRows) -> Array:
            values = rows.scores[score.name]
            return count(values[~np.isnan(values)])

        return np.asarray(np.sum(self._scan.gather(of_part), axis=0))
