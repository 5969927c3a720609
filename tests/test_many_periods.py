import numpy as np
import polars as pl
from oracles import assert_same


def test_a_period_is_tested_alike_among_few_periods_and_among_many():
    rng, period = np.random.default_rng(0), np.maximum(np.arange(8000) // 50 - 10, 0)
    y = rng.random(len(period)) < 0.3
    frame = pl.DataFrame({"y": y, "s": (rng.random(len(y)) + 0.4 * y) / 1.4, "day": period})
    many, few = (
        each.roc.monitor("y", "s", over="day", reference=0, metrics=["auc", "oe_ratio"]).filter(pl.col("day") < 9)
        for each in (frame, frame.filter(pl.col("day") < 9))
    )
    assert_same(*(each.select("day", "estimate", "difference", "p_value") for each in (many, few)), 1e-4)
