"""Seeded inputs, in the shapes that real scores and keys have."""

from dataclasses import dataclass

import numpy as np
import polars as pl


@dataclass(frozen=True)
class Shape:
    rows: int
    scores: str = "probabilities"  # or "logits", "float32", "1,000 distinct", "sorted"
    prevalence: float = 0.3
    groups: int = 0
    keys: str = "integer"  # or "text", "unequal"

    def __str__(self) -> str:
        words = [f"{self.rows:,} rows"]
        words += [self.scores] * (self.scores != "probabilities")
        words += [f"{self.prevalence:.1%} positive"] * (self.prevalence != 0.3)
        words += [f"{self.groups:,} {self.keys} groups"] * (self.groups > 0)
        return ", ".join(words)


def make(shape: Shape, columns: tuple[str, ...]) -> pl.DataFrame:
    """`y` and `y2` are outcomes and `class` one of three; `s`, `s2`, ... are scores and `v`, `v2`, ... have five
    levels; `x1`, `x2`, ... are amounts, and `k50` is a key with 50 values; `w` has weights, `g` groups, `unit`
    clusters and `time` follow-up; `repeat` and `imputation` number stacked data sets.
    """
    rng = np.random.default_rng(shape.rows)
    y = rng.random(shape.rows) < shape.prevalence
    signal = rng.normal(size=shape.rows) + y - 1

    def column(name: str) -> np.ndarray | pl.Series:
        if name.startswith("s"):
            return _scores(signal if name == "s" else 0.8 * signal + rng.normal(0, 0.6, shape.rows), shape.scores)
        if name.startswith("v"):  # text and integers in turn
            return _keys(rng, Shape(shape.rows, groups=5, keys="text" if int(name[1:] or 1) % 2 else "integer"))
        if name.startswith("x"):
            return rng.normal(size=shape.rows)
        if name.startswith("k"):
            return rng.integers(int(name[1:]), size=shape.rows)
        return {
            "repeat": lambda: np.arange(shape.rows) * 10 // shape.rows,
            "imputation": lambda: np.arange(shape.rows) * 20 // shape.rows,
            "y2": lambda: y ^ (rng.random(shape.rows) < 0.2),
            "y": lambda: y,
            "class": lambda: pl.Series(["a", "b", "c"]).gather(np.where(y, 0, rng.integers(1, 3, shape.rows))),
            "digit": lambda: np.where(y, 0, rng.integers(1, 10, shape.rows)),
            "w": lambda: rng.lognormal(0, 0.5, shape.rows),
            "g": lambda: _keys(rng, shape),
            "unit": lambda: rng.integers(max(shape.rows // 5, 1), size=shape.rows),
            "time": lambda: rng.exponential(np.where(y, 0.5, 1)),
        }[name]()

    frame = pl.DataFrame({name: column(name) for name in columns})
    return frame.sort("s").rechunk() if shape.scores == "sorted" else frame


def _scores(logits: np.ndarray, kind: str) -> np.ndarray:
    if kind == "logits":
        return logits
    probabilities = 1 / (1 + np.exp(-logits))
    if kind == "float32":
        return probabilities.astype(np.float32)
    return probabilities.round(3) if kind == "1,000 distinct" else probabilities


def _keys(rng: np.random.Generator, shape: Shape) -> pl.Series:
    codes = rng.integers(shape.groups, size=shape.rows)
    if shape.keys == "unequal":  # sizes fall as 1 / rank, and one group has a third of the rows
        codes = (shape.groups ** rng.random(shape.rows)).astype(np.int64) * (rng.random(shape.rows) > 1 / 3)
    return "site " + pl.Series(codes).cast(pl.String) if shape.keys == "text" else pl.Series(codes)
