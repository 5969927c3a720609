"""The array type of the statistics, and the arithmetic convention that they share."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
ByRows: TypeAlias = Callable[[slice], Array]
"""A value for each row (on the last axis), worked out only for the rows asked for."""


def undefined_as_nan() -> np.errstate:
    """Let 0/0 be NaN in silence: what is undefined for one group must not stop the others."""
    return np.errstate(divide="ignore", invalid="ignore", over="ignore", under="ignore")


def index_type(count: int) -> type[np.signedinteger[Any]]:
    """The narrower of the two types that NumPy indexes well with, if it can number `count` things."""
    return np.int32 if count < 2**31 else np.int64


def count_type(most: float) -> type[np.signedinteger[Any]]:
    """The narrowest signed type that holds counts up to `most`. It is for storing them, and not for arithmetic."""
    return np.int8 if most < 2**7 else np.int16 if most < 2**15 else index_type(int(most))


def is_constant(values: Array) -> bool:
    """Whether it is one value broadcast, which takes no memory and needs no reordering."""
    return values.strides == (0,) and not values.flags.writeable
