"""The `report` verb. The code that writes a report is imported on first use."""

from collections.abc import Mapping
from contextlib import closing
from typing import Any, Literal, cast

from rocframe.language import LanguageCode, speaking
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
    check_whole,
    refuse,
)
from rocframe.progress import Progress, Steps
from rocframe.report.document import Report
from rocframe.verbs.check import bins_by_variable
from rocframe.verbs.driver import FrameT, Verbs

_REPORT_STEPS = 17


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
        min_rows: int = 5,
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
        """A whole validation, checked and written up. It holds no `cluster=` id, and no score but the cutoffs.

        A score that is not a probability gets the parts that apply. A LazyFrame is collected.

        Args:
            subgroups: Variables to split the AUC by.
            over: The column of sites, periods or the like, to pool over with random effects.
            threshold: The cutoff to report, as in `metrics`. By default that of Youden's index.
            min_specificity: The limit on false alarms at which to report sensitivity.
            min_rows: The fewest rows that a bin, a level or a step of a curve may rest on. Smaller ones are merged,
                and the figures at a cutoff that sets fewer apart are withheld. With 1, nothing is.
            language: `"en"` or `"zh"`.

        `bins`, `features`, `split` and `date` are as in `check`.
        The other arguments are described under `rocframe.Roc`.

        Returns:
            A `rocframe.Report`, with `.text` (a results paragraph), `.tables`, `.charts` and `.save(path)`.

        Examples:
            >>> df = rocframe.example_cohort(1000)
            >>> report = df.roc.report("died", "new_model", subgroups="sex", cluster="patient")
            >>> report.text[:42]
            'The analysis included 1,000 observations, '
        """
        from rocframe.report.analysis import Analysis, Request
        from rocframe.report.validation import validation_report
        from rocframe.verbs.study import Study

        data = Data.of(locals())
        check_choice("ci", ci, ("auto", "bootstrap", "bca"))
        check_choice("progress", progress, (None, True, False))
        check_fraction("min_specificity", min_specificity)
        check_whole("min_rows", min_rows, 1)
        refuse(date is not None and split is None, "date without split")
        request = Request(data, Inference.of(locals()), threshold, min_specificity, min_rows, Language(language))
        more = {"variables": subgroups, "over": over, "features": features, "split": split, "date": date}
        study = Study(cast(Any, self), data, more, bins_by_variable(bins), min_rows, request.say)
        with closing(Progress("report", progress)) as bar, speaking(language):
            steps = Steps(_REPORT_STEPS, bar.advance)
            report = validation_report(Analysis(study, request, lambda: steps.advance(1)))
            steps.finish()
        return report
