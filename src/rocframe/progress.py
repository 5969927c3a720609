"""The progress bar."""

from __future__ import annotations

import sys
import threading
import time
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from tqdm import tqdm

PATIENCE = 2.0
"""Seconds of work after which a bar appears unasked."""


class Progress:
    """Counts steps and fractions of them, from any thread. `show` is the verbs' `progress=`."""

    def __init__(self, label: str, steps: int, show: bool | None) -> None:
        self._label = label
        self._steps = steps
        self._show = show
        self._due = time.monotonic() + (0 if show else PATIENCE)
        self._done = 0.0
        self._bar: tqdm[NoReturn] | None = None
        self._lock = threading.Lock()

    def advance(self, steps: float) -> None:
        with self._lock:
            self._move_to(self._done + steps)

    def reach(self, step: int) -> None:
        with self._lock:
            self._move_to(step)

    def close(self) -> None:
        with self._lock:
            self._show = False  # after an interrupt, threads may still report
            if self._bar is not None:
                self._bar.close()

    def _move_to(self, done: float) -> None:
        self._done = min(done, self._steps)
        if self._bar is not None:
            self._bar.update(self._done - self._bar.n)
        elif time.monotonic() >= self._due and self._is_wanted():
            from tqdm import tqdm

            layout = "{desc}: {percentage:3.0f}%|{bar}| {remaining} left"
            self._bar = tqdm(
                desc=self._label,
                total=self._steps,
                initial=self._done,
                bar_format=layout,
                leave=bool(self._show),
            )

    def _is_wanted(self) -> bool:
        if self._show is not None:
            return self._show
        return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
