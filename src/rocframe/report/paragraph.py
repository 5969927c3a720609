"""The results paragraph. Every figure in it comes from the report's tables, and its wording follows the tests."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import polars as pl

from rocframe import formatting
from rocframe.language.phrases import DIGITS
from rocframe.report.analysis import Analysis

Row: TypeAlias = dict[str, Any]
_MOST_NAMED_LEVELS = 5
_RATES = ("sensitivity", "specificity")


class Paragraph:
    def __init__(self, tables: Mapping[str, pl.DataFrame], analysis: Analysis) -> None:
        """`tables` are those of the analysis, with their thresholds as they are printed."""
        self.tables, self._yes_or_no, self._study, self._request = (
            tables,
            analysis.yes_or_no,
            analysis.study,
            analysis.request,
        )
        self.say, self.level = analysis.request.say, analysis.request.inference.level

    def text(self) -> str:
        aucs = self._rows("auc")
        sentences = [*self._cohort(), *self._competing(), *self.weighting(), *self.directions()]
        sentences += [*map(self._auc, aucs), *self._comparisons()]
        for row in aucs:
            if row["auc"] is not None:
                sentences += [*self._cutoffs(row), *self._probabilities(row), *self._subgroups(row), *self._pooled(row)]
        return self.say("space").join([*sentences, *self.levels()])

    def weighting(self) -> list[str]:
        return [self.say("weighted", name=name) for name in self._study.columns["weights"]]

    def directions(self) -> list[str]:
        names = [name for name, score in self._study.scores.items() if score.lower]
        return [self.say("lower scores", models=self.say.listed(names))] if names else []

    def censoring(self) -> list[str]:
        return [self.say("about time"), *self._competing()] if self._request.data.timing else []

    def levels(self) -> list[str]:
        say, merged = self.say, self._study.merged
        sentences = [say("merged", variables=say.listed(merged), min_rows=self._request.min_rows)] if merged else []
        return sentences + [say("shared rows")] * self._study.on_shared_rows

    def _competing(self) -> list[str]:
        timing = self._request.data.timing
        return (
            [self.say(f"competing {timing.controls}")] if timing and self.tables["cohort"]["n_competing"].sum() else []
        )

    def _rows(self, table: str, like: Row | None = None, **values: object) -> list[Row]:
        """Those with these values, and with the model and horizon of another row."""
        wanted = {name: like[name] for name in ("model", "horizon") if like and name in like} | values
        rows = self.tables[table].to_dicts() if table in self.tables else []
        return [row for row in rows if all(row[name] == value for name, value in wanted.items())]

    def _subject(self, row: Row) -> str:
        if "horizon" not in row:
            return str(row["model"])
        return self.say("at horizon", model=row["model"], horizon=formatting.score(row["horizon"]))

    def _figure(self, row: Row, column: str = "estimate") -> str:
        return self.say.interval(row, column, self.level)

    def _is_shown(self, p_value: float | None) -> bool:
        return p_value is not None and p_value < 1 - self.level

    def _cohort(self) -> Iterator[str]:
        say, described = self.say, {}
        for name in self._study.scores:
            rows = self._rows("cohort", model=name)
            said = [("cohort timed" if "horizon" in rows[0] else "cohort", rows[0])]
            said += [("clusters", rows[0])] if rows[0].get("n_clusters") else []
            said += [("by horizon" + " competing" * bool(row["n_competing"]), row) for row in rows if "horizon" in row]
            said += [(each, rows[0]) for each in ("n_missing", "n_withheld") if rows[0][each]]
            described[name] = say("space").join(
                say(phrase, **{key: _count(value) for key, value in row.items()}, min_rows=self._request.min_rows)
                for phrase, row in said
            )
        for text in dict.fromkeys(described.values()):
            models = [model for model, own in described.items() if own == text]
            own = say("cohort of", subject=say.listed(models), sentence=text[0].lower() + text[1:])
            yield text if len(models) == len(described) else own

    def _auc(self, row: Row) -> str:
        if row["auc"] is None or row["p_value"] is None:
            return self.say(
                "auc undefined" if row["auc"] is None else "auc untested",
                subject=self._subject(row),
                auc=self._figure(row, "auc"),
            )
        verdict = "unclear" if not self._is_shown(row["p_value"]) else "above" if row["auc"] > 0.5 else "below"
        return self.say(
            f"auc {verdict}", subject=self._subject(row), auc=self._figure(row, "auc"), p=self.say.p(row["p_value"])
        )

    def _comparisons(self) -> Iterator[str]:
        say = self.say
        for row in self._rows("compare"):
            if (p_value := row["p_adjusted"]) is None:
                continue
            phrase = (
                "no difference shown" if not self._is_shown(p_value) else "higher" if row["difference"] > 0 else "lower"
            )
            p = say("adjusted", p=say.p(p_value)) if self.tables["cohort"]["model"].n_unique() > 2 else say.p(p_value)
            yield say(
                phrase,
                subject=self._subject(row),
                reference=row["reference"],
                difference=say.interval(row, "difference", self.level, p if self._is_shown(p_value) else ""),
                p=p,
            )
        if self._study.rows_differ and "compare" in self.tables:
            yield say("compared on")

    def _cutoffs(self, model: Row) -> Iterator[str]:
        say, name, is_given = self.say, model["model"], self._request.threshold is not None
        side = say("at or below" if self._study.scores[name].lower else "at or above")
        words = {"subject": self._subject(model), "side": side, "min_rows": self._request.min_rows}
        kind = "given" if is_given else "yes or no" if name in self._yes_or_no else "chosen"
        pairs = zip(*(self._rows("metrics", model, metric=each) for each in _RATES), strict=True)
        found = [(pair[0]["threshold"], *map(self._figure, pair)) for pair in pairs]
        for row in [] if found else self._rows("cutoff", model):  # a score whose thresholds are not numbers
            found.append((row["threshold"], *(formatting.number(row[each], DIGITS) for each in _RATES)))
        for threshold, sensitivity, specificity in found:
            phrase = f"{kind} withheld" if not sensitivity else f"{kind} cutoff" if threshold else "no cutoff"
            yield say(phrase, threshold=threshold, sensitivity=sensitivity, specificity=specificity, **words)
        for row in self._rows("sensitivity_at_specificity", model):
            sensitivity, least = formatting.number(row["sensitivity"], DIGITS), f"{self._request.min_specificity:g}"
            phrase = "limited withheld" if not sensitivity else "limited" if row["threshold"] else "not limited"
            yield say(phrase, least=least, threshold=row["threshold"], sensitivity=sensitivity, **words)

    def _probabilities(self, model: Row) -> Iterator[str]:
        say = self.say
        figures = {row["metric"]: self._figure(row) for row in self._rows("summary", model)}
        if ratio := figures.get("oe_ratio"):
            slope = figures["calibration_slope"]
            yield say("calibration" if slope else "no slope", slope=slope, ratio=ratio)
        runs = self._rows("dca_range", model)
        ends = [[f"{row[f'threshold_{end}']:.2f}" for end in ("low", "high")] for row in runs if row["threshold_low"]]
        if spans := [low if low == high else say("span", low=low, high=high) for low, high in ends]:
            yield say("useful", spans=say.listed(spans))
        elif not runs and self._rows("dca", model):
            yield say("not useful")

    def _subgroups(self, model: Row) -> Iterator[str]:
        say, rows = self.say, self._rows("subgroups", model)
        tests = {row["variable"]: row["p_heterogeneity"] for row in rows if row["p_heterogeneity"] is not None}
        yield from (say("heterogeneous", variable=name, p=say.p(p)) for name, p in tests.items() if self._is_shown(p))
        weak = sorted(
            (row for row in rows if self._is_shown(row["p_adjusted"]) and row["difference"] < 0),
            key=lambda row: row["p_value"],
        )
        for row in weak[:_MOST_NAMED_LEVELS]:
            level, p = (
                say("missing level") if row["level"] is None else row["level"],
                say("adjusted", p=say.p(row["p_adjusted"])),
            )
            yield say("weak level", variable=row["variable"], level=level, auc=self._figure(row), p=p)
        if weak[_MOST_NAMED_LEVELS:]:
            yield say("more weak levels")
        if quiet := [say("variable", variable=name, p=say.p(p)) for name, p in tests.items() if not self._is_shown(p)]:
            yield say("not heterogeneous", variables=say.listed(quiet, "or"))

    def _pooled(self, model: Row) -> Iterator[str]:
        say = self.say
        for row in self._rows("pooled", model, metric="auc"):
            counts = {"n_groups": _count(row["n_groups"]), "total": _count(row["n_groups"] + row["n_undefined"])}
            over = say.listed(self._study.columns["over"])
            phrase = "not pooled" if row["ci_low"] is None else "partly pooled" if row["n_undefined"] else "pooled"
            yield say(phrase, auc=self._figure(row), over=over, **counts)
            if row["prediction_low"] is not None:
                yield say("predicted", over=over, span=say.span(row["prediction_low"], row["prediction_high"]))


def _count(value: object) -> str:
    return f"{value:,}" if isinstance(value, int) else formatting.score(value)
