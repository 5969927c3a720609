"""The exact AUC of Parquet files on Spark in local mode with two cores, beside Spark's own evaluator.

uv run benchmarks/spark_auc.py

Each method runs once on a small file first, so that neither is timed while Java or Python is still starting.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

from distributed_auc import write
from pyspark.ml.evaluation import BinaryClassificationEvaluator
from pyspark.sql import SparkSession

import rocframe

SETTINGS = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.memory": "4g",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}


def ours(frame) -> float:
    return rocframe.Roc(frame).auc("y", "s", ci=None)["auc"][0]


def evaluator(frame) -> float:
    labelled = frame.withColumn("y", frame["y"].cast("double"))
    return BinaryClassificationEvaluator(rawPredictionCol="s", labelCol="y", numBins=0).evaluate(labelled)


def timed(method, frame) -> tuple[float, float]:
    method(frame.sample(0.005, 0))
    start = time.perf_counter()
    return method(frame), time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=int, default=20)
    millions = parser.parse_args().millions
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    with (
        tempfile.TemporaryDirectory() as folder,
        SparkSession.builder.master("local[2]").config(map=SETTINGS).getOrCreate() as spark,
    ):
        write(Path(folder), millions * 1_000_000)
        (auc, seconds), (theirs, their_seconds) = (
            timed(each, spark.read.parquet(folder)) for each in (ours, evaluator)
        )
    assert abs(auc - theirs) < 1e-9, (auc, theirs)
    print("| rows | rocframe on Spark, s | the evaluator, s | ratio |\n|---|---|---|---|")
    print(f"| {millions}M | {seconds:.1f} | {their_seconds:.1f} | {their_seconds / seconds:.1f}x |")


if __name__ == "__main__":
    main()
