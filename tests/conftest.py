import pandas as pd
import polars as pl
import pytest

from rocframe.core import parallel


def to_pandas(frame):
    """Column by column, so that it needs no pyarrow."""
    columns = {}
    for column in frame:
        if column.dtype == pl.Enum:
            columns[column.name] = pd.Categorical(column.to_list(), column.dtype.categories.to_list(), ordered=True)
        else:
            columns[column.name] = column.to_numpy()
    return pd.DataFrame(columns)


def from_pandas(frame):
    assert isinstance(frame.index, pd.RangeIndex)
    columns = [
        pl.Series(name, column.to_numpy(), nan_to_null=True)
        if column.dtype in ("float64", "float32", "int64", "bool")
        else pl.Series(
            name, [None if pd.isna(v) else str(v) if isinstance(v, pd.Interval) else v for v in column.astype(object)]
        )
        for name, column in frame.items()
    ]
    return pl.DataFrame(columns)


class Caller:
    """Calls verbs on one kind of frame, and gives their results as polars frames."""

    def __init__(self, kind, data):
        self.kind = kind
        frame = pl.DataFrame(data)
        self.frame = {"polars": frame.clone, "lazy": frame.lazy, "pandas": lambda: to_pandas(frame)}[kind]()
        self.verbs = self.frame.roc

    def design(self, **columns):
        self.verbs = self.verbs.design(**columns)
        return self

    def __getattr__(self, verb):
        def call(*args, **kwargs):
            result = getattr(self.verbs, verb)(*args, **kwargs)
            assert type(result) is type(self.frame)
            if self.kind == "pandas":
                return from_pandas(result)
            result = result.lazy().collect()
            assert not any(column.is_nan().any() for column in result.select(pl.selectors.float()))
            return result

        return call


@pytest.fixture(params=["polars", "lazy", "pandas"])
def roc(request):
    """`roc(data).auc(...)`, once for each kind of frame."""
    return lambda data: Caller(request.param, data)


@pytest.fixture(params=["whole", "in small blocks"])
def blocks(request, monkeypatch):
    """Runs a test again with blocks so small that little inputs take the paths of large ones."""
    if request.param != "whole":
        monkeypatch.setattr(parallel, "BLOCK", 16)
