"""The checks for common mistakes.

Those that rest on a test use a strict level, so that together they seldom trouble clean data.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from rocframe.core.arrays import Array
from rocframe.core.observations import Tallied
from rocframe.core.ranking import Ranking
from rocframe.core.sample import Sample
from rocframe.core.segments import Segments
from rocframe.core.tally import Tallies
from rocframe.core.text import Text
from rocframe.errors import RocError, listed
from rocframe.formatting import number
from rocframe.frames.keys import read_levels
from rocframe.frames.model import Model
from rocframe.frames.polars_source import to_series
from rocframe.frames.result import Result, ResultColumn, Rows
from rocframe.frames.scores import Score
from rocframe.frames.values import as_numbers, is_text
from rocframe.frames.variables import Variable, read_variable
from rocframe.inference import intervals
from rocframe.inference.single import Each
from rocframe.inference.statistic import Metric
from rocframe.language.phrases import Language
from rocframe.metrics import cutoffs
from rocframe.metrics.auc import Auc
from rocframe.metrics.registry import SUMMARY
from rocframe.options import Inference
from rocframe.verbs import level_findings
from rocframe.verbs.job import Job
from rocframe.verbs.level_findings import Finding
from rocframe.verbs.metric_choice import MetricChoice
from rocframe.verbs.subgroups import SubgroupPlan

MAX_GROUPS = 10_000
_SEVERITIES = ("error", "warning", "info")
_USUAL, _STRICT = Inference("auto", 0.95, 2, 0), Inference("auto", 0.998, 2, 0)
_APPARENT = 0.02
"""Standard errors from 1. New rows put both O:E and the slope that close in about 1 sample in 4,000."""
_MOST_UNBINNED = 12
_MOST_CATEGORIES = 1000


def automatic_bins(
    variables: Sequence[pl.Series], given: Mapping[str, int | list[float]]
) -> dict[str, int | list[float]]:
    """Thirds, for a numeric variable with many values and no bins of its own."""
    return {each.name: 3 for each in variables if each.dtype.is_numeric() and each.n_unique() > _MOST_UNBINNED} | dict(
        given
    )


def run(bins: Mapping[str, int | list[float]], say: Language, job: Job) -> Result:
    cohort = job.cohort
    if len(cohort) > MAX_GROUPS:
        raise RocError(
            f"check writes about each group, and the limit is {MAX_GROUPS:,}, not {len(cohort):,}. Use fewer."
        )
    bins = automatic_bins(cohort.inputs["variables"], bins)
    plan = SubgroupPlan(MetricChoice("auc", None, None, None), {}, bins, "holm", _USUAL)
    variables, parts = plan.variables(job) if cohort.inputs["variables"] or bins else [], []
    named = [each.name for each in variables]
    sites = [read_variable(each, None, None) for each in cohort.inputs["sites"] if each.name not in named]
    job.expect(sum(len(each.levels) for each in (*variables, *sites)) or 1, "levels")
    for model in job.models():
        tallies = model.tallies(trace=not model.sample.has_independent_rows)
        findings = [*_of_ranking(job, model, tallies, say), *_of_calibration(job, model, tallies), *_of_missing(model)]
        has_risks = _has_risks(tallies)
        del tallies
        findings += [
            each
            for each in _of_levels(job, model, plan, variables, sites, say)
            if each.check == "weak_subgroup" or has_risks[each.group]
        ]
        parts.append(model.placed(_rows(model.score.name, findings, len(cohort), say)))
    first = cohort.scores[0]
    everyone = next(job.batch.models(first, [], cohort.horizons[first.name]))
    findings = [*_of_features(job, everyone), *_of_splits(job, everyone)]
    return job.result([*parts, everyone.placed(_rows(None, findings, len(cohort), say))])


def _rows(model: str | None, findings: list[Finding], n_groups: int, say: Language) -> Rows:
    findings = sorted(findings, key=lambda each: (each.group, _SEVERITIES.index(each.severity)))

    def text(labels: Iterable[str]) -> Text:
        return Text(np.arange(len(findings)), tuple(labels))

    columns: dict[str, ResultColumn] = {
        "check": text(each.check for each in findings),
        "severity": text(each.severity for each in findings),
        "value": np.array([each.value for each in findings], float),
        "message": text(each.message(say) for each in findings),
    }
    return Rows(model, columns, Segments.of_sizes(np.bincount([each.group for each in findings], minlength=n_groups)))


def _found(
    check: str,
    values: Array,
    severities: Mapping[str, Array],
    words: Callable[[int], Mapping[str, object]],
    phrase: str | None = None,
) -> Iterator[Finding]:
    """In each group, the gravest of the severities that holds."""
    for group in np.flatnonzero(np.any(list(severities.values()), axis=0)).tolist():
        severity = next(name for name in _SEVERITIES if name in severities and severities[name][group])
        yield Finding(group, check, severity, values[group], words(group), phrase)


def _figure(values: Array, form: str = ".3f", **more: object) -> Callable[[int], Mapping[str, object]]:
    return lambda group: {"value": format(values[group], form), **more}


def _of_ranking(job: Job, model: Model, tallies: Tallies, say: Language) -> Iterator[Finding]:
    (found,) = job.infer(Each([Auc()]), Tallied(model.sample, tallies), _USUAL)
    assert found.interval is not None
    auc, low, high, defined = found.value, found.interval.low, found.interval.high, tallies.has_both
    yield from _found("undefined", auc, {"error": ~defined}, lambda group: {})
    yield from _found("auc_below_half", auc, {"error": high < 0.5, "warning": auc < 0.5}, _figure(auc))
    yield from _found("auc_too_high", auc, {"warning": auc > 0.99}, _figure(auc))
    distinct = tallies.sum(lambda tally: tally.groups.sizes)
    is_hard = defined & (distinct <= 2) & (model.sample.class_rows().sum(axis=0) > 2)
    yield from _found("hard_predictions", distinct, {"warning": is_hard}, _figure(distinct, ".0f"))
    smaller = model.class_rows.min(axis=0)
    yield from _found(
        "few_events",
        smaller,
        {"warning": defined & (smaller < 30), "info": defined & (smaller < 100)},
        lambda group: {"value": smaller[group], "span": say.span(low[group], high[group])},
    )
    prevalence = tallies.totals[0] / tallies.totals.sum(axis=0)
    if (is_rare := defined & (prevalence < 0.05)).any():
        precision = SUMMARY["average_precision"].fit(tallies).estimate
        alarms = (
            1000
            * cutoffs.Rule(cutoffs.min_sensitivity(0.8), prefers_lenient=True).choose(tallies).fp
            / tallies.totals.sum(axis=0)
        )
        yield from _found(
            "rare_positives",
            prevalence,
            {"warning": is_rare & (prevalence < 0.02), "info": is_rare},
            lambda group: {
                "value": f"{prevalence[group]:.2%}",
                "precision": number(precision[group], 3),
                "alarms": number(alarms[group], 1),
            },
        )


def _of_calibration(job: Job, model: Model, tallies: Tallies) -> Iterator[Finding]:
    if job.cohort.why_no_risk(model.score):
        nothing = np.full(len(job.cohort), np.nan)
        yield from _found("not_probabilities", nothing, {"info": np.isnan(nothing)}, lambda group: {})
        return
    is_off, has_risks = np.zeros(len(job.cohort), bool), _has_risks(tallies)
    metrics = Each([SUMMARY["oe_ratio"], SUMMARY["calibration_slope"]])
    ratio, slope = job.infer(metrics, Tallied(model.sample, tallies), _STRICT)
    for found in (ratio, slope):
        assert found.interval is not None
        # Both beyond chance and large enough to matter.
        is_off |= ((found.interval.low > 1) | (found.interval.high < 1)) & (np.abs(np.log(np.abs(found.value))) > 0.1)

    def figures(group: int) -> dict[str, str]:
        return {"ratio": number(ratio.value[group], 3), "slope": number(slope.value[group], 3) or "–"}

    worse = np.where(np.abs(slope.value - 1) > np.abs(ratio.value - 1), slope.value, ratio.value)
    yield from _found(
        "miscalibration",
        worse,
        {"warning": is_off & has_risks},
        figures,
    )
    # On the rows that it was fitted to, a logistic model has a ratio and a slope of 1.
    distances = [np.abs(found.value - 1) / found.interval.se for found in (ratio, slope) if found.interval]
    is_apparent = np.maximum(*distances) < _APPARENT
    yield from _found(
        "apparent_performance", slope.value, {"warning": is_apparent & (not job.cohort.inputs.get("fold"))}, figures
    )
    is_wrong = (
        np.isinf(SUMMARY["log_loss"].fit(tallies).estimate)
        & ~is_off
        & (tallies.sum(lambda tally: tally.groups.sizes) > 2)
    )
    yield from _found("miscalibration", ratio.value, {"warning": is_wrong}, _figure(ratio.value), "certain_and_wrong")


def _has_risks(tallies: Tallies) -> Array:
    """The 0 and 1 of a test are no estimates of risk."""
    return np.asarray(tallies.sum(lambda tally: tally.groups.count((tally.scores > 0) & (tally.scores < 1))) > 0)


def _of_levels(
    job: Job, model: Model, plan: SubgroupPlan, variables: list[Variable], sites: list[Variable], say: Language
) -> Iterator[Finding]:
    n_models = sum(map(len, job.cohort.horizons.values()))
    if variables:
        yield from level_findings.weak(_levels(job, model, plan, Auc(), variables), n_models, say)
    if (variables := variables + sites) and not job.cohort.why_no_risk(model.score):
        tables = {name: _levels(job, model, plan, SUMMARY[name], variables) for name in level_findings.CALIBRATION}
        yield from level_findings.differing_calibration(tables, len(variables) * n_models, say)


def _levels(job: Job, model: Model, plan: SubgroupPlan, metric: Metric, variables: list[Variable]) -> pl.DataFrame:
    rows = plan.of_model(job, model, metric, variables)
    assert rows.groups is not None
    columns = [to_series(name, column) for name, column in rows.columns.items()]
    return pl.DataFrame(columns).with_columns(group=rows.groups.owners())


def _of_missing(model: Model) -> Iterator[Finding]:
    used = model.class_rows.sum(axis=0) + (0 if model.n_censored is None else model.n_censored)
    share = model.n_missing / (model.n_missing + used)
    yield from _found("missing_data", share, {"warning": share > 0.1, "info": share > 0.02}, _figure(share, ".1%"))


def _of_features(job: Job, model: Model) -> Iterator[Finding]:
    cohort = job.cohort
    sample = replace(model.sample, clusters=None)
    for column in cohort.inputs["features"]:
        strongest = np.zeros(len(cohort))
        for scored in _feature_scores(column, sample, partial(job.batch.values_in, model)):
            tallies = Ranking(scored, merge=True)
            auc = Auc().fit(tallies).estimate
            weight, squares = scored.class_moments()
            strength, events = np.maximum(auc, 1 - auc), (weight / squares * weight).min(axis=0)
            # With few events, an ordinary feature can separate them by luck.
            strongest = np.where(
                intervals.wilson(strength, events, np.array(2.0))[0] > 0.8, np.fmax(strongest, strength), strongest
            )
        yield from _found(
            "feature_leakage", strongest, {"warning": strongest > 0.97}, _figure(strongest, name=column.name)
        )


def _feature_scores(column: pl.Series, sample: Sample, in_sample: Callable[[Array], Array]) -> Iterator[Sample]:
    """The ways in which a feature might give the outcome away: its value, its being missing, or its category."""
    numbers = column.cast(pl.String).str.strip_chars().cast(pl.Float64, strict=False) if is_text(column) else column
    if numbers.null_count() == column.null_count() and numbers.dtype != pl.Binary:
        score = Score.read(numbers if numbers.dtype.is_temporal() else as_numbers(numbers, "features"), lower=False)
        scored = sample.with_score(in_sample(score.array))
        if score.missing is None:
            yield scored
        else:
            yield scored.filter(~in_sample(score.missing))
            yield sample.with_score(in_sample(score.missing).view(np.uint8))
    if not column.dtype.is_float() and column.n_unique() <= _MOST_CATEGORIES:
        codes, levels = read_levels(column)
        owners = sample.groups.owners()
        cells = owners * len(levels) + in_sample(codes)
        weights = sample.repeated(sample.full_weights(slice(0, len(cells))))
        risks = np.nan_to_num(np.bincount(cells, weights * sample.positive) / np.bincount(cells, weights))
        # With few rows each, any categories would seem to decide the outcome.
        present = np.bincount(np.flatnonzero(np.bincount(cells)) // max(len(levels), 1), minlength=len(sample.groups))
        is_judged = present <= sample.class_rows().sum(axis=0) / 10
        yield sample.with_score(risks[cells] * is_judged[owners])


def _of_splits(job: Job, model: Model) -> Iterator[Finding]:
    cohort = job.cohort
    if not cohort.inputs["split"]:
        return
    (split,), sample = cohort.inputs["split"], model.sample
    codes, levels = read_levels(split.fill_nan(None) if split.dtype.is_float() else split)
    numbered = np.where(levels.is_null().to_numpy(), np.nan, np.arange(len(levels)))[codes]
    columns = {"group": sample.groups.owners(), "split": job.batch.values_in(model, numbered)}
    columns |= {"copies": sample.weight_power(0)} | ({} if sample.clusters is None else {"unit": sample.clusters.units})
    for date in cohort.inputs["date"]:
        moments = Score.read(_as_dates(date), lower=False)
        present = (
            moments.array.astype(float) if moments.missing is None else np.where(moments.missing, np.nan, moments.array)
        )
        columns["date"] = job.batch.values_in(model, present)
    rows = pl.DataFrame(columns, nan_to_null=True).drop_nulls("split")

    def by_group(frame: pl.DataFrame, figure: pl.Expr) -> Array:
        figures, found = np.zeros(len(cohort)), frame.group_by("group").agg(figure.alias("figure"))
        figures[found["group"].to_numpy()] = found["figure"].to_numpy()
        return figures

    for cluster in cohort.inputs["cluster"]:
        shared = by_group(rows.group_by("group", "unit").agg(pl.col("split").n_unique() > 1), pl.col("split").sum())
        yield from _found("cluster_overlap", shared, {"error": shared > 0}, _figure(shared, ",.0f", name=cluster.name))
    for date in cohort.inputs["date"]:
        # With the periods in order, a row overlaps if an earlier one outlasts it or the next has begun.
        periods = (
            rows.group_by("group", "split")
            .agg(start=pl.min("date"), end=pl.max("date"))
            .drop_nulls()
            .sort("group", "start", "end")
        )
        periods = periods.with_columns(
            before=pl.col("end").cum_max().shift().over("group"), after=pl.col("start").shift(-1).over("group")
        )
        overlaps = ((pl.col("date") <= pl.col("before")) | (pl.col("date") >= pl.col("after"))).fill_null(False)
        share = by_group(rows.join(periods, ["group", "split"]), (overlaps * pl.col("copies")).sum() / pl.sum("copies"))
        is_strict = by_group(periods, (pl.col("start") < pl.col("before")).any()) > 0
        yield from _found(
            "date_overlap", share, {"warning": is_strict, "info": share > 0}, _figure(share, ".1%", name=date.name)
        )
    splits = by_group(rows, pl.col("split").n_unique())
    yield from _found("splits_pooled", splits, {"info": splits > 1}, _figure(splits, ".0f"))


def _as_dates(column: pl.Series) -> pl.Series:
    if not is_text(column):
        return column
    text = column.cast(pl.String).str.strip_chars().replace("", None)
    if (unclear := text.filter(~text.str.contains(r"^\d{4}[-/]\d\d[-/]\d\d"))).len():
        raise RocError(
            f"Column {column.name!r} has dates whose form is unclear: {listed(unclear.head(7))}. Parse it into dates "
            "first."
        )
    return text.str.replace_all("/", "-").str.replace("T", " ").rank("dense")
