"""Whether two printouts say the same, apart from what differs harmlessly between machines."""

import math
import re
from decimal import Decimal

_NUMBER = re.compile(r"((?<!\w)-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)")
_LAYOUT = re.compile(r"[\s\u2500-\u257f]")  # spaces, and the rules of a table


def agree(kept: str, found: str, tolerance: float = 1e-3) -> bool:
    """The words must be the same, and each number within a unit of its last decimal or the relative `tolerance`."""
    ours, theirs = _NUMBER.split(kept), _NUMBER.split(found)
    return (
        len(ours) == len(theirs)
        and all(_LAYOUT.sub("", a) == _LAYOUT.sub("", b) for a, b in zip(ours[::2], theirs[::2], strict=True))
        and all(_are_close(a, b, tolerance) for a, b in zip(ours[1::2], theirs[1::2], strict=True))
    )


def _are_close(kept: str, found: str, tolerance: float) -> bool:
    if "." not in kept + found and "e" not in kept + found:
        return kept == found
    last_decimal = 10.0 ** min(int(Decimal(each).as_tuple().exponent) for each in (kept, found))
    return math.isclose(float(kept), float(found), rel_tol=tolerance, abs_tol=max(1.001 * last_decimal, 1e-12))
