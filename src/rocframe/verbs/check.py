"""Checking an analysis for common mistakes."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from rocframe.language import LanguageCode
from rocframe.language.phrases import Language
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
    refuse,
)
from rocframe.verbs import findings
from rocframe.verbs.driver import FrameT, Verbs
from rocframe.verbs.variable_choice import by_variable


class CheckVerbs(Verbs[FrameT]):
    def check(
        self,
        truth: Column,
        score: Columns,
        *,
        subgroups: Columns = None,
        over: Columns = None,
        features: Columns = None,
        split: Column = None,
        date: Column = None,
        bins: Mapping[Any, Bins] | None = None,
        language: LanguageCode = "en",
        by: Columns = None,
        positive: Labels = None,
        negative: Labels = None,
        direction: Directions = "higher",
        weights: Column = None,
        counts: Column = None,
        cluster: Columns = None,
        time: Column = None,
        horizon: Horizons = None,
        censored: Labels = None,
        controls: Controls = "all",
        missing: Missing = "warn",
        progress: bool | None = None,
    ) -> FrameT:
        """Look for the mistakes that spoil a validation. Each finding comes with its figure and what to do.

        Args:
            subgroups: Variables in whose levels to look for a weak AUC, and for calibration that differs.
            over: The column of sites, periods or the like, between which calibration should not differ.
            features: The model's inputs, to see whether one alone nearly decides the outcome.
            split: The column that says train or test. No `cluster=` unit should be in both.
            date: With `split`, when each row is from. The splits' periods should not overlap.
            bins: As in `subgroups`. A numeric variable with over 12 values is otherwise cut into thirds.
            language: Of the messages: `"en"` or `"zh"`.

        The other arguments are described under `rocframe.Roc`.

        Returns:
            A row for each finding, the gravest first: `check, severity` (`"error"`, `"warning"` or `"info"`),
            `value, message`. Findings about the data, not a model, have a null `model`.

        Examples:
            >>> df = pl.DataFrame({"y": [1, 0] * 100, "s": [1, 5, 3, 4, 6, 7, 2, 2] * 25})
            >>> df.roc.check("y", "s").select("check", "severity").rows()
            [('auc_below_half', 'error'), ('not_probabilities', 'info')]
        """

        data = Data.of(locals())
        refuse(date is not None and split is None, "date without split")
        roles = {"variables": subgroups, "sites": over, "features": features, "split": split, "date": date}
        return self._run(
            "check", data, progress, partial(findings.run, bins_by_variable(bins), Language(language)), roles
        )


def bins_by_variable(bins: Mapping[Any, Bins] | None) -> dict[str, int | list[float]]:
    return {name: check_bins(each) for name, each in by_variable("bins", bins).items()}
