"""Time and peak memory of one call."""

import cProfile
import multiprocessing
import re
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import polars as pl

import rocframe

MEMORY_BOUND = 4


def best_time(call: Callable, budget: float = 0.3, once_over: float = 0.7) -> tuple[float, object]:
    """The best of at least three runs, and of as many as fit the budget in seconds; and the answer.

    A call of more than `once_over` seconds runs once.
    """
    times = []
    while len(times) < 3 or sum(times) < budget:
        start = time.perf_counter()
        answer = call()
        times.append(time.perf_counter() - start)
        if times[0] > once_over:
            break
    return min(times), answer


def profile(call: Callable, runs: int) -> str:
    """The steps in which the calling thread spends most time. It has its share of all work that is done on threads."""
    with cProfile.Profile() as profiler:
        for _ in range(runs):
            call()
    entries = sorted(profiler.getstats(), key=lambda each: -each.inlinetime)
    total, calls = sum(each.inlinetime for each in entries), sum(each.callcount for each in entries) // runs

    def name(code) -> str:
        if isinstance(code, str):  # such as "<method 'sort' of 'numpy.ndarray' objects>"
            return re.search(r"method '?(?:\w+\.)*(\w+)|$", code)[1] or code
        return f"{Path(code.co_filename).stem}.{code.co_name}"

    return ", ".join(f"`{name(each.code)}` {each.inlinetime / total:.0%}" for each in entries[:6]) + f" | {calls:,}"


def extra_memory(frame: pl.DataFrame, call: Callable) -> float:
    """The rise in peak resident memory during `call(frame.roc)`, beyond its result, in bytes. Linux only.

    It runs in a fresh process, where no freed memory is lying about to hide it.
    """
    with tempfile.TemporaryDirectory() as folder, multiprocessing.get_context("spawn").Pool(1) as pool:
        path = Path(folder, "frame.arrow")
        frame.write_ipc(path, record_batch_size=frame.height)
        return pool.apply(_extra_memory, (path, call))


def _extra_memory(path: Path, call: Callable) -> float:
    warnings.simplefilter("ignore", rocframe.RocWarning)
    frame = pl.read_ipc(path).rechunk()
    frame.select(pl.all().max())  # bring every page in
    call(frame.head(2000).roc)  # and every lazy import
    Path("/proc/self/clear_refs").write_text("5")
    before = _peak()
    result = call(frame.roc)
    peak = _peak()
    return (
        peak - before - (size_of(result.drop(frame.columns, strict=False)) if isinstance(result, pl.DataFrame) else 0)
    )


def _peak() -> int:
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def size_of(frame: pl.DataFrame) -> float:
    """polars' estimate leaves out the 16-byte view of each string, and short strings lie within that."""
    return frame.select(~pl.selectors.string()).estimated_size() + 16 * frame.height * frame.dtypes.count(pl.String)
