"""polars frames, eager and lazy."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from operator import call
from typing import Any, TypeAlias

import numpy as np
import polars as pl
import polars.selectors as cs

from rocframe.core import parallel
from rocframe.core.text import Text
from rocframe.errors import RocError
from rocframe.frames.given import Named, as_series, check_indexes, check_length, is_array, spelled_out
from rocframe.frames.pandas_source import as_polars
from rocframe.frames.result import Chunks, Result, ResultColumn, Thresholds
from rocframe.frames.source import Extension, Inputs, Loaded, Roles, check_new_columns, no_such_column, not_a_name
from rocframe.frames.values import gather

Argument: TypeAlias = str | pl.Expr | Named


class EagerSource:
    def __init__(self, frame: pl.DataFrame) -> None:
        self._frame = frame

    def read(self, roles: Roles) -> Inputs:
        return {
            role: [column for each in arguments for column in self._columns(role, each)] if arguments else []
            for role, arguments in _by_role(roles).items()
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

    def _columns(self, role: str, argument: Argument) -> list[pl.Series]:
        if isinstance(argument, Named):
            if not is_array(argument.column):
                return [each.alias(str(argument.name)) for each in self._columns(role, argument.column)]
            return [_of_height(role, array_column(role, argument), self._frame.height)]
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
        arguments = {_identity(each): each for own in _by_role(roles).values() for each in own}
        columns = {key: each.column if isinstance(each, Named) else each for key, each in arguments.items()}
        return _Collected(self.read(columns))

    def _select(self, roles: Roles) -> tuple[list[pl.Expr], Callable[[pl.DataFrame], Inputs]]:
        """The columns needed, and how to sort them into their roles once collected."""
        available = self._frame.collect_schema()
        selected: list[pl.Expr] = []
        aliases: dict[str, dict[str, str]] = {role: {} for role in roles}
        for role, arguments in _by_role(roles).items():
            for argument in arguments:
                expression, names = self._expression(role, argument, available)
                # Two arguments may give columns of one name, as "age" and pl.col("age") > 65 do.
                prefix = f"{len(selected)}:"
                is_single = len(names) == 1
                selected.append(expression.alias(prefix + names[0]) if is_single else expression.name.prefix(prefix))
                aliases[role].update({prefix + name: name for name in names})

        return selected, lambda rows: {
            role: [rows.get_column(alias).alias(name) for alias, name in names.items()]
            for role, names in aliases.items()
        }

    def _expression(self, role: str, argument: Argument, available: pl.Schema) -> tuple[pl.Expr, list[str]]:
        """What selects an argument's columns, and their names."""
        if isinstance(argument, Named):
            if not is_array(argument.column):
                return self._expression(role, argument.column, available)[0], [str(argument.name)]
            values = array_column(role, argument)
            rows = pl.int_range(pl.len())  # the length can be checked only when the query runs
            return rows.map_batches(lambda rows: _of_height(role, values, len(rows)), values.dtype), [values.name]
        if isinstance(argument, pl.Expr):
            return argument, _output_names(self._frame, role, argument)
        if argument not in available:
            raise no_such_column(role, argument, available)
        return cs.by_name(argument).as_expr(), [argument]


class _Collected(EagerSource):
    """Columns by the argument that asked for them, which may be an expression."""

    def __init__(self, columns: Inputs) -> None:
        self._known = columns

    def _columns(self, role: str, argument: Argument) -> list[pl.Series]:
        if isinstance(argument, Named) and is_array(argument.column):
            return [array_column(role, argument)]
        return super()._columns(role, argument) if isinstance(argument, Named) else self._known[_identity(argument)]


def _identity(argument: Argument) -> str:
    argument = argument.column if isinstance(argument, Named) else argument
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


def arguments_of(role: str, value: Any) -> list[Argument]:
    if isinstance(value, str):
        return [value]
    arguments = spelled_out(role, value, lambda each: isinstance(each, list | tuple))
    for argument in arguments:
        column = argument.column if isinstance(argument, Named) else argument
        if not (isinstance(column, str | pl.Expr) or is_array(column)):
            raise not_a_name(role, column, "For a list of values, pass np.array(values).")
    return arguments


def _by_role(roles: Roles) -> dict[str, list[Argument]]:
    arguments = {role: [] if value is None else arguments_of(role, value) for role, value in roles.items()}
    check_indexes(arguments)
    return arguments


def array_column(role: str, given: Named) -> pl.Series:
    values = as_series(role, given.column)
    return (values if isinstance(values, pl.Series) else as_polars(role, values.rename(given.name))).alias(
        str(given.name)
    )


def _of_height(role: str, column: pl.Series, height: int) -> pl.Series:
    check_length(role, len(column), height)
    return column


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
    first, *others = parallel.each(call, makers) if result.is_long else map(call, makers)
    return first.to_frame().hstack(others)  # the constructor takes three times as long


def to_series(name: str, column: ResultColumn | Chunks) -> pl.Series:
    if isinstance(column, Chunks):
        return pl.concat([to_series(name, piece) for piece in column.pieces])
    if isinstance(column, Thresholds):
        return column.values.alias(name)
    if isinstance(column, Text):
        codes, labels = column.codes, _labels(name, column.labels)
        if len(column.labels) == 1 or len(codes) == 1:
            return labels.new_from_index(int(codes[0]) if len(codes) else 0, len(codes))
        return gather(labels, codes)
    if isinstance(column, np.ma.MaskedArray):
        return pl.Series(name, column.data).scatter(np.flatnonzero(column.mask), None)
    return pl.Series(name, column, nan_to_null=True)


@lru_cache(64)
def _labels(name: str, labels: tuple[str | None, ...]) -> pl.Series:
    """Cached, because making a Series is a large part of a call on a small frame."""
    return pl.Series(name, labels, pl.String)
