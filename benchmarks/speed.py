"""Run each job beside its peers, check that the answers agree, and print time ratios and peak memory.

uv run --group peers benchmarks/speed.py [text that a job's name must contain]

It takes about six minutes. A peer that is slow, or far behind the fastest, is timed from polars alone.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import warnings
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from costs import Cost, all_costs
from data import Shape, make
from measure import MEMORY_BOUND, best_time, extra_memory, profile, size_of

import rocframe

USUAL = {"scores": "probabilities", "prevalence": 0.3}
MEMORY_FLOOR = 16e6
"""Below this many bytes, a fixed working set for each thread outweighs the data."""

PROFILES = {}
"""For each job that is too slow, where the time of its worst input goes."""


@lru_cache(1)
def frames(shape: Shape, columns: tuple[str, ...]):
    frame = make(shape, columns)
    return {"polars": frame, "pandas": frame.to_pandas()}


def check(job, tool: str, answer, expected) -> None:
    answer = answer() if callable(answer) else answer
    if not np.allclose(answer, expected, rtol=0, atol=job.tolerance):
        sys.exit(f"{job.name}, {job.shape}: {tool} gives {answer}, but rocframe gives {expected}")


def time_peers(job, kinds: dict) -> dict:
    """For each kind of frame, each peer's time and answer."""

    def timed(peer, kind):
        return best_time(lambda: peer(kinds[kind]), budget=0.1, once_over=0.3)

    first = {name: timed(peer, "polars") for name, peer in job.peers.items()}
    enough = min(3 * min(seconds for seconds, _ in first.values()), 2)
    again = {name: timed(peer, "pandas") for name, peer in job.peers.items() if first[name][0] < enough}
    return {"polars": first, "pandas": first | again}


def run(job, peer_times: dict, with_memory: bool) -> bool:
    kinds = frames(job.shape, job.columns)
    if (key := (id(job.peers), job.shape)) not in peer_times:
        peer_times[key] = time_peers(job, kinds)
    cells, ratios = [job.name, str(job.shape)], []
    for kind, frame in kinds.items():
        ours, result = best_time(lambda frame=frame: job.call(frame.roc), budget=0.2)
        for name, (_, answer) in peer_times[key][kind].items() if job.answer else ():
            check(job, name, answer, job.answer(result))
        fastest, (theirs, _) = min(peer_times[key][kind].items(), key=lambda item: item[1][0])
        ratios.append(theirs / ours)
        if kind == "polars":
            cells += [f"{fastest} {milliseconds(theirs)}", milliseconds(ours)]
    lazy, _ = best_time(lambda: job.call(kinds["polars"].lazy().roc).collect(), budget=0, once_over=0.1)
    cells += [*map(times, ratios), times(job.target), milliseconds(lazy)]
    if (shortfall := job.target / min(ratios)) > PROFILES.get(key := (job.name, job.shape.rows), (1,))[0]:
        runs = 200 if job.shape.rows <= 1000 else 3
        PROFILES[key] = shortfall, job.shape, profile(lambda: job.call(kinds["polars"].roc), runs)
    # Each measurement takes a fresh process, so the variants of a job go without.
    is_weighed = with_memory and job.shape.rows >= 100_000 and job.shape == replace(job.shape, **USUAL)
    return finish(cells, min(ratios) >= job.target, kinds["polars"] if is_weighed else None, job.call)


def run_cost(cost: Cost, with_memory: bool) -> bool:
    kinds = frames(Shape(1_000_000), tuple(dict.fromkeys(("y", "s", *cost.columns))))
    cells, ratios = [cost.name], []
    for frame in list(kinds.values())[: 1 if cost.is_brief else 2]:
        ours, unit = (
            best_time(lambda call=call, frame=frame: call(frame.roc), budget=0 if cost.is_brief else 0.2)[0]
            for call in (cost.call, cost.unit_call)
        )
        cells += [] if ratios else [f"{cost.unit} {milliseconds(unit)}", milliseconds(ours)]
        ratios.append(ours / unit)
    cells += [*map(times, ratios), *[""] * cost.is_brief, times(cost.target)]
    if max(ratios) > cost.target:
        PROFILES[cost.name, 0] = 1, Shape(1_000_000), profile(lambda: cost.call(kinds["polars"].roc), 1)
    read = kinds["polars"].select(cost.columns) if with_memory and not cost.is_brief else None
    return finish(cells, max(ratios) <= cost.target, read, cost.call)


def finish(cells: list[str], is_fast: bool, frame, call) -> bool:
    """Print a job's row, with its memory on any `frame`, and say whether it meets its targets."""
    short, memory = ["**time**"] * (not is_fast), ""
    if frame is not None:
        extra, read = max(extra_memory(frame, call), 0), size_of(frame)
        memory = f"{extra / 1e6:.0f} MB" + (f" ({extra / read:.1f}x)" if extra > MEMORY_FLOOR else "")
        short += ["**memory**"] * (extra > max(MEMORY_BOUND * read, MEMORY_FLOOR))
    print("|", " | ".join([*cells, memory, ", ".join(short)]), "|", flush=True)
    return not short


def start_table(*header: str) -> None:
    header = (*header, "extra memory", "falls short in")
    print("|", " | ".join(header), "|\n|" + "---|" * len(header))


def times(ratio: float) -> str:
    return f"{ratio:.1f}x"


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
    from jobs import all_jobs  # the peers are slow to import, and each measurement of memory imports this file

    warnings.simplefilter("ignore", rocframe.RocWarning)
    start_table(
        "job", "input", "fastest peer, ms", "rocframe, ms", "ratio from polars", "from pandas", "target", "lazy, ms"
    )
    peer_times, with_memory = {}, not arguments.no_memory
    jobs = [job for job in all_jobs() if arguments.only in f"{job.name}, {job.shape}"]
    met = [run(job, peer_times, with_memory) for job in jobs]
    print()
    start_table("job, on 1,000,000 rows", "against, ms", "ms", "cost from polars", "from pandas", "at most")
    met += [run_cost(cost, with_memory) for cost in all_costs() if arguments.only in cost.name]
    print("\n| job that is too slow | input | its dearest steps | calls |\n|---|---|---|---|")
    for (name, _), (_, shape, steps) in PROFILES.items():
        print(f"| {name} | {shape} | {steps} |")
    print(f"\n{report_figures()}\n{import_figure()}" if not arguments.only else "")
    print(f"{sum(met)} of {len(met)} jobs meet their targets. All answers agree.")


if __name__ == "__main__":
    main()
