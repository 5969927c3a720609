"""Charts of the results that have a row for each estimate. `level` names the intervals' level in the heading."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from rocframe.frames.tidy import AnyFrame, read_result
from rocframe.language.phrases import chart_words as say
from rocframe.language.phrases import heading
from rocframe.plot import layout, style
from rocframe.plot.canvas import chart
from rocframe.plot.forest import Forest
from rocframe.plot.lines import Axis, Lines, padded
from rocframe.plot.periods import PeriodAxis, over_time

_GUIDES = {
    "auc": 0.5,
    "gini": 0,
    "concordance": 0.5,
    "calibration_slope": 1,
    "calibration_intercept": 0,
    "oe_ratio": 1,
    "net_benefit": 0,
}
_RATES = ("sensitivity", "specificity", "ppv", "npv")
_SHARES = (
    *_RATES,
    "recall",
    "precision",
    "tpr",
    "fpr",
    "fnr",
    "selection_rate",
    "value_recall",
    "auc",
    "concordance",
    "average_precision",
    "partial_auc",
    "accuracy",
    "f1",
    "brier",
    "ks",
    "ici",
)
_MOST_LISTED_THRESHOLDS = 4


def _forest(estimate: str, metric: str, level: float | None) -> Forest:
    name = style.as_text(heading(metric))
    forest = Forest(estimate, say("auc") if metric == "auc" else name, name, level, _GUIDES.get(metric))
    return replace(forest, bounds=(0, 1)) if metric in _SHARES else forest


def _name_columns(table: layout.Table) -> list[str]:
    return [*table.keys, *["model"] * (table.count(["model"]) > 1 or not table.keys)]


def _plain(table: layout.Table, metric: str, level: float | None) -> style.Chart:
    if periods := PeriodAxis.among(table):
        forest = _forest(metric, metric, level)
        return style.arrange([over_time(each, periods, forest) for each in layout.panels(table, overlay=True)], 2)
    return _forest(metric, metric, level).draw(table, table.frame, lambda rows: table.label(rows, _name_columns(table)))


def _by_metric(table: layout.Table) -> list[tuple[str, pl.DataFrame]]:
    return [(str(metric), rows) for (metric,), rows in table.frame.partition_by("metric", as_dict=True).items()]


@chart
def auc(result: AnyFrame, *, level: float | None = None) -> style.Chart:
    """Draw the result of `roc.auc` as a forest plot; or, over horizons or dates, against time with its band."""
    table = layout.Table(result, "auc", ["auc"], ["se", "p_value"])
    if (
        "horizon" not in table.keys
        or not table.frame["horizon"].dtype.is_numeric()
        or table.count([*table.keys, "model"])
        == table.count([key for key in (*table.keys, "model") if key != "horizon"])
    ):
        return _plain(table, "auc", level)
    table.keys.remove("horizon")
    values = [
        value for name in ("auc", "ci_low", "ci_high") if name in table.frame.columns for value in table.frame[name]
    ]
    time = Axis("horizon", "horizon", padded(table.frame["horizon"].to_list(), (0, float("inf"))), ",~f")
    lines = Lines(time, Axis("auc", "auc", (padded([*values, 0.5], (0, 1))[0], 1)), pl.col("horizon"), "bottom-right")
    lines = replace(lines, guide=[(end, 0.5) for end in time.span], width=round(1.25 * style.PANEL))
    return style.arrange([lines.draw(panel) for panel in layout.panels(table, overlay=True)])


@chart
def partial_auc(result: AnyFrame, *, level: float | None = None) -> style.Chart:
    """Draw the raw areas in the result of `roc.partial_auc` as a forest plot."""
    return _plain(layout.Table(result, "partial_auc", ["partial_auc"]), "partial_auc", level)


@chart
def average_precision(result: AnyFrame, *, level: float | None = None) -> style.Chart:
    """Draw the result of `roc.average_precision` as a forest plot."""
    return _plain(layout.Table(result, "average_precision", ["average_precision"]), "average_precision", level)


@chart
def concordance(result: AnyFrame, *, level: float | None = None) -> style.Chart:
    """Draw the result of `roc.concordance` as a forest plot."""
    return _plain(layout.Table(result, "concordance", ["concordance"]), "concordance", level)


@chart
def multiclass_auc(result: AnyFrame, *, level: float | None = None) -> style.Chart:
    """Draw the result of `roc.multiclass_auc` as a forest plot."""
    table = layout.Table(result, "multiclass_auc", ["label", "auc"])
    rows = table.frame.with_columns(
        model=pl.lit(""), label=pl.coalesce("label", pl.format(say("average", "{}"), "model"))
    )
    is_average = pl.lit(table.frame["label"].is_null())
    return _forest("auc", "auc", level).draw(
        table,
        rows,
        lambda rows: table.label(rows, [*table.keys, "label"]),
        is_average if len(rows) <= style.MAX_ROWS else None,
    )


@chart
def summary(result: AnyFrame, *, level: float | None = None) -> style.Chart:
    """Draw the result of `roc.summary`: for each metric that has a value, a forest plot or a trend over dates."""
    table = layout.Table(result, "summary", ["metric", "estimate"])
    parts = [(metric, rows) for metric, rows in _by_metric(table) if rows["estimate"].count()] or _by_metric(table)
    if periods := PeriodAxis.among(table):
        trends = []
        for metric, rows in parts:
            table.frame, forest = rows, _forest("estimate", metric, level)
            trends += [over_time(each, periods, forest) for each in layout.panels(table, overlay=True)]
        layout.check_count(len(trends), layout.MAX_PANELS, "panels", [*table.keys, "metric"])
        return style.arrange(trends, 2)
    names = _name_columns(table)
    forests = [
        _forest("estimate", metric, level).draw(
            table, rows.drop("n_pos", strict=False), lambda rows: table.label(rows, names)
        )
        for metric, rows in parts
    ]
    return style.arrange(forests, columns=2)


@chart
def metrics(result: AnyFrame, *, level: float | None = None) -> style.Chart:
    """Draw the metrics that were chosen in `roc.metrics`, or else its sensitivity, specificity and predictive values.

    A few thresholds make a forest plot, and more make lines.
    """
    table = layout.Table(result, "metrics", ["threshold", "metric", "estimate"], ["tp", "fp", "fn", "tn"])
    if {*_RATES, "lr_positive", "false_alarms_per_1000"} <= set(table.frame["metric"]):  # none were chosen
        table.frame = table.frame.filter(pl.col("metric").is_in(_RATES))
    values = [*table.frame["estimate"], *table.frame.get_column("ci_high", default=pl.Series([])), 0]
    span = (0, 1) if table.frame["metric"].is_in(_SHARES).all() else padded(values)
    table.frame = table.frame.with_columns(metric=pl.Series(map(heading, table.frame["metric"])))
    groups = [key for key in table.keys if not key.startswith("at_")]
    is_few = table.count([*table.keys, "model", "threshold"]) <= _MOST_LISTED_THRESHOLDS * table.count(
        [*groups, "model"]
    )
    if is_few or not table.frame["threshold"].dtype.is_numeric():
        names = [*_name_columns(table), "threshold", "metric"]
        forest = Forest("estimate", say("estimate"), say("estimate"), level, bounds=span)
        return forest.draw(table, table.frame.drop("n_pos", strict=False), lambda rows: table.label(rows, names))
    table.keys = [*groups, "model"]
    threshold = Axis("threshold", "threshold", padded(table.frame["threshold"].to_list()))
    lines = Lines(threshold, Axis("estimate", "estimate", span), pl.col("threshold"), "top")
    return style.arrange([lines.draw(panel) for panel in layout.panels(table, overlay=False, line_keys=["metric"])])


@chart
def compare(result: AnyFrame, *, level: float | None = None) -> style.Chart:
    """Draw the differences or ratios in the result of `roc.compare`: a forest plot for each metric."""
    frame = read_result(result, "roc.compare", [])
    contrast, sign, guide = ("ratio", "/", 1) if "ratio" in frame.columns else ("difference", "−", 0)
    table = layout.Table(frame, "compare", ["reference", "metric", contrast])

    def names(rows: pl.DataFrame) -> list[str]:
        pairs = zip(*(table.label(rows, columns) for columns in ([*table.keys, "model"], ["reference"])), strict=True)
        return [f"{model} {sign} {reference}" for model, reference in pairs]

    forests = []
    for metric, rows in _by_metric(table):
        title = say("ratio of" if contrast == "ratio" else "difference in", _forest("", metric, level).short_name)
        forest = Forest(contrast, title, say(contrast), level, guide, p_values=["p_adjusted"])
        forests.append(forest.draw(table, rows, names))
    return style.arrange(forests, columns=1)


@chart
def subgroups(result: AnyFrame, *, level: float | None = None) -> style.Chart:
    """Draw the result of `roc.subgroups`: a forest plot for each group and model, with a line at the overall figure."""
    table = layout.Table(result, "subgroups", ["variable", "level", "metric", "estimate"])
    table.keys.append("metric")

    def names(rows: pl.DataFrame) -> list[str]:
        pairs = rows.select("variable", pl.col("level").fill_null(say("missing"))).rows()
        return [
            say("overall") if variable is None else style.as_text(str(variable) + say("colon") + str(value))
            for variable, value in pairs
        ]

    forests, is_overall = [], pl.col("variable").is_null()
    for panel in layout.panels(table, overlay=False):
        for line in panel.lines:
            rows, overall = line.rows, line.rows.filter(is_overall)["estimate"].drop_nulls()
            if "p_heterogeneity" in rows.columns:
                rows = rows.with_columns(pl.when(pl.col("variable").is_first_distinct()).then("p_heterogeneity"))
            forest = replace(
                _forest("estimate", rows["metric"][0], level),
                guide=overall[0] if len(overall) else None,
                p_values=["p_adjusted", "p_heterogeneity"],
                shared=table.frame.filter(metric=rows["metric"][0]),
            )
            title = table.label(rows.head(1), [*table.keys[:-1], "model"])[0]
            forests.append(forest.draw(table, rows, names, is_overall, title))
    layout.check_count(len(forests), layout.MAX_PANELS, "panels", [*table.keys[:-1], "model"])
    return style.arrange(forests, columns=1)


@chart
def pooled(result: AnyFrame, *, members: AnyFrame | None = None, level: float | None = None) -> style.Chart:
    """Draw the result of `roc.pooled` as a forest plot, with any I² and prediction interval.

    Args:
        members: Each site's own figure, to draw above the pooled one: the result of `roc.auc` or `roc.summary`
            with the sites among `by`. A column `weight` in it is printed.
    """
    table = layout.Table(result, "pooled", ["metric", "estimate"], ["n_groups", "n_undefined"])
    layout.check_count(len(table.frame), style.MAX_ROWS, "rows", table.keys)
    forests = [_pooled(table, rows, metric, members, level) for metric, rows in _by_metric(table)]
    return style.arrange(forests, columns=1)


def _pooled(
    table: layout.Table, pooled: pl.DataFrame, metric: str, members: AnyFrame | None, level: float | None
) -> style.Chart:
    parts = []
    own = None if members is None else _members(members, metric)
    shown = pl.selectors.by_name(
        "model", "estimate", "ci_low", "ci_high", "n_pos", "n_neg", "n_censored", "weight", require_all=False
    )
    prefixes = table.label(pooled, [*table.keys, *["model"] * (table.count(["model"]) > 1)])

    def named(rows: pl.DataFrame, names: Sequence[str], prefix: str, is_overall: bool) -> pl.DataFrame:
        return rows.select(shown).with_columns(
            name=pl.Series([say("comma").join(filter(None, [prefix, each])) for each in names]), is_overall=is_overall
        )

    for row, prefix in zip(pooled.iter_slices(1), prefixes, strict=True):
        if own is not None:
            sites = own.matching(row)
            parts.append(
                named(sites, own.label(sites, [key for key in own.keys if key not in table.keys]), prefix, False)
            )
        i2 = row.get_column("i2", default=pl.Series([None]))[0]
        parts.append(named(row, [say("pooled") if i2 is None else say("pooled with i2", i2)], prefix, True))
        if row.get_column("prediction_low", default=pl.Series([None]))[0] is not None:
            predicted = row.select("model", "estimate", ci_low="prediction_low", ci_high="prediction_high")
            parts.append(named(predicted, [say("prediction")], prefix, False))
    forest = _forest("estimate", metric, level)
    if len(pooled) == 1:
        forest = replace(forest, guide=pooled["estimate"][0])
    return forest.draw(
        table, pl.concat(parts, how="diagonal_relaxed"), lambda rows: rows["name"].to_list(), pl.col("is_overall")
    )


def _members(result: AnyFrame, metric: str) -> layout.Table:
    frame = read_result(result, "roc.summary", []).rename({metric: "estimate"}, strict=False)
    frame = frame.filter(metric=metric).drop("metric") if "metric" in frame.columns else frame
    return layout.Table(frame, "summary", ["estimate"])
