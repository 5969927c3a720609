"""The tables of a validation report: the verbs' own results, at the thresholds and levels that single out nobody."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context
from typing import Any

import numpy as np
import polars as pl

from rocframe import formatting
from rocframe.language.phrases import Language
from rocframe.options import Data, Inference, Numbers, as_grid
from rocframe.verbs.study import Study

_CURVE_POINTS = 200
_MOST_PAIRED = 4
_MOST_BINS = 50
_OF_RISKS = ("brier", "scaled_brier", "log_loss", "calibration_intercept", "calibration_slope", "oe_ratio", "ici")
_ROWS = pl.sum_horizontal(pl.selectors.by_name("n_pos", "n_neg", "n_censored", require_all=False))
_AT_A_THRESHOLD = "^(estimate|ci_low|ci_high|sensitivity|specificity|ppv|npv|tp|fp|fn|tn|n_optimal)$"


@dataclass(frozen=True)
class Request:
    data: Data
    inference: Inference
    threshold: Numbers | Mapping[Any, Numbers] | None
    min_specificity: float
    min_rows: int
    say: Language


class Analysis:
    def __init__(self, study: Study, request: Request, advance: Callable[[], None]) -> None:
        self.study, self.request, self._roc, self._advance = study, request, study.verbs(), advance
        self.names, self._interval = list(study.scores), vars(request.inference)
        self._with_rows = [name for name in self.names if len(study.scales[name].values)]
        self.numbers = [name for name in self._with_rows if study.scores[name].is_number]
        self.yes_or_no = [name for name in self._with_rows if len(study.scales[name].values) == 2]
        # The 0 and 1 of a test are no estimates of risk.
        self._tests = [name for name in self.yes_or_no if study.scales[name].values.tolist() == [0, 1]]
        self._risks = [name for name in study.risks if name in self._with_rows and name not in self._tests]
        self.tables: dict[str, pl.DataFrame] = {}
        self.for_charts: dict[str, pl.DataFrame] = {}
        self.thresholds: dict[tuple[str, str], str] = {}
        """From a model and a threshold in full, to the shorter one that is printed for it."""
        self._discrimination()
        # Where two parts would divide the rows at nearly the same score, the earlier one here has its way.
        self._cutoffs()
        self._checks()
        self._probabilities({name: self._edges(name) for name in self.numbers})
        self._curves()
        self._populations()

    def _options(self, names: Iterable[str], **more: Any) -> dict[str, Any]:
        """Of a verb on some of the scores."""
        options: dict[str, Any] = self.request.data.keywords() | {"score": list(names), "missing": "drop"}
        own = {name: _of(options[name], options["score"]) for name in ("direction", "horizon") if name in options}
        return options | own | more | {"progress": False}

    def _add(self, table: str, parts: Iterable[pl.DataFrame]) -> None:
        if parts := list(parts):
            if len({each.schema.get("threshold") for each in parts}) > 1:
                are_numbers = all(each["threshold"].dtype.is_numeric() for each in parts)
                parts = parts if are_numbers else [each.with_columns(_in_full(each["threshold"])) for each in parts]
            self.tables[table] = pl.concat(parts, how="vertical_relaxed")
        self._advance()

    def _discrimination(self) -> None:
        roc, names, horizons = self._roc, self.names, self.study.horizons
        auc = roc.auc(**self._options(names), **self._interval)
        cohort = auc.select(pl.selectors.matches("^(model|horizon|n_.*)$"), n=_ROWS)
        withheld = auc["n_missing"] - self.study.given["n_missing"]
        cohort = cohort.with_columns(n_missing=pl.col("n_missing") - withheld, n_withheld=withheld)
        if self.request.data.timing is not None:
            everyone, free = (roc.auc(**self._options(names, controls=each), ci=None) for each in ("all", "event_free"))
            cohort = cohort.with_columns(
                n=everyone.select(_ROWS).to_series(),
                n_event_free=free["n_neg"],
                n_competing=everyone["n_neg"] - free["n_neg"],
            )
        self.tables |= {"cohort": cohort, "auc": auc}
        if len(names) > 1 and all(each == horizons[names[0]] for each in horizons.values()):
            reference = names[0] if len(names) > _MOST_PAIRED else None
            self._add("compare", [roc.compare(**self._options(names), reference=reference, **self._interval)])
        if self.request.data.timing is not None:
            self._add("concordance", (self._concordance(*row) for row in auc.select("model", "horizon").rows()))
        self._add("average_precision", [roc.average_precision(**self._options(names), **self._interval)])

    def _concordance(self, name: str, horizon: float) -> pl.DataFrame:
        options = {key: value for key, value in self._options([name]).items() if key not in ("horizon", "negative")}
        found = self._roc.concordance(**options, tau=horizon if horizon < math.inf else None, **self._interval)
        return found.insert_column(1, pl.Series("horizon", [horizon]))

    def _cutoffs(self) -> None:
        roc, given, parts = self._roc, self.request.threshold, []
        best = {name: roc.cutoff(**self._options([name])) for name in self.names}
        if given is not None:
            table = roc.metrics(threshold=given, **self._options(self.names), **self._interval)
            parts = [self._shown(name, table.filter(model=name), is_found=False) for name in self.names]
        best = {name: self._shown(name, table) for name, table in best.items()}
        for name in self.numbers if given is None else ():
            for row in best[name].to_dicts():
                if name in self.yes_or_no:
                    row["threshold"] = self.study.scales[name].values[0 if self.study.scores[name].lower else 1].item()
                if row["threshold"] is not None:
                    options = self._options([name]) | {key: row[key] for key in ("horizon",) if key in row}
                    table = roc.metrics(threshold=row["threshold"] + 0, **options, **self._interval)
                    parts.append(self._shown(name, table, is_found=False) if name in self.yes_or_no else table)
        self._add("cutoff", best.values())
        self._add("metrics", parts)
        least, graded = self.request.min_specificity, [name for name in self.names if name not in self.yes_or_no]
        limited = (self._shown(name, roc.cutoff(**self._options([name]), min_specificity=least)) for name in graded)
        self._add("sensitivity_at_specificity", limited)

    def _shown(self, name: str, table: pl.DataFrame, is_found: bool = True) -> pl.DataFrame:
        """Without the figures at thresholds that single out a few rows; and without those, if they are scores."""
        is_granted = pl.lit(pl.Series(self.study.grant_cutoffs(name, table["threshold"])))
        table = table.with_columns(
            pl.when(is_granted).then(pl.col(_AT_A_THRESHOLD, *["^threshold$"] * is_found)).name.keep(),
            note=pl.when(is_granted).then("note").otherwise(pl.lit(self.request.say("withheld", **vars(self.request)))),
        )
        for value in table["threshold"].drop_nulls() if is_found and name in self.numbers else ():
            short = self.study.shortest(name, value) if isinstance(value, float) else value
            self.thresholds |= {
                (name, formatting.score(each)): formatting.score(short) for each in (value, value * 1.0)
            }
        return table

    def _checks(self) -> None:
        study, say = self.study, self.request.say
        given: dict[str, Any] = {role: bool(study.columns[role]) or None for role in ("features", "split", "date")}
        options = self._options(self.names, language=say.code)
        found = self._roc.check(**options, **given)
        if study.columns["variables"]:
            weak = study.verbs(by_level=True).check(**options, subgroups=True).filter(check="weak_subgroup")
            found = pl.concat([found, weak])
        rows = found.filter(~((pl.col("check") == "miscalibration") & pl.col("model").is_in(self._tests))).to_dicts()
        for row in rows:
            if row["check"] == "rare_positives":  # it quotes the false alarms at a cutoff of its own
                at = self._roc.cutoff(**self._options([row["model"]]), min_sensitivity=0.8)["threshold"]
                if not all(study.grant_cutoffs(row["model"], at)):
                    row["message"] = say("rare_positives briefly", value=f"{row['value']:.2%}")
        models, severities = [*self.names, None], ["error", "warning", "info"]
        rows.sort(key=lambda row: (models.index(row["model"]), row.get("horizon"), severities.index(row["severity"])))
        self._add("checks", [pl.DataFrame(rows, found.schema)])

    def _edges(self, name: str) -> list[float]:
        """Of a histogram: round numbers, and open ends, since the least and the greatest score are someone's."""
        scale, n = self.study.scales[name], max(self.tables["cohort"].filter(model=name)["n"])
        low, high = np.clip(scale.bulk(self.request.min_rows), *_finite_range(scale.values)).tolist()
        count = min(_MOST_BINS, 4 * math.cbrt(n))
        least = max(high / count - low / count, scale.values.dtype.kind != "f", abs(high) * 1e-12) or 1
        unit = 10.0 ** math.floor(math.log10(least))
        step = next(each * unit for each in (1, 2, 5, 10) if each * unit >= least)
        inner = self.study.grant_round(name, _multiples(step, math.floor(low / step) + 1, math.floor(high / step)))
        is_risk = name in self.study.risks
        return [0, *(each for each in inner if each < 1), 1] if is_risk else [-math.inf, *inner, math.inf]

    def _probabilities(self, edges: Mapping[str, list[float]]) -> None:
        roc, study = self._roc, self.study
        self._add("distribution", (roc.distribution(**self._options([name]), bins=edges[name]) for name in edges))
        risks = [name for name in study.risks if name in self._with_rows]
        thresholds = {name: study.grant_round(name, _multiples(0.01, 1, 99)) for name in risks}
        if judged := self._risks:
            self._add("summary", [roc.summary(**self._options(judged), metrics=_OF_RISKS, **self._interval)])
            self._add("calibration", (self._calibration(name, edges[name][1:-1] + thresholds[name]) for name in judged))
            self.for_charts["spread"] = pl.concat(
                roc.calibration(**self._options([name]), bins=edges[name], ci=None) for name in judged
            )
        # On the rows that all models have, a decision curve less a histogram would show the rows that one lacks.
        curves, runs = [], []
        for names in [[name] for name in risks] if study.rows_differ else filter(None, [risks]):
            options = self._options(names, **self._interval)
            is_shown = [(pl.col("model") == name) & pl.col("threshold").is_in(thresholds[name]) for name in names]
            curve = roc.dca(**options).filter(pl.any_horizontal(pl.col("model").is_null(), *is_shown))
            curves.append(curve.with_columns(model=pl.lit(names[0])) if study.rows_differ else curve)
            runs.append(_narrowed(study.certain_benefit(options), thresholds))
        self._add("dca", curves)
        self._add("dca_range", runs)

    def _calibration(self, name: str, granted: list[float]) -> pl.DataFrame:
        """The smooth curve between round numbers. It is rounded, because exact heights give away the spline's knots."""
        curve = self._roc.calibration(**self._options([name]), **self._interval).drop("n")
        risks = curve["predicted"].to_numpy()
        # Most of a rare outcome's risks lie in the first bin, so the curve starts at a round number inside it.
        low = self.study.scales[name].bulk(self.request.min_rows)[0]
        start = float(Context(1, ROUND_CEILING).create_decimal(low))
        inside = [each for each in (start, *granted) if len(risks) and risks[0] <= each <= risks[-1]]
        grid = np.unique(np.linspace(min(inside), max(inside), 100)) if inside else np.empty(0)
        figures = (
            pl.Series(each, np.interp(grid, risks, curve[each]) if inside else grid).fill_nan(None).round_sig_figs(3)
            for each in ("observed", "ci_low", "ci_high")
        )
        return curve[[0] * len(grid)].with_columns(pl.Series("predicted", grid), *figures)

    def _curves(self) -> None:
        for name in self._with_rows:
            points = self._roc.curve(**self._options([name]), max_points=_CURVE_POINTS)
            self.study.grant_cutoffs(name, points["threshold"])
        roc, options = self.study.verbs(in_cells=True), self._options(self.names, max_points=_CURVE_POINTS)
        self._add("curve", [roc.curve(**options).drop("threshold", "tp", "fp")])
        self._add("pr_curve", [roc.pr_curve(**options).drop("threshold")])

    def _populations(self) -> None:
        study, level = self.study, self.request.inference.level
        roc, options, has_rows = study.verbs(by_level=True), self._options(self.names), self.request.min_rows <= _ROWS
        if study.columns["variables"] and self._with_rows:
            self._add("subgroups", [roc.subgroups(variables=True, **options, **self._interval).filter(has_rows)])
        if study.columns["over"] and self._with_rows:
            wanted = [("auc", self.names), ("calibration_slope", self._risks), ("oe_ratio", self._risks)]
            pooling: dict[str, Any] = {"over": True, "method": "random_effects", "level": level}
            self._add(
                "pooled",
                (roc.pooled(metric=each, **self._options(names), **pooling) for each, names in wanted if names),
            )
            if study.names_sites:
                self.for_charts["sites"] = roc.auc(level=level, **self._options(self.names, by=True)).filter(has_rows)


