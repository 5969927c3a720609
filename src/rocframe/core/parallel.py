"""Cache-sized blocks of work on as many threads as polars uses. NumPy releases the GIL."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import TypeVar

import numpy as np
from numpy.typing import DTypeLike
from polars import thread_pool_size

from rocframe.core.arrays import Array, ByRows, index_type, is_constant, undefined_as_nan

T = TypeVar("T")
R = TypeVar("R")

BLOCK = 1 << 17
"""Rows in one piece of work: few enough to stay in cache, enough to hide the cost of a NumPy call."""

_failures: ContextVar[list[BaseException] | None] = ContextVar("failures", default=None)
"""Within work that has been shared out, what has gone wrong on any of its threads."""
_is_in_worker = ContextVar("is_in_worker", default=False)


@cache
def keep_freed_blocks() -> None:
    """Call this before a loop over blocks that may never make a larger array, as a bootstrap does.

    glibc hands freed memory back to the system beyond twice the largest array that it has seen freed. Until it has
    seen one of several blocks, every block's temporaries are paged in anew, which doubles the loop's time.
    """
    np.empty(8 * BLOCK)


def block() -> int:
    return BLOCK // 10 if _is_in_worker.get() else BLOCK


@contextmanager
def as_worker_task() -> Iterator[None]:
    """For work that a scheduler has shared out already.

    On Dask's workers every array of 128 KB or more is paged in anew from the system, hence the smaller blocks.
    """
    token = _is_in_worker.set(True)
    try:
        with undefined_as_nan():
            yield
    finally:
        _is_in_worker.reset(token)


def threads() -> int:
    """How many threads new work may use. Work that has been shared out already stays on its thread."""
    return 1 if _failures.get() is not None or _is_in_worker.get() else _polars_threads()


@cache
def _polars_threads() -> int:
    """Asked from a thread of our own: inside a lazy query, polars answers 1."""
    with ThreadPoolExecutor(1) as outside:
        return outside.submit(thread_pool_size).result()


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, because a forked child inherits none of its parent's threads."""
    return ThreadPoolExecutor(_polars_threads() - 1, "rocframe")


def each(work: Callable[[T], R], items: Sequence[T], at_once: int | None = None) -> list[R]:
    """`[work(item) for item in items]`, on threads; on no more than `at_once`, where each item takes much memory.

    The caller works too. Handing every item to a pool costs a wake-up each, which undoes the gain on
    steps of a millisecond.
    """
    if len(items) == 1:
        return [_unless_failed(work, items[0])]
    if not items or threads() == 1:
        return [_unless_failed(work, item) for item in items]
    keep_freed_blocks()
    results: dict[int, R] = {}
    failures: list[BaseException] = []
    waiting = iter(range(len(items)))

    def drain() -> None:
        _failures.set(failures)
        try:
            for number in waiting:
                results[number] = _unless_failed(work, items[number])
        except BaseException as failure:
            failures.append(failure)

    try:
        # The copied context also carries NumPy's error state.
        helpers = [_pool(os.getpid()).submit(copy_context().run, drain) for _ in items[:at_once][1 : threads()]]
        copy_context().run(drain)
        for helper in helpers:
            if not (failures or helper.cancel()):
                helper.result()
    except KeyboardInterrupt as interrupt:
        failures.append(interrupt)
    if failures:
        raise failures[0]
    return [results[number] for number in range(len(items))]


def _unless_failed(work: Callable[[T], R], item: T) -> R:
    """After an error or Ctrl-C, the other threads stop at their next block, however deep in their work."""
    if _failures.get():
        raise CancelledError
    return work(item)


def each_by_size(work: Callable[[T], R], items: Sequence[T], is_large: Sequence[bool]) -> list[R]:
    """Like `each`, but a large item has all the threads to itself, for `work` to use."""
    if len(items) == 1:
        return [work(items[0])]
    of_small = iter(each(work, [item for item, large in zip(items, is_large, strict=True) if not large]))
    return [work(item) if large else next(of_small) for item, large in zip(items, is_large, strict=True)]


def blocks(length: int, size: int | None = None) -> list[slice]:
    """Consecutive slices that cover `length` rows."""
    size = size or block()
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def over_blocks(work: Callable[[slice], R], length: int, size: int | None = None) -> list[R]:
    return [work(slice(0, length))] if 0 < length <= (size or block()) else each(work, blocks(length, size))


def fill(values_in: ByRows, length: int, dtype: DTypeLike = float) -> Array:
    """One array from its blocks, so that what it takes to work them out stays in cache."""
    if length <= block():
        return values_in(slice(0, length)).astype(dtype, copy=False)
    filled = np.empty(length, dtype)
    over_blocks(lambda part: filled.__setitem__(part, values_in(part)), length)
    return filled


def scatter(values: Array, rows: Array) -> Array:
    """The inverse of `take`, for `rows` that are a permutation."""
    if is_constant(values):
        return values
    placed = np.empty_like(values)
    over_blocks(lambda part: placed.__setitem__(rows[part].astype(np.intp), values[part]), len(rows))
    return placed


def take(values: Array, rows: Array) -> Array:
    """`values[rows]`, on threads."""
    if is_constant(values):
        return np.broadcast_to(values[:1], len(rows)) if len(rows) else values[:0]
    if len(rows) <= block():
        return values.take(rows)
    taken = np.empty(len(rows), values.dtype)
    # The default mode checks bounds by way of a second buffer.
    over_blocks(lambda part: values.take(rows[part], out=taken[part], mode="clip"), len(rows))
    return taken


def flatnonzero(mask: Array) -> Array:
    """`np.flatnonzero(mask)` on threads, in half the memory."""
    if len(mask) <= block():
        return mask.nonzero()[0]
    firsts = np.cumsum([0, *(np.count_nonzero(mask[part]) for part in blocks(len(mask)))])
    rows = np.empty(firsts[-1], index_type(len(mask)))

    def find(part: slice) -> None:
        found, first = mask[part].nonzero()[0], firsts[part.start // block()]
        np.add(found, part.start, out=rows[first : first + len(found)], casting="unsafe")

    over_blocks(find, len(mask))
    return rows


def extremes(values: Array) -> Array:
    """The least and the greatest of some values, on threads. Both are NaN if any value is."""
    ends = np.array(over_blocks(lambda part: (values[part].min(), values[part].max()), len(values)))
    return np.array([ends[:, 0].min(), ends[:, 1].max()]) if len(ends) > 1 else ends[0]
