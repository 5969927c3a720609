"""AUCs for several classes, as averages of binary ones (Hand and Till, Machine Learning 2001)."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from typing import Literal, TypeAlias

import numpy as np

from rocframe.core import arranging, ordering, parallel
from rocframe.core.arrays import Array
from rocframe.core.ranking import Ranking
from rocframe.core.sample import Sample
from rocframe.core.segments import Segments
from rocframe.inference import influence
from rocframe.inference.bootstrap import Replicates
from rocframe.inference.influence import Spread
from rocframe.inference.units import Units
from rocframe.metrics import curve
from rocframe.metrics.auc import Auc

Average: TypeAlias = Literal["macro", "weighted", "micro", "ovo"]


@dataclass(frozen=True)
class Classes:
    """Rows with a class each, and a score for each class. The sample's own score and outcome are unused."""

    sample: Sample
    codes: Array
    scores: Sequence[Array]

    def against_rest(self, code: int) -> Sample:
        return replace(self.sample, score=self.scores[code], positive=self.codes == code)

    def stacked(self) -> Sample:
        """Each row once for each class: positive for its own."""
        count, sample = len(self.scores), self.sample
        weights, counts = (None if each is None else np.repeat(each, count) for each in (sample.weights, sample.counts))
        positive = (self.codes[:, None] == np.arange(count)).ravel()
        return Sample(
            np.stack(self.scores, axis=1).ravel(), positive, Segments(sample.groups.offsets * count), weights, counts
        )

    def sums(self, values: Array | None) -> Array:
        """By class and group. None counts the rows."""
        groups, count = self.sample.groups, len(self.scores)
        cells = self.codes if len(groups) == 1 else groups.owners() * count + self.codes
        return np.bincount(cells, values, len(groups) * count).reshape(len(groups), count).T.astype(float)

    def weights(self) -> Array:
        return self.sums(None if self.sample.is_plain else self.sample.weight_power())

    def average(self, average: Average, with_shares: bool) -> tuple[Array, Array]:
        """The estimate, and each row's share in its error. A class that a group lacks is left out."""
        groups, weights = self.sample.groups, self.weights()
        total, shares = np.zeros(len(groups)), np.zeros(groups.length if with_shares else 0)
        of_classes = []
        for sample, rows, weight in self._binary(average, weights):
            ranking = Ranking(sample, trace=with_shares, merge=True)
            fit = Auc().fit(ranking)
            of_classes.append(fit.estimate)
            total += np.where(weight > 0, weight * fit.estimate, 0)
            if with_shares:
                own = influence.row_shares(ranking, fit)
                own *= sample.groups.broadcast(weight)
                own[np.isnan(own)] = 0
                shares[rows] += np.einsum("rc->r", own.reshape(-1, len(self.scores))) if average == "micro" else own
                del own
            del ranking, sample
        defined = np.count_nonzero(weights, axis=0) > 1
        estimate = np.where(defined, np.where(total > 1 - 1e-14, 1, total), np.nan)
        if with_shares and average == "weighted":  # the classes' shares of the rows are estimates too
            excess = (np.array(of_classes) - estimate) / weights.sum(axis=0)
            own = np.nan_to_num(excess)[self.codes, groups.owners()]
            shares += own if self.sample.weights is None else own * self.sample.weights
        return estimate, shares

    def _binary(self, average: Average, weights: Array) -> Iterator[tuple[Sample, slice | Array, Array]]:
        """The binary problems of an average: each one's sample, the rows that it has, and its weight."""
        present = weights > 0
        count = present.sum(axis=0)
        if average == "micro":
            yield self.stacked(), slice(None), np.ones(len(count))
        elif average == "ovo":
            members = [np.flatnonzero(self.codes == code) for code in range(len(self.scores))]
            for own, other in permutations(range(len(self.scores)), 2):
                rows = np.sort(np.concatenate([members[own], members[other]]))
                sample = replace(self.sample, score=self.scores[own], positive=self.codes, clusters=None)
                sample = sample.take(rows, sample.groups.select(rows))
                weight = (present[own] & present[other]) / (count * (count - 1))
                yield replace(sample, positive=sample.positive == own), rows, weight
        else:
            for code, weight in enumerate(present / count if average == "macro" else weights / weights.sum(axis=0)):
                yield self.against_rest(code), slice(None), weight

    def spread(self, average: Average, shares: Array) -> Spread:
        """As for one AUC. Both its classes get the size of a class that would give an average as uncertain."""
        sample, weights = self.sample, self.weights()
        sizes = influence.kish(weights, weights if sample.weights is None else self.sums(sample.weight_power(2)))
        by_class = self.sums(sample.repeated(shares**2))
        if average in ("macro", "ovo"):
            variance = np.where(weights > 0, by_class * influence.bessel(sizes), 0).sum(axis=0)
            size = np.count_nonzero(weights, axis=0) ** 2 / np.nansum(1 / sizes, axis=0) / 2
        else:
            rows = influence.kish(weights.sum(axis=0), sample.groups.sum(sample.weight_power(2)))
            variance, size = (
                by_class.sum(axis=0) * influence.bessel(rows),
                rows * (1 - weights.max(axis=0) / weights.sum(axis=0)),
            )
        variance[variance * size < 1e-26] = 0
        return influence.overall_spread(sample, shares, variance, np.array([size, size]), lambda rows: np.ones((2, 1)))

    def replicates(self, average: Average, group: slice) -> Replicates:
        rows = self.sample.groups.span(group)
        own = Classes(self.sample[group], self.codes[rows], [score[rows] for score in self.scores])
        fixes_classes = average in ("macro", "ovo")
        units = Units(own.sample, [*own.scores, own.codes], own.codes if fixes_classes else None)

        def estimates(drawn: list[Array]) -> Array:
            sample, rows = units.redrawn(drawn)
            return Classes(sample, own.codes[rows], [score[rows] for score in own.scores]).average(average, False)[0]

        draws = units.draws.with_replicate_size(len(units.rows) * len(self.scores))
        return Replicates(draws, estimates, lambda: units.totals(own.average(average, True)[1]))

    def macro_curve(self) -> tuple[Array, Array, Segments]:
        """The mean of the classes' curves at each false positive rate, whose area is the macro AUC.

        Each class's curve is a sum of jumps and changes of slope, so the mean is their running sum.
        """
        present = self.weights() > 0
        shares = np.where(present.sum(axis=0) > 1, present / present.sum(axis=0), 0)

        def bends(code: int) -> Array:
            points = curve.points(Ranking(self.against_rest(code), merge=True), None, corners=True)
            x, y, owners = points.rate(points.fp), points.rate(points.tp), points.groups.owners()
            steps = np.flatnonzero((owners[1:] == owners[:-1]) & (shares[code, owners[1:]] > 0) & (y[1:] > y[:-1]))
            owners, start, end = owners[steps], x[steps], x[steps + 1]
            rise, sloping = (y[steps + 1] - y[steps]) * shares[code, owners], end > start + 1e-13
            slope, nothing = np.where(sloping, rise / (end - start), 0), np.zeros(len(steps))
            ends = np.array([owners, end, nothing, -slope])[:, sloping]
            return np.hstack([[owners, start, rise * ~sloping, slope], ends])

        count = len(self.sample.groups)
        edges = [np.array([np.arange(count), np.full(count, x), *np.zeros((2, count))]) for x in (0, 1)]
        table = np.hstack(edges + parallel.each(bends, range(len(self.scores))))
        by_group, groups = arranging.regroup(table[0].astype(np.min_scalar_type(count)), count)
        order, negated = ordering.argsort(-table[1, by_group], groups)
        places, groups = groups.runs(np.cumsum(np.diff(negated, prepend=0) < -1e-13))  # equal but for rounding
        x, (jumps, changes) = np.abs(negated[places.starts]), places.sum(table[2:].take(by_group[order], axis=1))
        climbed = np.maximum(groups.earlier(changes), 0) * np.maximum(np.diff(x, prepend=0), 0)
        top = groups.running(climbed + jumps)
        top, bottom = (each / groups.broadcast(groups.last(top)) for each in (top, top - jumps))
        keep = np.flatnonzero(np.column_stack([jumps > 0, np.ones(len(x), bool)]))
        tpr = np.column_stack([np.where(x > 0, bottom, 0 * bottom), top]).ravel()
        return np.repeat(x, 2)[keep], tpr[keep], Segments(2 * groups.offsets).select(keep)
