"""Making the rows of each group contiguous, with the groups in the order of their keys."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from rocframe.errors import RocError
from rocframe.frames.values import Values, is_text
from rocframe.stats import parallel
from rocframe.stats.arrays import Array
from rocframe.stats.segments import Segments


@dataclass(frozen=True)
class Grouping:
    rows: Array | None
    """The input rows, group by group; None if they are in that order already."""
    groups: Segments

    def arrange(self, values: Array) -> Array:
        return values if self.rows is None else parallel.take(values, self.rows)

    def first_rows(self) -> Array:
        return self.groups.starts if self.rows is None else self.rows[self.groups.starts]


def group_rows(keys: list[pl.Series], height: int) -> Grouping:
    for key in keys:
        if key.dtype.is_nested() or key.dtype == pl.Object:
            raise RocError(f"Column {key.name!r} has type {key.dtype}, which cannot be a key. Use plain values.")
    if not keys or height == 0:
        return Grouping(None, Segments(np.array([0, height] if height else [0])))
    names = [str(number) for number in range(len(keys))]
    members = (
        pl.DataFrame(dict(zip(names, keys, strict=True)))
        .with_row_index("row")
        .group_by(names)
        .agg("row")
        .sort(names, nulls_last=True)
        .get_column("row")
    )
    return Grouping(members.explode().to_numpy(), Segments.of_sizes(members.list.len().to_numpy()))


def read_units(column: pl.Series) -> Values:
    """Codes that follow the order of the column's values. Null, NaN and blank text are missing."""
    grouping = group_rows([column], len(column))
    codes = np.empty(len(column), np.uint32)
    codes[grouping.rows] = grouping.groups.owners()
    units = column.gather(grouping.first_rows())
    if is_text(units):
        blank = units.cast(pl.String).str.strip_chars() == ""
    else:
        blank = units.is_nan() if units.dtype.is_float() else units.is_null()
    missing = blank.fill_null(True).to_numpy()
    return Values(codes, missing[codes] if missing.any() else None)
