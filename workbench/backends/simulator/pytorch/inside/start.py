"""Change PyTorch's modules as they are imported, so that it takes itself for a build with a GPU."""

import gc
import importlib.util
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from . import builds, cuda, lacks, link

_AFTER_IMPORT: dict[str, Callable[[Any], None]] = {
    "torch._C": cuda.add_bindings,
    "torch.version": cuda.set_version,
    "torch": cuda.finish,
    "torch.autograd.profiler": lacks.profile_only_the_host,
    "torch.utils.cpp_extension": builds.follow_builds,
    "torch.utils.hipify.hipify_python": builds.keep_lines_through_hipify,
    "torch.distributed.distributed_c10d": lacks.refuse_process_groups,
    "torch.multiprocessing.spawn": lacks.refuse_spawning,
    "torch.utils._triton": lacks.deny_triton,
}


class _Finder:
    def __init__(self) -> None:
        self._seen: set[str] = set()

    def find_spec(
        self, name: str, _path: Sequence[str] | None, _target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] == "triton":
            return lacks.triton_spec(name)
        if name not in _AFTER_IMPORT or name in self._seen:
            return None
        self._seen.add(name)
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._seen.remove(name)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def exec_module(module: ModuleType) -> None:
                _import_torch(execute, module) if name == "torch" else execute(module)
                _AFTER_IMPORT[name](module)

            vars(spec.loader)["exec_module"] = exec_module
        return spec


def _import_torch(execute: Callable[[ModuleType], None], module: ModuleType) -> None:
    """Its objects all stay, so the collector of garbage need not look at them, now or later."""
    link.library()
    was_on = gc.isenabled()
    gc.disable()
    try:
        execute(module)
        gc.freeze()
    finally:
        if was_on:
            gc.enable()


def start() -> None:
    sys.meta_path.insert(0, _Finder())
