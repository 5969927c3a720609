"""Confusion tables for a censored outcome, by Kaplan-Meier among those who test positive (Vickers et al. 2008).

With competing risks the estimator is Aalen and Johansen's. Both equal weighting by a censoring curve
estimated among those rows alone, which is how they are computed here.
"""

import numpy as np

from rocframe.stats import parallel
from rocframe.stats.arrays import Array
from rocframe.stats.confusion import Confusion, Cuts
from rocframe.stats.sample import Sample
from rocframe.stats.variation import Variation, products_of


class KaplanMeierTables:
    def __init__(self, sample: Sample, cuts: Cuts, overall: Confusion) -> None:
        """`overall` is the table under the censoring curve of everyone."""
        self._sample = sample
        self._bins = cuts.bins(sample.score)
        ranks, self._places = np.unique(cuts.ranks, return_inverse=True)
        self._ranks = ranks.tolist()
        passing = np.stack(parallel.each(self._passing_weights, self._ranks), axis=1)[:, self._places]
        classes = overall.cells[:2] + overall.cells[2:]
        self.table = Confusion(np.concatenate([passing, classes - passing]), overall.squares)

    def _passing_weights(self, rank: int) -> Array:
        passing = self._sample.filter(self._bins >= rank)
        assert passing.censoring is not None
        return np.where(passing.censoring.is_defined, passing.class_sums(passing.weighted().mass()), np.nan)

    def shares(self, place: int) -> list[Array]:
        """Each row's shares in the cells at one threshold."""
        return self._shares(self._ranks[self._places[place]], self._class_shares(self._sample))

    def _shares(self, rank: int, of_classes: list[Array]) -> list[Array]:
        rows = np.flatnonzero(self._bins >= rank)
        passing = np.zeros((2, len(self._bins)))
        passing[:, rows] = self._class_shares(self._sample.take(rows, self._sample.groups.select(rows)))
        return [*passing, of_classes[0] - passing[0], of_classes[1] - passing[1]]

    @staticmethod
    def _class_shares(sample: Sample) -> list[Array]:
        cases = sample.shares(sample.positive)
        # The censoring weights keep the total weight, so what is not the cases' is the controls'.
        return [cases, (1 if sample.weights is None else sample.weights) - cases]

    def variation(self) -> Variation:
        sample, of_classes = self._sample, self._class_shares(self._sample)
        products = parallel.each(lambda rank: products_of(sample, self._shares(rank, of_classes)), self._ranks)
        return Variation(self.table, sample, np.stack(products, axis=2)[:, :, self._places])
