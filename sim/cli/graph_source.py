"""From the words on a command line to a graph."""

import ast
import runpy
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from blocks.kernels import parse_kernel
from blocks.kernels.text import FAMILIES
from blocks.support.errors import KernelinkError, choices
from graphs import Graph
from graphs.builtin import BUILTINS

WORDS = {"true": True, "false": False, "none": None, "inf": float("inf"), "-inf": -float("inf")}


def find_graph(name: str, seed: int) -> Graph:
    if name in BUILTINS:
        return BUILTINS[name].build(seed)
    path = Path(name)
    if path.suffix.lower() != ".py":
        raise KernelinkError(
            f"{name!r} is neither a .py file nor a built-in graph: {choices(name, BUILTINS)}"
        )
    if not path.is_file():
        raise KernelinkError(f"there is no file {name}")
    sys.path.append(str(path.resolve().parent))  # for the modules beside it
    scope = runpy.run_path(name, run_name="kernelink_graph")
    found = {id(value): value for value in scope.values() if isinstance(value, Graph)}
    if isinstance(named := scope.get("graph"), Graph):
        return named
    if len(found) != 1:
        raise KernelinkError(
            f"{name} makes {len(found)} graphs at its top level: call the one to run `graph`"
        )
    return next(iter(found.values()))


def read_settings(assignments: Sequence[str]) -> dict[str, Any]:
    settings = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise KernelinkError(f"--set takes block.setting=value, not {assignment!r}")
        settings[key.strip()] = _value(text.strip())
    return settings


def _value(text: str) -> Any:
    """A Python literal or a kernel, and otherwise the text itself."""
    if text.lower() in WORDS:
        return WORDS[text.lower()]
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        is_kernel = any(f"{name}(" in text for name in FAMILIES)
        return parse_kernel(text) if is_kernel else text
