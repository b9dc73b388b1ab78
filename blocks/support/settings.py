"""The settings of a block, a kernel or an estimator: the arguments that it was made with."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

from blocks.support.errors import KernelinkError, choices


def settings_of(thing: Any) -> dict[str, Any]:
    if isinstance(thing, Mapping):
        return dict(thing)
    if isinstance(thing, str | float | int | tuple | list | None) or hasattr(thing, "__array__"):
        return {}
    names = inspect.signature(type(thing)).parameters
    return {name: getattr(thing, name) for name in names if hasattr(thing, name)}


def with_setting(thing: Any, path: Sequence[str], value: Any) -> Any:
    """A new `thing` in which the setting at `path`, such as `("estimator", "C")`, is `value`."""
    if not path:
        return value
    name, settings = path[0], settings_of(thing)
    if name not in settings:
        raise KernelinkError(f"{type(thing).__name__} has no setting {name!r}: {choices(name, settings)}")
    settings[name] = with_setting(settings[name], path[1:], value)
    return settings if isinstance(thing, Mapping) else type(thing)(**settings)
