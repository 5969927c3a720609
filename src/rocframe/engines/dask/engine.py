"""Running a verb on a Dask frame."""

from dataclasses import dataclass
from typing import Any, NoReturn

import pandas as pd

from rocframe.engines.dask.cohort import IN_MEMORY, DistributedCohort
from rocframe.engines.interface import Call
from rocframe.errors import RocError
from rocframe.frames import pandas_source

_VERBS = ("auc", "partial_auc", "average_precision", "curve", "pr_curve", "cutoff", "metrics", "dca", "dca_range")


@dataclass(frozen=True)
class DaskEngine:
    ddf: Any

    def run(self, call: Call) -> pd.DataFrame:
        data = call.data
        if call.verb not in _VERBS:
            self.source(call.verb)
        if data.cluster is not None or data.timing is not None:
            raise RocError(f"{'time' if data.timing else 'cluster'}= is not available on Dask frames. {IN_MEMORY}")
        cohort = DistributedCohort(self.ddf, data)
        call.work(cohort)  # on no rows yet, so that a wrong argument costs no pass over the data
        cohort.survey()
        return pandas_source.build(call.work(cohort), cohort.keys(), cohort.score_dtype)

    def source(self, verb: str) -> NoReturn:
        raise RocError(f"{verb} is not available on Dask frames, where the verbs are {', '.join(_VERBS)}. {IN_MEMORY}")
