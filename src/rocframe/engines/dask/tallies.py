"""A tally whose score ranges are on Dask's workers."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import dask
import numpy as np

from rocframe.core import parallel
from rocframe.core.arrays import Array
from rocframe.core.tally import Tallies, Tally, tally_of
from rocframe.engines.dask.partitions import rank_range

R = TypeVar("R")


class RemoteTallies(Tallies):
    """Only small tables travel: each part's class weights here, and the weights above it back."""

    def __init__(self, ranges: Sequence[Any], merge: bool) -> None:
        """`ranges` are delayed sorted rows, the highest scores first."""
        self._ranges, self._merge = ranges, merge
        outlines = dask.compute(*(dask.delayed(_outline)(rows, merge) for rows in ranges))
        self._firsts = np.cumsum([0, *map(len, outlines)]).tolist()
        places, weights, sizes = zip(*(part for outline in outlines for part in outline), strict=True)
        super().__init__(places, weights, sum(sizes))

    def map(self, work: Callable[[Tally], R]) -> list[R]:
        shared, totals = dask.delayed(_Held(work)), dask.delayed(_Held(self.totals))
        tasks = (
            dask.delayed(_apply)(rows, self._merge, shared, first, _Held(self.above[first:end]), totals)
            for rows, first, end in zip(self._ranges, self._firsts, self._firsts[1:], strict=False)
        )
        return [result for results in dask.compute(*tasks) for result in results]


class _Held:
    """Keeps Dask from looking inside a value for tasks, or taking a function for one."""

    def __init__(self, value: Any) -> None:
        self.value = value


@parallel.as_worker_task()
def _outline(rows: dict[str, Array], merge: bool) -> list[tuple[slice, Array, int]]:
    ranking = rank_range(rows, merge)
    return [(place, part.class_weights(), len(part)) for place, part in zip(ranking.places, ranking.parts, strict=True)]


@parallel.as_worker_task()
def _apply(rows: dict[str, Array], merge: bool, work: _Held, first: int, above: _Held, totals: _Held) -> list[Any]:
    ranking = rank_range(rows, merge)

    def on_part(number: int) -> Any:
        place = ranking.places[number]
        return work.value(
            tally_of(ranking.parts[number], place, first + number, above.value[number], totals.value[:, place])
        )

    return list(map(on_part, range(len(ranking.parts))))
