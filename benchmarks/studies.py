"""The grids on which each default interval and test is judged."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import polars as pl
import table
from judging import Study, of_intervals, of_tests
from populations import FAMILIES, Followed, Population, calibrated, sparsely_sampled
from scipy.special import expit, logit, ndtri, softmax

AUCS = (0.6, 0.75, 0.9, 0.97)
Z = 1.959964


def designs(sizes, weighted_sizes, clustered_sizes, aucs=AUCS) -> dict[str, list[Population]]:
    """Each family of scores at each AUC and size: as a simple sample, with weights, and in clusters."""
    scores = list(product(FAMILIES, aucs))
    return {
        "": [Population(*score, *size) for score, size in product(scores, sizes)],
        ", weights": [
            Population(*score, *size, weights=spread)
            for score, size, spread in product(scores, weighted_sizes, (0.5, 1))
        ],
        ", clusters": [Population(*score, m, n, clusters=k) for score, (m, n, k) in product(scores, clustered_sizes)],
    }


def auc(runs: int) -> Iterator[Study]:
    sizes = [(10, 10), (10, 100), (30, 30), (30, 300), (100, 100), (300, 300)]
    grid = designs(sizes, [(15, 15), (30, 300), (100, 100)], [(30, 70, 10), (100, 200, 10), (60, 140, 30)])
    for design, populations in grid.items():
        ours, textbook = [], []
        for population in populations:
            truth = population.census().roc.auc("y", "s", ci=None)["auc"][0]
            frame = population.draw(runs, seed=0)
            for outcomes, ci in ((ours, "auto"), (textbook, "delong")):
                result = frame.roc.auc("y", "s", by="run", ci=ci, **population.options)
                outcomes.append(of_intervals(population, result, truth, null=0.5, estimate="auc"))
        yield Study(f"AUC{design}", ours, textbook)


def net_benefit(runs: int) -> Iterator[Study]:
    thresholds = [0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9]
    grid = designs([(10, 10), (10, 100), (30, 300)], [(30, 30), (30, 300)], [(30, 70, 10), (60, 140, 30)], (0.7, 0.9))
    grid[", given prevalence"] = grid[""]
    for design, populations in grid.items():
        prevalence = 0.1 if "prevalence" in design else None
        ours, textbook = [], []
        for population in populations:
            population = replace(population, fixed_classes=prevalence is not None)
            options = population.options | {"thresholds": thresholds, "prevalence": prevalence}
            truths = population.census().roc.dca("y", "s", ci=None, **options)["net_benefit"]
            result = population.draw(runs, seed=0).roc.dca("y", "s", by="run", **options).filter(strategy="model")
            for threshold, truth in zip(thresholds, truths, strict=False):
                rows, setting = result.filter(threshold=threshold), f"{population} at {threshold}"
                ours.append(of_intervals(setting, rows, truth, null=0))
                if not design:
                    wald = _wald(rows, threshold / (1 - threshold), population.positives + population.negatives)
                    textbook.append(of_intervals(setting, wald, truth, null=0))
        yield Study(f"net benefit{design}", ours, textbook)


def _wald(rows: pl.DataFrame, odds: float, n: int) -> pl.DataFrame:
    benefit = pl.col("net_benefit")
    reach = Z * ((pl.col("tp_rate") + odds**2 * pl.col("fp_rate") - benefit**2).clip(0) / n).sqrt()
    return rows.select(ci_low=benefit - reach, ci_high=benefit + reach)


SMALL = designs(
    [(15, 15), (15, 150), (30, 300), (100, 100)],
    [(15, 60), (40, 160)],
    [(20, 60, 10), (100, 200, 10), (60, 140, 30)],
    (0.7, 0.9),
)
"""From 15 events and 10 clusters up."""

METRICS = {
    "auc": {},
    "average_precision": {},
    "partial_auc": {"fpr": (0, 0.1)},
    "sensitivity": {"threshold": 0.4},
    "ppv": {"threshold": 0.4},
    "net_benefit": {"threshold": 0.2},
    "brier": {},
    "calibration_slope": {},
}


def _drawn_for(metric: str, population: Population) -> Population:
    return replace(population, fixed_classes=metric in ("auc", "partial_auc", "sensitivity"))


def comparisons(runs: int) -> Iterator[Study]:
    for (metric, own), (design, populations) in product(METRICS.items(), SMALL.items()):
        is_auc = metric == "auc"
        outcomes = {"auto": [], "delong": [], "joint": []}
        for population, correlation in product(populations[:: 1 if is_auc else 5], (0.3, 0.9)):
            population = replace(_drawn_for(metric, population), correlation=correlation, gain=0.05)
            frame, setting = population.draw(runs, seed=0), f"{population}, correlation {correlation}"
            compare = partial(frame.roc.compare, "y", by="run", metric=metric, **own, **population.options)
            for ci in ("auto", "delong")[: 1 + is_auc]:
                result = compare(["s", "s2", "s3"], reference="s", ci=ci)
                outcomes[ci].append(of_tests(setting, *(result.filter(model=each)["p_value"] for each in ("s3", "s2"))))
            if is_auc:
                null = compare(["s", "s3", "s4"], reference="s")["p_joint"]
                outcomes["joint"].append(of_tests(setting, null[::2], result["p_joint"][::2]))
        yield Study(f"compare {metric}{design}", outcomes["auto"], outcomes["delong"], is_test=True)
        if is_auc:
            yield Study(f"p_joint{design}", outcomes["joint"], [], is_test=True)


def subgroups(runs: int) -> Iterator[Study]:
    """The level tested has the listed size, and the rest three times that, in the same clusters or in others."""
    for (metric, own), (design, populations) in product(METRICS.items(), SMALL.items()):
        is_auc = metric == "auc"
        outcomes = {"auto": [], "delong": [], "heterogeneity": []}
        for number, population in enumerate(populations[:: 1 if is_auc else 5]):
            population = _drawn_for(metric, population)
            population = replace(
                population, positives=4 * population.positives, negatives=4 * population.negatives, gain=-0.12
            )
            is_nested = bool(population.clusters) and number % 2 == 1
            population = replace(population, clusters=population.clusters * (4 if is_nested else 1))
            level = pl.col("unit") % 4 if is_nested else pl.int_range(pl.len()) % 4
            frame = population.draw(runs, seed=0).with_columns(level=level)
            frame = frame.with_columns(weak=pl.when(level=0).then("s2").otherwise("s"))
            for ci in ("delong", "auto")[not is_auc :]:
                options = {"by": "run", "metric": metric, "ci": ci} | own | population.options
                null, weak = (
                    frame.roc.subgroups("y", ["s", "weak"], "level", **options).filter(level="0").partition_by("model")
                )
                outcomes[ci].append(of_tests(population, null["p_value"], weak["p_value"]))
            outcomes["heterogeneity"].append(of_tests(population, null["p_heterogeneity"], weak["p_heterogeneity"]))
        yield Study(f"subgroup {metric}{design}", outcomes["auto"], outcomes["delong"], is_test=True)
        yield Study(f"p_heterogeneity {metric}{design}", outcomes["heterogeneity"], [], is_test=True)


def areas(runs: int) -> Iterator[Study]:
    for verb, (design, populations) in product(("average_precision", "partial_auc"), SMALL.items()):
        ours, resampled = [], []
        for number, population in enumerate(populations):
            population = _drawn_for(verb, population)
            truth = getattr(population.census().roc, verb)("y", "s", ci=None, weights=population.options["weights"])[
                verb
            ][0]
            frame = population.draw(runs, seed=0)
            result = getattr(frame.roc, verb)("y", "s", by="run", **population.options)
            ours.append(of_intervals(population, result, truth, estimate=verb))
            if not design and number % 3 == 0:
                result = getattr(frame.filter(pl.col("run") < 500).roc, verb)(
                    "y", "s", by="run", ci="bootstrap", n_boot=199
                )
                resampled.append(of_intervals(population, result, truth, estimate=verb))
        yield Study(f"{verb}{design}", ours, resampled)


def band(runs: int) -> Iterator[Study]:
    rates = [0.05, 0.2, 0.5]
    for design, populations in SMALL.items():
        ours = []
        for population in populations[::5]:
            truths = population.census().roc.curve_band("y", "s", fpr=rates, ci=None)["tpr"]
            result = population.draw(runs // 4, seed=0).roc.curve_band(
                "y", "s", fpr=rates, by="run", ci="bootstrap", n_boot=399, **population.options
            )
            ours += [
                of_intervals(f"{population} at {fpr}", result.filter(fpr=fpr), truth)
                for fpr, truth in zip(rates, truths, strict=True)
            ]
        yield Study(f"ROC band, resampled{design}", ours, [])


def table_metrics(runs: int) -> Iterator[Study]:
    for (design, populations), prevalence in [*product(SMALL.items(), [None]), (("", SMALL[""]), 0.05)]:
        outcomes = defaultdict(list)
        for population in populations:
            population = replace(population, fixed_classes=prevalence is not None)
            options = population.options | {"threshold": [0.3, 0.6], "prevalence": prevalence}
            result = population.draw(runs, seed=0).roc.metrics("y", "s", by="run", **options)
            parts = result.partition_by("threshold", "metric", as_dict=True)
            truths = population.census().roc.metrics("y", "s", ci=None, **options).drop_nulls("estimate")
            for threshold, metric, truth in truths.select("threshold", "metric", "estimate").rows():
                kind = "likelihood ratios" if metric.startswith("lr") else "mcc" if metric == "mcc" else "proportions"
                if (rows := parts[threshold, metric])["estimate"].count() > runs / 2:
                    outcomes[kind].append(of_intervals(f"{metric}, {population} at {threshold}", rows, truth))
        for kind, ours in outcomes.items():
            yield Study(
                f"{kind}{design}{', given prevalence' * bool(prevalence)}", ours, [], on_average=kind == "proportions"
            )


def pooling(runs: int) -> Iterator[Study]:
    """Sites of unequal size, whose true AUCs are normal on the logit scale."""
    outcomes = defaultdict(list)
    for sites, events, centre, tau in product((5, 10, 30), (15, 60), (0.7, 0.85), (0, 0.3)):
        rng, setting = np.random.default_rng(0), f"{sites} sites of {events} events or more, AUC {centre}, tau {tau}"
        true_aucs = expit(logit(centre) + tau * rng.normal(size=runs * sites))
        sizes = np.tile(3 * np.linspace(events, 3 * events, sites).astype(int), runs)
        site = np.repeat(np.arange(runs * sites), sizes)
        y = np.arange(len(site)) % 3 == 0
        s = rng.normal(size=len(y)) + y * np.sqrt(2) * ndtri(true_aucs)[site]
        frame = pl.DataFrame({"run": site // sites, "site": site, "y": y, "s": s})
        for method, truth in (("mean", true_aucs.mean()), ("rows", true_aucs.mean()), ("random_effects", centre)):
            outcomes[method].append(
                of_intervals(setting, frame.roc.pooled("y", "s", "site", by="run", method=method), truth)
            )
    yield from (Study(f"pooled, {method}", ours, []) for method, ours in outcomes.items())


def calibration(runs: int) -> Iterator[Study]:
    names = ["calibration_slope", "calibration_intercept", "oe_ratio", "brier", "scaled_brier", "log_loss"]
    grid = designs(
        [(30, 30), (30, 300), (100, 400)], [(30, 120), (100, 400)], [(30, 70, 10), (100, 200, 30)], (0.7, 0.85)
    )
    for design, populations in grid.items():
        outcomes = defaultdict(list)
        for population in populations:
            population = replace(population, fixed_classes=False)
            truths = population.census().roc.summary(
                "y", "s", metrics=names, ci=None, weights=population.options["weights"]
            )
            result = population.draw(runs, seed=0).roc.summary("y", "s", by="run", metrics=names, **population.options)
            for name, truth in zip(names, truths["estimate"], strict=True):
                outcomes[name].append(of_intervals(population, result.filter(metric=name), truth))
        yield from (Study(f"{name}{design}", ours, []) for name, ours in outcomes.items())


def censoring(runs: int) -> Iterator[Study]:
    outcomes, thresholds = defaultdict(list), [0.1, 0.2, 0.35, 0.5]
    for cohort in (Followed(*setting) for setting in product((30, 100), (0.5, 1.2, 2), (0.2, 0.4, 0.6), (False, True))):
        frame, complete = cohort.draw(runs, seed=0), cohort.census()
        common = {"truth": "status", "score": "risk", "positive": 1, "censored": 0, "time": "time"}
        timed, kind = common | {"horizon": 1}, ", competing risks" * cohort.competing
        truth = complete.roc.auc(ci=None, **timed)["auc"][0]
        for ci in ("auto", "delong"):
            outcomes[f"AUC at a horizon{kind}", ci].append(
                of_intervals(cohort, frame.roc.auc(by="run", ci=ci, **timed), truth, 0.5)
            )
        curves = frame.roc.dca(by="run", thresholds=thresholds, **timed).filter(strategy="model")
        for threshold, truth in zip(
            thresholds, complete.roc.dca(thresholds=thresholds, ci=None, **timed)["net_benefit"], strict=False
        ):
            outcome = of_intervals(f"{cohort} at {threshold}", curves.filter(threshold=threshold), truth, 0)
            outcomes[f"net benefit at a horizon{kind}", "auto"].append(outcome)
        names = ["calibration_slope", "calibration_intercept", "oe_ratio"]
        result = frame.roc.summary(by="run", metrics=names, **timed)
        for name, truth in zip(names, complete.roc.summary(metrics=names, ci=None, **timed)["estimate"], strict=True):
            outcomes[f"{name} at a horizon", "auto"].append(of_intervals(cohort, result.filter(metric=name), truth))
        # Harrell's index depends on the censoring, so its truth is that of a large censored sample.
        for method, large in (("harrell", cohort.draw(1_000_000 // cohort.size, seed=1)), ("uno", complete)):
            truth = large.roc.concordance(method=method, tau=1, ci=None, **common)["concordance"][0]
            result = frame.roc.concordance(by="run", method=method, tau=1, **common)
            outcomes[f"concordance, {method}{kind}", "auto"].append(of_intervals(cohort, result, truth, 0.5))
    for (name, ci), ours in list(outcomes.items()):
        if ci == "auto":
            yield Study(name, ours, outcomes[name, "delong"])


def multiclass(runs: int) -> Iterator[Study]:
    def draw(sizes, separation, runs, seed):
        rng = np.random.default_rng(seed)
        label = rng.choice(len(sizes), runs * sum(sizes), p=np.array(sizes) / sum(sizes))
        strength = separation * np.linspace(0.7, 1.3, len(sizes))
        logits = rng.normal(size=(len(label), len(sizes))) + strength * (label[:, None] == np.arange(len(sizes)))
        return pl.DataFrame(softmax(logits, axis=1)).with_columns(y=label, run=np.arange(len(label)) // sum(sizes))

    for average in ("macro", "weighted", "micro", "ovo"):
        ours = []
        for sizes, separation in product(([30] * 3, [30, 100, 300], [30] * 8), (0.5, 1.5, 2.5, 3.5)):
            scores = {label: f"column_{label}" for label in range(len(sizes))}
            truth = draw(sizes, separation, 1_000_000 // sum(sizes), 1).roc.multiclass_auc(
                "y", scores, average=average, ci=None
            )
            result = draw(sizes, separation, runs, 0).roc.multiclass_auc("y", scores, average=average, by="run")
            ours.append(of_intervals(f"{sizes}, separation {separation}", result, truth["auc"][0], 0.5))
        yield Study(f"{average} AUC", ours, [])


def every_test(runs: int) -> Iterator[Study]:
    """Every metric, test and design of `table.py`, on populations that no rule was tuned on."""
    sizes = [(Population("wide positives", 0.8, 25, 90), 4), (Population("exponential", 0.77, 110, 170), 3)]
    outcomes = defaultdict(list)
    for (population, levels), (design, options) in product(sizes, table.DESIGNS.items()):
        setting = table.Setting.of(replace(population, **options), levels, runs // 2, seed=31, census_rows=500_000)
        for metric, kind in table.variants():
            if (kind, design) == ("at top", "censoring"):  # it is refused
                continue
            for test, outcome in setting.outcomes(metric, kind).items():
                is_ample = population.positives >= 80 and not kind
                outcomes[test, design].append(
                    replace(outcome, setting=f"{metric}, {outcome.setting}", is_ample=is_ample)
                )
    for (test, design), ours in sorted(outcomes.items(), key=lambda item: table.TESTS.index(item[0][0])):
        yield Study(f"every metric: {test}, {design}", ours, [], is_test=test != table.TESTS[-1])


def few_events(runs: int) -> Iterator[Study]:
    """From one expected event to twelve in a cohort, and from one to four in each of its sites."""
    for metric in ("oe_ratio", "brier", "log_loss", "calibration_intercept"):
        ours = []
        for rows, intercept in product((150, 400), (-5.3, -4.5, -3.9)):
            truth = calibrated(2_000_000, intercept, 1, 1).roc.summary("y", "s", metrics=metric, ci=None)["estimate"][0]
            result = calibrated(rows, intercept, runs, 32).roc.summary("y", "s", metrics=metric, by="run")
            ours.append(of_intervals(f"{rows} rows, intercept {intercept}", result, truth, estimate="estimate"))
        yield Study(f"few events: {metric}", ours, [])
    ours = []
    for sites, intercept, tau in product((10, 30), (-4.6, -3.3), (0, 0.3)):
        frame = calibrated(70, intercept, runs, 33, sites=sites, tau=tau)
        result = frame.roc.pooled("y", "s", "site", metric="oe_ratio", method="random_effects", by="run")
        ours.append(of_intervals(f"{sites} sites, intercept {intercept}, tau {tau}", result, 1))
    yield Study("few events: pooled oe_ratio", ours, [])


def heavy_weights(runs: int) -> Iterator[Study]:
    """Low scores are sampled sparsely, and carry few positives."""
    ours, textbook = [], []
    for intercept, below, rate in product((-4.2, -3.2), (0, 0.7), (0.05, 0.15)):
        truth = calibrated(2_000_000, intercept, 1, 1, slope=1.7).roc.auc("y", "s", ci=None)["auc"][0]
        frame = sparsely_sampled(calibrated(2000, intercept, runs, 34, slope=1.7), below, rate, seed=35)
        for outcomes, ci in ((ours, "auto"), (textbook, "delong")):
            result = frame.roc.auc("y", "s", weights="w", by="run", ci=ci)
            outcomes.append(of_intervals(f"{rate:.0%} below {below}, intercept {intercept}", result, truth, 0.5))
    yield Study("AUC, low scores sampled sparsely", ours, textbook)


ALL = [
    auc,
    net_benefit,
    comparisons,
    subgroups,
    areas,
    band,
    table_metrics,
    pooling,
    calibration,
    censoring,
    multiclass,
    every_test,
    few_events,
    heavy_weights,
]
