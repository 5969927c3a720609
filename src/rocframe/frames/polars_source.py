"""polars frames, eager and lazy."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from operator import call
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs

from rocframe.core import parallel
from rocframe.core.text import Text
from rocframe.errors import RocError
from rocframe.frames.result import Chunks, Result, ResultColumn, Thresholds, length
from rocframe.frames.source import Extension, Inputs, Loaded, Roles, check_new_columns, no_such_column, not_a_name
from rocframe.frames.values import gather
from rocframe.options import as_list


class EagerSource:
    def __init__(self, frame: pl.DataFrame) -> None:
        self._frame = frame

    def read(self, roles: Roles) -> Inputs:
        return {
            role: [column for each in _arguments(role, value) for column in self._columns(role, each)]
            for role, value in roles.items()
        }

    def run(self, roles: Roles, compute: Callable[[Inputs], Result]) -> pl.DataFrame:
        inputs = self.read(roles)
        return build(compute(inputs), inputs)

    def extend(self, roles: Roles, compute: Extension) -> pl.DataFrame:
        columns = compute(self.read(roles))
        check_new_columns(columns, self._frame.columns)
        return self._frame.hstack(pl.DataFrame(columns, nan_to_null=True))

    def load(self, roles: Roles) -> Loaded:
        return Loaded(self.read(roles), lambda result: build(result, {"by": []}))

    def _columns(self, role: str, argument: str | pl.Expr) -> list[pl.Series]:
        if isinstance(argument, pl.Expr):
            names = _output_names(self._frame.lazy(), role, argument)
            with _explained(role):
                return list(map(self._frame.with_columns(argument).get_column, names))
        column = self._frame.get_column(argument, default=None)
        if column is None:
            raise no_such_column(role, argument, self._frame.columns)
        return [column]


class LazySource:
    def __init__(self, frame: pl.LazyFrame) -> None:
        self._frame = frame

    def read(self, roles: Roles) -> Inputs:
        selected, as_inputs = self._select(roles)
        return as_inputs(self._frame.select(selected).collect())

    def run(self, roles: Roles, compute: Callable[[Inputs], Result]) -> pl.LazyFrame:
        selected, as_inputs = self._select(roles)

        def run_on(rows: pl.DataFrame) -> pl.DataFrame:
            inputs = as_inputs(rows)
            return build(compute(inputs), inputs)

        needed = self._frame.select(selected)
        return on_all_rows(needed, run_on)

    def extend(self, roles: Roles, compute: Extension) -> pl.LazyFrame:
        selected, as_inputs = self._select(roles)

        def run_on(rows: pl.Series) -> pl.Series:
            return pl.DataFrame(compute(as_inputs(rows.struct.unnest())), nan_to_null=True).to_struct()

        added = run_on(pl.DataFrame(schema=self._frame.select(selected).collect_schema()).to_struct())
        check_new_columns(added.struct.fields, self._frame.collect_schema())
        # In two steps, since unnesting the expression would run it once for each field.
        first = added.struct.fields[0]
        return self._frame.with_columns(pl.struct(selected).map_batches(run_on, added.dtype).alias(first)).unnest(
            cs.last()
        )

    def load(self, roles: Roles) -> Loaded:
        return Loaded(self.read(roles), lambda result: build(result, {"by": []}))

    def collected(self, roles: Roles) -> EagerSource:
        """The same columns after one scan, for several verbs."""
        self._select(roles)  # for its errors, which name the role
        arguments = {_identity(each): each for role, value in roles.items() for each in _arguments(role, value)}
        return _Collected(self.read(arguments))

    def _select(self, roles: Roles) -> tuple[list[pl.Expr], Callable[[pl.DataFrame], Inputs]]:
        """The columns needed, and how to sort them into their roles once collected."""
        available = self._frame.collect_schema()
        selected: list[pl.Expr] = []
        aliases: dict[str, dict[str, str]] = {role: {} for role in roles}
        for role, value in roles.items():
            for argument in _arguments(role, value):
                if isinstance(argument, pl.Expr):
                    expression, names = argument, _output_names(self._frame, role, argument)
                elif argument in available:
                    expression, names = cs.by_name(argument).as_expr(), [argument]
                else:
                    raise no_such_column(role, argument, available)
                # Two arguments may give columns of one name, as "age" and pl.col("age") > 65 do.
                prefix = f"{len(selected)}:"
                is_single = len(names) == 1
                selected.append(expression.alias(prefix + names[0]) if is_single else expression.name.prefix(prefix))
                aliases[role].update({prefix + name: name for name in names})

        return selected, lambda rows: {
            role: [rows.get_column(alias).alias(name) for alias, name in names.items()]
            for role, names in aliases.items()
        }


class _Collected(EagerSource):
    """Columns by the argument that asked for them, which may be an expression."""

    def __init__(self, columns: Inputs) -> None:
        self._known = columns

    def _columns(self, role: str, argument: str | pl.Expr) -> list[pl.Series]:
        return self._known[_identity(argument)]


def _identity(argument: str | pl.Expr) -> str:
    return repr(argument if isinstance(argument, str) else id(argument))


def on_all_rows(frame: pl.LazyFrame, change: Callable[[pl.DataFrame], pl.DataFrame]) -> pl.LazyFrame:
    """A lazy `change` of the whole frame. By default, older polars would apply later steps to its input."""
    return frame.map_batches(
        change,
        schema=change(pl.DataFrame(schema=frame.collect_schema())).schema,
        predicate_pushdown=False,
        projection_pushdown=False,
        slice_pushdown=False,
    )


def _arguments(role: str, value: Any) -> list[str | pl.Expr]:
    arguments = [] if value is None else as_list(value) if isinstance(value, list | tuple) else [value]
    for argument in arguments:
        if not isinstance(argument, str | pl.Expr):
            raise not_a_name(role, argument, "Add it to the frame with with_columns(), and pass its name.")
    return arguments


def _output_names(frame: pl.LazyFrame, role: str, expression: pl.Expr) -> list[str]:
    with _explained(role):
        return frame.select(expression).collect_schema().names()


@contextmanager
def _explained(role: str) -> Iterator[None]:
    try:
        yield
    except pl.exceptions.PolarsError as error:
        cause = str(error).partition("\n")[0]
        raise RocError(f"The expression given as {role}= must give one value for each row: {cause}") from error


def build(result: Result, inputs: Inputs) -> pl.DataFrame:
    def key_column(key: pl.Series) -> pl.Series:
        of_groups = gather(key, result.key_rows)
        return of_groups if result.groups is None else gather(of_groups, result.groups)

    makers = [partial(key_column, key) for key in inputs["by"] if key.name in result.keys]
    makers += [partial(to_series, name, column) for name, column in result.columns.items()]
    is_long = length(next(iter(result.columns.values()))) > parallel.block()
    return pl.DataFrame(parallel.each(call, makers) if is_long else list(map(call, makers)))


def to_series(name: str, column: ResultColumn | Chunks) -> pl.Series:
    if isinstance(column, Chunks):
        return pl.concat([to_series(name, piece) for piece in column.pieces])
    if isinstance(column, Thresholds):
        return column.values.alias(name)
    if isinstance(column, Text):
        labels = pl.Series(name, column.labels, pl.String)
        return labels.new_from_index(0, len(column.codes)) if len(labels) == 1 else labels.gather(column.codes)
    if isinstance(column, np.ma.MaskedArray):
        return pl.Series(name, column.data).scatter(np.flatnonzero(column.mask), None)
    return pl.Series(name, column, nan_to_null=True)
