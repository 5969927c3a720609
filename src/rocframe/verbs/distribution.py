"""Where the scores of each class lie."""

from collections.abc import Callable
from functools import partial

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.tally import Tally
from rocframe.errors import RocError
from rocframe.frames.model import Model
from rocframe.frames.result import Rows
from rocframe.metrics.confusion import Cuts
from rocframe.options import (
    Bins,
    Column,
    Columns,
    Controls,
    Data,
    Directions,
    Horizons,
    Labels,
    Missing,
    check_bins,
    count_bins,
)
from rocframe.verbs import notes
from rocframe.verbs.driver import FrameT, Verbs, each_model
from rocframe.verbs.job import Job

_DEFAULT_BINS = 30


class DistributionVerbs(Verbs[FrameT]):
    def distribution(
        self,
        truth: Column,
        score: Columns,
        *,
        bins: Bins = _DEFAULT_BINS,
        by: Columns = None,
        positive: Labels = None,
        negative: Labels = None,
        direction: Directions = "higher",
        weights: Column = None,
        counts: Column = None,
        cluster: Column = None,
        time: Column = None,
        horizon: Horizons = None,
        censored: Labels = None,
        controls: Controls = "all",
        missing: Missing = "warn",
        progress: bool | None = None,
    ) -> FrameT:
        """A histogram of the scores in each class.

        Args:
            bins: A count of bins of equal width over the score's finite range, or their edges.

        The other arguments are described under `rocframe.Roc`.

        Returns:
            For each group and model, by rising score: `bin_low, bin_high, share_pos, share_neg` (of each class's
            weight), `n_pos, n_neg`.

        Examples:
            >>> df = pl.DataFrame({"y": [1, 0, 1, 0], "s": [0.9, 0.8, 0.7, 0.1]})
            >>> df.roc.distribution("y", "s", bins=2).select("bin_low", "share_pos", "share_neg").rows()
            [(0.1, 0.0, 0.5), (0.5, 1.0, 0.5)]
        """
        data = Data.of(locals())
        cutting = check_bins(bins)
        return self._run(
            "distribution", data, progress, each_model(partial(_histogram, cutting), (count_bins(cutting), "bins"))
        )


def _histogram(bins: int | list[float], job: Job, model: Model) -> Rows:
    score = model.score
    if not score.is_number:
        raise RocError(
            f"Column {score.name!r} has type {score.dtype}, but a histogram needs numbers. "
            "Cast it to numbers, or use gains(), which has a row for each grade."
        )
    if isinstance(bins, int):
        finite = score.extremes()
        if not np.isfinite(finite).all():
            present = score.array if score.missing is None else score.array[~score.missing]
            finite = present[np.isfinite(present)]
        least, most = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 1.0)
        edges = np.linspace(least, most, bins + 1) if most > least else np.array([least - 0.5, least + 0.5])
        place: Callable[[Array], Array] = Cuts(edges[1:-1], np.ones(len(edges) - 2, bool)).passed
    else:
        edges, place = np.array(bins), score.edge_bins(bins)
    count, tallies = len(edges) - 1, model.tallies()
    job.remark(notes.absent_classes(model, tallies.totals))

    def partial_sums(tally: Tally) -> Array:
        return tally.binned(place(score.orient(tally.scores)), count, (tally.pos, tally.neg, *tally.power(0)))

    weights, rows = np.split(tallies.sum(partial_sums), 2)
    ends = (np.repeat(each, len(job.batch)) for each in (edges[:-1], edges[1:]))
    columns = (*ends, *(weights / tallies.totals[:, None]), *model.per_data_set(rows.astype(np.int64)))
    names = ("bin_low", "bin_high", "share_pos", "share_neg", "n_pos", "n_neg")
    return model.rows_by_member(dict(zip(names, columns, strict=True)), count)
