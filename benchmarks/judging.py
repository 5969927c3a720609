"""How a method does over the runs of one setting, and the table of how it does over all settings."""

from dataclasses import dataclass

import numpy as np
import polars as pl

COVERAGE_BAR = 0.92
REJECTION_BAR = 0.065
LEAST_REJECTION = 0.025
"""With ample events, a test that rejects true nulls less often than this is wasting power."""


@dataclass(frozen=True)
class Outcome:
    setting: str
    runs: int
    errors: float
    """The share of runs whose interval missed the truth, or whose test rejected a true null."""
    width: float = np.nan
    power: float = np.nan
    is_ample: bool = False


def of_intervals(setting, result, truth, null=None, limits=("ci_low", "ci_high"), estimate=None) -> Outcome:
    """Runs with no estimate are left out. A run with an estimate and no interval counts as a miss."""
    result = result.drop_nulls(estimate or limits[0])
    low, high = (result[name].to_numpy() for name in limits)
    power = np.nan if null is None else np.mean((low > null) | (high < null))
    covered = (low - 1e-12 <= truth) & (truth <= high + 1e-12)
    return Outcome(str(setting), len(result), 1 - covered.mean(), np.nanmean(high - low), power)


def of_tests(setting, null_p: pl.Series, alternative_p: pl.Series) -> Outcome:
    null_p, alternative_p = null_p.drop_nulls(), alternative_p.drop_nulls()
    return Outcome(
        str(setting), len(null_p), (null_p < 0.05).mean() or 0, power=(alternative_p < 0.05).mean() or np.nan
    )


@dataclass(frozen=True)
class Study:
    name: str
    ours: list[Outcome]
    textbook: list[Outcome]
    is_test: bool = False
    on_average: bool = False
    """Proportions are judged on their mean coverage."""

    def failures(self) -> list[Outcome]:
        """The settings beyond the bar by more than two Monte Carlo standard errors."""
        bar = REJECTION_BAR if self.is_test else 1 - COVERAGE_BAR
        if self.on_average:
            return self.ours if np.mean([each.errors for each in self.ours]) > bar else []

        def margin(rate: float, outcome: Outcome) -> float:
            return 2 * np.sqrt(rate * (1 - rate) / max(outcome.runs, 1))

        return [
            each
            for each in self.ours
            if each.errors > bar + margin(bar, each)
            or (self.is_test and each.is_ample and each.errors < LEAST_REJECTION - margin(LEAST_REJECTION, each))
        ]

    def row(self) -> str:
        def both(figure) -> str:
            ours, textbook = (figure(outcomes) if outcomes else "" for outcomes in (self.ours, self.textbook))
            return f"{ours} ({textbook})" if textbook else ours

        def rate(summary):
            def figure(outcomes):
                errors = summary([each.errors for each in outcomes])
                return f"{errors if self.is_test else 1 - errors:.1%}"

            return figure

        def typical(field, summary, form):
            def figure(outcomes):
                values = [value for each in outcomes if not np.isnan(value := getattr(each, field))]
                return format(summary(values), form) if values else ""

            return figure

        figures = (
            rate(np.max),
            rate(np.mean),
            typical("width", np.median, ".3f"),
            typical("power", np.mean, ".0%"),
        )
        verdict = f"**{len(self.failures())} short**" if self.failures() else "met"
        return "| " + " | ".join([self.name, str(len(self.ours)), *map(both, figures), verdict]) + " |"
