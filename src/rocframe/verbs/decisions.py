"""Whether using a model does good: decision curves."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.segments import Segments
from rocframe.core.text import Text
from rocframe.frames.model import Model
from rocframe.frames.result import Result, ResultColumn, Rows, by_member, take
from rocframe.inference.single import Each
from rocframe.metrics.net_benefit import NetBenefit
from rocframe.options import (
    Ci,
    Column,
    Columns,
    Controls,
    Data,
    Directions,
    Horizons,
    Inference,
    Labels,
    Missing,
    Numbers,
    as_grid,
    check_not_negative,
    check_numbers,
    check_table_size,
    for_each_score,
    refuse,
    values_of,
)
from rocframe.verbs import notes
from rocframe.verbs.driver import FrameT, Verbs
from rocframe.verbs.job import Job
from rocframe.verbs.prevalences import Prevalences

_ROUNDING = 1e-13
"""A net benefit this small is a tie."""


class DecisionVerbs(Verbs[FrameT]):
    def dca(
        self,
        truth: Column,
        score: Columns,
        *,
        thresholds: Numbers | None = None,
        prevalence: Numbers | None = None,
        harm: float | Mapping[Any, float] = 0,
        by: Columns = None,
        positive: Labels = None,
        negative: Labels = None,
        direction: Directions = "higher",
        weights: Column = None,
        counts: Column = None,
        cluster: Column = None,
        time: Column = None,
        horizon: Horizons = None,
        censored: Labels = None,
        controls: Controls = "all",
        missing: Missing = "warn",
        ci: Ci = "auto",
        level: float = 0.95,
        n_boot: int = 2000,
        seed: int = 0,
        progress: bool | None = None,
    ) -> FrameT:
        """The decision curve: the net benefit of treating those with `risk >= threshold`.

        Net benefit is `tp_rate - fp_rate * threshold / (1 - threshold) - harm`. The scores must be
        probabilities. All models are judged on the rows that are complete for all of them. Under
        `time=`, the rates are Kaplan-Meier's (or Aalen and Johansen's) among those who test positive.

        Args:
            thresholds: Risks from 0 up to but not including 1. By default 0.01, 0.02, ..., 0.99.
            prevalence: The outcome's frequency in the population, or a list of them, for case-control data.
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
        data = Data.of(locals())
        prevalences = Prevalences.of(prevalence, data)
        plan = _Plan(_risks(thresholds), None, harm, Inference.of(locals()))
        return self._run("dca", data, progress, plan.at_each(prevalences, _Plan.curves))

    def dca_range(
        self,
        truth: Column,
        score: Columns,
        *,
        thresholds: Numbers | None = None,
        prevalence: Numbers | None = None,
        harm: float | Mapping[Any, float] = 0,
        by: Columns = None,
        positive: Labels = None,
        negative: Labels = None,
        direction: Directions = "higher",
        weights: Column = None,
        counts: Column = None,
        cluster: Column = None,
        time: Column = None,
        horizon: Horizons = None,
        censored: Labels = None,
        controls: Controls = "all",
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
        data = Data.of(locals())
        prevalences = Prevalences.of(prevalence, data)
        plan = _Plan(_risks(thresholds), None, harm, Inference.of(locals()))
        return self._run("dca_range", data, progress, plan.at_each(prevalences, _Plan.ranges))


def _risks(thresholds: Numbers | None) -> Array:
    if thresholds is None:
        return np.arange(1, 100) / 100
    wanted = "risks from 0 up to but not including 1, where the odds are infinite (divide percentages by 100)"
    return np.array(as_grid(check_numbers("thresholds", thresholds, wanted, lambda risk: 0 <= risk < 1)))


@dataclass(frozen=True)
class _Benefit:
    """A strategy's figures, by threshold and group."""

    estimate: Array
    limits: Array
    """The lower and the upper; or nothing, where no interval was asked for."""
    rates: Array
    """The population's shares of true and of false positives."""


@dataclass(frozen=True)
class _Plan:
    risks: Array
    prevalence: float | None
    harm: float | Mapping[Any, float]
    inference: Inference

    def __post_init__(self) -> None:
        refuse(self.inference.ci == "delong", "delong", "net benefit")
        for harm in values_of(self.harm):
            check_not_negative("harm", harm)

    def at_each(self, prevalences: Prevalences, work: Callable[["_Plan", Job], list[Rows]]) -> Callable[[Job], Result]:
        plans = [replace(self, prevalence=each) for each in prevalences.values]

        def rows(job: Job) -> list[Rows]:
            parts = [[prevalences.labelled(part, plan.prevalence) for part in work(plan, job)] for plan in plans]
            return list(chain.from_iterable(zip(*parts, strict=True)))

        return partial(self.run, rows, times=len(plans))

    def run(self, work: Callable[[Job], list[Rows]], job: Job, times: int = 1) -> Result:
        count = times * len(self.risks)
        check_table_size(len(job.cohort), count * len(job.cohort.scores), "thresholds (for all models)")
        job.expect(count, "thresholds")
        job.cohort.require_probabilities("a decision curve")
        return job.in_batches(work)

    def curves(self, job: Job) -> list[Rows]:
        parts, defaults = [], {}
        for model, harm in zip(job.models(on_shared_rows=True), self._harms(job), strict=True):
            own, everyone, remarks = self._benefits(job, model, np.zeros_like(self.risks), [harm, 0], False)
            job.remark(remarks)
            if self.prevalence is not None:
                everyone.limits[:] = everyone.estimate  # treating all then involves no estimate
            nobody = _Benefit(*(np.abs(0 * each) for each in (everyone.estimate, everyone.limits, everyone.rates)))
            parts.append(model.placed(self._strategy(model.score.name, "model", own, everyone)))
            if model.horizon not in defaults:
                strategies = (("all", everyone), ("none", nobody))
                defaults[model.horizon] = [model.placed(self._strategy(None, *each, everyone)) for each in strategies]
        return parts + [part for pair in defaults.values() for part in pair]

    def ranges(self, job: Job) -> list[Rows]:
        parts = []
        for model, harm in zip(job.models(on_shared_rows=True), self._harms(job), strict=True):
            over_none, over_all, remarks = self._benefits(job, model, self.risks, [harm, harm], True)
            wins = (np.minimum(over_none.estimate, over_all.estimate) > _ROUNDING).T.ravel()
            undefined = np.asarray(np.isnan(over_none.estimate).all(axis=0))
            runs, groups = Segments.equal(len(undefined), len(self.risks)).runs(wins)
            kept = np.flatnonzero(wins[runs.starts] | groups.broadcast(undefined))
            groups = groups.select(kept)
            owners = groups.owners()
            columns: dict[str, ResultColumn] = {
                name: np.where(undefined[owners], np.nan, self.risks[places[kept] % len(self.risks)])
                for name, places in (("threshold_low", runs.starts), ("threshold_high", runs.ends - 1))
            }
            if self.inference.ci is not None:
                is_sure = np.minimum(over_none.limits[0], over_all.limits[0]) > _ROUNDING
                columns["supported"] = runs.count(is_sure.T.ravel())[kept] > 0
            columns |= {name: take(column, owners) for name, column in notes.closing_columns(model, remarks).items()}
            parts.append(model.rows(columns, groups))
        return parts

    def _harms(self, job: Job) -> list[float]:
        return for_each_score("harm", self.harm, [score.name for score in job.cohort.scores], 0.0)

    def _benefits(
        self, job: Job, model: Model, second_cuts: Array, harms: list[float], second_against_all: bool
    ) -> tuple[_Benefit, _Benefit, notes.Remarks]:
        """The model's net benefit, and from the same tables and replicates a second one."""
        inference, count, is_censored = self.inference, len(self.risks), model.horizon is not None
        cuts, against_all = model.score.cuts([*self.risks, *second_cuts]), np.repeat([False, second_against_all], count)
        risks, harm = np.tile(self.risks, 2), np.repeat(harms, count)
        benefit = NetBenefit(cuts, risks, harm, against_all, self.prevalence, is_censored)
        (found,) = job.infer(Each([benefit]), model, inference)
        # Without a given prevalence, net benefit is defined for a group of one class.
        weights = found.class_weights
        needed = weights if self.prevalence else np.array([weights[0], weights.sum(axis=0)])
        remarks = {**notes.absent_classes(model, needed), **notes.of_resampling(model, inference), **found.remarks}
        limits = (
            np.array([found.interval.low, found.interval.high]) if found.interval else np.empty((0, *found.value.shape))
        )
        first, second = (
            _Benefit(found.value[half], limits[:, half], found.details[:, half])
            for half in (slice(count), slice(count, None))
        )
        return first, second, remarks

    def _strategy(self, model: str | None, strategy: str, own: _Benefit, everyone: _Benefit) -> Rows:
        risks, prevalence = self.risks[:, None], everyone.rates[0]
        tables = {
            "threshold": np.broadcast_to(risks, own.estimate.shape),
            "net_benefit": own.estimate,
            **dict(zip(("ci_low", "ci_high"), own.limits, strict=False)),
            "standardized_net_benefit": np.where(prevalence > 0, own.estimate / prevalence, np.nan),
            "interventions_avoided": np.where(
                risks > 0, (own.estimate - everyone.estimate) * (1 - risks) / risks, np.nan
            ),
            "tp_rate": own.rates[0],
            "fp_rate": own.rates[1],
        }
        return by_member(model, {"strategy": Text.constant(strategy, own.estimate.size), **tables}, len(risks))
