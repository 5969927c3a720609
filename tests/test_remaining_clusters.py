"""The remaining rows of levels that share clusters, against measuring them by themselves."""

import numpy as np
import polars as pl
import pytest
from oracles import assert_same

from rocframe.core import parallel
from rocframe.inference.remaining_clusters import RemainingClusters


def frame_of(seed):
    """Level 1 has all of the last group's positives, the middle group lacks level 2, and level 5 is null."""
    rng, n = np.random.default_rng(seed), 900
    unit, level, group = rng.integers(120, size=n), rng.zipf(1.5, n) % 6, rng.integers(3, size=n)
    level = np.where((group == 1) & (level == 2), 3, level)
    y = (rng.random(n) < 0.3) & ((group < 2) | (level == 1))
    score = rng.normal(size=n) + y * (1 + rng.normal(size=120)[unit])
    columns = {"y": y, "s": score.round(1) if seed % 2 else score, "g": group, "unit": unit, "layer": unit % 7}
    return pl.DataFrame(columns).with_columns(v=pl.Series(level).replace(5, None), k=rng.integers(3, size=n))


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("design", [{}, {"counts": "k"}, {"strata": "layer"}], ids=str)
@pytest.mark.parametrize("options", [{}, {"metric": "gini", "by": "g"}, {"ci": "delong", "by": "g"}], ids=str)
def test_subtraction_gives_what_the_rows_do(monkeypatch, options, design, seed):
    def result():
        return frame_of(seed).roc.design(cluster="unit", **design).subgroups("y", "s", "v", **options)

    used, without = [], RemainingClusters.without
    monkeypatch.setattr(parallel, "BLOCK", 2048)
    monkeypatch.setattr(RemainingClusters, "without", lambda self, rows: used.append(rows) or without(self, rows))
    fast = result()
    assert used
    monkeypatch.setattr(RemainingClusters, "serves", lambda metric, sample: False)
    assert_same(fast, result(), 1e-9)
