"""The columns that end a table of estimates: what stands behind each, and why any is null."""

from collections.abc import Mapping

from rocframe.frames.cohort import Model
from rocframe.frames.result import ResultColumn
from rocframe.options import Inference
from rocframe.stats.arrays import Array
from rocframe.stats.bootstrap import FEW_EVENTS
from rocframe.stats.text import Text

Remarks = dict[str, Array]
"""For each thing that may need saying, the groups of which it is true."""


def closing_columns(model: Model, remarks: Mapping[str, Array]) -> dict[str, ResultColumn]:
    clusters = model.sample.clusters
    return {
        "n_pos": model.class_rows[0],
        "n_neg": model.class_rows[1],
        **({} if clusters is None else {"n_clusters": clusters.groups.sizes}),
        "n_missing": model.n_missing,
        "note": Text.joined(remarks, len(model.n_missing)),
    }


def absent_classes(model: Model, class_weights: Array) -> Remarks:
    absent = class_weights == 0
    if not absent.any():
        return {}
    no_rows = model.class_rows == 0
    empty = no_rows.all(axis=0)
    return {
        "no complete rows": empty,
        "no positive rows": no_rows[0] & ~empty,
        "no negative rows": no_rows[1] & ~empty,
        "the positive rows have no weight": absent[0] & ~no_rows[0],
        "the negative rows have no weight": absent[1] & ~no_rows[1],
    }


def bootstrap_remarks(model: Model, inference: Inference) -> Remarks:
    if not inference.resamples:
        return {}
    smaller = model.class_rows.min(axis=0)
    remarks = {
        f"under {FEW_EVENTS} rows in a class, where a bootstrap interval is too narrow; prefer ci='auto'": (
            (smaller > 0) & (smaller < FEW_EVENTS)
        )
    }
    if (clusters := model.sample.clusters) is not None:
        sizes = clusters.groups.sizes
        remarks[f"under {FEW_EVENTS} clusters, where a bootstrap interval is too narrow; prefer ci='auto'"] = (
            sizes > 1
        ) & (sizes < FEW_EVENTS)
        remarks["one cluster cannot be resampled"] = sizes == 1
    return remarks
