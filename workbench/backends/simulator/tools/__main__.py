"""`python -m workbench.backends.simulator.tools ROOT TOOL ARGUMENTS...`"""

import importlib
import os
import sys
from pathlib import Path

from workbench.backends.simulator.tools.toolset import Toolset
from workbench.errors import WorkbenchError
from workbench.toolchain.diagnostics import CompileError

_MODULES = {"nvcc": "nvcc", "clang": "clang", "clang++": "clang", "c++": "cxx"}


def main(root: str, name: str, *words: str) -> int:
    tool = importlib.import_module(f"{__package__}.{_MODULES.get(name, 'ld')}")
    try:
        return int(tool.run(Toolset.read(Path(root)), name, words))
    except CompileError as error:
        print(error.log.strip() or error, file=sys.stderr)
    except (WorkbenchError, OSError) as error:
        print(f"{name}: error: {error}", file=sys.stderr)
    return 1


if __name__ == "__main__":
    status = main(*sys.argv[1:])
    sys.stdout.flush()
    os._exit(status)  # Unloading the modules would take a tenth of the time.
