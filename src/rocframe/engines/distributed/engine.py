"""Running a verb on a frame that is on a cluster."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any, NoReturn

import pandas as pd

from rocframe.core import parallel
from rocframe.engines.distributed.cohort import KEYS, DistributedCohort
from rocframe.engines.distributed.parts import RemoteFrame
from rocframe.engines.distributed.scan import RemoteScan
from rocframe.engines.interface import Call
from rocframe.errors import RocError
from rocframe.frames import pandas_source
from rocframe.frames.given import is_array
from rocframe.frames.result import Result
from rocframe.frames.roles import roles_of
from rocframe.frames.source import Roles
from rocframe.options import Data

_VERBS = {
    *("auc", "partial_auc", "average_precision", "curve", "pr_curve", "cutoff", "metrics", "dca", "dca_range"),
    "curve_band",
    *("compare", "subgroups", "pooled", "summary", "calibration", "gains", "distribution"),
    *("fairness", "backtest", "stability", "monitor", "report"),
}
_ROLES = ("truth", "score", "weights", "counts", "cluster", "columns", *KEYS)
_REMEDIES = {"id": "Give each model a column of its own, as pivoting the long table does."}


def _as_pandas(result: Result, cohort: DistributedCohort) -> pd.DataFrame:
    return pandas_source.build(result, cohort.keys["by"], cohort.score_dtype, cohort.keys.get("over", ()))


@dataclass(frozen=True)
class DistributedEngine:
    frame: RemoteFrame
    build: Callable[[Result, DistributedCohort], Any] | None = None
    """For the steps of a report, which have checked their roles and want polars frames."""

    def run(self, call: Call) -> Any:
        if self.build is None:
            self._check(call.verb, call.roles)
        # The cluster shares the work out, so this process needs no threads of its own.
        with parallel.as_worker_task(), closing(DistributedCohort(self._selected(call.roles), call)) as cohort:
            call.work(cohort)  # on no rows yet, so that a wrong argument costs no pass over the data
            cohort.survey()
            return (self.build or _as_pandas)(call.work(cohort), cohort)

    def scan(self, data: Data, roles: Roles) -> RemoteScan:
        roles = {**roles_of(data), **roles}
        self._check("report", roles)
        return RemoteScan(self._selected(roles), data, roles, DistributedEngine)

    def _check(self, verb: str, roles: Roles) -> None:
        if verb not in _VERBS:
            self.source(verb)
        for role, value in roles.items():
            if value is not None and role not in _ROLES:
                raise self.frame.platform.refusal(f"{role}=", _REMEDIES.get(role, ""))

    def source(self, verb: str) -> NoReturn:
        raise self.frame.platform.refusal(verb)

    def _selected(self, roles: Roles) -> RemoteFrame:
        """Just the columns needed. A name that is no column keeps them all, for the message that lists them."""
        columns = self.frame.columns
        names = list(dict.fromkeys(name for role, value in roles.items() for name in self._names(role, value)))
        return self.frame.select(names) if names and all(name in columns for name in names) else self.frame

    def _names(self, role: str, value: Any) -> Iterator[Hashable]:
        if isinstance(value, Mapping):
            value = list(value.values())
        if isinstance(value, list | pd.Index) or (isinstance(value, tuple) and value not in self.frame.columns):
            for each in value:
                yield from self._names(role, each)
        elif value is not None:
            if is_array(value) or not isinstance(value, str | int | float | tuple):
                raise RocError(
                    f"On {self.frame.platform.name} frames, {role}= takes column names, not a value of type "
                    f"{type(value).__name__}. Add it to the frame, and pass its name."
                )
            yield value
