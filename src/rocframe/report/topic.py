"""A section of the validation report: what it computes, what it says, and what it shows."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

import polars as pl

from rocframe import formatting
from rocframe.plot import style
from rocframe.report.analysis import Analysis, with_short_thresholds

Row: TypeAlias = dict[str, Any]

FOREST_WIDTH = 300
"""Pixels, at which a forest plot with its columns of figures fits a page."""
_NAMED = ("model", "reference", "variable", "level", "site")


@dataclass(frozen=True)
class Printed:
    """How to print a table. It is read from `report.tables` when the report is saved."""

    source: str
    columns: str
    """Those to print after the model's, with spaces between them. Limits go with their estimate."""
    caption: str
    prepare: Callable[[pl.DataFrame], pl.DataFrame] | None = None
    """A function at the top level of its module, so that the report can be pickled."""
    wide: bool = False
    """Whether a few models get a column each."""
    percent: bool = False


@dataclass(frozen=True)
class Drawn:
    name: str
    """In `report.charts`."""
    chart: Any
    caption: str


class Topic:
    """To add a section, subclass this, list it in `topics`, and give each language a phrase `section <name>`.

    Every figure in its text comes from the report's tables, and its wording follows the tests. A section with nothing
    to say or show is left out.
    """

    name: ClassVar[str]
    precedence: ClassVar[int] = 5
    """Where two topics would divide the rows at nearly the same score, that with the lower number has its way."""
    most_leading: ClassVar[int] = 2
    """How many models its main finding may be about."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis, self.study, self.request = analysis, analysis.study, analysis.request
        self.tables, self.say, self.level = analysis.tables, analysis.request.say, analysis.request.inference.level
        self.percent_level, self.is_analytic = f"{100 * self.level:g}%", analysis.request.inference.is_analytic

    def compute(self) -> None:
        """Add tables with `analysis.add`. Any score at which they divide the rows must be granted by the study."""

    def findings(self) -> Iterable[str]:
        """Its items among the main findings."""
        return [self.joined(each for model in self.leading(self.most_leading) for each in self.finding(model))]

    def finding(self, model: Row) -> Iterable[str]:
        """The sentences on one of the leading models, given as its row of the table `auc`."""
        return ()

    def paragraphs(self) -> Iterable[str]:
        return [self.joined(self.sentences(model)) for model in self.models()]

    def sentences(self, model: Row) -> Iterable[str]:
        """The paragraph on one model."""
        return ()

    def charts(self) -> Iterable[Drawn]:
        return ()

    def printed(self) -> Iterable[Printed]:
        return ()

    def methods(self) -> Iterable[str]:
        return ()

    def joined(self, sentences: Iterable[str]) -> str:
        return self.say("space").join(sentences)

    def models(self) -> list[Row]:
        """Each model at each horizon, if its AUC is defined."""
        return [row for row in self.rows("auc") if row["auc"] is not None]

    def leading(self, most: int = 2) -> list[Row]:
        """Those that the main findings are about: all of a few, or else the one with the highest AUC."""
        models = self.models()
        if len(models) <= most:
            return models
        latest = list({row["model"]: row for row in sorted(models, key=lambda row: row.get("horizon", 0))}.values())
        return latest if len(latest) <= most else [max(latest, key=lambda row: row["auc"])]

    def rows(self, table: str, like: Row | None = None, **values: object) -> list[Row]:
        """Those with these values, and with the model and horizon of another row. Thresholds are as printed."""
        wanted = {name: like[name] for name in ("model", "horizon") if like and name in like} | values
        rows = with_short_thresholds(self.tables.get(table, pl.DataFrame()), self.analysis.thresholds).to_dicts()
        return [row for row in rows if all(row[name] == value for name, value in wanted.items())]

    def subject(self, row: Row) -> str:
        name = self.say.named(row["model"])
        return self.say("at horizon", model=name, horizon=self.say.time(row["horizon"])) if "horizon" in row else name

    def column_names(self, role: str) -> str:
        return self.say.listed(list(map(self.say.named, self.study.columns[role])))

    def figure(self, row: Row, column: str = "estimate", percent: bool = False) -> str:
        return self.say.interval(row, column, self.level, percent=percent)

    def is_significant(self, p_value: float | None) -> bool:
        return p_value is not None and p_value < 1 - self.level

    def labelled(self, table: str | pl.DataFrame) -> pl.DataFrame:
        """For a chart: with the user's names for models and levels, and with thresholds as they are printed."""
        frame = with_short_thresholds(self.tables[table] if isinstance(table, str) else table, self.analysis.thresholds)
        if not self.say.labels:
            return frame
        return frame.with_columns(
            pl.col(each).cast(pl.String).replace(self.say.labels) for each in _NAMED if each in frame
        )

    def look(self) -> dict[str, Any]:
        """For a chart of some of the models, so that each has its one colour throughout."""
        names = [style.as_text(self.say.named(each)) for each in self.analysis.names]
        return (
            {"colors": {name: look.colour for name, look in zip(names, style.looks(names), strict=True)}}
            if names[1:]
            else {}
        )

    def cited(self, *phrases: str, **values: object) -> Iterator[str]:
        """Sentences of the methods. Those whose code ends in `auto` are about the closed-form intervals."""
        return (
            self.say(f"method {each}", **values) for each in phrases if self.is_analytic or not each.endswith("auto")
        )

    def at_prevalence(self, prevalence: float | None, sentence: str) -> str:
        if prevalence is None:
            return sentence
        return self.say("at prevalence", prevalence=share(prevalence), sentence=sentence[0].lower() + sentence[1:])


def count(value: object) -> str:
    return f"{value:,}" if isinstance(value, int) else formatting.score(value)


def share(value: float) -> str:
    """A share that the user gave, as a percentage."""
    return f"{100 * value:.10g}%"
