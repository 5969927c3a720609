"""Simulate how often `fairness`, `stability`, `backtest`, `monitor` and `slices` raise an alarm, rightly or not.

uv run benchmarks/false_alarms.py [study ...]

An alarm is any finding in a whole call: any status that is not green, or any `p_adjusted` below 0.05.
"""

import argparse
import warnings
from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy.special import expit, ndtr

import rocframe

DESIGNS = {"plain": {}, "weights": {"weights": "w"}, "clusters": {"cluster": "unit"}}
IS_LIT = (pl.col("status") != "green").any()


def draw(runs: int, sizes: list[int], seed: int, clusters: int = 0, nested: bool = False, intercept: float = -1.5):
    """Rows in levels of these sizes, which are all alike. `p` is the true risk, and `x` its logit but for a constant.

    Clusters shift `x`, and the outcome beyond it. Unless they are `nested` in the levels, all levels share them.
    """
    rng, level = np.random.default_rng(seed), np.tile(np.repeat(np.arange(len(sizes)), sizes), runs)
    run, n = np.repeat(np.arange(runs), sum(sizes)), len(level)
    x, chance = rng.normal(size=(2, n))
    unit = rng.integers(max(clusters, 1), size=n) + nested * level * clusters
    if clusters:
        shared = rng.normal(size=(2, runs, clusters * len(sizes)))[:, run, unit]
        x, chance = np.sqrt(0.85) * np.array([x, chance]) + np.sqrt(0.15) * shared
    p = expit(intercept + 1.2 * x)
    columns = {"run": run, "level": level, "unit": unit, "x": x, "p": p, "y": ndtr(chance) < p}
    return pl.DataFrame(columns | {"w": rng.lognormal(0.3 * x, 0.6)})


def designs(runs: int, sizes: list[int], seed: int, **more) -> Iterator[tuple[str, pl.DataFrame, dict]]:
    plain = draw(runs, sizes, seed, **more)
    yield "plain", plain, {"by": "run"}
    yield "weights", plain, {"by": "run", "weights": "w"}
    yield "30 shared clusters", draw(runs, sizes, seed, 30, **more), {"by": "run", "cluster": "unit"}
    yield "20 clusters a level", draw(runs, sizes, seed, 20, True, **more), {"by": "run", "cluster": "unit"}


def share_of_runs(result: pl.DataFrame, alarm: pl.Expr) -> float:
    return result.group_by("run").agg(alarm.alias("alarm"))["alarm"].mean()


def fairness(runs: int) -> Iterator[tuple[str, str]]:
    """For the coverage, one level's scores are raised."""
    for sizes in ([60, 60], [600, 600], [500, 200, 80, 40, 20], [400] * 5, [100] * 12):
        for name, frame, options in designs(runs, sizes, 1):
            for point in [{"threshold": 0.3}, {"fpr": 0.2}][: 2 if name == "plain" else 1]:
                result = frame.roc.fairness("y", "x" if "fpr" in point else "p", "level", **point, **options)
                rates = result.group_by("criterion").agg((pl.col("p_value") < 0.05).mean())["p_value"]
                alarms = share_of_runs(result, (pl.col("p_adjusted") < 0.05).any())
                text = f"false alarms {alarms:.1%}; p < 0.05 in {rates.min():.1%} to {rates.max():.1%} by criterion"
                if "threshold" in point:
                    text += ", " + _gap_coverage(frame, options)
                yield f"{_sizes(sizes)}, {name}, {next(iter(point))}=", text


def _gap_coverage(frame: pl.DataFrame, options: dict) -> str:
    raised = pl.col("x") + 0.4 * (pl.col("level") == 0)
    census = draw(1, [400_000] * 2, 2, 100_000 * ("cluster" in options))
    truth = census.roc.fairness("y", raised, "level", threshold=0.5, weights=options.get("weights"), ci=None)
    result = frame.roc.fairness("y", raised, "level", threshold=0.5, **options).drop_nulls("gap")
    holds = {
        "gap": pl.col("gap_right").is_between("ci_low", "ci_high").mean(),
        "ratio": pl.col("ratio_right").is_between("ratio_low", "ratio_high").mean(),
    }
    covered = result.join(truth, on="criterion").group_by("criterion").agg(**holds)
    return f"gap covered {covered['gap'].min():.1%} or more, ratio {covered['ratio'].min():.1%}"


def stability(runs: int) -> Iterator[tuple[str, str]]:
    for sizes in ([50, 50], [200, 200], [200] * 13, [2000, 100, 100], [100, 1000], [1000, 1000]):
        for name, frame, options in designs(runs, sizes, 3):
            # The category has 40 levels, most of them rare.
            columns = ["x", (pl.col("x").exp() * 4).clip(0, 39).cast(int).cast(pl.String).alias("category")]
            result = frame.roc.stability(columns, over="level", reference=0, **options)
            each = result.group_by("column", maintain_order=True).agg((pl.col("p_value") < 0.05).mean())["p_value"]
            yield (
                f"{_sizes(sizes)}, {name}",
                f"false alarms {share_of_runs(result, IS_LIT):.1%} (by the limits alone "
                f"{share_of_runs(result, (pl.col('psi') > 0.1).any()):.0%}); p < 0.05 in {each[0]:.1%} for the number, "
                f"{each[1]:.1%} for the category",
            )


