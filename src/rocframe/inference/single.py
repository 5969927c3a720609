"""The simplest contrast: statistics as they are."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rocframe.core.observations import Observations
from rocframe.inference import bootstrap
from rocframe.inference.infer import ClosedForm, Contrast, Quantity
from rocframe.inference.measured import Measured, is_taken_by_fold
from rocframe.inference.statistic import Statistic


def quantity_of(measured: Measured, closed_form: ClosedForm, null: float | None = None, work: float = 1) -> Quantity:
    """It keeps no hold on the tally, since the replicates of a bootstrap make their own."""
    statistic, sample, value = measured.statistic, measured.sample, measured.value
    return Quantity(
        value,
        measured.estimate(closed_form == "delong") if closed_form and statistic.has_closed_form else None,
        lambda resampling: resampling.interval(sample, bootstrap.plan(sample, statistic), value),
        statistic.link,
        statistic.bounds,
        null,
        work=work,
        remarks=measured.fit.remarks,
        class_weights=measured.tallies.totals,
        details=measured.fit.details() if measured.fit.details else np.empty(0),
    )


@dataclass(frozen=True)
class Each(Contrast):
    """Each of some statistics of one score. They share one tally."""

    statistics: Sequence[Statistic]
    null: float | None = None

    def suits_any_groups(self) -> bool:
        return all(each.suits_any_groups() for each in self.statistics)

    def quantities(self, rows: Observations, closed_form: ClosedForm) -> Iterator[Quantity]:
        return iter(self._measured(rows, closed_form))

    def _measured(self, rows: Observations, closed_form: ClosedForm) -> list[Quantity]:
        statistics, found, tallies = self.statistics, [], None
        for statistic in statistics:
            if statistic.reads_rows or is_taken_by_fold(statistic, rows.sample):
                measured = Measured.of(statistic, rows, closed_form is not None and statistic.traces_rows(rows.sample))
            else:
                tallies = tallies or rows.tallies(
                    all(each.merges_runs for each in statistics),
                    closed_form is not None and any(each.traces_rows(rows.sample) for each in statistics),
                )
                measured = Measured(statistic, rows.sample, tallies, statistic.fit(tallies))
            found.append(quantity_of(measured, closed_form, self.null, 1 / len(statistics)))
            del measured
        return found
