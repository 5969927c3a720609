"""Results as tables for a paper."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import pandas as pd
import polars as pl

from rocframe import formatting
from rocframe.arguments import public
from rocframe.errors import RocError, listed
from rocframe.frames.pandas_source import text_array
from rocframe.frames.polars_source import on_all_rows
from rocframe.frames.tidy import read_result, with_index_as_columns
from rocframe.language.phrases import heading
from rocframe.options import check_choice, check_fraction, check_whole
from rocframe.verbs.driver import FrameT

MAX_WIDE_COLUMNS = 1000
_ESTIMATES = (
    *("estimate", "auc", "partial_auc", "average_precision", "concordance", "net_benefit", "observed", "tpr"),
    *("difference", "ratio", "gap", "psi"),
)
_SCORES = ("threshold", "threshold_low", "threshold_high", "threshold_reference", "score_min", "score_max", "horizon")
_SETTINGS = ("at_fpr", "at_tpr", "at_top")
_CELLS = ("tp", "fp", "fn", "tn", "tp_reference", "fp_reference", "n_weighted", "n_pos_weighted")
_SHARES = (
    *("auc", "gini", "ks", "average_precision", "concordance", "sensitivity", "specificity", "ppv", "npv", "accuracy"),
    *(
        "f1",
        "fpr",
        "tpr",
        "fnr",
        "recall",
        "precision",
        "selection_rate",
        "value_recall",
        "prevalence",
        "share",
        "rate",
    ),
    *("captured", "predicted", "observed", "share_pos", "share_neg", "tp_rate", "fp_rate", "i2", "gap"),
    *("sensitivity_oob", "specificity_oob"),
)
_FEWER_DECIMALS = {"false_alarms_per_1000": 2, "lift": 1}
_OF_THE_METRIC = ("estimate", "estimate_reference", "difference", "se", "prediction_low", "prediction_high")
_ROW_NAMES = (
    *("horizon", "reference", "variable", "level", "criterion", "grade", "column", "label", "strategy", "bin"),
    *_SETTINGS,
    "metric",
)
"""The columns after `model` that say what a row is about."""
_CODES = ("metric", "criterion", "severity", "status", "strategy")
"""The columns whose values are the library's own names."""


@public
def format_table(
    result: FrameT,
    digits: int = 3,
    wide: str | None = None,
    labels: bool | Mapping[Any, str] | None = None,
    percent: bool = False,
    level: float | None = None,
) -> FrameT:
    """A verb's result with its figures as text: `0.89 (0.86–0.92)` in one column, and p as `<0.001`.

    Keys and counts stay as they are. Null becomes empty text. Keys in a pandas index become columns again. A threshold
    keeps all its digits, so that it flags the same rows.

    Args:
        digits: The decimals. A figure gets more where it would look like 0 or 1 and is not, or its limits would
            look equal.
        wide: A column such as `"model"`, whose values become columns that hold the estimates and their intervals.
            A LazyFrame is then computed at once.
        labels: True for readable headings and names of metrics. A mapping also renames columns, models and levels.
        percent: Write proportions, and the AUC, Gini and KS, as percentages, with two decimals fewer.
        level: The intervals' level, to name in readable headings.

    Examples:
        >>> result = pl.DataFrame({"auc": [0.891], "ci_low": [0.858], "ci_high": [0.917], "p_value": [1e-9]})
        >>> rocframe.format_table(result, digits=2).rows()
        [('0.89 (0.86–0.92)', '<0.001')]
        >>> rocframe.format_table(result, labels=True, percent=True, level=0.95).to_dicts()
        [{'AUC (95% CI)': '89.1% (85.8%–91.7%)', 'p': '<0.001'}]
    """
    check_whole("digits", digits, 0, 15)
    check_choice("percent", percent, (True, False))
    if level is not None:
        check_fraction("level", level)
    if not (labels is None or isinstance(labels, bool | Mapping)):
        raise RocError(f"labels= is True, or a mapping such as {{'new_model': 'New model'}}, not {labels!r:.60}.")
    if isinstance(result, pl.LazyFrame):
        again = partial(format_table, digits=digits, wide=wide, labels=labels, percent=percent, level=level)
        return on_all_rows(result, again) if wide is None else again(result.collect()).lazy()
    frame = read_result(result, "a verb", [])
    table = _written(frame, digits, percent)
    table = table if wide is None else _widened(frame, table, str(wide))
    if labels is True or isinstance(labels, Mapping):
        own = {str(name): str(label) for name, label in labels.items()} if isinstance(labels, Mapping) else {}
        table = _labelled(frame, table, own, level)
    names = [table.headings.get(name, name) for name in table.columns]
    if repeated := [name for name in dict.fromkeys(names) if names.count(name) > 1]:
        raise RocError(f"Several columns would be called {listed(repeated)}. Tell them apart with labels=.")
    if isinstance(result, pd.DataFrame):
        source = with_index_as_columns(result)
        source = source if table.rows is None else source.iloc[table.rows].reset_index(drop=True)
        keys = {str(name): name for name in source.columns}
        built = pd.concat(
            [
                source[keys[name]] if texts is None else pd.Series(text_array(texts))
                for name, texts in table.columns.items()
            ],
            axis=1,
        )
        built.columns = pd.Index([table.headings.get(name, keys.get(name, name)) for name in table.columns])
        return built
    kept = result if table.rows is None else result[table.rows]
    series = [  # from a generator, polars would take them 1,000 at a time
        kept.get_column(name).alias(shown) if texts is None else pl.Series(shown, texts, pl.String)
        for shown, (name, texts) in zip(names, table.columns.items(), strict=True)
    ]
    return pl.DataFrame(series)


