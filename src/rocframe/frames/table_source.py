"""Arrow tables, DuckDB relations and Ibis tables. Each selects the columns itself, and streams them as Arrow."""

from typing import TYPE_CHECKING, Any

import polars as pl
import polars.selectors as cs

from rocframe.frames.given import Named, is_array
from rocframe.frames.polars_source import EagerSource, arguments_of
from rocframe.frames.source import Extension, Inputs, Roles, no_such_column

if TYPE_CHECKING:
    import narwhals.stable.v2 as nw


class TableSource(EagerSource):
    def __init__(self, table: Any) -> None:
        import narwhals.stable.v2 as nw  # it is slow to import

        wrapped = nw.from_native(table, pass_through=True)
        # A bare stream cannot select, and may be read only once.
        self._table = (
            wrapped if isinstance(wrapped, nw.DataFrame | nw.LazyFrame) else nw.from_native(pl.DataFrame(table))
        )

    def read(self, roles: Roles) -> Inputs:
        return self.collected(roles).read(roles)

    def extend(self, roles: Roles, compute: Extension) -> pl.DataFrame:
        return EagerSource(_fetched(self._table)).extend(roles, compute)

    def collected(self, roles: Roles) -> EagerSource:
        """The columns that the arguments need, from one query."""
        available = self._table.columns
        needed = [
            name
            for role, value in roles.items()
            for each in arguments_of(role, value)
            for name in self._needs(role, each)
        ]
        # Arrays are held to the table's length, so some column must come.
        return EagerSource(_fetched(self._table.select(list(dict.fromkeys(needed)) or available[:1])))

    def _needs(self, role: str, argument: Any) -> list[str]:
        available = self._table.columns
        if isinstance(argument, Named):
            return [] if is_array(argument.column) else self._needs(role, argument.column)
        if cs.is_selector(argument):
            return list(cs.expand_selector(_fetched(self._table.head(0)), argument))
        if isinstance(argument, pl.Expr) and argument.meta.has_multiple_outputs():
            return available
        names: list[str] = argument.meta.root_names() if isinstance(argument, pl.Expr) else [argument]
        for name in names:
            if name not in available:
                raise no_such_column(role, name, available)
        return names


def _fetched(table: "nw.DataFrame[Any] | nw.LazyFrame[Any]") -> pl.DataFrame:
    """polars would read ordered levels as unordered ones, so their order is put back."""
    import narwhals.stable.v2 as nw

    frame = pl.DataFrame(table.to_native())
    for place, (name, dtype) in enumerate(table.collect_schema().items()):
        levels = list(dtype.categories) if isinstance(dtype, nw.Enum) else None
        if dtype == nw.Categorical and isinstance(table, nw.DataFrame) and nw.is_ordered_categorical(table[name]):
            levels = table[name].cat.get_categories().to_list() if len(table) else []
        if levels is not None:
            texts = pl.Series(levels).cast(pl.String)
            frame.replace_column(place, frame.get_column(name).cast(pl.String).cast(pl.Enum(texts)))
    return frame
