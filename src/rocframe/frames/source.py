"""What a kind of frame must do: hand over columns, and build its own frame from a result."""

from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Protocol, TypeAlias

import polars as pl

from rocframe.core.arrays import Array
from rocframe.errors import RocError, listed
from rocframe.frames.result import Result

Roles: TypeAlias = Mapping[str, Any]
"""The column arguments of a call, by the argument's name. Each is a column, several, or None."""
Inputs: TypeAlias = dict[str, list[pl.Series]]
"""The columns that those arguments name."""


Extension: TypeAlias = Callable[[Inputs], Mapping[str, Array]]


class Runner(Protocol):
    def run(self, roles: Roles, compute: Callable[[Inputs], Result]) -> Any:
        """A frame of the result."""


class Source(Runner, Protocol):
    def read(self, roles: Roles) -> Inputs: ...

    def extend(self, roles: Roles, compute: Extension) -> Any:
        """The frame, with further columns of floats."""

    def load(self, roles: Roles) -> "Loaded": ...


@dataclass(frozen=True)
class Loaded:
    """Columns read once, for several ungrouped verbs. Those choose their scores by name."""

    inputs: Inputs
    build: Callable[[Result], Any]

    def run(self, roles: Roles, compute: Callable[[Inputs], Result]) -> Any:
        inputs = {role: [] if value is None else self.inputs[role] for role, value in roles.items()}
        # Only the first of the verbs warns, so it is shown the keys of all.
        keys = {key.name: key for role in ("variables", "over", "sites", "split") for key in self.inputs.get(role, ())}
        if "match" not in roles:  # such a verb may stack another frame's rows under these
            inputs["keys"] = list(keys.values())
        return self.build(
            compute(inputs | {"score": [each for each in inputs["score"] if each.name in roles["score"]]})
        )


def check_new_columns(names: Iterable[str], existing: Container[object]) -> None:
    if taken := [name for name in names if name in existing]:
        raise RocError(f"The frame has a column {listed(taken)} already. Drop or rename it first.")


def no_such_column(role: str, name: object, available: Iterable[object]) -> RocError:
    names = {str(each).strip().casefold(): each for each in available}
    close = get_close_matches(str(name).strip().casefold(), names, n=1)
    remedy = f"Did you mean {names[close[0]]!r}?" if close else f"Its columns are {listed(names.values(), 12)}."
    if len(names) == 1 and set(next(iter(names))) & set(";\t|"):
        remedy = f"Its only column is {listed(names.values())}: read the file again with the right separator."
    return RocError(f"{role}={name!r} is not a column of the frame. {remedy}")


def not_a_name(role: str, value: object, remedy: str) -> RocError:
    return RocError(f"{role}= takes column names or arrays, not a value of type {type(value).__name__}. {remedy}")