def backtest(runs: int) -> Iterator[tuple[str, str]]:
    for rows, intercept in ((300, -1.5), (2000, -1.5), (2000, -4), (2000, -7)):
        for name, frame, options in list(designs(runs, [rows], 4, intercept=intercept))[:3]:
            result = frame.roc.backtest("y", "p", **options)
            covered = result["predicted"].is_between(result["ci_low"], result["ci_high"]).mean()
            yield (
                f"{rows} rows, {frame['y'].mean():.1%} events, {name}",
                f"false alarms {share_of_runs(result, IS_LIT):.1%} (by Jeffreys's p alone "
                f"{share_of_runs(result, (pl.col('p_value') < 0.05).any()):.0%}); covered {covered:.1%}",
            )


def monitor(runs: int) -> Iterator[tuple[str, str]]:
    for sizes in ([100, 100], [2000, 80], [80, 2000], [600, 600], [150] * 13):
        for name, frame, options in designs(runs, sizes, 5):
            census = draw(1, [1_000_000], 6).roc.summary(
                "y", "p", metrics="ks", weights=options.get("weights"), ci=None
            )
            result = frame.roc.monitor("y", "p", over="level", reference=0, **options)
            ks = result.filter(metric="ks").drop_nulls("estimate")
            covered = ks.select(pl.lit(census["estimate"][0]).is_between("ci_low", "ci_high").mean()).item()
            yield (
                f"{_sizes(sizes)}, {name}",
                f"false alarms {share_of_runs(result, IS_LIT):.1%}; KS covered {covered:.1%}, "
                f"its p < 0.05 in {(ks['p_value'] < 0.05).mean():.1%}",
            )


PLANTED = {
    "two conditions": ((pl.col("f0") > 0.583) & (pl.col("c0") == "a"), 2),
    "a tail": (pl.col("f1") > 1.476, 2),
    "three conditions": ((pl.col("f0") > 0) & (pl.col("f2") < 0.151) & (pl.col("c0") == "a"), 3),
}
"""Each holds 7% of the rows. The second of each pair is the depth of the search."""
FEATURES = [f"f{each}" for each in range(7)] + [f"c{each}" for each in range(3)]


def with_features(rows: int, seed: int, clusters: int = 0, intercept: float = -2) -> pl.DataFrame:
    """Features that have nothing to do with the model. Under clusters, some are those of the cluster."""
    rng, frame = np.random.default_rng([seed, 1]), draw(1, [rows], seed, clusters, intercept=intercept)

    def values(name: str) -> pl.Series:
        own = (
            pl.Series(rng.normal(size=rows))
            if name[0] == "f"
            else pl.Series(list("abcd")).gather(rng.integers(4, size=rows))
        )
        return own.gather(frame["unit"]) if clusters and int(name[1]) % 2 else own

    return frame.with_columns(**{name: values(name) for name in FEATURES})


def finds(frame: pl.DataFrame, bad: pl.Expr, depth: int) -> float:
    """Where `bad` holds, the scores are shuffled. It gives the overlap (Jaccard's) of the first finding with that."""
    frame = frame.with_columns(p=pl.when(bad).then(pl.col("p").shuffle(0)).otherwise("p"))
    found = frame.roc.slices("y", "p", FEATURES, depth=depth).filter(pl.col("note").is_null())
    inside = pl.sql_expr(found["rule"][0]) if len(found) else pl.lit(False)
    return frame.select((inside & bad).sum() / (inside | bad).sum()).item()


def slices(runs: int) -> Iterator[tuple[str, str]]:
    for rows, name in ((600, "plain"), (5000, "plain"), (5000, "weights"), (5000, "clusters")):
        results = (
            with_features(rows, seed, 200 * (name == "clusters")).roc.slices("y", "p", FEATURES, **DESIGNS[name])
            for seed in range(runs // 2)
        )
        alarms = np.mean([(each["p_adjusted"] < 0.05).any() for each in results])
        yield f"{rows:,} rows, {name}, {runs // 2} runs", f"false alarms {alarms:.1%}"


def planted_slices(runs: int) -> Iterator[tuple[str, str]]:
    for intercept in (-2, -3.6):
        for name, (bad, depth) in PLANTED.items():
            frames = (with_features(40_000, seed, intercept=intercept) for seed in range(runs // 10))
            overlaps = np.array([finds(frame, bad, depth) for frame in frames])
            events = with_features(40_000, 0, intercept=intercept)["y"].mean()
            yield (
                f"{name}, {events:.0%} events, {runs // 10} runs",
                f"found (overlap over half) in {(overlaps > 0.5).mean():.0%}; median overlap {np.median(overlaps):.2f}",
            )


def _sizes(sizes: list[int]) -> str:
    return f"{len(sizes)} × {sizes[0]} rows" if len(set(sizes)) == 1 else " + ".join(map(str, sizes)) + " rows"


def main() -> None:
    known = {study.__name__: study for study in (fairness, stability, backtest, monitor, slices, planted_slices)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", help=", ".join(known))
    parser.add_argument("--runs", type=int, default=1000)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", rocframe.RocWarning)
    for name in arguments.studies or known:
        for setting, outcome in known[name](arguments.runs):
            print(f"| {name} | {setting} | {outcome} |", flush=True)


if __name__ == "__main__":
    main()
