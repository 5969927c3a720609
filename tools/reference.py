"""The reference page, from the signatures and docstrings."""

import inspect
import re
import textwrap
from collections.abc import Callable

import rocframe
import rocframe.plot

_INTRODUCTION = """\
<!-- Written from the docstrings by `.ci/manual --write`. -->
# Reference

This page lists every call, with its own arguments and the columns of its result. `help(df.roc.auc)` shows the same,
with an example. A `...` in a signature stands for the [shared arguments](input.md#shared-arguments) named in its entry.
"""
_SHARED = (
    "by positive negative direction weights counts cluster time horizon censored controls missing ci level n_boot "
    "seed progress"
)


def page() -> str:
    methods = _public(rocframe.Roc)
    functions = {name: value for name, value in _public(rocframe).items() if name in rocframe.__all__}
    charts = {name: getattr(rocframe.plot, name) for name in rocframe.plot.__all__ if name.islower()}
    parts = [_INTRODUCTION, " · ".join(f"[{name}](#{name})" for name in [*methods, *functions])]
    parts += ["## The verbs of `df.roc`", *(_entry(name, "df.roc.", value) for name, value in methods.items())]
    parts += ["## Functions", *(_entry(name, "rocframe.", value) for name, value in functions.items())]
    (sizes,) = re.findall(r"^`width` and `height`.*", rocframe.plot.auc.__doc__, flags=re.MULTILINE)  # in each of them
    parts += ["## Charts", _prose(rocframe.plot.__doc__), sizes]
    parts += [_entry(f"plot.{name}", "rocframe.", value).replace(f"\n\n{sizes}", "") for name, value in charts.items()]
    parts += ["## Classes"]
    for owner in (rocframe.Report, rocframe.plot.Figure, rocframe.RocExpr, rocframe.RocError, rocframe.RocWarning):
        parts += [f"### `{owner.__name__}`", _prose(owner.__doc__)]
        parts += [_entry(f"{owner.__name__}.{name}", "", value) for name, value in _public(owner).items()]
    return "\n\n".join(part.strip() for part in parts) + "\n"


def _public(owner: object) -> dict[str, Callable[..., object]]:
    return {name: value for name, value in inspect.getmembers(owner, inspect.isfunction) if not name.startswith("_")}


def _entry(name: str, prefix: str, function: Callable[..., object]) -> str:
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    is_verb = prefix == "df.roc." and name != "design"
    shared = [
        each.name
        for each in parameters
        if is_verb and each.name in _SHARED.split() and each.default is not inspect.Parameter.empty
    ]
    own = [each.replace(annotation=inspect.Parameter.empty) for each in parameters if each.name not in shared]
    call = f"{prefix}{name}{inspect.Signature(own)}".replace("'", '"')
    call = textwrap.fill(call[:-1] + ", ...)" if shared else call, 100, subsequent_indent="    ")
    also = f"\n\n**Shared arguments:** `{', '.join(shared)}`." if shared else ""
    return f"### `{name}`\n\n```py\n{call}\n```\n\n{_prose(function.__doc__).strip()}{also}"


def _prose(docstring: str | None) -> str:
    text = inspect.cleandoc(docstring or "").partition("\nExamples:")[0]
    text = text.replace("The other arguments are described under `rocframe.Roc`.", "")
    text = re.sub(r"^(?:Args|Attributes):\n((?:    .*\n?)+)", _as_list, text, flags=re.MULTILINE)
    text = re.sub(r"^(Returns|Raises):\n((?:    .*\n?)+)", _as_paragraph, text, flags=re.MULTILINE)
    return re.sub(r"\n{3,}", "\n\n", text)


def _as_list(section: re.Match[str]) -> str:
    items = re.sub(r"^([*\w]+):", r"- `\1`:", textwrap.dedent(section[1]), flags=re.MULTILINE)
    return items.replace("\n    ", "\n  ")


def _as_paragraph(section: re.Match[str]) -> str:
    return f"**{section[1]}:** {textwrap.dedent(section[2])}"
