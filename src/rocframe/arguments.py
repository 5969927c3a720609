"""What happens to the arguments of every public function before it sees them."""

from collections.abc import Callable, Iterator, Mapping
from difflib import get_close_matches
from functools import wraps
from inspect import isfunction, signature
from typing import Any, ParamSpec, TypeVar

import numpy as np

from rocframe.errors import RocError, listed

P = ParamSpec("P")
R = TypeVar("R")

_PLAIN = (str, int, float, type(None))

_ELSEWHERE = {
    "sample_weight": "weights",
    "y_true": "truth",
    "y_score": "score",
    "y_pred": "score",
    "pos_label": "positive",
    "groups": "cluster",
    "group_by": "by",
    "groupby": "by",
    "random_state": "seed",
    "n_resamples": "n_boot",
    "n_bins": "bins",
    "confidence_level": "level",
    "conf_level": "level",
    "max_fpr": "fpr",
    "cv": "folds",
}
"""What other libraries call our options."""


class _CallError(RocError, TypeError):
    """An argument is unknown or missing, which Python itself reports as a TypeError."""


def public(function: Callable[P, R]) -> Callable[P, R]:
    """Give a function arguments that it can read more than once, and explain a call that does not fit it."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return function(*map(_settled, args), **{name: _settled(each) for name, each in kwargs.items()})
        except TypeError:
            _check_call(function, args, kwargs)
            raise

    return call


class PublicMethods:
    """The methods of our subclasses are `public`, but for those whose names start with an underscore."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for name, method in list(vars(cls).items()):
            if isfunction(method) and not name.startswith("_") and cls.__module__.startswith("rocframe."):
                setattr(cls, name, public(method))


def _settled(value: Any) -> Any:
    """A generator as a list, and a 0-d array as its value. A list is copied, since a lazy query reads it later."""
    if isinstance(value, _PLAIN):
        return value
    if isinstance(value, np.ndarray) and value.ndim == 0:
        return value.item()
    if isinstance(value, Mapping):
        return {key: _settled(each) for key, each in value.items()}
    if type(value) is tuple:
        return tuple(map(_settled, value))
    return list(map(_settled, value)) if isinstance(value, list | Iterator) else value


def _check_call(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    form, called = signature(function), f"{function.__name__}()"
    names = [name for name in form.parameters if name != "self"]
    for name in kwargs:
        if name not in names:
            close = get_close_matches(_ELSEWHERE.get(name, name), names, n=1, cutoff=0.75)
            remedy = f"Did you mean {close[0]}=?" if close else f"Its arguments are {listed(names, 40)}."
            raise _CallError(f"{called} has no argument {name}=. {remedy}") from None
    try:
        form.bind(*args, **kwargs)
    except TypeError as error:
        leading = [name for name in names if form.parameters[name].kind != form.parameters[name].KEYWORD_ONLY]
        raise _CallError(
            f"The call does not fit {called}: {error}. It takes {', '.join(leading)}, and then options by name."
        ) from None
