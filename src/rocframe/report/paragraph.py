"""The results paragraph. Every figure in it comes from the report's tables, and its wording follows the tests."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import polars as pl

from rocframe import formatting
from rocframe.language.phrases import DIGITS, Language

Row: TypeAlias = dict[str, Any]
_MOST_NAMED_LEVELS = 5


@dataclass(frozen=True)
class Paragraph:
    tables: Mapping[str, pl.DataFrame]
    say: Language
    level: float
    min_specificity: float
    is_threshold_given: bool

    def text(self) -> str:
        aucs = self._rows("auc")
        sentences = [*self._cohort(), *map(self._auc, aucs), *self._comparisons()]
        for row in aucs:
            if row["auc"] is not None:
                sentences += [*self._cutoffs(row), *self._probabilities(row), *self._subgroups(row), *self._pooled(row)]
        return self.say("space").join(sentences)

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
        say, described = self.say, []
        for row in self._rows("cohort"):
            counts = {name: f"{value:,}".removesuffix(".0") for name, value in row.items() if name != "model"}
            sentences = [say("cohort censored" if "horizon" in row else "cohort", **counts)]
            sentences += [
                say(phrase, **counts)
                for phrase, name in (("clusters", "n_clusters"), ("left out", "n_missing"))
                if row.get(name)
            ]
            described.append((row["model"], say("space").join(sentences)))
        texts = list(dict.fromkeys(text for _, text in described))
        for text in texts:
            models = list(dict.fromkeys(model for model, own in described if own == text))
            is_common = len(models) == self.tables["cohort"]["model"].n_unique()
            yield (
                text if is_common else say("cohort of", subject=say.listed(models), sentence=text[0].lower() + text[1:])
            )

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

    def _cutoffs(self, model: Row) -> Iterator[str]:
        say, subject = self.say, self._subject(model)
        pairs = zip(
            *(self._rows("metrics", model, metric=name) for name in ("sensitivity", "specificity")), strict=True
        )
        sentences = [
            say(
                "given cutoff" if self.is_threshold_given else "chosen cutoff",
                subject=subject,
                threshold=formatting.score(sensitivity["threshold"]),
                sensitivity=self._figure(sensitivity),
                specificity=self._figure(specificity),
            )
            for sensitivity, specificity in pairs
        ]
        for row in [] if sentences else self._rows("cutoff", model):  # a score whose thresholds are not numbers
            rates = {name: formatting.number(row[name], DIGITS) for name in ("sensitivity", "specificity")}
            threshold = formatting.score(row["threshold"])
            sentences.append(
                say("chosen cutoff" if threshold else "no cutoff", subject=subject, threshold=threshold, **rates)
            )
        yield from sentences
        for row in self._rows("sensitivity_at_specificity", model):
            threshold, sensitivity = formatting.score(row["threshold"]), formatting.number(row["sensitivity"], DIGITS)
            yield say(
                "limited" if threshold else "not limited",
                least=f"{self.min_specificity:g}",
                threshold=threshold,
                sensitivity=sensitivity,
            )

    def _probabilities(self, model: Row) -> Iterator[str]:
        say = self.say
        for slope, ratio in zip(
            *(self._rows("summary", model, metric=name) for name in ("calibration_slope", "oe_ratio")), strict=True
        ):
            if slope["estimate"] is not None:
                yield say("calibration", slope=self._figure(slope), ratio=self._figure(ratio))
        if self._rows("dca", model):
            runs = self._rows("dca_range", model, supported=True)
            spans = [
                say("span", low=f"{row['threshold_low']:.2f}", high=f"{row['threshold_high']:.2f}") for row in runs
            ]
            yield say("useful", spans=say.listed(spans)) if spans else say("not useful")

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
        for row in self._rows("pooled", model, metric="auc"):
            if row["ci_low"] is not None:
                yield self.say("pooled", n_groups=f"{row['n_groups']:,}", auc=self._figure(row))
            if row["prediction_low"] is not None:
                yield self.say("predicted", span=self.say.span(row["prediction_low"], row["prediction_high"]))
