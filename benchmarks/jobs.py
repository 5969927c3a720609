"""The jobs that have a speed target, each through the public verbs."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from operator import methodcaller

import numpy as np
import peers
from data import Shape

M = 1_000_000


@dataclass(frozen=True)
class Job:
    name: str
    shape: Shape
    columns: tuple[str, ...]
    call: Callable
    """From `frame.roc` to the result."""
    answer: Callable | None
    """From the result to numbers that the peers' must equal."""
    peers: Mapping[str, Callable]
    """Each gives its numbers, or a function that derives them outside the timing."""
    target: float
    tolerance: float = 1e-9


def _mean_auc(result):
    return np.nanmean(result["auc"].to_numpy())


def _net_benefit(result):
    return result["net_benefit"].to_numpy()[:99]


def _area(result):
    return peers.curve_summary(result["fpr"], result["tpr"])


def _column(name):
    return lambda result: result[name].to_numpy()


def _z(result):
    return abs(result["difference"][0] / result["se"][0])


def _limits(result):
    return result["ci_low"][0], result["ci_high"][0]


def variants(rows: int, **fixed) -> list[Shape]:
    """Plain probabilities, and the shapes of score on which the targets must hold as well."""
    changes = ({}, {"scores": "logits"}, {"scores": "float32"}, {"prevalence": 0.01})
    return [Shape(rows, **fixed, **change) for change in changes]


def all_jobs() -> Iterator[Job]:
    plain, with_interval = methodcaller("auc", "y", "s", ci=None), methodcaller("auc", "y", "s")
    for shapes, targets in ((variants(10 * M)[:2], (10, 8)), (variants(M), (5, 2))):
        for shape in shapes:
            tools = peers.AUC if shape == Shape(M) else peers.QUICK_AUC
            yield Job("AUC", shape, ("y", "s"), plain, _mean_auc, tools, targets[0])
            yield Job("AUC with interval", shape, ("y", "s"), with_interval, _mean_auc, tools, targets[1])
    yield Job("AUC", Shape(10 * M, "1,000 distinct"), ("y", "s"), plain, _mean_auc, peers.QUICK_AUC, 3)
    yield Job("AUC", Shape(1000), ("y", "s"), plain, _mean_auc, {"rapidstats": peers.AUC["rapidstats"]}, 2)

    grouped = methodcaller("auc", "y", "s", by="g", ci=None)
    for groups in (10, 1000, 100_000):
        for shape in (Shape(2 * M, groups=groups, keys=keys) for keys in ("integer", "text", "unequal")):
            yield Job(
                "grouped AUC",
                shape,
                ("y", "s", "g"),
                grouped,
                _mean_auc,
                peers.GROUPED_AUC if groups < 100_000 else peers.MANY_GROUPS,
                3,
            )

    bootstrap = methodcaller("auc", "y", "s", ci="bootstrap", n_boot=1000)
    for shape in [Shape(1000), Shape(10_000), Shape(10_000, prevalence=0.01), Shape(100_000)]:
        # Two runs of 1,000 replicates agree to within about a tenth of the interval's width.
        tolerance = 0.15 / np.sqrt(shape.rows * shape.prevalence)
        yield Job("1,000 replicates", shape, ("y", "s"), bootstrap, _limits, peers.BOOTSTRAP, 15, tolerance)

    for name, ci in (("simultaneous band", "auto"), ("simultaneous band, 1,000 replicates", "bootstrap")):
        band = methodcaller("curve_band", "y", "s", simultaneous=True, ci=ci, n_boot=1000)
        for shape in (Shape(10_000), Shape(100_000)):  # the methods differ, so there is no answer to agree on
            yield Job(name, shape, ("y", "s"), band, None, peers.BAND, 2)

    curve = methodcaller("curve", "y", "s")
    weighted = methodcaller("auc", "y", "s", weights="w", ci=None)
    for shape in variants(M):
        yield Job("ROC curve", shape, ("y", "s"), curve, _area, peers.CURVE, 4)
        yield Job("weighted AUC", shape, ("y", "s", "w"), weighted, _mean_auc, peers.WEIGHTED_AUC, 2, 1e-6)

    dca = methodcaller("dca", "y", "s")
    for shape in [Shape(10_000), Shape(M), Shape(M, "float32")]:
        # dcurves compares Float32 risks in double precision, so a row on a threshold can fall the other way.
        tolerance = 5 / shape.rows if shape.scores == "float32" else 1e-9
        yield Job("DCA with intervals", shape, ("y", "s"), dca, _net_benefit, peers.DCA, 100, tolerance)

    compare, precision = methodcaller("compare", "y", ["s", "s2"]), methodcaller("average_precision", "y", "s", ci=None)
    for shape in variants(M):
        yield Job(
            "average precision", shape, ("y", "s"), precision, _column("average_precision"), peers.AVERAGE_PRECISION, 3
        )
    yield Job("paired DeLong", Shape(M), ("y", "s", "s2"), compare, _z, peers.PAIRED_DELONG, 50, 1e-6)
    fairness = methodcaller("fairness", "y", "s", "v2", threshold=0.3)
    yield Job("fairness with intervals", Shape(M), ("y", "s", "v2"), fairness, _column("gap"), peers.FAIRNESS, 100)

    followed, columns = Shape(200_000), ("y", "s", "time")
    horizons = methodcaller("auc", "y", "s", time="time", horizon=peers.HORIZONS, ci=None)
    yield Job("AUC at 10 horizons", followed, columns, horizons, _column("auc"), peers.AUC_AT_HORIZONS, 11, 1e-6)
    harrell = methodcaller("concordance", "y", "s", time="time")
    yield Job("Harrell's C with interval", followed, columns, harrell, _column("concordance"), peers.HARRELL, 48)
    macro = methodcaller("multiclass_auc", "digit", dict(enumerate(peers.DIGITS)), ci=None)
    yield Job("macro AUC of 10 classes", Shape(M), ("digit", *peers.DIGITS), macro, _column("auc"), peers.MACRO_AUC, 5)
