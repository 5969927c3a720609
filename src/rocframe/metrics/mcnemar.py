"""The exact comparison of two tests' proportions on the same rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.observations import Observations
from rocframe.core.sample import Sample
from rocframe.core.text import Text
from rocframe.inference.estimate import Estimate
from rocframe.inference.exact import McNemar
from rocframe.inference.infer import ClosedForm, Contrast, Quantity
from rocframe.inference.paired import Paired, by_model
from rocframe.metrics.confusion import EVERYONE, NEGATIVES, POSITIVES
from rocframe.metrics.table_metrics import MEASURES, TableMetric

PAIRED_PROPORTIONS = tuple(
    name
    for name, measure in MEASURES.items()
    if measure.share
    and measure.bounds == (0, 1)
    and any(measure.share[1] is each for each in (POSITIVES, NEGATIVES, EVERYONE))
)
"""The proportions whose trials are the same rows for every test."""


@dataclass(frozen=True)
class ExactlyPaired(Contrast):
    """It gives what `paired` does, with exact limits for the differences."""

    paired: Paired
    metrics: Sequence[TableMetric]

    tests_jointly = True

    def quantities(self, rows: Observations, closed_form: ClosedForm) -> Iterator[Quantity]:
        count, sample = len(self.metrics), rows.sample
        outcomes = list(map(_outcomes, self.metrics, by_model(sample, count)))
        found = list(self.paired.quantities(rows, closed_form))
        for place, pair in enumerate(self.paired.hypotheses, count):
            (own, is_trial), (other, _), quantity = outcomes[pair.own], outcomes[pair.other], found[place]
            counts = (sample.rows_where(each) * 1.0 for each in (own & ~other, other & ~own, is_trial))
            assert quantity.estimate is not None
            method = Text.constant("mcnemar", len(quantity.value))
            estimate = Estimate(McNemar(quantity.value, *counts), quantity.estimate.variance, None, method)
            found[place] = replace(quantity, estimate=estimate)
        return iter(found)


def _outcomes(metric: TableMetric, sample: Sample) -> tuple[Array, Array]:
    """Which rows are successes, and which are trials."""
    share, cuts = MEASURES[metric.name].share, metric.measures.cuts
    assert share is not None
    cells = 2 * ~cuts.passes(sample.score, int(cuts.ranks[0])) + ~sample.positive
    part, whole = (np.asarray(each.ravel() > 0)[cells] for each in share)
    return part, whole
