"""Reading the columns of a study design: clusters, strata, folds, repeats and imputations."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np
import polars as pl

from rocframe.core import ordering, parallel
from rocframe.core.arranging import a_row_of_each, sizes_of
from rocframe.core.arrays import Array, index_type
from rocframe.core.clusters import Strata
from rocframe.core.sample import DATA_SET, FOLD
from rocframe.core.segments import Segments
from rocframe.errors import RocError, listed
from rocframe.frames.keys import key_codes, packed, read_units
from rocframe.frames.roles import STACKING
from rocframe.frames.source import Inputs
from rocframe.frames.values import gather

MAX_DATA_SETS = 10_000
_ROLES = ("cluster", "strata", "fold", *STACKING)
_NAMES = {"fold": "+folds", "repeat": "+repeats", "imputation": "+imputations"}


@dataclass(frozen=True)
class DesignColumns:
    """In the input's rows."""

    columns: dict[str, Array]
    """Codes for any of "cluster", `FOLD` and `DATA_SET`."""
    gaps: dict[str, Array | None]
    strata: Strata | None = None
    imputations: Segments | None = None
    """The data sets of each imputation, under folds, repeats or imputations."""
    n_folds: float = 0
    """The folds in one data set."""
    suffix: str = ""
    has_several_studies: bool = False
    """Whether `by=` tells apart groups that have data sets of their own."""


def read_design(inputs: Inputs) -> DesignColumns:
    given = {role: inputs[role] for role in _ROLES if inputs.get(role)}
    if not given:
        return DesignColumns({}, {})
    values = {key.name: read_units(key) for keys in given.values() for key in keys}
    gaps = {name: each.missing for name, each in values.items()}
    if list(given) == ["cluster"] and len(values) == 1:
        return DesignColumns({"cluster": next(iter(values.values())).array}, gaps)

    def reader(keys: list[pl.Series]) -> _Reader:
        masks = [mask for key in keys if (mask := gaps[key.name]) is not None]
        return _Reader(inputs, given, np.flatnonzero(~reduce(np.logical_or, masks)) if masks else slice(None))

    complete = reader([key for keys in given.values() for key in keys])
    design = complete.read(gaps)
    if stacking := [key for role in STACKING for key in given.get(role, ())]:
        counted = complete if isinstance(complete.known, slice) else reader(stacking)
        return replace(design, has_several_studies=counted.has_several_studies())
    return design


