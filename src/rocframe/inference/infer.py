"""The one way from statistics and data to intervals and tests.

A *contrast* says which quantities are wanted: a statistic as it is, differences between models or levels, or a mean
over groups. `infer` is the only place that chooses between their closed forms and the bootstrap.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.observations import Observations
from rocframe.core.sample import Sample
from rocframe.inference.bootstrap import Bootstrap
from rocframe.inference.estimate import Estimate
from rocframe.inference.intervals import Alternative, Interval
from rocframe.inference.links import IDENTITY, Link
from rocframe.language import Note
from rocframe.options import Inference, check_replicates

ClosedForm: TypeAlias = Literal["auto", "delong"] | None
"""The closed form that a contrast is to work out, if any."""


@dataclass(frozen=True)
class Quantity:
    """A figure for each group, with the ways to its interval. `infer` fills in the interval."""

    value: Array
    estimate: Estimate | None = None
    resample: Callable[[Bootstrap], Interval] | None = None
    link: Link = IDENTITY
    bounds: tuple[float, float] = (-np.inf, np.inf)
    null: float | None = None
    alternative: Alternative = "two-sided"
    work: float = 1
    """Its share of the contrast's bootstrap, for the progress bar."""
    remarks: Mapping[Note, Array] = field(default_factory=dict)
    class_weights: Array = field(default_factory=lambda: np.empty(0))
    details: Array = field(default_factory=lambda: np.empty(0))
    sample: Sample | None = None
    """The rows behind it, where they are not the contrast's own."""
    interval: Interval | None = None


class Contrast(ABC):
    tests_jointly = False
    """Whether it has a joint test, which needs closed forms beside a bootstrap too."""

    @abstractmethod
    def quantities(self, rows: Observations, closed_form: ClosedForm) -> Iterator[Quantity]: ...


def infer(
    contrast: Contrast, rows: Observations, inference: Inference, advance: Callable[[float], None]
) -> Iterator[Quantity]:
    """Each of the contrast's quantities with its interval. `advance` is told of each share of a bootstrap."""
    resamples = inference.ci in ("bootstrap", "bca")
    closed_form: ClosedForm = "delong" if inference.ci == "delong" else "auto"
    if inference.ci is None or (resamples and not contrast.tests_jointly):
        closed_form = None

    def settled(quantity: Quantity) -> Quantity:
        if inference.ci is None or not (quantity.resample or (quantity.estimate and not resamples)):
            return quantity
        if resamples and quantity.resample:
            check_replicates(inference.n_boot, int(np.prod(quantity.value.shape[:-1])))
            interval = quantity.resample(
                Bootstrap(inference, lambda done: advance(done * quantity.work), quantity.null, quantity.alternative)
            )
        else:
            interval = _closed_form(quantity, inference.level)
        remarks = _remarks(quantity, interval, quantity.sample or rows.sample, inference.ci)
        return replace(quantity, interval=interval, remarks={**quantity.remarks, **remarks}, resample=None)

    return map(settled, contrast.quantities(rows, closed_form))


def _closed_form(quantity: Quantity, level: float) -> Interval:
    if quantity.estimate is None:
        return Interval.undefined(quantity.value.shape)
    found, (least, most) = quantity.estimate.interval(level, quantity.null, quantity.alternative), quantity.bounds
    return Interval(found.se, np.maximum(found.low, least), np.minimum(found.high, most), found.method, found.p_value)


def _remarks(quantity: Quantity, interval: Interval, sample: Sample, ci: str) -> dict[Note, Array]:
    """What a reader should know about an interval of one figure for each group."""
    if quantity.value.ndim > 1:
        return {}
    remarks: dict[Note, Array] = {}
    if ci in ("auto", "delong") and quantity.estimate is None:
        remarks["no_closed_form"] = ~np.isnan(quantity.value)
    elif ci in ("auto", "delong") and quantity.estimate is not None and quantity.estimate.evidence is not None:
        lone = "one_row_in_class" if sample.clusters is None else "one_cluster_in_class"
        remarks[lone] = np.isfinite(quantity.value) & np.isnan(interval.se)
    if ci != "auto" and quantity.class_weights.size:
        remarks["no_width"] = interval.low == interval.high
    return remarks
