"""Precision and recall, lift, and the spread of the scores."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import polars as pl

from rocframe import formatting, plot
from rocframe.plot import defaults
from rocframe.report.analysis import Analysis
from rocframe.report.topic import Drawn, Printed, Row, Topic

_CURVE_POINTS = 200
_RARE_BINS = 1000
_RARE_SHARES = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1)
"""Where the bands end if the outcome is rare. Otherwise they are tenths."""


def coarse_curve(analysis: Analysis, verb: str, **more: float) -> pl.DataFrame:
    """A ROC or precision-recall curve with no step that rests on a few rows, and with no threshold."""
    study = analysis.study
    for name in analysis.with_rows:
        points = study.verbs(pooled=True).curve(**analysis.options([name]), max_points=_CURVE_POINTS)
        study.grant_cutoffs(name, points["threshold"])
    options = analysis.options(analysis.names, max_points=_CURVE_POINTS * (1 if analysis.prevalence > 0.01 else 4))
    curve: pl.DataFrame = getattr(study.verbs(in_cells=True), verb)(**options, **more)
    curve = curve.drop("threshold", "tp", "fp", strict=False)
    if not study.design_sizes or curve.is_empty():
        return curve
    # A mean curve bends wherever one fold's does, so its steps are smaller than the cells.
    keys = [name for name in ("model", "horizon") if name in curve.columns]
    m, n = pl.col("n_pos"), pl.col("n_neg")
    flagged = pl.col("tpr") * m + pl.col("fpr") * n if verb == "curve" else pl.col("recall") * m / pl.col("precision")
    counted = curve.join(analysis.tables["auc"].select(*keys, m, n), keys, maintain_order="left")
    lines = counted.with_columns(flagged=flagged.fill_nan(0).fill_null(0)).partition_by(keys)
    return pl.concat(line[_spaced(line["flagged"].to_list(), analysis.request.min_rows)] for line in lines).select(
        curve.columns
    )


def _spaced(places: list[float], least: int) -> list[int]:
    """The last point, and those that lie `least` or more from the one before them and from the last."""
    kept, latest = [], 0.0
    for number, place in enumerate(places[:-1]):
        if least == 1 or (number == 0 and place == 0) or min(place - latest, places[-1] - place) >= least - 1e-9:
            kept.append(number)
            latest = place
    return [*kept, len(places) - 1]


class Precision(Topic):
    name, precedence = "precision", 9

    def compute(self) -> None:
        analysis = self.analysis
        given: list[dict[str, Any]] = [
            {} if each is None else {"prevalence": each} for each in self.request.prevalences
        ]
        options = analysis.options(analysis.names, **analysis.interval)
        analysis.add("average_precision", (analysis.roc.average_precision(**options, **each) for each in given))
        curve = coarse_curve(analysis, "pr_curve", **given[0])
        analysis.add("pr_curve", [curve])

    def finding(self, model: Row) -> Iterable[str]:
        return self.sentences(model) if self.say.vocabulary in ("fraud", "general") else ()

    def paragraphs(self) -> Iterable[str]:
        return [self.joined(each for model in self.models() for each in self.sentences(model))]

    def sentences(self, model: Row) -> Iterator[str]:
        for row, prevalence in zip(self.rows("average_precision", model), self.request.prevalences, strict=True):
            figures = {
                "precision": self.figure(row, "average_precision"),
                "prevalence": formatting.figure(row["prevalence"], 5 if row["prevalence"] < defaults.RARE else 3),
            }
            yield self.at_prevalence(prevalence, self.say("precision", subject=self.subject(row), **figures))

    def charts(self) -> Iterator[Drawn]:
        averages = self.labelled("average_precision").head(len(self.tables["auc"]))
        highest = averages["average_precision"].max()
        is_low = isinstance(highest, float) and 0 < highest < 0.1
        drawn = plot.pr_curve(self.labelled("pr_curve"), average_precision=averages, level=self.level, log=is_low)
        yield Drawn("pr_curve", drawn, self.at_prevalence(self.request.prevalences[0], self.say("figure pr_curve")))

    def methods(self) -> Iterable[str]:
        return self.cited("precision", "precision auto")


class Lift(Topic):
    name, precedence = "lift", 3

    def compute(self) -> None:
        if self.request.data.timing is None:
            self.analysis.add("gains", (self._bands(row["model"]) for row in self.models()))

    def _is_rare(self) -> bool:
        return self.analysis.prevalence < defaults.RARE

    def _bands(self, name: str) -> pl.DataFrame:
        """The gains table without its scores. A band whose end would single out a few rows joins the next."""
        bins = self.analysis.roc.gains(
            **self.analysis.options([name], prevalence=self.request.prevalences[0]),
            bins=_RARE_BINS if self._is_rare() else 10,
        )
        taken = bins["share"].cum_sum().to_numpy()
        ends = np.unique(abs(taken[:, None] - _RARE_SHARES).argmin(axis=0)) if self._is_rare() else np.arange(len(bins))
        cutoffs = bins["score_max" if self.study.scores[name].lower else "score_min"].gather(ends)
        bands = np.searchsorted(ends[self.study.grant_cutoffs(name, cutoffs)], np.arange(len(bins))) + 1
        rate, lift = ((pl.col(each) * pl.col("share")).sum() / pl.sum("share") for each in ("rate", "lift"))
        return (
            bins.with_columns(bin=bands)
            .group_by("model", "bin", maintain_order=True)
            .agg(pl.sum("n", "share", "n_pos"), rate, lift, pl.last("captured", "ks"))
        )

    def finding(self, model: Row) -> Iterator[str]:
        taken, wanted = 0.0, 0.01 if self._is_rare() else 0.1
        for row in self.rows("gains", model)[:-1]:
            if (taken := taken + row["share"]) > 0.9 * wanted:
                shares = {"share": taken, "captured": row["captured"]}
                words = {name: formatting.figure(value, percent=True) for name, value in shares.items()}
                sentence = self.say(
                    "lift", subject=self.subject(row), lift=formatting.figure(row["captured"] / taken, 2), **words
                )
                yield self.at_prevalence(self.request.prevalences[0], sentence)
                return

    def paragraphs(self) -> Iterable[str]:
        return [self.joined(each for model in self.models() for each in self.finding(model))]

    def charts(self) -> Iterator[Drawn]:
        if "gains" in self.tables:
            yield Drawn("gains", plot.gains(self.labelled("gains"), log=self._is_rare()), self.say("figure gains"))

    def printed(self) -> Iterable[Printed]:
        return [Printed("gains", "bin n share n_pos rate lift captured", self.say("table gains"), percent=True)]

    def methods(self) -> Iterable[str]:
        return self.cited("lift") if "gains" in self.tables else ()


class Distribution(Topic):
    name, precedence = "distribution", 4

    def compute(self) -> None:
        analysis = self.analysis
        edges = {name: analysis.edges(name) for name in analysis.numbers}
        analysis.add(
            "distribution", (analysis.roc.distribution(**analysis.options([name]), bins=edges[name]) for name in edges)
        )

    def charts(self) -> Iterator[Drawn]:
        if "distribution" in self.tables:
            # Small risks would be squeezed into a corner by a last bin that is drawn out to 1.
            is_tail = (
                pl.col("model").is_in(self.study.risks)
                & (pl.col("bin_high") == 1)
                & pl.col("bin_low").is_between(0, 0.5, "none")
            )
            bins = self.tables["distribution"].with_columns(
                bin_high=pl.when(is_tail).then(math.inf).otherwise("bin_high")
            )
            yield Drawn("distribution", plot.distribution(self.labelled(bins)), self.say("figure distribution"))
