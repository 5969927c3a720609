"""Importing this gives Dask DataFrames a `.roc` namespace, with exact results as pandas frames.

It runs on Dask's local scheduler, or on a cluster when a `Client` exists.
"""

from typing import Any

import pandas as pd

from rocframe.accessor import Roc, register
from rocframe.errors import needing

with needing("dask", "Working on Dask frames"):
    from dask.dataframe import DataFrame
    from dask.dataframe.extensions import register_dataframe_accessor

    from rocframe.engines.dask.engine import DaskEngine

__all__ = ["DaskRoc"]


class DaskRoc(Roc[pd.DataFrame]):
    """`DaskRoc(ddf)` is `ddf.roc`: the verbs of `rocframe.Roc` that need only a tally, and their charts.

    Those are `auc, partial_auc, average_precision, curve, pr_curve, cutoff, metrics, dca` and `dca_range`, with
    every option but `cluster=`, `time=` and the bootstrap. Each call computes at once.
    """

    def __init__(self, frame: Any) -> None:
        self._engine = DaskEngine(frame)


register(DaskRoc, DataFrame, register_dataframe_accessor)
