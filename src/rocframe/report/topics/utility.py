"""Whether acting on a model does good."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from rocframe import formatting, plot
from rocframe.plot import defaults
from rocframe.report.analysis import roundest_first
from rocframe.report.topic import Drawn, Row, Topic


class Utility(Topic):
    name, precedence, most_leading = "utility", 6, 1

    def compute(self) -> None:
        analysis, study = self.analysis, self.study
        risks = [name for name in study.risks if name in analysis.with_rows]
        grid = defaults.thresholds(min(each or analysis.prevalence for each in self.request.prevalences))
        granted = {name: study.grant_round(name, roundest_first(grid)) for name in risks}
        curves, runs = [], []
        for prevalence in self.request.prevalences:
            key = [pl.lit(prevalence).alias("prevalence")] * (len(self.request.prevalences) > 1)
            # On the rows that all models have, a decision curve less a histogram would show the rows that one lacks.
            for names in [[name] for name in risks] if study.rows_differ else filter(None, [risks]):
                options: dict[str, Any] = analysis.options(
                    names, **analysis.interval, thresholds=grid, prevalence=prevalence
                )
                is_shown = [(pl.col("model") == name) & pl.col("threshold").is_in(granted[name]) for name in names]
                curve = analysis.roc.dca(**options).filter(pl.any_horizontal(pl.col("model").is_null(), *is_shown))
                curves.append(
                    (curve.with_columns(model=pl.lit(names[0])) if study.rows_differ else curve).select(*key, pl.all())
                )
                runs.append(_narrowed(study.certain_benefit(options), granted).select(*key, pl.all()))
        analysis.add("dca", curves)
        analysis.add("dca_range", runs)

    def finding(self, model: Row) -> Iterator[str]:
        return self.sentences(model, is_brief=True) if self.say.vocabulary == "clinical" else iter(())

    def sentences(self, model: Row, is_brief: bool = False) -> Iterator[str]:
        """In brief, they give only the longest run of thresholds."""
        say, subject = self.say, self.subject(model)
        for prevalence in self.request.prevalences:
            runs = [row for row in self.rows("dca_range", model) if row.get("prevalence", prevalence) == prevalence]
            shown = [row for row in runs if row["threshold_low"]]
            shown = (
                [max(shown, key=lambda row: row["threshold_high"] - row["threshold_low"])]
                if is_brief and shown
                else shown
            )
            ends = [[_risk(row[f"threshold_{end}"]) for end in ("low", "high")] for row in shown]
            if spans := [low if low == high else say("span", low=low, high=high) for low, high in ends]:
                yield self.at_prevalence(prevalence, say("useful", subject=subject, spans=say.listed(spans)))
            elif not runs and self.rows("dca", model):
                yield self.at_prevalence(prevalence, say("not useful", subject=subject))

    def charts(self) -> Iterator[Drawn]:
        if "dca" in self.tables and (self.tables["dca"]["strategy"] == "model").any():
            apart = self.study.rows_differ
            drawn = plot.dca(
                self.labelled("dca").select(*[pl.col("model").alias("panel")] * apart, pl.all()), **self.look()
            )
            yield Drawn(
                "dca",
                drawn,
                self.joined([self.say("figure dca", level=self.percent_level), *[self.say("own rows")] * apart]),
            )

    def methods(self) -> Iterator[str]:
        if "dca" in self.tables:
            timed = ["dca competing" if self.analysis.has_competing else "dca time"] * bool(self.request.data.timing)
            yield from self.cited("dca", "dca auto", *timed)


def _risk(value: float) -> str:
    return f"{value:.2f}" if round(value, 2) == value else formatting.number(value, 12).rstrip("0")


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
