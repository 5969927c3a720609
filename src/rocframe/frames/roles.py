"""The parts that columns play in a call."""

from collections import Counter

from rocframe.errors import RocError, listed
from rocframe.frames.source import Inputs, Roles
from rocframe.options import Data

STACKING = ("imputation", "repeat")
"""The roles that tell apart data sets which hold the same people."""
SINGLE = ("truth", "weights", "counts", "time", "fold", *STACKING)
"""The roles that take one column."""


def roles_of(data: Data) -> Roles:
    return {
        "truth": data.truth,
        "score": data.score,
        "by": data.by,
        "weights": data.weights,
        "counts": data.counts,
        "cluster": data.cluster,
        "time": data.timing and data.timing.time,
        **data.design.given(),
    }


def check_arity(inputs: Inputs) -> None:
    for role in ("truth", "score"):
        if not inputs[role]:
            raise RocError(f"{role}= selects no column. Pass the name of a column of the frame.")
    for role, columns in inputs.items():
        if len(columns) < 2:
            continue
        names = [column.name for column in columns]
        if role in (*SINGLE, "split", "date"):
            raise RocError(f"{role}= takes one column, but got {listed(names)}. Choose one, or combine them.")
        if len(set(names)) < len(names):
            repeated = [name for name, times in Counter(names).items() if times > 1]
            raise RocError(f"{role}= has {listed(repeated)} twice. Give each column once, under its own name.")
