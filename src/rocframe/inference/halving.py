"""Splitting a group at random into one half to search in, and one to test in."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rocframe.core import arranging
from rocframe.core.arrays import Array
from rocframe.core.sample import Sample


def first_half(group: Sample, columns: Sequence[Array], seed: int) -> Array:
    """How many copies of each row fall in the first half: half of each class, or half of the clusters.

    The draw depends on the rows' values alone, with `columns` among them, and not on their order. Rows that are
    alike are drawn one by one like any others: to keep them together, or to part them evenly, would tie the halves.
    """
    random = np.random.default_rng(seed)
    copies = np.ones(len(group.score), np.int64) if group.counts is None else group.counts
    if (clusters := group.clusters) is not None:
        has_positive = np.bincount(clusters.of_row, group.positive) > 0
        place = np.argsort(np.lexsort((random.random(len(has_positive)), has_positive)))
        return np.asarray(copies * (place % 2 == 0)[clusters.of_row])
    timing = [] if group.follow_up is None else [group.follow_up.times(), group.follow_up.status]
    keys = [group.score, group.positive, *timing, *([] if group.weights is None else [group.weights]), *columns]
    order, alike = arranging.lexsort(keys, group.groups)
    sizes, is_positive = alike.sum(copies[order]), group.positive[order[alike.starts]]
    drawn = np.empty_like(sizes)
    for members in (is_positive, ~is_positive):
        drawn[members] = _half_of(sizes[members], random)
    first = np.empty_like(copies)
    first[order] = np.clip(np.repeat(drawn, alike.sizes) - alike.earlier(copies[order]), 0, copies[order])
    return first


def _half_of(sizes: Array, random: np.random.Generator) -> Array:
    total = int(sizes.sum())
    if total >= 10**9:  # NumPy's limit; at this size a coin for each row splits as evenly
        return np.asarray(random.binomial(sizes, 0.5))
    method = "count" if total < 8 * len(sizes) else "marginals"
    return random.multivariate_hypergeometric(sizes, total // 2, method=method) if total else sizes  # type: ignore[arg-type]


def with_copies(sample: Sample, copies: Array) -> Sample:
    """The sample with so many copies of each row."""
    return (sample if sample.counts is None else replace(sample, counts=copies)).filter(copies > 0)
