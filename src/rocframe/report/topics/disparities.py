"""Whether a model as a test treats subgroups alike, and where it fails unasked."""

from collections.abc import Iterable, Iterator
from typing import Any

import polars as pl

from rocframe import formatting, plot
from rocframe.errors import RocError
from rocframe.frames.features import Feature
from rocframe.report.analysis import ROWS
from rocframe.report.topic import FOREST_WIDTH, Drawn, Printed, Row, Topic
from rocframe.report.topics.threshold import WAYS
from rocframe.verbs.fairness import MAX_COMPARED_LEVELS
from rocframe.verbs.slices import MAX_FEATURES

_MOST_SLICES = 5
_LEAST_SLICE = 30
_FIGURES = "^(gap|ci_low|ci_high|ratio.*|level_.*|p_value|p_adjusted)$"


class Fairness(Topic):
    """It is there only for an operating point that was asked for, since gaps at any other say nothing of practice."""

    name, precedence = "fairness", 11

    def compute(self) -> None:
        analysis, study = self.analysis, self.study
        variables = [
            each for each in study.levels("variables") if 1 < each.drop_nulls().n_unique() <= MAX_COMPARED_LEVELS
        ]
        is_asked = any(self.request.arguments[way] is not None for way in WAYS)
        points = self.tables.get("metrics", pl.DataFrame())
        if not variables or points.is_empty() or self.request.prevalences[0]:
            return
        keys = pl.selectors.matches("^(model|horizon)$")
        points = points.drop_nulls(["threshold", "tp"]).unique(keys, keep="first", maintain_order=True)
        wanted = [row for row in points.to_dicts() if is_asked or row["model"] in analysis.yes_or_no]
        analysis.add("fairness", (self._at(row, variables) for row in wanted))

    def _at(self, point: Row, variables: list[pl.Series]) -> pl.DataFrame:
        name, threshold = point["model"], point["threshold"]
        if isinstance(threshold, str) and self.study.scores[name].is_number:  # as it is beside a model of grades
            threshold = float({"True": "1", "False": "0"}.get(threshold, threshold))
        own = {"variables": True, "threshold": threshold} | {key: point[key] for key in ("horizon",) if key in point}
        options = self.analysis.options([name], **own)
        gaps = self.study.verbs(by_level=True, variables=variables).fairness(**options, level=self.level)
        gaps = gaps.insert_column(1, pl.Series("threshold", [point["threshold"]] * len(gaps)))
        return self._without_few(gaps, variables, options)

    def _without_few(self, gaps: pl.DataFrame, variables: list[pl.Series], options: dict[str, Any]) -> pl.DataFrame:
        """A gap and its ratio give away two levels' rates, so none of those may rest on a few rows."""
        counted = self.study.replacing(by_level=True, variables=variables, weights=[])
        levels = counted.subgroups(**options, metric="selection_rate", ci=None).drop_nulls(["variable", "level"])
        known = pl.col("n_pos") + pl.col("n_neg")
        trials = {
            "demographic_parity": [ROWS],
            "equal_opportunity": [pl.col("n_pos")],
            "equalized_odds": [pl.col("n_pos"), pl.col("n_neg")],
            "predictive_parity": [(pl.col("estimate") * known).round(6)],
        }
        is_few = pl.lit(False)
        for criterion, sizes in trials.items():
            few = levels.filter(pl.any_horizontal(each.is_between(0, self.request.min_rows, "none") for each in sizes))
            is_few |= (pl.col("criterion") == criterion) & pl.col("variable").is_in(few["variable"].to_list())
        is_few &= self.request.min_rows > 1
        withheld = pl.lit(self.say("withheld", min_rows=self.request.min_rows))
        return gaps.with_columns(
            pl.when(~is_few).then(pl.col(_FIGURES)).name.keep(), note=pl.when(is_few).then(withheld).otherwise("note")
        )

    def _gaps(self, model: Row) -> Iterator[str]:
        say, rows = self.say, [row for row in self.rows("fairness", model) if self.is_significant(row["p_adjusted"])]
        # Equalised odds does not say which rate differs, so it does not lead.
        rows.sort(key=lambda row: (row["criterion"] == "equalized_odds", -row["ci_low"]))
        for place, row in enumerate(rows):
            yield say(
                "further gap" if place else "gap",
                subject=self.subject(row),
                threshold=row["threshold"],
                rate=say(f"rate {row['criterion']}"),
                variable=say.named(row["variable"]),
                highest=say.named(row["level_highest"]),
                lowest=say.named(row["level_lowest"]),
                gap=self.figure(row, "gap"),
                p=say("adjusted", p=say.p(row["p_adjusted"])),
            )

    def finding(self, model: Row) -> Iterable[str]:
        return list(self._gaps(model))[:1]

    def sentences(self, model: Row) -> Iterator[str]:
        rows = [row for row in self.rows("fairness", model) if row["ci_high"] is not None]
        yield from self._gaps(model)
        if quiet := [row for row in rows if not self.is_significant(row["p_adjusted"])]:
            phrase, most = "other gaps" if len(quiet) < len(rows) else "no gaps", max(row["ci_high"] for row in quiet)
            yield self.say(
                phrase, subject=self.subject(model), threshold=rows[0]["threshold"], most=formatting.figure(most, 2)
            )

    def paragraphs(self) -> Iterable[str]:
        return [*super().paragraphs(), self.say("about fairness")] if "fairness" in self.tables else ()

    def charts(self) -> Iterator[Drawn]:
        if "fairness" in self.tables and self.tables["fairness"]["gap"].count():
            frame = _with_level_names(self.labelled("fairness"), self.say.labels).drop("threshold")
            drawn = plot.fairness(frame, level=self.level, width=FOREST_WIDTH, **self.look())
            yield Drawn("fairness", drawn, self.say("figure fairness", level=self.percent_level))

    def printed(self) -> Iterable[Printed]:
        columns = "variable criterion gap ratio level_lowest level_highest p_adjusted"
        return [Printed("fairness", columns, self.say("table fairness", level=self.percent_level))]

    def methods(self) -> Iterator[str]:
        return self.cited(*["fairness"] * ("fairness" in self.tables))


