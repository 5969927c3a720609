"""The columns of a report, read once, and the ways in which the report may divide their rows."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from rocframe.core import ordering, parallel
from rocframe.core.arrays import Array
from rocframe.core.segments import Segments
from rocframe.core.text import Text
from rocframe.engines.memory.cohort import MemoryCohort
from rocframe.errors import RocError
from rocframe.formatting import score as as_text
from rocframe.frames.keys import key_codes, read_levels
from rocframe.frames.periods import period_keys
from rocframe.frames.polars_source import build
from rocframe.frames.result import Result, Thresholds
from rocframe.frames.roles import check_arity, roles_of
from rocframe.frames.scores import Score
from rocframe.frames.source import Inputs, Loaded, Roles
from rocframe.frames.values import gather, is_text, read_counts
from rocframe.frames.variables import Variable, read_variable
from rocframe.language.phrases import Language
from rocframe.options import Data, Inference, for_each_score
from rocframe.verbs import decisions, disclosure, findings
from rocframe.verbs.findings import automatic_bins

if TYPE_CHECKING:
    from rocframe.verbs.namespace import TidyVerbs

MAX_MODELS = 12
MAX_LEVELS = 150


class Study:
    has_rows = True
    """Whether single rows are at hand, as a search for slices needs."""

    def __init__(
        self,
        roc: TidyVerbs[Any],
        data: Data,
        roles: Roles,
        bins: Mapping[str, int | list[float]],
        min_rows: int,
        say: Language,
        every: str | None = None,
    ) -> None:
        self._roc, self._say = roc, say
        self._loaded = roc._engine.source("report").load({**roles_of(data), **roles})
        if data.timing is None and data.counts is None:  # censored rows go by time, and those counted 0 are not read
            _sort_by_first_score(self._loaded.inputs, data)
        if every is not None:
            self._loaded.inputs["over"] = [period_keys(each, every) for each in self._loaded.inputs["over"]]
        self._cohort = cohort = MemoryCohort(
            self._loaded.inputs | {"over": [], "sites": self._loaded.inputs["over"]}, data
        )
        self.columns = {role: [each.name for each in columns] for role, columns in self._loaded.inputs.items()}
        self._inputs, self.scores = dict(cohort.inputs), {score.name: score for score in cohort.scores}
        self.horizons = cohort.horizons
        self.design_sizes = self._design_sizes()
        """How many folds, repeats and imputations there are, of those that the design has."""
        self.min_size = min_rows * (cohort.n_data_sets if min_rows > 1 else 1)
        """The stacked rows among which there must be `min_rows` people, since each has a row in each data set."""
        self.risks = [score.name for score in cohort.scores if not cohort.why_no_risk(score)]
        bins = automatic_bins(self._inputs["variables"], bins)
        self._check_limits(bins)
        options: dict[str, Any] = data.keywords() | {"score": list(self.scores), "ci": None, "progress": False}
        self.given = self._on(roc).auc(**options)  # this call gives the one warning about missing values
        """The AUCs and counts before any row is left out. They are not for showing."""
        self._choose_rows()
        self._divide_by_levels(bins)

    def _design_sizes(self) -> dict[str, int]:
        sizes, within = {}, [pl.repeat(0, len(self._inputs["truth"][0]), eager=True).alias("all")]
        for role in ("imputation", "repeat", "fold"):
            for column in self._inputs.get(role, ()):
                rows = pl.DataFrame([*within, column.alias(role)]).drop_nulls()
                counts = rows.group_by(each.name for each in within).agg(pl.col(role).n_unique())
                sizes[role] = counts.select(pl.max(role)).item()
                within.append(column.alias(role))
        return dict(reversed(sizes.items()))

    def _check_limits(self, bins: Mapping[str, object]) -> None:
        if len(self._cohort) == 0:
            raise RocError("The frame has no rows, so there is nothing to report. Check your filters.")
        if (count := sum(map(len, self.horizons.values()))) > MAX_MODELS:
            raise RocError(
                f"A report covers up to {MAX_MODELS} models and horizons, not {count:,}. Choose some, or use summary()."
            )
        if strays := set(bins) - set(self.columns["variables"]):
            raise RocError(f"bins= names {min(strays)!r}, which is not among subgroups=. Add it, or leave it out.")
        for column in self._inputs["variables"]:
            if column.name in self.columns["cluster"]:
                raise RocError(
                    f"A report names no cluster, so {column.name!r} cannot be among subgroups=. Use over= for it."
                )
            if column.name not in bins and column.n_unique() > MAX_LEVELS:
                raise RocError(
                    f"Column {column.name!r} has over {MAX_LEVELS} levels, the limit for a report. Merge some, or use "
                    "over=."
                )

    def _choose_rows(self) -> None:
        """Leave out the rows that have a rare combination of scores: one model's figures less another's show them."""
        batch, counts = self._cohort.batch(), self._inputs["counts"]
        size = read_counts(counts[0]).array.astype(float) if counts else np.ones(batch.height)
        patterns = np.zeros(batch.height, np.int16)
        for bit, score in enumerate(self.scores.values()):
            for model in batch.models(score, [score], self.horizons[score.name]):
                rows = batch.rows_of(model)
                patterns[rows] |= 1 << bit
                if (follow_up := model.sample.follow_up) is not None and len(rows):
                    size[rows[~follow_up.is_known(follow_up.lost(model.sample.groups))]] = disclosure.UNKNOWN_OUTCOME
        is_rare = disclosure.is_few(np.bincount(patterns, size), self.min_size)[patterns] & (patterns > 0)
        if (weights := self._cohort.input_weights()) is not None:  # rows of no weight are in some counts, not in others
            is_rare |= (weights == 0) & disclosure.is_few(size[weights == 0].sum(), self.min_size)
        patterns[is_rare] = 0
        self._inputs["score"] = [_without(each, is_rare) for each in self._inputs["score"]]
        self._patterns, self._size = patterns, size * (patterns > 0)
        self.rows_differ = len(np.flatnonzero(np.bincount(patterns)[1:])) > 1
        self.scales = {
            name: disclosure.Scale(score.array, size * (patterns >> bit & 1))
            for bit, (name, score) in enumerate(self.scores.items())
        }

    def _divide_by_levels(self, bins: Mapping[str, int | list[float]]) -> None:
        variables = [self._variable(each, bins.get(each.name)) for each in self._inputs["variables"]]
        variables += [self._sites(self._inputs["sites"])] if self.columns["over"] else []
        self._inputs["variables"], self.on_shared_rows = self._merged(variables, self._size), False
        if any(
            disclosure.is_few(disclosure.crosstab(each, self._patterns, self._size), self.min_size).any()
            for each in self._shown
        ):  # one model's counts in a level, less another's, would be a few rows
            is_shared = self._patterns == np.bitwise_or.reduce(self._patterns)
            self._inputs["variables"], self.on_shared_rows = self._merged(variables, self._size * is_shared), True
            self._inputs["shared"] = [_without(each, ~is_shared) for each in self._inputs["score"]]
        self._inputs["over"] = [self._inputs["variables"].pop()] if self.columns["over"] else []
        self.names_sites = any(each.dtype == pl.Enum for each in self._inputs["over"])

    def _read_variable(self, column: pl.Series, bins: int | list[float] | None) -> Variable:
        return read_variable(column, bins, self._cohort.input_weights() if bins else None)

    def _variable(self, column: pl.Series, bins: int | list[float] | None) -> Variable:
        variable = self._read_variable(column, bins)
        if not isinstance(bins, int):
            return variable
        # The quantile bins begin and end at one row's value, and so does each edge between them.
        inner = [str(each)[1:].partition(",")[0] for each in variable.levels[1 : variable.n_named]]
        if column.name in self.scores:
            edges = sorted({float(f"{float(each):.2g}") for each in inner} - {-np.inf, np.inf})
            variable, inner = read_variable(column, [-np.inf, *edges, np.inf], None), list(map(as_text, edges))
        named = [f"< {inner[0]}", *variable.levels[1 : len(inner)], f"≥ {inner[-1]}"] if inner else ["(-inf, inf)"]
        return replace(variable, levels=[*named[: variable.n_named], *variable.levels[variable.n_named :]])

    def _sites(self, keys: list[pl.Series]) -> Variable:
        """The levels have no names where they are clusters, or too many to show."""
        codes, levels = read_levels(pl.Series(key_codes(keys)))
        name = self._say("comma").join(self.columns["over"])
        if len(levels) * len(self.given) > MAX_LEVELS or set(self.columns["over"]) & set(self.columns["cluster"]):
            return Variable(name, codes, [])
        firsts = np.unique(codes, return_index=True)[1]
        words = [
            [
                as_text(value)
                if value and is_text(key)
                else self._say("level of", name=key.name, level=self._word(value))
                for value in gather(key, firsts)
            ]
            for key in keys
        ]
        return Variable(name, codes, list(map(self._say("comma").join, zip(*words, strict=True))))

    def _word(self, level: object) -> str:
        return self._say("missing level") if level is None else as_text(level)

    def _merged(self, variables: list[Variable], size: Array) -> list[pl.Series]:
        """Each variable with its small levels merged. Those with most levels have the first claim."""
        self._shown, columns = [np.zeros(len(size), np.uint8)], {}
        self.merged: list[str] = []
        for place, variable in sorted(enumerate(variables), key=lambda each: -len(each[1].levels)):
            codes, shown = variable.codes, self._shown if variable.levels else self._shown[:1]
            merges = disclosure.levels_to_merge(codes, shown, size, self.min_size)
            self.merged += [variable.name] * bool(merges.any() and variable.name not in self.merged)
            columns[place] = pl.Series(variable.name, np.where(merges[codes], len(merges), codes.astype(np.int32)))
            if variable.levels:
                self._shown.append(columns[place].to_numpy())
                large = np.flatnonzero(merges & (np.bincount(codes, size) >= self.min_size))
                other = [self._word(variable.levels[each]) for each in large[: len(large) == 1]]
                labels = [*variable.levels[: len(merges)], " + ".join([*other, self._say("other levels")])]
                kind = pl.Enum(list(dict.fromkeys(each for each in labels if each is not None)))
                columns[place] = gather(pl.Series(variable.name, labels, kind), self._shown[-1])
        return [columns[place] for place in range(len(variables))]

    def verbs(
        self,
        *,
        by_level: bool = False,
        in_cells: bool = False,
        pooled: bool = False,
        variables: list[pl.Series] | None = None,
    ) -> TidyVerbs[pl.DataFrame]:
        """The verbs on these columns. They take scores by name, and `True` for any other column.

        `by_level` is for figures of subgroups and sites. `in_cells` ties the scores between the places granted.
        `pooled` takes all folds, repeats and imputations as one data set. `variables` replace the subgroups'.
        """
        columns = {"score": self._inputs["shared" if by_level and self.on_shared_rows else "score"]}
        columns |= self._in_cells() if in_cells else {}
        columns |= {role: [] for role in self.design_sizes if pooled} | ({"variables": variables} if variables else {})
        return self._on(self._roc._quietly(), sites=self._inputs["over"], **columns)

    def _in_cells(self) -> dict[str, list[pl.Series]]:
        cells = {name: scale.cells() for name, scale in self.scales.items()}
        return {"score": [_without(pl.Series(name, each), each == 0) for name, each in cells.items()]}

    def replacing(self, *, by_level: bool = False, **columns: list[pl.Series]) -> TidyVerbs[pl.DataFrame]:
        """As `verbs`, with these columns in some roles."""
        scores = self._inputs["shared" if by_level and self.on_shared_rows else "score"]
        return self._on(self._roc._quietly(), score=scores, **columns)

    def periods(self) -> pl.Series | None:
        """The one column of `over=` as it came, if its levels may be named. It is null where they were merged."""
        if len(self._inputs["sites"]) != 1 or not self.names_sites:
            return None
        (keys,), (shown,) = self._inputs["sites"], self._inputs["over"]
        is_merged = shown.cast(pl.String).str.ends_with(self._say("other levels")) & (shown.name in self.merged)
        return _without(keys, is_merged.fill_null(False).to_numpy())

    def _on(self, roc: TidyVerbs[Any], **columns: list[pl.Series]) -> TidyVerbs[pl.DataFrame]:
        keys = {"by": [each.alias("site") for each in self._inputs["over"]]}
        return roc._on(Loaded(self._inputs | keys | columns, partial(build, inputs=keys)))

    def levels(self, role: str) -> list[pl.Series]:
        """The columns of a role. Those of `"variables"` and `"over"` have their small levels merged."""
        return list(self._inputs[role])

    def most_positive(self, name: str) -> object:
        """The value of a score that is furthest toward the outcome."""
        score = self.scores[name]
        value = self.scales[name].values[[0 if score.lower else -1]]
        return score.thresholds(score.orient(value), np.zeros(0, np.intp)).item()

    def check(self, options: Mapping[str, Any], roles: Roles) -> pl.DataFrame:
        """As `check`, in the report's own words."""
        given = dict.fromkeys(("variables", "sites", "features", "split", "date")) | dict(roles)
        return self.verbs()._run("check", Data.of(options), False, partial(findings.run, {}, self._say), given)

    def grant_cutoffs(self, name: str, thresholds: pl.Series) -> list[bool]:
        """Whether each of some thresholds may be shown: numbers, or scores that a verb found. None always may."""
        score, scale, found = self.scores[name], self.scales[name], thresholds.drop_nulls()
        if found.dtype == score.dtype:
            side: Any = "right" if score.lower else "left"
            wanted = Score.read(found, score.lower).array
            places = scale.summed(lambda values: np.searchsorted(values, wanted, side)).tolist()
        else:
            places = self._places(score, found.to_list())
        granted = iter(self._grant(name, places))
        return [each is None or next(granted) for each in thresholds]

    def grant_round(self, name: str, numbers: Sequence[float]) -> list[float]:
        """Those of some round numbers that may be bins' edges, or thresholds of a decision curve."""
        granted = self._grant(name, self._places(replace(self.scores[name], lower=False), numbers), numbers)
        return sorted(number for number, is_granted in zip(numbers, granted, strict=True) if is_granted)

    def _places(self, score: Score, thresholds: Sequence[float]) -> list[int]:
        scale = self.scales[score.name]
        flagged = scale.summed(lambda values: _count_flagged(score, values, thresholds))
        return list((flagged if score.lower else scale.count - flagged).tolist())

    def _grant(self, name: str, places: list[int], numbers: Sequence[float] = ()) -> list[bool]:
        shown = [*self._shown, *(scale.cells() for other, scale in self.scales.items() if other != name)]
        return self.scales[name].grant(places, shown, self._size, self.min_size, numbers)

    def shortest(self, name: str, threshold: float) -> float:
        """The number with fewest digits, from four up, that flags the same rows as a threshold."""
        score = self.scores[name]
        exact, rounding = str(score.array.dtype.type(threshold)), ROUND_CEILING if score.lower else ROUND_FLOOR
        nearby = [float(Context(digits, rounding).create_decimal(exact)) for digits in range(4, 18)]
        flagged = self._among_all_rows(score, lambda values: _count_flagged(score, values, nearby))
        return nearby[np.argmax(flagged == flagged[-1])]

    def _among_all_rows(self, score: Score, count: Callable[[Array], Array]) -> Array:
        return count(score.array if score.missing is None else score.array[~score.missing])

    def certain_benefit(self, options: Mapping[str, Any]) -> pl.DataFrame:
        """As `dca_range`, but the runs are those at every threshold of which both lower limits exceed 0."""
        plan = _LowerLimits(decisions._risks(options["thresholds"]), options["prevalence"], 0, Inference.of(options))
        return self.verbs()._run("dca_range", Data.of(options), False, partial(plan.run, plan.ranges))

    def as_given(self, frame: pl.DataFrame) -> Any:
        """As the kind of frame that came in."""
        columns: dict[str, Any] = {
            each.name: Text(np.arange(len(each)), tuple(each))
            if each.dtype == pl.String
            else Thresholds(each)
            if each.name == "threshold" and not each.dtype.is_float()
            else each.to_numpy(writable=True)
            for each in frame
        }
        built = self._loaded.build(Result([], np.zeros(1, int), None, columns))
        return frame if isinstance(built, pl.DataFrame) else built


