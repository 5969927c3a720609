"""Exact limits for a proportion of independent rows, and for the difference of two paired ones."""

from dataclasses import dataclass, replace

import numpy as np

from rocframe.core.arrays import Array
from rocframe.inference.intervals import Alternative
from rocframe.inference.limits import Limits, Pair

_NODES = np.linspace(-6, 6, 121)[:, None]
_MASSES = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()


@dataclass(frozen=True)
class ClopperPearson(Limits):
    """The limits of Clopper and Pearson (Biometrika 1934), which never cover less often than their level."""

    trials: Array

    def at(self, z: Array) -> Pair:
        from scipy.special import betaincinv, ndtr

        tail = np.maximum(ndtr(-z), 1e-100)

        def lower(share: Array) -> Array:
            count = share * self.trials
            return np.where(count == 0, 0 * tail, betaincinv(count, self.trials - count + 1, tail))

        return lower(self.value), 1 - lower(1 - self.value)


@dataclass(frozen=True)
class McNemar(Limits):
    """The difference of two proportions of the same `trials`, of which only one succeeds in `wins` and `losses`.

    These are the limits of Fay and Lumbard (Stat Med 2021), whose test of no difference is McNemar's exact one.
    """

    wins: Array
    losses: Array
    trials: Array

    def _tail(self, supposed: Array, wins: Array, losses: Array) -> Array:
        """The one-sided p value against a difference of `supposed` or less.

        The difference is the share of discordant pairs times twice the share of wins among them, less 1. Each share
        has the beta distribution that gives its exact limit, and the former is integrated out.
        """
        from scipy.special import betainc, betaincinv, ndtr

        discordant, is_below = wins + losses, supposed <= 0
        shapes = discordant + is_below, self.trials - discordant + ~is_below
        share = np.where(shapes[1] > 0, betaincinv(*shapes, ndtr(_NODES)), 1)
        of_wins = np.clip(0.5 + supposed / (2 * share), 0, 1)
        tail = (betainc(wins, losses + 1, of_wins) * _MASSES).sum(axis=0)
        with_no_win = np.where(shapes[1] > 0, 1 - betainc(*shapes, np.clip(-supposed, 0, 1)), 1)
        return np.where(wins > 0, tail, np.where(is_below, with_no_win, 1))

    def at(self, z: Array) -> Pair:
        from scipy.optimize.elementwise import find_root
        from scipy.special import ndtr

        def excess(supposed: Array, wins: Array, losses: Array, trials: Array, tail: Array) -> Array:
            return np.asarray(replace(self, trials=trials)._tail(supposed, wins, losses) - tail)

        def lower(wins: Array, losses: Array) -> Array:
            root = find_root(
                excess, (-1.0, 1.0), args=(wins, losses, self.trials, ndtr(-z)), tolerances={"xatol": 1e-10}
            )
            return np.where(np.isnan(self.value), np.nan, np.where(root.success, root.x, -1))

        return lower(self.wins, self.losses), -lower(self.losses, self.wins)

    def p_value(self, null: float, df: Array | None, alternative: Alternative) -> Array:
        nulls = np.full(len(self.value), float(null))
        greater, less = self._tail(nulls, self.wins, self.losses), self._tail(-nulls, self.losses, self.wins)
        return np.minimum(
            {"greater": greater, "less": less, "two-sided": 2 * np.minimum(greater, less)}[alternative], 1
        )
