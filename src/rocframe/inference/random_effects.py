"""Meta-analysis of a metric over sites, by REML with the interval of Hartung and Knapp (Stat Med 2001).

Where sites have few events, a site's own variance rises and falls with its estimate, and there is none at zero
events. Weighting by it would bias the whole. Each site is then weighted by the variance that its size leads one to
expect, by penalised quasi-likelihood (Breslow and Clayton, JASA 1993), which keeps every site.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.observations import Observations
from rocframe.core.segments import Segments
from rocframe.core.text import Text
from rocframe.inference import small_sample
from rocframe.inference.estimate import Estimate, Evidence
from rocframe.inference.infer import ClosedForm, Contrast, Quantity
from rocframe.inference.limits import Derived, Pair, Wald
from rocframe.inference.links import IDENTITY, LOG, Link
from rocframe.inference.means import Means
from rocframe.inference.measured import Measured, side_by_side
from rocframe.inference.paired import Hypothesis, Paired, by_model
from rocframe.inference.shared_units import shared_covariance
from rocframe.inference.statistic import Metric

_QUASI_LIKELIHOOD_ROUNDS = 12


@dataclass(frozen=True)
class _Pooled:
    """On the link scale."""

    centre: Array
    variance: Array
    tau2: Array
    weights: Array


@dataclass(frozen=True)
class RandomEffects(Contrast):
    """It gives how many sites count, the pooled figure, that of a new site, tau squared and I squared."""

    metric: Metric
    outer: Segments

    def quantities(self, rows: Observations, closed_form: ClosedForm) -> Iterator[Quantity]:
        metric = self.metric
        measured = Measured.of(metric, rows, metric.traces_rows(rows.sample))
        return _MetaAnalysis(metric.link, metric.bounds, self.outer).quantities(measured.evidence(), [measured])

    def weights(self, rows: Observations) -> Array:
        """Each site's share of its group's weight, or NaN for one that has no figure."""
        metric = self.metric
        measured = Measured.of(metric, rows, metric.traces_rows(rows.sample))
        return _MetaAnalysis(metric.link, metric.bounds, self.outer).weights(measured)


@dataclass(frozen=True)
class RandomDifferences(Contrast):
    """The same for the sites' differences between models. It gives what `Means` does."""

    metrics: Sequence[Metric]
    outer: Segments
    hypotheses: Sequence[Hypothesis]

    def quantities(self, rows: Observations, closed_form: ClosedForm) -> Iterator[Quantity]:
        metrics, outer, samples = self.metrics, self.outer, by_model(rows.sample, len(self.metrics))
        measured = list(side_by_side(metrics, samples))
        sites, *_, together = Means(metrics, outer).quantities(rows, closed_form)
        yield sites
        evidence = [each.evidence() for each in measured]
        for metric, own, each in zip(metrics, evidence, measured, strict=True):
            yield Quantity(list(_MetaAnalysis(metric.link, metric.bounds, outer).quantities(own, [each]))[1].value)
        paired = list(Paired(metrics, self.hypotheses, "wald", lambda steps: None).quantities(rows, "auto"))
        for pair, found in zip(self.hypotheses, paired[len(metrics) : -1], strict=True):
            assert found.estimate is not None
            own = evidence[pair.own]
            own = replace(
                own, limits=found.estimate.limits, variance=replace(own.variance, total=found.estimate.variance)
            )
            analysis = _MetaAnalysis(IDENTITY, (-np.inf, np.inf), outer)
            pooled = list(analysis.quantities(own, [measured[pair.own], measured[pair.other]]))[1]
            yield replace(pooled, null=pair.null, alternative=pair.alternative)
        yield together


