"""`backtest`, `stability` and `monitor`."""

from datetime import date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from pytest import approx
from scipy import stats
from scipy.special import expit

from conftest import to_pandas
from rocframe import RocError, RocWarning

MONTHS = {"over": "month", "reference": 0}


def loans(n=6000, months=4, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    p = expit(-2 + 1.2 * x)
    return pl.DataFrame(
        {
            "y": rng.random(n) < p,
            "p": p,
            "q": expit(-2 + x + rng.normal(0, 0.6, n)),
            "x": x,
            "month": rng.integers(months, size=n),
            "grade": np.array(list("ABC"))[np.digitize(p, [0.05, 0.2])],
            "region": rng.choice(["north", "south"], n),
            "w": rng.lognormal(0, 0.5, n),
            "k": rng.integers(0, 4, n),
            "customer": rng.integers(n // 6, size=n),
        }
    )


CALLS = {
    "backtest by grade": lambda roc, **more: roc.backtest("y", ["p", "q"], grade="grade", **more),
    "backtest in bins": lambda roc, **more: roc.backtest("y", ["p", "q"], bins=4, **more),
    "stability": lambda roc, **more: roc.stability(["x", "grade"], **MONTHS, **more),
    "monitor": lambda roc, **more: roc.monitor("y", ["p", "q"], **MONTHS, **more),
}
each_verb = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


@each_verb
@pytest.mark.parametrize("design", [{}, {"weights": "w", "cluster": "customer"}], ids=["plain", "clustered"])
def test_groups_equal_filtering_on_every_kind_of_frame(roc, call, design):
    frame = loans(2000)
    parts = [call(frame.filter(region=each).roc, **design) for each in ("north", "south")]
    result = call(roc(frame.sample(fraction=1, shuffle=True, seed=1)), by="region", **design)
    assert_frame_equal(result.drop("region"), pl.concat(parts), check_dtypes=False)


@each_verb
def test_counts_repeat_rows_and_weights_have_no_scale(call, blocks):
    frame = loans(600)
    assert_frame_equal(call(frame.roc, counts="k"), call(frame[np.repeat(np.arange(600), frame["k"])].roc))
    assert_frame_equal(call(frame.roc, weights="w"), call(frame.roc, weights=pl.col("w") * 1e6))


@each_verb
def test_no_rows_give_no_rows_and_no_interval_drops_the_tests(roc, call):
    frame = loans(500)
    whole, bare = call(frame.roc), call(frame.roc, ci=None)
    assert call(roc(frame.clear())).columns == whole.columns
    assert call(roc(frame.clear()), by="region").is_empty()
    tests = pl.selectors.matches("_low$|_high$|^p_|status")
    assert_frame_equal(bare, whole.drop(tests))


@each_verb
def test_designs_work_or_are_refused(call):
    frame = loans(3000).with_columns(fold=pl.col("customer") % 3, stratum=pl.col("customer") % 1)
    clustered = call(frame.roc, cluster="customer")
    surveyed = call(frame.roc.design(strata="stratum", cluster="customer"))
    assert surveyed["p_value"].to_list() == approx(clustered["p_value"].to_list(), abs=0.02)
    assert call(frame.roc.design(fold="fold"))["p_value"].null_count() == 0
    for role in ("repeat", "imputation"):
        with pytest.raises(RocError, match=f"filter the frame to one {role}"):
            call(frame.roc.design(**{role: "fold"}))


def test_a_back_test_has_jeffreys_figures():
    frame = loans()
    result = frame.roc.backtest("y", "p", grade="grade")
    assert result["grade"].to_list() == ["A", "B", "C", None]
    exact = []
    for row in result.iter_rows(named=True):
        own = frame if row["grade"] is None else frame.filter(grade=row["grade"])
        d, n, risk = own["y"].sum(), len(own), own["p"].mean()
        beta = stats.beta(d + 0.5, n - d + 0.5)
        found = [row[name] for name in ("predicted", "observed", "ci_low", "ci_high", "p_value", "n_pos")]
        assert found == approx([risk, d / n, *beta.ppf([0.025, 0.975]), beta.cdf(risk), d])
        exact.append(stats.binom.sf(d - 1, n, risk))
    assert result["p_adjusted"].min() == approx(min(4 * min(exact), 1))


def test_a_back_test_flags_only_what_is_understated_by_enough_and_beyond_chance():
    defaults = {"over": (500, 10_000), "slightly": (10_500, 100_000), "amber": (11_500, 100_000), "red": (200, 1000)}
    defaults |= {"few": (3, 15), None: (0, 10)}
    rows = [(g, y, 0.1, d if y else n - d) for g, (d, n) in defaults.items() for y in (0, 1)]
    frame = pl.DataFrame(rows, ["grade", "y", "p", "n"], orient="row")
    result = frame.roc.backtest("y", "p", grade="grade", counts="n").head(6)
    expected = {"amber": "amber", "red": "red"} | dict.fromkeys(["over", "slightly", "few", "(missing)"], "green")
    assert dict(result.select("grade", "status").rows()) == expected
    strict = frame.roc.backtest("y", "p", grade="grade", counts="n", limits={"oe_ratio": (0, 0.01)})
    assert strict.filter(grade="slightly")["status"].item() == "red"


def test_one_default_in_a_grade_that_expects_few_is_not_an_alarm():
    frame = pl.DataFrame({"y": [1, 0], "p": 0.0001, "n": [1, 999]})
    row = frame.roc.backtest("y", "p", counts="n").row(0, named=True)
    assert row["p_value"] < 0.025
    assert (row["grade"], row["status"]) == ("1", "green")


def test_the_bins_of_a_back_test_are_those_of_calibration():
    frame = loans()
    for bins in (5, [0, 0.001, 0.1, 0.5, 1]):
        result, binned = frame.roc.backtest("y", "p", bins=bins).head(-1), frame.roc.calibration("y", "p", bins=bins)
        assert_frame_equal(result.select("predicted", "observed"), binned.select("predicted", "observed"))
    assert result["grade"].to_list() == ["[0, 0.001)", "[0.001, 0.1)", "[0.1, 0.5)", "[0.5, 1]"]


def test_a_back_test_takes_one_way_of_grading():
    for options in ({"grade": ["grade", "k"]}, {"grade": "grade", "bins": 5}):
        with pytest.raises(RocError, match="grade="):
            loans(100).roc.backtest("y", "p", **options)


def psi(own, reference):
    own, reference = (np.where(each > 0, each, 0.5) / each.sum() for each in map(np.array, (own, reference)))
    return ((own - reference) * np.log(own / reference)).sum()


def test_psi_has_the_reference_deciles_and_yurdakuls_test():
    rng = np.random.default_rng(1)
    old, new = rng.normal(size=4000), rng.normal(0.1, 1, 3000)
    edges = np.sort(old)[400::400]
    expected = psi(*(np.bincount(np.digitize(each, edges)) for each in (new, old)))
    frame = pl.DataFrame({"x": np.r_[old, new], "month": [0] * 4000 + [1] * 3000})
    row = frame.roc.stability("x", **MONTHS).row(0, named=True)
    assert (row["psi"], row["n"], row["n_reference"]) == (approx(expected), 3000, 4000)
    assert row["p_value"] == approx(stats.chi2.sf(expected / (1 / 3000 + 1 / 4000), 9))
    many = frame.roc.stability("x", **MONTHS, bins=50)["psi"].item()
    assert many == approx(psi(*(np.bincount(np.digitize(each, np.sort(old)[80::80])) for each in (new, old))))


def test_psi_equals_optbinnings_on_the_same_bins():
    """The edges and the index are those of `ScorecardMonitoring.psi_variable_table` in optbinning 1.0.0."""
    edges = [-np.inf, -1.36, -0.84, -0.67, -0.47, -0.29, -0.01, 0.33, 0.64, 0.89, 1.21, 1.63, np.inf]
    new = loans(seed=3).with_columns(pl.col("x") + 0.3, month=1)
    found = new.roc.stability("x", over="month", reference=loans(seed=2), bins=edges)
    assert found["psi"].item() == approx(0.08860570290569711, rel=1e-9)


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        (["a"] * 60 + ["b"] * 40, ["a"] * 50 + ["c"] * 30 + [None] * 20, ([50, 0, 30, 20], [60, 40, 0, 0])),
        ([1.0] * 50 + [2.0] * 50, [1.0] * 40 + [2.0] * 30 + [None] * 20 + [np.nan] * 10, ([40, 30, 30], [50, 50, 0])),
        ([0] * 100, [0] * 70 + [5] * 30, ([70, 30], [100, 0])),
        ([None] * 100, [1.5] * 100, ([100, 0], [0, 100])),
        ([True] * 50 + [False] * 50, [True] * 90 + [False] * 10, ([90, 10], [50, 50])),
    ],
)
def test_missing_values_and_new_values_are_bins(roc, old, new, counts):
    result = roc({"x": old + new, "month": [0] * 100 + [1] * 100}).stability("x", **MONTHS)
    assert result.select("psi", "status").row(0) == (approx(psi(*counts)), "red")


