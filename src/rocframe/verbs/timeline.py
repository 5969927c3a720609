"""What `stability` and `monitor` share: periods, and a reference that is some of them or a frame of its own."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np
import polars as pl

from rocframe.core.arrays import Array
from rocframe.core.segments import Segments
from rocframe.engines.interface import Cohort
from rocframe.errors import RocError, listed
from rocframe.frames.grouping import group_rows, match_groups
from rocframe.frames.kinds import source_of
from rocframe.frames.meaning import keys_alike, scores_alike
from rocframe.frames.model import Model
from rocframe.frames.periods import Periods, check_every, period_keys, read_periods
from rocframe.frames.result import ResultColumn, Rows, Thresholds
from rocframe.frames.roles import roles_of
from rocframe.frames.source import Inputs, Roles
from rocframe.frames.tidy import AnyFrame
from rocframe.frames.values import gather
from rocframe.options import Data, as_list

Reference: TypeAlias = Hashable | Iterable[Hashable] | AnyFrame


@dataclass(frozen=True)
class Timeline:
    every: str | None
    named: list[object]
    """The reference periods, unless the reference is a frame."""
    frame: Inputs | None
    """The columns of the reference frame, if there is one."""

    @staticmethod
    def of(reference: Reference, every: str | None, data: Data, more_roles: Roles) -> Timeline:
        """A reference frame must have the columns of `data` and `more_roles`, with `by` among those as `match`."""
        check_every(every)
        if hasattr(type(reference), "columns"):
            try:
                return Timeline(every, [], source_of(reference).read({**roles_of(data), **more_roles, "by": None}))
            except RocError as error:
                raise RocError(f"In reference=: {error}") from None
        if reference is None or not (named := as_list(reference)):
            raise RocError(
                "reference= is empty. Pass a period, a list of periods, or a frame such as the development sample."
            )
        return Timeline(every, named, None)

    def inputs(self, own: Inputs) -> Inputs:
        """The frame's columns and then the reference frame's, with the periods in the place of `over`."""
        own = dict(own)
        if len(over := own.pop("over")) != 1:
            raise RocError(
                f"over= takes the one column of periods, but got {listed(each.name for each in over) or 'none'}."
            )
        if over[0].name in [key.name for key in own["by"]]:
            raise RocError(
                f"{over[0].name!r} is in both by= and over=. The periods are compared, so leave it out of by=."
            )
        keys = period_keys(over[0], self.every)
        if self.frame is None:
            return own | {"period": [keys]}
        rows, twins = self._matching(own, len(keys))
        stacked = {
            role: [pl.concat([each, gather(each, twins)]) for each in columns]
            if role in ("by", "match")
            else self._stacked(role, columns, rows)
            for role, columns in own.items()
        }
        is_reference = pl.Series(np.arange(len(keys) + len(rows)) >= len(keys))
        return stacked | {"period": [pl.concat([keys, keys.clear(len(rows))])], "is_reference": [is_reference]}

    def _matching(self, own: Inputs, height: int) -> tuple[Array, Array]:
        """The reference's rows whose group is in the frame, and for each a row of the frame in that group."""
        assert self.frame is not None
        size, firsts = (
            max(len(each) for columns in self.frame.values() for each in columns),
            group_rows(own["match"], height).first_rows(),
        )
        if height == 0:
            return firsts, firsts
        places = match_groups([gather(each, firsts) for each in own["match"]], self.frame["match"], size)
        rows = np.flatnonzero(places >= 0)
        return rows, firsts[places[rows]]

    def _stacked(self, role: str, columns: list[pl.Series], rows: Array) -> list[pl.Series]:
        assert self.frame is not None
        others, names = self.frame.get(role, []), [each.name for each in columns]
        if sorted(names) != sorted(each.name for each in others):
            raise RocError(f"reference= must have the same {role}= columns as this frame: {listed(names)}.")
        by_name, alike = {each.name: each for each in others}, scores_alike if role == "score" else keys_alike
        return [pl.concat(alike([each, gather(by_name[each.name], rows)])) for each in columns]

    def periods(self, cohort: Cohort) -> Periods:
        cohort.will_cut(partial(period_keys, every=self.every), self.frame is not None)
        (keys,), marks = cohort.inputs["period"], cohort.inputs.get("is_reference")
        return read_periods(keys, marks[0].to_numpy() if marks else self.named, self.every)


def period_rows(model: Model, periods: Periods, columns: dict[str, ResultColumn], kept: Array) -> Rows:
    """A model's part of a result, from columns that go by period, then by column or metric, then by group."""
    name, n_groups = periods.keys.name, len(model.n_missing)
    if name in (*columns, "model", "horizon"):
        raise RocError(f"over= has {name!r}, which is also a column of the result. Rename it.")
    places = np.repeat(np.arange(len(periods.keys)), len(kept) // max(len(periods.keys), 1))
    columns = {name: Thresholds(gather(periods.keys, places)), **columns}
    if len(kept) == 0:
        return model.rows(columns, Segments.equal(n_groups, 0))
    return model.rows_by_member(columns, len(kept) // n_groups, kept)
