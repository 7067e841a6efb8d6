"""Gives a build the flag without which HIP's compiler reorders accesses through casts."""

import ast

from workbench.project.buildfiles.model import BuildFile
from workbench.toolchain.commands import ALIASING_AS_NVCC

_VARIABLE = "HIPCC_COMPILE_FLAGS_APPEND"
_WHY = "# The kernels read memory as other types, which nvcc allows.\n"
FOR_CMAKE = f'\n{_WHY}add_compile_options("$<$<COMPILE_LANGUAGE:HIP>:{ALIASING_AS_NVCC}>")\n'


def allow_in_makefile(file: BuildFile) -> None:
    file.replace(0, 0, f"{_WHY}export {_VARIABLE} += {ALIASING_AS_NVCC}\n")


def allow_in_script(file: BuildFile) -> None:
    start = file.source.find("\n") + 1 if file.source.startswith("#!") else 0
    file.replace(start, start, f'{_WHY}export {_VARIABLE}="${{{_VARIABLE}-}} {ALIASING_AS_NVCC}"\n')


def allow_in_python(file: BuildFile, tree: ast.Module) -> None:
    """The line goes after the doc string, and after the imports that must be first."""
    body = tree.body[ast.get_docstring(tree) is not None :]
    first = next(one for one in body if getattr(one, "module", "") != "__future__")
    line = min(one.lineno for one in (first, *getattr(first, "decorator_list", ())))
    start = file.line_start(line)
    value = f'os.getenv("{_VARIABLE}", "") + " {ALIASING_AS_NVCC}"'
    file.replace(start, start, f'import os\n{_WHY}os.environ["{_VARIABLE}"] = {value}\n')
