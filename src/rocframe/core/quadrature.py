"""A few points that stand for many risks in any sum of a smooth function (Gaussian quadrature).

The risks are put in bins that are narrow on the logit scale. Each class's rows in a bin are replaced by two points with
the same weight and the same first three moments. The error falls with the fourth power of the width, which keeps about
ten digits, and a regression on a million rows becomes one on a few thousand.
"""

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.segments import Segments
from rocframe.core.tally import Entries, LocalTallies, Tallies, Tally

LONG = 8192
"""The entries of a group from which it pays to condense them."""
_EVEN_BINS = 256
_BITS_WITHIN_BIN = 52 - 5
"""Of a risk's mantissa. It leaves 32 bins to each doubling of the distance from 0 or 1."""


def bin_starts(tally: Tally, all_entries: int, all_groups: int) -> Array:
    """As `Segments.changes`. Where risks are crowded, further cuts give each group about `_EVEN_BINS` of one size."""
    risks = tally.scores.astype(float, copy=False)
    margins = np.minimum(risks, 1 - risks) * 2.0**64  # or the tiniest would share the bits of 0
    is_new = tally.groups.changes(margins.view(np.int64) >> _BITS_WITHIN_BIN, risks > 0.5)
    is_new[:: max(all_entries // (_EVEN_BINS * all_groups), 1)] = True
    return is_new


def two_points(sums: Array, width: Array) -> tuple[Array, Array]:
    """From the weighted sums of the powers 0 to 3 of some depths: two depths, and the share of the weight at each."""
    mean, second, third = sums[1:4] / sums[0]
    variance = second - mean * mean
    varies = variance > 1e-9 * width**2  # but for rounding
    lean = np.where(varies, (third - mean * (3 * variance + mean * mean)) / (2 * variance), 0)
    reach = np.where(varies, np.sqrt(variance + lean * lean), 0)
    share = np.where(varies, (reach + lean) / (2 * reach), 1)
    depths = np.array([mean + lean - reach, mean + lean + reach])
    return np.fmax(np.minimum(depths, width), 0), np.array([share, 1 - share])


def condensed(tallies: Tallies) -> Tallies:
    """The tally itself, if it is short. Squared weights get points of their own, and a bin's points are in no order."""
    if not (tallies.condensed or tallies.has_few_points) and tallies.n_entries > LONG * tallies.n_groups:
        size = tallies.n_entries, tallies.n_groups
        owners, scores, kinds, amounts = map(
            np.concatenate, zip(*tallies.map(lambda own: _points(own, size)), strict=True)
        )
        order = np.argsort(owners, kind="stable")
        pos, neg, *squares = amounts[order] * (kinds[order] == np.arange(4)[:, None])
        groups = Segments.of_sizes(np.bincount(owners, minlength=tallies.n_groups))
        powers = (lambda power: (squares[0], squares[1])) if kinds.max(initial=0) > 1 else None
        tallies.condensed = LocalTallies.of(Entries(scores[order], pos, neg, groups, powers))
        tallies.condensed.has_few_points = True
    return tallies.condensed or tallies


def _points(tally: Tally, size: tuple[int, int]) -> tuple[Array, Array, Array, Array]:
    """Each one's group, score, kind (positive or negative weight, or the squares of either) and amount."""
    bins, groups = tally.groups.split(bin_starts(tally, *size))
    scores = tally.scores.astype(float, copy=False)
    highest = scores.take(bins.starts)
    depths = bins.broadcast(highest) - scores
    kinds = (tally.pos, tally.neg, *(() if tally.powers is None else tally.powers(2)))
    sums = np.empty((4, len(kinds), len(bins)))
    for kind, amounts in enumerate(kinds):
        term = amounts.astype(float)
        for power in range(4):
            sums[power, kind] = bins.sum(np.multiply(term, depths, out=term) if power else term)
    depths, shares = two_points(sums, highest - bins.last(scores))
    _, kind, place = kept = (sums[0] * shares > 0).nonzero()
    return groups.owners()[place] + tally.which.start, (highest - depths)[kept], kind, (sums[0] * shares)[kept]
