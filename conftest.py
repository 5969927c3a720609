import polars as pl
import pytest

import rocframe


@pytest.fixture(autouse=True)
def _names_for_docstring_examples(doctest_namespace):
    doctest_namespace.update(pl=pl, rocframe=rocframe)
