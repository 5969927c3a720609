import sys

import pytest
from oracles import cohort

from rocframe import progress


@pytest.mark.parametrize(
    ("option", "terminal", "slow", "shown"),
    [
        (True, False, False, True),
        (False, True, True, False),
        (None, True, True, True),
        (None, True, False, False),
        (None, False, True, False),
    ],
)
def test_when_the_bar_shows(capsys, monkeypatch, option, terminal, slow, shown):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setattr(progress, "PATIENCE", 0 if slow else 3600)
    cohort(0).roc.auc("y", ["s", "t"], ci="bootstrap", progress=option)
    assert ("auc:" in capsys.readouterr().err) == shown


def test_a_lazy_bar_runs_to_the_end_at_collect(capsys):
    query = cohort(0).lazy().roc.auc("y", "s", by="g", ci="bootstrap", progress=True)
    assert not capsys.readouterr().err
    query.collect()
    assert "100%" in capsys.readouterr().err
