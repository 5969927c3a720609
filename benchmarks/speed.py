"""Run each job beside its peers, check that the answers agree, and print time ratios and peak memory.

uv run --group peers benchmarks/speed.py [text that a job's name must contain]
"""

import argparse
import sys

import numpy as np
from data import make
from jobs import Job, all_jobs
from measure import MEMORY_BOUND, best_time, extra_memory, size_of

import rocframe  # noqa: F401 (registers .roc)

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
    cells += [f"{ratio:.1f}x" for ratio in ratios] + [f"{job.target:g}x", milliseconds(lazy)]
    met = min(ratios) >= job.target
    if with_memory:
        extra, read = max(extra_memory(kinds["polars"], job.call), 0), size_of(kinds["polars"])
        cells.append(f"{extra / 1e6:.0f} MB" + (f" ({extra / read:.1f}x)" if extra > MEMORY_FLOOR else ""))
        met &= extra <= max(MEMORY_BOUND * read, MEMORY_FLOOR)
    print("|", " | ".join([job.name, str(job.shape), *cells, "" if met else "**short**"]), "|", flush=True)
    return met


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
    header += ["lazy, ms", *["extra memory"] * (not arguments.no_memory), ""]
    print("|", " | ".join(header), "|\n|" + "---|" * len(header))
    peer_times = {}
    jobs = [job for job in all_jobs() if arguments.only in f"{job.name}, {job.shape}"]
    met = [run(job, peer_times, not arguments.no_memory) for job in jobs]
    print(f"\n{sum(met)} of {len(met)} jobs meet their targets. All answers agree.")


if __name__ == "__main__":
    main()
