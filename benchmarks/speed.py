"""Run each job beside its peers, check that the answers agree, and print time ratios and peak memory.

uv run --group peers benchmarks/speed.py [text that a job's name must contain]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from data import make
from jobs import Job, all_jobs
from measure import MEMORY_BOUND, best_time, extra_memory, size_of

import rocframe

MEMORY_FLOOR = 16e6
"""Below this many bytes, a fixed working set for each thread outweighs the data."""


def frames(job: Job):
    frame = make(job.shape, job.columns)
    return {"polars": frame, "pandas": frame.to_pandas()}


def check(job: Job, tool: str, answer, expected) -> None:
    answer = answer() if callable(answer) else answer
    if not np.allclose(answer, expected, rtol=0, atol=job.tolerance):
        sys.exit(f"{job.name}, {job.shape}: {tool} gives {answer}, but rocframe gives {expected}")


def run(job: Job, peer_times: dict, with_memory: bool) -> bool:
    kinds = frames(job)
    cells, ratios = [], []
    for kind, frame in kinds.items():
        ours, result = best_time(lambda frame=frame: job.call(frame.roc))
        key = (id(job.peers), job.shape, kind)
        if key not in peer_times:
            peer_times[key] = {name: best_time(lambda: peer(frame)) for name, peer in job.peers.items()}  # noqa: B023
        for name, (_, answer) in peer_times[key].items() if job.answer else ():
            check(job, name, answer, job.answer(result))
        fastest, (theirs, _) = min(peer_times[key].items(), key=lambda item: item[1][0])
        ratios.append(theirs / ours)
        if kind == "polars":
            cells += [f"{fastest} {milliseconds(theirs)}", milliseconds(ours)]
    lazy, _ = best_time(lambda: job.call(kinds["polars"].lazy().roc).collect())
    cells += [*map(times, ratios), times(job.target), milliseconds(lazy)]
    short = ["time"] * (min(ratios) < job.target)
    if with_memory:
        extra, read = max(extra_memory(kinds["polars"], job.call), 0), size_of(kinds["polars"])
        cells.append(f"{extra / 1e6:.0f} MB" + (f" ({extra / read:.1f}x)" if extra > MEMORY_FLOOR else ""))
        short += ["memory"] * (extra > max(MEMORY_BOUND * read, MEMORY_FLOOR))
    print(
        "|", " | ".join([job.name, str(job.shape), *cells, ", ".join(f"**{each}**" for each in short)]), "|", flush=True
    )
    return not short


def times(ratio: float) -> str:
    return f"{ratio:.1f}x" if ratio > 0.5 else f"1/{1 / ratio:.1f}"


def report_figures() -> str:
    frame, start = rocframe.example_cohort(100_000), time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "report.html")
        frame.roc.report("died", ["old_model", "new_model"], subgroups=["site", "sex", "age"], missing="drop").save(
            page
        )
        seconds, megabytes = time.perf_counter() - start, page.stat().st_size / 1e6
    return f"A report on 100,000 rows, 2 models and 3 variables: {seconds:.1f} s, and {megabytes:.2f} MB of HTML."


def import_figure() -> str:
    code = (
        "import time, pandas, polars; start = time.perf_counter(); import rocframe; print(time.perf_counter() - start)"
    )
    with tempfile.TemporaryDirectory() as cache:  # with compiled bytecode, as an installed package has
        variables = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": cache}
        seconds = min(float(subprocess.check_output([sys.executable, "-c", code], env=variables)) for _ in range(5))
    return f"`import rocframe` adds {seconds:.3f} s to polars and pandas."


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:,.0f}" if seconds > 0.01 else f"{seconds * 1e3:.2g}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="")
    parser.add_argument("--no-memory", action="store_true")
    arguments = parser.parse_args()
    header = [
        "job",
        "input",
        "fastest peer, ms",
        "rocframe, ms",
        "ratio from polars",
        "from pandas",
        "target",
    ]
    header += ["lazy, ms", *["extra memory"] * (not arguments.no_memory), "falls short in"]
    print("|", " | ".join(header), "|\n|" + "---|" * len(header))
    peer_times = {}
    jobs = [job for job in all_jobs() if arguments.only in f"{job.name}, {job.shape}"]
    met = [run(job, peer_times, not arguments.no_memory) for job in jobs]
    print(f"\n{report_figures()}\n{import_figure()}" if not arguments.only else "")
    print(f"{sum(met)} of {len(met)} jobs meet their targets. All answers agree.")


if __name__ == "__main__":
    main()
