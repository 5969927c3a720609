"""Links: the scales on which estimates are closest to normal."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from rocframe.core.arrays import Array


@dataclass(frozen=True)
class Link:
    forward: Callable[[Array], Array]
    inverse: Callable[[Array], Array]
    slope: Callable[[Array], Array]
    """How fast a value changes with its link, as a function of the value."""


def logit(p: Array) -> Array:
    odds: Array = np.log(np.divide(p, 1 - p))
    return odds


def expit(x: Array) -> Array:
    p: Array = 1 / (1 + np.exp(-x))
    return p


def logit_between(least: float, most: float) -> Link:
    width = most - least
    return Link(
        lambda value: logit((value - least) / width),
        lambda linked: least + width * expit(linked),
        lambda value: (value - least) * (most - value) / width,
    )


IDENTITY = Link(np.asarray, np.asarray, np.ones_like)
LOG = Link(np.log, np.exp, np.asarray)
LOGIT = Link(logit, expit, lambda p: p * (1 - p))


def stacked(links: Sequence[Link]) -> Link:
    """The link of figures by measure, threshold and group, where each measure has its own."""

    def each(part: str) -> Callable[[Array], Array]:
        return lambda values: np.stack(
            [getattr(link, part)(own) for link, own in zip(links, np.moveaxis(values, -3, 0), strict=True)], axis=-3
        )

    return Link(each("forward"), each("inverse"), each("slope"))
