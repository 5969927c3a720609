"""The array type of the statistics, and the arithmetic convention that they share."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def undefined_as_nan() -> np.errstate:
    """Let 0/0 be NaN in silence: what is undefined for one group must not stop the others."""
    return np.errstate(divide="ignore", invalid="ignore", over="ignore", under="ignore")
