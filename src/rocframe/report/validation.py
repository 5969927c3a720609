"""The validation report: which tables and charts it prints, and in what order."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

import polars as pl

from rocframe import formatting, plot
from rocframe.frames.tidy import read_result
from rocframe.language import speaking
from rocframe.language.phrases import Language, heading
from rocframe.report.analysis import Analysis
from rocframe.report.document import Report, Section, printed
from rocframe.report.paragraph import Paragraph

_WITH_INTERVALS = ("auc", "concordance", "difference", "estimate", "average_precision")
_UNLESS_ZERO = ("n_competing", "n_withheld", "n_undefined")
_SECTIONS: dict[str, tuple[dict[str, str], Sequence[str]]] = {
    "checks": ({"checks": "severity message"}, ()),
    "cohort": (
        {"cohort": "n n_pos n_events n_neg n_competing n_event_free n_censored n_clusters n_missing n_withheld"},
        (),
    ),
    "auc": ({"auc": "auc p_value note", "concordance": "concordance note"}, ("curve", "auc")),
    "compare": ({"compare": "reference difference p_value p_adjusted note"}, ()),
    "cutoff": (
        {"metrics": "threshold metric estimate note", "cutoff": "threshold sensitivity specificity ppv npv note"},
        (),
    ),
    "limit": ({"sensitivity_at_specificity": "threshold sensitivity specificity ppv npv note"}, ()),
    "precision": ({"average_precision": "average_precision prevalence note"}, ("pr_curve",)),
    "calibration": ({"summary": "metric estimate note"}, ("calibration",)),
    "dca": ({"dca_range": "threshold_low threshold_high"}, ("dca",)),
    "distribution": ({}, ("distribution",)),
    "subgroups": ({"subgroups": "variable level difference p_adjusted note"}, ("subgroups",)),
    "pooled": ({"pooled": "metric estimate n_groups n_undefined i2 prediction_low prediction_high note"}, ("pooled",)),
}
"""For each section: its tables, each with the columns to print after the model's; and its charts."""


@dataclass(repr=False)
class ValidationReport(Report):
    methods: str = ""
    level: float = 0.95
    about: Mapping[str, str] = field(default_factory=dict)
    """The sentences that open each section."""
    thresholds: Mapping[tuple[str, str], str] = field(default_factory=dict)
    _own: frozenset[str] = field(init=False)

    def __post_init__(self) -> None:
        self._own = frozenset([*self.tables, *self.charts])

    def sections(self) -> list[Section]:
        say, found = Language(self.language), []
        for name, (columns, charts) in _SECTIONS.items():
            with speaking(self.language):
                shown = [self._printed(table, columns[table].split(), say) for table in columns if table in self.tables]
            tables, figures = list(filter(len, shown)), [self.charts[chart] for chart in charts if chart in self.charts]
            if tables or figures or name == "checks":
                about = self.about[name] if tables or figures else say("no findings")
                found.append(Section(say(f"section {name}"), about, tables, figures))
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
        if name == "dca_range":
            frame = frame.drop_nulls("threshold_low")
        elif name == "subgroups":
            frame = frame.drop_nulls("variable").with_columns(pl.col("level").fill_null(say("missing level")))
        elif name == "cutoff" and "metrics" in self.tables:  # which says more, of the models that it has
            keys, others = pl.selectors.matches("^(model|horizon)$"), read_result(self.tables["metrics"], name, [])
            frame = frame.join(others, frame.select(keys).columns, how="anti", maintain_order="left")
        elif name == "cohort" and "n_competing" in frame.columns:
            frame = frame.drop("n_neg").rename({"n_pos": "n_events"})
        frame = frame.drop(each for each in _UNLESS_ZERO if each in frame.columns and not frame[each].sum())
        text = printed(name, _with_short_thresholds(frame, self.thresholds))
        kept = [each for each in ("model", "horizon", *columns) if each in text.columns and (text[each] != "").any()]
        text = text.select(kept).with_columns(
            pl.Series(each, list(map(heading, text[each]))) for each in ("metric", "severity") if each in kept
        )
        suffix = f" ({formatting.interval_name(self.level)})"
        return text.rename({each: heading(each) + suffix * (each in _WITH_INTERVALS) for each in kept})


def _with_short_thresholds(table: pl.DataFrame, short: Mapping[tuple[str, str], str]) -> pl.DataFrame:
    if "threshold" not in table.columns:
        return table
    in_full = zip(table["model"], map(formatting.score, table["threshold"]), strict=True)
    return table.with_columns(threshold=pl.Series([short.get(each, each[1]) for each in in_full], dtype=pl.String))


