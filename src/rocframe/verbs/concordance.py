"""How well a score ranks times to an event."""

from dataclasses import replace
from functools import partial
from typing import Literal, TypeAlias, get_args

import numpy as np

from rocframe.errors import RocError
from rocframe.frames.model import Model
from rocframe.frames.result import Rows
from rocframe.inference.single import Each
from rocframe.metrics.concordance import Concordance
from rocframe.options import (
    Ci,
    Column,
    Columns,
    Controls,
    Data,
    Directions,
    Inference,
    Labels,
    Missing,
    Timing,
    check_choice,
    check_positive,
    refuse,
)
from rocframe.verbs import notes
from rocframe.verbs.driver import FrameT, Verbs, each_model
from rocframe.verbs.estimates import LIMITS, interval_columns
from rocframe.verbs.job import Job

Method: TypeAlias = Literal["harrell", "uno"]


class ConcordanceVerbs(Verbs[FrameT]):
    def concordance(
        self,
        truth: Column,
        score: Columns,
        *,
        time: Column,
        method: Method = "harrell",
        tau: float | None = None,
        by: Columns = None,
        positive: Labels = None,
        censored: Labels = None,
        controls: Controls = "all",
        direction: Directions = "higher",
        weights: Column = None,
        counts: Column = None,
        cluster: Column = None,
        missing: Missing = "warn",
        ci: Ci = "auto",
        level: float = 0.95,
        n_boot: int = 2000,
        seed: int = 0,
        progress: bool | None = None,
    ) -> FrameT:
        """The C index: of the pairs whose order of events is known, the share that the score has right.

        An event precedes a censoring at the same time, and tied scores count one half.

        Args:
            method: `"harrell"`, or `"uno"`, whose weights free it from the pattern of censoring.
            tau: Count only the events up to this time. Uno's weights get large near the end of follow-up.
            controls: With competing risks, `"all"` keeps those who had a competing event as comparisons for
                later events too (Wolbers). `"event_free"` compares them with earlier events only.

        The other arguments are described under `rocframe.Roc`.

        Returns:
            A row for each group and model: `concordance, se, ci_low, ci_high`, then `n_pos` (events up to `tau`),
            `n_neg` (competing events, and people followed beyond `tau`), `n_censored, n_missing, note`.

        Examples:
            >>> df = pl.DataFrame({"days": [1, 2, 3], "event": [1, 1, 0], "s": [3, 1, 2]})
            >>> df.roc.concordance("event", "s", time="days")["concordance"].round(3).item()
            0.667
        """
        check_choice("method", method, get_args(Method))
        if time is None:
            raise RocError("concordance needs time=: the column of follow-up times.")
        if tau is not None:
            check_positive("tau", tau)
        check_choice("controls", controls, get_args(Controls))
        timing = Timing(time, np.inf if tau is None else tau, censored, controls, needs_follow_up=False)
        data = Data.of(locals())
        inference = Inference.of(locals())
        refuse(inference.ci == "delong", "delong", "concordance")
        return self._run("concordance", data, progress, each_model(partial(_concordance, method, inference)))


def _concordance(method: Method, inference: Inference, job: Job, model: Model) -> Rows:
    (found,) = job.infer(Each([Concordance(is_uno=method == "uno")]), model, inference)
    sample, as_events = model.sample, replace(model, class_rows=np.array([model.class_rows[0]] * 2))
    remarks = {"no_events": sample.groups.count(sample.positive) == 0, **found.remarks}
    columns = {"concordance": found.value, **interval_columns(found, "se", *LIMITS)}
    return Rows(
        model.score.name, columns | notes.closing_columns(model, remarks | notes.of_resampling(as_events, inference))
    )