@dataclass(frozen=True)
class _Table:
    columns: dict[str, list[Any] | None]
    """Each column's text, or None for one that stays as it is."""
    with_intervals: Sequence[str]
    """The columns that have limits merged into them. That of `ci_low` and `ci_high` is the first."""
    rows: list[int] | None = None
    """Those of the result from which the columns that stay are taken, if not all."""
    headings: Mapping[str, str] = field(default_factory=dict)
    spread: Sequence[str] = ()
    """The columns that are named after the values of another."""


def _own_columns(frame: pl.DataFrame) -> list[str]:
    names = frame.columns
    return names[names.index("model") + 1 :] if "model" in names else names


def _main_column(own: list[str]) -> str | None:
    """The estimate to which `ci_low` and `ci_high` belong: the nearest before them."""
    before = own[: own.index("ci_low")] if "ci_low" in own else []
    compared = [name for name in ("difference", "ratio") if name in own and "estimate_reference" in own]
    found = [name for name in reversed(before) if name in _ESTIMATES] + compared
    return next(iter(found + [name for name in _ESTIMATES if name in own]), None)


def _written(frame: pl.DataFrame, digits: int, percent: bool) -> _Table:
    own = _own_columns(frame)
    main = _main_column(own)
    stems = {name: name for name in ("difference", "ratio", "threshold") if f"{name}_low" in own}
    stems |= {"estimate_reference": "reference"}
    limits = {
        str(name): pair
        for name, stem in ({main: "ci"} | stems).items()
        if name in own and set(pair := [f"{stem}_low", f"{stem}_high"]) <= set(own)
    }
    merged = {each for pair in limits.values() for each in pair}
    metrics = frame.get_column("metric", default=pl.Series([main] * len(frame))).to_list()
    columns: dict[str, list[Any] | None] = {name: None for name in frame.columns if name not in merged}
    for name in (name for name in own if name not in merged):
        dtype = frame.schema[name]
        if dtype.is_float() or name in limits or (name in _SCORES and dtype == pl.String):
            of_metric = name in _OF_THE_METRIC and not (name == "se" and main == "ratio")
            writers = {metric: _writer(name, metric if of_metric else name, digits, percent) for metric in set(metrics)}
            values = (_values(frame.get_column(each)) for each in (name, *limits.get(name, ())))
            columns[name] = [writers[metric](*figures) for metric, *figures in zip(metrics, *values, strict=True)]
    return _Table(columns, list(limits))


def _values(column: pl.Series) -> list[Any]:
    """A Float32 0.7 as 0.7."""
    return (column.cast(pl.String).cast(pl.Float64) if column.dtype == pl.Float32 else column).to_list()


def _writer(name: str, measure: str | None, digits: int, percent: bool) -> Callable[..., str]:
    """It takes a figure, and its limits if it has any. `measure` is what the column holds."""
    if name.startswith("p_"):
        return partial(formatting.p_value, digits=max(digits, 3))
    if name in _SCORES or name in _SETTINGS:
        return lambda *values: formatting.joined(*map(formatting.score, values))
    if name in _CELLS:
        return formatting.weighted_count
    digits = max(digits - _FEWER_DECIMALS.get(str(measure), 0), 0)
    return lambda *values: formatting.joined(*formatting.figures(values, digits, percent and measure in _SHARES))


