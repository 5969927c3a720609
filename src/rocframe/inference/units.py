"""What a bootstrap draws: clusters, or else rows.

Rows that a statistic cannot tell apart form one *unit*, and units are put in an order that depends on
their values alone. So the draws do not depend on the order of the rows, on the thread count, or on
whether repeated rows came as rows or as counts.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rocframe.core import arranging, ordering, parallel
from rocframe.core.arrays import Array, count_type, index_type
from rocframe.core.sample import Sample
from rocframe.core.segments import Segments
from rocframe.inference.draws import Draws, RaoWu


class Units:
    """One group's rows as units: its clusters, or else its rows that are alike in all `columns`."""

    def __init__(self, sample: Sample, columns: Sequence[Array], classes: Array | None) -> None:
        """`classes` are the strata, if the draws are to keep their sizes."""
        self._sample = sample
        clusters, strata = sample.clusters, sample.clusters.strata if sample.clusters else None
        if clusters is not None:
            self.of_row, self.copies = clusters.of_row, sample.counts
            self.rows = np.arange(len(sample.score), dtype=self.of_row.dtype)
            if strata is None:
                self.draws = Draws([np.ones(clusters.groups.length, np.int64)])
                return
            members, _, in_survey = clusters.by_stratum()
            self.draws = Draws([RaoWu(members, in_survey)])
            if strata.has_clusters:
                return
            classes = ~strata.of_row  # falling, as the clusters are numbered
        timing = [] if sample.follow_up is None else [sample.follow_up.times(), sample.follow_up.status]
        keys = [classes, *timing, ~sample.outcome, *reversed(columns), sample.weights]
        order, alike = arranging.lexsort([key for key in keys if key is not None], sample.groups, rising=True)
        if strata is not None:  # each row is a cluster, and is numbered by its values
            self.of_row = parallel.scatter(self.rows, order)
            return
        firsts = order[alike.starts]
        sizes = alike.sizes if sample.counts is None else alike.sum(sample.counts[order])
        del order, alike
        # In their first order, which censored rows must keep.
        of_row, self.rows = ordering.argsort(firsts, Segments.whole(len(firsts)), rising=True)
        self.of_row = of_row.astype(index_type(len(of_row)), copy=False)
        self.copies = None
        cuts = np.empty(0, int) if classes is None else np.flatnonzero(np.diff(classes[firsts])) + 1
        self.draws = Draws(np.split(sizes.astype(count_type(sizes.max(initial=0))), cuts))

    def redrawn(self, drawn: list[Array]) -> tuple[Sample, Array]:
        """A sample in which each replicate is a group; and for each of its rows, the original one."""
        counts = (drawn[0] if len(drawn) == 1 else np.hstack(drawn)).take(self.of_row, axis=1)
        counts = counts.astype(np.promote_types(counts.dtype, np.int32), copy=False)
        counts = (counts if self.copies is None else counts * self.copies).ravel()
        kept = parallel.flatnonzero(counts > 0)
        rows = parallel.take(self.rows if len(drawn[0]) == 1 else np.tile(self.rows, len(drawn[0])), kept)
        groups, counts = Segments.equal(len(drawn[0]), len(self.rows)).select(kept), parallel.take(counts, kept)
        del kept
        return replace(replace(self._sample, counts=None, clusters=None).take(rows, groups), counts=counts), rows

    def of_copies(self, values: Array) -> Array:
        """For each of `rows`, what one draw of its unit brings in of a value."""
        own = parallel.take(values, self.rows)
        return own if self.copies is None else own * self.copies

    def totals(self, contributions: Array) -> Array:
        """What one draw of each unit adds to an estimate's error."""
        flat = contributions.reshape(-1, contributions.shape[-1])
        totals = [np.bincount(self.of_row, self.of_copies(each)) for each in flat]
        return np.reshape(totals, (*contributions.shape[:-1], -1))
