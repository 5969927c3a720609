"""The measures of a test at given thresholds: sensitivity, predictive values, likelihood ratios and the like."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import itemgetter

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.sample import Sample
from rocframe.core.tally import Entries, Tallies, Tally
from rocframe.inference import links, rules
from rocframe.inference.estimate import Estimate
from rocframe.inference.limits import Derived, Pair, Wilson
from rocframe.inference.measured import Measured
from rocframe.inference.statistic import Fit, Metric, Statistic
from rocframe.metrics.cell_covariance import CellCovariance
from rocframe.metrics.confusion import EVERYONE, FN, FP, NEGATIVES, POSITIVES, TN, TP, Confusion, Cuts, at_entries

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
    """Estimates by measure, threshold and group. Their details are the cells."""

    def __init__(self, names: Sequence[str], cuts: Cuts, prevalence: float | None, df: Array | None = None) -> None:
        """`df` replaces the degrees of freedom of the groups' own clusters."""
        self.names, self.cuts, self._prevalence, self._df = names, cuts, prevalence, df
        self.fixes_classes = prevalence is not None

    def traces_rows(self, sample: Sample) -> bool:
        return False

    def values(self, cells: Array) -> Array:
        tp, fp, fn, tn = cells
        if self._prevalence is None:
            positives = negatives = 1 / cells.sum(axis=0)
        else:
            positives, negatives = self._prevalence / (tp + fn), (1 - self._prevalence) / (fp + tn)
        shares = (tp * positives, fp * negatives, fn * positives, tn * negatives)
        return np.array([FORMULAS[name](*(cells if name in _WITHIN_CLASS else shares)) for name in self.names])

    def fit(self, tallies: Tallies) -> Fit:
        table = Confusion.of(tallies, self.cuts)
        cells = table.cells

        def influence(tally: Tally) -> tuple[Array, Array]:
            step = 1e-20 * cells.sum(axis=0)  # a complex step gives the derivative without rounding
            gradient = np.array([self.values(cells + 1j * step * cell).imag / step for cell in (TP, FP, FN, TN)])
            return at_entries(gradient, self.cuts, tally)

        return Fit(self.values(cells), lambda: influence, details=lambda: cells, workings=table)

    def merge_keys(self, entries: Entries) -> Array:
        return self.cuts.bins(entries.scores)

    def estimate(self, measured: Measured) -> Estimate:
        cells, values = CellCovariance.of(measured.fit.workings, measured.sample, self.cuts), measured.value
        of_measures = [self._limits(cells, name) for name in self.names]

        def at(z: Array) -> Pair:
            low, high = np.stack([each(z) for each in of_measures], axis=1)
            return np.minimum(low, values), np.maximum(high, values)

        return Estimate(Derived(values, at), np.full(values.shape, np.nan), cells.df if self._df is None else self._df)

    def _limits(self, cells: CellCovariance, name: str) -> Callable[[Array], Pair]:
        if name not in _SHARES or (self._prevalence is not None and name not in _WITHIN_CLASS):
            return self._propagated(cells, name)
        part, whole, measure = _SHARES[name]
        wilson = cells.limits(part, whole)

        def at(z: Array) -> Pair:
            low, high = wilson.at(z)
            return measure(low), measure(high)

        return at

    def _propagated(self, cells: CellCovariance, name: str) -> Callable[[Array], Pair]:
        """Propagating imprecision (Newcombe, Commun Stat 2011), for what is monotone in sensitivity and specificity.

        The limits are the extremes over the ways of sharing the critical value between those two.
        """
        sensitivity, specificity = cells.limits(TP, POSITIVES).guarded().at, cells.limits(TN, NEGATIVES).guarded().at
        prevalence = self._prevalence or cells.table.share(POSITIVES, EVERYONE)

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
            found, spared = cells.table.share(TP, POSITIVES), cells.table.share(TN, NEGATIVES)
            centre = measure(found, spared)
            ends = [measure(found, spared, each) for each in cells.limits(POSITIVES, EVERYONE).at(z)]
            down, up = np.hypot(centre - low, centre - np.fmin(*ends)), np.hypot(high - centre, np.fmax(*ends) - centre)
            return np.maximum(centre - down, -1), np.minimum(centre + up, 1)

        return at


class Proportion(Metric):
    """Sensitivity, specificity or a predictive value, at one threshold."""

    bounds = (0, 1)
    link = links.LOGIT

    def __init__(self, name: str, cut: Cuts) -> None:
        self._name, self._measures = name, TableMeasures([name], cut, None)

    def fit(self, tallies: Tallies) -> Fit:
        fit = self._measures.fit(tallies).mapped(itemgetter((0, 0)))
        return replace(fit, remarks={"one_side_of_threshold": np.isnan(fit.estimate) & tallies.has_both})

    def merge_keys(self, entries: Entries) -> Array:
        return self._measures.merge_keys(entries)

    def estimate(self, measured: Measured) -> Estimate:
        """Wilson's limits, on the proportion's own denominator."""
        cells = CellCovariance.of(measured.fit.workings, measured.sample, self._measures.cuts)
        found = cells.limits(*_SHARES[self._name][:2])
        wilson = Wilson(found.value[0], found.trials[0])
        return rules.proportion(measured, wilson, wilson.trials, wilson.guarded())
