"""Populations to simulate from. All runs of a setting are one frame, with a `run` column to group by."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy.special import expit, ndtr, ndtri

FAMILIES = ("binormal", "wide positives", "narrow positives", "exponential", "five-point", "misses some")


@dataclass(frozen=True)
class Population:
    family: str
    auc: float
    """Roughly: the true value of a statistic is taken from a very large sample."""
    positives: int
    negatives: int
    weights: float = 0
    """The standard deviation of the log weights. Where it is not 0, negatives also weigh three times more."""
    clusters: int = 0
    fixed_classes: bool = True
    correlation: float = 0.6
    """Of the two models' noise."""
    gain: float = 0
    """How much better `s2` is than `s`, in AUC."""
    censored: float = 0
    """The share whose follow-up would end before the horizon, which is 1."""

    def __str__(self) -> str:
        design = f", weights {self.weights}" * bool(self.weights) + f", {self.clusters} clusters" * bool(self.clusters)
        design += f", {self.censored:.0%} censored" * bool(self.censored)
        return f"{self.family} {self.auc}, {self.positives}+{self.negatives}{design}"

    @property
    def options(self) -> dict:
        timing = {"time": "time", "horizon": 1} if self.censored else {}
        return {"weights": "w" if self.weights else None, "cluster": "unit" if self.clusters else None, **timing}

    def draw(self, runs: int, seed: int) -> pl.DataFrame:
        """`y`; scores `s` to `s4` from 0 to 1, of which only `s2` differs; `w` and `unit`."""
        rng = np.random.default_rng(seed)
        size = self.positives + self.negatives
        run, place = np.divmod(np.arange(runs * size), size)
        count = max(self.clusters, 1)
        unit = rng.choice(count, len(run), p=(shares := np.linspace(1, 3, count)) / shares.sum())
        y = place < self.positives

        def noise(within_cluster: float) -> np.ndarray:
            """Standard normal. A cluster shifts all its rows, and each of its classes by itself."""
            if not self.clusters:
                return rng.normal(size=len(run))
            effects = rng.normal(size=(runs, count, 3))
            shift = (effects[run, unit, 2] + effects[run, unit, y.astype(int)]) / np.sqrt(2)
            return np.sqrt(within_cluster) * shift + np.sqrt(1 - within_cluster) * rng.normal(size=len(run))

        if self.clusters or not self.fixed_classes:
            y = noise(0.2) < ndtri(self.positives / size) if self.clusters else rng.random(len(run)) < y.mean()
        common, missed = noise(0.4), rng.random(len(run)) < 0.1
        columns = {"run": run, "y": y, "unit": unit}
        for name, auc in (("s", self.auc), ("s2", self.auc + self.gain), ("s3", self.auc), ("s4", self.auc)):
            own = np.sqrt(self.correlation) * common + np.sqrt(1 - self.correlation) * noise(0.4)
            columns[name] = self._scores(own, y, missed, auc)
        columns["w"] = rng.lognormal(0, self.weights, len(run)) * np.where(y, 1, 3 if self.weights else 1)
        if self.censored:
            event, lost = (
                np.where(y, rng.random(len(y)), np.inf),
                rng.exponential(-1 / np.log1p(-self.censored), len(y)),
            )
            columns |= {"y": event < lost, "time": np.minimum(event, lost)}
        return pl.DataFrame(columns)

    def _scores(self, noise: np.ndarray, y: np.ndarray, missed: np.ndarray, auc: float) -> np.ndarray:
        if self.family == "exponential":
            return expit(np.log(-np.log(ndtr(-noise)) * np.where(y, auc / (1 - auc), 1)) - 1)
        spread = {"wide positives": 2, "narrow positives": 0.5}.get(self.family, 1)
        shift = ndtri(auc) * np.hypot(1, spread)
        latent = np.where(y, shift + spread * noise, noise)
        if self.family == "misses some":
            latent = np.where(y & missed, noise - 1, latent)
        if self.family == "five-point":
            latent = np.clip(np.round(latent - shift / 2), -2, 2)
        return expit(latent - 1)

    def census(self, rows: int = 1_500_000) -> pl.DataFrame:
        """A sample so large that its statistics stand for the true ones."""
        return self.draw(rows // (self.positives + self.negatives), seed=1)


@dataclass(frozen=True)
class Followed:
    """People with proportional hazards, about 30% of whom have the event by the horizon, which is 1."""

    events: int
    """Roughly, how many are seen by the horizon."""
    effect: float
    """The log hazard ratio for a standard deviation of the marker."""
    censored: float
    """The share whose follow-up would end before the horizon."""
    competing: bool

    @property
    def size(self) -> int:
        return round(self.events / 0.3 / (1 - self.censored / 2))

    def draw(self, runs: int, seed: int) -> pl.DataFrame:
        rng, count = np.random.default_rng(seed), runs * self.size
        hazard = 0.36 * np.exp(self.effect * rng.normal(size=count) - 0.17 * self.effect**2)
        lost = rng.exponential(size=count) / max(-np.log1p(-self.censored), 1e-9)
        times = np.array(
            [lost, rng.exponential(size=count) / hazard, rng.exponential(4 if self.competing else 1e12, count)]
        )
        columns = {"time": times.min(axis=0), "status": times.argmin(axis=0), "risk": -np.expm1(-hazard).clip(-0.999)}
        return pl.DataFrame(columns | {"run": np.arange(count) // self.size})

    def census(self) -> pl.DataFrame:
        return replace(self, censored=0).draw(1_500_000 // self.size, seed=1)


def calibrated(
    rows: int, intercept: float, runs: int, seed: int, slope: float = 1, sites: int = 1, tau: float = 0
) -> pl.DataFrame:
    """Right risks `s` of `y`, from a normal marker `x`, in sites of so many rows whose log O:E has deviation `tau`."""
    rng, row = np.random.default_rng(seed), np.arange(rows * sites * runs)
    x, ratio = rng.normal(size=len(row)), rng.lognormal(0, tau, sites * runs)[row // rows]
    risk = expit(intercept + slope * x)
    columns = {"run": row // (rows * sites), "site": row // rows, "x": x, "s": risk}
    return pl.DataFrame(columns | {"y": rng.random(len(row)) < risk * ratio})


def sparsely_sampled(frame: pl.DataFrame, below: float, rate: float, seed: int) -> pl.DataFrame:
    """The rows whose marker is `below` a value are kept at this `rate`, and have the weight `w` to make up for it."""
    weight = pl.when(pl.col("x") < below).then(1 / rate).otherwise(1)
    return frame.with_columns(w=weight).filter(pl.col("w") * np.random.default_rng(seed).random(len(frame)) < 1)