def test_amounts_typed_as_text_are_amounts():
    frame = loans(1000)
    typed = frame.with_columns(" " + pl.col("x").cast(pl.String))
    assert_frame_equal(typed.roc.stability("x", **MONTHS), frame.roc.stability("x", **MONTHS))


def test_a_status_needs_both_a_large_psi_and_enough_rows():
    def light(n, moved):
        frame = pl.DataFrame({"month": [0, 0, 1, 1], "x": list("abab"), "n": [n, n, n + moved, n - moved]})
        return frame.roc.stability("x", **MONTHS, counts="n")["status"].item()

    assert [light(10, 4), light(1000, 400), light(1000, 600), light(10**6, 10**5)] == ["green", "amber", "red", "green"]


def dated():
    return loans(3000).with_columns(day=pl.date(2024, pl.col("month") + 1, pl.col("customer") % 28 + 1))


@pytest.mark.parametrize("written", [None, "%Y%m%d", "%Y/%-m/%-d", " %Y-%m-%dT08:30:00"])
@pytest.mark.parametrize("reference", ["2024-01", "2024-01-01", date(2024, 1, 1), [datetime(2024, 1, 15)]])
def test_dates_are_cut_into_periods_however_they_are_typed(roc, written, reference):
    frame = dated()
    typed = frame.with_columns(pl.col("day").dt.to_string(written)) if written else frame
    result = roc(typed).stability("x", over="day", every="1mo", reference=reference)
    assert [str(each)[:10] for each in result["day"]] == ["2024-02-01", "2024-03-01", "2024-04-01"]
    assert result["psi"].to_list() == approx(frame.roc.stability("x", **MONTHS)["psi"].to_list())