def validation_report(analysis: Analysis) -> Report:
    request, say = analysis.request, analysis.request.say
    tables = {name: analysis.study.as_given(table) for name, table in analysis.tables.items()}
    shown = analysis.tables | {
        name: _with_short_thresholds(table, analysis.thresholds)
        for name, table in analysis.tables.items()
        if name in ("cutoff", "metrics", "sensitivity_at_specificity")
    }
    paragraph = Paragraph(shown, analysis)
    values = {"least": f"{request.min_specificity:g}", "over": say.listed(analysis.study.columns["over"] or [""])}
    more = {
        "cohort": paragraph.weighting(),
        "auc": paragraph.censoring(),
        "cutoff": paragraph.directions(),
        "limit": paragraph.directions(),
        "dca": [say("own rows")] * analysis.study.rows_differ,
        "subgroups": paragraph.levels(),
        "pooled": paragraph.levels(),
    }
    about = {name: say("space").join([say(f"about {name}", **values), *more.get(name, [])]) for name in _SECTIONS}
    charts, level = dict(_charts(shown, analysis)), request.inference.level
    return ValidationReport(
        tables, charts, paragraph.text(), say("title"), say.code, _methods(analysis), level, about, analysis.thresholds
    )


def _charts(tables: dict[str, pl.DataFrame], analysis: Analysis) -> Iterator[tuple[str, Any]]:
    auc, level = tables["auc"], analysis.request.inference.level
    if auc["auc"].count() == 0:
        return
    marks = tables["cutoff" if analysis.request.threshold is None else "metrics"] if len(auc) <= 3 else None
    yield "curve", plot.curve(tables["curve"], auc=auc, marks=marks, level=level)
    if len(auc) > auc["model"].n_unique():
        yield "auc", plot.auc(auc, level=level)
    yield "pr_curve", plot.pr_curve(tables["pr_curve"], average_precision=tables["average_precision"], level=level)
    if len(tables.get("calibration", ())):
        yield "calibration", plot.calibration(tables["calibration"], spread=analysis.for_charts["spread"])
    if "dca" in tables and (tables["dca"]["strategy"] == "model").any():
        panels = [pl.col("model").alias("panel")] * analysis.study.rows_differ
        yield "dca", plot.dca(tables["dca"].select(*panels, pl.all()))
    if "distribution" in tables:
        # Small risks would be squeezed into a corner by a last bin that is drawn out to 1.
        is_tail = (
            pl.col("model").is_in(analysis.study.risks)
            & (pl.col("bin_high") == 1)
            & pl.col("bin_low").is_between(0, 0.5, "none")
        )
        bins = tables["distribution"].with_columns(bin_high=pl.when(is_tail).then(float("inf")).otherwise("bin_high"))
        yield "distribution", plot.distribution(bins)
    if len(tables.get("subgroups", ())):
        yield "subgroups", plot.subgroups(tables["subgroups"], level=level)
    if "pooled" in tables:
        sites = analysis.for_charts.get("sites")
        yield "pooled", plot.pooled(tables["pooled"].filter(metric="auc"), members=sites, level=level)


def _methods(analysis: Analysis) -> str:
    tables, request = analysis.tables, analysis.request
    say, data, inference = request.say, request.data, request.inference
    competing = "n_competing" in tables["cohort"].columns and tables["cohort"]["n_competing"].sum() > 0
    used = {
        "version": True,
        "basics": True,
        str(inference.ci): True,
        "weights": data.weights is not None,
        "counts": data.counts is not None,
        "cluster": data.cluster is not None,
        "time": data.timing is not None,
        (f"competing {data.timing.controls}" if data.timing and competing else "no competing"): data.timing is not None,
        "differences": inference.is_analytic and ("compare" in tables or "subgroups" in tables),
        "cutoff": True,
        "precision": True,
        **{name: name in tables for name in ("compare", "calibration", "dca", "subgroups", "pooled")},
        "min_rows": request.min_rows > 1,
    }
    values = {
        "version": version("rocframe"),
        "level": f"{100 * inference.level:g}%",
        "n_boot": f"{inference.n_boot:,}",
        "seed": inference.seed,
        "estimator": say("method dca time", name="Aalen-Johansen" if competing else "Kaplan-Meier") * bool(data.timing),
        "interval": say("method dca auto") * inference.is_analytic,
        "over": say.listed(analysis.study.columns["over"] or [""]),
        "min_rows": request.min_rows,
    }
    return say("space").join(say(f"method {name}", **values) for name, is_used in used.items() if is_used)
