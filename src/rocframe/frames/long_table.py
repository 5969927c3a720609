"""Pairing the rows of a long table, which has a `model` key and one score column, by their `id`."""

import numpy as np
import polars as pl

from rocframe.core.arrays import Array
from rocframe.errors import RocError, listed
from rocframe.frames.grouping import group_rows
from rocframe.frames.keys import as_texts, read_levels
from rocframe.frames.roles import STACKING
from rocframe.frames.source import Inputs
from rocframe.frames.values import gather

_MAX_MODELS = 1000


def widen(inputs: Inputs) -> tuple[Inputs, Array | None]:
    """Inputs with a score column for each model, and the long row that each of their rows came from."""
    model = next((key for key in inputs["by"] if key.name == "model"), None)
    if model is None or len(inputs["score"]) != 1:
        if inputs["id"]:
            raise RocError("id= pairs the rows of a long table, which has one score column and 'model' among by=.")
        return inputs, None
    if not inputs["id"]:
        raise RocError("To compare the models of a long table, pass id=: the column that identifies a row across them.")
    for column in (model, *inputs["id"]):
        if column.null_count() or (column.dtype.is_float() and column.is_nan().any()):
            raise RocError(f"Column {column.name!r} has nulls, so those rows cannot be paired. Fill or drop them.")
    (score,), by = inputs["score"], [key for key in inputs["by"] if key is not model]
    codes, names = read_levels(model)
    if len(names) > _MAX_MODELS:
        raise RocError(f"Column 'model' has {len(names):,} values, and the limit is {_MAX_MODELS:,}. Filter the table.")
    pairs = group_rows(by + [key for role in ("over", "id", *STACKING) for key in inputs.get(role, ())], len(score))
    pair_of_row, firsts = pairs.codes(), pairs.first_rows()
    rows = np.full((len(names), len(firsts)), -1)
    rows[codes, pair_of_row] = np.arange(len(score))

    def ids(where: Array) -> str:
        found = pl.DataFrame(inputs["id"]).filter(where).unique(maintain_order=True).head(7)
        return listed(found.rows() if found.width > 1 else found.to_series())

    if (is_repeat := rows[codes, pair_of_row] != np.arange(len(score))).any():
        raise RocError(
            f"id= repeats within a model: {ids(is_repeat)}. Add the columns that tell those rows apart to id=."
        )
    for role in ("truth", "weights", "counts", "cluster", "time", "strata", "fold"):
        for column in inputs.get(role, ()):
            if (differs := column.ne_missing(gather(column, firsts[pair_of_row]))).any():
                raise RocError(
                    f"Column {column.name!r} differs between the models at the ids {ids(differs.to_numpy())}. "
                    "Rows with one id must be one observation: check id=."
                )
    wide = {role: [gather(each, firsts) for each in columns] for role, columns in (inputs | {"by": by}).items()}
    padded = score.alias("").extend_constant(None, 1)
    scores = [padded.gather(own).alias(str(name)) for own, name in zip(rows, as_texts(names), strict=True)]
    return wide | {"score": scores or [score.alias(""), score.alias(" ")]}, firsts
