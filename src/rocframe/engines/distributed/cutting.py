"""The second pass over a frame: read each partition's complete rows, and send them to their ranges."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from rocframe.core.arrays import Array
from rocframe.core.sample import Sample
from rocframe.core.segments import Segments
from rocframe.engines.distributed.parts import Parts
from rocframe.engines.distributed.quantiles import Watched
from rocframe.engines.distributed.ranges import Packed, Ranges
from rocframe.engines.distributed.sample import HASHES
from rocframe.engines.distributed.survey import Reading
from rocframe.engines.memory.cohort import MemoryCohort

PROFILE = "profile"


@dataclass(frozen=True)
class Counts:
    """What was counted on the way, since the rows that have no part do not travel."""

    profiles: Array
    rows: Array
    """For each of those profiles: the positives and negatives, the same of those with any weight, and the missing."""
    gaps: Counter[str]
    other_labels: set[Any]

    @staticmethod
    def joined(parts: Sequence[Counts], n_profiles: int) -> Counts:
        rows, gaps = np.zeros((5, n_profiles), np.int64), Counter[str]()
        for each in parts:
            rows[:, each.profiles] += each.rows
            gaps.update(each.gaps)
        return Counts(np.arange(n_profiles), rows, gaps, set().union(*(each.other_labels for each in parts)))


@dataclass(frozen=True)
class Cutting:
    reading: Reading
    profiles_in: Callable[[MemoryCohort], Array]
    group_of_profile: Array
    weight_unit: float
    scores: Sequence[int]
    """The places of the score to sort by, and of any that travel with it."""
    complete_in: Sequence[int]
    keeps_profiles: bool
    ranges: Ranges
    watched: Mapping[str, Watched]

    def shuffled(self, source: Parts) -> tuple[Parts, Counts]:
        last, n_profiles, ranges = len(self.ranges), len(self.group_of_profile), self.ranges

        def merge(number: int, parcels: list[Any]) -> Packed:
            if number < last:
                return ranges.merge(number, parcels)
            return {"number": number, Counts: Counts.joined(parcels, n_profiles)}

        parts = source.shuffle(self._split, merge, last + 1)
        return parts, parts.gather(lambda part: part.get(Counts))[-1]

    def _split(self, frame: pd.DataFrame) -> list[Any]:
        cohort = self.reading.read(frame)[0]
        batch, profiles = cohort.batch(), self.profiles_in(cohort)
        complete_in = [cohort.scores[each] for each in self.complete_in]
        model, *others = (next(batch.models(cohort.scores[each], complete_in, [None])) for each in self.scores)
        own = model.sample
        counted = np.vstack([model.class_rows, own.class_rows(), model.n_missing])
        counts = Counts(profiles, counted, Counter(cohort.gaps()), set(cohort.other_labels))
        if len(own.score) == 0:
            return [*[None] * len(self.ranges), counts]
        columns: dict[Hashable, Array] = {
            ("model", place): each.sample.score for place, each in zip(self.scores[1:], others, strict=True)
        }
        if self.keeps_profiles:
            columns[PROFILE] = np.repeat(
                profiles.astype(np.min_scalar_type(len(self.group_of_profile))), own.groups.sizes
            )
        for column in cohort.inputs.get("columns", ()):
            watched = self.watched[column.name]
            columns[watched.name] = batch.values_in(model, watched.read(column))
        if units := cohort.inputs["cluster"]:
            ids = pl.DataFrame([each.alias(str(place)) for place, each in enumerate(units)])
            columns |= {name: batch.values_in(model, ids.hash_rows(name[1]).to_numpy()) for name in HASHES}
        unit = np.broadcast_to(model.weight_unit * (cohort.weight_unit / self.weight_unit), len(cohort))
        weights = None if own.weights is None else own.weights * own.groups.broadcast(unit)
        rows = Sample(own.score, own.positive, own.groups, weights, own.counts, columns=columns)
        return [*self.ranges.split(_gathered(rows, self.group_of_profile[profiles], self.ranges.n_groups)), counts]


def _gathered(rows: Sample, owners: Array, n_groups: int) -> Sample:
    """The same rows, with each of their groups made a part of its owner."""
    sizes = rows.groups.sizes
    groups = Segments.of_sizes(np.bincount(owners, sizes, n_groups).astype(np.int64))
    if (owners[1:] >= owners[:-1]).all():
        return replace(rows, groups=groups)
    order = np.argsort(owners, kind="stable")
    return rows.take(Segments.of_sizes(sizes[order]).indices_from(rows.groups.starts[order]), groups)
