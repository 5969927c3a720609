"""The findings of `check`."""

from collections.abc import Iterable, Iterator

import polars as pl

from rocframe.report.topic import Printed, Row, Topic
from rocframe.verbs import level_findings

_SEVERITIES = ("error", "warning", "info")
_UNDERMINING = ("apparent_performance", "auc_too_high", "feature_leakage", "date_overlap", "few_events", "missing_data")
"""The warnings that cast doubt on all the figures. The others repeat what some section says."""


class Checks(Topic):
    name, precedence = "checks", 2

    def compute(self) -> None:
        analysis, study = self.analysis, self.study
        options = analysis.options(analysis.names)
        found = study.check(
            options, {role: bool(study.columns[role]) or None for role in ("features", "split", "date")}
        )
        if self.request.prevalences[0]:  # these rest on the sample's own
            found = found.filter(~pl.col("check").is_in(["miscalibration", "rare_positives"]))
        rows = [*found.to_dicts(), *(each for model in self.rows("auc") for each in self._of_levels(model))]
        for row in rows:
            if row["check"] == "rare_positives":  # it quotes the false alarms at a cutoff of its own
                at = analysis.roc.cutoff(**analysis.options([row["model"]]), min_sensitivity=0.8)["threshold"]
                if not all(study.grant_cutoffs(row["model"], at)):
                    row["message"] = self.say("rare_positives briefly", value=f"{row['value']:.2%}")
        models = [*analysis.names, None]
        rows.sort(key=lambda row: (models.index(row["model"]), row.get("horizon"), _SEVERITIES.index(row["severity"])))
        analysis.add("checks", [pl.DataFrame(rows, found.schema)])

    def _of_levels(self, model: Row) -> Iterator[Row]:
        """What `check` finds under `subgroups=` and `over=`, from the tables that other sections show."""
        analysis, study, n_models = self.analysis, self.study, len(self.tables["auc"])
        key = {name: model[name] for name in ("model", "horizon") if name in model}
        variables = study.levels("variables")
        sites = [
            each for each in study.levels("over") if study.names_sites and each.name not in study.columns["variables"]
        ]

        def own(metric: str, *columns: list[pl.Series]) -> pl.DataFrame:
            tables = (analysis.by_level(metric, each) for each in columns if each)
            return pl.concat(tables).filter(**key).with_columns(group=0)

        found = list(level_findings.weak(own("auc", variables), n_models, self.say)) if variables else []
        if (variables or sites) and model["model"] in analysis.risks and not self.request.prevalences[0]:
            tables = {metric: own(metric, variables, sites) for metric in level_findings.CALIBRATION}
            found += level_findings.differing_calibration(tables, len(variables + sites) * n_models, self.say)
        for each in found:
            yield key | {
                "check": each.check,
                "severity": each.severity,
                "value": each.value,
                "message": each.message(self.say),
            }

    def findings(self) -> Iterator[str]:
        leading, said = [None, *(row["model"] for row in self.leading())], set()
        for row in self.rows("checks"):
            is_grave = row["severity"] == "error" or (row["severity"] == "warning" and row["check"] in _UNDERMINING)
            if is_grave and row["model"] in leading and row["check"] not in said:
                said.add(row["check"])
                subject = row["model"] and self.subject(row)
                yield self.say(
                    "finding check" if subject else "finding data check", subject=subject, message=row["message"]
                )

    def paragraphs(self) -> Iterable[str]:
        return () if len(self.tables["checks"]) else [self.say("no findings")]

    def printed(self) -> Iterable[Printed]:
        return [Printed("checks", "severity message", self.say("table checks"))]
