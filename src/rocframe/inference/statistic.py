"""What a statistic supplies. From this, the same code makes every variance, interval and bootstrap."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.tally import Entries, Tallies, Tally

Influence: TypeAlias = Callable[[Tally], tuple[Array, Array]]
"""At each entry, how fast an estimate changes with the weight of a positive, and of a negative."""


@dataclass(frozen=True)
class Fit:
    """An estimate for each group (on the last axis), and its influence values if it has any."""

    estimate: Array
    influence: Callable[[], Influence] | None
    """Called only where influence values are needed, since they may take another pass."""
    shares: Callable[[], Array] | None = None
    """In place of `influence`, for what the tally does not determine: see `Sample.shares`."""
    remarks: Mapping[str, Array] = field(default_factory=dict)
    """Why the estimate is undefined for some groups that have both classes."""

    def mapped(self, linear: Callable[[Array], Array]) -> Fit:
        """The fit of a linear function of the estimate, such as one of its elements or a multiple."""
        influence, shares = self.influence, self.shares

        def prepared() -> Influence:
            assert influence is not None
            whole = influence()

            def of_entries(tally: Tally) -> tuple[Array, Array]:
                pos, neg = whole(tally)
                return linear(pos), linear(neg)

            return of_entries

        return Fit(linear(self.estimate), influence and prepared, shares and (lambda: linear(shares())), self.remarks)


class Statistic(ABC):
    fixes_classes = False
    """Whether the estimate is free of prevalence, so that the class sizes can be taken as fixed."""
    merges_runs = False
    """Whether it depends on the shape of the ROC curve alone."""

    @abstractmethod
    def fit(self, tallies: Tallies) -> Fit: ...

    def merge_keys(self, entries: Entries) -> Array:
        """A label for each entry. Merging neighbours with one label changes nothing, under any weights."""
        has_pos, numbers = entries.pos > 0, np.arange(2, len(entries.pos) + 2)
        return np.where(has_pos & (entries.neg > 0), numbers, has_pos) if self.merges_runs else numbers


def runs_of_negatives(entries: Entries) -> Array:
    """The `merge_keys` of a statistic that looks only at thresholds where a positive is."""
    return np.where(entries.pos > 0, np.arange(1, len(entries.pos) + 1), 0)
