"""The interval rules that metrics share. A metric names one of them, or builds its own from their parts."""

from dataclasses import replace

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.tally import Tally
from rocframe.core.text import Text
from rocframe.inference import small_sample
from rocframe.inference.design import Design, Variance
from rocframe.inference.estimate import Estimate, Evidence
from rocframe.inference.limits import Either, Hull, Limits, Pair, Poisson, Wald, Wilson, stretched
from rocframe.inference.links import LOGIT
from rocframe.inference.measured import Measured


def estimate_of(
    measured: Measured,
    limits: Limits,
    trials: Array,
    events: Array,
    *,
    df: Array | None = None,
    in_tests: Limits | None = None,
    variance: Variance | None = None,
    method: Text | None = None,
    is_normal: Array | bool = False,
    correlation_factor: Array | float = 1,
    df_factor: Array | float = 1,
) -> Estimate:
    """Put a metric's estimate together. The arguments are described under `Evidence`."""
    variance, ones = variance or measured.variance, np.ones(len(trials))
    # Rounding lets weights of 0.1 and of 1 fall on the same side of a limit.
    evidence = Evidence(
        variance,
        in_tests or limits,
        trials,
        np.round(events, 9),
        (ones > 0) & is_normal,
        ones * correlation_factor,
        ones * df_factor,
    )
    return Estimate(limits, variance.total, variance.df if df is None else df, method, evidence)


def wald(measured: Measured, df_factor: Array | float = 1) -> Estimate:
    """Wald's limits on the link scale, with t on the rarer class, from which most of the variance comes."""
    variance = measured.variance
    limits = Wald(measured.value, variance.total, measured.statistic.link)
    return estimate_of(
        measured,
        limits,
        *rows_and_events(variance),
        df=small_sample.rarer_class_df(variance.units),
        df_factor=df_factor,
    )


def rows_and_events(variance: Variance) -> Pair:
    """The effective numbers of all rows, and of those in the rarer class."""
    sizes = np.nan_to_num(variance.sizes)
    return sizes.sum(axis=0), sizes.min(axis=0)


def wald_or_poisson(measured: Measured, per_row: Array | float = 1, is_log: bool = False) -> Estimate:
    """For what moves in step with the count of the rarer class. Where that is small, its limits are exact.

    `per_row` is how much each row adds to the estimate's own effective size. For `is_log`, see `Poisson`.
    """
    variance, value = measured.variance, measured.value
    limits: Limits = Wald(value, variance.total, measured.statistic.link)
    rows, events = rows_and_events(variance)
    if (is_few := ~(np.minimum(*variance.rows).round(9) >= small_sample.AMPLE_DATA) & np.isfinite(value)).any():
        jump, known = _jump(measured)[is_few], np.nan_to_num(variance.total[is_few])
        jump = np.copysign(np.maximum(np.abs(jump), 1e-3 * np.sqrt(known) + 1e-150), jump)  # then it is all but normal
        limits = Either(value, is_few, Poisson(value[is_few], known / jump**2, jump, is_log), limits)
        # Exact limits allow for the count being small, so only the larger class limits the degrees of freedom.
        sizes, units = (np.where(is_few, np.fmax(*each), each) for each in (variance.sizes, variance.units))
        variance = replace(variance, sizes=sizes)
        if variance.df is not None:
            variance = replace(variance, clusters=units, df=np.where(is_few, np.fmax(units[0] - 1, 1), variance.df))
    return estimate_of(
        measured, limits, rows * per_row, events, df=small_sample.rarer_class_df(variance.units), variance=variance
    )


def _jump(measured: Measured) -> Array:
    """How far the estimate moves when one more unit falls in the rarer class, where the risks say that is likeliest."""
    assert measured.fit.influence is not None
    influence, tallies, variance = measured.fit.influence(), measured.tallies, measured.variance

    def partial(tally: Tally) -> Array:
        (of_positive, of_negative), risk = influence(tally), tally.scores.astype(float)
        likelihood = (tally.pos + tally.neg) * (risk * (1 - risk) + 1e-12)
        return tally.groups.sum(np.array([likelihood * (of_positive - of_negative), likelihood]))

    rarer, groups = np.nan_to_num(variance.sizes).argmin(axis=0), np.arange(tallies.n_groups)
    typical_weight = (tallies.totals / variance.sizes)[rarer, groups]
    of_everyone = tallies.totals.sum(axis=0) / rows_and_events(variance)[0]
    if measured.sample.clusters is not None:  # with no event to go by, a cluster brings one row
        of_everyone = tallies.totals.sum(axis=0) / Design(measured.sample).effective_rows()
    weight = np.where(typical_weight > 0, typical_weight, of_everyone)
    return np.asarray(np.divide(*tallies.sum(partial)) * weight * (1 - 2 * rarer))


def as_share(measured: Measured) -> tuple[Array, Array]:
    """A bounded estimate and its variance, on a scale from 0 to 1."""
    least, most = measured.statistic.bounds
    return (measured.value - least) / (most - least), measured.variance.total / (most - least) ** 2


def proportion(
    measured: Measured, limits: Limits, trials: Array, guarded: Limits | None = None, events: Array | None = None
) -> Estimate:
    """The estimate of a bounded metric that is about as uncertain as a proportion of so many `trials`."""
    share, _ = as_share(measured)
    events = trials * np.minimum(share, 1 - share) if events is None else events
    in_tests = wald_where_ample(measured, events, guarded or limits)
    return estimate_of(
        measured, limits, trials, events, in_tests=in_tests, correlation_factor=small_sample.correlation_factor(trials)
    )


def wald_where_ample(measured: Measured, events: Array, guarded: Limits) -> Limits:
    """The limits for tests. Guards that ample data do not need would add up, and cost a test most of its power."""
    variance, value = measured.variance, measured.value
    design_effect = np.fmax(*(variance.rows / variance.sizes))  # clusters are allowed for by the t reference
    is_ample = ((events * design_effect).round(9) >= small_sample.AMPLE_DATA) & (variance.total > 0)
    return Either(value, is_ample, Wald(value[is_ample], variance.total[is_ample], measured.statistic.link), guarded)


def logit_with_wilson(measured: Measured, wilson_trials: Array) -> Limits:
    """Wald's limits on the logit scale, widened to contain Wilson's wherever `wilson_trials` is not NaN."""
    share, variance = as_share(measured)
    return stretched(Hull(share, Wald(share, variance, LOGIT), Wilson(share, wilson_trials)), measured.statistic.bounds)
