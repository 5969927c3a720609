"""The `report` verb. The code that writes a report is imported on first use."""

from collections.abc import Mapping
from contextlib import closing
from typing import Any, Literal, cast

from rocframe.frames.cohort import roles_of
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
    Inference,
    Labels,
    Missing,
    Numbers,
    check_choice,
    check_fraction,
    refuse,
)
from rocframe.progress import Progress, Steps
from rocframe.report.document import Report
from rocframe.verbs.check import bins_by_variable
from rocframe.verbs.driver import FrameT, Verbs

_REPORT_STEPS = 16


class ReportVerbs(Verbs[FrameT]):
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

        data = Data.of(locals())
        check_choice("ci", ci, ("auto", "bootstrap", "bca"))
        check_choice("progress", progress, (None, True, False))
        check_fraction("min_specificity", min_specificity)
        refuse(date is not None and split is None, "date without split")
        request = Request(
            data, Inference.of(locals()), threshold, min_specificity, bins_by_variable(bins), Language(language)
        )
        more = {"variables": subgroups, "over": over, "features": features, "split": split, "date": date}
        loaded = self._source.load({**roles_of(data), **more})
        with closing(Progress("report", progress)) as bar:
            steps = Steps(_REPORT_STEPS, bar.advance)
            report = validation_report(Analysis(cast(Any, self._on(loaded)), loaded, request, lambda: steps.advance(1)))
            steps.finish()
        return report