@pytest.mark.parametrize(
    "period",
    [
        lambda day: day.dt.to_period("M"),
        lambda day: day.dt.to_period("M").dt.start_time,
        lambda day: day.dt.to_period("M").dt.start_time.dt.date,
        lambda day: day.dt.to_period("M").dt.start_time.dt.tz_localize("Asia/Tokyo"),
        lambda day: day.dt.strftime("%Y-%m"),
        lambda day: day.dt.month.astype("int16"),
        lambda day: pd.Series(pd.Categorical(day.dt.strftime("%b"), ["Jan", "Feb", "Mar", "Apr"], ordered=True)),
    ],
)
def test_a_pandas_period_keeps_its_type(period):
    frame = to_pandas(dated())
    frame["when"] = period(frame["day"])
    keys = frame["when"].drop_duplicates().sort_values(ignore_index=True)
    result = frame.roc.monitor("y", "p", over="when", reference=keys[0], metrics="auc")
    pd.testing.assert_series_equal(result["when"], keys[1:].reset_index(drop=True))


@pytest.mark.parametrize("kind", [pl.DataFrame.clone, pl.DataFrame.lazy, to_pandas])
def test_a_reference_frame_equals_its_periods(roc, kind):
    frame, options = loans(3000), {"over": "month", "by": "region", "weights": "w", "cluster": "customer"}
    early, late = frame.filter(pl.col("month") < 2), frame.filter(pl.col("month") >= 2)
    elsewhere = early.head(50).with_columns(region=pl.lit("abroad"))
    reference = kind(pl.concat([elsewhere, early]).drop("month"))
    for verb, columns in (("monitor", ("y", "p")), ("stability", (["x", "grade"],))):
        expected = getattr(frame.roc, verb)(*columns, reference=[0, 1], **options)
        found = getattr(roc(late), verb)(*columns, reference=reference, **options)
        assert_frame_equal(found, expected, check_dtypes=False)


@pytest.mark.parametrize("design", [{}, {"weights": "w"}, {"cluster": "customer"}, {"time": "w", "horizon": 1}])
@pytest.mark.parametrize("metric", ["auc", "oe_ratio", "sensitivity"])
def test_monitor_has_the_figures_of_subgroups_against_a_reference(metric, design):
    frame, options = loans(500), design | ({"threshold": 0.2} if metric == "sensitivity" else {})
    levels = frame.roc.subgroups("y", "p", "month", metric=metric, reference={"month": 0}, **options)
    result = frame.roc.monitor("y", "p", **MONTHS, metrics=[metric], **options)
    shared = ["estimate", "ci_low", "ci_high", "difference", "difference_low", "difference_high", "p_value", "n_pos"]
    assert_frame_equal(result.select(*shared, "p_adjusted"), levels.tail(3).select(*shared, "p_adjusted"))
    base = result.select("estimate_reference", "reference_low", "reference_high").unique()
    assert base.rows() == [approx(levels.select("estimate", "ci_low", "ci_high").row(1))]