@dataclass(frozen=True)
class _MetaAnalysis:
    link: Link
    bounds: tuple[float, float]
    outer: Segments

    def quantities(self, evidence: Evidence, measured: Sequence[Measured]) -> Iterator[Quantity]:
        """The sites' figures are those of one model, or the difference of two, which are `measured`."""
        link, (value, defined, sites, linked, variances, is_thin) = self.link, self._sites(evidence, measured)
        pooled, df = _reml(linked, variances, sites), np.where(sites.sizes > 1, sites.sizes - 1, np.nan)
        least, most = (sites.reduce(end, value, np.nan) for end in (np.minimum, np.maximum))
        figure = np.where(np.isinf(most), most, np.clip(link.inverse(pooled.centre), least, most))
        variance, pooled_df = pooled.variance, df
        if measured[0].sample.clusters is not None:
            weights = np.zeros(self.outer.length)
            weights[defined] = pooled.weights
            shared = shared_covariance(measured, weights, self.outer)
            covariance = shared.of(0, 1 if len(measured) > 1 else None) / link.slope(figure) ** 2
            variance, pooled_df = shared.added_to(variance, df, np.nan_to_num(covariance))

        def around(variance: Array, df: Array) -> Quantity:
            def at(z: Array) -> Pair:
                low, high = map(link.inverse, Wald(pooled.centre, variance).at(z))
                return np.minimum(low, figure), np.maximum(high, figure)

            method = Text.constant("hartung_knapp", len(figure)).only(sites.sizes > 1)
            estimate = Estimate(Derived(figure, at), variance * link.slope(figure) ** 2, df, method)
            return Quantity(figure, estimate, None, link, self.bounds)

        precision = sites.sum(1 / variances)
        typical_variance = df * precision / (precision**2 - sites.sum(variances**-2.0))
        tau2 = np.where(df > 0, pooled.tau2, np.nan)
        yield Quantity(sites.sizes)
        yield replace(around(variance, pooled_df), remarks={"thin_groups": is_thin & (sites.sizes > 1)})
        # Where a new site's true value should lie (Higgins, Thompson and Spiegelhalter 2009).
        yield around(variance + tau2, np.where(df > 1, df - 1, np.nan))
        yield Quantity(tau2)
        yield Quantity(tau2 / (tau2 + typical_variance))

    def weights(self, measured: Measured) -> Array:
        _, defined, sites, linked, variances, _ = self._sites(measured.evidence(), [measured])
        weights, shares = _reml(linked, variances, sites).weights, np.full(self.outer.length, np.nan)
        shares[defined] = weights / sites.broadcast(sites.sum(weights))
        return shares

    def _sites(
        self, evidence: Evidence, measured: Sequence[Measured]
    ) -> tuple[Array, Array, Segments, Array, Array, Array]:
        """The figures of the sites that have one, which those are, and their groups; then what `_on_link` gives."""
        value = evidence.limits.value
        counted = cast(Metric, measured[0].statistic).as_count(measured[0]) if len(measured) == 1 else None
        if counted is not None:  # a site with no events has a logarithm of minus infinity, and still counts
            value = np.where(counted[0] == 0, -np.inf, value)
        defined = np.flatnonzero(~np.isnan(value))
        sites, value = self.outer.select(defined), value[defined]
        return value, defined, sites, *self._on_link(evidence, defined, sites, counted)

    def _on_link(
        self, evidence: Evidence, defined: Array, sites: Segments, counted: tuple[Array, Array] | None
    ) -> tuple[Array, Array, Array]:
        """The sites' figures and variances on the link scale, and the groups in which some sites are thin."""
        link, value, variance = self.link, evidence.limits.value[defined], evidence.variance.total[defined]
        events, sizes = evidence.events[defined], evidence.trials[defined]
        if link is IDENTITY:  # no link says how the variance goes with the value, but the limits of thin sites do
            low, high = evidence.limits.at(np.full(len(evidence.events), 2.0))
            variance = np.fmax(
                variance, np.where(events < small_sample.LITTLE_DATA, (high - low)[defined] ** 2 / 16, np.nan)
            )
        linked, variances = link.forward(value), variance / link.slope(value) ** 2
        is_thin = sites.count(~((events >= small_sample.LITTLE_DATA) & (variances > 0) & np.isfinite(linked))) > 0
        by_size = is_thin | small_sample.has_too_many_sites(sites.sum(events), sites.sizes)
        if by_size.any():
            chosen = np.flatnonzero(np.repeat(by_size, sites.sizes))
            some = Segments.of_sizes(sites.sizes[by_size])
            scale = self
            if counted is not None:
                scale, (value, sizes) = replace(self, link=LOG, bounds=(0, np.inf)), (each[defined] for each in counted)
                variance = np.nan_to_num(evidence.variance.total[defined]) * value**2
            linked[chosen], variances[chosen] = scale._by_size(value[chosen], variance[chosen], sizes[chosen], some)
        return linked, variances, is_thin

    def _by_size(self, value: Array, variance: Array, sizes: Array, sites: Segments) -> tuple[Array, Array]:
        """Working values and variances, taking a site's variance as `dispersion * link.slope(its truth) / size`."""
        link, (least, most) = self.link, self.bounds
        width = most - least if np.isfinite(most - least) and link is not IDENTITY else np.inf
        known, variance = sizes * np.isfinite(variance), np.nan_to_num(variance)
        dispersion = sites.sum(known * sizes * variance) / sites.sum(known * (link.slope(value) + variance / width))
        step = width if np.isfinite(width) else 1
        dispersion = np.where(dispersion > 0, dispersion, np.nan if link is IDENTITY else step)
        # If every site is at a bound, half an event moves them off it.
        total = sites.sum(sizes)
        mean, half = sites.sum(sizes * value) / total, step / (2 * total + 2)
        shift = np.where(np.isinf(link.forward(mean)), np.where(mean <= least, half, -half), 0)
        value = value + sites.broadcast(shift)
        linear, doubt = np.repeat(link.forward(mean + shift), sites.sizes), np.zeros(1)
        for _ in range(1 if link is IDENTITY else _QUASI_LIKELIHOOD_ROUNDS):
            # Averaging over what is still unknown of the site removes most of the method's bias.
            expected = (link.inverse(linear - doubt) + link.inverse(linear + doubt)) / 2
            working = linear + (value - expected) / link.slope(expected)
            variances = sites.broadcast(dispersion) / (sizes * link.slope(expected))
            pooled = _reml(working, variances, sites, rounds=24)
            centre, tau2 = sites.broadcast(pooled.centre), sites.broadcast(pooled.tau2)
            linear += np.clip(centre + tau2 / (tau2 + variances) * (working - centre) - linear, -1, 1)
            doubt = np.sqrt(tau2 * variances / (tau2 + variances))
        return working, variances


def _reml(values: Array, variances: Array, sites: Segments, rounds: int = 56) -> _Pooled:
    def weighted(tau2: Array) -> tuple[Array, Array, Array, Array]:
        weights = 1 / (variances + sites.broadcast(tau2))
        total = sites.sum(weights)
        centre = sites.sum(weights * values) / total
        return weights, total, centre, (values - sites.broadcast(centre)) ** 2

    # Bisect on the sign of the restricted likelihood's slope, which is negative beyond the squared range.
    spans = sites.reduce(np.maximum, values, 0) - sites.reduce(np.minimum, values, 0)
    low, high = np.zeros(len(sites)), 2 * spans**2
    for _ in range(rounds):
        middle = (low + high) / 2
        weights, total, _, squares = weighted(middle)
        rises = sites.sum(weights**2 * (squares + sites.broadcast(1 / total))) > total
        low, high = np.where(rises, middle, low), np.where(rises, high, middle)
    weights, total, centre, squares = weighted(low)
    # The factor is at least 1 (Knapp and Hartung 2003): sites that happen to agree still have their own errors.
    return _Pooled(centre, np.maximum(sites.sum(weights * squares) / (sites.sizes - 1), 1) / total, low, weights)
