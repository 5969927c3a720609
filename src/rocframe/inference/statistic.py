"""What a statistic supplies. From this, the same code makes every variance, interval, test and bootstrap."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.sample import Sample
from rocframe.core.tally import Entries, Tallies, Tally
from rocframe.inference.design import Basis
from rocframe.inference.estimate import Estimate
from rocframe.inference.links import IDENTITY, Link
from rocframe.language import Note

if TYPE_CHECKING:
    from rocframe.inference.levels import LevelKernel
    from rocframe.inference.measured import Measured

Influence: TypeAlias = Callable[[Tally], tuple[Array, Array]]
"""At each entry, how fast an estimate changes with the weight of a positive, and of a negative."""


@dataclass(frozen=True)
class Fit:
    """An estimate for each group (on the last axis), and its influence values if it has any."""

    estimate: Array
    influence: Callable[[], Influence] | None
    """It is called only where influence values are needed, since they may take another pass."""
    contributions: Callable[[], Array] | None = None
    """Each row's weight times its influence value, for an estimate that the tally does not determine."""
    remarks: Mapping[Note, Array] = field(default_factory=dict)
    """Why the estimate is undefined, or needs care, in some groups that have both classes."""
    basis: Callable[[], Basis] | None = None
    """The data behind the estimate, where that is not the two classes."""
    details: Callable[[], Array] | None = None
    """Figures that are shown beside the estimate and need no interval, such as the cells of a table."""
    workings: Any = None
    """Whatever the statistic's own interval rule needs from the fit."""
    can_condense: bool = False
    """Whether the condensed tally serves for sums of the influence values."""

    def mapped(self, linear: Callable[[Array], Array]) -> Fit:
        """The fit of a linear function of the estimate, such as one of its elements or a multiple."""
        influence, contributions = self.influence, self.contributions

        def prepared() -> Influence:
            assert influence is not None
            whole = influence()

            def of_entries(tally: Tally) -> tuple[Array, Array]:
                pos, neg = whole(tally)
                return linear(pos), linear(neg)

            return of_entries

        of_rows = contributions and (lambda: linear(contributions()))
        return replace(self, estimate=linear(self.estimate), influence=influence and prepared, contributions=of_rows)


class Statistic(ABC):
    """One or more figures for each group. A subclass writes `fit` and `estimate`; the rest is data."""

    fixes_classes = False
    """Whether the estimate is free of prevalence, so that the class sizes can be taken as fixed."""
    merges_runs = False
    """Whether it depends on the shape of the ROC curve alone."""
    reads_rows = False
    """Whether it works on the rows themselves (`tallies.sample`), and has no use for their tally."""
    has_closed_form = True
    """Whether it has an interval without the bootstrap."""
    bounds: tuple[float, float] = (-np.inf, np.inf)
    link: Link = IDENTITY

    @property
    def ranks(self) -> bool:
        """Whether it depends on the order of the scores alone. Under cross-validation it is a mean over the folds."""
        return self.merges_runs

    @abstractmethod
    def fit(self, tallies: Tallies) -> Fit: ...

    def estimate(self, measured: Measured) -> Estimate:
        """The interval rule. There is no default, since none is right for every statistic."""
        raise NotImplementedError

    def traces_rows(self, sample: Sample) -> bool:
        """Whether the interval rule needs each row's contribution, which the tally alone does not give."""
        return self.reads_rows or not sample.has_independent_rows

    def for_group(self, group: slice) -> Statistic:
        """The statistic of one group, where it has settings that differ between groups."""
        return self

    def suits_any_groups(self) -> bool:
        """Whether it has no settings that differ between groups."""
        return self.for_group(slice(0, 1)) is self

    def merge_keys(self, entries: Entries) -> Array:
        """A key for each entry. Merging neighbours that share a key changes nothing, under any weights."""
        has_pos, numbers = entries.pos > 0, np.arange(2, len(entries.pos) + 2)
        return np.where(has_pos & (entries.neg > 0), numbers, has_pos) if self.merges_runs else numbers


class Metric(Statistic):
    """A statistic with one figure for each group, whose estimate comes with its `Evidence`.

    It can then be summarised, compared, split into subgroups and pooled, under every design, with no further code.
    """

    sense = 1
    """1 where higher is better, -1 where lower is, and 0 where neither is."""
    needs_probabilities = False
    is_pairwise = False
    """Whether it is a mean over the pairs of a positive and a negative."""
    is_smooth = False
    """Whether it depends on the risks only through sums of functions that are smooth in their logit."""

    def as_count(self, measured: Measured) -> tuple[Array, Array] | None:
        """For the logarithm of a ratio of counts: that ratio, which is 0 with no events, and the expected count."""
        return None

    def level_kernel(self, sample: Sample) -> LevelKernel | None:
        """A faster way to the figures of all of a variable's levels, if the metric has one for this sample."""
        return None


def runs_of_negatives(entries: Entries) -> Array:
    """The `merge_keys` of a statistic that looks only at thresholds where a positive is."""
    return np.where(entries.pos > 0, np.arange(1, len(entries.pos) + 1), 0)
