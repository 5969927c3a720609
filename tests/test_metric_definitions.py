"""Every metric's estimate and standard error against its definition, under every design."""

import numpy as np
import oracles
import pytest
from oracles import METRICS, TIMED, cohort, columns
from pytest import approx

DESIGNS = {"plain": {}, "weights": {"weights": "w"}, "clusters": {"weights": "w", "cluster": "unit"}}


def overall(frame, name, **options):
    options = {"truth": "y", "metric": name.strip()} | METRICS[name][0] | options
    return frame.roc.subgroups(score="s", variables="h", **options).row(0, named=True)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("name", METRICS)
def test_binary(blocks, name, design):
    frame, options = cohort(1, n=90), DESIGNS[design]
    y, s, w, unit = columns(frame, "y", "s", options.get("weights"), "unit")
    definition = METRICS[name][1]
    shares = oracles.influence(lambda w: definition(y, s, w), w)
    variance = oracles.metric_variance(name, y, shares, w, unit if "cluster" in options else None)
    row = overall(frame, name, **options)
    assert (row["estimate"], row["se"] ** 2) == approx((definition(y, s, w), variance), rel=1e-6)
    assert row["ci_low"] < row["estimate"] < row["ci_high"]


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("name", METRICS)
def test_censored_allowing_for_the_censoring_curve(name, design):
    frame, options = cohort(2, n=90), DESIGNS[design]
    s, time, status, w, unit = columns(frame, "s", "time", "status", options.get("weights"), "unit")
    y = (status == 1) & (time <= 9)

    def definition(w):
        if name != "net_benefit":
            return METRICS[name][1](y, s, w * oracles.censoring_weights(time, status, 9, w))
        treated = s >= 0.4
        risk = oracles.cumulative_incidence(time[treated], status[treated], 9, w[treated])
        return np.average(treated, weights=w) * (risk - (1 - risk) * 0.4 / 0.6)

    shares = oracles.influence(definition, w)
    variance = oracles.metric_variance(name, y, shares, w, unit if "cluster" in options else None, censored=True)
    row = overall(frame, name, **options, **TIMED)
    assert (row["estimate"], row["se"] ** 2) == approx((definition(w), variance), rel=1e-6)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("name", METRICS)
def test_paired_differences(name, design):
    frame, options = cohort(3, n=90), DESIGNS[design]
    y, s, t, w, unit = columns(frame, "y", "s", "t", options.get("weights"), "unit")
    own, definition = METRICS[name]
    shares = oracles.influence(lambda w: definition(y, t, w) - definition(y, s, w), w)
    variance = oracles.metric_variance(name, y, shares, w, unit if "cluster" in options else None)
    row = frame.roc.compare("y", ["s", "t"], metric=name.strip(), **own, **options).row(0, named=True)
    assert (row["difference"], row["se"] ** 2) == approx(
        (definition(y, t, w) - definition(y, s, w), variance), rel=1e-6
    )
    at_p = frame.roc.compare("y", ["s", "t"], metric=name.strip(), level=1 - row["p_value"], **own, **options)
    assert min(abs(at_p["ci_low"][0]), abs(at_p["ci_high"][0])) < 1e-7


@pytest.mark.parametrize("name", METRICS)
def test_the_bootstrap_agrees_with_the_default_on_ample_data(name):
    frame = cohort(4, n=3000)
    default, resampled = (overall(frame, name, ci=ci, n_boot=2000) for ci in ("auto", "bca"))
    assert resampled["se"] == approx(default["se"], rel=0.12)
    for limit in ("ci_low", "ci_high"):
        assert resampled[limit] == approx(default[limit], abs=0.5 * default["se"])


@pytest.mark.parametrize("method", ["mean", "rows", "random_effects"])
@pytest.mark.parametrize("name", METRICS)
def test_every_metric_pools(name, method):
    frame = cohort(5, n=1500)
    row = frame.roc.pooled("y", "s", "k", metric=name.strip(), method=method, **METRICS[name][0]).row(0, named=True)
    each = [METRICS[name][1](*columns(frame.filter(k=k), "y", "s", None)) for k in range(4)]
    assert row["ci_low"] < row["estimate"] < row["ci_high"]
    assert row["estimate"] == approx(np.mean(each), abs=1e-9 if method == "mean" else np.ptp(each) / 3)
