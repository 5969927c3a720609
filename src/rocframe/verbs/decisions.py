"""Whether using a model does good: decision curves."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rocframe.errors import RocError, listed
from rocframe.frames.cohort import Model
from rocframe.frames.result import ResultColumn, Rows, take
from rocframe.options import (
    Ci,
    Column,
    Columns,
    Data,
    Directions,
    Inference,
    Labels,
    Missing,
    as_list,
    check_fraction,
    check_not_negative,
    check_table_size,
    for_each_score,
    is_number,
    refuse,
)
from rocframe.stats.arrays import Array
from rocframe.stats.confusion import FN, FP, TP, Confusion, Variation
from rocframe.stats.net_benefit import NetBenefit
from rocframe.stats.ranking import Ranking
from rocframe.stats.segments import Segments
from rocframe.stats.text import Text
from rocframe.verbs import notes
from rocframe.verbs.driver import FrameT, Job, Verbs

_ROUNDING = 1e-13
"""A net benefit this small is a tie."""


class DecisionVerbs(Verbs[FrameT]):
    def dca(
        self,
        truth: Column,
        score: Columns,
        *,
        thresholds: float | Iterable[float] | None = None,
        prevalence: float | None = None,
        harm: float | Mapping[Any, float] = 0,
        by: Columns = None,
        positive: Labels = None,
        negative: Labels = None,
        direction: Directions = "higher",
        weights: Column = None,
        counts: Column = None,
        cluster: Column = None,
        missing: Missing = "warn",
        ci: Ci = "auto",
        level: float = 0.95,
        n_boot: int = 2000,
        seed: int = 0,
        progress: bool | None = None,
    ) -> FrameT:
        """The decision curve: the net benefit of treating those with `risk >= threshold`.

        Net benefit is `tp_rate - fp_rate * threshold / (1 - threshold) - harm`. The scores must be
        probabilities. All models are judged on the rows that are complete for all of them.

        Args:
            thresholds: Risks from 0 up to but not including 1. By default 0.01, 0.02, ..., 0.99.
            prevalence: The outcome's frequency in the population, for case-control data.
            harm: The cost of the test itself, in true positives per person; or a mapping from score
                column to its harm.

        The other arguments are described under `rocframe.Roc`.

        Returns:
            For each group, the models and then the strategies `"all"` and `"none"` (null `model`), by
            rising threshold: `strategy, threshold, net_benefit, ci_low, ci_high`,
            `standardized_net_benefit` (divided by the prevalence), `interventions_avoided` (net, per
            person, against treating all), `tp_rate, fp_rate`.

        Examples:
            >>> df = pl.DataFrame({"y": [1, 1, 0, 0], "p": [0.9, 0.6, 0.5, 0.1]})
            >>> df.roc.dca("y", "p", thresholds=0.5).select("strategy", "net_benefit").rows()
            [('model', 0.25), ('all', 0.0), ('none', 0.0)]
        """
        data = Data(truth, score, by, positive, negative, direction, weights, counts, cluster, missing)
        plan = _Plan(_risks(thresholds), prevalence, harm, Inference(ci, level, n_boot, seed))
        return self._run("dca", data, progress, plan.curves)

    def dca_range(
        self,
        truth: Column,
        score: Columns,
        *,
        thresholds: float | Iterable[float] | None = None,
        prevalence: float | None = None,
        harm: float | Mapping[Any, float] = 0,
        by: Columns = None,
        positive: Labels = None,
        negative: Labels = None,
        direction: Directions = "higher",
        weights: Column = None,
        counts: Column = None,
        cluster: Column = None,
        missing: Missing = "warn",
        ci: Ci = "auto",
        level: float = 0.95,
        n_boot: int = 2000,
        seed: int = 0,
        progress: bool | None = None,
    ) -> FrameT:
        """The runs of thresholds at which a model strictly beats both treating all and treating none.

        Pure noise has such a run in most samples, so claim only those that are `supported`: at some
        threshold in the run, the lower limits against both alternatives exceed 0. The arguments are
        those of `dca`.

        Returns:
            A row for each run, so none for a model that never wins: `threshold_low, threshold_high,
            supported`, then `n_pos, n_neg, n_missing, note`.

        Examples:
            >>> df = pl.DataFrame({"y": [1, 1, 0, 0], "p": [0.9, 0.6, 0.5, 0.1]})
            >>> df.roc.dca_range("y", "p").select("threshold_low", "threshold_high", "supported").rows()
            [(0.11, 0.9, False)]
        """
        data = Data(truth, score, by, positive, negative, direction, weights, counts, cluster, missing)
        plan = _Plan(_risks(thresholds), prevalence, harm, Inference(ci, level, n_boot, seed))
        return self._run("dca_range", data, progress, plan.ranges)


def _risks(thresholds: float | Iterable[float] | None) -> Array:
    if thresholds is None:
        return np.arange(1, 100) / 100
    given = as_list(thresholds)
    wrong = [each for each in given if not (is_number(each) and 0 <= each < 1)]
    if wrong or not given:
        raise RocError(
            f"thresholds= takes risks from 0 up to but not including 1, but got {listed(wrong) or 'none'}. "
            "Leave out 1, where the odds are infinite, and divide percentages by 100."
        )
    # np.arange(0.05, 1, 0.05) holds 0.35000000000000003, which a risk of 0.35 is meant to meet.
    return np.unique([float(f"{each:.15g}") for each in given])


@dataclass(frozen=True)
class _Benefits:
    """Two net benefits for each threshold and group, stacked on the first axis."""

    estimate: Array
    low: Array | None
    high: Array | None
    rates: Array
    """The population's shares of true positives, false positives and false negatives."""
    remarks: notes.Remarks


