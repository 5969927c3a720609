"""The tables of a validation report: the verbs' own results, without anything that describes one row."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd
import polars as pl

from rocframe.errors import RocError
from rocframe.frames.cohort import Cohort
from rocframe.frames.polars_source import build
from rocframe.frames.source import Loaded
from rocframe.frames.tidy import read_result
from rocframe.language.phrases import Language
from rocframe.options import Data, Inference, Numbers
from rocframe.verbs.findings import automatic_bins
from rocframe.verbs.metric_choice import SUMMARY

if TYPE_CHECKING:
    from rocframe.verbs.namespace import TidyVerbs

MAX_MODELS = 12
MAX_LEVELS = 150
_CURVE_POINTS = 200
_MOST_PAIRED = 4


@dataclass(frozen=True)
class Request:
    data: Data
    inference: Inference
    threshold: Numbers | Mapping[Any, Numbers] | None
    min_specificity: float
    bins: Mapping[str, int | list[float]]
    say: Language


class Analysis:
    def __init__(self, roc: TidyVerbs[Any], loaded: Loaded, request: Request, advance: Callable[[], None]) -> None:
        """`roc` runs on the `loaded` columns."""
        self.request, self._roc, self._inputs, self._advance = request, roc._quietly(), loaded.inputs, advance
        cohort = Cohort(loaded.inputs | {"over": []}, request.data)
        self._refuse_what_cannot_be_shared(cohort)
        self._cohort, self.names = cohort, [score.name for score in cohort.scores]
        self.risks = [score.name for score in cohort.scores if not cohort.why_no_risk(score)]
        self.numbers = [score.name for score in cohort.scores if score.is_number]
        self.tables: dict[str, Any] = {"auc": roc.auc(**self._options(self.names), **self._interval)}
        self.sites: Any = None
        self._discrimination()
        self._thresholds()
        self._probabilities()
        self._populations()

    def _refuse_what_cannot_be_shared(self, cohort: Cohort) -> None:
        if len(cohort) == 0:
            raise RocError("The frame has no rows, so there is nothing to report. Check your filters.")
        if (count := sum(map(len, cohort.horizons.values()))) > MAX_MODELS:
            raise RocError(
                f"A report covers up to {MAX_MODELS} models and horizons, not {count:,}. Choose some, or use summary()."
            )
        self._bins = automatic_bins(self._inputs["variables"], self.request.bins)
        for column in self._inputs["variables"]:
            if self._names_clusters(column):
                raise RocError(
                    f"A report names no cluster, so {column.name!r} cannot be among subgroups=. Use over= for it."
                )
            if column.name not in self._bins and column.n_unique() > MAX_LEVELS:
                raise RocError(
                    f"Column {column.name!r} has over {MAX_LEVELS} levels, the limit for a report. Merge some, or use "
                    "over=."
                )

    def _names_clusters(self, column: pl.Series) -> bool:
        return any(each.name == column.name for each in self._inputs["cluster"])

    @property
    def _interval(self) -> dict[str, Any]:
        inference = self.request.inference
        return {"ci": inference.ci, "level": inference.level, "n_boot": inference.n_boot, "seed": inference.seed}

    def _options(self, names: list[str]) -> dict[str, Any]:
        """Of a verb on some of the scores."""
        options = self.request.data.keywords() | {"score": names, "progress": False}
        return options | {name: _of(options[name], names) for name in ("direction", "horizon") if name in options}

    def _add(self, table: str, verb: Callable[..., Any], names: list[str], **options: Any) -> None:
        if names:
            self.tables[table] = verb(**self._options(names) | options)
        self._advance()

    def _discrimination(self) -> None:
        roc, names, auc = self._roc, self.names, self.tables["auc"]
        counts = [name for name in ("n_pos", "n_neg", "n_censored") if name in auc.columns]
        cohort = auc[[name for name in auc.columns if name in ("model", "horizon") or name.startswith("n_")]]
        total = sum(auc[name] for name in counts)
        cohort = cohort.assign(n=total) if isinstance(cohort, pd.DataFrame) else cohort.with_columns(n=total)
        self.tables = {"cohort": cohort, "auc": auc}
        horizons = list(self._cohort.horizons.values())
        if len(names) > 1 and all(each == horizons[0] for each in horizons):
            self._add(
                "compare",
                roc.compare,
                names,
                reference=names[0] if len(names) > _MOST_PAIRED else None,
                **self._interval,
            )
        if self.request.data.timing is not None:
            options = {
                name: value for name, value in self._options(names).items() if name not in ("horizon", "negative")
            }
            self.tables["concordance"] = roc.concordance(**options, **self._interval)
        self._add("curve", roc.curve, names, max_points=_CURVE_POINTS)
        self._add("pr_curve", roc.pr_curve, names, max_points=_CURVE_POINTS)
        # With their thresholds, the curves of a small cohort would list every row's score and outcome.
        for name in ("curve", "pr_curve"):
            self.tables[name] = self.tables[name][
                [each for each in self.tables[name].columns if each not in ("threshold", "tp", "fp")]
            ]
        self._add("average_precision", roc.average_precision, names, **self._interval)
        self._add("distribution", roc.distribution, self.numbers)

    def _thresholds(self) -> None:
        roc, threshold = self._roc, self.request.threshold
        self._add("cutoff", roc.cutoff, self.names)
        self._add("sensitivity_at_specificity", roc.cutoff, self.names, min_specificity=self.request.min_specificity)
        if threshold is not None:
            self._add("metrics", roc.metrics, self.names, threshold=threshold, **self._interval)
            return
        parts = []
        for row in read_result(self.tables["cutoff"], "cutoff", []).drop_nulls("threshold").iter_rows(named=True):
            if row["model"] in self.numbers:
                options = self._options([row["model"]]) | {name: row[name] for name in ("horizon",) if name in row}
                parts.append(roc.metrics(threshold=row["threshold"] + 0, **options, **self._interval))
        if parts:
            self.tables["metrics"] = _stacked(parts)

    def _probabilities(self) -> None:
        roc, names = self._roc, [name for name, metric in SUMMARY.items() if metric.needs_probabilities]
        self._add("summary", roc.summary, self.risks, metrics=names, **self._interval)
        for verb in ("calibration", "dca", "dca_range"):
            self._add(verb, getattr(roc, verb), self.risks, **self._interval)

    def _populations(self) -> None:
        roc, inputs, request = self._roc, self._inputs, self.request
        if inputs["variables"]:
            self._add("subgroups", roc.subgroups, self.names, variables=True, bins=self._bins, **self._interval)
        if inputs["over"]:
            pooling: dict[str, Any] = {"over": True, "method": "random_effects", "level": request.inference.level}
            wanted = [("auc", self.names), ("calibration_slope", self.risks), ("oe_ratio", self.risks)]
            self.tables["pooled"] = _stacked(
                [roc.pooled(metric=metric, **pooling, **self._options(names)) for metric, names in wanted if names]
            )
            keys = pl.DataFrame(inputs["over"])
            if keys.n_unique() * len(self.tables["auc"]) <= MAX_LEVELS and not any(
                map(self._names_clusters, inputs["over"])
            ):
                options: dict[str, Any] = self._options(self.names) | {"by": True}
                self.sites = roc._on(
                    Loaded(inputs | {"by": inputs["over"]}, partial(build, inputs={"by": inputs["over"]}))
                ).auc(level=request.inference.level, **options)
        given = {role: bool(inputs[role]) or None for role in ("features", "split", "date")}
        self._add(
            "checks",
            roc.check,
            self.names,
            subgroups=bool(inputs["variables"]) or None,
            bins=self._bins,
            language=request.say.code,
            **given,
        )


def _of(option: Any, names: list[str]) -> Any:
    return (
        {name: value for name, value in option.items() if str(name) in names} if isinstance(option, Mapping) else option
    )


def _stacked(parts: list[Any]) -> Any:
    return pd.concat(parts, ignore_index=True) if isinstance(parts[0], pd.DataFrame) else pl.concat(parts)
