"""Whether the model and its population have changed over the periods."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import polars as pl

from rocframe import plot
from rocframe.errors import RocError
from rocframe.frames.keys import as_texts
from rocframe.frames.values import is_text
from rocframe.frames.variables import MAX_LEVELS
from rocframe.language.phrases import heading
from rocframe.options import as_list
from rocframe.report.analysis import ROWS
from rocframe.report.topic import Drawn, Printed, Row, Topic, count

_MOST_WATCHED = 30
_MOST_NAMED_PERIODS = 6
_TREND_WIDTH = 280
_IS_LIT = pl.col("status").is_in(["amber", "red"])


class Monitoring(Topic):
    """It is there if `over=` holds dates, or has a reference. By default that is the first period."""

    name, precedence = "monitoring", 11

    def compute(self) -> None:
        analysis, study, arguments = self.analysis, self.study, self.request.arguments
        reference, periods = arguments["reference"], study.periods()
        is_asked = reference is not None or arguments["every"] is not None
        is_stacked = bool({"repeat", "imputation"} & set(study.design_sizes))
        if is_asked and periods is None:
            raise RocError(
                "Monitoring needs one column as over=, with few enough periods to name. Cut dates into longer periods, "
                "as with every='1mo'."
            )
        if periods is None or not periods.count() or not analysis.with_rows:
            return
        if not is_asked and (is_stacked or not periods.dtype.is_temporal()):
            return
        self._is_monthly = periods.dtype in (pl.Date, pl.Datetime) and (periods.dt.month_start() == periods).all()
        self._reference = periods.drop_nulls().sort()[0] if reference is None else reference
        timing = {"over": True, "reference": self._reference, "every": arguments["every"], "level": self.level}
        self._monitor(periods.alias("period"), timing)
        self._watch_features(periods.alias("period"), timing)

    def _monitor(self, periods: pl.Series, timing: dict[str, Any]) -> None:
        analysis, study = self.analysis, self.study
        roc, parts = study.replacing(by_level=True, over=[periods]), []
        for name in analysis.with_rows:
            metrics = ["gini" if self.say.vocabulary == "credit" else "auc", "ks"]
            metrics += ["psi"] * (not study.on_shared_rows)  # the other rows would count as missing scores
            metrics += ["oe_ratio"] * (name in analysis.risks and not self.request.prevalences[0])
            parts.append(roc.monitor(**analysis.options([name], metrics=metrics, **timing)))
        analysis.add("monitor", (self._shown(each, ROWS + pl.col("n_missing")) for each in parts))

    def _watch_features(self, periods: pl.Series, timing: dict[str, Any]) -> None:
        hidden = {name for role in ("truth", "score", "cluster", "time") for name in self.study.columns[role]}
        features = [
            each
            for each in self.study.levels("features")
            if each.name not in hidden and not (each.dtype.is_nested() or each.dtype.is_temporal())
            if not is_text(each) or each.n_unique() <= min(MAX_LEVELS, len(each) / 10)
        ]
        if features:
            options = self.analysis.options([], **timing)
            own = {
                name: options[name]
                for name in (*timing, "weights", "counts", "cluster", "missing", "progress")
                if name in options
            }
            roc = self.study.replacing(over=[periods], columns=features)
            self.analysis.add(
                "stability", [self._shown(roc.stability([each.name for each in features], **own), pl.col("n"))]
            )

    def _shown(self, table: pl.DataFrame, rows: pl.Expr) -> pl.DataFrame:
        """Periods with too few rows have no key. The keys become text, so that every format can hold them."""
        table = table.drop_nulls("period").filter(rows >= self.request.min_rows)
        texts = list(map(self._named, as_texts(table["period"])))
        return table.with_columns(period=pl.Series(texts, dtype=pl.String))

    def _named(self, period: object) -> str:
        """A month is named without its first day."""
        text = str(period).removesuffix(" 00:00:00")
        return text[:7] if self._is_monthly and re.fullmatch(r"\d{4}-\d\d-01", text) else text

    def _periods(self, rows: list[Row]) -> str:
        names = [self.say.named(row["period"]) for row in rows]
        if len(names) <= _MOST_NAMED_PERIODS:
            return self.say.listed(names)
        return self.say("many periods", count=len(names), first=names[0], last=names[-1])

    def _alarms(self, model: Row) -> Iterator[str]:
        rows, say = self.rows("monitor", model), self.say
        for metric in dict.fromkeys(row["metric"] for row in rows):
            if lit := [row for row in rows if row["metric"] == metric and row["status"] in ("amber", "red")]:
                last = lit[-1]
                words = {"subject": self.subject(model), "metric": heading(metric), "periods": self._periods(lit)}
                words |= {"period": say.named(last["period"]), "status": heading(last["status"])}
                reference = self.figure({"estimate": last["estimate_reference"]})
                yield say(
                    "drifted" if metric == "psi" else "worsened",
                    estimate=self.figure(last),
                    reference=reference,
                    **words,
                )

    def finding(self, model: Row) -> Iterable[str]:
        return list(self._alarms(model))[:2]

    def sentences(self, model: Row) -> Iterable[str]:
        tested = {row["period"] for row in self.rows("monitor", model) if row["status"]}
        quiet = [self.say("all green", subject=self.subject(model), count=count(len(tested)))] if tested else []
        return list(self._alarms(model)) or quiet

    def paragraphs(self) -> Iterable[str]:
        if not len(self.tables.get("monitor", ())):
            return ()
        say = self.say
        if hasattr(type(self._reference), "columns"):
            opening = say("against a sample", over=self.column_names("over"))
        else:
            named = [{"period": self._named(each)} for each in as_list(self._reference)]
            opening = say("against periods", over=self.column_names("over"), periods=self._periods(named))
        moved = []
        if "stability" in self.tables:
            names = self.tables["stability"].filter(_IS_LIT)["column"].unique(maintain_order=True)
            moved = [
                say("features moved", features=say.listed(list(map(say.named, names))))
                if len(names)
                else say("features stable")
            ]
        return [opening, *super().paragraphs(), *moved]

    def charts(self) -> Iterator[Drawn]:
        axis = {"period": self.say("period")}
        if len(self.tables.get("monitor", ())):
            drawn = plot.monitor(self.labelled("monitor").rename(axis), width=_TREND_WIDTH)
            yield Drawn("monitor", drawn, self.say("figure monitor", level=self.percent_level))
        if len(table := self.tables.get("stability", pl.DataFrame())):
            worst = table.sort("psi", descending=True, nulls_last=True)["column"].unique(maintain_order=True)
            table = table.filter(pl.col("column").is_in(worst.head(_MOST_WATCHED).to_list()))
            table = table.with_columns(pl.col("column").replace(dict(self.say.labels))).rename(axis)
            yield Drawn("stability", plot.stability(table), self.say("figure stability"))

    def printed(self) -> Iterable[Printed]:
        columns = "period metric estimate estimate_reference p_adjusted status"
        return [Printed("monitor", columns, self.say("table monitor", level=self.percent_level), _lit_or_latest)]

    def methods(self) -> Iterator[str]:
        return self.cited(*["monitoring"] * bool(len(self.tables.get("monitor", ()))))


def _lit_or_latest(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.filter(_IS_LIT | (pl.col("period") == pl.last("period")))