def _widened(frame: pl.DataFrame, table: _Table, wide: str) -> _Table:
    own = _own_columns(frame)
    main = _main_column(own)
    figures = [main] if main else [name for name in own if table.columns.get(name) and name not in _ROW_NAMES]
    keys = [name for name in table.columns if name not in own or name in _ROW_NAMES]
    # Where each model has a threshold of its own, that is one of its figures, and otherwise it names a row.
    for name in ("prevalence", "threshold", "fpr"):
        if main and name in own and name not in figures:
            repeats = frame.select(pl.selectors.by_name(keys)).is_duplicated().any() if keys else len(frame) > 1
            is_setting = frame.select(pl.selectors.by_name(*set(keys) - {wide}, name)).n_unique() <= len(frame) / max(
                frame.get_column(wide, default=pl.Series([0])).n_unique(), 1
            )
            if name == wide or (repeats and (is_setting or name != "threshold" or not set(_SETTINGS) & set(own))):
                keys.append(name)
            elif name == "threshold":
                keys, figures = ([*keys, name], figures) if is_setting else (keys, [name, *figures])
    if wide not in keys or not figures:
        raise RocError(f"wide={wide!r} must be one of the columns that name this result's rows: {listed(keys)}.")
    keys = [name for name in table.columns if name in keys and name != wide]
    texts = {name: table.columns[name] or frame.get_column(name).to_list() for name in (wide, *keys, *figures)}
    names_figures = "metric" not in frame.columns and (len(figures) > 1 or not keys)
    cells: dict[tuple[object, ...], dict[str, str]] = {}
    firsts: dict[tuple[object, ...], tuple[int, str]] = {}
    for row, value in enumerate(texts[wide]):
        column = formatting.score(value) or heading("none")
        for figure in figures:
            is_own_row = figure != main and "metric" in keys
            place = (*(repr(texts[key][row]) for key in keys if not (is_own_row and key == "metric")), figure)
            firsts.setdefault(place, (row, figure if is_own_row or "metric" not in keys else texts["metric"][row]))
            if column in cells.setdefault(place, {}) and not is_own_row:
                raise RocError(
                    f"Several rows would share a cell under wide={wide!r}. Put the columns that tell them apart in "
                    "front of 'model', or filter the result."
                )
            cells[place][column] = formatting.score(texts[figure][row])
    spread = list(dict.fromkeys(column for own_cells in cells.values() for column in own_cells))
    if len(spread) > MAX_WIDE_COLUMNS:
        raise RocError(f"wide={wide!r} would make {len(spread):,} columns, and the limit is {MAX_WIDE_COLUMNS:,}.")
    rows = [row for row, _ in firsts.values()]
    columns = {key: table.columns[key] and [texts[key][row] for row in rows] for key in keys}
    if names_figures or "metric" in keys:
        columns["metric"] = [name for _, name in firsts.values()]
    # Under names of their own, since a value may be called like a key.
    columns |= {f"\0{name}": [each.get(name, "") for each in cells.values()] for name in spread}
    return _Table(columns, (), rows, {f"\0{name}": name for name in spread}, spread if wide in _CODES else ())


def _labelled(frame: pl.DataFrame, table: _Table, labels: Mapping[str, str], level: float | None) -> _Table:
    own, columns, headings = {"model", "metric", *_own_columns(frame)}, dict(table.columns), {}
    for name, texts in table.columns.items():
        if (value := table.headings.get(name)) is not None:
            headings[name] = labels.get(value, heading(value) if value in table.spread else value)
            continue
        suffix = f" ({formatting.interval_name(level)})" * (name in table.with_intervals)
        if name in labels or name in own:
            headings[name] = labels.get(name, heading(name)) + suffix
        is_text = name not in frame.columns or frame.schema[name] in (pl.String, pl.Categorical, pl.Enum)
        is_code = name in _CODES and name in own
        if is_text and (is_code or labels) and name not in _SCORES:
            source = frame if table.rows is None else frame[table.rows]
            named = heading if is_code else str
            columns[name] = [each and labels.get(each, named(each)) for each in texts or source.get_column(name)]
    return replace(table, columns=columns, headings=headings)
