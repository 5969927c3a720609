"""Importing this gives Dask DataFrames a `.roc` namespace, with exact results as pandas frames.

It runs on Dask's local scheduler, or on a cluster when a `Client` exists.
"""

import pandas as pd

from rocframe.accessor import Roc, register
from rocframe.errors import needing

with needing("dask", "Working on Dask frames"):
    from dask.dataframe import DataFrame
    from dask.dataframe.extensions import register_dataframe_accessor

__all__ = ["DaskRoc"]


class DaskRoc(Roc[pd.DataFrame]):
    """`DaskRoc(ddf)` is `ddf.roc`, and the same as `rocframe.Roc(ddf)`. Each call computes at once."""


register(DaskRoc, DataFrame, register_dataframe_accessor)
