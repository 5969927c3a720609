"""Simulate the coverage of each default interval, and the error rate of each default test.

uv run benchmarks/error_rates.py [study ...]

The textbook method's figures are in brackets.
"""

import argparse
import warnings

import designs
import operating_points
import studies

import rocframe


def main() -> None:
    known = {study.__name__: study for study in [*studies.ALL, *designs.ALL, *operating_points.ALL]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", help=", ".join(known))
    parser.add_argument("--runs", type=int, default=2000)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", rocframe.RocWarning)
    print("| method | settings | worst | mean | median width | mean power | bar |\n" + "|---" * 7 + "|")
    short = []
    for name in arguments.studies or known:
        for study in known[name](arguments.runs):
            print(study.row(), flush=True)
            short += [f"{study.name}: {each.setting}: wrong in {each.errors:.1%}" for each in study.failures()]
    print("", *short, sep="\n")


if __name__ == "__main__":
    main()
