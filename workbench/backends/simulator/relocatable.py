"""Host objects with relocatable device code, which clang needs for launches from kernels."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

from workbench.toolchain.cache import cached, file_digest
from workbench.toolchain.diagnostics import run_tool
from workbench.toolchain.locate import find_toolchain
from workbench.toolchain.passes import PassResult

_REGISTER = "__cudaRegisterLinkedBinary"


def without_device_link(host: PassResult, source: Path) -> PassResult:
    """Such an object calls a function of its own, which nvlink makes. It gets the runtime's."""
    found = re.search(rf"{_REGISTER}__nv_[0-9a-f]+".encode(), host.output.read_bytes())
    if not found:
        return host

    def produce(folder: Path) -> None:
        rename = f"--redefine-sym={found[0].decode()}={_REGISTER}"
        run_tool([find_toolchain().tool("llvm-objcopy"), rename, host.output, folder / "o"], source)
        shutil.copy(host.output.with_name("log"), folder)

    return replace(host, output=cached("registered", [file_digest(host.output)], produce) / "o")
