"""What a statistic supplies. From this, the same code makes every variance, interval and bootstrap."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from rocframe.stats.arrays import Array
from rocframe.stats.tally import Entries, Tallies, Tally


@dataclass(frozen=True)
class Fit:
    """An estimate for each group (on the last axis), and its influence values."""

    estimate: Array
    influence: Callable[[Tally], tuple[Array, Array]]
    """At each entry, how fast the estimate changes with the weight of a positive, and of a negative."""


class Statistic(Protocol):
    @property
    def fixes_classes(self) -> bool:
        """Whether the estimate is free of prevalence, so that the class sizes can be taken as fixed."""

    def fit(self, tallies: Tallies) -> Fit: ...

    def kinds(self, entries: Entries) -> Array:
        """A label for each entry. Merging neighbours with one label changes nothing, under any weights."""
