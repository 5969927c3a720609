"""The same jobs done by other tools. Each takes a polars or pandas frame and pays for its own conversion."""

import dcurves
import lifelines.utils
import MLstatkit
import numpy as np
import pandas as pd
import polars as pl
import polars_ds
import rapidstats
import rocci
import scors
import sksurv.metrics
from fairlearn import metrics as fair
from sklearn import metrics
from sksurv.util import Surv

THRESHOLDS = np.arange(1, 100) / 100
HORIZONS = np.arange(1, 11) / 10
DIGITS = ["s", *(f"s{number}" for number in range(2, 11))]


def as_polars(frame):
    return pl.from_pandas(frame) if isinstance(frame, pd.DataFrame) else frame


def as_pandas(frame):
    return frame if isinstance(frame, pd.DataFrame) else frame.to_pandas()


def arrays(frame, *names):
    return [frame[name].to_numpy() for name in names]


def _rank_expression(frame):
    positives = pl.col("y").sum().cast(pl.Float64)
    wins = pl.col("s").rank().filter("y").sum() - positives * (positives + 1) / 2
    aucs = as_polars(frame).group_by("g").agg(auc=wins / (positives * (pl.len() - positives)))
    return aucs["auc"].fill_nan(None).mean()


def _scors_in_a_loop(frame):
    parts = (arrays(part, "y", "s") for part in as_polars(frame).partition_by("g"))
    return np.nanmean([scors.roc_auc(y, s) if 0 < y.sum() < len(y) else np.nan for y, s in parts])


def _weights_like_scores(frame):
    scores, weights = arrays(frame, "s", "w")
    return weights.astype(scores.dtype, copy=False)


def curve_summary(fpr, tpr):
    return np.trapezoid(np.asarray(tpr), np.asarray(fpr))


def _polars_ds_curve(frame):
    curve = as_polars(frame).select(polars_ds.query_tpr_fpr("y", "s").struct.unnest())
    return lambda: abs(curve_summary(curve["fpr"], curve["tpr"]))


def _sklearn_curve(frame):
    fpr, tpr, _ = metrics.roc_curve(*arrays(frame, "y", "s"), drop_intermediate=False)
    return lambda: curve_summary(fpr, tpr)


def _dcurves(frame):
    curves = dcurves.dca(as_pandas(frame), "y", ["s"], thresholds=THRESHOLDS)
    return curves.loc[curves["model"] == "s", "net_benefit"].to_numpy()


def _sksurv_auc(frame):
    event, time, score = arrays(frame, "y", "time", "s")
    outcome = Surv.from_arrays(event, time)
    # It would refuse the last event, after which its censoring curve may be 0; that is past every horizon.
    outcome["event"] &= time < time.max()
    return sksurv.metrics.cumulative_dynamic_auc(outcome, outcome, score, HORIZONS)[0]


def _lifelines_concordance(frame):
    event, time, score = arrays(frame, "y", "time", "s")
    return lifelines.utils.concordance_index(time, -score, event)


def _fairlearn(frame):
    """The gaps of demographic parity, equal opportunity, equalized odds and predictive parity."""
    outcome, score, levels = arrays(frame, "y", "s", "v2")
    rates = {
        "flagged": fair.selection_rate,
        "tpr": fair.true_positive_rate,
        "fpr": fair.false_positive_rate,
        "ppv": metrics.precision_score,
    }
    gaps = fair.MetricFrame(metrics=rates, y_true=outcome, y_pred=score >= 0.3, sensitive_features=levels).difference()
    return [gaps["flagged"], gaps["tpr"], max(gaps["tpr"], gaps["fpr"]), gaps["ppv"]]


def _scors_macro(frame):
    digit, *scores = arrays(frame, "digit", *DIGITS)
    return np.mean([scors.roc_auc(digit == label, score) for label, score in enumerate(scores)])


AUC = {
    "scors": lambda frame: scors.roc_auc(*arrays(frame, "y", "s")),
    "rapidstats": lambda frame: rapidstats.metrics.roc_auc(frame["y"], frame["s"]),
    "polars-ds": lambda frame: as_polars(frame).select(polars_ds.query_roc_auc("y", "s")).item(),
    "scikit-learn": lambda frame: metrics.roc_auc_score(*arrays(frame, "y", "s")),
}
QUICK_AUC = {name: peer for name, peer in AUC.items() if name != "scikit-learn"}
GROUPED_AUC = {"polars rank": _rank_expression, "scors in a loop": _scors_in_a_loop}
WEIGHTED_AUC = {
    "scors": lambda frame: scors.roc_auc(*arrays(frame, "y", "s"), weights=_weights_like_scores(frame)),
    "rapidstats": lambda frame: rapidstats.metrics.roc_auc(frame["y"], frame["s"], frame["w"]),
    "scikit-learn": lambda frame: metrics.roc_auc_score(*arrays(frame, "y", "s"), sample_weight=frame["w"]),
}
BOOTSTRAP = {"rapidstats": lambda frame: rapidstats.Bootstrap(1000, seed=0).roc_auc(frame["y"], frame["s"])[::2]}
BAND = {"rocci": lambda frame: rocci.roc_band(*arrays(frame, "y", "s"), n_boot=1000, random_state=0)}
CURVE = {"polars-ds": _polars_ds_curve, "scikit-learn": _sklearn_curve}
DCA = {"dcurves": _dcurves}
AVERAGE_PRECISION = {
    "scors": lambda frame: scors.average_precision(*arrays(frame, "y", "s")),
    "rapidstats": lambda frame: rapidstats.metrics.average_precision(frame["y"], frame["s"]),
    "scikit-learn": lambda frame: metrics.average_precision_score(*arrays(frame, "y", "s")),
}
PAIRED_DELONG = {"MLstatkit": lambda frame: abs(MLstatkit.Delong_test(*arrays(frame, "y", "s", "s2"))[0])}
AUC_AT_HORIZONS = {"scikit-survival": _sksurv_auc}
FAIRNESS = {"fairlearn": _fairlearn}
HARRELL = {"lifelines": _lifelines_concordance}
MACRO_AUC = {"scors in a loop": _scors_macro}
MANY_GROUPS = {"polars rank": _rank_expression}  # a loop over 100,000 groups takes seconds
