"""From the figures of several data sets that hold the same people, to one figure.

Repeats of a cross-validation are averaged, and so are their variances, since a repeat brings no new people. Folds share
their training rows, so that variance is multiplied by the factor of Nadeau and Bengio (Machine Learning 2003).
Imputations are pooled by Rubin's (1987) rules on the link scale, with the degrees of freedom of Barnard and Rubin
(Biometrika 1999). Each data set's limits stand in for its standard error, so that their guards for few events hold.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.segments import Segments
from rocframe.core.text import Text
from rocframe.inference.design import Variance, spread_of_differences
from rocframe.inference.estimate import Estimate, Evidence
from rocframe.inference.limits import Derived, Limits, Pair
from rocframe.inference.links import IDENTITY, Link
from rocframe.language import Note

if TYPE_CHECKING:
    from rocframe.inference.infer import Quantity


@dataclass(frozen=True)
class Stacking:
    """The folds, repeats and imputations of some groups."""

    imputations: Segments
    """The data sets of each imputation, which are its repeats."""
    present: Array
    """By data set and group of rows, whether the group belongs to a study that has this data set."""
    n_folds: Array | None
    """For each group of the result, the folds in one repeat."""
    outer: Segments
    """The groups of rows within each group of the result."""
    suffix: str
    """What `ci_method` says of the design."""

    def combined(self, parts: Sequence[Quantity], sizes: Array, textbook: bool) -> Quantity:
        """One quantity from that of each data set, given the `sizes` of their groups."""
        first, length = parts[0], parts[0].value.shape[-1]
        present = self.present if sizes.shape == self.present.shape else sizes > 0  # a verb may have regrouped the rows
        present = present if length % max(present.shape[1], 1) == 0 else self.outer.sum(present * 1) > 0
        present = np.tile(present | ~present.any(axis=0), length // max(present.shape[1], 1))
        k = 1.0 if self.n_folds is None or textbook else np.resize(self.n_folds, length)
        pool = _Pool(self.imputations, present, np.where(k > 1, (2 * k - 1) / np.fmax(k - 1, 1e-9), 1))
        values = np.array([each.value for each in parts])
        value = pool.centre(values, first.link)
        remarks: dict[Note, Array] = {}
        for part, among in zip(parts, present, strict=True):
            for note, groups in part.remarks.items():
                remarks[note] = (groups & among) | remarks.get(note, False)
        is_lost = np.isnan(value) & ~np.isnan(values).all(axis=0)
        remarks["undefined_in_some_data_sets"] = is_lost.any(axis=tuple(range(value.ndim - 1)))
        estimates = [each.estimate for each in parts if each.estimate]
        return replace(
            first,
            value=np.rint(value).astype(values.dtype) if values.dtype.kind == "i" else value,
            estimate=pool.estimate(estimates, value, IDENTITY if textbook else first.link) if estimates else None,
            resample=None,
            remarks=remarks,
            class_weights=pool.mean([each.class_weights for each in parts]),
            details=pool.mean([each.details for each in parts]),
            sample=first.sample if len(parts) == 1 else None,
        )


@dataclass(frozen=True)
class _Pool:
    """Its stacks have the data sets on their first axis, and the groups on their last."""

    imputations: Segments
    present: Array
    factor: Array

    def _masked(self, stack: Array | Sequence[Array]) -> tuple[Array, Array]:
        stack = np.asarray(stack)
        present = self.present.reshape(len(stack), *[1] * (stack.ndim - 2), -1)
        return np.where(present, stack, 0), present

    def mean(self, stack: Array | Sequence[Array]) -> Array:
        if stack[0].size == 0:
            return stack[0]
        values, present = self._masked(stack)
        return np.asarray(values.sum(axis=0) / present.sum(axis=0))

    def _of_imputations(self, values: Array) -> tuple[Array, Array]:
        """Each imputation's mean over its repeats, and whether it has any rows."""
        sums, counts = (np.add.reduceat(each * 1.0, self.imputations.starts) for each in self._masked(values))
        return sums / counts, counts > 0

    def _scale(self, values: Array, link: Link) -> Link:
        """The link, but where some data set's figure is at one of its ends."""
        is_linked = np.isfinite(self.mean(link.forward(values)))
        if link is IDENTITY or is_linked.all():
            return link
        return Link(
            lambda value: np.where(is_linked, link.forward(value), value),
            lambda linked: np.where(is_linked, link.inverse(linked), linked),
            lambda value: np.where(is_linked, link.slope(value), 1),
        )

    def centre(self, values: Array, link: Link) -> Array:
        if len(self.imputations) == 1:
            return self.mean(values)
        scale, (means, present) = self._scale(values, link), self._of_imputations(values)
        linked = np.where(present, scale.forward(means), 0)
        return scale.inverse(linked.sum(axis=0) / present.sum(axis=0))

    def _deviations(self, values: Array, scale: Link) -> tuple[Array, Array]:
        """Terms whose squares add up to Rubin's (1 + 1/M) B, and the number M of imputations."""
        means, present = self._of_imputations(values)
        linked, m = np.where(present, scale.forward(means), 0), present.sum(axis=0)
        deviations = np.where(present, linked - linked.sum(axis=0) / m, 0)
        return deviations * np.sqrt((1 + 1 / m) / np.maximum(m - 1, 1)), m

    def _limits(
        self, parts: Sequence[Limits], value: Array, link: Link, between: Array
    ) -> tuple[Limits, Callable[[Array], Array]]:
        """The pooled limits, and their part that comes from within the data sets."""
        values = np.array([each.value for each in parts])
        scale, (least, most) = (
            self._scale(values, link),
            (link.inverse(np.full(value.shape, end)) for end in (-np.inf, np.inf)),
        )
        linked = scale.forward(values)

        def within(z: Array) -> Array:
            """The mean squared distances to the lower and the upper limits."""
            of_groups = np.min(z, axis=tuple(range(np.ndim(z) - 1)))  # limits take one critical value for each group
            stretched = of_groups * np.sqrt(self.factor)
            reaches = scale.forward(np.array([each.at(stretched) for each in parts])) - linked[:, None]
            return np.asarray(self.mean(np.square(reaches)) * (z / of_groups) ** 2)

        def at(z: Array) -> Pair:
            down, up = np.sqrt(within(z) + z * z * between)
            low, high = scale.inverse(scale.forward(value) - down), scale.inverse(scale.forward(value) + up)
            return np.maximum(low, least), np.minimum(high, most)

        return Derived(value, at), within

    def estimate(self, parts: Sequence[Estimate], value: Array, link: Link) -> Estimate:
        first, values = parts[0], np.array([each.value for each in parts])
        scale = self._scale(values, link)
        deviations, m = self._deviations(values, scale)
        between = np.square(deviations).sum(axis=0)
        limits, within = self._limits([each.limits for each in parts], value, link, between)
        linked = self.mean(np.array([each.variance for each in parts]) / scale.slope(values) ** 2)
        variance = (self.factor * linked + between) * scale.slope(value) ** 2
        df = None if first.df is None else self.mean([np.broadcast_to(each.df, first.df.shape) for each in parts])  # type: ignore[arg-type]
        share, covariance, freedom = between, None, m - 1
        if between.any():  # the variance within is what the limits imply, on each side where they are finite
            sides = within(np.full(value.shape[-1], 2.0)) / 4
            share = between / (
                between + np.where(np.isfinite(sides).all(axis=0), sides.mean(axis=0), sides.min(axis=0))
            )
        if first.covariance is not None:
            spread = np.einsum("mig,mjg->ijg", deviations, deviations)
            covariance = self.factor * self.mean([each.covariance for each in parts]) + spread  # type: ignore[misc]
            share, freedom = (
                spread_of_differences(spread) / spread_of_differences(covariance),
                freedom[0] * (len(value) - 1),
            )
        evidence = first.evidence and self._evidence(parts, value, link, between, variance)
        if len(self.imputations) > 1:
            df = _barnard_rubin(np.inf if df is None else df, share, freedom)
            if evidence:
                own = np.fmax(np.fmin(*evidence.variance.units) - 1, 1)
                evidence = replace(evidence, df_factor=_barnard_rubin(own * evidence.df_factor, share, freedom) / own)
        methods = [each.method for each in parts if each.method]
        return Estimate(limits, variance, df, self._method(methods) if methods else None, evidence, covariance)

    def _evidence(
        self, estimates: Sequence[Estimate], value: Array, link: Link, between: Array, total: Array
    ) -> Evidence:
        parts = [each.evidence for each in estimates if each.evidence]
        columns = zip(*(vars(part.variance).values() for part in parts), strict=True)
        mean = Variance(*(None if column[0] is None else self.mean(column) for column in columns))  # type: ignore[arg-type]
        trials, events, normal, correlation_factor, df_factor = map(
            self.mean, list(zip(*(vars(part).values() for part in parts), strict=True))[2:]
        )
        return Evidence(
            replace(mean, total=total, by_class=mean.by_class * total / mean.total),
            self._limits([part.limits for part in parts], value, link, between)[0],
            trials / self.factor,
            events,
            normal == 1,
            correlation_factor,
            df_factor,
        )

    def _method(self, methods: Sequence[Text]) -> Text:
        """That of the first data set with rows."""
        count = self.present.shape[1]
        return Text.concatenated(methods).take(self.present.argmax(axis=0) * count + np.arange(count))


def _barnard_rubin(complete: Array | float, share: Array, freedom: Array) -> Array:
    """`share` is that of the variance which is due to the missing values, and `freedom` that variance's own."""
    share = np.clip(np.nan_to_num(share), 0, 1)
    observed = np.where(np.isinf(complete), np.inf, (complete + 1) / (complete + 3) * complete * (1 - share))
    df = 1 / (share**2 / freedom + 1 / np.maximum(observed, 1))
    return np.where((freedom > 0) & (share > 1e-12), np.maximum(df, 1), complete)
