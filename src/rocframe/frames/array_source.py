"""Arrays with no frame."""

from typing import Any

import pandas as pd
import polars as pl

from rocframe.errors import RocError
from rocframe.frames.given import Named, check_indexes, check_length, is_array, spelled_out
from rocframe.frames.polars_source import EagerSource, array_column
from rocframe.frames.source import Extension, Inputs, Roles


class NoFrame:
    """Stands for the frame where every column is given as an array."""


class ArraySource(EagerSource):
    def __init__(self) -> None:
        """There is nothing to hold."""

    def read(self, roles: Roles) -> Inputs:
        given = {role: _arrays(role, value) for role, value in roles.items()}
        check_indexes(given)
        inputs = {role: [array_column(role, each) for each in arrays] for role, arrays in given.items()}
        lengths = [(role, len(each)) for role, columns in inputs.items() for each in columns]
        for role, length in lengths[1:]:
            check_length(role, length, lengths[0][1], f"{lengths[0][0]}=")
        return inputs

    def extend(self, roles: Roles, compute: Extension) -> pl.DataFrame:
        inputs = self.read(roles)
        columns = {each.name: each for own in inputs.values() for each in own}
        return pl.DataFrame(columns).hstack(pl.DataFrame(compute(inputs), nan_to_null=True))


def _arrays(role: str, value: Any) -> list[Named]:
    arrays = spelled_out(role, _plain(value), lambda each: isinstance(each, list | tuple))
    arrays = [Named(each.name, _plain(each.column)) if isinstance(each, Named) else each for each in arrays]
    for each in arrays:
        if not is_array(column := each.column if isinstance(each, Named) else each):
            raise RocError(
                f"rocframe.roc has no frame, so {role}= takes an array, a Series or a list of values, not {column!r}. "
                "To name a column, call the verb on its frame, as in df.roc.auc(...)."
            )
    return arrays


def _plain(value: Any) -> Any:
    """With no frame there are no names, so a list of plain values is a column."""
    if not isinstance(value, list | tuple | range):
        return value
    if len(value) and is_array(value[0]):
        return value
    if len(value) and isinstance(value[0], list | tuple):
        if len(value) > len(value[0]):
            raise RocError("Expected columns, but got a list of rows. Pass one list of values for each column.")
        return list(map(_plain, value))
    return pd.Series(value, dtype=object).infer_objects().array if None not in value else pd.array(value, object)
