"""Rows on a cluster's workers, and columns of theirs that stay there."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, TypeAlias, TypeVar

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from rocframe.core.arrays import Array
from rocframe.core.sample import Sample
from rocframe.engines.distributed import ranges
from rocframe.engines.distributed.parts import Parts, Platform
from rocframe.engines.distributed.ranges import Packed, Ranges

R = TypeVar("R")
OnRows: TypeAlias = Callable[[Sample, int], R]
"""A function of the rows of one range, and of its number."""


@dataclass(frozen=True, eq=False)
class Layout:
    """The rows, sorted by one of their scores. A part beyond the ranges holds whatever else was shuffled."""

    parts: Parts
    ranges: Ranges
    score: Hashable


class Rows:
    """One set of complete rows, which can be sorted by each of its scores in turn."""

    def __init__(self, layout: Layout, by_score: Mapping[Hashable, Ranges], platform: Platform) -> None:
        self.latest, self.platform, self._by_score = layout, platform, by_score
        self.kept: dict[Hashable, OnRows[Array]] = {}
        """Values of the rows that depend on the latest order, and that are to follow them into the next."""
        self._n_kept = 0

    def room(self, count: int) -> Room:
        self._n_kept += count
        return Room(self, range(self._n_kept - count, self._n_kept))

    def sorted_by(self, score: Hashable) -> Layout:
        if (old := self.latest).score != score:
            new, kept = self._by_score[score], self.kept

            def split(part: Packed) -> Sequence[Packed | None]:
                if "score" not in part:
                    return [None] * len(new)
                rows = old.ranges.rows(part)
                rows = rows.with_columns({name: values(rows, part["number"]) for name, values in kept.items()})
                return new.split(ranges.rescored(rows, old.score, score))

            self.latest, self.kept = Layout(old.parts.shuffle(split, new.merge, len(new)), new, score), {}
        return self.latest


class RemoteColumn(NDArrayOperatorsMixin):
    """A value for each row, as the way to work it out on the workers. It allows arithmetic, but not reading."""

    def __init__(self, rows: Rows, values: OnRows[Array], layout: Layout | None = None, name: Hashable = None) -> None:
        """`layout` is the order that it depends on, if any. A column that travels with the rows has a `name`."""
        self.rows, self.values, self.layout, self.name = rows, values, layout, name

    @staticmethod
    def stored(rows: Rows, name: Hashable) -> Any:
        return RemoteColumn(rows, lambda own, _: own.columns.get(name, own.score), None, name)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> RemoteColumn:
        columns = [each for each in operands if isinstance(each, RemoteColumn)]
        if method != "__call__" or options or any(isinstance(each, np.ndarray) and each.ndim > 0 for each in operands):
            self.refuse()
        readers = [each.values if isinstance(each, RemoteColumn) else each for each in operands]

        def values(rows: Sample, number: int) -> Array:
            return np.asarray(ufunc(*(each(rows, number) if callable(each) else each for each in readers)))

        return RemoteColumn(self.rows, values, layout_of(columns))

    def refuse(self, *arguments: object, **options: object) -> NoReturn:
        raise self.rows.platform.refusal("This combination of options needs single rows, so it")

    __array__ = __len__ = refuse

    def __getitem__(self, rows: Any) -> RemoteColumn:
        return self if isinstance(rows, slice) and rows == slice(None) else self.refuse()

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        self.refuse()


class Room(RemoteColumn):
    """Columns that are each filled in one order of the rows, and can be read in any later one."""

    def __init__(self, rows: Rows, places: int | range) -> None:
        self._places = places

        def one(place: int, own: Sample, number: int) -> Array:
            name = ("kept", place)
            return own.columns[name].copy() if name in own.columns else rows.kept[name](own, number)

        def values(own: Sample, number: int) -> Array:
            if isinstance(places, int):
                return one(places, own, number)
            return np.array([one(place, own, number) for place in places])

        super().__init__(rows, values, None, ("kept", places))

    def __getitem__(self, place: Any) -> RemoteColumn:
        return Room(self.rows, self._places[place]) if isinstance(self._places, range) else self.refuse()

    def __setitem__(self, everything: slice, column: RemoteColumn) -> None:
        values, score = column.values, self.rows.latest.score
        # A sample with another score may read it before the rows have moved on.
        self.rows.kept[self.name] = lambda own, number: values(
            own.with_score(own.columns.get(score, own.score)), number
        )


def layout_of(users: Sequence[Any]) -> Layout | None:
    """The order that some columns or samples depend on."""
    bound: set[Layout] = {each.layout for each in users} - {None}
    if len(bound) > 1:
        RemoteColumn.stored(users[0].rows, None).refuse()
    return bound.pop() if bound else None