def test_monitor_resamples_a_metric_with_no_closed_form():
    frame, options = loans(800), {"ci": "bootstrap", "n_boot": 50}
    result = frame.roc.monitor("y", "p", **MONTHS, metrics="ks", **options)
    levels = frame.roc.subgroups("y", "p", "month", metric="ks", reference={"month": 0}, **options).tail(3)
    assert_frame_equal(result.select("ci_low", "difference_low"), levels.select("ci_low", "difference_low"))


def test_monitor_flags_what_got_worse_and_not_what_got_better():
    rng, frame = np.random.default_rng(4), loans(40_000, 5)
    noisy, month = expit(-2 + 1.2 * rng.normal(size=len(frame))), pl.col("month")
    frame = frame.with_columns(
        p=pl.when(month == 1)
        .then(noisy)
        .when(month == 2)
        .then(pl.col("p") ** pl.when("y").then(0.8).otherwise(1.04))
        .when(month == 3)
        .then(pl.col("p") / 2)
        .otherwise("p")
    )
    result = frame.roc.monitor("y", "p", **MONTHS)
    assert result["metric"].to_list() == ["auc", "ks", "psi", "oe_ratio"] * 4
    flagged = result.filter(pl.col("status") != "green").select("month", "metric", "status").rows()
    assert flagged == [(1, "auc", "red"), (1, "ks", "red"), (3, "psi", "red"), (3, "oe_ratio", "red")]
    assert result.filter(month=2, metric="auc")["p_adjusted"].item() < 0.001
    lenient = frame.roc.monitor("y", "p", **MONTHS, limits={"auc": (0.1, 0.9)})
    assert lenient["status"][0] == "amber"
    ks = [
        stats.ks_2samp(*(own.filter(y=y)["p"] for y in (True, False))).statistic
        for own in frame.sort("month").partition_by("month")
    ]
    assert result.filter(metric="ks")["estimate"].to_list() == approx(ks[1:])


def test_a_period_without_outcomes_still_gets_its_psi(roc):
    frame = loans().with_columns(y=pl.when(pl.col("month") < 3).then(pl.col("y").cast(float)))
    with pytest.warns(RocWarning, match="missing in"):
        result = roc(frame).monitor("y", "x", **MONTHS)
    last = result.filter(month=3)
    assert last.select("metric", "status").rows() == [("auc", None), ("ks", None), ("psi", "green")]
    drift = frame.roc.stability("x", **MONTHS)
    assert result.filter(metric="psi").select("estimate", "p_value").rows() == drift.select("psi", "p_value").rows()


def test_a_group_without_reference_is_null_with_a_note():
    frame = loans().filter((pl.col("region") == "north") | (pl.col("month") > 0))
    for result in (CALLS["stability"](frame.roc, by="region"), CALLS["monitor"](frame.roc, by="region")):
        south = result.filter(region="south")
        assert south["status"].null_count() == len(south) == len(result) / 2
        assert south["note"].str.contains("reference has no figure").all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reference": 9}, "reference= has 9, but the periods of 'month' are '0', '1'"),
        ({"reference": []}, "reference= is empty"),
        ({"reference": pl.DataFrame({"y": [1]})}, "In reference=: .*not a column"),
        ({"over": ["month", "region"]}, "one column of periods"),
        ({"by": "month"}, "both by= and over="),
        ({"every": "month"}, "not a length of time"),
        ({"every": "1mo"}, "every= cuts dates"),
        ({"over": "day", "every": "1m"}, "For months, write '1mo'"),
        ({"over": pl.col("day").dt.to_string("%d/%m/%Y"), "every": "1mo"}, "year first"),
        ({"over": pl.col("month").alias("status")}, "also a column of the result"),
        ({"over": pl.int_range(pl.len())}, "limit is 5,000"),
        ({"limits": {"psi": (0.25, 0.1)}}, "two rising numbers"),
        ({"limits": {"pis": (0.1, 0.25)}}, "limits= names 'pis'"),
    ],
)
def test_bad_periods_and_limits_are_explained(options, message):
    frame = pl.concat([dated()] * 2)
    for verb, columns in (("monitor", ("y", "p")), ("stability", ("x",))):
        with pytest.raises(RocError, match=message):
            getattr(frame.roc, verb)(*columns, **MONTHS | options)


def test_a_lazy_bootstrap_gives_what_an_eager_one_does():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"y": rng.random(300) < 0.4, "s": rng.random(300), "month": np.arange(300) % 3})
    options = {"over": "month", "reference": 0, "ci": "bootstrap", "n_boot": 20}
    assert frame.lazy().roc.monitor("y", "s", **options).collect().equals(frame.roc.monitor("y", "s", **options))
