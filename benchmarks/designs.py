"""The grids on which study designs are judged. The figures in brackets are those of ignoring the design."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product

import numpy as np
import polars as pl
from judging import Study, of_intervals, of_tests
from scipy.special import expit, logit, ndtr

FIGURES = {"auc": {}, "calibration_slope": {}, "net_benefit": {"threshold": 0.25}}


def _discriminant(x, y, trains):
    """By run, the coefficients of a linear discriminant with a little ridge, fitted on the rows `trains`."""
    sides = [(y == label) & trains for label in (1, 0)]
    means = [np.einsum("rn,rnp->rp", side / np.maximum(side.sum(1, keepdims=True), 1), x) for side in sides]
    centred = (x - np.where(y[..., None], means[0][:, None], means[1][:, None])) * trains[..., None]
    scatter = centred.transpose(0, 2, 1) @ centred + 5 * np.eye(x.shape[2])
    return np.linalg.solve(scatter, (means[0] - means[1])[..., None])[..., 0]


def _forest(x, y, trains):
    from sklearn.ensemble import RandomForestClassifier

    forests = (
        RandomForestClassifier(25, random_state=0).fit(a[rows], b[rows])
        for a, b, rows in zip(x, y, trains, strict=True)
    )
    return np.array([forest.predict_proba(a)[:, 1] for forest, a in zip(forests, x, strict=True)])


def cross_validated(runs, rows, events, features, signal, k=5, repeats=1, shared=0, forest=False, seed=0):
    """Out-of-fold scores of two equally good learners `s` and `s3`, and of a worse one `s2`; and the first's true AUC.

    The equal learners have `shared` features in common, and `features` of their own. Folds are stratified.
    """
    rng, y = np.random.default_rng(seed), np.tile(np.arange(rows) < events, (runs, 1))
    shift = np.full(shared + features, signal / np.sqrt(shared + features))
    common = rng.normal(size=(runs, rows, shared))
    xs = [np.dstack([common, rng.normal(size=(runs, rows, features))]) + y[..., None] * shift for _ in range(2)]
    xs.append(xs[0] - y[..., None] * shift * 0.4)
    parts, truths = [], []
    for repeat in range(repeats):
        fold = (rng.random((runs, rows)) - y).argsort().argsort() % k
        scores = np.zeros((3, runs, rows))
        for held_out, place in product(range(k), range(2 if forest else 3)):
            if forest:
                own = _forest(xs[place], y, fold != held_out)
            else:
                w = _discriminant(xs[place], y, fold != held_out)
                own = np.einsum("rnp,rp->rn", xs[place], w)
                truths += [ndtr(w @ shift / np.linalg.norm(w, axis=1) / np.sqrt(2))] * (place == 0)
            scores[place] += own * (fold == held_out)
        columns = dict(zip(("s", "s3", "s2"), scores.reshape(3, -1), strict=True))
        parts.append(
            pl.DataFrame(columns).with_columns(
                run=np.arange(y.size) // rows, repeat=repeat, fold=fold.ravel(), y=y.ravel()
            )
        )
    frame = pl.concat(parts)
    # A fold's AUC is unbiased for the learner's, so its mean over all runs serves where there is no formula.
    return frame, np.mean(truths) if truths else frame.roc.auc("y", "s", by=["run", "repeat", "fold"], ci=None)[
        "auc"
    ].mean()


def judge_folds(setting, frame, truth, ci="auto", has_power=True):
    study = frame.roc.design(fold="fold", repeat="repeat")
    tests = study.compare("y", ["s", "s3", "s2"], reference="s", by="run", ci=ci).partition_by("model")
    return (
        of_intervals(setting, study.auc("y", "s", by="run", ci=ci), truth, null=0.5, estimate="auc"),
        of_tests(setting, tests[0]["p_value"], tests[1]["p_value"][: None if has_power else 0]),
    )


def folds(runs: int) -> Iterator[Study]:
    """In brackets is LeDell's variance without the factor for shared training rows."""
    sizes = [(80, 40, 5, 5, 1), (200, 60, 30, 5, 3), (400, 120, 10, 10, 1)]
    kinds = {
        "pure noise": [(rows, events, p, 0, k, r) for rows, events, p, k, r in sizes],
        "signal": [(rows, events, p, signal, k, r) for (rows, events, p, k, r), signal in product(sizes, (0.8, 2))],
        "rare outcomes": [(300, events, 5, signal, 10, 1) for events, signal in product((8, 12, 25), (0, 1.5))],
        "nearly identical models": [(rows, events, 1, 1.3, k, r, 10) for rows, events, _, k, r in sizes],
        "random forest": [(120, 40, 5, signal, 3, 1, 0, True) for signal in (0, 1.5)],
    }
    for kind, settings in kinds.items():
        found, is_forest = defaultdict(list), kind == "random forest"
        for setting in settings:
            frame, truth = cross_validated(runs // 5 if is_forest else runs, *setting)
            for ci in ("auto", "delong"):
                interval, test = judge_folds(setting, frame, truth, ci, setting[3] > 0 and not is_forest)
                found["interval", ci].append(interval)
                found["test", ci].append(test)
        yield Study(f"folds, {kind}: AUC", found["interval", "auto"], found["interval", "delong"])
        yield Study(f"folds, {kind}: difference", found["test", "auto"], found["test", "delong"], is_test=True)


def _risks(x, prevalence):
    """From two markers that differ by 0.8 between the classes: two equally good models, and a worse one."""
    weights = {"s": (0.5, 1.1), "s3": (1.1, 0.5), "s2": (1.0, 0.1)}
    return {name: expit(logit(prevalence) + (x - 0.4) @ own) for name, own in weights.items()}


def imputed(runs, rows, prevalence, lacking, m, seed=0):
    """The second marker is missing at random, and is imputed by Bayesian regression on the first and the outcome."""
    rng = np.random.default_rng(seed)
    y = rng.random((runs, rows)) < prevalence
    x = rng.normal(size=(runs, rows, 2)) + 0.8 * y[..., None]
    seen = rng.random(y.shape) > expit(logit(max(lacking, 1e-9)) + 0.7 * x[..., 0] - 0.3)
    seen[:, :2] = True
    predictors = np.dstack([np.ones(y.shape), x[..., 0], y])
    inverse = np.linalg.inv((predictors * seen[..., None]).transpose(0, 2, 1) @ predictors + 0.01 * np.eye(3))
    fitted = np.einsum("rij,rnj,rn->ri", inverse, predictors, x[..., 1] * seen)
    squares = (seen * (x[..., 1] - np.einsum("rnj,rj->rn", predictors, fitted)) ** 2).sum(axis=1)
    parts = []
    for imputation in range(1, m + 1):
        sigma = np.sqrt(squares / rng.chisquare(seen.sum(axis=1) - 3))[:, None]
        drawn = fitted + sigma * np.einsum("rij,rj->ri", np.linalg.cholesky(inverse), rng.normal(size=(runs, 3)))
        filled = np.einsum("rnj,rj->rn", predictors, drawn) + sigma * rng.normal(size=y.shape)
        markers = np.dstack([x[..., 0], np.where(seen, x[..., 1], filled)]).reshape(-1, 2)
        columns = {"run": np.arange(y.size) // rows, "y": y.ravel(), "level": np.arange(y.size) % 3}
        parts.append(pl.DataFrame(columns | _risks(markers, prevalence)).with_columns(imputation=imputation))
    return pl.concat(parts)


def surveyed(runs, strata, clusters, rows, prevalence, seed=0):
    """Strata differ in their weights and prevalence, and clusters in their prevalence and markers."""
    rng = np.random.default_rng(seed)
    cluster = np.arange(runs * strata * clusters * rows) // rows
    stratum, effects = cluster // clusters % strata, rng.normal(size=(cluster[-1] + 1, 5))[cluster]
    y = rng.random(len(cluster)) < expit(logit(prevalence) + stratum / strata - 0.5 + 0.4 * effects[:, 0])
    x = (
        0.95 * rng.normal(size=(len(y), 2))
        + 0.3 * np.where(y[:, None], effects[:, 1:3], effects[:, 3:])
        + 0.8 * y[:, None]
    )
    w = rng.lognormal(0, 0.5, len(y)) * (1 + stratum % 3 / 2) * np.where(y, 1, 1.5)
    columns = {"run": cluster // (strata * clusters), "stratum": stratum, "psu": cluster % clusters, "w": w, "y": y}
    return pl.DataFrame(columns | _risks(x, prevalence) | {"level": rng.integers(3, size=len(y))})


def judge_design(setting, study, census):
    """By figure, how the intervals of some verbs do against the truth in a `census`, and how their tests do."""

    def figures(verbs, **options):
        summary = verbs.summary("y", "s", metrics=["auc", "calibration_slope"], **options).partition_by("metric")
        benefit = verbs.dca("y", "s", thresholds=0.25, **options).filter(strategy="model")
        return dict(zip(FIGURES, [*summary, benefit.rename({"net_benefit": "estimate"})], strict=True))

    truths = {name: rows["estimate"][0] for name, rows in figures(census, ci=None).items()}
    found = {
        name: of_intervals(setting, rows, truths[name], estimate="estimate")
        for name, rows in figures(study, by="run").items()
    }
    tests = study.compare("y", ["s", "s3", "s2"], reference="s", by="run").partition_by("model")
    found["difference"] = of_tests(setting, *(each["p_value"] for each in tests))
    levels = study.subgroups("y", "s", "level", by="run").filter(level="0")
    found |= {
        name: of_tests(setting, levels[column], levels[column][:0])
        for name, column in (("subgroup", "p_value"), ("p_heterogeneity",) * 2)
    }
    return found


def _studies(design, judged) -> Iterator[Study]:
    for name in judged[0][0]:
        ours, ignoring = ([each[side][name] for each in judged] for side in (0, 1))
        yield Study(f"{design}: {name}", ours, ignoring, is_test=name not in FIGURES)


def imputations(runs: int) -> Iterator[Study]:
    """In brackets is one imputation, taken as if it had been observed."""
    judged = []
    for setting in [(150, 0.2, 0.3, 5), (150, 0.4, 0.5, 10), (600, 0.2, 0.2, 5), (500, 0.3, 0.6, 10)]:
        frame, census = imputed(runs, *setting), imputed(1, 1_000_000, setting[1], 0, 1, seed=1).roc
        studies = frame.roc.design(imputation="imputation"), frame.filter(imputation=1).roc
        judged.append([judge_design(setting, study, census) for study in studies])
    return _studies("imputations", judged)


def surveys(runs: int) -> Iterator[Study]:
    """In brackets are the weights alone."""
    judged = []
    for setting in [(15, 2, 50, 0.2), (8, 2, 30, 0.25), (4, 5, 25, 0.15), (40, 2, 15, 0.1)]:
        frame = surveyed(runs, *setting)
        census = surveyed(2_000_000 // np.prod(setting[:3]), *setting, seed=1).roc.design(weights="w")
        studies = frame.roc.design(weights="w", strata="stratum", cluster="psu"), frame.roc.design(weights="w")
        judged.append([judge_design(setting, study, census) for study in studies])
    return _studies("surveys", judged)


def rated(runs, readers, cases, separation, reader_sd, seed=0):
    """Roe and Metz's (1997) model: `s` and `s3` are equally good ways to read, and `s2` is worse."""
    rng, y = np.random.default_rng(seed), np.arange(cases) < 0.4 * cases

    def effect(deviation, *axes):
        return deviation * rng.normal(
            size=[size if has else 1 for size, has in zip((3, runs, readers, cases), axes, strict=True)]
        )

    noise = effect(0.55, 0, 1, 0, 1) + effect(0.55, 1, 1, 0, 1) + effect(0.45, 0, 1, 1, 1) + effect(0.45, 1, 1, 1, 1)
    skill = (
        separation
        + effect(reader_sd, 0, 1, 1, 0)
        + effect(reader_sd, 1, 1, 1, 0)
        - np.reshape([0, 0, 0.4], (3, 1, 1, 1))
    )
    run, reader, case = np.indices((runs, readers, cases)).reshape(3, -1)
    scores = dict(zip(("s", "s3", "s2"), (noise + skill * y).reshape(3, -1), strict=True))
    return pl.DataFrame({"run": run, "site": reader, "case": case, "y": y[case], **scores})


def judge_readers(setting, frame, **options):
    truth = frame.roc.auc("y", "s", by=["run", "site"], ci=None)["auc"].mean()
    tests = frame.roc.compare("y", ["s", "s3", "s2"], reference="s", over="site", by="run", **options)
    return {
        "auc": of_intervals(setting, frame.roc.pooled("y", "s", "site", by="run", **options), truth),
        "difference": of_tests(setting, *(each["p_value"] for each in tests.partition_by("model"))),
    }


def readers(runs: int) -> Iterator[Study]:
    """In brackets is the t test over the readers."""
    judged = []
    for setting in product((3, 5, 10), (50, 150), (0.75, 1.5), (0.1, 0.25)):
        frame = rated(runs, *setting)
        judged.append([judge_readers(setting, frame, cluster=cluster) for cluster in ("case", None)])
    return _studies("readers", judged)


ALL = [folds, imputations, surveys, readers]