@dataclass(frozen=True)
class _Reader:
    inputs: Inputs
    given: Inputs
    known: Array | slice
    """The rows that have all the design's values."""
    _coded: dict[tuple[str, ...], Array] = field(default_factory=dict)

    def _keys(self, *roles: str) -> list[pl.Series]:
        keys = [key for role in roles for key in self.inputs.get(role, ())]
        return keys if isinstance(self.known, slice) else [gather(key, self.known) for key in keys]

    def _codes(self, *roles: str) -> Array:
        """For the known rows, numbers from 0 with none left out."""
        if (present := tuple(role for role in roles if self.inputs.get(role))) not in self._coded:
            keys = self._keys(*present)
            self._coded[present] = packed(key_codes(keys)) if keys else np.zeros(len(self._keys("truth")[0]), np.uint8)
        return self._coded[present]

    def _in_all_rows(self, codes: Array) -> Array:
        if isinstance(self.known, slice):
            return codes
        filled = np.zeros(len(self.inputs["truth"][0]), codes.dtype)
        filled[self.known] = codes
        return filled

    def _shown(self, role: str, rows: Array) -> str:
        found = pl.DataFrame([key.gather(rows[:7]) for key in self._keys(role)])
        return listed(found.rows() if found.width > 1 else found.to_series())

    def _name(self, role: str) -> str:
        return f"{role}={listed(key.name for key in self.given[role])}"

    def read(self, gaps: dict[str, Array | None]) -> DesignColumns:
        given, columns, strata, n_folds = self.given, {}, None, 0.0
        data_sets, imputations = self._codes(*STACKING), Segments.whole(1)
        if given.keys() & STACKING:
            columns[DATA_SET], imputations = data_sets, self._imputations(data_sets)
        if "cluster" in given:
            columns["cluster"] = self._codes("strata", "cluster")
        if "strata" in given:
            of_row = self._codes("strata")
            if "cluster" not in given:
                order = ordering.argsort(of_row, Segments.whole(len(of_row)), rising=True)[0]
                columns["cluster"] = parallel.scatter(np.arange(len(order), dtype=index_type(len(order))), order)
            sizes = self._stratum_sizes(of_row, columns["cluster"], imputations.length)
            strata = Strata(self._in_all_rows(of_row), sizes, int((sizes - 1).sum()), "cluster" in given)
        if "fold" in given:
            columns[FOLD] = folds = self._codes(*STACKING, "fold")
            n_folds = self._count_folds(folds, imputations.length)
        suffix = "".join(name for role, name in _NAMES.items() if role in given)
        columns = {name: self._in_all_rows(codes) for name, codes in columns.items()}
        return DesignColumns(columns, gaps, strata, imputations if suffix else None, n_folds, suffix)

    def _imputations(self, data_sets: Array) -> Segments:
        count = int(data_sets.max(initial=0)) + 1
        if count > MAX_DATA_SETS:
            names = " and ".join(self._name(role) for role in STACKING if role in self.given)
            raise RocError(
                f"{names} make {count:,} data sets, and the limit is {MAX_DATA_SETS:,}. "
                "The column should number the data sets, not the rows."
            )
        if len(data_sets) == 0:
            return Segments.whole(1)
        rows = a_row_of_each(data_sets)
        if "imputation" not in self.given:
            return Segments.whole(count)
        self._check_no_original(data_sets, rows)
        return Segments.whole(count).runs(key_codes([self._keys("imputation")[0].gather(rows)]))[0]

    def has_several_studies(self) -> bool:
        """Whether the groups of `by=` differ in their data sets. Those of one study must be of one size."""
        data_sets = self._codes(*STACKING)
        if len(data_sets) == 0:
            return False
        counts = next((each.to_numpy() for each in self._keys("counts") if each.dtype.is_numeric()), None)
        rows, sizes = a_row_of_each(data_sets), sizes_of(data_sets, counts)
        if sizes.min() == sizes.max():
            keys = (key_codes([key]) for key in self._keys("by"))
            return any(np.ptp(codes[rows]) > 0 and (codes == codes[rows][data_sets]).all() for codes in keys)
        if self.inputs["by"]:
            cells = self._codes("by", *STACKING)
            groups = self._codes("by")[a_row_of_each(cells)]
            if (np.diff(np.bincount(cells, counts))[np.diff(groups) == 0] == 0).all():
                return True
        role = "imputation" if "imputation" in self.given else "repeat"
        if len(self.given.keys() & STACKING) == 2 and np.ptp(np.bincount(self._codes("imputation"), counts)) == 0:
            role = "repeat"
        least, most = (self._shown(role, rows[[place]]) for place in (sizes.argmin(), sizes.argmax()))
        raise RocError(
            f"Each value of {self._name(role)} must hold the same people once, but {least} has {sizes.min():,} rows "
            f"and {most} has {sizes.max():,}. Keep the same number of rows in each. To leave some people out, set "
            "their score to null, or pick the others out with by=."
        )

    def _check_no_original(self, data_sets: Array, rows: Array) -> None:
        """mice and Stata can put the data as they were before imputation in front, as number 0."""
        key, score = self._keys("imputation", "score")[:2]
        if not key.dtype.is_numeric() or key[int(rows[0])] != 0:
            return
        lacking = score.is_nan().fill_null(True) if score.dtype.is_float() else score.is_null()
        if not lacking.any():
            return
        counts = np.bincount(data_sets, lacking.to_numpy())
        if len(counts) > 1 and counts[0] > counts[1:].max() == counts[1:].min():
            raise RocError(
                f"Where {self._name('imputation')} is 0, column {score.name!r} still lacks values, so those rows look "
                "like the data before imputation. Filter them out."
            )

    def _stratum_sizes(self, of_row: Array, clusters: Array, n_data_sets: int) -> Array:
        if len(of_row) == 0:
            return np.array([2])
        sizes = np.bincount(of_row[a_row_of_each(clusters)])
        if "cluster" not in self.given:  # a person has a row in each data set, and for each model of a long table
            models = next((key.n_unique() for key in self._keys("by") if key.name == "model"), 1)
            sizes = -(-sizes // (n_data_sets * models))
        if (sizes < 2).any():
            unit = "cluster" if "cluster" in self.given else "row"
            raise RocError(
                f"In {self._name('strata')}, these strata have just one {unit}, so their variance is unknown: "
                f"{self._shown('strata', a_row_of_each(of_row)[sizes < 2])}. Merge each with a similar stratum. "
                "To study part of a survey, pass the whole of it and pick the part out with by=."
            )
        return sizes

    def _count_folds(self, folds: Array, n_data_sets: int) -> float:
        count = int(folds.max(initial=0)) + 1
        if len(folds) and count <= n_data_sets:
            raise RocError(
                f"{self._name('fold')} has one value{' in each data set' * (n_data_sets > 1)}, but cross-validation "
                "has two folds or more. Pass the column that says which fold held each row out. For one held-out set, "
                "leave fold= out; for several random ones, pass their column as repeat=."
            )
        if "cluster" in self.given and len(folds):
            clusters = self._codes("by", *STACKING, "strata", "cluster")
            rows = a_row_of_each(clusters)
            if (is_split := folds != folds[rows][clusters]).any():
                raise RocError(
                    f"Some clusters of {self._name('cluster')} have rows in several folds of {self._name('fold')}: "
                    f"{self._shown('cluster', rows[np.unique(clusters[is_split])])}. The model was then tested on "
                    "units that it was trained on. Make the folds again with whole clusters, as GroupKFold does. "
                    "If the table holds several repeats, pass their column as repeat=."
                )
        return count / n_data_sets
