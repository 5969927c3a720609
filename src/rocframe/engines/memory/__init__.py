"""The engine for rows in memory: polars frames, eager or lazy, and pandas frames."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from rocframe.engines.interface import Call
from rocframe.engines.memory.cohort import MemoryCohort
from rocframe.frames.source import Roles, Runner, Source
from rocframe.options import Data


@dataclass(frozen=True)
class MemoryEngine:
    frame: Source
    runner: Runner
    """The frame itself, or columns that have been read from it already."""

    def run(self, call: Call) -> Any:
        read = call.read or partial(MemoryCohort, needs_only_order=call.needs_only_order)
        return self.runner.run(call.roles, lambda inputs: call.work(read(inputs, call.data)))

    def scan(self, data: Data, roles: Roles) -> None:
        return None

    def source(self, verb: str) -> Source:
        return self.frame
