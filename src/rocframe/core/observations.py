"""What an engine supplies for one score: the tally of its rows, wherever those rows are."""

from dataclasses import dataclass
from functools import singledispatch
from typing import Protocol

from rocframe.core.ranking import Ranking
from rocframe.core.sample import Sample
from rocframe.core.tally import Tallies


@singledispatch
def tally(sample: Sample, merge: bool = False, trace: bool = False) -> Tallies:
    """The tally of a sample. An engine that keeps its rows elsewhere registers its own way to it."""
    return Ranking(sample, merge=merge, trace=trace)


class Observations(Protocol):
    @property
    def sample(self) -> Sample:
        """The rows, which may be on a cluster: see `Sample`."""

    def tallies(self, merge: bool = False, trace: bool = False) -> Tallies:
        """The tally of all the rows. For `merge` and `trace`, see `Ranking`."""


@dataclass(frozen=True)
class InMemory:
    sample: Sample

    def tallies(self, merge: bool = False, trace: bool = False) -> Tallies:
        return tally(self.sample, merge, trace)


@dataclass(frozen=True)
class Tallied:
    """Rows with a tally that has been made already, and that suits all who will ask for one."""

    sample: Sample
    made: Tallies

    def tallies(self, merge: bool = False, trace: bool = False) -> Tallies:
        return self.made
