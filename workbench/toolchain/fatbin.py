"""Join the device code of several targets into the fat binary that a host object refers to."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from workbench.targets import Target
from workbench.toolchain.commands import cxx_command
from workbench.toolchain.diagnostics import run_tool
from workbench.toolchain.locate import find_toolchain
from workbench.toolchain.process import run_process

RELOCATABLE = "-fgpu-rdc"
_SECONDS = 300

_BITCODE_SECTION = re.compile(r"__CLANG_OFFLOAD_BUNDLE__hip-amdgcn-amd-amdhsa-+(gfx[\w:+-]+)")
_FAT_BINARY_SYMBOL = re.compile(r"__hip_(?:fatbin|gpubin_handle)_[0-9a-f]+")


def device_link_command(target: Target, bitcode: Iterable[Path], output: Path) -> list[str]:
    """Links and optimises bitcode as a whole, into one AMD code object."""
    features = ",".join(feature[-1] + feature[:-1] for feature in target.features)
    return [
        str(find_toolchain().tool("ld.lld")),
        *("-m", "elf64_amdgpu", "--no-undefined", "-shared", "--threads=1"),
        "-plugin-opt=-amdgpu-internalize-symbols",
        f"-plugin-opt=mcpu={target.processor}",
        *([f"-plugin-opt=-mattr={features}"] if features else []),
        *("-plugin-opt=O3", "--lto-CGO3"),
        *map(str, bitcode),
        *("-o", str(output)),
    ]


def bundle_command(
    code: Mapping[Target, Path], output: Path, host_object: Path | None = None
) -> list[str]:
    """Bundles code objects, or, with a `host_object`, bitcode into a relocatable object."""
    kind = "hip" if host_object else "hipv4"
    names = ",".join(f"{kind}-amdgcn-amd-amdhsa--{target.name}" for target in code)
    return [
        str(find_toolchain().tool("clang-offload-bundler")),
        *("-type=o", "-bundle-align=4096", f"-targets=host-x86_64-unknown-linux-gnu,{names}"),
        *(f"-input={path}" for path in (host_object or os.devnull, *code.values())),
        f"-output={output}",
    ]


def cuda_bundle_command(cubins: Mapping[Target, Path], output: Path) -> list[str]:
    images = (
        f"--image3=kind=elf,sm={target.name.removeprefix('sm_')},file={path}"
        for target, path in cubins.items()
    )
    return [str(find_toolchain().tool("fatbinary")), "-64", "--create", str(output), *images]


def fat_binary_symbols(host_object: Path) -> list[str]:
    """The names by which a HIP host pass refers to device code that it was not given."""
    names = run_tool([find_toolchain().tool("llvm-nm"), "-j", host_object], host_object)
    return sorted(set(filter(_FAT_BINARY_SYMBOL.fullmatch, names.split())))


def relocatable_targets(binary: Path) -> set[str]:
    """The targets for which an object or an archive holds bitcode that awaits a device link."""
    command = [str(find_toolchain().tool("llvm-objdump")), "--section-headers", str(binary)]
    return set(_BITCODE_SECTION.findall(run_process(command, timeout=_SECONDS).stdout))


def embedding_assembly(bundle: Path, symbols: Iterable[str]) -> str:
    """Assembly that gives `bundle` all these names. Their files share one loaded module."""
    code, handle = [], []
    for name in symbols:
        label = f".globl {name}\n.hidden {name}\n{name}:\n"
        # A handle that the host object defines itself takes precedence over a weak one.
        if "gpubin_handle" in name:
            handle.append(label.replace(".globl", ".weak"))
        else:
            code.append(label)
    path = "".join(chr(b) if chr(b).isalnum() and b < 128 else f"\\{b:03o}" for b in bytes(bundle))
    return (
        f'.section .hip_fatbin,"a",@progbits\n.p2align 12\n{"".join(code)}.incbin "{path}"\n'
        f".bss\n.p2align 3\n{''.join(handle)}.zero 8\n"
        '.section .note.GNU-stack,"",@progbits\n'
    )


def assemble_command(assembly: Path, output: Path) -> list[str]:
    return [*cxx_command(), "-c", "-xassembler", str(assembly), "-o", str(output)]
