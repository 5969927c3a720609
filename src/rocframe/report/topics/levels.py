"""Where a model does worse: in subgroups, and at some sites."""

from collections.abc import Iterable, Iterator
from typing import ClassVar

import polars as pl

from rocframe import formatting, plot
from rocframe.language.phrases import chart_words
from rocframe.options import Data
from rocframe.plot import style
from rocframe.report.analysis import ROWS
from rocframe.report.topic import FOREST_WIDTH, Drawn, Printed, Row, Topic, count
from rocframe.verbs import members
from rocframe.verbs.level_findings import CALIBRATION
from rocframe.verbs.metric_choice import MetricChoice

_MOST_NAMED_LEVELS = 5
_MOST_FINDINGS = 2
_STRICTER = 10
"""How much smaller the p value of a difference in calibration must be for it to be a main finding."""


class _OfLevels(Topic):
    precedence = 10
    calibration_table: ClassVar[str]

    def _has_rows(self) -> pl.Expr:
        return self.request.min_rows <= ROWS

    def _risks(self) -> list[str]:
        """The models whose calibration can be judged by level: none, if the levels' own prevalences are unknown."""
        return [] if self.request.prevalences[0] else self.analysis.risks

    def _add_calibration(self, variables: list[pl.Series]) -> None:
        analysis = self.analysis
        if self._risks() and variables:
            parts = (analysis.by_level(each, variables) for each in CALIBRATION)
            analysis.add(
                self.calibration_table, (each.drop_nulls("variable").filter(self._has_rows()) for each in parts)
            )

    def _calibration_varied(self, model: Row, strictness: int = 1) -> Iterator[str]:
        say, rows = (
            self.say,
            [row for row in self.rows(self.calibration_table, model) if row["p_heterogeneity"] is not None],
        )
        tests, said = {(row["variable"], row["metric"]): row["p_heterogeneity"] for row in rows}, set()
        for (variable, metric), p_value in tests.items():
            levels = [row for row in rows if (row["variable"], row["metric"]) == (variable, metric) and row["level"]]
            levels = sorted((row for row in levels if row["estimate"] is not None), key=lambda row: row["estimate"])
            if self.is_significant(p_value * len(tests) * strictness) and levels and variable not in said:
                said.add(variable)
                low, high = (formatting.figure(levels[end]["estimate"], 2) for end in (0, -1))
                names = {"lowest": say.named(levels[0]["level"]), "highest": say.named(levels[-1]["level"])}
                words = {"subject": self.subject(model), "variable": say.named(variable), "metric": say(metric)}
                yield say("calibration varied", p=say.p(p_value), low=low, high=high, **names, **words)

    def _printed_calibration(self) -> Printed:
        caption = self.say("table level calibration", level=self.percent_level)
        return Printed(self.calibration_table, "variable level oe_ratio calibration_slope", caption, _side_by_side)

    def _about_levels(self) -> str:
        say, merged = self.say, list(map(self.say.named, self.study.merged))
        sentences = [say("merged", variables=say.listed(merged), min_rows=self.request.min_rows)] if merged else []
        return self.joined(sentences + [say("shared rows")] * self.study.on_shared_rows)


