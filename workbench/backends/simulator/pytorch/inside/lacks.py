"""What the simulator cannot run says so when it is used, so that the tests beside it still run."""

import functools
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from . import link

SEVERAL_PROCESSES = "several processes on one GPU"


def refuse_compiling(torch: Any) -> None:
    """Its back ends that only trace do work."""
    compile = torch.compile

    @functools.wraps(compile)
    def without_inductor(model: Any = None, **options: Any) -> Any:
        if options.get("backend") not in (None, "inductor") or options.get("disable"):
            return compile(model, **options)
        if model is None:
            return without_inductor
        if isinstance(model, torch.nn.Module):
            refuse = link.lacking("torch.compile")
            return type("Compiled", (torch.nn.Sequential,), {"forward": refuse})(model)
        return functools.wraps(model)(link.lacking("torch.compile"))

    torch.compile = without_inductor


def refuse_process_groups(module: Any) -> None:
    module.init_process_group = link.lacking(f"{SEVERAL_PROCESSES} (torch.distributed)")


def refuse_spawning(module: Any) -> None:
    module.start_processes = link.lacking(f"{SEVERAL_PROCESSES} (torch.multiprocessing)")


def profile_only_the_host(module: Any) -> None:
    """Under `verify` its table is left out, since no two runs have the same times."""
    start = module.profile.__init__

    def on_host(self: Any, *args: Any, **options: Any) -> None:
        start(self, *args, **options | {"use_cuda": False, "use_device": None, "use_cpu": True})

    module.profile.__init__ = on_host
    if link.run_folder():
        module.EventList.table = lambda *_, **__: "The simulated device has no timings."


def deny_triton(module: Any) -> None:
    module.has_triton_package = lambda: False


class _Triton(ModuleType):
    """Stands for any of Triton's modules, and for all that is in them. A launch is refused."""

    __version__ = "3.6.0"

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return _Triton(f"{self.__name__}.{name}")

    def __call__(self, *args: Any, **_options: Any) -> Any:
        if self.__name__ == "triton.cdiv":
            return -(-args[0] // args[1])
        if self.__name__ == "triton.next_power_of_2":
            return 1 << (args[0] - 1).bit_length()
        if self.__name__.startswith(("triton.testing.do_bench", "triton.runtime.driver")):
            link.unsupported("Triton")
        return self

    def __getitem__(self, _grid: object) -> Any:
        return link.lacking("Triton")

    def __or__(self, _other: object) -> Any:
        return self

    __ror__ = __or__


class _TritonLoader:
    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _Triton(spec.name)

    def exec_module(self, _module: ModuleType) -> None:
        pass


def triton_spec(name: str) -> ModuleSpec | None:
    """PyTorch's builds for GPUs bring Triton along, so projects import it with no test."""
    frame = sys._getframe(2)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(("importlib", "_frozen")):
        frame = frame.f_back
    if frame.f_globals.get("__name__", "").partition(".")[0] == "torch":
        return None
    loader: Any = _TritonLoader()
    return ModuleSpec(name, loader, is_package=True)
