"""The `.roc` namespace of polars and pandas frames."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol, overload

import pandas as pd
import polars as pl

from rocframe.engines.choice import engine_of
from rocframe.frames.array_source import NoFrame
from rocframe.report.verb import ReportVerbs
from rocframe.verbs.driver import FrameT
from rocframe.verbs.namespace import TidyVerbs

if TYPE_CHECKING:
    from rocframe.plot.one_step import Plots


class _OnCluster(Protocol):
    """Dask and Spark frames both have this."""

    def persist(self) -> Any: ...


class Roc(TidyVerbs[FrameT], ReportVerbs[FrameT]):
    """The verbs that judge a scoring model. `Roc(df)` is `df.roc`, in a form that type checkers can see.

    Every verb is `verb(truth, score, *, ...)` and returns a plain frame of the kind that came in. An
    option means the same in every verb that takes it. A column is a name, an array or a Series, and on polars frames
    it may be an expression. `Roc(table)` also takes an Arrow table, a DuckDB relation or an Ibis table, and gives
    polars frames; or a Dask or Spark frame, on whose cluster it computes, and gives pandas frames.

    - `truth`: the outcome column.
    - `score`: a column, a list of them, a polars selector, or a mapping from a name to a column. Each is one
      `model` in the result.
    - `by`: a column or a list of them. There is a result for each combination present.
    - `positive`, `negative`: the labels of the classes; either may be a list. Boolean, 0/1 and -1/1
      outcomes need neither, other pairs need `positive`, and three or more labels need both.
    - `direction`: whether `"higher"` or `"lower"` scores mean positive, or a mapping from score column
      to either. It is never guessed.
    - `weights`: sampling weights. Rescaling them changes no rate, estimate or interval.
    - `counts`: frequency counts. The result equals that of the rows repeated.
    - `cluster`: the unit that rows share, such as a patient. Variances and resampling go by unit.
    - `time`, `horizon`: for a censored outcome, the column of follow-up times, and the time by which an event
      makes a case: a number, a list, or a mapping from score column to its own. `truth` is then the status.
    - `censored`: the status that means censored; needless with two labels, or where 0 is one. Others compete.
    - `controls`: whether those with a competing event are controls (`"all"`) or left out (`"event_free"`).
    - `missing`: what to do with rows that lack a value: `"warn"` (drop, count and warn), `"drop"` (drop
      and count) or `"raise"`.
    - `ci`, `level`: the interval: `"auto"` (never resamples), `"bootstrap"` (percentile), `"bca"` or `None`.
    - `n_boot`, `seed`: the bootstrap's replicates. With one version of rocframe and NumPy, the same call gives the
      same numbers, whatever the row order, the thread count or the other groups present.
    - `progress`: `None` shows a bar after two seconds in a terminal or notebook; `True` always; `False` never.
    """

    @overload
    def __init__(self, frame: FrameT) -> None: ...
    @overload
    def __init__(self: Roc[pd.DataFrame], frame: _OnCluster) -> None: ...
    @overload
    def __init__(self: Roc[pl.DataFrame], frame: object) -> None: ...
    def __init__(self, frame: Any) -> None:
        self._engine = engine_of(frame)

    @property
    def plot(self) -> Plots[FrameT]:
        """Compute and draw in one step, as in `df.roc.plot.curve("died", "risk")`."""
        from rocframe.plot.one_step import Plots  # Altair is slow to import

        return Plots(self)


roc: Roc[pl.DataFrame] = Roc(NoFrame())
"""The verbs with no frame, for arrays: `rocframe.roc.auc(y, score, by=site)`. Results are polars frames."""


class _Uncached:
    """Makes the namespace anew at each use. Cached on its frame, it would keep the frame alive in a cycle."""

    def __init__(self, namespace: type) -> None:
        self._namespace = namespace

    def __get__(self, frame: object, owner: type) -> Any:
        return self._namespace if frame is None else self._namespace(frame)


def register(namespace: type, owner: type, registrar: Callable[[str], Callable[[Any], Any]]) -> None:
    """Give a class its `.roc`, by way of its library's own `registrar`."""
    registrar("roc")(namespace)
    owner.roc = _Uncached(namespace)  # type: ignore[attr-defined]


register(Roc, pl.DataFrame, pl.api.register_dataframe_namespace)
register(Roc, pl.LazyFrame, pl.api.register_lazyframe_namespace)
register(Roc, pd.DataFrame, pd.api.extensions.register_dataframe_accessor)
