"""Which rows of a result make each line and each panel, and what they are called."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from rocframe import formatting
from rocframe.errors import RocError, listed
from rocframe.frames.tidy import AnyFrame, read_result
from rocframe.language.phrases import chart_words as say
from rocframe.plot import style

MAX_PANELS = 60
MAX_LINES = 42
MAX_NAMED_ROWS = 150
"""A forest plot draws more rows than this close together, and names them in their tooltips alone."""
_OVERLAID_GROUPS = 7
_POINTS = 1000
_SETTINGS = ("prevalence", "at_fpr", "at_tpr", "at_top")
_CLOSING = (
    "ci_low",
    "ci_high",
    "ci_method",
    "n_pos",
    "n_neg",
    "n_clusters",
    "n_censored",
    "n_missing",
    "note",
)


class Table:
    """A result to draw, and the columns that tell its groups apart."""

    def __init__(self, result: AnyFrame, verb: str, needed: Sequence[str], others: Collection[str] = ()) -> None:
        frame = read_result(result, f"roc.{verb}", needed)
        if frame.is_empty():
            raise RocError(f"The result of {verb} has no rows, so there is nothing to draw. Check your filters.")
        self.frame = frame if "model" in frame.columns else frame.with_columns(model=pl.lit(""))
        own = {*needed, *others, *_CLOSING}
        first = min(frame.columns.index(name) for name in needed)
        self.keys = [name for name in frame.columns[:first] if name not in own and name != "model"]
        self.keys += [name for name in _settings(frame, own) if name not in self.keys]
        # A column added later, as when results are stacked, is a key too if it splits the groups further.
        for name, dtype in list(frame.schema.items())[first:]:
            if (
                name not in (*own, *self.keys, "model")
                and not name.startswith("threshold")
                and not dtype.is_float()
                and not dtype.is_nested()
            ):
                known = [*self.keys, "model"]
                if self.count([*known, name]) > self.count(known):
                    self.keys.append(name)

    def count(self, columns: Sequence[str]) -> int:
        return self.frame.select(pl.selectors.by_name(columns)).n_unique() if columns else 1

    def matching(self, line: pl.DataFrame) -> pl.DataFrame:
        """The rows that have the keys and the model of a line from another result."""
        shared = [name for name in (*self.keys, "model") if name in line.columns]
        mine, theirs = (frame.select(pl.selectors.by_name(shared)).rows() for frame in (self.frame, line.head(1)))
        return self.frame.filter([repr(row) == repr(theirs[0]) for row in mine])

    def label(self, rows: pl.DataFrame, keys: Sequence[str]) -> list[str]:
        """Each row's name. Text speaks for itself; a number or a null needs its column's name."""
        words = [
            [
                str(value) if value and isinstance(value, str) else _named(column.name, value)
                for value in column.to_list()
            ]
            for column in map(rows.get_column, keys)
        ]
        return [style.as_text(say("comma").join(filter(None, each))) for each in zip(*words, strict=True)] or [
            ""
        ] * len(rows)


def _settings(frame: pl.DataFrame, own: Collection[str]) -> list[str]:
    """The columns that say at which operating point or prevalence a row's figure is, if they tell rows apart."""
    names = frame.columns
    before = names[: names.index("metric")] if "metric" in names else []
    settings = [name for name in before if name in _SETTINGS]
    if "average_precision" in names and "prevalence" in names:  # which is otherwise the sample's own
        keys = frame.select(pl.selectors.by_name(names[: names.index("average_precision")]))
        settings += ["prevalence"] * bool(keys.width and keys.is_duplicated().any())
    is_given = "threshold" in before and not any(name.startswith("at_") for name in settings)
    return [name for name in (*settings, *["threshold"] * is_given) if name not in own]


