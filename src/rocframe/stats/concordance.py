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
        inverse = sample.censoring.inverse_survival if self.is_uno and sample.censoring else 1
        is_event = follow_up.status == EVENT
        # An event is paired with all who outlast it, and with those whom a competing event has put out of danger.
        kinds = [_Pairs(sample, follow_up.time, ~is_event, mass * sample.positive * inverse**2, mass, with_shares)]
        out_of_danger = (follow_up.status == COMPETING) & follow_up.competing_are_controls
        if out_of_danger.any():
            first, second = (mass * rows * inverse for rows in (sample.positive, out_of_danger))
            kinds.append(_Pairs(sample, -follow_up.time, is_event, first, second, with_shares))
        won, paired = groups.sum(sum((each.as_second for each in kinds), np.zeros((2, 1))))
        estimate = np.where(paired > 0, np.clip(np.round(won / paired, 14), 0, 1), np.nan)

        def shares() -> Array:
            if not with_shares:
                found = self.of(sample, with_shares=True).shares
                assert found is not None
                return found()
            centre, scale = groups.spread(estimate), groups.spread(1 / paired) / sample.mass(0)
            first, second = (
                [(part[0] - centre * part[1]) * scale for part in parts]
                for parts in zip(*((each.as_first, each.as_second) for each in kinds), strict=True)
            )
            own: Array = np.sum(first + second, axis=0)
            return (
                own + sample.through_censoring(np.sum(first + first[:1] + second[1:], axis=0)) if self.is_uno else own
            )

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
        by_score, _ = ordering.argsort(sample.score, groups)
        rising = by_score[groups.spread(groups.starts + groups.ends - 1) - np.arange(groups.length)]
        # Rows that share a moment are in rising order of score, so none counts as having outscored a later one.
        step, ordered_time = ordering.argsort(-time[rising], groups)
        moments, _ = groups.runs(ordered_time)
        order = rising[step]
        inner, marks = ordering.argsort((~comes_later[order]).view(np.uint8), moments)
        order = order[inner]
        moments, _ = groups.runs(ordered_time, marks)
        scores, first, second = sample.score[order], first[order], second[order]
        # Ranks rise with group and score, and among ties with position, so only strict wins are inversions.
        negated = np.subtract(0, scores) if scores.dtype.kind == "f" else ~scores
        by_rank, ranked = ordering.argsort(negated, groups)
        ranks = np.empty(groups.length, np.int64)
        ranks[by_rank] = np.arange(groups.length)
        outscored_by, outscores = inversions(ranks, first, second if both_ways else None)
        ties, _ = groups.runs(ranked)
        tied_moments, _ = groups.runs(ranked, moments.owners()[by_rank])

        def totals(own: Array, other: Array, strict: Array, is_first: bool) -> Array:
            tied = _apart(other[by_rank], ties, tied_moments, is_first)
            result = np.empty((2, groups.length))
            result[0, order], result[1, order] = (
                (strict + tied / 2)[ranks] * own,
                _apart(other, groups, moments, is_first) * own,
            )
            return result

        self.as_second = totals(second, first, outscored_by, is_first=False)
        self.as_first = self.as_second if outscores is None else totals(first, second, outscores, is_first=True)


def _apart(weights: Array, groups: Segments, moments: Segments, later: bool) -> Array:
    """For each row, the weight in its group at earlier moments, or at later ones."""
    sums, of_groups = moments.sum(weights.astype(float)), groups.select(moments.starts)
    running = of_groups.running(sums)
    return moments.spread(of_groups.spread(of_groups.last(running)) - running if later else running - sums)
