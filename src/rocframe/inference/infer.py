"""The one way from statistics and data to intervals and tests.

A *contrast* says which quantities are wanted: a statistic as it is, differences between models or levels, or a mean
over groups. `infer` is the only place that chooses between their closed forms and the bootstrap.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.observations import InMemory, Observations
from rocframe.core.sample import Sample
from rocframe.inference import data_sets
from rocframe.inference.bootstrap import Bootstrap
from rocframe.inference.estimate import Estimate
from rocframe.inference.intervals import Alternative, Interval
from rocframe.inference.limits import Hull, Wald
from rocframe.inference.links import IDENTITY, Link
from rocframe.inference.stacking import Stacking
from rocframe.language import Note
from rocframe.options import Inference, check_replicates, refuse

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

    def suits_any_groups(self) -> bool:
        """Whether further groups can be added to the sample, as stacked data sets are, and get figures of their own."""
        return False

    @abstractmethod
    def quantities(self, rows: Observations, closed_form: ClosedForm) -> Iterator[Quantity]: ...


def infer(
    contrast: Contrast,
    rows: Observations,
    inference: Inference,
    advance: Callable[[float], None],
    stacking: Stacking | None = None,
) -> Iterator[Quantity]:
    """Each of the contrast's quantities with its interval. `advance` is told of each share of a bootstrap."""
    resamples, sample, clusters = inference.resamples, rows.sample, rows.sample.clusters
    closed_form: ClosedForm = "delong" if inference.ci == "delong" else "auto"
    if inference.ci is None or (resamples and not contrast.tests_jointly):
        closed_form = None
    suffix = ("+survey" if clusters and clusters.strata else "") + (stacking.suffix if stacking else "")

    def interval_of(quantity: Quantity, share: float = 1) -> Interval | None:
        if inference.ci is None or not (quantity.resample or (quantity.estimate and not resamples)):
            return None
        if not resamples or not quantity.resample:
            return _closed_form(quantity, inference.level)
        check_replicates(inference.n_boot, int(np.prod(quantity.value.shape[:-1])))
        work = quantity.work * share
        return quantity.resample(
            Bootstrap(inference, lambda done: advance(done * work), quantity.null, quantity.alternative)
        )

    def settled(quantity: Quantity, interval: Interval | None) -> Quantity:
        if interval is None or inference.ci is None:
            return quantity
        remarks = _remarks(quantity, interval, quantity.sample or sample, inference.ci)
        interval = replace(interval, method=interval.method.suffixed(suffix)) if suffix else interval
        return replace(quantity, interval=interval, remarks={**quantity.remarks, **remarks}, resample=None)

    def by_itself(quantity: Quantity) -> Quantity:
        return settled(quantity, interval_of(quantity))

    if stacking is None:
        return map(by_itself, contrast.quantities(rows, closed_form))
    refuse(inference.ci == "bca", "stacked bca")
    found, sizes = data_sets.of_each(
        sample,
        stacking.imputations.length,
        lambda some: contrast.quantities(InMemory(some), closed_form),
        contrast.suits_any_groups() and not resamples,
    )

    def combined(parts: Sequence[Quantity]) -> Quantity:
        quantity = stacking.combined(parts, sizes, inference.ci == "delong")
        if not (resamples and parts[0].resample):
            return by_itself(replace(quantity, resample=parts[0].resample))
        # The bootstrap gives each data set's standard error (Schomaker and Heumann, Stat Med 2018).
        resampled = [_by_standard_error(each, interval_of(each, 1 / len(parts))) for each in parts]
        return settled(quantity, _closed_form(stacking.combined(resampled, sizes, False), inference.level))

    return map(combined, zip(*found, strict=True))


def _by_standard_error(quantity: Quantity, interval: Interval | None) -> Quantity:
    assert interval is not None
    variance = interval.se**2
    limits = Hull(quantity.value, Wald(quantity.value, variance, quantity.link), Wald(quantity.value, 0 * variance))
    return replace(quantity, estimate=Estimate(limits, variance, None, interval.method))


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
