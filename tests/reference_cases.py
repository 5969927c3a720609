"""The reference answers and the data that they were computed on."""

import json
from functools import cache
from importlib.resources import files
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sksurv import datasets

FOLDER = Path(__file__).parent / "reference"
_CASES = json.loads((FOLDER / "expected.json").read_text())


def cases(*quantities):
    chosen = [case for case in _CASES if case["quantity"] in quantities]
    assert chosen
    return pytest.mark.parametrize("case", chosen, ids=[case["id"] for case in chosen])


def check(case, got, expected):
    tolerance = case["tolerance"]
    got, expected = np.array(got, float), np.array(expected, float)
    assert got.shape == expected.shape
    np.testing.assert_allclose(got, expected, atol=tolerance["abs"], rtol=tolerance["rel"])


def classes(case):
    """The options that make one label positive and all the others negative."""
    positive = case["args"]["positive"]
    labels = load(case["data"])[case["args"]["truth"]].unique().to_list()
    return {"positive": positive, "negative": [label for label in labels if label != positive]}


@cache
def load(name):
    if name.startswith("dca_"):
        frame = pl.read_csv((files("dcurves") / "data" / f"df_{name[4:]}.csv").read_bytes())
        if name == "dca_surv":
            status = pl.when("cancer").then(1).when(pl.col("cancer_cr") == "censor").then(0).otherwise(2)
            return frame.with_columns(status=status)
        return frame
    if name not in ("gbsg2", "whas500", "cgvhd"):
        return pl.read_csv(FOLDER / f"{name}.csv")
    features, outcome = getattr(datasets, f"load_{name}")()
    status, time = (np.ascontiguousarray(outcome[field]) for field in outcome.dtype.names)
    columns = {column: features[column].to_numpy(float) for column in ("age", "hr", "pnodes") if column in features}
    frame = pl.DataFrame(columns | {"time": time, "event": status, "status": status})
    if name == "whas500":
        gender = features["gender"].astype(int).to_numpy()
        frame = frame.with_columns(gender=gender, death_1y=pl.col("event") & (pl.col("time") <= 365))
    return frame if name == "cgvhd" else frame.hstack(pl.read_csv(FOLDER / f"{name}_risk.csv"))
