"""How well each model ranks, and whether one ranks better than another."""

import math
from collections.abc import Iterable, Iterator

import polars as pl

from rocframe import plot
from rocframe.report.topic import Drawn, Printed, Row, Topic, count
from rocframe.report.topics.ranking import coarse_curve

_MOST_PAIRED = 4
_MOST_MARKED = 3


class Discrimination(Topic):
    name, precedence = "discrimination", 8

    def compute(self) -> None:
        analysis = self.analysis
        wanted = ["gini", "ks", "auc"] if self.say.vocabulary == "credit" else ["auc"]
        options = analysis.options(analysis.names, **analysis.interval)
        auc = self.tables["auc"].rename({"auc": "estimate"}).with_columns(metric=pl.lit("auc"))
        parts = [analysis.roc.summary(**options, metrics=wanted[:-1])] if wanted[:-1] else []
        parts.append(
            auc.drop("ci_method", "p_value").select(
                pl.col("^(model|horizon)$"), "metric", pl.exclude("model", "horizon", "metric")
            )
        )
        if self.request.data.timing is not None:
            analysis.add("concordance", (self._concordance(*row) for row in auc.select("model", "horizon").rows()))
            renamed = self.tables["concordance"].rename({"concordance": "estimate"})
            parts.append(renamed.with_columns(metric=pl.lit("concordance")))
        analysis.add("discrimination", parts)
        analysis.add("curve", [coarse_curve(analysis, "curve")])

    def _concordance(self, name: str, horizon: float) -> pl.DataFrame:
        options = {
            key: each for key, each in self.analysis.options([name]).items() if key not in ("horizon", "negative")
        }
        tau = horizon if horizon < math.inf else None
        found = self.analysis.roc.concordance(**options, tau=tau, **self.analysis.interval)
        return found.insert_column(1, pl.Series("horizon", [horizon]))

    def _figures(self, model: Row) -> dict[str, str]:
        figures = {row["metric"]: self.figure(row) for row in self.rows("discrimination", model)}
        return figures | {"subject": self.subject(model)}

    def _against_chance(self, model: Row) -> Iterator[str]:
        if (p_value := model["p_value"]) is not None and not (self.is_significant(p_value) and model["auc"] > 0.5):
            yield self.say("auc below" if self.is_significant(p_value) else "auc unclear", p=self.say.p(p_value))

    def findings(self) -> Iterable[str]:
        leading, names = self.leading(), {row["model"] for row in self.models()}
        is_best = len({row["model"] for row in leading}) < len(names)
        sentences = [self.say("best of", count=len(names), subject=self.subject(leading[0]))] if is_best else []
        described = None
        for model in leading:
            counts = {name: count(self.rows("cohort", model)[0][name]) for name in ("n", "n_pos")}
            sentences.append(
                self.say("finding auc" + " again" * (counts == described), **self._figures(model), **counts)
            )
            sentences += self._against_chance(model)
            described = counts
        undefined = [self.say("auc undefined", subject=self.subject(row)) for row in self.rows("auc", auc=None)]
        return [self.joined(sentences or undefined)]

    def paragraphs(self) -> Iterable[str]:
        return [self.joined(each for model in self.rows("auc") for each in self.sentences(model))]

    def sentences(self, model: Row) -> Iterator[str]:
        figures = self._figures(model)
        yield self.say("auc undefined" if model["auc"] is None else "auc", **figures)
        yield from self._against_chance(model)
        if model["auc"] is not None and figures.get("concordance"):
            yield self.say("concordance", **figures)

    def charts(self) -> Iterator[Drawn]:
        auc, marks, caption = self.labelled("auc"), None, [self.say("figure curve")]
        if "metrics" in self.tables:
            marks = self.labelled("metrics").unique(
                pl.selectors.matches("^(model|horizon|threshold|metric)$"), keep="first", maintain_order=True
            )
            marks = marks.drop(pl.selectors.matches("^(at_.*|prevalence)$"))
            marks = marks if 0 < marks.filter(metric="sensitivity")["estimate"].count() <= _MOST_MARKED else None
        caption += [self.say("about marks")] * (marks is not None)
        is_rare = 0 < self.analysis.prevalence < plot.defaults.RARE
        drawn = plot.curve(self.labelled("curve"), auc=auc, marks=marks, level=self.level, log=is_rare)
        yield Drawn("curve", drawn, self.joined(caption))
        if len(auc) > auc["model"].n_unique():
            yield Drawn("auc", plot.auc(auc, level=self.level), self.say("figure auc", level=self.percent_level))

    def printed(self) -> Iterable[Printed]:
        caption = self.say("table discrimination", level=self.percent_level)
        return [Printed("discrimination", "metric estimate", caption, wide=True)]

    def methods(self) -> Iterator[str]:
        yield from self.cited("auc", "auc auto", *["gini"] * (self.say.vocabulary == "credit"))
        if timing := self.request.data.timing:
            yield from self.cited(f"concordance {timing.controls}" if self.analysis.has_competing else "concordance")


class Comparison(Topic):
    name = "comparison"

    def compute(self) -> None:
        analysis, names, horizons = self.analysis, self.analysis.names, self.study.horizons
        if len(names) > 1 and all(each == horizons[names[0]] for each in horizons.values()):
            reference = names[0] if len(names) > _MOST_PAIRED else None
            analysis.add(
                "compare", [analysis.roc.compare(**analysis.options(names), reference=reference, **analysis.interval)]
            )

    def findings(self) -> Iterable[str]:
        rows = self.rows("compare")
        return self._verdicts(rows[-1:]) if len(self.analysis.names) == 2 else ()

    def paragraphs(self) -> Iterable[str]:
        shared = [self.say("compared on")] * (self.study.rows_differ and "compare" in self.tables)
        return [self.joined([*self._verdicts(self.rows("compare")), *shared])]

    def _verdicts(self, rows: list[Row]) -> Iterator[str]:
        say = self.say
        for row in rows:
            if (p_value := row["p_adjusted"]) is None:
                continue
            differs = self.is_significant(p_value)
            p = say("adjusted", p=say.p(p_value)) if len(self.analysis.names) > 2 else say.p(p_value)
            yield say(
                "no difference shown" if not differs else "higher" if row["difference"] > 0 else "lower",
                subject=self.subject(row),
                reference=say.named(row["reference"]),
                difference=say.interval(row, "difference", self.level, p if differs else ""),
                p=p,
            )

    def printed(self) -> Iterable[Printed]:
        columns = "reference difference p_value" + " p_adjusted" * (len(self.analysis.names) > 2)
        return [Printed("compare", columns, self.say("table compare"))]

    def methods(self) -> Iterable[str]:
        return self.cited("compare", "differences auto") if "compare" in self.tables else ()
