"""Try each stated limit, just within it and just past it, under a cap on memory and time; and time Ctrl-C. Linux only.

uv run benchmarks/limits.py [text that a limit's name must contain]
"""

import argparse
import multiprocessing
import os
import resource
import signal
import threading
import time
import warnings

import numpy as np
import polars as pl
from data import Shape, make

import rocframe

CAP_BYTES, CAP_SECONDS = 12e9, 120


def rows(count: int, groups: int = 1, scores: int = 1) -> pl.DataFrame:
    frame = make(Shape(count), ("y", "s", *(f"s{number}" for number in range(2, scores + 1))))
    return frame.with_columns(g=pl.int_range(count) % groups)


def grid(count: int) -> np.ndarray:
    return np.linspace(0, 0.9, count)


def classes(count: int) -> pl.DataFrame:
    names = {label: f"s{label}" for label in range(2, count + 2)}
    return rows(10_000, count, count + 1).with_columns(pl.col("g") + 2).roc.multiclass_auc("g", names)


def long_table(models: int) -> pl.DataFrame:
    wide = rows(1000, 1000, models).unpivot(index=["y", "g"], variable_name="model")
    return wide.roc.compare("y", "value", by="model", id="g", reference="s")


def searched(features: int = 20, **options) -> pl.DataFrame:
    names = [f"x{number}" for number in range(features)]
    return make(Shape(10**5), ("y", "s", *names)).roc.slices("y", "s", names, **options)


def labels(count: int) -> pl.DataFrame:
    scores = {f"y{label}": f"s{label}" for label in range(2, count + 2)}
    outcomes = [pl.col("y").shuffle(seed).alias(name) for seed, name in enumerate(scores)]
    return rows(10_000, scores=count + 1).with_columns(outcomes).roc.multilabel_auc(scores)


