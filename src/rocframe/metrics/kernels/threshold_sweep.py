"""The products of a confusion table's cells over clusters, for many thresholds at once."""

from __future__ import annotations

from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np

from rocframe.core import ordering, parallel
from rocframe.core.arrays import Array, index_type
from rocframe.core.clusters import Clusters
from rocframe.core.sample import Sample
from rocframe.core.segments import Segments
from rocframe.metrics.confusion import Cuts


def cluster_products(sample: Sample, clusters: Clusters, cuts: Cuts) -> Array:
    """The products of the cells at every threshold.

    As the threshold falls, a cluster's table changes only at its own rows. Summing those changes costs
    one sort, not a table for each cluster and threshold. It gives what `Clusters.products` would.
    """
    if (strata := clusters.strata) is None:
        return _swept(sample, clusters, cuts)
    c, weights = strata.sizes[strata.of_row], 1 if sample.weights is None else sample.weights
    of_clusters = _swept(replace(sample, weights=weights * np.sqrt(c / (c - 1))), clusters, cuts)
    of_strata = _swept(replace(sample, weights=weights / np.sqrt(c - 1)), Clusters(strata.of_row, sample.groups), cuts)
    return np.asarray(of_clusters - of_strata)


def _swept(sample: Sample, clusters: Clusters, cuts: Cuts) -> Array:
    n_bins, n_clusters = cuts.n_bins, clusters.groups.length
    keys = parallel.fill(
        lambda rows: cuts.bins(sample.score[rows]) - clusters.of_row[rows] * np.int64(n_bins),
        len(sample.score),
        index_type(n_clusters * n_bins),
    )
    order, keys = ordering.argsort(keys, Segments.whole(len(keys)))
    members = Segments.of_sizes(np.bincount(clusters.of_row, minlength=n_clusters))

    def changes(batch: slice) -> tuple[slice, Array]:
        """By bin, and in a further one the products while nobody passes."""
        block, span = clusters.groups.block(batch), members.span(batch)
        rows, n_groups = order[span].astype(np.intp), len(block.groups)
        steps, within = members[batch].runs(keys[span])
        cells = keys[span][steps.starts] % n_bins * np.intp(n_groups) + within.broadcast(block.groups.owners())
        added = steps.sum(sample.by_class(sample.weight_power(1, rows), rows))
        passing = within.running(added)
        totals = within.last(passing)
        after = np.concatenate([passing, within.broadcast(totals) - passing]).astype(float)
        before = after - np.concatenate([added, -added])
        sums = np.zeros((4, 4, n_bins + 1, n_groups))
        for i, j in combinations_with_replacement(range(4), 2):
            binned = np.bincount(cells, after[i] * after[j] - before[i] * before[j], n_bins * n_groups)
            sums[i, j, :-1] = sums[j, i, :-1] = binned.reshape(n_bins, n_groups)
        sums[2:, 2:, -1] = block.groups.gram(totals.astype(float))
        return block.which, sums

    total = np.zeros((4, 4, n_bins + 1, len(sample.groups)))
    for which, sums in parallel.each(changes, members.batches(parallel.block() // 8)):
        total[..., which] += sums
    products: Array = total[:, :, -1:] + cuts.split(total[:, :, :-1])[0]
    return products