def _with_level_names(frame: pl.DataFrame, labels: Any) -> pl.DataFrame:
    return frame.with_columns(pl.col("level_lowest", "level_highest").replace(dict(labels)))


class Slices(Topic):
    """It searches the features; or without those, the subgroups' variables if there are several to combine."""

    name, precedence = "slices", 11

    def compute(self) -> None:
        analysis, study = self.analysis, self.study
        self._features = self._searchable(study.levels("features"))
        if not self._features and len(variables := self._searchable(study.levels("variables"))) > 1:
            self._features = variables
        if not (self._features and analysis.with_rows and study.has_rows) or {"repeat", "imputation"} & set(
            study.design_sizes
        ):
            return
        least = max(self.request.min_rows, _LEAST_SLICE, max(self.tables["cohort"]["n"]) // 200)
        options = analysis.options(analysis.with_rows, **analysis.interval, limit=_MOST_SLICES, min_rows=least)
        analysis.add("slices", [study.replacing(features=self._features).slices(features=True, **options)])

    def _searchable(self, columns: list[pl.Series]) -> list[pl.Series]:
        """A rule on a score or a cluster would disclose it."""
        hidden = {name for role in ("truth", "score", "cluster", "time") for name in self.study.columns[role]}
        return [each for each in columns if each.name not in hidden and _has_rules(each)][:MAX_FEATURES]

    def _weak(self, model: Row) -> Iterator[str]:
        for row in self.rows("slices", model):
            if self.is_significant(row["p_adjusted"]):
                yield self.say(
                    "weak slice",
                    subject=self.subject(row),
                    slice=row["slice"],
                    share=formatting.figure(row["share"], 2, percent=True),
                    auc=self.figure(row),
                    p=self.say("adjusted", p=self.say.p(row["p_adjusted"])),
                )

    def finding(self, model: Row) -> Iterable[str]:
        return list(self._weak(model))[:2]

    def sentences(self, model: Row) -> Iterable[str]:
        if "slices" not in self.tables:
            return ()
        return list(self._weak(model)) or [self.say("no slices", subject=self.subject(model))]

    def _confirmed(self) -> pl.DataFrame:
        return self.tables["slices"].filter(pl.col("p_adjusted") < 1 - self.level)

    def charts(self) -> Iterator[Drawn]:
        if "slices" in self.tables and len(self._confirmed()):
            drawn = plot.slices(self.labelled("slices"), level=self.level, width=FOREST_WIDTH)
            yield Drawn("slices", drawn, self.say("figure slices", level=self.percent_level))

    def printed(self) -> Iterable[Printed]:
        if "slices" not in self.tables or self._confirmed().is_empty():
            return ()
        return [Printed("slices", "slice share auc difference p_adjusted", self.say("table slices"), _of_the_auc)]

    def methods(self) -> Iterator[str]:
        if "slices" in self.tables:
            names = [self.say.named(each.name) for each in self._features]
            features = self.say.listed(names) if len(names) <= 12 else self.say("many features", count=len(names))
            yield from self.cited("slices", features=features)


def _has_rules(column: pl.Series) -> bool:
    try:
        Feature.read(column.clear())
    except RocError:
        return False
    return True


def _of_the_auc(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.rename({"estimate": "auc"}).drop("note")
