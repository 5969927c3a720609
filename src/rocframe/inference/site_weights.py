"""How much each site counts in a meta-analysis."""

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.observations import Observations
from rocframe.core.segments import Segments
from rocframe.inference.measured import Measured
from rocframe.inference.random_effects import _MetaAnalysis, _reml
from rocframe.inference.statistic import Metric


def site_weights(metric: Metric, outer: Segments, rows: Observations) -> Array:
    """Each site's share of its group's weight, or NaN for one that has no figure."""
    evidence = Measured.of(metric, rows, metric.traces_rows(rows.sample)).evidence()
    defined = np.flatnonzero(~np.isnan(evidence.limits.value))
    sites, shares = outer.select(defined), np.full(outer.length, np.nan)
    linked, variances, _ = _MetaAnalysis(metric.link, metric.bounds, outer)._on_link(evidence, defined, sites)
    weights = _reml(linked, variances, sites).weights
    shares[defined] = weights / sites.broadcast(sites.sum(weights))
    return shares
