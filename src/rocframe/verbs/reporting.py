"""Checking an analysis for common mistakes, and writing it up. Their code is imported on first use."""

from collections.abc import Mapping
from contextlib import closing
from functools import partial
from typing import Any, Literal, cast

from rocframe.frames.cohort import roles_of
from rocframe.options import (
    Bins,
    Column,
    Columns,
    Controls,
    Data,
    Directions,
    Horizons,
    Inference,
    Labels,
    Missing,
    Numbers,
    Timing,
    check_bins,
    check_choice,
    check_fraction,
    refuse,
)
from rocframe.progress import Progress, Steps
from rocframe.report.document import Report
from rocframe.report.language import Language, LanguageCode
from rocframe.verbs.driver import FrameT, Verbs
from rocframe.verbs.subgroups import by_variable

_REPORT_STEPS = 16


class ReportVerbs(Verbs[FrameT]):
    def check(
        self,
        truth: Column,
        score: Columns,
        *,
        subgroups: Columns = None,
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
        cluster: Column = None,
        time: Column = None,
        horizon: Horizons = None,
        censored: Labels = None,
        controls: Controls = "all",
        missing: Missing = "warn",
        progress: bool | None = None,
    ) -> FrameT:
        """Look for the mistakes that spoil a validation. Each finding comes with its figure and what to do.

        Args:
            subgroups: Variables in whose levels to look for a weak AUC.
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
        from rocframe.report import checks

        timing = Timing.of(time, horizon, censored, controls)
        data = Data(truth, score, by, positive, negative, direction, weights, counts, cluster, missing, timing)
        refuse(date is not None and split is None, "date without split")
        roles = {"variables": subgroups, "features": features, "split": split, "date": date}
        return self._run("check", data, progress, partial(checks.run, _bins(bins), Language(language)), roles)

    def report(
        self,
        truth: Column,
        score: Columns,
        *,
        subgroups: Columns = None,
        over: Columns = None,
        threshold: Numbers | Mapping[Any, Numbers] | None = None,
        min_specificity: float = 0.9,
        language: LanguageCode = "en",
        bins: Mapping[Any, Bins] | None = None,
        features: Columns = None,
        split: Column = None,
        date: Column = None,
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
        ci: Literal["auto", "bootstrap", "bca"] = "auto",
        level: float = 0.95,
        n_boot: int = 2000,
        seed: int = 0,
        progress: bool | None = None,
    ) -> Report:
        """A whole validation, checked and written up. It holds no row of the data and no `cluster=` id.

        A score that is not a probability gets the parts that apply. A LazyFrame is collected.

        Args:
            subgroups: Variables to split the AUC by.
            over: The column of sites, to pool over with random effects.
            threshold: The cutoff to report, as in `metrics`. By default that of Youden's index.
            min_specificity: The limit on false alarms at which to report sensitivity.
            language: `"en"` or `"zh"`.

        `bins`, `features`, `split` and `date` are as in `check`.
        The other arguments are described under `rocframe.Roc`.

        Returns:
            A `rocframe.Report`, with `.text` (a results paragraph), `.tables`, `.charts` and `.save(path)`.

        Examples:
            >>> report = rocframe.example_cohort(1000).roc.report("died", "new_model", subgroups="sex")
            >>> report.text[:42]
            'The analysis included 1,000 observations, '
        """
        from rocframe.report.analysis import Analysis, Request
        from rocframe.report.validation import validation_report

        timing = Timing.of(time, horizon, censored, controls)
        data = Data(truth, score, None, positive, negative, direction, weights, counts, cluster, missing, timing)
        check_choice("ci", ci, ("auto", "bootstrap", "bca"))
        check_choice("progress", progress, (None, True, False))
        check_fraction("min_specificity", min_specificity)
        refuse(date is not None and split is None, "date without split")
        request = Request(
            data, Inference(ci, level, n_boot, seed), threshold, min_specificity, _bins(bins), Language(language)
        )
        more = {"variables": subgroups, "over": over, "features": features, "split": split, "date": date}
        loaded = self._source.load({**roles_of(data), **more})
        with closing(Progress("report", progress)) as bar:
            steps = Steps(_REPORT_STEPS, bar.advance)
            report = validation_report(Analysis(cast(Any, self._on(loaded)), loaded, request, lambda: steps.advance(1)))
            steps.finish()
        return report


def _bins(bins: Mapping[Any, Bins] | None) -> dict[str, int | list[float]]:
    return {name: check_bins(each) for name, each in by_variable("bins", bins).items()}