def _of(option: Any, names: list[str]) -> Any:
    return (
        {name: value for name, value in option.items() if str(name) in names} if isinstance(option, Mapping) else option
    )


def _in_full(thresholds: pl.Series) -> pl.Series:
    return pl.Series(thresholds.name, [formatting.score(each) or None for each in thresholds], pl.String)


def _finite_range(values: Any) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    return (float(finite[0]), float(finite[-1])) if len(finite) else (0, 0)


def _multiples(step: float, first: int, last: int) -> list[float]:
    """The roundest first, so that where rows are few, those that are granted tell little of where any one lies."""
    times = sorted(range(first, last + 1), key=lambda each: [each % factor > 0 for factor in (10, 5, 2)])
    return [as_grid([each * step])[0] for each in times]


def _narrowed(runs: pl.DataFrame, thresholds: Mapping[str, list[float]]) -> pl.DataFrame:
    """Runs of thresholds, with their ends moved inward to those that may be shown."""
    inside = [
        [each for each in thresholds[model] if low is not None and low <= each <= high]
        for model, low, high in runs.select("model", "threshold_low", "threshold_high").rows()
    ]
    return runs.with_columns(
        pl.Series(name, [end(each, default=None) for each in inside], pl.Float64)
        for name, end in (("threshold_low", min), ("threshold_high", max))
    )
