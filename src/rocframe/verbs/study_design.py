"""Saying once how the data came about."""

from copy import copy
from dataclasses import replace
from typing import Self

from rocframe.options import Column, Columns, StudyDesign, refuse
from rocframe.verbs.driver import FrameT, Verbs


class DesignVerbs(Verbs[FrameT]):
    def design(
        self,
        *,
        weights: Column = None,
        counts: Column = None,
        cluster: Columns = None,
        strata: Columns = None,
        fold: Column = None,
        repeat: Column = None,
        imputation: Column = None,
    ) -> Self:
        """Say how the data came about. Every verb, chart and report of the result allows for it.

        The parts combine, with each other and with `time=`. Results keep their columns: `ci_method` names the design,
        and `n_pos` and `n_neg` count one repeat or one imputation.

        Args:
            weights: Sampling weights, as in any verb.
            counts: Frequency counts, as in any verb.
            cluster: The column, or columns, of the unit that rows share. Its codes count within their stratum.
            strata: The strata of a survey. `by=` and `subgroups` then estimate domains of the whole survey, so use
                them instead of filtering the frame.
            fold: For out-of-fold predictions, the fold that held each row out. Figures of ranking are then means over
                the folds, and intervals allow for the folds' sharing their training rows.
            repeat: For repeated cross-validation, the repeat. More repeats do not narrow the intervals.
            imputation: For stacked imputed data sets, the imputation. Figures are pooled by Rubin's rules.

        Returns:
            The same verbs as `df.roc`, under this design.

        Examples:
            >>> cv = pl.DataFrame({"fold": [1, 1, 2, 2], "y": [1, 0, 1, 0], "s": [2, 1, 9, 8]})
            >>> cv.roc.design(fold="fold").auc("y", "s")["auc"].item(), cv.roc.auc("y", "s")["auc"].item()
            (1.0, 0.75)
        """
        given = StudyDesign(weights, counts, cluster, strata, fold, repeat, imputation).given()
        for name in given:
            refuse(name in self._design.given(), "given twice", name)
        designed = copy(self)
        designed._design = replace(self._design, **given)
        return designed
