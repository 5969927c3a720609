"""A tally seen through a change of its weights or scores."""

from collections.abc import Callable
from typing import TypeVar

from rocframe.core.arrays import Array
from rocframe.core.tally import Tallies, Tally

R = TypeVar("R")


class ChangedTallies(Tallies):
    def __init__(self, tallies: Tallies, change: Callable[[Tally], Tally], totals: Array) -> None:
        self.places, self.n_entries, self.n_groups = tallies.places, tallies.n_entries, tallies.n_groups
        self._tallies, self._change, self.totals = tallies, change, totals

    def map(self, work: Callable[[Tally], R]) -> list[R]:
        change = self._change  # so that the work does not carry the whole tally to another process
        return self._tallies.map(lambda tally: work(change(tally)))
