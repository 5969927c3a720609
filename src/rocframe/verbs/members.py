"""The parts of which a pooled figure or a mean curve is made, for charts."""

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from rocframe.core.segments import Segments
from rocframe.frames.model import Model
from rocframe.frames.result import Result, Rows
from rocframe.frames.tidy import read_result
from rocframe.inference.random_effects import RandomEffects
from rocframe.options import Arguments, Columns, Data, Inference
from rocframe.verbs import notes
from rocframe.verbs.driver import in_batches
from rocframe.verbs.estimates import LIMITS, estimate, interval_columns
from rocframe.verbs.job import Job
from rocframe.verbs.metric_choice import MetricChoice, data_of
from rocframe.verbs.namespace import TidyVerbs

_FOLD_POINTS = 150


def _keys(*given: Columns) -> list[Any]:
    return [key for each in given if each is not None for key in (each if isinstance(each, list | tuple) else [each])]


def of_pooled(roc: TidyVerbs[Any], arguments: Arguments) -> pl.DataFrame:
    """The figure of each user, site or reader, and its weight among random effects. `arguments` are `pooled`'s."""
    data, roc = data_of({**arguments, "self": roc}), roc._quietly()
    choices, inference = (
        MetricChoice.each(arguments, data),
        Inference.of({**arguments, "ci": arguments["ci"] and "auto"}),
    )

    def figure(job: Job, model: Model, choice: MetricChoice) -> Rows:
        found = estimate(job, model, choice.for_scores(job.cohort)[model.score.name], inference)
        columns = {"estimate": found.value, **interval_columns(found, *LIMITS), **notes.closing_columns(model, {})}
        return model.rows(choice.columns(model, len(job.batch)) | columns)

    figures = in_batches(lambda job: [figure(job, model, each) for model in job.models() for each in choices])
    members = read_result(
        roc._run("pooled", replace(data, by=_keys(data.by, arguments["over"])), False, figures), "", []
    )
    return (
        with_weights(members, roc, data, arguments["over"], choices)
        if arguments["method"] == "random_effects"
        else members
    )


def with_weights(
    members: pl.DataFrame, roc: TidyVerbs[Any], data: Data, over: Columns, choices: list[MetricChoice]
) -> pl.DataFrame:
    """Add each site's share of the weight, unless that differs between repeats or imputations.

    `members` has a row for each group, site, model and choice, in that order.
    """
    if data.under(roc._design).design.given().keys() & {"fold", "repeat", "imputation"}:
        return members

    def weights(job: Job) -> Result:
        metrics, outer = [each.for_scores(job.cohort) for each in choices], job.batch.outer
        shares = [
            RandomEffects(own[model.score.name], outer).weights(model) for model in job.models() for own in metrics
        ]
        by_site = Segments(outer.offsets * len(shares))
        return job.result([Rows(None, {"weight": np.column_stack(shares).ravel()}, by_site)])

    found = read_result(roc._run("pooled", data, False, weights, {"over": over}), "", ["weight"])
    return members.with_columns(found["weight"])


def of_folds(roc: TidyVerbs[Any], options: Arguments) -> pl.DataFrame:
    """Each fold's own ROC curve. `options` are `curve`'s."""
    design, plain = roc._design, copy(roc._quietly())
    plain._design = replace(design, fold=None, repeat=None, imputation=None)
    by = _keys(options["by"], design.imputation, design.repeat, design.fold)
    return read_result(plain.curve(**{**options, "by": by, "progress": False}, max_points=_FOLD_POINTS), "", [])
