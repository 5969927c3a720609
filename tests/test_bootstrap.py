import numpy as np
import oracles
import polars as pl
import pytest
from oracles import cohort, columns
from pytest import approx
from scipy import stats

from rocframe.inference.draws import _Stratum
from rocframe.inference.poisson_counts import PoissonTable


def test_replicates_differ(roc):
    frame = {"y": [0] * 5 + [1] * 5, "s": [0.1, 0.2, 0.3, 0.6, 0.8, 0.25, 0.5, 0.7, 0.85, 0.9]}
    row = roc(frame).auc("y", "s", ci="bootstrap").row(0, named=True)
    assert row["ci_low"] < row["auc"] == 0.76 < row["ci_high"]
    assert "under 30 rows" in row["note"]


@pytest.mark.parametrize(("ci", "method"), [("bootstrap", "percentile"), ("bca", "BCa")])
def test_against_scipy(ci, method):
    frame = cohort(1, n=70, ties=False).with_columns(pl.col("s") + 0.15 * pl.col("y"))
    y, s = columns(frame, "y", "s")

    def auc(pos, neg, axis):
        return (pos[..., :, None] > neg[..., None, :]).mean(axis=(-1, -2))

    expected = stats.bootstrap((s[y], s[~y]), auc, n_resamples=40_000, method=method, rng=0, batch=2000)
    row = frame.roc.auc("y", "s", ci=ci, n_boot=40_000).row(0, named=True)
    assert (row["ci_low"], row["ci_high"]) == approx(expected.confidence_interval, abs=0.004)
    assert row["se"] == approx(expected.standard_error, rel=0.02)


@pytest.mark.parametrize("cluster", [None, "unit"])
def test_weights_and_clusters_against_a_plain_loop(cluster):
    frame = cohort(2, n=120).with_columns(pl.col("s") + pl.col("unit") % 3 * pl.col("y") / 5)
    y, s, w, unit = columns(frame, "y", "s", "w", "unit")
    rng, units, replicates = np.random.default_rng(0), np.unique(unit), []
    for _ in range(6000):
        if cluster:
            times = np.bincount(rng.choice(units, len(units)), minlength=unit.max() + 1)[unit]
        else:
            drawn = [rng.choice(np.flatnonzero(rows), rows.sum()) for rows in (y, ~y)]
            times = np.bincount(np.concatenate(drawn), minlength=len(y))
        replicates.append(oracles.auc(y, s, w * times))
    row = frame.roc.auc("y", "s", weights="w", cluster=cluster, ci="bootstrap", n_boot=20_000).row(0, named=True)
    assert (row["ci_low"], row["ci_high"]) == approx(np.quantile(replicates, [0.025, 0.975]), abs=0.006)
    assert row["se"] == approx(np.std(replicates), rel=0.04)


@pytest.mark.parametrize("scale", [1, 1000])
def test_draws_are_multinomial(blocks, scale):
    sizes = scale * np.array([1, 0, 30, 5, 2, 0, 12, 9, 1])
    drawn = _Stratum(sizes).draw(np.random.default_rng(0), 6000)
    assert (drawn.sum(axis=1) == sizes.sum()).all()
    assert drawn.mean(axis=0) == approx(sizes, rel=0.05)
    assert drawn.var(axis=0) == approx(sizes * (1 - sizes / sizes.sum()), rel=0.1)


@pytest.mark.parametrize("sizes", [[1, 2], [1, 0, 3, 31, 32, 70, *[1, 0, 2] * 40], [1] * 3000], ids=len)
def test_each_unit_is_drawn_a_binomial_number_of_times(sizes):
    sizes, replicates = np.array(sizes), 3_000_000 // len(sizes)
    drawn = _Stratum(sizes).draw(np.random.default_rng(0), replicates)
    assert (drawn.sum(axis=1) == sizes.sum()).all()
    for size in np.unique(sizes[sizes > 0]):
        counts = np.bincount(drawn[:, sizes == size].ravel())
        expected = counts.sum() * stats.binom.pmf(np.arange(len(counts)), sizes.sum(), size / sizes.sum())
        assert np.abs((counts - expected) / np.sqrt(expected))[expected > 5].max() < 4
    half = drawn[:, : len(sizes) // 2].sum(axis=1)  # its variance shows how the counts depend on each other
    share = sizes[: len(sizes) // 2].sum() / sizes.sum()
    assert half.var() == approx(sizes.sum() * share * (1 - share), rel=4 * np.sqrt(2 / replicates))


def test_poisson_counts_reach_tails_finer_than_their_table():
    counts = PoissonTable(1.0).draw(np.random.default_rng(0), np.ones(1000, int), 10_000)
    for least in (6, 7, 8):
        expected = counts.size * stats.poisson.sf(least - 1, 1)
        assert np.count_nonzero(counts >= least) == approx(expected, abs=4 * np.sqrt(expected))


def test_the_seed_decides_the_draws():
    first, again, other = (cohort(3).roc.auc("y", "s", ci="bootstrap", seed=seed) for seed in (1, 1, 2))
    assert first.equals(again)
    assert first["se"][0] != other["se"][0]


def test_one_cluster_gives_a_note_and_no_interval():
    row = cohort(3).roc.auc("y", "s", cluster=pl.lit(1), ci="bootstrap").row(0, named=True)
    assert (row["ci_low"], row["note"]) == (None, "one cluster cannot be resampled")


def test_a_difference_that_is_only_rounding_is_no_evidence():
    frame = cohort(3).with_columns(t=1 - (1 - pl.col("s")))
    assert not frame["s"].equals(frame["t"])
    assert frame.roc.compare("y", ["s", "t"], metric="log_loss", ci="bootstrap", n_boot=99)["p_value"].item() == 1
