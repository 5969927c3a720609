"""A simulated cohort for trying things out."""

from typing import Literal, overload

import numpy as np
import pandas as pd
import polars as pl

from rocframe.inference.links import expit, logit
from rocframe.options import check_choice, check_whole

_SITES = {"Central": 0.35, "East": 0.25, "North": 0.2, "South": 0.12, "West": 0.08}
_WEAK_SITE = "South"
_YEAR = 365


@overload
def example_cohort(n: int = 5000, seed: int = 0, kind: Literal["polars"] = "polars") -> pl.DataFrame: ...
@overload
def example_cohort(n: int = 5000, seed: int = 0, *, kind: Literal["pandas"]) -> pd.DataFrame: ...
@overload
def example_cohort(n: int, seed: int, kind: Literal["pandas"]) -> pd.DataFrame: ...
def example_cohort(
    n: int = 5000, seed: int = 0, kind: Literal["polars", "pandas"] = "polars"
) -> pl.DataFrame | pd.DataFrame:
    """A simulated cohort of `n` hospital visits. No row describes a real person.

    Returns:
        A frame with the columns `patient` (some have several visits), `visit`, `site`, `sex`, `age`,
        `split` (`"train"` or `"test"`, by patient), `died` (0/1, within a year of the visit), `days` and
        `event` (follow-up of one to five years, ending in death or censoring), and two predicted risks of
        `died`. `old_model` is too high and lacks about 1% of its values. `new_model` is better, and
        well calibrated, except that it is weak at the site `"South"`.
    """
    check_whole("n", n, 0)
    check_whole("seed", seed, 0)
    check_choice("kind", kind, ("polars", "pandas"))
    rng = np.random.default_rng(seed)
    patient = np.repeat(np.arange(n), rng.geometric(0.7, n))[:n]
    site = rng.choice(list(_SITES), n, p=list(_SITES.values()))[patient]
    age = np.clip(rng.normal(64, 13, n), 18, 99).astype(np.int64)[patient]
    frailty, labs, imaging = rng.normal(size=n)[patient], rng.normal(size=n), rng.normal(size=n)
    baseline = -2.3 + 0.035 * (age - 64)
    risk = expit(baseline + 0.7 * frailty + 0.9 * labs + 0.8 * imaging)
    # Death comes at the constant rate that gives this one-year risk.
    death = np.ceil(rng.exponential(size=n) * _YEAR / -np.log1p(-risk))
    last_seen = rng.integers(_YEAR, 5 * _YEAR, n, endpoint=True)
    blurred = baseline + 0.5 * (logit(risk) - baseline) + rng.normal(0, 1.2, n)
    old_model = expit(baseline + 0.9 + 0.8 * frailty + labs + rng.normal(0, 0.4, n))
    columns = {
        "patient": patient + 1,
        "visit": np.arange(n) - np.searchsorted(patient, patient) + 1,
        "site": site,
        "sex": rng.choice(["female", "male"], n)[patient],
        "age": age,
        "split": rng.choice(["train", "test"], n)[patient],
        "died": (death <= _YEAR).astype(np.int64),
        "days": np.minimum(death, last_seen).astype(np.int64),
        "event": (death <= last_seen).astype(np.int64),
        "old_model": np.where(rng.random(n) < 0.01, np.nan, old_model.round(4)),
        "new_model": np.where(site == _WEAK_SITE, expit(blurred), risk).round(4),
    }
    return pd.DataFrame(columns) if kind == "pandas" else pl.DataFrame(columns, nan_to_null=True)
