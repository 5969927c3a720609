"""Whether the risks of each grade were high enough."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.sample import Sample
from rocframe.core.text import Text
from rocframe.errors import RocError, listed
from rocframe.frames.model import Model
from rocframe.frames.result import Result, ResultColumn, Rows, concatenate
from rocframe.frames.variables import Variable, range_texts, read_variable
from rocframe.inference import multiplicity
from rocframe.inference.infer import Quantity
from rocframe.inference.level_pairs import LevelPairs
from rocframe.inference.levels import with_levels
from rocframe.inference.single import Each
from rocframe.language import worded
from rocframe.metrics import binning
from rocframe.metrics.grade_rates import Jeffreys, MeanRisk
from rocframe.metrics.table_metrics import TableMeasures, TableMetric
from rocframe.options import Bins, Column, Columns, Data, Directions, Inference, Labels, Missing, check_bins, count_bins
from rocframe.verbs import notes
from rocframe.verbs.driver import FrameT, Verbs
from rocframe.verbs.job import Job
from rocframe.verbs.status import StatusLimits, check_limits, refuse_stacked, status

_DEFAULT_BINS = 10


class BacktestVerbs(Verbs[FrameT]):
    def backtest(
        self,
        truth: Column,
        score: Columns,
        *,
        grade: Column = None,
        bins: Bins = _DEFAULT_BINS,
        limits: StatusLimits = None,
        by: Columns = None,
        positive: Labels = None,
        negative: Labels = None,
        direction: Directions = "higher",
        weights: Column = None,
        counts: Column = None,
        cluster: Column = None,
        missing: Missing = "warn",
        ci: Literal["auto"] | None = "auto",
        level: float = 0.95,
        progress: bool | None = None,
    ) -> FrameT:
        """The observed rate against the predicted risk in each grade, with a test that the risk is understated.

        The scores must be probabilities. The status leaves green only where the observed rate is above the
        predicted one by more than its limit, and `p_adjusted` is below `1 - level`.

        Args:
            grade: The column of rating grades. Rows without one form the grade `"(missing)"`.
            bins: Without `grade`: a count of bins of equal weight, numbered from the lowest risks, or their edges.
            limits: By how much the observed rate must exceed the predicted one for amber and for red. By default
                it is `{"oe_ratio": (0.1, 0.2)}`, which is by 10% and by 20%.

        The other arguments are described under `rocframe.Roc`.

        Returns:
            For each group and model, each grade and last (with a null `grade`) all rows: `grade, predicted,
            observed, ci_low, ci_high` (Jeffreys's limits), `p_value` (Jeffreys's one-sided test), `p_adjusted`
            (the exact binomial test, with Holm's correction over these rows), `status`, then
            `n_pos, n_neg, n_missing, note`.

        Examples:
            >>> df = pl.DataFrame({"grade": ["A", "A", "B", "B"], "pd": [0.01, 0.01, 0.05, 0.05],
            ...                    "default": [1, 0, 1, 0], "loans": [11, 989, 90, 910]})
            >>> df.roc.backtest("default", "pd", grade="grade", counts="loans").select("grade", "status").rows()
            [('A', 'green'), ('B', 'red'), (None, 'red')]
        """
        data, inference = Data.of(locals()), Inference.of(locals())
        refuse_stacked(data, "backtest")
        if not (ci is None or ci == "auto"):
            raise RocError(f"A back-test has Jeffreys's interval and test, so ci={ci!r} has no part. Leave it out.")
        cutting = check_bins(bins)
        if grade is not None and cutting != _DEFAULT_BINS:
            raise RocError("bins= cuts the risks into grades, so it has no part beside grade=. Leave one of them out.")
        plan = _BacktestPlan(cutting, check_limits(limits, ["oe_ratio"])["oe_ratio"], inference)
        return self._run("backtest", data, progress, plan.run, {"grade": grade})


@dataclass(frozen=True)
class _BacktestPlan:
    bins: int | list[float]
    limits: tuple[float, float]
    inference: Inference

    def run(self, job: Job) -> Result:
        job.cohort.require_probabilities("a back-test")
        if len(names := [column.name for column in job.cohort.inputs["grade"]]) > 1:
            raise RocError(f"grade= takes one column, but got {listed(names)}. Pass the others as by=.")
        given = [read_variable(column, None, None) for column in job.cohort.inputs["grade"]]
        job.expect(len(given[0].levels) if given else count_bins(self.bins), "grades")
        return job.each_model(lambda job, model: self.of_model(job, model, given[0] if given else None))

    def of_model(self, job: Job, model: Model, grades: Variable | None) -> Rows:
        # The observed rate is the predictive value of a test that everyone passes.
        metrics = [TableMetric(TableMeasures(["ppv"], model.score.cuts([0]), None)), MeanRisk()]
        names, codes = self._bins(model) if grades is None else self._grades(job, model, grades)
        rows = with_levels(model.sample, [codes])
        observed, _, predicted, _ = job.infer(LevelPairs(metrics, len(names)), rows, self.inference)
        assert observed.sample is not None
        if grades is None:
            own = _in_bins(model, observed.sample)
        else:
            own = job.batch.split(model, grades.codes, len(names), observed.sample)
        parts = [
            self._columns(names, own, observed, predicted),
            self._columns([None], model, *job.infer(Each(metrics), model, self.inference)),
        ]
        tables = {name: concatenate([part[name] for part in parts]) for name in parts[0]}
        if isinstance(exact := tables.get("p_adjusted"), np.ndarray):
            tables["p_adjusted"] = adjusted = multiplicity.adjusted(exact.reshape(len(names) + 1, -1), "holm").ravel()
            excess = np.divide(tables["observed"], np.maximum(tables["predicted"], 1e-300)) - 1  # type: ignore[arg-type]
            tables["status"] = status(excess, self.limits, adjusted, self.inference.level)
        is_filled = (own.class_rows.sum(axis=0) + own.n_missing > 0) | (not isinstance(self.bins, int))
        return model.rows_by_member(tables, len(names) + 1, np.append(is_filled, np.ones(len(job.batch), bool)))

    def _grades(self, job: Job, model: Model, grades: Variable) -> tuple[list[str | None], Array]:
        names = [worded("missing_grade") if each is None else each for each in grades.levels or [None]]
        return list(names), job.batch.values_in(model, grades.codes)

    def _bins(self, model: Model) -> tuple[list[str | None], Array]:
        tallies = model.tallies(trace=True)
        cutting = binning.suited(tallies, model.score.binning(self.bins))
        falling = tallies.at_rows(lambda tally: (cutting.of_entries(tally),) * 2, np.int32)
        if not isinstance(self.bins, int):
            return list(range_texts(self.bins)), cutting.count - 1 - falling
        # Tied risks leave some bins empty, and the others are numbered without gaps.
        is_filled = binning.binned(tallies, cutting).rows.sum(axis=0) > 0
        numbers = is_filled[::-1].cumsum(axis=0)[::-1] - 1
        codes = model.sample.column(
            lambda rows, own: rows.groups.fill(lambda at: numbers[own[at.rows], at.owners()], np.int32), falling
        )
        return [str(each + 1) for each in range(self.bins)], codes

    def _columns(
        self, names: list[str | None], model: Model, observed: Quantity, predicted: Quantity
    ) -> dict[str, ResultColumn]:
        size = len(observed.value)
        columns: dict[str, ResultColumn] = {
            "grade": Text(np.repeat(np.arange(len(names)), size // len(names)), tuple(names)),
            "predicted": predicted.value,
            "observed": observed.value,
        }
        if (estimate := observed.estimate) and estimate.evidence:
            limits = Jeffreys(observed.value, estimate.evidence.trials)
            columns["ci_low"], columns["ci_high"] = limits.interval(self.inference.level, estimate.df)
            columns["p_value"] = limits.understated_p(predicted.value, estimate.df)
            columns["p_adjusted"] = limits.exact_understated_p(predicted.value, estimate.df)
            columns["status"] = Text.constant(None, size)
        return columns | notes.closing_columns(model, {"no_rows": np.isnan(observed.value)})


def _in_bins(model: Model, cells: Sample) -> Model:
    """A row that lacks its risk is in no bin, so only the row for all counts those missing."""
    return replace(model, sample=cells, class_rows=cells.class_rows(), n_missing=np.zeros(len(cells.groups), np.int64))
