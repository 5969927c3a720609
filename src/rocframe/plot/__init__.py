"""Altair charts of the verbs' results.

Each function takes a tidy result of any frame kind, also after filtering, sorting or joining, and draws its
groups and models in row order. The charts are ordinary ones: layer, concatenate, restyle and save them.
"""

from rocframe.plot.decision import dca, dca_range
from rocframe.plot.disparities import fairness, slices
from rocframe.plot.estimates import (
    auc,
    average_precision,
    compare,
    concordance,
    metrics,
    multiclass_auc,
    partial_auc,
    pooled,
    subgroups,
    summary,
)
from rocframe.plot.monitoring import backtest, monitor, stability
from rocframe.plot.printing import Figure, figure
from rocframe.plot.ranking import gains, pr_curve
from rocframe.plot.risks import calibration, distribution
from rocframe.plot.roc import curve, curve_band, cutoff, multiclass_curve

__all__ = [
    "Figure",
    "auc",
    "average_precision",
    "backtest",
    "calibration",
    "compare",
    "concordance",
    "curve",
    "curve_band",
    "cutoff",
    "dca",
    "dca_range",
    "distribution",
    "fairness",
    "figure",
    "gains",
    "metrics",
    "monitor",
    "multiclass_auc",
    "multiclass_curve",
    "partial_auc",
    "pooled",
    "pr_curve",
    "slices",
    "stability",
    "subgroups",
    "summary",
]
