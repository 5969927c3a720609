"""What the topics of a report share: the verbs on its columns, its tables, and the scores that may be shown."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from rocframe import formatting
from rocframe.language.phrases import Language
from rocframe.options import Arguments, Data, Inference, as_grid
from rocframe.plot import defaults
from rocframe.verbs.study import Study

ROWS = pl.sum_horizontal(pl.selectors.by_name("n_pos", "n_neg", "n_censored", require_all=False))
_MOST_BINS = 50
_AT_A_THRESHOLD = "^(estimate|ci_low|ci_high|sensitivity|specificity|ppv|npv|tp|fp|fn|tn|n_optimal)$"


@dataclass(frozen=True)
class Request:
    data: Data
    inference: Inference
    min_rows: int
    say: Language
    sections: Sequence[str]
    prevalences: Sequence[float | None]
    """Just None, for the sample's own."""
    arguments: Arguments
    """All those of the call, by name."""


class Analysis:
    """Its tables are the verbs' own results, at the thresholds and levels that single out nobody."""

    def __init__(self, study: Study, request: Request) -> None:
        self.study, self.request, self.roc = study, request, study.verbs()
        self.names, self.interval = list(study.scores), vars(request.inference)
        self.with_rows = [name for name in self.names if len(study.scales[name].values)]
        self.numbers = [name for name in self.with_rows if study.scores[name].is_number]
        self.yes_or_no = [name for name in self.with_rows if len(study.scales[name].values) == 2]
        # The 0 and 1 of a test are no estimates of risk.
        tests = [name for name in self.yes_or_no if study.scales[name].values.tolist() == [0, 1]]
        self.risks = [name for name in study.risks if name in self.with_rows and name not in tests]
        self.tables: dict[str, pl.DataFrame] = {}
        self.thresholds: dict[tuple[str, str], str] = {}
        """From a model and a threshold in full, to the shorter one that is printed for it."""
        self._edges: dict[str, list[float]] = {}
        self._by_level: dict[object, pl.DataFrame] = {}
        self._count()

    def options(self, names: Iterable[str], **more: Any) -> dict[str, Any]:
        """Of a verb on some of the scores."""
        options: dict[str, Any] = self.request.data.keywords() | {"score": list(names), "missing": "drop"}
        own = {name: of_scores(options[name], options["score"]) for name in ("direction", "horizon") if name in options}
        return options | own | more | {"progress": False}

    def add(self, table: str, parts: Iterable[pl.DataFrame]) -> None:
        if parts := list(parts):
            if len({each.schema.get("threshold") for each in parts}) > 1:
                are_numbers = all(each["threshold"].dtype.is_numeric() for each in parts)
                parts = parts if are_numbers else [each.with_columns(_in_full(each["threshold"])) for each in parts]
            self.tables[table] = pl.concat(parts, how="diagonal_relaxed")

    def by_level(self, metric: str, variables: list[pl.Series], resamples: bool = False) -> pl.DataFrame:
        """`subgroups` of the models that have this metric, for some of the study's columns. Each is made only once."""
        if (key := (metric, resamples, *map(id, variables))) not in self._by_level:
            interval = self.interval if resamples else {"level": self.request.inference.level}
            options = self.options(self.names if metric == "auc" else self.risks, **interval)
            roc = self.study.verbs(by_level=True, variables=variables)
            self._by_level[key] = roc.subgroups(variables=True, metric=metric, **options)
        return self._by_level[key]

    def _count(self) -> None:
        roc, names = self.roc, self.names
        auc = roc.auc(**self.options(names), **self.interval)
        cohort = auc.select(pl.selectors.matches("^(model|horizon|n_.*)$"), n=ROWS)
        withheld = auc["n_missing"] - self.study.given["n_missing"]
        cohort = cohort.with_columns(n_missing=pl.col("n_missing") - withheld, n_withheld=withheld)
        if self.request.data.timing is not None:
            everyone, free = (roc.auc(**self.options(names, controls=each), ci=None) for each in ("all", "event_free"))
            cohort = cohort.with_columns(
                n=everyone.select(ROWS).to_series(),
                n_event_free=free["n_neg"],
                n_competing=everyone["n_neg"] - free["n_neg"],
            )
        self.tables |= {"cohort": cohort, "auc": auc}
        self.has_competing = "n_competing" in cohort.columns and cohort["n_competing"].sum() > 0
        rates = cohort.select(prevalence=(pl.col("n_pos") / pl.col("n")).fill_nan(0))
        rates = roc.average_precision(**self.options(names), ci=None) if self.study.columns["weights"] else rates
        self.prevalence: float = self.request.prevalences[0] or rates.select(pl.max("prevalence")).item() or 0
        """Roughly, for choosing axes and thresholds."""

    def shown(self, name: str, table: pl.DataFrame, is_found: bool = True) -> pl.DataFrame:
        """Without the figures at thresholds that single out a few rows; and without those, if they are scores."""
        is_granted = pl.lit(pl.Series(self.study.grant_cutoffs(name, table["threshold"]), dtype=pl.Boolean))
        withheld = self.request.say("withheld", min_rows=self.request.min_rows)
        table = table.with_columns(
            pl.when(is_granted).then(pl.col(_AT_A_THRESHOLD, *["^threshold$"] * is_found)).name.keep(),
            note=pl.when(is_granted).then("note").otherwise(pl.lit(withheld)),
        )
        for value in table["threshold"].drop_nulls().unique() if is_found and name in self.numbers else ():
            short = self.study.shortest(name, value) if isinstance(value, float) else value
            self.thresholds |= {
                (name, formatting.score(each)): formatting.score(short) for each in (value, value * 1.0)
            }
        return table

    def edges(self, name: str) -> list[float]:
        """Of a histogram: round numbers, and open ends, since the least and the greatest score are someone's."""
        if name not in self._edges:
            inner = self.study.grant_round(name, self._round_scores(name))
            is_risk = name in self.study.risks
            self._edges[name] = (
                [0, *(each for each in inner if each < 1), 1] if is_risk else [-math.inf, *inner, math.inf]
            )
        return self._edges[name]

    def _round_scores(self, name: str) -> list[float]:
        scale, n = self.study.scales[name], max(self.tables["cohort"].filter(model=name)["n"])
        low, high = np.clip(scale.bulk(self.study.min_size), *_finite_range(scale.values)).tolist()
        count = min(_MOST_BINS, 4 * math.cbrt(n))
        least = max(high / count - low / count, scale.values.dtype.kind != "f", abs(high) * 1e-12) or 1
        unit = 10.0 ** math.floor(math.log10(least))
        step = next(each * unit for each in (1, 2, 5, 10) if each * unit >= least)
        if low >= 0 and (median := scale.quantile(0.5)) > 0 and median < step < high:  # one bar would hold most rows
            return roundest_first(defaults.log_edges(max(low, scale.quantile(0.002), median / 1000), high))
        times = range(math.floor(low / step) + 1, math.floor(high / step) + 1)
        order = sorted(times, key=lambda each: [each % factor > 0 for factor in (10, 5, 2)])
        return [as_grid([each * step])[0] for each in order]


