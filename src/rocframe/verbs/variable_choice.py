"""From a verb's `variables=` and `bins=` to variables, of which some may be intersections."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from rocframe.core import parallel
from rocframe.engines.interface import Cohort, Engine
from rocframe.errors import RocError, listed
from rocframe.frames.given import is_array
from rocframe.frames.values import is_text
from rocframe.frames.variables import TIMES, Variable, intersection, read_variable
from rocframe.options import Bins, Columns, check_bins


def by_variable(name: str, option: Mapping[Any, Any] | None) -> dict[str, Any]:
    if option is not None and not isinstance(option, Mapping):
        raise RocError(f"{name}= is a mapping from variable to its own, such as {name}={{'age': {option!r}}}.")
    return {str(variable): value for variable, value in (option or {}).items()}


@dataclass(frozen=True)
class VariableChoice:
    columns: Columns
    """The columns to read, each once."""
    members: list[list[int]] | None
    """For each variable, the places of its columns. Without intersections, each column is a variable."""
    bins: dict[str, int | list[float]]

    @staticmethod
    def of(variables: Columns, bins: Mapping[Any, Bins] | None, engine: Engine) -> VariableChoice:
        """A tuple in the list is an intersection, unless it names a column, as it can in pandas."""
        edges = {name: check_bins(each) for name, each in by_variable("bins", bins).items()}
        given = list(variables) if isinstance(variables, list | tuple) else []
        parts = [list(each) if isinstance(each, tuple) and not _is_column(engine, each) else None for each in given]
        if all(each is None for each in parts):
            return VariableChoice(variables, None, edges)
        sets = [[whole] if own is None else own for whole, own in zip(given, parts, strict=True)]
        columns = {_identity(each): each for own in sets for each in own}
        members = [list(dict.fromkeys(list(columns).index(_identity(each)) for each in own)) for own in sets]
        if not all(members) or len(set(map(tuple, members))) < len(members):
            raise RocError(
                "variables= has an empty tuple, or a variable twice. Give each once, as in ['sex', ('sex', 'site')]."
            )
        if any(isinstance(each, pl.Expr) and each.meta.has_multiple_outputs() for each in columns.values()):
            raise RocError("variables= has both a selector and an intersection. Name the columns one by one.")
        return VariableChoice(list(columns.values()), members, edges)

    def read(self, cohort: Cohort) -> list[Variable]:
        names = [column.name for column in cohort.inputs["variables"]]
        if not names:
            raise RocError("variables= selects no column. Pass the columns whose levels are the subgroups.")
        if unknown := [name for name in self.bins if name not in names]:
            raise RocError(f"bins= names {listed(unknown)}, but the variables are {listed(names)}.")
        bins, mass = cohort.settled_bins(self.bins), cohort.input_weights() if self.bins else None
        variables = parallel.each(
            lambda column: read_variable(column, bins.get(column.name), mass, cohort.n_rows),
            cohort.inputs["variables"],
        )
        for column, variable in zip(cohort.inputs["variables"], variables, strict=True):
            if is_text(column) and column.name not in bins:
                cohort.distinct[column.name] = pl.Series(column.name, variable.levels, pl.String)
        if self.members is None:
            return variables
        return [intersection([variables[place] for place in own]) for own in self.members]

    def references(self, reference: Mapping[Any, Any] | None) -> dict[str, Any]:
        """By the name of each variable. An intersection and its level may be given as tuples."""

        def joined(given: Any) -> Any:
            return TIMES.join(map(str, given)) if isinstance(given, tuple) and self.members else given

        by_variable("reference", reference)
        return {str(joined(name)): joined(level) for name, level in (reference or {}).items()}


def _is_column(engine: Engine, name: tuple[Any, ...]) -> bool:
    try:
        return len(engine.source("subgroups").read({"variables": [name]})["variables"]) == 1
    except RocError:
        return False


def _identity(column: Any) -> object:
    if isinstance(column, pl.Expr):
        return column.meta.serialize()
    return id(column) if is_array(column) or isinstance(column, list) else column
