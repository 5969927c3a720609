"""Some rates in the levels of a variable, at a threshold that is found on all the rows, as in deployment."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rocframe.core.observations import InMemory, Observations
from rocframe.inference.infer import ClosedForm, Contrast, Quantity
from rocframe.inference.level_pairs import LevelPairs
from rocframe.metrics.operating_point import OperatingPoint
from rocframe.metrics.table_metrics import TableMeasures, TableMetric


@dataclass(frozen=True)
class RatesAtPoint(Contrast):
    """It gives what `pairs` would with the rates as its metrics. The limits are for the threshold that was found."""

    point: OperatingPoint
    names: Sequence[str]
    pairs: LevelPairs

    def quantities(self, rows: Observations, closed_form: ClosedForm) -> Iterator[Quantity]:
        found = self.point.find(rows.tallies())
        recoded, cut = found.recoded(rows.sample)
        if (is_lost := np.isnan(found.table.cells[0, 0])).any():  # they lack the class that decides the threshold
            recoded = recoded.derived(lambda own: own.filter(np.repeat(~is_lost, own.groups.sizes)))
        metrics = [TableMetric(TableMeasures([name], cut, None)) for name in self.names]
        return replace(self.pairs, metrics=metrics).quantities(InMemory(recoded), closed_form)
