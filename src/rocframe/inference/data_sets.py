"""Running a contrast on each of several stacked data sets.

Short data sets go through it together, as further groups, since the cost of a call would outweigh that of their rows.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from rocframe.core import parallel
from rocframe.core.arrays import Array
from rocframe.core.sample import DATA_SET, Sample
from rocframe.core.segments import Segments
from rocframe.inference.limits import Derived, Limits, Pair

if TYPE_CHECKING:
    from rocframe.inference.infer import Quantity


def of_each(
    sample: Sample, count: int, quantities: Callable[[Sample], Iterator[Quantity]], together: bool
) -> tuple[list[list[Quantity]], Array]:
    """The quantities of each of `count` data sets, and the sizes of its groups, of which some may be empty."""
    n_groups = len(sample.groups)
    if DATA_SET not in sample.columns:
        return [list(quantities(sample))], sample.groups.sizes[None]
    sample, (codes,) = sample.without([DATA_SET])
    stacked = sample.by_level(codes, count)
    sizes = stacked.groups.sizes.reshape(count, n_groups)
    rows = Segments.of_sizes(sizes.sum(axis=1))
    batches = rows.batches(2 * parallel.block()) if together and n_groups else parallel.blocks(count, 1)

    def run(some: slice) -> list[list[Quantity]]:
        found, size = list(quantities(stacked[some.start * n_groups : some.stop * n_groups])), some.stop - some.start
        return (
            [found]
            if size == 1
            else list(map(list, zip(*(_apart(each, size, n_groups) for each in found), strict=True)))
        )

    found = parallel.each_by_size(run, batches, [rows[some].length > 4 * parallel.block() for some in batches])
    return [each for some in found for each in some], sizes


def _apart(quantity: Quantity, count: int, n_groups: int) -> list[Quantity]:
    """The quantity of each data set, from one whose arrays have the groups of one data set and then of the next."""
    length, estimate = quantity.value.shape[-1], quantity.estimate
    places = np.arange(length).reshape(-1, count, n_groups)
    own_places = places.swapaxes(0, 1).reshape(count, -1)

    def each_of(owner: Any, **given: list[Any]) -> list[Any]:
        """A dataclass for each data set, with its own part of every array."""
        arrays = {name: each for name, each in vars(owner).items() if isinstance(each, np.ndarray) and each.size}
        parts = {name: np.moveaxis(each[..., own_places], -2, 0) for name, each in arrays.items()} | given
        return [replace(owner, **{name: each[place] for name, each in parts.items()}) for place in range(count)]

    def limits_of(whole: Limits) -> list[Limits]:
        latest: list[Any] = [None, None]

        def at(own: Array, z: Array) -> Pair:
            """The data sets are all asked with one array of critical values, so it is worked out once."""
            if latest[0] is not z:
                of_all = np.broadcast_to(z, own.shape).reshape(-1, 1, n_groups).repeat(count, axis=1)
                latest[:] = z, whole.at(of_all.ravel())
            return latest[1][0][..., own], latest[1][1][..., own]

        return [Derived(whole.value[..., own], partial(at, own)) for own in own_places]

    parts: dict[str, list[Any]] = {
        "remarks": [{note: among[own] for note, among in quantity.remarks.items()} for own in own_places]
    }
    if estimate is not None:
        given: dict[str, list[Any]] = {"limits": limits_of(estimate.limits)}
        given |= {"method": list(map(estimate.method.take, own_places))} if estimate.method else {}
        if evidence := estimate.evidence:
            given["evidence"] = each_of(
                evidence, variance=each_of(evidence.variance), limits=limits_of(evidence.limits)
            )
        parts["estimate"] = each_of(estimate, **given)
    return each_of(quantity, **parts)
