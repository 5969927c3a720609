"""Harrell's (1982) and Uno's (2011) concordance: of the pairs whose order of events is known, the share that the
score has right. With competing risks it is that of Wolbers et al. (2014).

    C = sum of w_ij * (1 if score_i > score_j, 1/2 if they tie) / sum of w_ij

The sums are over the pairs of an event i up to tau and a comparable row j, which is either of these:

- j outlasts i: its time is later, or the same and it is not an event. Uno's w_ij is 1 / G(T_i-)^2.
- j had a competing event before T_i (Wolbers). Uno's w_ij is 1 / (G(T_i-) G(T_j-)).

G is the chance of not yet being censored. Harrell's w_ij is 1. Sampling weights multiply both. The sample's horizon is
tau, and its positives are the events up to then.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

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


class _Pairing(NamedTuple):
    pairs: Pairs
    powers: tuple[int, int]
    """The powers of 1 / G in the weight of the event, and in that of the other row."""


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
        is_unweighted = sample.weights is None and sample.counts is None
        weights = (
            np.broadcast_to(index_type(groups.length)(1), groups.length)
            if is_unweighted
            else 1.0 * sample.weight_power()
        )
        censoring = sample.censoring if self._is_uno else None

        def weighing(members: Array | None, power: int) -> Array:
            """The weights of some rows, or of all. Uno's are divided by a power of G."""
            if members is None:
                return weights
            if censoring is None:
                return np.asarray(weights * members)
            return groups.fill(
                lambda at: weights[at.rows] * members[at.rows] * censoring.inverse_survival(at.rows) ** power
            )

        def pairing(
            others: Array | None, powers: tuple[int, int], *, backwards: bool, last_at_a_tie: Array
        ) -> _Pairing:
            """The events up to tau, each with the `others` that follow it in time, or that precede it."""
            first, second = partial(weighing, sample.positive, powers[0]), partial(weighing, others, powers[1])
            return _Pairing(Pairs(sample, backwards, last_at_a_tie, first, second, is_traced), powers)

        is_event, everyone = follow_up.status == EVENT, None
        pairings = [pairing(everyone, powers=(2, 0), backwards=False, last_at_a_tie=~is_event)]
        if (competing := (follow_up.status == COMPETING) & follow_up.competing_are_controls).any():
            # Going backwards, the event comes last at a shared time, since that pair was counted above.
            pairings.append(pairing(competing, powers=(1, 1), backwards=True, last_at_a_tie=is_event))
        won, paired = np.sum([pairs.totals() for pairs, _ in pairings], axis=0)
        estimate = np.where(paired > 0, np.clip(np.round(won / paired, 14), 0, 1), np.nan)

        def contributions() -> Array:
            """For each row, (its pairs won - C * its pairs) / all pairs; and its part in estimating G.

            A weight with 1 / G^k moves k times as fast as one with 1 / G, so the latter part is the usual correction
            for estimated censoring weights (Blanche et al. 2013), applied to k times the former.
            """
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
