"""Cache-sized blocks of work on as many threads as polars uses. NumPy releases the GIL."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import TypeVar

import numpy as np
from polars import thread_pool_size

from rocframe.stats.arrays import Array, undefined_as_nan

T = TypeVar("T")
R = TypeVar("R")

BLOCK = 1 << 17
"""Rows in one piece of work: few enough to stay in cache, enough to hide the cost of a NumPy call."""

_is_shared_out = ContextVar("is_shared_out", default=False)
_is_in_worker = ContextVar("is_in_worker", default=False)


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
    return 1 if _is_shared_out.get() or _is_in_worker.get() else _polars_threads()


@cache
def _polars_threads() -> int:
    """Asked from a thread of our own: inside a lazy query, polars answers 1."""
    with ThreadPoolExecutor(1) as outside:
        return outside.submit(thread_pool_size).result()


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, because a forked child inherits none of its parent's threads."""
    return ThreadPoolExecutor(_polars_threads() - 1, "rocframe")


def each(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`[work(item) for item in items]`, on threads.

    The caller works too. Handing every item to a pool costs a wake-up each, which undoes the gain on
    steps of a millisecond.
    """
    if len(items) < 2 or threads() == 1:
        return [work(item) for item in items]
    results: dict[int, R] = {}
    waiting = iter(range(len(items)))

    def drain() -> None:
        _is_shared_out.set(True)
        try:
            for number in waiting:
                results[number] = work(items[number])
        finally:
            for _ in waiting:  # after an error or Ctrl-C, leave the other threads nothing to start
                pass

    # The copied context also carries NumPy's error state.
    helpers = [_pool(os.getpid()).submit(copy_context().run, drain) for _ in items[1 : threads()]]
    copy_context().run(drain)
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return [results[number] for number in range(len(items))]


def each_by_size(work: Callable[[T], R], items: Sequence[T], is_large: Sequence[bool]) -> list[R]:
    """Like `each`, but a large item has all the threads to itself, for `work` to use."""
    of_small = iter(each(work, [item for item, large in zip(items, is_large, strict=True) if not large]))
    return [work(item) if large else next(of_small) for item, large in zip(items, is_large, strict=True)]


def over_blocks(work: Callable[[slice], R], length: int) -> list[R]:
    """Call `work` on consecutive slices that cover `length` rows."""
    if 0 < length <= block():
        return [work(slice(0, length))]
    return each(work, [slice(start, min(start + block(), length)) for start in range(0, length, block())])


def take(values: Array, rows: Array) -> Array:
    """`values[rows]`, on threads."""
    if len(rows) <= block():
        return values.take(rows)
    taken = np.empty(len(rows), values.dtype)
    # The default mode checks bounds by way of a second buffer.
    over_blocks(lambda part: values.take(rows[part], out=taken[part], mode="clip"), len(rows))
    return taken
