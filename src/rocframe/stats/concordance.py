"""Harrell's (1982) and Uno's (2011) concordance: of the pairs whose order of events is known, the share that the
score has right. With competing risks it is that of Wolbers et al. (2014).

The sample's horizon is tau, and its positives are the events up to then.
"""

from dataclasses import dataclass

import numpy as np

from rocframe.stats import influence, ordering
from rocframe.stats.arrays import Array
from rocframe.stats.censoring import COMPETING, EVENT
from rocframe.stats.influence import Spread
from rocframe.stats.inversions import inversions
from rocframe.stats.ranking import Ranking
from rocframe.stats.sample import Sample
from rocframe.stats.segments import Segments
from rocframe.stats.statistic import Fit, Statistic
from rocframe.stats.tally import Tallies


@dataclass(frozen=True)
class Concordance(Statistic):
    is_uno: bool

    def fit(self, tallies: Tallies) -> Fit:
        assert isinstance(tallies, Ranking)
        return self.of(tallies.sample, with_shares=False)

    def of(self, sample: Sample, with_shares: bool) -> Fit:
        follow_up, groups = sample.follow_up, sample.groups
        assert follow_up is not None
        mass = (
            np.ones(groups.length, np.int32)
            if sample.weights is None and sample.counts is None
            else sample.mass() * 1.0
        )
        inverse = sample.censoring.inverse_survival() if self.is_uno and sample.censoring else 1
        is_event = follow_up.status == EVENT
        # An event is paired with all who outlast it, and with those whom a competing event has put out of danger.
        kinds = [_Pairs(sample, follow_up.time, ~is_event, mass * sample.positive * inverse**2, mass, with_shares)]
        out_of_danger = (follow_up.status == COMPETING) & follow_up.competing_are_controls
        if out_of_danger.any():
            first, second = (mass * rows * inverse for rows in (sample.positive, out_of_danger))
            kinds.append(_Pairs(sample, -follow_up.time, is_event, first, second, with_shares))
        won, paired = np.sum([groups.sum(each.as_second) for each in kinds], axis=0)
        estimate = np.where(paired > 0, np.clip(np.round(won / paired, 14), 0, 1), np.nan)

        def shares() -> Array:
            if not with_shares:
                found = self.of(sample, with_shares=True).shares
                assert found is not None
                return found()
            centre, scale = groups.spread(estimate), groups.spread(1 / paired) / sample.mass(0)
            own, through_weights = np.zeros((2, groups.length))
            # Uno's weight is 1 / G squared at the event; with an earlier competing event, once at each.
            for pairs, powers in zip(kinds, ((2, 0), (1, 1)), strict=False):
                for (won, paired_with), power in zip((pairs.as_first, pairs.as_second), powers, strict=True):
                    share = (won - centre * paired_with) * scale
                    own += share
                    if self.is_uno:
                        through_weights += power * share
            return np.asarray(own + sample.through_censoring(through_weights) if self.is_uno else own)

        return Fit(
            estimate,
            None,
            shares,
            {"no event has anyone to be compared with": (paired == 0) & (groups.count(sample.positive) > 0)},
        )


def spread_of(sample: Sample, shares: Array) -> Spread:
    """The infinitesimal jackknife, by cluster if there are any. Events stand for the smaller class."""
    groups, rows = sample.groups, np.array([sample.positive, np.ones(sample.groups.length)])
    sizes = influence.kish(groups.sum(rows * sample.mass()), groups.sum(rows * sample.mass(2)))
    variance = groups.sum(sample.repeated(shares**2))
    variance[variance < 1e-28] = 0
    return influence.overall_spread(sample, shares, variance, sizes, rows)


class _Pairs:
    """Pairs of a `first` and a `second` that comes later, weighted by the product of the two weights.

    At one time, rows marked `comes_later` follow the others, and rows with the same mark are not a pair.
    `as_first` and `as_second` give each row the weight of its pairs that the first wins, and of them all.
    """

    def __init__(
        self, sample: Sample, time: Array, comes_later: Array, first: Array, second: Array, both_ways: bool
    ) -> None:
        groups = sample.groups
        order, moments = _in_time_order(sample, time, comes_later)
        first, second = first[order], second[order]
        # Ranks rise with group and score, and among ties with position, so only strict wins are inversions.
        by_rank, ranked = ordering.argsort(ordering.reversed_scores(sample.score[order]), groups)
        ranks: Array = np.empty(groups.length, np.int32 if groups.length < 2**31 else np.int64)
        ranks[by_rank] = np.arange(groups.length, dtype=ranks.dtype)
        outscored_by, outscores = inversions(ranks, first, second if both_ways else None)
        is_new = groups.changes(ranked)
        tied = np.flatnonzero(~(is_new[:-1] & is_new[1:]))
        ties = groups.select(tied).runs(ranked[tied])[0]
        tied = by_rank[tied]
        tied_moments = ties.runs(moments[0].owners()[tied] if len(tied) else tied)
        del by_rank, ranked

        def totals(own: Array, other: Array, strict: Array, is_first: bool) -> Array:
            result, won = np.empty((2, groups.length)), strict.take(ranks).astype(float)
            won[tied] += _apart(other[tied], *tied_moments, is_first) / 2
            result[0, order] = np.multiply(won, own, out=won)
            result[1, order] = _apart(other, *moments, is_first) * own
            return result

        self.as_second = totals(second, first, outscored_by, is_first=False)
        self.as_first = self.as_second if outscores is None else totals(first, second, outscores, is_first=True)


def _in_time_order(sample: Sample, time: Array, comes_later: Array) -> tuple[Array, tuple[Segments, Segments]]:
    """The order; and the rows of each moment with the moments of each group.

    Rows that share a moment are in rising order of score, so that none counts as having outscored a later one.
    """
    order, ordered_time = ordering.argsort(-time, sample.groups)
    moments = sample.groups.runs(ordered_time)
    if len(moments[0]) < len(order):
        inner, marks = ordering.argsort((~comes_later[order]).view(np.uint8), moments[0])
        order, moments = order[inner], sample.groups.runs(ordered_time, marks)
        order = order[ordering.argsort(ordering.reversed_scores(sample.score[order]), moments[0])[0]]
    return order, moments


def _apart(weights: Array, moments: Segments, groups: Segments, later: bool) -> Array:
    """For each row, the weight in its group at earlier moments, or at later ones."""
    are_rows = len(moments) == moments.length
    sums = weights if are_rows else moments.sum(weights)
    running = groups.running(sums)
    apart: Array = groups.spread(groups.last(running)) - running if later else running - sums
    return apart if are_rows else moments.spread(apart)
