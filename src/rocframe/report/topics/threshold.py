"""The model as a test, at the operating point that was asked for."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

import polars as pl

from rocframe import formatting
from rocframe.language.phrases import heading
from rocframe.report.analysis import of_scores
from rocframe.report.topic import Printed, Row, Topic, count, share

WAYS = ("threshold", "fpr", "tpr", "top")
USUAL_SPECIFICITY = 0.9
_POINT = ("model", "horizon", "at_fpr", "at_tpr", "at_top", "threshold")


class Threshold(Topic):
    name, precedence = "threshold", 1

    def compute(self) -> None:
        analysis, roc, arguments = self.analysis, self.analysis.roc, self.request.arguments
        self._way = next((way for way in WAYS if arguments[way] is not None), None)
        self._least = arguments["min_specificity"]
        parts = [self._as_asked(name) for name in analysis.names] if self._way else []
        graded = [name for name in analysis.names if name not in analysis.yes_or_no]
        limited = {
            name: analysis.shown(name, roc.cutoff(**analysis.options([name]), min_specificity=self._least))
            for name in graded
        }
        for name in () if self._way else analysis.with_rows:
            parts += [self._as_a_test(name)] if name in analysis.yes_or_no else self._at_found(name, limited[name])
        analysis.add("metrics", parts)
        analysis.add("sensitivity_at_specificity", limited.values())
        analysis.add(
            "cutoff", (analysis.shown(name, roc.cutoff(**analysis.options([name]))) for name in analysis.names)
        )

    def _metrics(self, name: str, **point: Any) -> pl.DataFrame:
        analysis = self.analysis
        options = analysis.options([name], **analysis.interval, prevalence=self.request.arguments["prevalence"])
        return analysis.roc.metrics(**options | point)

    def _as_asked(self, name: str) -> pl.DataFrame:
        assert self._way is not None
        table = self._metrics(name, **{self._way: of_scores(self.request.arguments[self._way], [name])})
        return self.analysis.shown(name, table, is_found=self._way != "threshold")

    def _as_a_test(self, name: str) -> pl.DataFrame:
        return self.analysis.shown(name, self._metrics(name, threshold=self.study.most_positive(name)), is_found=False)

    def _at_found(self, name: str, found: pl.DataFrame) -> list[pl.DataFrame]:
        points = found.select(pl.selectors.matches("^(horizon|threshold)$")).drop_nulls("threshold")
        return [self._metrics(name, **point) for point in points.to_dicts()]

    def findings(self) -> Iterable[str]:
        """An operating point that nobody asked for is no main finding."""
        is_asked = self._way or self._least != USUAL_SPECIFICITY
        wanted = [each for each in self.leading(1) if is_asked or each["model"] in self.analysis.yes_or_no]
        return [self.joined(each for point in self._points(model)[:1] for each in self._at(point)) for model in wanted]

    def _points(self, model: Row) -> list[list[Row]]:
        rows = self.rows("metrics", model)
        places = list(dict.fromkeys(map(_place, rows)))
        return [list(own) for _, own in groupby(sorted(rows, key=lambda row: places.index(_place(row))), _place)]

    def sentences(self, model: Row) -> Iterator[str]:
        points = self._points(model)
        for point in points:
            yield from self._at(point)
        if not points or (self._way and self._least != USUAL_SPECIFICITY):
            for row in self.rows("sensitivity_at_specificity", model):
                rates = [{**row, "metric": each, "estimate": row[each]} for each in ("sensitivity", "specificity")]
                yield from self._at(rates, "specificity")

    def _at(self, rows: list[Row], way: str | None = None) -> Iterator[str]:
        """The sentences on one model at one threshold."""
        say, first, way = self.say, rows[0], way or self._way or "specificity"
        is_test = not self._way and first["model"] in self.analysis.yes_or_no
        side = say("at or below" if self.study.scores[first["model"]].lower else "at or above")
        words = {"subject": self.subject(first), "threshold": first["threshold"], "min_rows": self.request.min_rows}
        words |= {"aim": self._aim(first, way), "side": side}
        if first["tp"] is None:
            yield say(
                "yes or no withheld" if is_test else "given withheld" if way == "threshold" else "found withheld",
                **words,
            )
            return
        if not first["threshold"]:
            yield say("not found", **words)
            return
        point = say(
            "point yes or no" if is_test else "point threshold" if way == "threshold" else "point found", **words
        )
        for place, prevalence in enumerate(self.request.prevalences):
            own = {row["metric"]: row for row in rows if row.get("prevalence", prevalence) == prevalence}
            figures = {name: self.figure(row, percent=self._in_percent()) for name, row in own.items()}
            if place == 0:
                yield say("rates", point=point, **words, **figures)
            if figures.get("ppv") and figures.get("npv"):
                alarms = formatting.figure(own["false_alarms_per_1000"]["estimate"], 1)
                yield self.at_prevalence(prevalence, say("predictive values", alarms=alarms, **figures))

    def _in_percent(self) -> bool:
        return self.say.vocabulary in ("credit", "fraud")

    def _aim(self, row: Row, way: str) -> str:
        if way == "threshold":
            return ""
        target = self._least if way == "specificity" else row[f"at_{way}"]
        if way == "top" and target >= 1:
            return self.say("aim top", target=count(int(target)))
        return self.say("aim top share" if way == "top" else f"aim {way}", target=share(target))

    def printed(self) -> Iterable[Printed]:
        is_weighted = bool(self.study.columns["weights"] or self.request.data.timing)
        caption = self.joined([self.say("table two by two"), *[self.say("weighted cells")] * is_weighted])
        return [
            Printed("metrics", "threshold result n_pos n_neg cases controls total", caption, _two_by_two),
            Printed(
                "metrics",
                "prevalence at_fpr at_tpr at_top threshold metric estimate",
                self.say("table metrics", level=self.percent_level),
                _without_repeats,
                wide=True,
                percent=self._in_percent(),
            ),
        ]

    def methods(self) -> Iterator[str]:
        if "metrics" in self.tables:
            is_found, is_graded = self._way in WAYS[1:], "sensitivity_at_specificity" in self.tables
            yield from self.cited("threshold", "threshold auto", *["threshold found"] * is_found)
            yield from self.cited(*["threshold fixed"] * (self._way is None and is_graded))


def _place(row: Row) -> tuple[object, ...]:
    return tuple(row.get(name) for name in _POINT)


def _without_repeats(frame: pl.DataFrame) -> pl.DataFrame:
    """A single target is in the text, and needs no column."""
    targets = [name for name in _POINT if name.startswith("at_") and name in frame.columns]
    constant = [name for name in targets if frame[name].n_unique() == 1]
    return frame.with_columns(pl.lit(None, pl.Float64).alias(name) for name in constant)


def _two_by_two(frame: pl.DataFrame) -> pl.DataFrame:
    keys = [name for name in ("model", "horizon", "threshold") if name in frame.columns]
    rows = [
        (*key, heading(result), *map(formatting.weighted_count, (positive, negative, positive + negative)))
        for *key, tp, fp, fn, tn in frame.select(*keys, "tp", "fp", "fn", "tn")
        .drop_nulls()
        .unique(keys, keep="first", maintain_order=True)
        .rows()
        for result, positive, negative in (("flagged", tp, fp), ("not flagged", fn, tn), ("total", tp + fn, fp + tn))
    ]
    outcomes = ("cases", "controls") if "horizon" in keys else ("n_pos", "n_neg")
    return pl.DataFrame(rows, [*keys, "result", *outcomes, "total"], orient="row")
