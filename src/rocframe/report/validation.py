"""The validation report: which tables and charts it prints, and in what order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

import polars as pl

from rocframe import formatting, plot
from rocframe.frames.tidy import read_result
from rocframe.language import speaking
from rocframe.language.phrases import Language, heading
from rocframe.report.analysis import Analysis, Request
from rocframe.report.document import Report, Section, printed
from rocframe.report.paragraph import Paragraph

_WITH_INTERVALS = ("auc", "concordance", "difference", "estimate", "average_precision")
_SECTIONS: dict[str, tuple[dict[str, str], Sequence[str]]] = {
    "checks": ({"checks": "severity message"}, ()),
    "cohort": ({"cohort": "n n_pos n_neg n_censored n_clusters n_missing"}, ()),
    "auc": ({"auc": "auc p_value note", "concordance": "concordance note"}, ("curve", "auc")),
    "compare": ({"compare": "reference difference p_value p_adjusted note"}, ()),
    "cutoff": (
        {"metrics": "threshold metric estimate", "cutoff": "threshold sensitivity specificity ppv npv note"},
        (),
    ),
    "limit": ({"sensitivity_at_specificity": "threshold sensitivity specificity ppv npv note"}, ()),
    "precision": ({"average_precision": "average_precision prevalence note"}, ("pr_curve",)),
    "calibration": ({"summary": "metric estimate"}, ("calibration",)),
    "dca": ({"dca_range": "threshold_low threshold_high"}, ("dca",)),
    "distribution": ({}, ("distribution",)),
    "subgroups": ({"subgroups": "variable level difference p_adjusted note"}, ("subgroups",)),
    "pooled": ({"pooled": "metric estimate n_groups i2 prediction_low prediction_high note"}, ("pooled",)),
}
"""For each section: its tables, each with the columns to print after the model's; and its charts."""


@dataclass(repr=False)
class ValidationReport(Report):
    methods: str = ""
    level: float = 0.95
    _own: frozenset[str] = field(init=False)

    def __post_init__(self) -> None:
        self._own = frozenset([*self.tables, *self.charts])

    def sections(self) -> list[Section]:
        say, found = Language(self.language), []
        for name, (columns, charts) in _SECTIONS.items():
            shown = [
                table
                for table in columns
                if table in self.tables and (table != "cutoff" or "metrics" not in self.tables)
            ]
            tables = [each for table in shown if len(each := self._printed(table, columns[table].split(), say))]
            figures = [self.charts[chart] for chart in charts if chart in self.charts]
            if tables or figures or name == "checks":
                found.append(
                    Section(
                        say(f"section {name}"),
                        say(f"about {name}" if tables or figures else "no findings"),
                        tables,
                        figures,
                    )
                )
        added = Report(
            {name: table for name, table in self.tables.items() if name not in self._own},
            {name: chart for name, chart in self.charts.items() if name not in self._own},
        )
        return [
            Section(say("text"), self.text),
            *found,
            *added.sections(),
            Section(say("section methods"), self.methods),
        ]

    def _printed(self, name: str, columns: list[str], say: Language) -> pl.DataFrame:
        frame = read_result(self.tables[name], name, [])
        frame = (
            frame.filter("supported")
            if name == "dca_range"
            else frame.drop_nulls("variable")
            if name == "subgroups"
            else frame
        )
        if name == "subgroups":
            frame = frame.with_columns(pl.col("level").fill_null(say("missing level")))
        text = printed(name, frame)
        kept = [each for each in ("model", "horizon", *columns) if each in text.columns and (text[each] != "").any()]
        text = text.select(kept).with_columns(
            pl.Series(each, list(map(heading, text[each]))) for each in ("metric", "severity") if each in kept
        )
        suffix = f" ({formatting.interval_name(self.level)})"
        return text.rename({each: heading(each) + suffix * (each in _WITH_INTERVALS) for each in kept})


def validation_report(analysis: Analysis) -> Report:
    request = analysis.request
    say, level = request.say, request.inference.level
    tables = {name: read_result(table, name, []) for name, table in analysis.tables.items()}
    with speaking(say.code):
        charts = dict(_charts(tables, analysis.sites, request))
    text = Paragraph(tables, say, level, request.min_specificity, request.threshold is not None).text()
    return ValidationReport(analysis.tables, charts, text, say("title"), say.code, _methods(tables, request), level)


def _charts(tables: dict[str, pl.DataFrame], sites: Any, request: Request) -> Iterator[tuple[str, Any]]:
    auc, level = tables["auc"], request.inference.level
    if auc["auc"].count() == 0:
        return
    marks = tables["cutoff" if request.threshold is None else "metrics"] if len(auc) <= 3 else None
    yield "curve", plot.curve(tables["curve"], auc=auc, marks=marks, level=level)
    if len(auc) > auc["model"].n_unique():
        yield "auc", plot.auc(auc, level=level)
    for name in ("pr_curve", "calibration", "dca", "distribution"):
        if name in tables and len(tables[name]):
            options = {"average_precision": tables["average_precision"], "level": level} if name == "pr_curve" else {}
            yield name, getattr(plot, name)(tables[name], **options)
    if "subgroups" in tables:
        yield "subgroups", plot.subgroups(tables["subgroups"], level=level)
    if "pooled" in tables:
        yield "pooled", plot.pooled(tables["pooled"].filter(metric="auc"), members=sites, level=level)


def _methods(tables: dict[str, pl.DataFrame], request: Request) -> str:
    say, data, inference = request.say, request.data, request.inference
    used = {
        "version": True,
        "basics": True,
        str(inference.ci): True,
        "weights": data.weights is not None,
        "counts": data.counts is not None,
        "cluster": data.cluster is not None,
        "time": data.timing is not None,
        "differences": inference.is_analytic and ("compare" in tables or "subgroups" in tables),
        "cutoff": True,
        "precision": True,
        **{name: name in tables for name in ("compare", "calibration", "dca", "subgroups", "pooled")},
    }
    values = {
        "version": version("rocframe"),
        "level": f"{100 * inference.level:g}%",
        "n_boot": f"{inference.n_boot:,}",
        "seed": inference.seed,
        "interval": say("method dca auto") * inference.is_analytic,
    }
    return say("space").join(say(f"method {name}", **values) for name, is_used in used.items() if is_used)
