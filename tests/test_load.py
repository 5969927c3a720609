"""Steadiness under threads, processes, interrupts and oversized requests."""

import multiprocessing
import os
import signal
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import polars as pl
import pytest
from oracles import cohort

import rocframe


def answers(seed):
    frame = rocframe.example_cohort(300_000, seed).with_columns(
        noisy=pl.col("new_model") + pl.int_range(pl.len()) * 1e-12
    )
    auc = frame.roc.auc("died", "noisy", weights="age", ci="bootstrap", n_boot=10)
    return auc.rows() + frame.roc.auc("died", "noisy", by="site", cluster="patient").rows()


def python(code, **environment):
    command = [sys.executable, "-c", textwrap.dedent(code)]
    variables = os.environ | {"PYTHONPATH": os.path.dirname(__file__)} | environment
    return subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True)


@pytest.mark.parametrize("threads", [1, 3])
def test_the_thread_count_follows_polars_and_changes_no_digit(threads):
    code = """
        import threading, test_load
        print(test_load.answers(0))
        print(sum(each.name.startswith("rocframe") for each in threading.enumerate()))
    """
    got, helpers = python(code, POLARS_MAX_THREADS=str(threads)).communicate(timeout=120)[0].splitlines()
    assert got == str(answers(0))
    assert (int(helpers) > 0, int(helpers) < threads) == (threads > 1, True)


def test_calls_from_threads_and_workers_give_the_same_answers(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.path.dirname(__file__))
    expected = list(map(answers, range(3)))
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(answers, range(3))) == expected
    with multiprocessing.get_context("spawn").Pool(2) as processes:
        assert processes.map(answers, range(3)) == expected
    assert joblib.Parallel(2)(map(joblib.delayed(answers), range(3))) == expected


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
@pytest.mark.parametrize(("kind", "by"), [("frame", None), ("frame", "visit"), ("frame.lazy()", None)])
def test_ctrl_c_stops_a_bootstrap_of_many_minutes_and_leaves_the_interpreter_usable(kind, by):
    code = f"""
        import signal, rocframe
        signal.signal(signal.SIGINT, signal.default_int_handler)
        frame = rocframe.example_cohort(200_000)
        before = frame.roc.auc("died", "new_model")
        try:
            print("started", flush=True)
            options = dict(weights="age", by={by!r}, ci="bootstrap", n_boot=1_000_000)
            {kind}.roc.auc("died", "new_model", **options).lazy().collect()
        except KeyboardInterrupt:
            print(frame.roc.auc("died", "new_model").equals(before))
    """
    with python(code) as process:
        try:
            assert process.stdout.readline() == "started\n"
            time.sleep(1)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=30)[0] == "True\n"
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("verb", "options"),
    [
        ("dca", {"thresholds": np.linspace(0, 0.9, 5000)}),
        ("metrics", {"threshold": np.linspace(0, 0.9, 5000)}),
        ("gains", {"bins": 10_000}),
        ("calibration", {"bins": 10_000}),
        ("curve_band", {"fpr": np.linspace(0, 1, 5000)}),
    ],
)
def test_results_past_the_limit_are_refused(verb, options):
    frame = cohort(0, n=40_000)
    with pytest.raises(rocframe.RocError, match="over the limit of 20,000,000"):
        getattr(frame.roc, verb)("y", "s", by="unit", **options)


def test_too_many_replicated_figures_and_too_many_pairs_are_refused():
    frame = cohort(0)
    with pytest.raises(rocframe.RocError, match="over the limit of 200,000,000"):
        frame.roc.curve_band("y", "s", fpr=np.linspace(0, 1, 201), ci="bootstrap", n_boot=1_000_000)
    wide = frame.with_columns(pl.col("s").alias(f"m{number}") for number in range(1001))
    with pytest.raises(rocframe.RocError, match=r"limit is 1,000\. Name one"):
        wide.roc.compare("y", pl.selectors.starts_with("m"))
