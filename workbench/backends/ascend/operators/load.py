"""Build a project's operators against the CPU model, and load them into PyTorch."""

import runpy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from workbench.backends.ascend.model.build import link
from workbench.errors import WorkbenchError
from workbench.settings import Settings
from workbench.targets import Target
from workbench.toolchain.parallel import in_parallel

NAMESPACE = "ascend_ops"

# Python has loaded the system's C++ library, which may be older than the toolchain's.
_LIBRARY_FLAGS = ("-shared", "-static-libstdc++", "-lgcc", "-Wl,-Bsymbolic,--exclude-libs,ALL")

_loaded: dict[str, Path] = {}
"""PyTorch cannot take an operator back, and ends the process if one is defined twice."""


def load_operators(folder: Path, target: Target, settings: Settings) -> Any:
    """Returns `torch.ops.ascend_ops`."""
    try:
        import torch
    except ImportError:
        raise WorkbenchError(
            "operators need PyTorch; its CPU build is enough: pip install torch"
        ) from None
    operators = {
        path.parent.name: sorted(path.glob("*.asc"))
        for path in sorted(folder.glob(f"csrc/*/{target.name}"))
    }
    operators = {name: sources for name, sources in operators.items() if sources}
    if not operators:
        raise WorkbenchError(f"{folder} has no operator: there is no csrc/NAME/{target.name}/*.asc")
    root = Path(torch.__file__).parent
    settings = _with_torch(settings, root, torch.compiled_with_cxx11_abi())
    flags = [*_LIBRARY_FLAGS, f"-L{root / 'lib'}", "-lc10", "-ltorch_cpu"]
    libraries = in_parallel(
        partial(link, sources, target, settings, flags) for sources in operators.values()
    )
    namespace = getattr(torch.ops, NAMESPACE)
    new = {
        name: path
        for name, path in zip(operators, libraries, strict=True)
        if _loaded.get(name) != path
    }
    if taken := [name for name in new if name in _loaded or hasattr(namespace, name)]:
        raise WorkbenchError(
            f"another version of torch.ops.{NAMESPACE}.{taken[0]} is already loaded, and PyTorch "
            "cannot replace it; restart Python (in a notebook, the kernel), or choose another name"
        )
    for name, library in new.items():
        torch.ops.load_library(str(library))  # type: ignore[no-untyped-call, unused-ignore]
        _loaded[name] = library
    for name in operators:
        gradient = folder / NAMESPACE / "autograd" / f"{name}.py"
        if gradient.exists() and {name, f"{name}_backward"} & new.keys():
            runpy.run_path(str(gradient))
    return namespace


def _with_torch(settings: Settings, root: Path, has_new_abi: bool) -> Settings:
    headers = (root / "include", root / "include/torch/csrc/api/include")
    return replace(
        settings,
        std="c++20",
        defines=(
            *settings.defines,
            f"EXTENSION_MODULE_NAME={NAMESPACE}",
            f"_GLIBCXX_USE_CXX11_ABI={int(has_new_abi)}",
        ),
        flags=(*settings.flags, "-O1", *(f"-isystem{path}" for path in headers)),
    )
