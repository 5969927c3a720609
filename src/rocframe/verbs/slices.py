"""Where a model fails, when nobody knows which subgroup to ask about."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import chain
from operator import itemgetter

import numpy as np

from rocframe.core import parallel
from rocframe.core.arrays import Array
from rocframe.core.ranking import Ranking
from rocframe.core.sample import Sample
from rocframe.core.segments import Segments
from rocframe.core.text import Text
from rocframe.errors import RocError
from rocframe.frames.features import Feature
from rocframe.frames.model import Model
from rocframe.frames.result import Result, ResultColumn, Rows, take
from rocframe.inference import halving, multiplicity
from rocframe.inference.infer import Quantity
from rocframe.inference.intervals import Interval
from rocframe.inference.levels import Factor, with_levels
from rocframe.inference.statistic import Metric
from rocframe.language import worded
from rocframe.metrics.ks_at_best import KsAtBest
from rocframe.metrics.slice_search import SliceSearch, members
from rocframe.metrics.table_metrics import TableMeasures, TableMetric
from rocframe.options import (
    AucCi,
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
    check_whole,
)
from rocframe.verbs import notes
from rocframe.verbs.driver import FrameT, Verbs
from rocframe.verbs.estimates import LIMITS, explained, interval_columns
from rocframe.verbs.job import Job
from rocframe.verbs.metric_choice import MetricChoice
from rocframe.verbs.operating_points import Threshold
from rocframe.verbs.status import refuse_stacked, worsening

MAX_DEPTH = 4
MAX_FEATURES = 500
MAX_SLICES = 100
_LEAST_ROWS, _LEAST_SHARE = 30, 0.01


class SliceVerbs(Verbs[FrameT]):
    def slices(
        self,
        truth: Column,
        score: Columns,
        features: Columns,
        *,
        metric: str | Iterable[str] = "auc",
        threshold: Threshold = None,
        fpr: Numbers | None = None,
        tpr: Numbers | None = None,
        top: Numbers | None = None,
        depth: int = 2,
        limit: int = 10,
        min_rows: int | None = None,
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
        ci: AucCi = "auto",
        level: float = 0.95,
        n_boot: int = 2000,
        seed: int = 0,
        progress: bool | None = None,
    ) -> FrameT:
        """Search some features for the slices in which a model does worst.

        The search uses a random half of the rows, and every figure comes from the other half, so the search does not
        flatter them. A slice is a finding only if its `p_adjusted` is small. The others say so in their `note`,
        and those that are no worse than the remaining rows are left out.

        Args:
            features: Up to 500 columns of numbers, dates, text or Booleans. A slice joins conditions on their
                levels, ranges, tails or missingness. Of a text column, the 200 commonest levels are tried.
            metric: As in `subgroups`, with its operating point, but for `ici` and functions. For O:E and
                the calibration slope, worse is further from 1.
            depth: The most conditions in a slice, up to 4.
            limit: The most slices to test, up to 100. One that mostly repeats a better one is left out.
            min_rows: The fewest rows of a slice in each half. By default it is 1% of the half, and at least 30.
            seed: It decides the halves, which share out each class evenly and keep clusters whole.

        The other arguments are described under `rocframe.Roc`.

        Returns:
            For each group and model, worst first: `slice` (in words), `rule` (SQL, for `pl.sql_expr` or DuckDB),
            `share` (of the weight), `metric, estimate, se, ci_low, ci_high, difference` (from the remaining rows),
            `difference_low, difference_high, p_value, p_adjusted` (Holm's), then `n_pos, n_neg, n_missing, note`.

        Examples:
            >>> df = pl.DataFrame({"site": list("aaaabbbb"), "y": [1, 1, 0, 0] * 2, "s": [2, 1] * 4,
            ...                    "n": [90, 10, 10, 90, 50, 50, 50, 50]})
            >>> df.roc.slices("y", "s", "site", counts="n").select("slice", "rule").rows()
            [('site = b', '"site" = \\'b\\'')]
        """
        data, inference = Data.of(locals()), Inference.of(locals())
        refuse_stacked(data, "slices")
        choices = MetricChoice.each(locals(), data)
        for choice in choices:
            if choice.known_as in (None, "ici", "concordance"):
                raise RocError(
                    f"The search for slices cannot use the metric {choice.name!r}. Search with another, such as 'auc' "
                    "or 'brier', and pass the rules that it finds to subgroups()."
                )
            if choice.top is not None and choice.top >= 1:
                raise RocError(
                    f"top={choice.top} counts rows, but slices works on halves. Pass the share to flag, below 1."
                )
            choice.check(inference, needs_variance=choice.known_as != "ks")
        check_whole("depth", depth, 1, MAX_DEPTH)
        check_whole("limit", limit, 1, MAX_SLICES)
        if min_rows is not None:
            check_whole("min_rows", min_rows, 1)
        plans = [_SlicePlan(choice, depth, limit, min_rows, inference, 1 / len(choices)) for choice in choices]
        return self._run("slices", data, progress, partial(_run, plans), {"features": features})


def _run(plans: list["_SlicePlan"], job: Job) -> Result:
    columns, metrics = job.cohort.inputs["features"], [plan.choice.for_scores(job.cohort) for plan in plans]
    if not 0 < len(columns) <= MAX_FEATURES:
        raise RocError(f"features= selects {len(columns):,} columns. Pass from 1 to {MAX_FEATURES} to search.")
    if (truth := job.cohort.inputs["truth"][0].name) in [column.name for column in columns]:
        raise RocError(f"features= has the outcome {truth!r}, so its slices would lack a class. Leave it out.")
    job.expect(plans[0].limit * len(plans), "slices")
    features = parallel.each(Feature.read, columns)

    def of_model(job: Job, model: Model) -> list[Rows]:
        own = [each.mapped(partial(job.batch.values_in, model)) for each in features]
        return [
            plan.of_model(job, model, KsAtBest() if plan.choice.known_as == "ks" else metric[model.score.name], own)
            for plan, metric in zip(plans, metrics, strict=True)
        ]

    return job.in_batches(lambda job: list(chain.from_iterable(job.over_models(of_model))))


@dataclass(frozen=True)
class _Proposed:
    words: str
    rule: str
    held_out: Array
    """Which of the group's held-out rows are in it."""


@dataclass(frozen=True)
class _SlicePlan:
    choice: MetricChoice
    depth: int
    limit: int
    min_rows: int | None
    inference: Inference
    share: float
    """This metric's part of a model's work."""

    def of_model(self, job: Job, model: Model, metric: Metric, features: list[Feature]) -> Rows:
        sample = model.sample
        copies, proposed = np.zeros(len(sample.score), np.int64), []
        for group in map(slice, range(len(job.batch)), range(1, len(job.batch) + 1)):
            rows = sample.groups.span(group)
            own = [each.mapped(itemgetter(rows)) for each in features]
            copies[rows], found = self._search(sample[group], own, metric)
            proposed.append(found)
            job.progress.advance(self.share * (not self.inference.resamples) / len(job.batch))
        return self._tested(job, replace(model, sample=halving.with_copies(sample, copies)), metric, proposed)

    def _search(self, group: Sample, features: list[Feature], metric: Metric) -> tuple[Array, list[_Proposed]]:
        """How many copies of each row are held out, and the slices that the others suggest."""
        everyone = group.weight_power(0).astype(np.int64)
        if group.class_rows().min() < 2 or (group.clusters is not None and group.clusters.groups.length < 2):
            return everyone, []
        binned = parallel.each(lambda each: each.binned(group.counts), features)
        codes = [each.coded.codes for each in binned]
        first = halving.first_half(group, codes, self.inference.seed)
        searched, held = np.flatnonzero(first), np.flatnonzero(everyone - first)
        least = self.min_rows or max(_LEAST_ROWS, _LEAST_SHARE * first.sum())
        coded = [replace(each.coded, codes=each.coded.codes.take(searched)) for each in binned]
        half, name = halving.with_copies(group, first), self.choice.known_as or ""
        if point := self.choice.point:  # the search takes its threshold as fixed
            half, cut = point.find(Ranking(half)).recoded(half)
            metric = TableMetric(TableMeasures([name], cut, None))
        search, proposed = SliceSearch(half, coded, metric, partial(worsening, name, metric.sense), least), []
        for conditions in search.best(self.depth, self.limit):
            words, rules = zip(*(binned[feature].written(low, high) for feature, low, high in conditions), strict=True)
            inside = members(conditions, codes)
            if (everyone - first)[inside].sum() >= least:
                joined = reduce(lambda one, other: worded(("both_conditions", one, other)), words)
                proposed.append(_Proposed(joined, " AND ".join(rules), inside[held]))
        return everyone - first, proposed

    def _tested(self, job: Job, held: Model, metric: Metric, proposed: list[list[_Proposed]]) -> Rows:
        """Each group's first slice is a level of one variable, its second of the next, and so on."""
        sample, n_groups, count = held.sample, len(proposed), max([1, *map(len, proposed)])
        codes = np.ones((count, len(sample.score)), np.uint8)
        for start, end, of_group in zip(sample.groups.starts, sample.groups.ends, proposed, strict=True):
            for place, each in enumerate(of_group):
                codes[place, start:end] = ~each.held_out
        contrast = self.choice.in_levels(metric, [Factor(2, 2, None)] * count)
        found = job.infer(contrast, with_levels(sample, list(codes)), self.inference, self.share)
        next(found)
        named = [own[place] if place < len(own) else None for place in range(count) for own in proposed]
        # Only the first level of each variable is wanted. The second is the remaining rows.
        levels, differences = zip(
            *((_first(each, n_groups), _first(next(found), n_groups)) for each in found), strict=True
        )
        rows = [np.flatnonzero(each == 0) for each in codes]
        groups = Segments.of_sizes(np.concatenate([sample.groups.select(each).sizes for each in rows]))
        inside = sample.take(np.concatenate(rows), groups)
        own = _in_slices(held, inside, count)
        figure, difference = _joined(levels), _joined(differences)
        columns: dict[str, ResultColumn] = {
            "slice": Text(np.arange(len(named)), tuple(each.words if each else None for each in named)),
            "rule": Text(np.arange(len(named)), tuple(each.rule if each else None for each in named)),
            "share": groups.sum(inside.weight_power()) / np.tile(sample.groups.sum(sample.weight_power()), count),
            **self.choice.columns(held, len(named)),
            "estimate": figure.value,
            **interval_columns(figure, "se", *LIMITS),
            "difference": difference.value,
        }
        is_kept, remarks = (
            np.array([each is not None for each in named], bool),
            dict(explained(figure, own, self.inference)),
        )
        worse = partial(worsening, self.choice.known_as or "", metric.sense, figure.value)
        if interval := difference.interval:
            adjusted = multiplicity.adjusted(interval.p_value.reshape(count, n_groups), "holm").ravel()
            columns |= {"difference_low": interval.low, "difference_high": interval.high}
            columns |= {"p_value": interval.p_value, "p_adjusted": adjusted}
            is_confirmed = adjusted < 1 - self.inference.level
            remarks["slice_unconfirmed"] = ~is_confirmed
        columns |= notes.closing_columns(own, remarks)
        is_kept &= worse(figure.value - difference.value) > 0
        # Against any fixed figure, the worst slice is worse by most.
        harm = worse(np.zeros(1) if metric.sense else figure.value - difference.value)
        order = np.lexsort((-harm, np.tile(np.arange(n_groups), count)))
        columns = {name: take(column, order[is_kept[order]]) for name, column in columns.items()}
        return held.rows(columns, Segments.of_sizes(is_kept.reshape(count, n_groups).sum(axis=0)))


def _in_slices(held: Model, inside: Sample, count: int) -> Model:
    """The model of the rows in each slice. Incomplete rows are in no half, so those of the whole group are counted."""
    too_short = None if held.too_short is None else np.tile(held.too_short, count)
    own = replace(held, sample=inside, n_missing=np.tile(held.n_missing, count), too_short=too_short)
    if (follow_up := inside.follow_up) is None:
        return replace(own, class_rows=inside.class_rows())
    lost, cases = follow_up.lost(inside.groups), inside.rows_where(inside.positive)
    class_rows = np.array([cases, inside.rows_where(follow_up.is_known(lost)) - cases])
    return replace(own, class_rows=class_rows, n_censored=inside.rows_where(lost))


def _first(found: Quantity, count: int) -> Quantity:
    """What was found for the first groups, without the rows behind it."""
    interval = found.interval
    if interval is not None:
        figures = (each[:count] for each in (interval.se, interval.low, interval.high))
        interval = Interval(*figures, Text.constant(None, count), interval.p_value[:count])  # type: ignore[call-arg, arg-type]
    remarks = {note: groups[:count] for note, groups in found.remarks.items()}
    return Quantity(
        found.value[:count], remarks=remarks, class_weights=found.class_weights[..., :count], interval=interval
    )


def _joined(parts: Sequence[Quantity]) -> Quantity:
    """The groups of one after those of another."""
    intervals, never = [each.interval for each in parts if each.interval], np.zeros(len(parts[0].value), bool)
    return Quantity(
        np.concatenate([each.value for each in parts]),
        remarks={
            note: np.concatenate([each.remarks.get(note, never) for each in parts])
            for part in parts
            for note in part.remarks
        },
        class_weights=np.hstack([each.class_weights for each in parts]),
        interval=Interval.joined(intervals) if intervals else None,
    )
