"""The `.roc` namespace of polars expressions."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from rocframe.accessor import register
from rocframe.arguments import PublicMethods
from rocframe.core.arrays import Array, undefined_as_nan
from rocframe.core.segments import Segments
from rocframe.engines.memory.cohort import MemoryCohort
from rocframe.errors import CallSite, RocError
from rocframe.frames.grouping import Grouping
from rocframe.frames.roles import roles_of
from rocframe.frames.source import Inputs
from rocframe.inference.statistic import Statistic
from rocframe.metrics.auc import Auc
from rocframe.metrics.average_precision import AveragePrecision
from rocframe.metrics.ks import Ks
from rocframe.options import Data, Direction, Labels, Missing
from rocframe.verbs import notes
from rocframe.verbs.job import Job


class RocExpr(PublicMethods):
    """Statistics of a score as one Float64, in `select`, `over`, `group_by().agg` and `group_by_dynamic().agg`.

    `RocExpr(pl.col("p"))` is `pl.col("p").roc`, in a form that type checkers can see. The arguments mean what
    they do in `rocframe.Roc`. A group for which a statistic is undefined gives null, with a warning.
    """

    def __init__(self, score: pl.Expr) -> None:
        self._score = score

    def auc(
        self,
        truth: str | pl.Expr,
        *,
        positive: Labels = None,
        negative: Labels = None,
        direction: Direction = "higher",
        weights: str | pl.Expr | None = None,
        counts: str | pl.Expr | None = None,
        missing: Missing = "warn",
    ) -> pl.Expr:
        """The area under the ROC curve.

        Examples:
            >>> df = pl.DataFrame({"y": [1, 0, 1, 0], "s": [0.9, 0.8, 0.7, 0.1]})
            >>> df.select(pl.col("s").roc.auc("y")).item()
            0.75
        """
        data = Data.of(locals() | {"score": self._score})
        return _aggregate(data, Auc())

    def average_precision(
        self,
        truth: str | pl.Expr,
        *,
        positive: Labels = None,
        negative: Labels = None,
        direction: Direction = "higher",
        weights: str | pl.Expr | None = None,
        counts: str | pl.Expr | None = None,
        missing: Missing = "warn",
    ) -> pl.Expr:
        """The precision at each positive's score, averaged over the positives.

        Examples:
            >>> df = pl.DataFrame({"y": [1, 0, 1, 0], "s": [0.9, 0.8, 0.7, 0.1]})
            >>> df.select(pl.col("s").roc.average_precision("y").round(3)).item()
            0.833
        """
        data = Data.of(locals() | {"score": self._score})
        return _aggregate(data, AveragePrecision())

    def ks(
        self,
        truth: str | pl.Expr,
        *,
        positive: Labels = None,
        negative: Labels = None,
        direction: Direction = "higher",
        weights: str | pl.Expr | None = None,
        counts: str | pl.Expr | None = None,
        missing: Missing = "warn",
    ) -> pl.Expr:
        """The Kolmogorov-Smirnov statistic: the largest gap, either way, between the true and false positive rates.

        Examples:
            >>> df = pl.DataFrame({"y": [1, 0, 1, 0], "s": [0.9, 0.8, 0.7, 0.1]})
            >>> df.select(pl.col("s").roc.ks("y")).item()
            0.5
        """
        data = Data.of(locals() | {"score": self._score})
        return _aggregate(data, Ks())


def _aggregate(data: Data, statistic: Statistic) -> pl.Expr:
    site = CallSite.here()
    roles = roles_of(data)
    given = {role: roles[role] for role in ("score", "truth", "weights", "counts") if roles[role] is not None}

    def estimates(job: Job) -> Array:
        (model,) = job.models()
        tallies = model.tallies(merge=statistic.merges_runs)
        job.remark(notes.absent_classes(model, tallies.totals))
        return statistic.fit(tallies).estimate

    def of_groups(lists: Sequence[pl.Series]) -> pl.Series:
        sizes = lists[0].list.len()
        inputs: Inputs = {role: [] for role in roles}
        for role, column in zip(given, lists, strict=True):
            if not column.list.len().equals(sizes):
                raise RocError(
                    f"{role}= ({column.name!r}) and the score ({lists[0].name!r}) differ in length. "
                    "Filter the frame, or filter both alike."
                )
            inputs[role] = [column.explode(empty_as_null=False)]
        job = Job(
            MemoryCohort(inputs, data, grouping=Grouping.in_place(Segments.of_sizes(sizes.to_numpy()))), lambda _: None
        )
        with undefined_as_nan():
            values = np.concatenate(job.over_batches(estimates, is_light=True))
        for message in job.warnings(data):
            site.warn(message)
        return pl.Series(values, nan_to_null=True)

    # An elementwise function of the imploded columns gets all groups in one call, not one call a group.
    lists = [_expression(role, column).implode() for role, column in given.items()]
    return pl.map_batches(lists, of_groups, pl.Float64, is_elementwise=True)


def _expression(role: str, column: object) -> pl.Expr:
    if isinstance(column, pl.Expr):
        return column
    if isinstance(column, str):
        return pl.selectors.by_name(column).as_expr()
    raise RocError(f"{role}= takes a column name or an expression, not a value of type {type(column).__name__}.")


register(RocExpr, pl.Expr, pl.api.register_expr_namespace)
