# /// script
# requires-python = ">=3.11"
# dependencies = ["rocframe", "scikit-survival>=0.25", "vl-convert-python>=1.8"]
#
# [tool.uv.sources]
# rocframe = { path = "..", editable = true }
# ///
"""Validate two models of death within a year of a heart attack, and write the results to `output/`.

The data are 500 patients of the Worcester Heart Attack Study (Hosmer, Lemeshow and May, Applied Survival
Analysis, 2008), as shipped with scikit-survival. Nobody is lost to follow-up within the year.
"""

from pathlib import Path

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv.datasets import load_whas500

import rocframe

MODELS = {"age only": ["age"], "clinical": ["age", "hr", "diasbp", "bmi", "chf", "sho"]}


def patients() -> pl.DataFrame:
    """A row for each patient, with each model's cross-validated risk."""
    features, follow_up = load_whas500()
    features = features.astype(float)
    died = follow_up["fstat"] & (follow_up["lenfol"] <= 365)
    learner = make_pipeline(StandardScaler(), LogisticRegression())
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    risks = {
        name: cross_val_predict(learner, features[columns], died, cv=folds, method="predict_proba")[:, 1]
        for name, columns in MODELS.items()
    }
    sex = np.where(features["gender"] == 1, "female", "male")
    return pl.DataFrame({"died": died, "sex": sex, "age": features["age"].to_numpy(), **risks})


def main() -> None:
    df, models, output = patients(), list(MODELS), Path("output")
    overall = df.roc.auc("died", models, ci="bootstrap")
    by_sex = df.roc.auc("died", models, by="sex")
    with pl.Config(tbl_hide_dataframe_shape=True, tbl_hide_column_data_types=True, tbl_cols=-1, float_precision=3):
        for table in (overall, by_sex):
            print(table.drop("se", "p_value", "n_missing", "note"))

    output.mkdir(exist_ok=True)
    pl.concat([by_sex, overall.with_columns(sex=pl.lit("all"))], how="diagonal").write_csv(output / "auc.csv")
    rocframe.plot.auc(by_sex, level=0.95).save(output / "auc_by_sex.png", ppi=200)
    df.roc.plot.curve("died", models).save(output / "roc.png", ppi=200)
    df.roc.plot.dca("died", models, thresholds=np.arange(1, 71) / 100).save(output / "decision_curve.png", ppi=200)
    charts = df.roc.plot
    panels = [charts.curve("died", models), charts.calibration("died", models), charts.dca("died", models)]
    panels.append(charts.auc("died", models, by="sex"))
    figure = rocframe.plot.figure(panels, width_mm=180)
    figure.save(output / "figure.pdf")
    figure.save(output / "figure.png")
    print("Wrote", *sorted(output.iterdir()))


if __name__ == "__main__":
    main()
