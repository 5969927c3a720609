"""The progress bar."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    from tqdm import tqdm

PATIENCE = 2.0
"""Seconds of work after which a bar appears unasked."""


class Steps:
    """Counts steps and fractions of them, from any thread, and passes them on as shares of the whole."""

    def __init__(self, steps: int, advance: Callable[[float], None]) -> None:
        self.steps, self._pass_on = steps, advance
        self._done = 0.0
        self._lock = threading.Lock()

    def advance(self, steps: float) -> None:
        with self._lock:
            self._move_to(self._done + steps)

    def advance_by_share(self, share: float, done: float) -> None:
        """For a part that makes up this `share` of all the steps."""
        self.advance(share * done * self.steps)

    def reach(self, step: int) -> None:
        with self._lock:
            self._move_to(step)

    def finish(self) -> None:
        self.reach(self.steps)

    def _move_to(self, done: float) -> None:
        if (done := min(done, self.steps)) > self._done:
            self._pass_on((done - self._done) / self.steps)
            self._done = done


def _is_in_notebook() -> bool:
    return "ipykernel" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")


class _NotebookLine:
    """A file for the bar that is one output, replaced at each step. A notebook would keep every line of a stream."""

    def __init__(self) -> None:
        self._output = import_module("IPython.display").display({"text/plain": ""}, raw=True, display_id=True)

    def write(self, text: str) -> None:
        if line := text.strip("\r\n"):
            self._output.update({"text/plain": line.rstrip()}, raw=True)

    def flush(self) -> None:
        pass


class Progress:
    """The bar. `show` is the verbs' `progress=`."""

    def __init__(self, label: str, show: bool | None) -> None:
        self._label = label
        self._show = show
        self._due = time.monotonic() + (0 if show else PATIENCE)
        self._done = 0.0
        self._bar: tqdm[NoReturn] | None = None
        self._lock = threading.Lock()

    def close(self) -> None:
        with self._lock:
            self._show = False  # after an interrupt, threads may still report
            if self._bar is not None:
                self._bar.close()

    def advance(self, share: float) -> None:
        with self._lock:
            self._move_to(min(self._done + share, 1))

    def _move_to(self, done: float) -> None:
        self._done = done
        if self._bar is not None:
            self._bar.update(self._done - self._bar.n)
        elif time.monotonic() >= self._due and self._is_wanted():
            from tqdm import tqdm

            layout = "{desc}: {percentage:3.0f}%|{bar}| {remaining} left"
            where: dict[str, Any] = {"file": _NotebookLine(), "ncols": 60, "ascii": False} if _is_in_notebook() else {}
            self._bar = tqdm(
                desc=self._label,
                total=1,
                initial=self._done,
                bar_format=layout,
                leave=bool(self._show),
                **where,
            )

    def _is_wanted(self) -> bool:
        if self._show is not None:
            return self._show
        return _is_in_notebook() or (sys.stderr is not None and sys.stderr.isatty())
