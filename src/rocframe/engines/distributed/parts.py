"""What a cluster must do: run a function on each part of a collection, and exchange parcels between parts."""

from __future__ import annotations

import pickle
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import cloudpickle
import pandas as pd

from rocframe.core import parallel
from rocframe.errors import RocError

R = TypeVar("R")


class Task:
    """A function on its way to the workers. It is pickled at once, so later changes to its variables do not count."""

    def __init__(self, work: Callable[..., Any]) -> None:
        self._pickled = cloudpickle.dumps(work)

    def run(self, *arguments: Any) -> Any:
        with parallel.as_worker_task():
            return pickle.loads(self._pickled)(*arguments)


class Parts(ABC):
    """Python objects on a cluster's workers. Those of a source are pandas frames."""

    def gather(self, work: Callable[[Any], R]) -> list[R]:
        """The result of `work` for each part, in the parts' order."""

        def caught(part: Any) -> R | RocError:
            try:
                return part if isinstance(part, RocError) else work(part)
            except RocError as error:  # Spark would bury it in an error of its own
                return error

        results = self._gather(Task(caught))
        if error := next((each for each in results if isinstance(each, RocError)), None):
            raise error
        return results

    def shuffle(
        self, split: Callable[[Any], Sequence[Any]], merge: Callable[[int, list[Any]], Any], count: int
    ) -> Parts:
        """New parts, which stay on the workers for as long as the result is in use.

        `split` gives a parcel or None for each of `count` new parts, and `merge` makes a numbered part of its parcels.
        """

        def packed(part: Any) -> list[bytes]:
            try:
                parcels = split(part)
            except RocError as error:
                parcels = [error] * count
            return [b"" if each is None else pickle.dumps(each, pickle.HIGHEST_PROTOCOL) for each in parcels]

        def unpacked(number: int, pickled: list[Any]) -> Any:
            parcels = [pickle.loads(each) for each in pickled if len(each)]
            return next((each for each in parcels if isinstance(each, RocError)), None) or merge(number, parcels)

        return self._shuffle(Task(packed), Task(unpacked), count)

    @abstractmethod
    def _gather(self, work: Task) -> list[Any]: ...

    @abstractmethod
    def _shuffle(self, split: Task, merge: Task, count: int) -> Parts: ...

    def __reduce__(self) -> tuple[Any, ...]:
        """A statistic's functions may hold on to their tally, but a worker has no use for the collection."""
        return tuple, ()


@dataclass(frozen=True)
class Platform:
    name: str
    collecting: str
    """The call that brings a frame into pandas."""

    def refusal(self, what: str, remedy: str = "") -> RocError:
        return RocError(
            f"{what} is not available on {self.name} frames. {remedy}{' Or bring' if remedy else 'Bring'} the columns "
            f"that it needs, or a sample of the rows, into pandas with {self.collecting} and call it there."
        )


class RemoteFrame(Protocol):
    @property
    def platform(self) -> Platform: ...

    @property
    def columns(self) -> Sequence[Hashable]: ...

    def empty(self) -> pd.DataFrame:
        """With the frame's columns and types, and no rows."""

    def select(self, names: Sequence[Hashable]) -> RemoteFrame: ...

    def kept(self) -> RemoteFrame:
        """The same rows, read once and kept on the workers for as long as the result is in use."""

    def parts(self) -> Parts: ...