class Subgroups(_OfLevels):
    name, calibration_table = "subgroups", "subgroup_calibration"

    def compute(self) -> None:
        analysis = self.analysis
        if self.study.columns["variables"] and analysis.with_rows:
            levels = analysis.by_level("auc", self.study.levels("variables"), not self.is_analytic)
            analysis.add("subgroups", [levels.filter(self._has_rows())])
            # The sites' calibration is in their own section.
            sites = self.study.columns["over"] if self.study.names_sites and self._has_sites() else []
            self._add_calibration([each for each in self.study.levels("variables") if [each.name] != sites])

    def _has_sites(self) -> bool:
        return Heterogeneity.name in self.request.sections

    def finding(self, model: Row) -> Iterable[str]:
        return [*list(self._weak(model))[:_MOST_FINDINGS], *self._calibration_varied(model, _STRICTER)]

    def paragraphs(self) -> Iterable[str]:
        return [*super().paragraphs(), self._about_levels()] if "subgroups" in self.tables else ()

    def sentences(self, model: Row) -> Iterator[str]:
        say, subject, rows = self.say, self.subject(model), self.rows("subgroups", model)
        tests = {
            say.named(row["variable"]): row["p_heterogeneity"] for row in rows if row["p_heterogeneity"] is not None
        }
        varied = {name: say.p(p) for name, p in tests.items() if self.is_significant(p)}
        yield from (say("heterogeneous", subject=subject, variable=name, p=p) for name, p in varied.items())
        weak = list(self._weak(model))
        yield from weak[:_MOST_NAMED_LEVELS] + [say("more weak levels")] * (len(weak) > _MOST_NAMED_LEVELS)
        if quiet := [say("variable", variable=name, p=say.p(p)) for name, p in tests.items() if name not in varied]:
            yield say("not heterogeneous", subject=subject, variables=say.listed(quiet, "or"))
        yield from self._calibration_varied(model)

    def _weak(self, model: Row) -> Iterator[str]:
        say = self.say
        weak = [
            row
            for row in self.rows("subgroups", model)
            if self.is_significant(row["p_adjusted"]) and row["difference"] < 0
        ]
        for row in sorted(weak, key=lambda row: row["p_value"]):
            yield say(
                "weak level",
                subject=self.subject(row),
                variable=say.named(row["variable"]),
                level=say("missing level") if row["level"] is None else say.named(row["level"]),
                auc=self.figure(row),
                p=say("adjusted", p=say.p(row["p_adjusted"])),
            )

    def charts(self) -> Iterator[Drawn]:
        if len(self.tables.get("subgroups", ())):
            drawn = plot.subgroups(self.labelled("subgroups"), level=self.level, width=FOREST_WIDTH, **self.look())
            yield Drawn("subgroups", drawn, self.say("figure subgroups", level=self.percent_level))

    def printed(self) -> Iterable[Printed]:
        levels = Printed("subgroups", "variable level auc difference p_adjusted", self.say("table subgroups"), _levels)
        return [levels, self._printed_calibration()]

    def methods(self) -> Iterator[str]:
        if "subgroups" in self.tables:
            yield from self.cited(
                "subgroups", "differences auto", *["level calibration"] * (self.calibration_table in self.tables)
            )


