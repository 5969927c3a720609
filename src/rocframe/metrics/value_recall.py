"""The share of the positives' amount, such as the money lost to fraud, that tests positive."""

from dataclasses import replace

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.ranking import Ranking
from rocframe.core.sample import Sample
from rocframe.core.tally import Tallies
from rocframe.inference.estimate import Estimate
from rocframe.inference.limits import mapped
from rocframe.inference.measured import Measured
from rocframe.inference.statistic import Fit, Statistic
from rocframe.metrics.cell_covariance import CellCovariance
from rocframe.metrics.confusion import Confusion, Cuts, total
from rocframe.metrics.estimated_threshold import MeasuresAtPoint, over_thresholds
from rocframe.metrics.operating_point import OperatingPoint
from rocframe.metrics.table_metrics import TableMeasures

VALUE = "value"
"""The column of the amounts, which are 1 in the negative rows."""


def _valued(sample: Sample, power: float = 1) -> Sample:
    amounts = sample.columns[VALUE] ** power
    return replace(sample, weights=amounts if sample.weights is None else sample.weights * amounts)


class ValueRecall(Statistic):
    """It is the sensitivity when amounts are weights, at given thresholds."""

    reads_rows = True

    def __init__(self, cuts: Cuts) -> None:
        self._sensitivity = TableMeasures(["sensitivity"], cuts, None)
        self.link = self._sensitivity.link

    def fit(self, tallies: Tallies) -> Fit:
        table = Confusion.of(Ranking(_valued(tallies.sample)), self._sensitivity.cuts)
        return Fit(self._sensitivity.values(table.cells), None, workings=table)

    def estimate(self, measured: Measured) -> Estimate:
        cells = CellCovariance.of(measured.fit.workings, _valued(measured.sample), self._sensitivity.cuts)
        return Estimate(self._sensitivity.limits(cells, True), np.full(measured.value.shape, np.nan), cells.df)


class ValueRecallAtPoint(Statistic):
    """The same at a threshold that is found from the rows, whatever their amounts."""

    reads_rows = True

    def __init__(self, point: OperatingPoint) -> None:
        self._sensitivity = MeasuresAtPoint(["sensitivity"], point)
        self.link, self.fixes_classes = self._sensitivity.link, self._sensitivity.fixes_classes

    def fit(self, tallies: Tallies) -> Fit:
        found = self._sensitivity.point.find(Ranking(tallies.sample))
        cells = found.cells_in(Ranking(_valued(tallies.sample))) + 0 * found.table.cells
        return Fit(self._sensitivity.values(cells), None, workings=found)

    def estimate(self, measured: Measured) -> Estimate:
        sample, measures = measured.sample, self._sensitivity
        candidates = measures.candidates(measured.fit.workings, Ranking(sample), sample)
        recoded, cuts = candidates.found.recoded(sample)
        table, mixed, plain = (Confusion.of(Ranking(_valued(recoded, power)), cuts) for power in (1, 0.5, 0))
        cells = CellCovariance.of(table, _valued(recoded), cuts)
        own, of_rate = measures.gradient(table.cells)[:, 0], candidates.of_rate

        def products(of: Confusion, first: Array, second: Array) -> Array:
            assert of.squares is not None
            return total(of.squares, first * second)

        r = products(mixed, own, of_rate) / np.sqrt(products(table, own, own) * products(plain, of_rate, of_rate))
        limits = over_thresholds(measures.limits(cells, True), np.where(np.abs(r) <= 1, r, r > 1), (0, 1))
        with_axis = mapped(limits, lambda values: values[:, None] + 0 * measured.value)
        return Estimate(with_axis, np.full(measured.value.shape, np.nan), cells.df)