def counted_units(total: int) -> pl.DataFrame:
    frame = rows(1000, 10).with_columns(n=total // 1000 + (pl.int_range(1000) < total % 1000))
    return frame.roc.design(strata="g", counts="n").auc("y", "s")


def spread(columns: int) -> pl.DataFrame:
    return rocframe.format_table(rows(10**5, columns).roc.auc("y", "s", by="g"), wide="g")


LIMITS = {
    "`n_boot`, on 1,000 rows": (1_000_000, lambda n: rows(1000).roc.auc("y", "s", ci="bca", n_boot=n)),
    "rates of a band with 100,000 replicates": (
        2000,
        lambda n: rows(1000).roc.curve_band("y", "s", fpr=grid(n), ci="bootstrap", n_boot=100_000),
    ),
    "thresholds in 10,000 groups": (2000, lambda n: rows(10**6, 10_000).roc.dca("y", "s", by="g", thresholds=grid(n))),
    "thresholds of `metrics` in 1,000 groups": (
        2000,
        lambda n: rows(10**6, 1000).roc.metrics("y", "s", by="g", threshold=grid(n)),
    ),
    "`bins`, on 1M rows": (10_000, lambda n: rows(10**6).roc.calibration("y", "s", bins=n)),
    "levels, on 1M rows": (10_000, lambda n: rows(10**6, n).roc.subgroups("y", "s", "g")),
    "levels of another metric, on 100,000 rows": (
        10_000,
        lambda n: rows(10**5, n).roc.subgroups("y", "s", "g", metric="brier"),
    ),
    "models compared in all pairs, on 1,000 rows": (
        1000,
        lambda n: rows(1000, scores=n).roc.compare("y", pl.selectors.starts_with("s")),
    ),
    "models in a long table": (1000, long_table),
    "classes, on 10,000 rows": (1000, classes),
    "`folds`, on 100,000 rows": (1000, lambda n: rows(10**5).roc.recalibrate("y", "s", folds=n)),
    "groups in `check`, on 1M rows": (10_000, lambda n: rows(10**6, n).roc.check("y", "s", by="g")),
    "repeats or imputations, on 1M rows": (10_000, lambda n: rows(10**6, n).roc.design(imputation="g").auc("y", "s")),
    "total of `counts=` in strata without clusters": (100_000_000, counted_units),
    "labels, on 10,000 rows": (1000, labels),
    "operating points, on 10,000 rows": (2000, lambda n: rows(10**4).roc.metrics("y", "s", fpr=grid(n))),
    "thresholds in `compare`, on 10,000 rows": (
        2000,
        lambda n: rows(10**4, 1, 2).roc.compare("y", ["s", "s2"], metric="ppv", threshold=grid(n)),
    ),
    "prevalences in `calibration`, on 10,000 rows": (
        2000,
        lambda n: rows(10**4).roc.calibration("y", "s", prevalence=grid(n) + 0.01),
    ),
    "horizons, on 10,000 rows": (
        10_000,
        lambda n: make(Shape(10**4), ("y", "s", "time")).roc.auc("y", "s", time="time", horizon=grid(n) + 0.01),
    ),
    "prevalences in a report, on 10,000 rows": (
        60,
        lambda n: rows(10**4).roc.report("y", "s", prevalence=grid(n) + 0.01),
    ),
    "levels under weights and clusters, on 1M rows": (
        10_000,
        lambda n: (
            make(Shape(10**6), ("y", "s", "w", "unit"))
            .with_columns(g=pl.int_range(10**6) % n)
            .roc.subgroups("y", "s", "g", weights="w", cluster="unit")
        ),
    ),
    "levels in `fairness`, on 1M rows": (200, lambda n: rows(10**6, n).roc.fairness("y", "s", "g", threshold=0.3)),
    "features in `slices`, on 100,000 rows": (500, searched),
    "`depth` of `slices`, with 20 features": (4, lambda n: searched(depth=n)),
    "`limit` of `slices`, with 20 features": (100, lambda n: searched(limit=n)),
    "periods in `monitor`, on 1M rows": (5000, lambda n: rows(10**6, n).roc.monitor("y", "s", over="g", reference=0)),
    "periods in `stability`, on 1M rows": (5000, lambda n: rows(10**6, n).roc.stability("s", over="g", reference=0)),
    "columns from `wide=`": (1000, spread),
    "panels": (60, lambda n: rows(10**5, n, 2).roc.plot.curve("y", ["s", "s2"], by="g").to_dict()),
    "lines": (42, lambda n: rows(10**4, 1, n).roc.plot.curve("y", pl.selectors.starts_with("s")).to_dict()),
}
INTERRUPTED = {
    "one group": lambda frame: frame.roc.auc("y", "s", ci="bootstrap", n_boot=10**6),
    "groups": lambda frame: frame.roc.summary("y", "s", by="g", ci="bca", n_boot=10**6),
    "lazy": lambda frame: frame.lazy().roc.auc("y", "s", ci="bootstrap", n_boot=10**6).collect(),
}


def attempt(name: str, beyond: int) -> str:
    """The time includes making the input."""
    resource.setrlimit(resource.RLIMIT_DATA, (int(CAP_BYTES),) * 2)
    warnings.simplefilter("ignore", rocframe.RocWarning)
    (limit, call), start, outcome = LIMITS[name], time.perf_counter(), "done"
    try:
        call(limit + beyond)
    except rocframe.RocError:
        outcome = "refused"
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return f"{outcome} in {time.perf_counter() - start:.1f} s, {peak:.1f} GB"


def interrupt(name: str) -> str:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    frame, start = rows(2 * 10**6, 20), time.perf_counter()
    threading.Timer(2, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        INTERRUPTED[name](frame)
    except KeyboardInterrupt:
        return f"{time.perf_counter() - start - 2:.2f} s"
    return "**not stopped**"


def in_fresh_process(function, *arguments) -> str:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            return pool.apply_async(function, arguments).get(CAP_SECONDS)
        except (multiprocessing.TimeoutError, MemoryError) as error:
            return f"**{type(error).__name__}**"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="")
    only = parser.parse_args().only
    print("| what | limit | at the limit | one more |\n|---|---|---|---|")
    for name, (limit, _) in LIMITS.items():
        if only in name:
            outcomes = (in_fresh_process(attempt, name, beyond) for beyond in (0, 1))
            print("|", " | ".join([name, f"{limit:,}", *outcomes]), "|", flush=True)
    if not only:
        stops = ", ".join(f"{in_fresh_process(interrupt, name)} ({name})" for name in INTERRUPTED)
        print(f"\nCtrl-C stops a bootstrap of 2M rows in {stops}.")


if __name__ == "__main__":
    main()
