"""Confusion tables for a censored outcome, by Kaplan-Meier among those who test positive (Vickers et al. 2008).

With competing risks the estimator is Aalen and Johansen's. Both equal weighting by a censoring curve
estimated among those rows alone, which is how they are computed here. Every such curve can use the steps of
everyone's, so a threshold needs only the weight that passes it in each *slot*: a step's cases, its lost rows,
or its others.
"""

from collections.abc import Iterator

import numpy as np

from rocframe.core import arranging, parallel
from rocframe.core.arrays import Array, index_type
from rocframe.core.censoring import Curve
from rocframe.core.clusters import Clusters
from rocframe.core.sample import Sample
from rocframe.core.segments import Block
from rocframe.metrics.cell_covariance import CellCovariance
from rocframe.metrics.confusion import Confusion, Cuts

_CASES, _LOST = 1, 2
_CELLS = np.array([[0, 1, 0, 0], [1, -1, 0, 0], [0, -1, 0, 1], [-1, 1, 1, -1]], float)
"""The cells, from four sums: the weight that passes, its cases, all weight, and all cases."""


class KaplanMeierTables:
    def __init__(self, sample: Sample, cuts: Cuts, overall: Confusion) -> None:
        """`overall` is the table under the censoring curve of everyone."""
        censoring, follow_up, groups = sample.censoring, sample.follow_up, sample.groups
        assert censoring is not None
        assert follow_up is not None
        self._sample, self._steps, n_steps = sample, censoring.groups, len(censoring.steps)
        falling, self._places = np.unique(-cuts.ranks, return_inverse=True)
        self._ranks = -falling

        def slots(block: Block) -> Array:
            kinds = sample.positive[block.rows] * _CASES + censoring.lost[block.rows] * _LOST
            return np.asarray(kinds * n_steps + block.owners())

        self._slots = censoring.steps.fill(slots, index_type(3 * n_steps))
        bins = parallel.fill(lambda rows: cuts.bins(sample.score[rows]), groups.length, np.min_scalar_type(cuts.n_bins))
        order, of_bins = arranging.regroup(cuts.n_bins - 1 - bins, cuts.n_bins)
        self._order, self._n_passing = order, of_bins.offsets[cuts.n_bins - self._ranks].tolist()

        passing = np.concatenate([self._class_weights(tables[0]) for _, tables in self._passing(1)], axis=1)
        highest_followed, highest_lost = (
            groups.reduce(np.maximum, bins * rows, 0) for rows in (follow_up.stage >= follow_up.horizon, censoring.lost)
        )
        is_defined = (highest_followed >= self._ranks[:, None]) | (highest_lost < self._ranks[:, None])
        passing = np.where(is_defined, passing, np.nan)[:, self._places]
        classes = overall.cells[:2] + overall.cells[2:]
        self.table = Confusion(np.concatenate([passing, classes - passing]), overall.squares)

    def _passing(self, n_powers: int) -> Iterator[tuple[slice, Array]]:
        """Some thresholds at a time, the strictest first: by power, threshold and slot, the weight that passes."""
        sums, done = np.zeros((n_powers, 3 * self._steps.length)), 0
        for batch in parallel.blocks(len(self._ranks), max(1, parallel.block() // max(sums.size, 1))):
            tables = np.empty((n_powers, batch.stop - batch.start, sums.shape[1]))
            for place, end in enumerate(self._n_passing[batch]):
                self._add(sums, self._order[done:end])
                tables[:, place], done = sums, end
            yield batch, tables.reshape(*tables.shape[:2], 3, -1)

    def _add(self, sums: Array, rows: Array) -> None:
        for part in parallel.blocks(len(rows)):
            slots = self._slots.take(own := rows[part].astype(np.intp)).astype(np.intp)
            for power, of_power in enumerate(sums, 1):
                np.add.at(of_power, slots, 1.0 * self._sample.weight_power(power, own))

    def _everyone(self, n_powers: int) -> Array:
        sums = np.zeros((n_powers, 3 * self._steps.length))
        self._add(sums, self._order)
        return sums.reshape(n_powers, 3, -1)

    def _curve(self, weights: Array) -> Curve:
        return Curve(weights.sum(axis=-2), weights[..., _LOST, :], self._steps)

    def _class_weights(self, weights: Array) -> Array:
        cases = self._steps.sum(weights[..., _CASES, :] * self._curve(weights).inverse)
        # The censoring weights keep the total weight, so what is not the cases' is the controls'.
        return np.array([cases, np.maximum(self._steps.sum(weights).sum(axis=-2) - cases, 0)])

    def _case_influence(self, weights: Array) -> Array:
        """How fast the cases' weight changes with the weight in each slot."""
        curve = self._curve(weights)
        of_any, of_lost = curve.corrections(weights[..., _CASES, :] * curve.inverse)
        return np.stack(
            [of_any, np.add(curve.inverse, of_any, out=curve.inverse), np.add(of_lost, of_any, out=of_lost)], -2
        )

    def contributions(self, gradients: Array) -> Array:
        """By threshold, each row's contribution to a function of the cells."""
        sample, everyone = self._sample, self._case_influence(self._everyone(1)[0])
        contributions = np.empty((len(self._places), len(sample.score)))
        factors = np.einsum("cs,ctg->tsg", _CELLS, gradients)
        for batch, (weights,) in self._passing(1):
            for number, own in enumerate(self._case_influence(weights), batch.start):
                passes = np.zeros(len(sample.score), bool)
                passes[self._order[: self._n_passing[number]]] = True
                for place in np.flatnonzero(self._places == number):

                    def of_rows(
                        block: Block, factor: Array = factors[place], own: Array = own, passes: Array = passes
                    ) -> Array:
                        (a, b, c, d), slots = block.broadcast(factor), self._slots[block.rows]
                        return np.asarray(passes[block.rows] * (a + b * own.take(slots)) + c + d * everyone.take(slots))

                    contributions[place] = sample.groups.fill(of_rows)
        return contributions if sample.weights is None else contributions * sample.weights

    def cell_covariance(self) -> CellCovariance:
        clusters = self._sample.clusters
        of_sums = self._row_products() if clusters is None else self._cluster_products(clusters)
        products = np.einsum("cb,abtg->actg", _CELLS, np.einsum("ab,bctg->actg", _CELLS, of_sums))
        return CellCovariance(self.table, self._sample, products[:, :, self._places])

    def _row_products(self) -> Array:
        """For each pair of the four sums, the products of the rows' contributions in them."""
        n_powers = 1 if self._sample.weights is None else 2
        whole, products = self._everyone(n_powers), np.empty((4, 4, len(self._ranks), len(self._steps)))
        everyone = self._case_influence(whole[0])

        def summed(*factors: Array) -> Array:
            return self._steps.sum(np.einsum(",".join(["...ks"] * len(factors)) + "->...s", *factors))

        products[2, 2], products[2, 3], products[3, 3] = (summed(whole[-1], *[everyone] * power) for power in range(3))
        del whole
        for batch, tables in self._passing(n_powers):
            own, squares = self._case_influence(tables[0]), tables[-1]
            products[0, 0, batch] = products[0, 2, batch] = summed(squares)
            products[0, 3, batch] = summed(squares, everyone)
            squares *= own
            products[0, 1, batch] = products[1, 2, batch] = summed(squares)
            products[1, 1, batch], products[1, 3, batch] = summed(squares, own), summed(squares, everyone)
            del own, squares, tables
        lower = np.tril_indices(4, -1)
        products[lower] = products[lower[::-1]]
        return products

    def _cluster_products(self, clusters: Clusters) -> Array:
        """The same for the clusters' contributions."""
        sample, totals, products = self._sample, np.zeros((4, clusters.groups.length)), []

        def add(total: Array, rows: Array, of_slots: Array | None) -> None:
            for part in parallel.blocks(len(rows)):
                own = rows[part].astype(np.intp)
                values = sample.weight_power(1, own) * (
                    1.0 if of_slots is None else of_slots.take(self._slots.take(own))
                )
                np.add.at(total, clusters.of_row.take(own).astype(np.intp), values)

        add(totals[2], self._order, None)
        add(totals[3], self._order, self._case_influence(self._everyone(1)[0]))
        done = 0
        for batch, (weights,) in self._passing(1):
            for own, end in zip(self._case_influence(weights), self._n_passing[batch], strict=True):
                add(totals[0], self._order[done:end], None)
                totals[1], done = 0, end
                add(totals[1], self._order[:end], own)
                products.append(clusters.products(totals))
        return np.stack(products, axis=2)
