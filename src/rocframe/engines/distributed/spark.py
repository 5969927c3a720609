"""Moving the partitions of a Spark frame, as Arrow batches."""

from __future__ import annotations

import pickle
import warnings
import weakref
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import pandas as pd
import pyarrow as pa

from rocframe.engines.distributed.parts import Parts, Platform, Task

_PART_ROWS = 2_000_000
"""A Spark partition may be of any size, so it is read in parts of about this many rows."""


@dataclass(frozen=True)
class SparkFrame:
    frame: Any
    owner: object = None
    """The frame whose cache this one reads, which must outlive it."""
    platform = Platform("Spark", ".toPandas()")

    @property
    def columns(self) -> Sequence[Hashable]:
        return list(self.frame.columns)

    def empty(self) -> pd.DataFrame:
        return _as_pandas(self.frame.limit(0).toArrow(), self._zone())

    def select(self, names: Sequence[Hashable]) -> SparkFrame:
        return SparkFrame(self.frame.select(["`" + str(name).replace("`", "``") + "`" for name in names]), self)

    def kept(self) -> SparkFrame:
        if (level := self.frame.storageLevel).useMemory or level.useDisk:  # the user's own cache is not ours to free
            return self
        kept = SparkFrame(self.frame.persist())
        weakref.finalize(kept, _free, kept.frame).atexit = False
        return kept

    def parts(self) -> Parts:
        zone, names = self._zone(), list(self.frame.columns)

        def frames(batches: Iterator[Any]) -> Iterator[tuple[int, pd.DataFrame]]:
            held, rows = [], 0
            for batch in batches:
                held.append(batch)
                if (rows := rows + batch.num_rows) >= _PART_ROWS:
                    yield 0, _as_pandas(pa.Table.from_batches(held).rename_columns(names), zone)
                    held, rows = [], 0
            if held:
                yield 0, _as_pandas(pa.Table.from_batches(held).rename_columns(names), zone)

        # PySpark would read a dot in a name as the way into a struct.
        return _Parts(self.frame.toDF(*(f"c{place}" for place in range(len(names)))), frames)

    def _zone(self) -> str:
        return str(self.frame.sparkSession.conf.get("spark.sql.session.timeZone"))


class _Parts(Parts):
    def __init__(self, frame: Any, read: Callable[[Iterator[Any]], Iterator[tuple[int, Any]]]) -> None:
        """`read` gives the numbered parts in a partition's batches."""
        self._frame, self._read = frame, read

    def _gather(self, work: Task) -> list[Any]:
        read = self._read

        def results(batches: Iterator[Any]) -> Iterator[Any]:
            return (_batch([number], [_pickled(work.run(part))]) for number, part in read(batches))

        rows = _mapped(self._frame, results).collect()
        return [pickle.loads(parcel) for _, parcel in sorted(rows, key=itemgetter(0))]

    def _shuffle(self, split: Task, merge: Task, count: int) -> Parts:
        read = self._read

        def parcels(batches: Iterator[Any]) -> Iterator[Any]:
            return (_batch(range(count), split.run(part)) for _, part in read(batches))

        def merged(batches: Iterator[Any]) -> Iterator[Any]:
            received: dict[int, list[Any]] = {}
            for number, parcel in _parcels(batches):
                received.setdefault(number, []).append(parcel)
            return (_batch([number], [_pickled(merge.run(number, own))]) for number, own in received.items())

        moved = _mapped(self._frame, parcels).repartitionById(count, "number")
        parts = _Parts(_mapped(moved, merged).persist(), _unpickled)
        weakref.finalize(parts, _free, parts._frame).atexit = False
        parts._frame.count()  # while the parts that these are made from are still kept
        return parts


def _mapped(frame: Any, work: Callable[[Iterator[Any]], Iterator[Any]]) -> Any:
    with warnings.catch_warnings():  # PySpark's own conversions to pandas are not used
        warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
        return frame.mapInArrow(work, "number int, parcel binary")


def _free(frame: Any) -> None:
    with suppress(Exception):  # a session that has stopped has freed it already
        frame.unpersist()


def _pickled(value: Any) -> bytes:
    return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)


def _batch(numbers: Sequence[int], parcels: list[bytes]) -> Any:
    return pa.record_batch({"number": pa.array(numbers, pa.int32()), "parcel": pa.array(parcels, pa.binary())})


def _parcels(batches: Iterator[Any]) -> Iterator[tuple[int, Any]]:
    for batch in batches:
        yield from zip(batch["number"].to_pylist(), (each.as_buffer() for each in batch["parcel"]), strict=True)


def _unpickled(batches: Iterator[Any]) -> Iterator[tuple[int, Any]]:
    return ((number, pickle.loads(parcel)) for number, parcel in _parcels(batches))


def _as_pandas(table: Any, zone: str) -> pd.DataFrame:
    """Whole numbers with a null stay whole, and times are in the session's zone."""

    def converted(column: Any) -> Any:
        kind = column.type
        if pa.types.is_timestamp(kind) and kind.tz:
            return column.cast(pa.timestamp(kind.unit, zone)).to_pandas()
        if pa.types.is_decimal(kind) or pa.types.is_date(kind):  # as Python objects they would be slow
            return pd.Series(pd.arrays.ArrowExtensionArray(column))
        if column.null_count and (pa.types.is_integer(kind) or pa.types.is_boolean(kind)):
            nullable = "boolean" if pa.types.is_boolean(kind) else str(kind).capitalize()
            return column.to_pandas(types_mapper=lambda _: pd.api.types.pandas_dtype(nullable))
        return column.to_pandas()

    return pd.DataFrame(dict(zip(table.column_names, map(converted, table.columns), strict=True)), copy=False)
