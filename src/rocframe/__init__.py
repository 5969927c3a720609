"""Judge a scoring model from a polars or pandas frame. Importing this gives both a `.roc` namespace."""

from importlib import import_module
from typing import TYPE_CHECKING

from rocframe.accessor import Roc, roc
from rocframe.cross_validation import out_of_fold
from rocframe.errors import RocError, RocWarning
from rocframe.example import example_cohort
from rocframe.expressions import RocExpr
from rocframe.planning import power, sample_size, validation_size
from rocframe.report.document import Report
from rocframe.scoring import scorer
from rocframe.tables import format_table

__all__ = [
    "Report",
    "Roc",
    "RocError",
    "RocExpr",
    "RocWarning",
    "example_cohort",
    "format_table",
    "out_of_fold",
    "plot",
    "power",
    "roc",
    "sample_size",
    "scorer",
    "validation_size",
]

if TYPE_CHECKING:
    from rocframe import plot
else:

    def __getattr__(name: str) -> object:
        if name == "plot":  # on first use, because Altair is slow to import
            return import_module("rocframe.plot")
        raise AttributeError(f"module 'rocframe' has no attribute {name!r}")
