"""Whether the population has moved."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from rocframe.core import parallel
from rocframe.core.arrays import Array
from rocframe.core.text import Text
from rocframe.engines.memory.cohort import MemoryCohort, without_outcome
from rocframe.errors import RocError, listed
from rocframe.frames.model import Model
from rocframe.frames.periods import Periods
from rocframe.frames.reference_bins import Binner, ReferenceRows
from rocframe.frames.result import Result, ResultColumn, Rows
from rocframe.frames.source import Inputs
from rocframe.inference import multiplicity
from rocframe.metrics.psi import Drift, PeriodRows
from rocframe.options import Bins, Column, Columns, Data, Inference, Missing, check_bins, check_choice, check_table_size
from rocframe.verbs import notes
from rocframe.verbs.driver import FrameT, Verbs
from rocframe.verbs.job import Job
from rocframe.verbs.status import StatusLimits, check_limits, refuse_stacked, status
from rocframe.verbs.timeline import Reference, Timeline, period_rows

DEFAULT_BINS = 10


class StabilityVerbs(Verbs[FrameT]):
    def stability(
        self,
        columns: Columns,
        *,
        over: Column,
        reference: Reference,
        bins: Bins | Mapping[Any, Bins] = DEFAULT_BINS,
        every: str | None = None,
        limits: StatusLimits = None,
        by: Columns = None,
        weights: Column = None,
        counts: Column = None,
        cluster: Column = None,
        missing: Missing = "warn",
        ci: Literal["auto"] | None = "auto",
        level: float = 0.95,
        progress: bool | None = None,
    ) -> FrameT:
        """The population stability index (PSI) of some columns, in each period against a reference.

        It needs no outcome. Bins are fixed on the reference. Missing values are a bin, and so is each category,
        new or old. The status leaves green only where the PSI passes its limit and `p_adjusted` is below
        `1 - level`, since small periods pass the customary limits by chance alone.

        Args:
            columns: The scores or features to watch.
            over: The column of periods.
            reference: A period, a list of periods, or a frame such as the development sample.
            bins: For numbers: a count of bins of equal weight in the reference, or their edges; or a mapping from
                column to either.
            every: Cuts a column of dates into periods, such as `"1w"`, `"1mo"` or `"1q"`. Dates may be text.
            limits: The PSI above which a status is amber, and red. By default it is `{"psi": (0.1, 0.25)}`.
            missing: What to do with rows that lack a weight, count or cluster.
            ci: `None` leaves out the tests and the status.

        The other arguments are described under `rocframe.Roc`.

        Returns:
            For each group, each period but the reference, and each column: the `over` key, `column, psi, p_value,
            p_adjusted` (Holm's, over the group's periods and columns), `status, n, n_reference, note`.

        Examples:
            >>> df = pl.DataFrame({"year": [2023, 2023, 2024, 2024], "channel": ["web", "branch"] * 2,
            ...                    "loans": [500, 500, 800, 200]})
            >>> found = df.roc.stability("channel", over="year", reference=2023, counts="loans")
            >>> found.select("year", pl.col("psi").round(3), "status").rows()
            [(2024, 0.416, 'red')]
        """
        data, inference = Data.of({**locals(), "direction": "higher"}), Inference.of(locals())
        refuse_stacked(data, "stability")
        check_choice("ci", ci, ("auto", None))
        if isinstance(bins, Mapping):
            cutting: Any = {str(name): check_bins(each) for name, each in bins.items()}
        else:
            cutting = check_bins(bins)
        roles = {"columns": columns, "match": by}
        timeline = Timeline.of(reference, every, data, roles)
        plan = _StabilityPlan(timeline, cutting, check_limits(limits, ["psi"])["psi"], inference)
        return self._run("stability", data, progress, plan.run, roles | {"over": over}, plan.read)


@dataclass(frozen=True)
class _StabilityPlan:
    timeline: Timeline
    bins: int | list[float] | dict[str, int | list[float]]
    limits: tuple[float, float]
    inference: Inference

    def read(self, inputs: Inputs, data: Data) -> MemoryCohort:
        if not inputs["columns"]:
            raise RocError("columns= selects no column. Pass the scores or features to watch.")
        return without_outcome(self.timeline.inputs(inputs), data)

    def run(self, job: Job) -> Result:
        columns, periods = job.cohort.inputs["columns"], self.timeline.periods(job.cohort)
        names = [column.name for column in columns]
        bins = self.bins if isinstance(self.bins, dict) else dict.fromkeys(names, self.bins)
        if unknown := [name for name in bins if name not in names]:
            raise RocError(f"bins= names {listed(unknown)}, but the columns are {listed(names)}.")
        job.expect(periods.count * len(columns), "periods and columns")
        binners = parallel.each(lambda column: job.cohort.binner(column, bins.get(column.name, DEFAULT_BINS)), columns)
        result = job.each_model(partial(self.of_rows, periods, names, binners))
        result.columns.pop("model", None)
        return result

    def of_rows(self, periods: Periods, names: list[str], binners: list[Binner], job: Job, model: Model) -> Rows:
        rows, found = drifts(job, model, periods, binners, self.inference)
        shape = (periods.count - 1, len(names), len(job.batch))

        def for_each_column(values: Array) -> Array:
            return np.broadcast_to(values[:, None], shape).ravel()

        psi, n_members = np.stack([each.psi for each in found], axis=1).ravel(), shape[0] * shape[1]
        columns: dict[str, ResultColumn] = {
            "column": Text(np.broadcast_to(np.arange(len(names))[:, None], shape).ravel(), tuple(names)),
            "psi": psi,
        }
        n, n_reference = for_each_column(rows.rows[1:]), for_each_column(rows.rows[:1])
        remarks: notes.Remarks = {"no_reference": n_reference == 0}
        if self.inference.ci is not None:
            p_value = np.stack([each.p_value for each in found], axis=1).ravel()
            adjusted = multiplicity.adjusted(p_value.reshape(n_members, shape[2]), "holm").ravel()
            columns |= {"p_value": p_value, "p_adjusted": adjusted}
            columns["status"] = status(psi, self.limits, adjusted, self.inference.level)
            remarks["one_cluster_in_period"] = np.isnan(p_value) & ~np.isnan(psi)
        columns |= {"n": n, "n_reference": n_reference}
        if rows.clusters is not None:
            columns["n_clusters"] = for_each_column(rows.clusters[1:])
        columns["note"] = notes.text(remarks, len(psi))
        return period_rows(model, periods, columns, n > 0)


def drifts(
    job: Job, model: Model, periods: Periods, binners: list[Binner], inference: Inference
) -> tuple[PeriodRows, list[Drift]]:
    """The drift of each column, in the rows of a cohort without outcome."""
    sample, arranged = model.sample, partial(job.batch.values_in, model)
    rows = PeriodRows(sample, arranged(periods.codes), periods.count)
    reference = ReferenceRows(sample, rows.is_reference)

    def of_column(binned: Binner) -> Drift:
        bins, n_bins = binned(arranged, reference)
        check_table_size(len(sample.groups), periods.count * n_bins, "periods and bins")
        job.progress.advance(1 / len(binners))
        return rows.drift(bins, n_bins, inference.ci is not None)

    return rows, parallel.each(of_column, binners)
