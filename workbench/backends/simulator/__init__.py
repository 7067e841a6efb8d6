"""Run the real compiler's device code on the CPU."""

from workbench.backends.simulator.execute import run
from workbench.backends.simulator.native import prepare
from workbench.backends.simulator.program import Program, build

__all__ = ["Program", "build", "prepare", "run"]
