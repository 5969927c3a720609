"""The measures of a test at given thresholds: sensitivity, predictive values, likelihood ratios and the like."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import itemgetter

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.tally import Entries, Tallies, Tally
from rocframe.inference.influence import Spread
from rocframe.inference.metric import Limits, Metric
from rocframe.inference.statistic import Fit, Statistic
from rocframe.metrics.confusion import EVERYONE, FN, FP, NEGATIVES, POSITIVES, TN, TP, Confusion, Cuts, at_entries
from rocframe.metrics.net_benefit import NetBenefit
from rocframe.metrics.variation import Variation

FORMULAS: dict[str, Callable[[Array, Array, Array, Array], Array]] = {
    "sensitivity": lambda tp, fp, fn, tn: tp / (tp + fn),
    "specificity": lambda tp, fp, fn, tn: tn / (tn + fp),
    "ppv": lambda tp, fp, fn, tn: tp / (tp + fp),
    "npv": lambda tp, fp, fn, tn: tn / (tn + fn),
    "accuracy": lambda tp, fp, fn, tn: (tp + tn) / (tp + fp + fn + tn),
    "f1": lambda tp, fp, fn, tn: 2 * tp / (2 * tp + fp + fn),
    "mcc": lambda tp, fp, fn, tn: (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)),
    "lr_positive": lambda tp, fp, fn, tn: tp / (tp + fn) / (fp / (fp + tn)),
    "lr_negative": lambda tp, fp, fn, tn: fn / (tp + fn) / (tn / (fp + tn)),
    "false_alarms_per_1000": lambda tp, fp, fn, tn: 1000 * fp / (tp + fp + fn + tn),
}

_SHARES: dict[str, tuple[Array, Array, Callable[[Array], Array]]] = {
    "sensitivity": (TP, POSITIVES, lambda share: share),
    "specificity": (TN, NEGATIVES, lambda share: share),
    "ppv": (TP, TP + FP, lambda share: share),
    "npv": (TN, TN + FN, lambda share: share),
    "accuracy": (TP + TN, EVERYONE, lambda share: share),
    "f1": (TP, EVERYONE - TN, lambda share: 2 * share / (1 + share)),
    "false_alarms_per_1000": (FP, EVERYONE, lambda share: 1000 * share),
}
"""The measures that rise with one share of the table: its part, its whole, and the measure from it."""

_WITHIN_CLASS = ("sensitivity", "specificity")
_ANGLES = np.linspace(0, np.pi / 2, 9)


class TableMeasures(Statistic):
    """Estimates by measure, threshold and group."""

    def __init__(self, names: Sequence[str], cuts: Cuts, prevalence: float | None) -> None:
        self.names, self.cuts, self._prevalence = names, cuts, prevalence
        self.fixes_classes = prevalence is not None

    def values(self, cells: Array) -> Array:
        tp, fp, fn, tn = cells
        if self._prevalence is None:
            positives = negatives = 1 / cells.sum(axis=0)
        else:
            positives, negatives = self._prevalence / (tp + fn), (1 - self._prevalence) / (fp + tn)
        shares = (tp * positives, fp * negatives, fn * positives, tn * negatives)
        return np.array([FORMULAS[name](*(cells if name in _WITHIN_CLASS else shares)) for name in self.names])

    def fit(self, tallies: Tallies) -> Fit:
        cells = Confusion.of(tallies, self.cuts).cells

        def influence(tally: Tally) -> tuple[Array, Array]:
            step = 1e-20 * cells.sum(axis=0)  # a complex step gives the derivative without rounding
            gradient = np.array([self.values(cells + 1j * step * cell).imag / step for cell in (TP, FP, FN, TN)])
            return at_entries(gradient, self.cuts, tally)

        return Fit(self.values(cells), lambda: influence)

    def merge_keys(self, entries: Entries) -> Array:
        return self.cuts.bins(entries.scores)

    def limits(self, variation: Variation, name: str) -> Limits:
        if name not in _SHARES or (self._prevalence is not None and name not in _WITHIN_CLASS):
            return self._propagated(variation, name)
        part, whole, measure = _SHARES[name]
        of_share = variation.limits(part, whole)

        def at(z: Array) -> tuple[Array, Array]:
            low, high = of_share(z)
            return measure(low), measure(high)

        return at

    def _propagated(self, variation: Variation, name: str) -> Limits:
        """Propagating imprecision (Newcombe, Commun Stat 2011), for what is monotone in sensitivity and specificity.

        The limits are the extremes over the ways of sharing the critical value between those two.
        """
        sensitivity, specificity = (
            variation.limits(TP, POSITIVES, guarded=True),
            variation.limits(TN, NEGATIVES, guarded=True),
        )
        prevalence = self._prevalence or variation.table.share(POSITIVES, EVERYONE)

        def measure(found: Array, spared: Array, prevalence: Array | float = prevalence) -> Array:
            others = 1 - prevalence
            return FORMULAS[name](prevalence * found, others * (1 - spared), prevalence * (1 - found), others * spared)

        def at(z: Array) -> tuple[Array, Array]:
            values = [
                measure(found, spared)
                for angle in _ANGLES
                for found, spared in zip(
                    sensitivity(z * max(np.cos(angle), 1e-9)), specificity(z * max(np.sin(angle), 1e-9)), strict=True
                )
            ]
            low, high = np.fmin.reduce(values), np.fmax.reduce(values)
            if name != "mcc" or self._prevalence is not None:
                return low, high
            # It alone of these also varies with the sample's own prevalence.
            found, spared = variation.table.share(TP, POSITIVES), variation.table.share(TN, NEGATIVES)
            centre = measure(found, spared)
            ends = [measure(found, spared, each) for each in variation.limits(POSITIVES, EVERYONE)(z)]
            down, up = np.hypot(centre - low, centre - np.fmin(*ends)), np.hypot(high - centre, np.fmax(*ends) - centre)
            return np.maximum(centre - down, -1), np.minimum(centre + up, 1)

        return at


class _AtThreshold(Metric):
    """A statistic of the table at one threshold, as a metric."""

    def __init__(self, statistic: TableMeasures | NetBenefit, index: tuple[int, ...]) -> None:
        self._statistic, self._index = statistic, index

    def fit(self, tallies: Tallies) -> Fit:
        fit = self._statistic.fit(tallies).mapped(itemgetter(self._index))
        nobody = np.isnan(fit.estimate) & tallies.has_both
        return replace(fit, remarks=fit.remarks or {"everyone is on one side of the threshold": nobody})

    def merge_keys(self, entries: Entries) -> Array:
        return self._statistic.merge_keys(entries)


def _only(limits: Limits) -> Limits:
    def at(z: Array) -> tuple[Array, Array]:
        low, high = limits(z)
        return low[0], high[0]

    return at


class Proportion(_AtThreshold):
    """Sensitivity, specificity or a predictive value."""

    bounds = (0, 1)
    link = "logit"

    def __init__(self, name: str, cut: Cuts) -> None:
        self._name, self._measures = name, TableMeasures([name], cut, None)
        super().__init__(self._measures, (0, 0))

    def limits(self, tallies: Tallies, fit: Fit, spread: Spread) -> Limits:
        cut = self._measures.cuts
        return _only(self._measures.limits(Variation.of(Confusion.of(tallies, cut), tallies, cut), self._name))

    def trials(self, spread: Spread) -> Array:
        return np.asarray(spread.sizes[int(self._name in ("specificity", "npv"))])


class NetBenefitAt(_AtThreshold):
    def __init__(self, cut: Cuts, risk: float) -> None:
        self._benefit = NetBenefit(cut, np.array([risk]), np.zeros(1), np.zeros(1, bool), None)
        super().__init__(self._benefit, (0,))

    def limits(self, tallies: Tallies, fit: Fit, spread: Spread) -> Limits:
        return _only(self._benefit.limits(self._benefit.tables(tallies)[1]()))
