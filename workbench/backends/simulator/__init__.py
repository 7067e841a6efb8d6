"""Run the real compiler's device code on the CPU."""

from typing import TYPE_CHECKING, Any

from workbench.backends.simulator.native import prepare
from workbench.backends.simulator.program import Program, build

if TYPE_CHECKING:
    from workbench.backends.simulator.execute import run

__all__ = ["Program", "build", "prepare", "run"]


def __getattr__(name: str) -> Any:
    """A project's build starts one of `tools` for each file, and those run no program."""
    if name != "run":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from workbench.backends.simulator.execute import run

    return run
