"""Run the real compiler's device code on the CPU."""

from workbench.simulate.execute import Conditions, Outcome, run
from workbench.simulate.native import prepare
from workbench.simulate.program import Program, build

__all__ = ["Conditions", "Outcome", "Program", "build", "prepare", "run"]
