"""The exact AUC of Parquet files on a local Dask cluster of two workers with 2 GB each.

uv run benchmarks/distributed_auc.py

It prints a row for each size, with the usual Dask recipe beside it, and then repeats the
largest while a worker is killed. It needs about 6 GB of disk.
"""

import argparse
import logging
import os
import signal
import tempfile
import threading
import time
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import polars as pl
import psutil
from distributed import Client, LocalCluster

import rocframe.dask  # noqa: F401 (registers .roc)

FILE_ROWS = 2_500_000


def write(folder: Path, rows: int) -> list[Path]:
    paths = []
    for number in range(rows // FILE_ROWS):
        rng = np.random.default_rng(number)
        y = rng.random(FILE_ROWS) < 0.3
        paths.append(folder / f"{number:05}.parquet")
        pl.DataFrame({"y": y, "s": 1 / (1 + np.exp(1 - y - rng.normal(size=FILE_ROWS)))}).write_parquet(
            paths[-1], compression="snappy"
        )
    return paths


def ours(frame) -> float:
    return frame.roc.auc("y", "s", ci=None)["auc"][0]


def recipe(frame) -> float:
    """Sort, then count the positives above each negative. It is exact only because no scores tie."""
    ordered = frame.sort_values("s", ascending=False)
    y = ordered["y"].astype("int64")
    wins, positives, rows = dd.compute((y.cumsum() * (1 - y)).sum(), y.sum(), y.size)
    return int(wins) / (int(positives) * int(rows - positives))


def on_cluster(method, paths: list[Path], kill_after: float | None = None) -> tuple[float, float, float]:
    """The answer, the seconds that it took, and the most memory that a worker held."""
    options = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "2GB", "silence_logs": logging.CRITICAL}
    with LocalCluster(host="127.0.0.1", dashboard_address=None, **options) as cluster, Client(cluster) as client:
        client.run(lambda: __import__("rocframe.dask") and None)
        workers, peak, done = [psutil.Process(pid) for pid in client.run(os.getpid).values()], [0], threading.Event()

        def watch() -> None:
            if kill_after is not None:
                if not done.wait(kill_after):
                    workers[0].send_signal(signal.SIGKILL)
                return
            while not done.wait(0.05):
                peak[0] = max(peak[0], *(worker.memory_info().rss for worker in workers))

        watcher, start = threading.Thread(target=watch), time.perf_counter()
        watcher.start()
        try:
            return method(dd.read_parquet(paths)), time.perf_counter() - start, peak[0]
        finally:
            done.set()
            watcher.join()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=int, nargs="+", default=[20, 100, 200])
    parser.add_argument("--recipe-up-to", type=int, default=200)
    arguments = parser.parse_args()
    print(
        "| rows | rocframe on Dask, s | a worker's peak | the recipe, s | ratio | in memory, s |\n" + "|---" * 6 + "|"
    )
    with tempfile.TemporaryDirectory() as folder:
        everything = write(Path(folder), max(arguments.millions) * 1_000_000)
        for millions in sorted(arguments.millions):
            paths = everything[: millions * 1_000_000 // FILE_ROWS]
            auc, seconds, peak = on_cluster(ours, paths)
            compared = ["", ""]
            if millions <= arguments.recipe_up_to:
                theirs, their_seconds, _ = on_cluster(recipe, paths)
                assert abs(auc - theirs) < 1e-12, (auc, theirs)
                compared = [f"{their_seconds:.1f}", f"{their_seconds / seconds:.1f}x"]
            start = time.perf_counter()
            exact = ours(pl.read_parquet(paths))
            assert abs(auc - exact) < 1e-12, (auc, exact)
            cells = [
                f"{millions}M",
                f"{seconds:.1f}",
                f"{peak / 1e9:.2f} GB",
                *compared,
                f"{time.perf_counter() - start:.1f}",
            ]
            print("|", " | ".join(cells), "|", flush=True)
        again, longer, _ = on_cluster(ours, paths, kill_after=seconds / 2)
        print(f"\nWith a worker killed half-way: {longer:.1f} s, and the AUC differs by {abs(again - auc):.1g}.")


if __name__ == "__main__":
    main()
