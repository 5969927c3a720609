"""Moving the partitions of a Dask frame."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from threading import Lock
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa

from rocframe.engines.distributed.parts import Parts, Platform, Task

_FEW_PARCELS = 256
_PLANNING = Lock()
"""Before Python 3.12, two threads that plan Dask frames at once can deadlock in its cached properties."""


@dataclass(frozen=True)
class DaskFrame:
    frame: Any
    platform = Platform("Dask", ".compute()")

    @property
    def columns(self) -> Sequence[Hashable]:
        return list(self.frame.columns)

    def empty(self) -> pd.DataFrame:
        return pd.DataFrame(self.frame._meta)

    def select(self, names: Sequence[Hashable]) -> DaskFrame:
        return DaskFrame(self.frame[list(names)])

    def kept(self) -> DaskFrame:
        return DaskFrame(self.frame.persist())

    def parts(self) -> Parts:
        with _PLANNING:
            return _Parts(self.frame.to_delayed())


class _Parts(Parts):
    def __init__(self, delayed: Sequence[Any]) -> None:
        self._delayed = delayed

    def _gather(self, work: Task) -> list[Any]:
        shared = dask.delayed(work, traverse=False)
        return list(dask.compute(*(dask.delayed(Task.run)(shared, part) for part in self._delayed)))

    def _shuffle(self, split: Task, merge: Task, count: int) -> Parts:
        splitting, merging = (dask.delayed(each, traverse=False) for each in (split, merge))
        exchange = self._by_tasks if len(self._delayed) * count <= _FEW_PARCELS else self._by_shuffle
        merged = (dask.delayed(_merge)(merging, *each) for each in enumerate(exchange(splitting, count)))
        return _Parts(dask.persist(*merged))

    def _by_tasks(self, split: Any, count: int) -> list[Any]:
        """A task for each parcel, which spares a shuffle's set-up and its trip to disk."""
        pieces = [dask.delayed(Task.run, nout=count)(split, part) for part in self._delayed]
        return list(map(list, zip(*pieces, strict=True)))

    def _by_shuffle(self, split: Any, count: int) -> list[Any]:
        pieces = [dask.delayed(_split)(split, part) for part in self._delayed]
        with _PLANNING:
            parcels = dd.from_delayed(pieces, _as_frame([]), verify_meta=False)
            # Division i holds number i alone: the last division also takes its upper bound, which no parcel has.
            received = parcels.set_index("to", divisions=list(range(count + 1))).to_delayed()
        return list(received)


def _as_frame(parcels: list[bytes]) -> pd.DataFrame:
    """Each parcel is one row, since Dask would sort single rows again."""
    column = pd.arrays.ArrowExtensionArray(pa.array(parcels, pa.large_binary()))
    return pd.DataFrame({"to": np.arange(len(parcels)), "parcel": column}, copy=False)


def _split(split: Task, part: Any) -> pd.DataFrame:
    return _as_frame(split.run(part))


def _merge(merge: Task, number: int, parcels: list[bytes] | pd.DataFrame) -> Any:
    if isinstance(parcels, pd.DataFrame):
        parcels = [each.as_buffer() for each in pa.array(parcels["parcel"])]
    return merge.run(number, parcels)
