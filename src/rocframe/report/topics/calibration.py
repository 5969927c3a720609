"""Whether the risks are right."""

from collections.abc import Iterable, Iterator
from decimal import ROUND_CEILING, Context
from typing import Any

import numpy as np
import polars as pl

from rocframe import formatting, plot
from rocframe.plot import defaults
from rocframe.report.topic import Drawn, Printed, Row, Topic

_METRICS = ("oe_ratio", "calibration_intercept", "calibration_slope", "ici", "brier", "scaled_brier", "log_loss")


class Calibration(Topic):
    name, precedence = "calibration", 7

    def compute(self) -> None:
        analysis, roc, risks = self.analysis, self.analysis.roc, self.analysis.risks
        if not risks:
            return
        analysis.add("summary", [roc.summary(**self._options(risks), metrics=_METRICS, **analysis.interval)])
        events = self.tables["summary"].select(pl.min_horizontal("n_pos", "n_neg").min()).item()
        self._is_binned = events < defaults.FEWEST_FOR_A_CURVE
        self._spread = pl.concat(
            roc.calibration(**self._options([name]), bins=analysis.edges(name), ci=None) for name in risks
        )
        analysis.add("calibration", map(self._bins if self._is_binned else self._curve, risks))

    def _options(self, names: list[str]) -> dict[str, Any]:
        return self.analysis.options(names, prevalence=self.request.prevalences[0])

    def _bins(self, name: str) -> pl.DataFrame:
        """A few bins of about equal size, whose edges are among the histogram's."""
        histogram = self._spread.filter(model=name)
        below = (histogram["n"].cum_sum() / histogram["n"].sum()).to_numpy()
        ends = abs(below[:, None] - np.arange(1, defaults.FEW_BINS) / defaults.FEW_BINS).argmin(axis=0)
        edges = sorted({0, *histogram["bin_high"].gather(ends), 1})
        return self.analysis.roc.calibration(**self._options([name]), bins=edges, **self.analysis.interval).drop("n")

    def _curve(self, name: str) -> pl.DataFrame:
        """The smooth curve between round numbers. It is rounded, because exact heights give away the spline's knots."""
        analysis = self.analysis
        curve = analysis.roc.calibration(**self._options([name]), **analysis.interval).drop("n")
        risks = curve["predicted"].to_numpy()
        # Most of a rare outcome's risks lie in the first bin, so the curve starts at a round number inside it.
        low = self.study.scales[name].bulk(self.study.min_size)[0]
        start = float(Context(1, ROUND_CEILING).create_decimal(low))
        granted = (start, *analysis.edges(name)[1:-1], *self.study.scales[name].round_numbers())
        is_rare = analysis.prevalence < defaults.RARE
        inside = [each for each in granted if len(risks) and risks[0] <= each <= risks[-1] and (each or not is_rare)]
        grid = (
            np.unique((np.geomspace if is_rare else np.linspace)(min(inside), max(inside), 100))
            if inside
            else np.empty(0)
        )
        figures = (
            pl.Series(each, np.interp(grid, risks, curve[each]) if inside else grid).fill_nan(None).round_sig_figs(3)
            for each in ("observed", "ci_low", "ci_high")
        )
        return curve[[0] * len(grid)].with_columns(pl.Series("predicted", grid), *figures)

    def _judged(self, model: Row) -> tuple[Row, Row, str]:
        """O:E, the slope, and the faults that their intervals bear out."""
        ratio, slope = (self.rows("summary", model, metric=each)[0] for each in ("oe_ratio", "calibration_slope"))
        faults = [
            below if row["ci_high"] < 1 else above
            for row, below, above in ((ratio, "too high", "too low"), (slope, "too extreme", "too moderate"))
            if row["ci_low"] is not None and not row["ci_low"] <= 1 <= row["ci_high"]
        ]
        faults = [*faults[:-1], "reversed"] if (slope["ci_high"] or 0) < 0 else faults
        return ratio, slope, self.say.listed(list(map(self.say, faults))) if faults else ""

    def finding(self, model: Row) -> Iterable[str]:
        return self._at_prevalence(self._finding(model))

    def sentences(self, model: Row) -> Iterable[str]:
        return self._at_prevalence(self._sentences(model))

    def _at_prevalence(self, sentences: Iterable[str]) -> list[str]:
        return [self.at_prevalence(self.request.prevalences[0], text)] if (text := self.joined(sentences)) else []

    def _finding(self, model: Row) -> Iterator[str]:
        if model["model"] not in self.analysis.risks:
            return
        ratio, slope, faults = self._judged(model)
        if ratio["ci_low"] is None or slope["ci_low"] is None:
            yield from self._sentences(model)
        elif faults:
            figures = {
                "ratio": formatting.figure(ratio["estimate"], 2),
                "slope": formatting.figure(slope["estimate"], 2),
            }
            yield self.say("finding miscalibrated", subject=self.subject(model), faults=faults, **figures)
        else:
            yield self.say(
                "finding calibrated", subject=self.subject(model), ratio=self.figure(ratio), slope=self.figure(slope)
            )

    def _sentences(self, model: Row) -> Iterator[str]:
        if model["model"] not in self.analysis.risks:
            return
        ratio, slope, faults = self._judged(model)
        if ratio["estimate"] is not None:
            phrase = "no slope" if slope["estimate"] is None else "calibration"
            yield self.say(phrase, subject=self.subject(model), ratio=self.figure(ratio), slope=self.figure(slope))
            yield from [self.say("miscalibrated", faults=faults)] * bool(faults)

    def charts(self) -> Iterator[Drawn]:
        if len(self.tables.get("calibration", ())):
            curves, summary = self.labelled("calibration"), self.labelled("summary")
            drawn = plot.calibration(curves, spread=self.labelled(self._spread), summary=summary, **self.look())
            yield Drawn(
                "calibration",
                drawn,
                self.say("figure calibration" + " bins" * self._is_binned, level=self.percent_level),
            )

    def printed(self) -> Iterable[Printed]:
        return [Printed("summary", "metric estimate", self.say("table summary", level=self.percent_level), wide=True)]

    def methods(self) -> Iterable[str]:
        return self.cited("calibration", "calibration auto") if "summary" in self.tables else ()