class _LowerLimits(decisions._Plan):
    def _benefits(self, *arguments: Any) -> Any:
        *benefits, remarks = super()._benefits(*arguments)
        return *(replace(each, estimate=each.limits[0]) for each in benefits), remarks


def _sort_by_first_score(inputs: Inputs, data: Data) -> None:
    """One sort, which spares each figure of that model its own."""
    check_arity(inputs)
    names = [each.name for each in inputs["score"]]
    score = Score.read(inputs["score"][0], for_each_score("direction", data.direction, names, "higher")[0] == "lower")
    values = score.array if score.missing is None else np.where(score.missing, 0, score.array)
    order = ordering.argsort(score.orient(values), Segments.whole(len(values)))[0]
    for role, columns in inputs.items():
        inputs[role] = parallel.each(lambda column: gather(column, order), columns)


def _count_flagged(score: Score, values: Array, thresholds: Sequence[float]) -> Array:
    cuts = score.cuts(thresholds)
    return cuts.split(np.bincount(cuts.bins(score.orient(values)), minlength=cuts.n_bins)[:, None])[0].ravel()


def _without(column: pl.Series, rows: Array) -> pl.Series:
    """With null in some rows."""
    if not rows.any():
        return column
    places = pl.Series(np.arange(len(column))).scatter(np.flatnonzero(rows), None)
    return column.alias("").gather(places).alias(column.name)