def _named(column: str, value: object) -> str:
    if column in _SETTINGS and isinstance(value, float | None):
        return "" if value is None else say(f"setting {column}", formatting.brief(value))
    if column == "threshold" and value is None:
        return ""
    if column in ("model", "label"):
        return "" if value is None else str(value)
    text = say("missing") if value is None else formatting.brief(value)
    return say("at horizon", text) if column == "horizon" else column + say("colon") + text


def distinct(labels: Sequence[str]) -> list[str]:
    """The labels, numbered where they repeat, because a chart would merge them."""
    seen: Counter[str] = Counter()
    numbered = []
    for label in labels:
        seen[label] += 1
        numbered.append(label if seen[label] == 1 else f"{label} ({seen[label]})")
    return numbered


@dataclass(frozen=True)
class Line:
    name: str
    look: style.Look
    rows: pl.DataFrame


@dataclass(frozen=True)
class Panel:
    title: str
    lines: list[Line]

    def with_rows(self, rows: Sequence[pl.DataFrame]) -> "Panel":
        return replace(self, lines=[replace(line, rows=own) for line, own in zip(self.lines, rows, strict=True)])

    def annotated(self, figures: Sequence[str]) -> "Panel":
        """With a figure after each line's name."""
        named = zip(self.lines, figures, strict=True)
        return replace(
            self, lines=[replace(line, name=say("colon").join(filter(None, [line.name, text]))) for line, text in named]
        )

    def thinned(self, rows: pl.DataFrame, along: pl.Expr) -> pl.DataFrame:
        """A line's rows, in the order of `along`, and no more than a chart can show."""
        most = min(_POINTS, style.MAX_ROWS // len(self.lines))
        position = rows.select(along).to_series().to_numpy()
        order = np.argsort(position, kind="stable")
        if len(rows) > most:
            share = (position[order] - position.min()) / (np.ptp(position) or 1)
            # Keep both ends, and the points nearest to even steps along the line.
            steps_passed = np.minimum((share[1:] + share[:-1]) * (most - 1) // 2, most - 2)
            order = order[np.r_[True, np.diff(steps_passed) > 0, True]]
        return rows[order]


def panels(table: Table, *, overlay: bool, line_keys: Sequence[str] = ("model",)) -> list[Panel]:
    """A panel for each group, with a line for each model. With `overlay`, one model's few groups share one."""
    frame = table.frame
    keys = [
        key
        for key in table.keys
        if key not in line_keys and not (table.count([key]) == frame.height > 1 and frame[key].dtype.is_integer())
    ]  # an index is no key
    if overlay and keys and table.count(line_keys) == 1 and 1 < table.count(keys) <= _OVERLAID_GROUPS:
        keys, line_keys = [], keys
    check_count(table.count(keys), MAX_PANELS, "panels", keys)
    check_count(table.count(line_keys), MAX_LINES, "lines in a panel", line_keys)
    firsts = frame.select(pl.selectors.by_name(line_keys)).unique(maintain_order=True)
    names = distinct(table.label(firsts, line_keys))
    identities = dict(zip(map(repr, firsts.rows()), zip(names, style.looks(names), strict=True), strict=True))
    return [
        Panel(
            table.label(group.head(1), keys)[0],
            [Line(*identities[repr(key)], rows) for key, rows in _parts(group, line_keys).items()],
        )
        for group in (_parts(frame, keys).values() if keys else [frame])
    ]


def check_count(count: int, most: int, what: str, columns: Sequence[str]) -> None:
    if count > most:
        raise RocError(
            f"{listed(columns)} would make {count:,} {what}, and the limit is {most:,}. Filter the result first."
        )


def _parts(frame: pl.DataFrame, keys: Sequence[str]) -> dict[tuple[object, ...], pl.DataFrame]:
    # Under plain names, since polars would read "*" as a pattern.
    plain = pl.DataFrame({str(place): frame.get_column(key) for place, key in enumerate(keys)})
    members = plain.with_row_index().group_by(plain.columns, maintain_order=True).agg("index")
    return {key: frame[rows] for key, rows in zip(members.drop("index").rows(), members["index"], strict=True)}
