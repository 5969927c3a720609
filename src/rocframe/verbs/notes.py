"""The columns that end a table of estimates: what stands behind each, and why any is null."""

from collections.abc import Mapping

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.segments import Segments
from rocframe.core.text import Text
from rocframe.frames.model import Model
from rocframe.frames.result import ResultColumn, length, take
from rocframe.inference.bootstrap import FEW_EVENTS
from rocframe.options import Inference

Remarks = dict[str, Array]
"""For each thing that may need saying, the groups of which it is true."""


def closing_columns(model: Model, remarks: Mapping[str, Array]) -> dict[str, ResultColumn]:
    clusters = model.sample.clusters
    return {
        "n_pos": model.class_rows[0],
        "n_neg": model.class_rows[1],
        **({} if clusters is None else {"n_clusters": clusters.groups.sizes}),
        **({} if model.n_censored is None else {"n_censored": model.n_censored}),
        "n_missing": model.n_missing,
        "note": Text.joined(remarks, len(model.n_missing)),
    }


def outer_closing_columns(model: Model, outer: Segments, remarks: Mapping[str, Array]) -> dict[str, ResultColumn]:
    """Summed over the folds or sites of each group."""
    counts = {name: column for name, column in closing_columns(model, {}).items() if isinstance(column, np.ndarray)}
    sums: dict[str, ResultColumn] = {name: outer.sum(column) for name, column in counts.items()}
    return sums | {"note": Text.joined(remarks, len(outer))}


def add(remarks: Remarks, more: Mapping[str, Array]) -> None:
    for remark, groups in more.items():
        if groups.any():
            remarks[remark] = groups | remarks.get(remark, False)


def repeated(columns: Mapping[str, ResultColumn], times: int) -> dict[str, ResultColumn]:
    """Columns with a row for each group, once for each of several members."""
    return {name: take(column, np.tile(np.arange(length(column)), times)) for name, column in columns.items()}


def absent_classes(model: Model, class_weights: Array) -> Remarks:
    absent = class_weights == 0
    if not absent.any():
        return {}
    too_short = np.zeros(absent.shape[1], bool) if model.too_short is None else model.too_short
    absent &= ~too_short
    no_rows = absent & (model.class_rows == 0)
    empty = no_rows.all(axis=0) & (model.n_censored is None or model.n_censored == 0)
    positives, negatives = (
        ("positive rows", "negative rows")
        if model.horizon is None
        else ("cases by the horizon", "controls at the horizon")
    )
    weightless = "have no weight" if model.horizon is None else "have no weight, or nobody is followed that long"
    return {
        "the horizon is beyond all follow-up": too_short,
        "no complete rows": empty,
        f"no {positives}": no_rows[0] & ~empty,
        f"no {negatives}": no_rows[1] & ~empty,
        f"the {positives} {weightless}": absent[0] & ~no_rows[0],
        f"the {negatives} have no weight": absent[1] & ~no_rows[1],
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
