"""The `report` verb. The code that writes a report is imported on first use."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from typing import Any, Literal, cast

from rocframe.errors import RocError, listed
from rocframe.frames.periods import check_every
from rocframe.language import LanguageCode, speaking
from rocframe.language.phrases import Language, Vocabulary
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
    as_list,
    check_choice,
    check_fraction,
    check_how_many,
    check_whole,
    refuse,
)
from rocframe.progress import Progress
from rocframe.report.document import Report
from rocframe.verbs import operating_points
from rocframe.verbs.check import bins_by_variable
from rocframe.verbs.driver import FrameT, Verbs
from rocframe.verbs.prevalences import Prevalences
from rocframe.verbs.timeline import Reference

_MAX_SETTINGS = 60
"""Each has its own part of a table, or its own panel."""


class ReportVerbs(Verbs[FrameT]):
    def report(
        self,
        truth: Column,
        score: Columns,
        *,
        subgroups: Columns = None,
        over: Columns = None,
        reference: Reference = None,
        every: str | None = None,
        threshold: Numbers | Mapping[Any, Numbers] | None = None,
        fpr: Numbers | None = None,
        tpr: Numbers | None = None,
        top: Numbers | None = None,
        prevalence: Numbers | None = None,
        min_specificity: float = 0.9,
        min_rows: int = 5,
        language: LanguageCode = "en",
        vocabulary: Vocabulary = "clinical",
        title: str | None = None,
        labels: Mapping[Any, str] | None = None,
        time_unit: str | None = None,
        sections: str | Iterable[str] | None = None,
        bins: Mapping[Any, Bins] | None = None,
        features: Columns = None,
        split: Column = None,
        date: Column = None,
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
        ci: Literal["auto", "bootstrap", "bca"] = "auto",
        level: float = 0.95,
        n_boot: int = 2000,
        seed: int = 0,
        progress: bool | None = None,
    ) -> Report:
        """A whole validation, checked and written up. It holds no `cluster=` id, and no score but the cutoffs.

        A score that is not a probability gets the parts that apply. A LazyFrame is collected.

        Args:
            subgroups: Variables to split the AUC and the calibration by.
            over: The column of sites, periods or the like, to pool over with random effects.
            reference: As in `monitor`, and so is `every`. With either, or where `over` holds dates, the report
                monitors its periods. By default the reference is the first of them.
            threshold: The operating point to report, as in `metrics`. So are `fpr`, `tpr` and `top`: give one.
            prevalence: The outcome's frequency in the population, or a list of them, for case-control data. Predictive
                values, average precision and net benefit are given at each, and calibration and lift at the first.
            min_specificity: If no operating point is given, the report uses the most sensitive one with at least
                this specificity.
            min_rows: The fewest rows that a bin, a level or a step of a curve may rest on. Smaller ones are merged,
                and the figures at a cutoff that sets fewer apart are withheld. With 1, nothing is.
            language: `"en"` or `"zh"`.
            vocabulary: `"clinical"`, `"credit"`, `"fraud"` or `"general"`. It chooses the words, the order of the
                sections and the leading figures: Gini, KS and lift for credit, and precision and recall for fraud.
            title: The heading of the whole.
            labels: Readable names for columns and levels, such as `{"p_xgb": "Boosted trees", "F": "Women"}`. They
                are used in the text, the charts and the printed tables.
            time_unit: What `time=` counts, such as `"days"`.
            sections: Which to compute and print, in order. They are `findings` (always first), `participants`,
                `discrimination`, `comparison`, `calibration`, `utility`, `threshold`, `precision`, `lift`,
                `distribution`, `subgroups`, `fairness`, `slices`, `heterogeneity`, `monitoring`, `checks` and
                `methods` (always last).

        `bins`, `features`, `split` and `date` are as in `check`. The `features`, or else two or more `subgroups`, are
        also searched for slices. Fairness is judged between the `subgroups`, at the first operating point given.
        The other arguments are described under `rocframe.Roc`.

        Returns:
            A `rocframe.Report`, with `.text` (the main findings, then the results), `.tables`, `.charts` and
            `.save(path)`. It also has `.findings`, `.methods` and `.references`.

        Examples:
            >>> df = rocframe.example_cohort(1000)
            >>> report = df.roc.report("died", "new_model", subgroups="sex", cluster="patient")
            >>> report.findings[0][:26]
            'In 1,000 observations with'
        """
        arguments = dict(locals())
        from rocframe.report.analysis import Analysis, Request
        from rocframe.report.topics import ORDER
        from rocframe.report.validation import FINDINGS, METHODS, SECTIONS, validation_report
        from rocframe.verbs.scanned_study import study_of

        data = Data.of(arguments)
        check_choice("ci", ci, ("auto", "bootstrap", "bca"))
        check_choice("progress", progress, (None, True, False))
        check_fraction("min_specificity", min_specificity)
        check_whole("min_rows", min_rows, 1)
        refuse(date is not None and split is None, "date without split")
        check_every(every)
        if over is None and (reference is not None or every is not None):
            raise RocError("reference= and every= are for monitoring. Pass the column of periods as over= too.")
        operating_points.check_one_point(threshold=threshold, fpr=fpr, tpr=tpr, top=top)
        for name, text in (("title", title), ("time_unit", time_unit)):
            if not isinstance(text, str | None):
                raise RocError(f"{name}= is text, not {text!r:.60}.")
        if time_unit is not None and time is None:
            raise RocError("time_unit= says what the column time= counts. Pass that too, or leave it out.")
        say = Language(language, vocabulary, _by_name(labels), time_unit)
        usual = [FINDINGS, *(topic.name for topic in ORDER[vocabulary]), METHODS]
        chosen = usual if sections is None else as_list(sections)
        for each in chosen or [[]]:
            check_choice("sections", each, SECTIONS)
        prevalences, chosen = Prevalences.of(prevalence, data).values, list(dict.fromkeys(chosen))
        n_points = len(as_list(next((each for each in (fpr, tpr, top) if each is not None), None)))
        check_how_many(
            "combinations of an operating point and a prevalence", n_points * len(prevalences), _MAX_SETTINGS
        )
        request = Request(data, Inference.of(arguments), min_rows, say, chosen, prevalences, arguments)
        more = {"variables": subgroups, "over": over, "features": features, "split": split, "date": date}
        study = study_of(cast(Any, self), data, more, bins_by_variable(bins), min_rows, say, every)
        _check_models_differ(say, study.scores)
        with closing(Progress("report", progress)) as bar, speaking(language, say.words()):
            report = validation_report(Analysis(study, request), bar.advance)
            bar.advance(1)
        return report


def _by_name(labels: Mapping[Any, str] | None) -> dict[str, str]:
    if not isinstance(labels, Mapping | None):
        raise RocError(f"labels= is a mapping such as {{'new_model': 'New model'}}, not {labels!r:.60}.")
    return {str(name): str(label) for name, label in (labels or {}).items()}


def _check_models_differ(say: Language, models: Iterable[str]) -> None:
    names = list(map(say.named, models))
    if shared := {name for name in names if names.count(name) > 1}:
        raise RocError(f"Under labels=, several models would be called {listed(shared)}. Give each its own name.")