class Heterogeneity(_OfLevels):
    name, calibration_table = "heterogeneity", "site_calibration"

    def compute(self) -> None:
        analysis, study, self._sites = self.analysis, self.study, None
        if not (study.columns["over"] and analysis.with_rows):
            return
        roc = study.verbs(by_level=True)
        wanted = [("auc", analysis.names), *((each, self._risks()) for each in CALIBRATION)]
        pooling = {"over": True, "method": "random_effects", "level": self.level}
        analysis.add(
            "pooled", (roc.pooled(metric=each, **analysis.options(names, **pooling)) for each, names in wanted if names)
        )
        if study.names_sites:
            options = analysis.options(analysis.names)
            sites, data = roc.auc(**analysis.options(analysis.names, level=self.level, by=True)), Data.of(options)
            sites = members.with_weights(sites, roc, data, True, [MetricChoice("auc")])
            self._sites = sites.filter(self._has_rows())
            self._add_calibration(study.levels("over"))

    def finding(self, model: Row) -> Iterable[str]:
        return self._calibration_varied(model, _STRICTER)

    def paragraphs(self) -> Iterable[str]:
        is_first = "subgroups" not in self.tables
        return [*super().paragraphs(), *[self._about_levels()] * is_first] if "pooled" in self.tables else ()

    def sentences(self, model: Row) -> Iterator[str]:
        say, over = self.say, self.column_names("over")
        for row in self.rows("pooled", model, metric="auc"):
            counts = {"n_groups": count(row["n_groups"]), "total": count(row["n_groups"] + row["n_undefined"])}
            phrase = "not pooled" if row["ci_low"] is None else "partly pooled" if row["n_undefined"] else "pooled"
            yield say(phrase, subject=self.subject(row), auc=self.figure(row), over=over, **counts)
            yield from self._predicted(row)
        for row in self.rows("pooled", model, metric="oe_ratio"):
            if row["ci_low"] is not None:
                yield say("pooled ratio", ratio=self.figure(row))
                yield from self._predicted(row)
        yield from self._calibration_varied(model)

    def _predicted(self, row: Row) -> Iterator[str]:
        if row["prediction_low"] is not None:
            span, i2 = (
                self.say.span(row["prediction_low"], row["prediction_high"]),
                formatting.figure(row["i2"], 2, percent=True),
            )
            yield self.say("predicted", over=self.column_names("over"), span=span, i2=i2)

    def charts(self) -> Iterator[Drawn]:
        if "pooled" in self.tables:
            # One horizon would be repeated in the name of every row.
            pooled = self.labelled("pooled").filter(metric="auc")
            once = ["horizon"] * ("horizon" in pooled.columns and pooled["horizon"].n_unique() == 1)
            sites = None if self._sites is None else self.labelled(self._sites).drop(once)
            drawn = plot.pooled(pooled.drop(once), members=sites, level=self.level, width=FOREST_WIDTH)
            drawn = (
                drawn.properties(title=style.heading(style.as_text(self.say.time(pooled["horizon"][0]))))
                if once
                else drawn
            )
            yield Drawn(
                "pooled", drawn, self.say("figure pooled", over=self.column_names("over"), level=self.percent_level)
            )

    def printed(self) -> Iterable[Printed]:
        if "pooled" not in self.tables:
            return ()
        caption = self.say("table pooled", over=self.column_names("over"))
        columns = "metric estimate prediction_interval i2 n_groups n_undefined"
        return [Printed("pooled", columns, caption, _with_prediction), self._printed_calibration()]

    def methods(self) -> Iterator[str]:
        if "pooled" in self.tables:
            yield from self.cited("pooled", over=self.column_names("over"))
            yield from self.cited(*["level calibration"] * (self.calibration_table in self.tables))


def _levels(frame: pl.DataFrame) -> pl.DataFrame:
    named = frame.drop_nulls("variable").with_columns(pl.col("level").fill_null(chart_words("missing")))
    return named.rename({"estimate": "auc"})


def _side_by_side(frame: pl.DataFrame) -> pl.DataFrame:
    """Each level's O:E and slope in one row."""
    keys = [name for name in ("model", "horizon", "variable", "level") if name in frame.columns]
    texts = [
        formatting.joined(*formatting.figures(row, 2)) for row in frame.select("estimate", "ci_low", "ci_high").rows()
    ]
    figures = (pl.col("text").filter(pl.col("metric") == each).first().alias(each) for each in CALIBRATION)
    frame = frame.with_columns(
        pl.col("level").fill_null(chart_words("missing")), text=pl.Series(texts, dtype=pl.String)
    )
    return frame.group_by(keys, maintain_order=True).agg(*figures)


def _with_prediction(frame: pl.DataFrame) -> pl.DataFrame:
    spans = [
        formatting.joined(*formatting.figures(row, 3)).partition(" ")[2][1:-1]
        for row in frame.select("estimate", "prediction_low", "prediction_high").rows()
    ]
    shares = [formatting.figure(each, 2, percent=True) for each in frame["i2"]]
    frame = frame.with_columns(
        prediction_interval=pl.Series(spans, dtype=pl.String), i2=pl.Series(shares, dtype=pl.String)
    )
    return frame if frame["n_undefined"].sum() else frame.drop("n_undefined")
