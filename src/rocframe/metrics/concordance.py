"""Harrell's (1982) and Uno's (2011) concordance: of the pairs whose order of events is known, the share that the
score has right. With competing risks it is that of Wolbers et al. (2014).

The sample's horizon is tau, and its positives are the events up to then.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from rocframe.core.arrays import Array, index_type
from rocframe.core.censoring import COMPETING, EVENT
from rocframe.core.pairs import Pairs
from rocframe.core.sample import Sample
from rocframe.core.tally import Tallies
from rocframe.inference import links
from rocframe.inference.design import Basis, effective_size
from rocframe.inference.estimate import Estimate
from rocframe.inference.measured import Measured
from rocframe.inference.statistic import Fit, Metric
from rocframe.language import Note
from rocframe.metrics import newcombe


class Concordance(Metric):
    reads_rows = ranks = True
    bounds = (0, 1)
    link = links.LOGIT

    def __init__(self, is_uno: bool) -> None:
        self._is_uno = is_uno

    def fit(self, tallies: Tallies) -> Fit:
        sample, is_traced = tallies.sample, tallies.is_traced
        follow_up, groups = sample.follow_up, sample.groups
        assert follow_up is not None
        is_counted = sample.weights is None and sample.counts is None
        weights = (
            np.broadcast_to(index_type(groups.length)(1), groups.length) if is_counted else 1.0 * sample.weight_power()
        )
        censoring = sample.censoring if self._is_uno else None

        def weighing(members: Array, power: int) -> Array:
            """The weights of some rows. Uno's are divided by a power of G, the chance of not being censored."""
            if censoring is None:
                return np.asarray(weights * members)
            return groups.fill(
                lambda at: weights[at.rows] * members[at.rows] * censoring.inverse_survival(at.rows) ** power
            )

        # An event is paired with all who outlast it, and Uno weighs the pair by 1 / G^2 at the event.
        is_event, cases = follow_up.status == EVENT, partial(weighing, sample.positive)
        pairings = [(Pairs(sample, False, ~is_event, partial(cases, 2), lambda: weights, is_traced), (2, 0))]
        # Wolbers also pairs it with those who had a competing event earlier, with 1 / G at each of the two times.
        if (out_of_danger := (follow_up.status == COMPETING) & follow_up.competing_are_controls).any():
            earlier = partial(weighing, out_of_danger, 1)
            pairings.append((Pairs(sample, True, is_event, partial(cases, 1), earlier, is_traced), (1, 1)))
        won, paired = np.sum([pairs.totals() for pairs, _ in pairings], axis=0)
        estimate = np.where(paired > 0, np.clip(np.round(won / paired, 14), 0, 1), np.nan)

        def contributions() -> Array:
            """For each row, (its pairs won - concordance * its pairs) / all pairs; and its part in estimating G."""
            own = np.zeros(groups.length)
            through_g = None if censoring is None else np.zeros(groups.length)

            def add(power: int, rows: Array, contribution: Array) -> None:
                contribution /= 1 if sample.counts is None else sample.counts[rows]
                own[rows] += contribution
                if through_g is not None and power:
                    through_g[rows] += power * contribution

            for pairs, powers in pairings:
                for is_first, power in zip((True, False), powers, strict=True):
                    pairs.contribute(is_first, estimate, paired, partial(add, power))
            if through_g is not None:
                correction = sample.through_censoring(through_g.__getitem__)
                for block in groups.blocks():
                    own[block.rows] += correction(block.rows)
            return own

        remarks: dict[Note, Array] = {"no_pairs": (paired == 0) & (groups.count(sample.positive) > 0)}
        return Fit(estimate, None, contributions, remarks, partial(_basis, sample))

    def estimate(self, measured: Measured) -> Estimate:
        return newcombe.estimate(measured)


def _basis(sample: Sample) -> Basis:
    """The events stand for the smaller class. The variance is the infinitesimal jackknife, which has no correction."""
    weights, squares = ([each[0], each.sum(axis=0)] for each in replace(sample, follow_up=None).class_moments())
    sizes = effective_size(np.array(weights), np.array(squares))
    return Basis(sizes, lambda rows: sample.positive[rows] | [[False], [True]], np.broadcast_to(1.0, len(sample.score)))
