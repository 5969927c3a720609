"""What an engine supplies. The verbs see only this, so they never ask where the rows are.

An engine runs a verb's work on a `Cohort`. That hands out its groups in `Batch`es, and a batch gives a `Model` for each
score, which can tally its rows. On a cluster, the cohort's inputs have a row for each combination of keys.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypeVar

import polars as pl

from rocframe.core.arrays import Array
from rocframe.core.sample import Sample
from rocframe.core.segments import Segments
from rocframe.core.tally import Tallies
from rocframe.errors import RocError, counted, listed
from rocframe.frames.model import Model
from rocframe.frames.reference_bins import Binner, binner
from rocframe.frames.result import Result
from rocframe.frames.scores import Score
from rocframe.frames.source import Inputs, Roles, Source
from rocframe.inference.stacking import Stacking
from rocframe.options import Data, as_list, for_each_score, refuse

R = TypeVar("R")


@dataclass(frozen=True)
class Call:
    verb: str
    data: Data
    roles: Roles
    work: Callable[[Cohort], Result]
    read: Callable[[Inputs, Data], Cohort] | None = None
    """For a verb that reshapes its columns, or reads its outcome, in a way of its own."""
    needs_only_order: bool = False
    """Whether the work depends on the shape of each group's ROC curve alone, so that ranks may replace the scores."""


class Engine(Protocol):
    def run(self, call: Call) -> Any:
        """Do the call's work, and give its result as a frame."""

    def source(self, verb: str) -> Source:
        """The frame's own columns, for a verb that cannot do without them."""

    def scan(self, data: Data, roles: Roles) -> Scan | None:
        """For many steps on the same columns, where those cannot be loaded from `source`."""


@dataclass(frozen=True)
class ScannedRows:
    """The rows of one partition."""

    kinds: Array
    counts: Array | None
    scores: Mapping[str, Array]


@dataclass(frozen=True)
class Recoding:
    """How the rows of a scan are to be read."""

    is_kept: Array
    """By kind. The scores of other rows count as missing."""
    keys: Mapping[str, list[pl.Series]]
    """By role, columns with a value for each kind."""
    cells: Mapping[str, Callable[[ScannedRows], Array]]
    """Whole numbers to take the place of the scores, if any. 0 is missing."""


class Scan(Protocol):
    """Columns that have been read once and stay on a cluster.

    Rows are of one *kind* if they have the same keys, lack the same scores, and all have weight or all have none.
    """

    @property
    def cohort(self) -> Cohort: ...

    def some_values(self, count: int) -> list[pl.Series]:
        """Of each numeric variable, at least this many distinct values, or all."""

    def kinds(self, bins: Mapping[str, int | list[float]]) -> tuple[Inputs, Mapping[str, int | list[float]]]:
        """A row for each kind, with its number of rows as `counts`; and the edges of the bins."""

    def gather(self, work: Callable[[ScannedRows], R]) -> list[R]: ...

    def tallies(self, score: str, is_used: Array) -> Tallies:
        """The rows of some kinds by a score as it stands, all as negatives of weight 1."""

    def engine(self, recoding: Recoding) -> Engine: ...

    def build(self, result: Result) -> Any: ...


class Batch(ABC):
    """Some neighbouring groups of a cohort: what a verb works on at one time."""

    stacking: Stacking | None = None
    """The folds, repeats and imputations, if there are any."""

    def __init__(self, outer: Segments, place: slice, height: int) -> None:
        self.outer, self.place = outer, place
        """The groups within each group of the result, and the place of the latter among all."""
        self.height = height
        """The number of rows at hand."""

    def __len__(self) -> int:
        """The number of groups."""
        return self.outer.length

    @abstractmethod
    def models(self, score: Score, complete_in: Sequence[Score], horizons: Sequence[float | None]) -> Iterator[Model]:
        """`score` at each horizon, on the rows that are complete in all of the scores `complete_in`."""

    def values_in(self, model: Model, values: Array) -> Array:
        """Another column's values, in the rows of a model's sample."""
        raise NotImplementedError

    def rows_of(self, model: Model) -> Array:
        """Where the rows of a model's sample are among the cohort's."""
        raise NotImplementedError

    def split(self, model: Model, codes: Array, count: int, sample: Sample | None) -> Model:
        """The model of `sample`, whose groups are those here split by the input rows' codes, code by code."""
        raise NotImplementedError


