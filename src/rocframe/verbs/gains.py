"""How the positives gather in the bins with the highest scores."""

from functools import partial

import numpy as np

from rocframe.frames.model import Model
from rocframe.frames.result import Result, ResultColumn, Rows
from rocframe.metrics import binning
from rocframe.options import Bins, Column, Columns, Data, Directions, Labels, Missing, Numbers, check_bins, count_bins
from rocframe.verbs import notes
from rocframe.verbs.driver import FrameT, Verbs
from rocframe.verbs.job import Job
from rocframe.verbs.prevalences import Prevalences, in_population


class GainsVerbs(Verbs[FrameT]):
    def gains(
        self,
        truth: Column,
        score: Columns,
        *,
        bins: Bins = 10,
        prevalence: Numbers | None = None,
        by: Columns = None,
        positive: Labels = None,
        negative: Labels = None,
        direction: Directions = "higher",
        weights: Column = None,
        counts: Column = None,
        cluster: Column = None,
        missing: Missing = "warn",
        progress: bool | None = None,
    ) -> FrameT:
        """The gains table of credit scoring and marketing: how the positives gather in the best bins.

        Args:
            bins: A count of bins of equal weight, of which ties may leave fewer; or their edges. A score with
                no more values than that, such as a grade, gets a row for each value.
            prevalence: The outcome's frequency in the population, or a list of them, for data sampled by outcome.
            cluster: Leaves out the rows that lack one, so that the table has the rows of `auc`.

        The other arguments are described under `rocframe.Roc`.

        Returns:
            For each group and model, from the most positive bin: `bin, score_min, score_max, n` (rows),
            `share` (of the weight), `n_pos, rate, lift` (the rate over the prevalence), and the cumulative
            `captured` (share of the positives) and `ks` (its gap from the share of the negatives).
            Under `weights=`, `n_weighted` and `n_pos_weighted` follow: the sums of weights behind `rate`.

        Examples:
            >>> df = pl.DataFrame({"y": [1, 1, 0, 0], "s": [0.9, 0.8, 0.7, 0.1]})
            >>> df.roc.gains("y", "s", bins=2).select("bin", "n", "lift", "captured").rows()
            [(1, 2, 2.0, 1.0), (2, 2, 0.0, 1.0)]
        """
        data = Data.of(locals())
        cutting = check_bins(bins)
        prevalences = Prevalences.of(prevalence, data)

        def work(job: Job) -> Result:
            job.expect(count_bins(cutting) * len(prevalences.values), "bins")
            return prevalences.each_model(job, partial(_gains, cutting))

        return self._run("gains", data, progress, work)


def _gains(bins: int | list[float], prevalence: float | None, job: Job, model: Model) -> Rows:
    model = in_population(job, model, prevalence)
    cutting = model.score.binning(bins)
    tallies = model.tallies()
    job.remark(notes.absent_classes(model, tallies.totals))
    table = binning.binned(tallies, cutting)
    rows, weights, running = table.rows.sum(axis=0), table.weights.sum(axis=0), table.weights.cumsum(axis=1)
    kept, (captured, let_in) = (rows > 0) | cutting.keeps_empty, running / running[:, -1:]
    rate, total = table.weights[0] / weights, tallies.totals.sum(axis=0)
    least, most = (table.highest, table.lowest) if model.score.lower else (table.lowest, table.highest)
    tables: dict[str, ResultColumn] = {
        "bin": kept.cumsum(axis=0),
        "score_min": model.thresholds(least, rows == 0),
        "score_max": model.thresholds(most, rows == 0),
        "n": model.per_data_set(rows),
        "share": weights / total,
        "n_pos": model.per_data_set(table.rows[0]),
        "rate": rate,
        "lift": rate * total / tallies.totals[0],
        "captured": captured,
        "ks": np.abs(captured - let_in),
    }
    if job.cohort.inputs["weights"]:
        unit = job.cohort.weight_unit * model.weight_unit
        tables |= {"n_weighted": weights * unit, "n_pos_weighted": table.weights[0] * unit}
    return model.rows_by_member(tables, cutting.count, kept)
