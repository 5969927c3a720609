"""What `check` and a report find in tables of `subgroups`. Those have one model, and a column `group` of numbers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import polars as pl

from rocframe.formatting import number
from rocframe.language.phrases import Language

CALIBRATION = ("oe_ratio", "calibration_slope")
_SUBGROUP_ALPHA = 0.02
_LEVELS_ALPHA = 0.005
_LEVELS_APART = 1.2
"""The least ratio of the highest level's figure to the lowest one's that matters."""


@dataclass(frozen=True)
class Finding:
    group: int
    check: str
    severity: str
    value: float
    words: Mapping[str, object]
    phrase: str | None = None

    def message(self, say: Language) -> str:
        return say(self.phrase or self.check, **self.words)


def weak(table: pl.DataFrame, n_models: int, say: Language) -> Iterator[Finding]:
    """The levels whose AUC is below that of the remaining rows."""
    for row in table.filter(pl.col("p_adjusted") < 0.05, pl.col("difference") < 0).iter_rows(named=True):
        words = {
            "value": number(row["estimate"], 3),
            "name": say.named(row["variable"]),
            "level": say("missing level") if row["level"] is None else say.named(row["level"]),
            "gap": number(-row["difference"], 3),
            "p": say.p(row["p_adjusted"]),
        }
        is_clear = row["p_adjusted"] < _SUBGROUP_ALPHA / n_models and row["difference"] < -0.03
        yield Finding(row["group"], "weak_subgroup", "warning" if is_clear else "info", row["estimate"], words)


def differing_calibration(tables: Mapping[str, pl.DataFrame], n_tests: int, say: Language) -> Iterator[Finding]:
    """From a table for each metric of `CALIBRATION`. `n_tests` is the variables times the models."""
    found = set()
    for metric, table in tables.items():
        levels = table.drop_nulls(["level", "estimate"]).sort("estimate", maintain_order=True)
        differing = levels.filter(pl.col("p_heterogeneity") < _LEVELS_ALPHA / n_tests)
        for (group, name), rows in differing.partition_by("group", "variable", as_dict=True).items():
            lowest, highest = rows.row(0, named=True), rows.row(-1, named=True)
            if (group, name) not in found and highest["estimate"] > _LEVELS_APART * lowest["estimate"]:
                found.add((group, name))
                words = {"name": say.named(name), "metric": say(metric), "p": say.p(lowest["p_heterogeneity"])}
                words |= {"low": number(lowest["estimate"], 2), "lowest": say.named(lowest["level"])}
                words |= {"high": number(highest["estimate"], 2), "highest": say.named(highest["level"])}
                yield Finding(group, "calibration_differs", "warning", lowest["p_heterogeneity"], words)