def roundest_first(numbers: Iterable[float]) -> list[float]:
    """So that where rows are few, those that are granted tell little of where any one lies."""

    def roughness(number: float) -> tuple[int, int, bool]:
        mantissa, _, power = f"{number:.12e}".partition("e")
        digits = mantissa.replace(".", "").rstrip("0")
        return len(digits) - int(power), digits[-1] != "5", int(digits[-1]) % 2 > 0

    return sorted(numbers, key=roughness)


def of_scores(option: Any, names: list[str]) -> Any:
    """An option that may be a mapping from score column to its value, for some of the columns."""
    return (
        {name: value for name, value in option.items() if str(name) in names} if isinstance(option, Mapping) else option
    )


def with_short_thresholds(table: pl.DataFrame, short: Mapping[tuple[str, str], str]) -> pl.DataFrame:
    if not {"model", "threshold"} <= set(table.columns) or "strategy" in table.columns:
        return table
    in_full = zip(table["model"], map(formatting.score, table["threshold"]), strict=True)
    return table.with_columns(threshold=pl.Series([short.get(each, each[1]) for each in in_full], dtype=pl.String))


def _in_full(thresholds: pl.Series) -> pl.Series:
    return pl.Series(thresholds.name, [formatting.score(each) or None for each in thresholds], pl.String)


def _finite_range(values: Any) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    return (float(finite[0]), float(finite[-1])) if len(finite) else (0, 0)
