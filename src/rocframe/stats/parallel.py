"""Cache-sized blocks of work on as many threads as polars uses. NumPy releases the GIL."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import numpy as np
from polars import thread_pool_size

from rocframe.stats.arrays import Array, undefined_as_nan

T = TypeVar("T")
R = TypeVar("R")

BLOCK = 1 << 17
"""Rows in one piece of work: few enough to stay in cache, enough to hide the cost of a NumPy call."""

_QUEUED = 256
_WORKER = "rocframe-worker"


def threads() -> int:
    """How many threads new work may use. Work that is already on one stays there."""
    return 1 if threading.current_thread().name.startswith(_WORKER) else thread_pool_size()


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, because a forked child inherits none of its parent's threads."""
    return ThreadPoolExecutor(thread_pool_size(), _WORKER)


def stream(work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """Yield `work(item)` for each item, in order."""
    if len(items) < 2 or threads() == 1:
        yield from map(work, items)
        return

    def quietly(item: T) -> R:
        with undefined_as_nan():
            return work(item)

    for start in range(0, len(items), _QUEUED):
        yield from _pool(os.getpid()).map(quietly, items[start : start + _QUEUED])


def each(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`[work(item) for item in items]`, on threads."""
    return list(stream(work, items))


def each_by_size(work: Callable[[T], R], items: Sequence[T], is_large: Sequence[bool]) -> list[R]:
    """Like `each`, but a large item has all the threads to itself, for `work` to use."""
    of_small = iter(each(work, [item for item, large in zip(items, is_large, strict=True) if not large]))
    return [work(item) if large else next(of_small) for item, large in zip(items, is_large, strict=True)]


def over_blocks(work: Callable[[slice], R], length: int) -> list[R]:
    """Call `work` on consecutive slices that cover `length` rows."""
    return each(work, [slice(start, min(start + BLOCK, length)) for start in range(0, length, BLOCK)])


def take(values: Array, rows: Array) -> Array:
    """`values[rows]`, on threads."""
    taken = np.empty(len(rows), values.dtype)
    # The default mode checks bounds by way of a second buffer.
    over_blocks(lambda part: values.take(rows[part], out=taken[part], mode="wrap"), len(rows))
    return taken
