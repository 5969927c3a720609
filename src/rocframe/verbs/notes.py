"""The columns that end a table of estimates: what stands behind each, and why any is null."""

from collections.abc import Mapping

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.text import Text
from rocframe.frames.model import Model
from rocframe.frames.result import ResultColumn, length, take
from rocframe.inference.small_sample import FEW_TO_RESAMPLE
from rocframe.language import Note, worded
from rocframe.options import Inference

Remarks = dict[Note, Array]
"""For each thing that may need saying, the groups of which it is true."""


def text(remarks: Mapping[Note, Array], length: int) -> Text:
    return Text.joined({worded(remark): mask for remark, mask in remarks.items() if mask.any()}, length)


def closing_columns(model: Model, remarks: Mapping[Note, Array]) -> dict[str, ResultColumn]:
    clusters = model.sample.clusters
    if clusters and clusters.strata and not clusters.strata.has_clusters:
        clusters = None
    return {
        "n_pos": model.class_rows[0],
        "n_neg": model.class_rows[1],
        **({} if clusters is None else {"n_clusters": clusters.groups.sizes}),
        **({} if model.n_censored is None else {"n_censored": model.n_censored}),
        "n_missing": model.n_missing,
        "note": text(remarks, len(model.n_missing)),
    }


def add(remarks: Remarks, more: Mapping[Note, Array]) -> None:
    for remark, groups in more.items():
        if groups.any():
            remarks[remark] = groups | remarks.get(remark, False)


def repeated(columns: Mapping[str, ResultColumn], times: int) -> dict[str, ResultColumn]:
    """Columns with a row for each group, once for each of several members."""
    return {name: take(column, np.tile(np.arange(length(column)), times)) for name, column in columns.items()}


def absent_classes(model: Model, class_weights: Array) -> Remarks:
    if np.count_nonzero(class_weights) == class_weights.size:
        return {}
    absent = class_weights == 0
    too_short = np.zeros(absent.shape[1], bool) if model.too_short is None else model.too_short
    absent &= ~too_short
    no_rows = absent & (model.class_rows == 0)
    empty = no_rows.all(axis=0) & (model.n_censored is None or model.n_censored == 0)
    positives, negatives = ("positives", "negatives") if model.horizon is None else ("cases", "controls")
    return {
        "beyond_follow_up": too_short,
        "no_rows": empty,
        f"no_{positives}": no_rows[0] & ~empty,
        f"no_{negatives}": no_rows[1] & ~empty,
        f"weightless_{positives}": absent[0] & ~no_rows[0],
        f"weightless_{negatives}": absent[1] & ~no_rows[1],
    }


def too_few(code: str, counts: Array, least: int = 1) -> Remarks:
    """Where a bootstrap rests on so few of something that its interval is too narrow."""
    return {(code, FEW_TO_RESAMPLE): (counts >= least) & (counts < FEW_TO_RESAMPLE)}


def of_resampling(model: Model, inference: Inference) -> Remarks:
    if not inference.resamples:
        return {}
    remarks = too_few("few_rows_to_resample", model.class_rows.min(axis=0))
    if (clusters := model.sample.clusters) is not None:
        sizes = clusters.groups.sizes
        remarks |= too_few("few_clusters_to_resample", sizes, 2) | {"one_cluster_to_resample": sizes == 1}
    return remarks
