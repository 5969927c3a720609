"""The validation report: its main findings, a section for each topic, and its methods."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from itertools import count

import polars as pl

from rocframe.frames.tidy import read_result
from rocframe.language import speaking, worded
from rocframe.language.phrases import Language, chart_words, heading
from rocframe.report.analysis import Analysis, with_short_thresholds
from rocframe.report.document import Exhibit, Report, Section, printed
from rocframe.report.topic import Printed, Topic
from rocframe.report.topics import TOPICS
from rocframe.tables import format_table

FINDINGS, METHODS = "findings", "methods"
SECTIONS = (FINDINGS, *TOPICS, METHODS)
_MOST_SIDE_BY_SIDE = 3
_WITH_INTERVAL = ("estimate", "auc", "observed", "gap", "difference")
"""The columns to which `ci_low` and `ci_high` may belong."""


@dataclass(frozen=True)
class _Outline:
    """A section, with its tables and charts by name."""

    name: str
    paragraphs: Sequence[str] = ()
    items: Sequence[str] = ()
    charts: Mapping[str, str] = field(default_factory=dict)
    """Their captions."""
    tables: Sequence[Printed] = ()


@dataclass(repr=False)
class ValidationReport(Report):
    findings: Sequence[str] = ()
    """The main findings, with which `text` opens."""
    methods: str = ""
    references: Sequence[str] = ()
    """Those that the methods cite, by their number."""
    level: float = 0.95
    thresholds: Mapping[tuple[str, str], str] = field(default_factory=dict)
    _say: Language = field(default_factory=lambda: Language("en"))
    _outlines: Sequence[_Outline] = ()
    _n_models: int = 0

    def __post_init__(self) -> None:
        self._own, self._own_text = frozenset([*self.tables, *self.charts]), self.text

    def sections(self) -> list[Section]:
        with speaking(self.language, self._say.words()):
            return [each for each in self._sections() if each.text or each.items or each.exhibits]

    def _sections(self) -> Iterator[Section]:
        say, numbers, is_edited = self._say, {"table": count(1), "figure": count(1)}, self.text != self._own_text

        def numbered(kind: str, caption: str, content: object, notes: Sequence[str] = ()) -> Exhibit:
            return Exhibit(content, say(kind, number=next(numbers[kind])), caption, notes)

        if is_edited:
            yield Section(say("text"), self.text)
        for outline in self._outlines:
            charts = [(caption, self.charts[name]) for name, caption in outline.charts.items() if name in self.charts]
            tables = [self._printed(each) for each in outline.tables if each.source in self.tables]
            exhibits = [numbered("figure", *each) for each in charts] + [
                numbered("table", *each) for each in tables if len(each[1])
            ]
            text, items = ("", ()) if is_edited else ("\n\n".join(outline.paragraphs), outline.items)
            yield Section(say(f"section {outline.name}"), text, exhibits, items)
        added = [numbered("figure", str(name), chart) for name, chart in self.charts.items() if name not in self._own]
        added += [
            numbered("table", str(name), printed(name, table))
            for name, table in self.tables.items()
            if name not in self._own
        ]
        yield Section(say("section added"), "", added)
        yield Section(say("section methods"), self.methods)
        yield Section(say("section references"), items=self.references, is_numbered=True)

    def _printed(self, table: Printed) -> tuple[str, pl.DataFrame, list[str]]:
        """Its caption, the table as text, and its notes."""
        frame = with_short_thresholds(read_result(self.tables[table.source], table.source, []), self.thresholds)
        frame = table.prepare(frame) if table.prepare else frame
        if frame.is_empty():
            return table.caption, frame, []
        caption = table.caption
        if "horizon" in frame.columns and frame["horizon"].n_unique() == 1:
            caption += self._say("space") + self._say("one horizon", horizon=self._say.time(frame["horizon"][0]))
            frame = frame.drop("horizon")
        notes, wanted = self._notes(frame), ["model", "horizon", *table.columns.split()]
        order = [each for name in wanted for each in (name, f"{name}_low", f"{name}_high")]
        main = next((name for name in wanted if name in _WITH_INTERVAL and name in frame.columns), None)
        if main is not None:
            order[order.index(main) + 1 : order.index(main) + 1] = ["ci_low", "ci_high"]
        kept = [
            name
            for name in order
            if name in frame.columns and (frame[name].count() or name not in wanted or name == main)
        ]
        frame = frame.select(kept)
        models = frame["model"].n_unique() if "model" in kept else 0
        is_wide = table.wide and "estimate" in kept and self._n_models > 1 and 0 < models <= _MOST_SIDE_BY_SIDE
        if not is_wide and self._n_models == 1:
            frame = frame.with_columns(model=pl.lit(""))
        text = format_table(
            frame, wide="model" if is_wide else None, labels=self._say.labels, percent=table.percent, level=self.level
        )
        counts = {text.columns[place] for place, each in enumerate(text) if each.dtype.is_integer()}
        text = printed(table.source, text, counts)
        return caption, text.select(each for each in text if (each != "").any()), notes

    def _notes(self, frame: pl.DataFrame) -> list[str]:
        """Each distinct note, after the rows that it is about. They are not named if it is about all."""
        if "note" not in frame.columns:
            return []
        keys = [
            name for name in ("model", "variable", "level", "metric") if name in frame and frame[name].n_unique() > 1
        ]
        notes = []
        noted = frame.filter(pl.col("note") != worded("no_closed_form"))  # which the table itself shows
        for (note,), rows in noted.partition_by("note", as_dict=True).items():
            own = [key for key in keys if rows[key].n_unique() < frame[key].n_unique()]
            names = dict.fromkeys(
                chart_words("comma").join(
                    self._say.named(heading(row[key]) if key == "metric" else row[key]) for key in own if row[key]
                )
                for row in rows.to_dicts()
            )
            notes.append(chart_words("colon").join(filter(None, [self._say("semicolon").join(names), str(note)])))
        return notes


def validation_report(analysis: Analysis, advance: Callable[[float], None]) -> ValidationReport:
    """`advance` is told of each share of the work as it is done."""
    request, say = analysis.request, analysis.request.say
    names = request.sections
    topics = [TOPICS[name](analysis) for name in names if name in TOPICS]
    for topic in sorted(topics, key=lambda each: each.precedence):
        topic.compute()
        advance(1 / (len(topics) + 1))
    charts: dict[str, object] = {}
    outlines = []
    for topic in topics:
        drawn = list(topic.charts()) if topic.models() else []
        charts |= {each.name: each.chart for each in drawn}
        paragraphs = list(filter(None, topic.paragraphs()))
        outlines.append(
            _Outline(topic.name, paragraphs, (), {each.name: each.caption for each in drawn}, list(topic.printed()))
        )
    findings = [each for topic in topics for each in topic.findings() if each] if FINDINGS in names else []
    paragraphs = [*findings, *(each for outline in outlines for each in outline.paragraphs)]
    methods = "\n\n".join(_methods(analysis, topics)) if METHODS in names else ""
    return ValidationReport(
        {name: analysis.study.as_given(table) for name, table in analysis.tables.items()},
        charts,
        "\n\n".join(paragraphs),
        say("title") if request.arguments["title"] is None else request.arguments["title"],
        say.code,
        findings,
        methods,
        say.citations.listed(),
        request.inference.level,
        analysis.thresholds,
        say,
        [_Outline(FINDINGS, items=findings), *outlines],
        len(analysis.names),
    )


def _methods(analysis: Analysis, topics: Sequence[Topic]) -> Iterator[str]:
    """Its paragraphs: the design and the intervals, the figures, and the software."""
    request, common = analysis.request, Topic(analysis)
    columns, timing, inference = analysis.study.columns, request.data.timing, request.inference
    how = "auto" if inference.is_analytic else "resampled"
    used = {
        "basics": True,
        str(inference.ci): inference.resamples,
        **dict.fromkeys(("weights", "weights auto"), bool(columns["weights"])),
        "counts": bool(columns["counts"]),
        **{f"{role} {how}": bool(columns.get(role)) for role in ("strata", "cluster")},
        **dict.fromkeys(analysis.study.design_sizes, True),
        "time": timing is not None,
        f"competing {timing and timing.controls}": analysis.has_competing,
        "prevalence": request.arguments["prevalence"] is not None,
    }
    values = {"level": common.percent_level, "n_boot": f"{inference.n_boot:,}", "seed": inference.seed}
    yield common.joined(common.cited(*(name for name, is_used in used.items() if is_used), **values))
    said: list[str] = []
    for topic in topics:
        if sentences := [each for each in topic.methods() if each not in said]:
            said += sentences
            yield common.joined(sentences)
    closing = ["min_rows"] * (request.min_rows > 1) + ["tripod"] * (request.say.vocabulary == "clinical") + ["version"]
    yield common.joined(common.cited(*closing, min_rows=request.min_rows, version=version("rocframe")))