class Cohort(ABC):
    """The columns of a call, checked and grouped.

    With `over=` among the inputs, its values split the groups further, and a batch's `outer` gathers them again.
    """

    n_rows: int
    n_data_sets = 1
    """How many repeats or imputations are stacked in those rows."""
    weight_unit = 1.0
    """What a weight of 1 stands for. It differs from 1 only where the weights' squares would overflow or vanish."""
    other_labels: list[Any]

    def __init__(self, inputs: Inputs, data: Data) -> None:
        self.inputs, self._timing = inputs, data.timing
        self.distinct: dict[str, pl.Series] = {}
        """The values of the text columns whose levels have been read, which spares looking for them again."""
        names = [column.name for column in self.inputs["score"]]
        ways = for_each_score("direction", data.direction, names, "higher")
        self.scores = [Score.read(each, way == "lower") for each, way in zip(self.inputs["score"], ways, strict=True)]
        self.horizons: dict[str, Sequence[float | None]] = dict.fromkeys(names, (None,))
        if data.timing is not None:
            for name, given in zip(names, for_each_score("horizon", data.timing.horizon, names, None), strict=True):
                self.horizons[name] = list(dict.fromkeys(map(float, as_list(given))))

    @abstractmethod
    def __len__(self) -> int:
        """The number of groups."""

    @abstractmethod
    def places(self, rows_each: int, is_light: bool) -> list[tuple[slice, int]]:
        """The groups of the result in batches, each with its amount of work in rows.

        Each group gives `rows_each` rows of result. Light work is a pass or two over the tally.
        """

    @abstractmethod
    def batch(self, place: slice | None = None) -> Batch:
        """The rows of some groups of the result, or of all."""

    @abstractmethod
    def key_rows(self, place: slice) -> Array:
        """For some groups of the result, an input row that has their keys."""

    @abstractmethod
    def gaps(self) -> dict[str, int]:
        """The number of rows that lack a value, by column."""

    @abstractmethod
    def describe_lookalikes(self) -> str | None:
        """A warning about any keys that differ only in case or spaces."""

    @abstractmethod
    def allow(self, task: Literal["resampling", "functions", "whole curves"]) -> None:
        """Raise if the engine cannot do this."""

    def input_weights(self) -> Array | None:
        """Each row's weight times its count, if there are any."""
        raise NotImplementedError

    def settled_bins(self, bins: Mapping[str, int | list[float]]) -> Mapping[str, int | list[float]]:
        """The `bins` of some variables. An engine that keeps its rows elsewhere gives the edges of quantile bins."""
        return bins

    def will_cut(self, periods: Callable[[pl.Series], pl.Series], has_frame: bool) -> None:  # noqa: B027
        """Say how `over=` is cut into periods, and whether the reference is a frame. A cluster must know in advance."""

    def binner(self, column: pl.Series, bins: int | list[float]) -> Binner:
        """The bins of a column whose drift is measured."""
        return binner(column, bins)

    @abstractmethod
    def without_outcome(self, data: Data) -> Cohort:
        """All the rows that have their weight and cluster, in which the scores are columns like any other."""

    def _refuse_gaps(self, data: Data) -> None:
        if data.missing == "raise" and (gaps := self.describe_missing()):
            raise RocError(f"{gaps} Fill them in, or pass missing='drop' to leave those rows out.")

    def require_probabilities(self, subject: str) -> None:
        for score in self.scores:
            score.require_probabilities(subject)
        self.require_one_risk(subject)

    def why_no_risk(self, score: Score) -> str | None:
        """Why a score cannot be judged as a probability, if it cannot."""
        if problem := score.why_not_probabilities():
            return f"needs probabilities, but {problem}"
        if score.lower:
            return "needs the probability of the positive class; pass 1 - p, not direction='lower'"
        if len(self.horizons[score.name]) > 1:
            return "a risk is a probability for one horizon only; give each horizon its own column"
        return None if self._timing is None or self._timing.controls == "all" else "needs controls='all'"

    def require_one_risk(self, subject: str) -> None:
        refuse(any(len(horizons) > 1 for horizons in self.horizons.values()), "several horizons", subject)
        refuse(self._timing is not None and self._timing.controls != "all", "event_free", subject)

    def describe_missing(self) -> str | None:
        if not (gaps := self.gaps()):
            return None
        places = [f"{counted(count, 'row')} of {name!r}" for name, count in gaps.items()]
        shown = ", ".join(places[:6]) + (f" and {counted(len(places) - 6, 'more column')}" if places[6:] else "")
        others = f" Labels in neither positive= nor negative= count as missing: {listed(self.other_labels)}."
        return f"Values are missing in {shown}.{others if self.other_labels else ''}"
