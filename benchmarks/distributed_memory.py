"""`compare` and `subgroups` of Parquet files on a local Dask cluster of two workers with 2 GB each.

uv run benchmarks/distributed_memory.py

It needs about 8 GB of disk, and 10 GB of memory to check the answers in memory afterwards.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from distributed_auc import FILE_ROWS, on_cluster

CALLS = {
    "`compare` of two models": lambda frame: frame.roc.compare("y", ["s", "t"]),
    "`subgroups` of five levels": lambda frame: frame.roc.subgroups("y", "s", "site"),
}


def write(folder: Path, rows: int) -> list[Path]:
    paths = [folder / f"{number:05}.parquet" for number in range(rows // FILE_ROWS)]
    for number, path in enumerate(paths):
        rng = np.random.default_rng(number)
        y = rng.random(FILE_ROWS) < 0.3
        s = y + rng.normal(size=FILE_ROWS)
        columns = {
            "y": y,
            "s": s,
            "t": s + rng.normal(size=FILE_ROWS),
            "site": rng.integers(5, size=FILE_ROWS, dtype="i1"),
        }
        pl.DataFrame(columns).write_parquet(path, compression="snappy")
    return paths


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=int, default=100)
    rows = parser.parse_args().millions * 1_000_000
    print("| call | seconds | a worker's peak |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        paths = write(Path(folder), rows)
        for name, call in CALLS.items():
            found, seconds, peak = on_cluster(call, paths)
            print(f"| {name} | {seconds:.0f} | {peak / 1e9:.2f} GB |", flush=True)
            expected = call(pl.read_parquet(paths))
            for column in ("estimate", "se", "difference"):
                np.testing.assert_allclose(found[column], expected[column].to_numpy(), 1e-8, 1e-13)


if __name__ == "__main__":
    main()
