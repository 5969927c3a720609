"""Importing this gives Dask DataFrames a `.roc` namespace, with exact results as pandas frames.

It runs on Dask's local scheduler, or on a cluster when a `Client` exists.
"""

from collections.abc import Callable
from typing import Any, NoReturn

import pandas as pd

from rocframe.accessor import Roc, register
from rocframe.errors import RocError, needing
from rocframe.frames import pandas_source
from rocframe.frames.cohort import Cohort
from rocframe.frames.source import Inputs, Roles
from rocframe.options import Data
from rocframe.verbs.driver import Work

with needing("dask", "Working on Dask frames"):
    from dask.dataframe import DataFrame
    from dask.dataframe.extensions import register_dataframe_accessor

    from rocframe.engines.dask.cohort import IN_MEMORY, DistributedCohort

__all__ = ["DaskRoc"]

_VERBS = ("auc", "partial_auc", "average_precision", "curve", "pr_curve", "cutoff", "metrics", "dca", "dca_range")


def _not_covered(what: str) -> NoReturn:
    raise RocError(f"{what} is not available on Dask frames, where the verbs are {', '.join(_VERBS)}. {IN_MEMORY}")


class _NoSource:
    """For the verbs that read the frame by themselves."""

    def extend(self, *arguments: object) -> NoReturn:
        _not_covered("recalibrate")

    def load(self, *arguments: object) -> NoReturn:
        _not_covered("report")


class DaskRoc(Roc[pd.DataFrame]):
    """`DaskRoc(ddf)` is `ddf.roc`: the verbs of `rocframe.Roc` that need only a tally, and their charts.

    Those are `auc, partial_auc, average_precision, curve, pr_curve, cutoff, metrics, dca` and `dca_range`, with
    every option but `cluster=`, `time=` and the bootstrap. Each call computes at once.
    """

    def __init__(self, frame: Any) -> None:
        self._frame, self._warns = frame, True
        self._source = _NoSource()  # type: ignore[assignment]

    def _run(
        self,
        verb: str,
        data: Data,
        progress: bool | None,
        work: Work,
        more_roles: Roles | None = None,
        read: Callable[[Inputs, Data], Cohort] = Cohort,
    ) -> pd.DataFrame:
        if verb not in _VERBS:
            _not_covered(verb)
        if data.cluster is not None or data.timing is not None:
            raise RocError(f"{'time' if data.timing else 'cluster'}= is not available on Dask frames. {IN_MEMORY}")
        run, cohort = self._runner(verb, data, progress), DistributedCohort(self._frame, data)
        run(cohort, work)  # on no rows yet, so that a wrong argument costs no pass over the data
        cohort.survey()
        return pandas_source.build(run(cohort, work), cohort.keys(), cohort.score_dtype)


register(DaskRoc, DataFrame, register_dataframe_accessor)
