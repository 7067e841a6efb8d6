"""What the tools do for a PyTorch extension, under the settings of `workbench env --torch`."""

import json
import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from workbench.backends.simulator.pytorch.inside.lines import MARK
from workbench.backends.simulator.pytorch.inside.link import VARIABLE
from workbench.settings import Settings
from workbench.targets import Language
from workbench.toolchain.diagnostics import run_tool
from workbench.toolchain.locate import find_toolchain
from workbench.toolchain.pytorch.headers import Headers

_ORIGIN = re.compile(rf'(?m)^#line \d+ (".*"){MARK}$')
_OF_PYTORCH = re.compile(
    r"(?:_ZNK?(?:2at|3c10|4c10d|5torch)|aoti_torch_)\w*(?i:cuda|cudnn|hip|nccl)\w*"
)


def with_pytorch(settings: Settings, language: Language) -> Settings:
    """If a build names the CPU build's headers, those of the vendor's build take their place."""
    described = json.loads(os.environ.get(VARIABLE, "{}"))
    if not described:
        return settings
    headers = Headers(Path(described["headers"]))
    places = [(headers.root / name).resolve() for name in ("include", "python")]

    def is_replaced(folder: str) -> bool:
        return any(map(Path(folder).resolve().is_relative_to, places))

    folders = [folder for folder in settings.include_dirs if not is_replaced(folder)]
    flags = [
        flag
        for flag in settings.flags
        if not (flag.startswith("-isystem") and is_replaced(flag.removeprefix("-isystem")))
    ]
    if len(folders) + len(flags) == len(settings.include_dirs) + len(settings.flags):
        return settings
    # PyTorch's own standard, which many extensions lower out of habit. They then share its headers.
    std = "c++20" if settings.std.endswith("17") else settings.std
    flags += headers.flags(language)
    return replace(settings, include_dirs=tuple(folders), flags=tuple(flags), std=std)


def origin_of(source: Path) -> Path:
    """The user's file that PyTorch's hipify or `load_inline` has made `source` from."""
    found = _ORIGIN.findall(source.read_text(errors="replace")) if VARIABLE in os.environ else []
    # The first lines are those that `load_inline` adds.
    return Path(json.loads(found[-1])) if found else source


def lacking_functions(undefined: Iterable[str]) -> list[str]:
    """Those of these symbols that only PyTorch's builds for GPUs have."""
    return sorted(set(filter(_OF_PYTORCH.fullmatch, undefined))) if VARIABLE in os.environ else []


def plain_names(symbols: Iterable[str]) -> dict[str, str]:
    """For those of C++."""
    if not (mangled := [symbol for symbol in symbols if symbol.startswith("_Z")]):
        return {}
    names = run_tool([find_toolchain().tool("llvm-cxxfilt"), "--no-params", *mangled], Path())
    return dict(zip(mangled, names.splitlines(), strict=True))
