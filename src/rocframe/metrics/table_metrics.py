"""The measures of a test at given thresholds: sensitivity, predictive values, likelihood ratios and the like."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import itemgetter

import numpy as np

from rocframe.core import parallel
from rocframe.core.arrays import Array
from rocframe.core.sample import Sample
from rocframe.core.tally import Entries, Tallies
from rocframe.inference import links, rules
from rocframe.inference.estimate import Estimate
from rocframe.inference.exact import ClopperPearson
from rocframe.inference.limits import Derived, Limits, Pair, element
from rocframe.inference.measured import Measured
from rocframe.inference.statistic import Fit, Metric, Statistic
from rocframe.metrics.cell_covariance import CellCovariance
from rocframe.metrics.confusion import EVERYONE, FN, FP, NEGATIVES, POSITIVES, TN, TP, Confusion, Cuts, at_entries


@dataclass(frozen=True)
class Measure:
    """A function of the four cells."""

    formula: Callable[[Array, Array, Array, Array], Array]
    sense: int = 1
    bounds: tuple[float, float] = (0, 1)
    share: tuple[Array, Array] | None = None
    """The part and the whole of the one share of the table with which it rises, if there is one."""
    of_share: Callable[[Array], Array] = np.asarray
    is_free_of_prevalence: bool = False

    @property
    def link(self) -> links.Link:
        return links.LOG if self.bounds[1] == np.inf else links.logit_between(*self.bounds)


def _proportion(part: Array, whole: Array, sense: int = 1) -> Measure:
    in_part, in_whole = np.flatnonzero(part).tolist(), np.flatnonzero(whole).tolist()

    def formula(*cells: Array) -> Array:
        return np.asarray(sum(cells[each] for each in in_part) / sum(cells[each] for each in in_whole))

    return Measure(formula, sense, share=(part, whole), is_free_of_prevalence=whole is POSITIVES or whole is NEGATIVES)


def _ratio(formula: Callable[[Array, Array, Array, Array], Array], sense: int = 1) -> Measure:
    return Measure(formula, sense, (0, np.inf), is_free_of_prevalence=True)


MEASURES = {
    "sensitivity": _proportion(TP, POSITIVES),
    "specificity": _proportion(TN, NEGATIVES),
    "ppv": _proportion(TP, TP + FP),
    "npv": _proportion(TN, TN + FN),
    "accuracy": _proportion(TP + TN, EVERYONE),
    "f1": Measure(
        lambda tp, fp, fn, tn: 2 * tp / (2 * tp + fp + fn),
        share=(TP, EVERYONE - TN),
        of_share=lambda share: 2 * share / (1 + share),
    ),
    "mcc": Measure(
        lambda tp, fp, fn, tn: (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)),
        bounds=(-1, 1),
    ),
    "lr_positive": _ratio(lambda tp, fp, fn, tn: tp / (tp + fn) / (fp / (fp + tn))),
    "lr_negative": _ratio(lambda tp, fp, fn, tn: fn / (tp + fn) / (tn / (fp + tn)), sense=-1),
    "false_alarms_per_1000": Measure(
        lambda tp, fp, fn, tn: 1000 * fp / (tp + fp + fn + tn),
        -1,
        (0, 1000),
        (FP, EVERYONE),
        lambda share: 1000 * share,
    ),
    "selection_rate": _proportion(TP + FP, EVERYONE, sense=0),
    "fpr": _proportion(FP, NEGATIVES, sense=-1),
    "fnr": _proportion(FN, POSITIVES, sense=-1),
    "diagnostic_odds_ratio": _ratio(lambda tp, fp, fn, tn: tp * tn / (fp * fn)),
}
USUAL = tuple(MEASURES)[:10]
PROPORTIONS = tuple(name for name, each in MEASURES.items() if each.share and each.of_share is np.asarray)

_ANGLES = np.linspace(0, np.pi / 2, 9)


def measures_of(cells: Array, names: Sequence[str], prevalence: float | None) -> Array:
    tp, fp, fn, tn = cells
    if prevalence is None:
        positives = negatives = 1 / cells.sum(axis=0)
    else:
        positives, negatives = prevalence / (tp + fn), (1 - prevalence) / (fp + tn)
    shares = (tp * positives, fp * negatives, fn * positives, tn * negatives)
    measures = map(MEASURES.__getitem__, names)
    return np.array([each.formula(*(cells if each.is_free_of_prevalence else shares)) for each in measures])


class TableMeasures(Statistic):
    """Estimates by measure, threshold and group. Their details are the cells."""

    def __init__(
        self, names: Sequence[str], cuts: Cuts, prevalence: float | None, df: Array | None = None, exact: bool = False
    ) -> None:
        """`df` replaces the degrees of freedom of the groups' own clusters."""
        self.names, self.cuts, self.prevalence, self._df, self.exact = names, cuts, prevalence, df, exact
        self.fixes_classes = prevalence is not None
        self.link = links.stacked([MEASURES[name].link for name in names])

    def traces_rows(self, sample: Sample) -> bool:
        return False

    def suits_any_groups(self) -> bool:
        return self._df is None

    def values(self, cells: Array) -> Array:
        return measures_of(cells, self.names, self.prevalence)

    def gradient(self, cells: Array) -> Array:
        """How fast each measure changes with the weight in each cell."""
        step = 1e-20 * cells.sum(axis=0)  # a complex step gives the derivative without rounding
        return np.array([self.values(cells + 1j * step * cell).imag / step for cell in (TP, FP, FN, TN)])

    def fit(self, tallies: Tallies) -> Fit:
        table = Confusion.of(tallies, self.cuts)
        cells = table.cells
        return Fit(
            self.values(cells),
            lambda: partial(at_entries, self.gradient(cells), self.cuts),
            details=lambda: cells,
            workings=table,
        )

    def merge_keys(self, entries: Entries) -> Array:
        return self.cuts.bins(entries.scores)

    def cells(self, measured: Measured) -> CellCovariance:
        return CellCovariance.of(measured.fit.workings, measured.sample, self.cuts)

    def estimate(self, measured: Measured) -> Estimate:
        cells = self.cells(measured)
        df = cells.df if self._df is None else self._df
        return Estimate(self.limits(cells), np.full(measured.value.shape, np.nan), df)

    def limits(self, cells: CellCovariance, guarded: bool = False) -> Limits:
        """With `guarded`, proportions have a Poisson bound for one or two successes, as tests need."""
        values, of_measures = (
            self.values(cells.table.cells),
            [self._limits(cells, name, guarded) for name in self.names],
        )

        def at(z: Array) -> Pair:
            low, high = np.stack([each(z) for each in of_measures], axis=1)
            return np.minimum(low, values), np.maximum(high, values)

        return Derived(values, at)

    def share(self, name: str) -> tuple[Array, Array] | None:
        """The part and the whole of the table that decide a measure, if one share does."""
        measure = MEASURES[name]
        return measure.share if self.prevalence is None or measure.is_free_of_prevalence else None

    def _of_share(self, cells: CellCovariance, part: Array, whole: Array, guarded: bool) -> Limits:
        wilson = cells.limits(part, whole)
        return ClopperPearson(wilson.value, wilson.trials) if self.exact else wilson.guarded() if guarded else wilson

    def _limits(self, cells: CellCovariance, name: str, guarded: bool) -> Callable[[Array], Pair]:
        if (share := self.share(name)) is None:
            return self._propagated(cells, name)
        limits, measure = self._of_share(cells, *share, guarded), MEASURES[name].of_share

        def at(z: Array) -> Pair:
            low, high = limits.at(z)
            return measure(low), measure(high)

        return at

    def _propagated(self, cells: CellCovariance, name: str) -> Callable[[Array], Pair]:
        """Propagating imprecision (Newcombe, Commun Stat 2011), for what is monotone in sensitivity and specificity.

        The limits are the extremes over the ways of sharing the critical value between those two.
        """
        sensitivity, specificity = (
            self._of_share(cells, TP, POSITIVES, True).at,
            self._of_share(cells, TN, NEGATIVES, True).at,
        )
        spared_way = -1 if name == "selection_rate" else 1  # it alone rises with one and falls with the other
        prevalence = self.prevalence or cells.table.share(POSITIVES, EVERYONE)

        def measure(found: Array, spared: Array, prevalence: Array | float = prevalence) -> Array:
            others = 1 - prevalence
            return MEASURES[name].formula(
                prevalence * found, others * (1 - spared), prevalence * (1 - found), others * spared
            )

        def at(z: Array) -> tuple[Array, Array]:
            def extremes(some: slice) -> Array:
                angles = _ANGLES[some, None, None]
                found = np.concatenate(sensitivity(z * np.maximum(np.cos(angles), 1e-9)))
                spared = np.concatenate(specificity(z * np.maximum(np.sin(angles), 1e-9))[::spared_way])
                values = measure(found, spared)
                return np.array([np.fmin.reduce(values), np.fmax.reduce(values)])

            at_once = max(parallel.block() // max(cells.table.cells.size, 1), 1)
            lows, highs = zip(*map(extremes, parallel.blocks(len(_ANGLES), at_once)), strict=True)
            low, high = np.fmin.reduce(lows), np.fmax.reduce(highs)
            if name != "mcc" or self.prevalence is not None:
                return low, high
            # It alone of these also varies with the sample's own prevalence.
            found, spared = cells.table.share(TP, POSITIVES), cells.table.share(TN, NEGATIVES)
            centre = measure(found, spared)
            ends = [measure(found, spared, each) for each in cells.limits(POSITIVES, EVERYONE).at(z)]
            down, up = np.hypot(centre - low, centre - np.fmin(*ends)), np.hypot(high - centre, np.fmax(*ends) - centre)
            return np.maximum(centre - down, -1), np.minimum(centre + up, 1)

        return at


class TableMetric(Metric):
    """One measure of the table, at one threshold."""

    def __init__(self, measures: TableMeasures) -> None:
        self.measures, (self.name,) = measures, measures.names
        measure = MEASURES[self.name]
        self.sense, self.bounds, self.link = measure.sense, measure.bounds, measure.link
        self.fixes_classes = measures.fixes_classes

    def fit(self, tallies: Tallies) -> Fit:
        fit = self.measures.fit(tallies).mapped(itemgetter((0, 0)))
        one_side = np.isnan(fit.estimate) & tallies.has_both
        return replace(fit, remarks={**fit.remarks, "one_side_of_threshold": one_side})

    def merge_keys(self, entries: Entries) -> Array:
        return self.measures.merge_keys(entries)

    def estimate(self, measured: Measured) -> Estimate:
        cells = self.measures.cells(measured)
        limits, guarded = (element(self.measures.limits(cells, each), (0, 0)) for each in (False, True))
        trials, events = (each[0] for each in self.amount_of_data(cells))
        if self.measures.exact:
            return rules.estimate_of(measured, limits, trials, events)
        return rules.proportion(measured, limits, trials, guarded, events)

    def amount_of_data(self, cells: CellCovariance) -> Pair:
        """The trials of its own denominator, or else of the smaller class; and the events of the rarest kind."""
        share = self.measures.share(self.name)
        rates = [cells.limits(*each) for each in ([share] if share else [(TP, POSITIVES), (TN, NEGATIVES)])]
        events = [each.trials * np.minimum(each.value, 1 - each.value) for each in rates]
        return np.min([each.trials for each in rates], axis=0), np.min(events, axis=0)
