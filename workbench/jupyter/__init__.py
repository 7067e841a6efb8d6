"""Show results in notebooks. The server imports this package too, so it loads nothing unasked."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from workbench.jupyter import pictures
    from workbench.jupyter.checks import check
    from workbench.jupyter.widget import PortWidget

__all__ = ["PortWidget", "check", "pictures"]

_HOMES = {"PortWidget": "widget", "check": "checks"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
