"""Some rates in the levels of a variable, at a threshold that is given, or found on all the rows as in deployment."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rocframe.core.observations import InMemory, Observations
from rocframe.core.sample import Sample
from rocframe.inference.infer import ClosedForm, Contrast, Quantity
from rocframe.inference.level_pairs import LevelPairs
from rocframe.metrics.confusion import Cuts
from rocframe.metrics.operating_point import OperatingPoint
from rocframe.metrics.table_metrics import TableMeasures, TableMetric

_FLAGGED = Cuts(np.ones(1, np.uint8), np.ones(1, bool))


@dataclass(frozen=True)
class RatesAtPoint(Contrast):
    """It gives what `pairs` would with the rates as its metrics. The limits are for the threshold that was found."""

    point: OperatingPoint | Cuts
    names: Sequence[str]
    pairs: LevelPairs

    def quantities(self, rows: Observations, closed_form: ClosedForm) -> Iterator[Quantity]:
        if isinstance(self.point, Cuts) and rows.sample.weights is not None:
            cut = self.point  # the limits look at how the weights vary with the score
        else:
            cut, rows = _FLAGGED, InMemory(self._flagged(rows))
        metrics = [TableMetric(TableMeasures([name], cut, None)) for name in self.names]
        return replace(self.pairs, metrics=metrics).quantities(rows, closed_form)

    def _flagged(self, rows: Observations) -> Sample:
        """The rows scored 1 where they test positive and otherwise 0, which makes their tally tiny."""
        if isinstance(cut := self.point, Cuts):
            return rows.sample.coarsened(lambda own: cut.passes(own.score, cut.ranks[0]).view(np.uint8))
        found = cut.find(rows.tallies())
        recoded, _ = found.recoded(rows.sample)
        if (is_lost := np.isnan(found.table.cells[0, 0])).any():  # they lack the class that decides the threshold
            recoded = recoded.derived(lambda own: own.filter(np.repeat(~is_lost, own.groups.sizes)))
        return recoded