@dataclass(frozen=True)
class _Plan:
    risks: Array
    prevalence: float | None
    harm: float | Mapping[Any, float]
    inference: Inference

    def __post_init__(self) -> None:
        refuse(self.inference.ci == "delong", "delong", "net benefit")
        if self.prevalence is not None:
            check_fraction("prevalence", self.prevalence)
        for harm in self.harm.values() if isinstance(self.harm, Mapping) else [self.harm]:
            check_not_negative("harm", harm)

    def curves(self, job: Job) -> list[Rows]:
        parts = []
        for model, harm in zip(job.models(on_shared_rows=True), self._harms(job), strict=True):
            both = self._benefits(job, model, [*self.risks, *np.zeros_like(self.risks)], [harm, 0], False)
            job.remark(both.remarks)
            parts.append(self._strategy(model.score.name, both, 0))
        if self.prevalence is not None and both.low is not None and both.high is not None:
            both.low[1] = both.high[1] = both.estimate[1]  # treating all then involves no estimate
        everyone = self._strategy(None, both, 1)
        nothing = np.where(np.isnan(both.estimate), np.nan, 0)
        nobody = _Benefits(
            np.array([nothing[0], both.estimate[1]]),
            None if both.low is None else nothing,
            None if both.high is None else nothing,
            np.array([nothing, nothing, both.rates[0] + both.rates[2]]),
            {},
        )
        return [*parts, everyone, self._strategy(None, nobody, 0)]

    def ranges(self, job: Job) -> list[Rows]:
        parts = []
        for model, harm in zip(job.models(on_shared_rows=True), self._harms(job), strict=True):
            both = self._benefits(job, model, [*self.risks, *self.risks], [harm, harm], True)
            wins, undefined = (both.estimate > _ROUNDING).all(axis=0).T, np.isnan(both.estimate[0, 0])
            runs, groups = self._grid(len(undefined)).runs(wins.ravel())
            kept = np.flatnonzero(wins.ravel()[runs.starts] | groups.spread(undefined))
            groups = groups.select(kept)
            owners = groups.owners()
            columns: dict[str, ResultColumn] = {
                name: np.where(undefined[owners], np.nan, self.risks[places[kept] % len(self.risks)])
                for name, places in (("threshold_low", runs.starts), ("threshold_high", runs.ends - 1))
            }
            if both.low is not None:
                is_sure = (both.low > _ROUNDING).all(axis=0).T.ravel()
                columns["supported"] = runs.count(is_sure)[kept] > 0
            closing = notes.closing_columns(model, both.remarks)
            columns |= {name: take(column, owners) for name, column in closing.items()}
            parts.append(Rows(model.score.name, columns, groups))
        return parts

    def _harms(self, job: Job) -> list[float]:
        """Each model's harm, once the input is known to suit a decision curve."""
        scores = job.cohort.scores
        check_table_size(len(job.cohort), len(self.risks) * len(scores), "thresholds (for all models)")
        for score in scores:
            score.require_probabilities("a decision curve")
        return for_each_score("harm", self.harm, [score.name for score in scores], 0.0)

    def _grid(self, n_groups: int) -> Segments:
        return Segments(np.arange(n_groups + 1) * len(self.risks))

    def _benefits(
        self, job: Job, model: Model, cut_at: list[float], harms: list[float], second_against_all: bool
    ) -> _Benefits:
        sample, inference, count = model.sample, self.inference, len(self.risks)
        cuts = model.score.cuts(cut_at)
        against_all = np.repeat([False, second_against_all], count)
        benefit = NetBenefit(cuts, np.tile(self.risks, 2), np.repeat(harms, count), against_all, self.prevalence)
        ranking = Ranking(sample)
        table = Confusion.of(ranking, cuts)
        estimate = benefit.estimate(table)
        # Without a given prevalence, net benefit is defined for a group of one class.
        needed = ranking.totals if self.prevalence else np.array([ranking.totals[0], ranking.totals.sum(axis=0)])
        remarks = notes.absent_classes(model, needed) | notes.bootstrap_remarks(model, inference)
        shape = (2, count, len(sample.groups))
        low = high = None
        if inference.resamples:
            interval = job.bootstrap(inference).interval(sample, benefit, estimate, inference.level)
            low, high = interval.low.reshape(shape), interval.high.reshape(shape)
        elif inference.ci is not None:
            low, high = np.reshape(benefit.limits(Variation(table, sample, cuts, inference.level)), (2, *shape))
        rates = np.reshape([benefit.rate(table, cell) for cell in (TP, FP, FN)], (3, *shape))
        return _Benefits(estimate.reshape(shape), low, high, rates, remarks)

    def _strategy(self, model: str | None, both: _Benefits, which: int) -> Rows:
        """The rows of one of the two net benefits, of which the second is that of treating all."""
        estimate, risks = both.estimate[which], self.risks[:, None]
        prevalence = both.rates[0, which] + both.rates[2, which]
        tables = {"threshold": np.broadcast_to(risks, estimate.shape), "net_benefit": estimate}
        if both.low is not None and both.high is not None:
            tables |= {"ci_low": both.low[which], "ci_high": both.high[which]}
        tables |= {
            "standardized_net_benefit": np.where(prevalence > 0, estimate / prevalence, np.nan),
            "interventions_avoided": np.where(risks > 0, (estimate - both.estimate[1]) * (1 - risks) / risks, np.nan),
            "tp_rate": both.rates[0, which],
            "fp_rate": both.rates[1, which],
        }
        strategy = "model" if model is not None else "all" if which else "none"
        columns = {name: table.T.ravel() for name, table in tables.items()}
        return Rows(
            model,
            {"strategy": Text.constant(strategy, estimate.size), **columns},
            self._grid(estimate.shape[1]),
        )
