"""The arrays that a verb allocates stay within four times the columns read, beyond its result."""

import gc
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from oracles import TIMED, cohort

from rocframe.core import parallel
from rocframe.inference.draws import Draws

ROWS = 100_000
BOOTSTRAP = {"ci": "bootstrap", "n_boot": 6}
EVERY_DESIGN = [
    ("auc", {}),
    ("partial_auc", {}),
    ("average_precision", {}),
    ("curve", {}),
    ("cutoff", {}),
    ("metrics", {"threshold": 0.5}),
    ("summary", {}),
    ("calibration", {}),
    ("calibration", {"method": "bins"}),
    ("calibration", {"method": "isotonic"}),
    ("recalibrate", {}),
    ("dca", {"thresholds": [0.1, 0.2, 0.3, 0.4, 0.5]}),
]
CALLS = [
    *((verb, options | design) for verb, options in EVERY_DESIGN for design in ({}, {"cluster": "unit"}, TIMED)),
    ("auc", BOOTSTRAP),
    ("auc", BOOTSTRAP | {"cluster": "site", "n_boot": 40}),
    ("curve_band", BOOTSTRAP),
    ("average_precision", BOOTSTRAP),
    ("summary", BOOTSTRAP | {"metrics": ["brier"]}),
    ("concordance", {"truth": "y", "time": "time"}),
]


@pytest.fixture(scope="module")
def frame():
    rows = cohort(0, ROWS, ties=False)
    return rows.with_columns(rows["time"] - rows["t"], site=rows["unit"] % 40)


@pytest.mark.parametrize(("verb", "options"), CALLS, ids=str)
def test_peak_memory(monkeypatch, frame, verb, options):
    monkeypatch.setattr(parallel, "BLOCK", 2048)  # so that what each thread holds is as small a share as at scale
    monkeypatch.setattr(parallel, "threads", lambda: 1)
    options = {"truth": "y", "score": "s"} | options
    read = frame.select(options[role] for role in ("truth", "score", "cluster", "time") if role in options)
    getattr(read.head(300).roc, verb)(**options)  # for the lazy imports
    gc.disable()  # arrays kept by a cycle of references count too
    tracemalloc.start()
    try:
        result = getattr(read.roc, verb)(**options)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
        gc.enable()
    assert peak - result.drop(read.columns, strict=False).estimated_size() < 4 * read.estimated_size()


def test_further_threads_hold_no_further_long_replicates(monkeypatch):
    monkeypatch.setattr(parallel, "BLOCK", 64)
    monkeypatch.setattr(parallel, "_polars_threads", lambda: 8)

    def evaluate(drawn):
        time.sleep(0.01)
        return threading.get_ident()

    with ThreadPoolExecutor(7) as pool:
        monkeypatch.setattr(parallel, "_pool", lambda process: pool)
        threads = Draws([np.ones(5000, int)]).run(evaluate, 16, 0, lambda done: None)
    assert len(threads) == 16
    assert len(set(threads)) <= 2
