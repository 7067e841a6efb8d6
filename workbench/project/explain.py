"""Known compile, link and launch failures, each with its cause and its fix."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from workbench.findings import Finding
from workbench.libraries.headers import HIP_HEADERS
from workbench.toolchain.diagnostics import CompileError


@dataclass(frozen=True)
class Explanation:
    id: str
    pattern: str
    cause: str
    fix: str

    def __str__(self) -> str:
        return f"{self.cause} Fix: {self.fix}"


EXPLANATIONS = (
    Explanation(
        "undefined-device-symbol",
        r"undefined (?:hidden|protected) symbol: (?!__(?:ocml|ockl|oclc|hip_fatbin|hip_gpubin))"
        r"|Unresolved extern function",
        "Device code uses a function or a variable that its own file does not define.",
        "give all the files to one `workbench compile` or `workbench build`; with hipcc, compile "
        "each with -fgpu-rdc and link with -fgpu-rdc --hip-link; with nvcc, use -rdc=true.",
    ),
    Explanation(
        "no-device-link",
        r"undefined (?:\w+ )?(?:symbol: |reference to .)__hip_(?:fatbin|gpubin_handle)",
        "Objects that were compiled with -fgpu-rdc were linked with no device link.",
        "link with hipcc -fgpu-rdc --hip-link, and the same --offload-arch flags.",
    ),
    Explanation(
        "missing-device-library",
        r"cannot find ROCm device library|symbol: __(?:ocml|ockl|oclc)_|cannot find libdevice",
        "The compiler lacks the bitcode libraries that hold device math and printf, or has none "
        "for this target.",
        'run eval "$(workbench env)", or pass --rocm-device-lib-path=ROCM/amdgcn/bitcode; do not '
        "pass -nogpulib.",
    ),
    Explanation(
        "unknown-target",
        r"unsupported (?:HIP|CUDA) gpu architecture|invalid target ID|invalid offload arch",
        "The compiler does not know this target. A list with semicolons, as in CMake, is not one.",
        "give one --offload-arch for each target, such as gfx942; sm_… is for NVIDIA only.",
    ),
    Explanation(
        "wrong-target",
        r"(?i)invalid device function|no kernel image is available|NoBinaryForGpu"
        r"|Unable to find code object|InvalidDeviceFunction",
        "The binary has no code for this GPU, or only some of its files have.",
        "`workbench inspect BINARY --arch A` shows what it has; compile and link every file with "
        "the --offload-arch that rocminfo reports.",
    ),
    Explanation(
        "archive-order",
        r"\.a\([^)]*\): in function.*\n.*undefined reference to|backward reference detected",
        "An archive uses a symbol that no later input defines. GNU ld searches each archive once, "
        "from left to right.",
        "name each archive before those that it uses, or put them between -Wl,--start-group and "
        "-Wl,--end-group.",
    ),
    Explanation(
        "differing-defines",
        r">>> did you mean: |size of symbol .* changed|violates the C\+\+ One Definition Rule",
        "Two files disagree about one declaration. Often a header sees different -D flags in each.",
        "give every file the same -D flags, and rebuild all of them.",
    ),
    Explanation(
        "gcd-lcm",
        r"(?:no member named|undeclared identifier) '(?:gcd|lcm)'"
        r"|.(?:gcd|lcm). (?:is not a member of|was not declared)",
        "std::gcd and std::lcm came with C++17, in <numeric>.",
        "compile with -std=c++17 or later, and include <numeric>.",
    ),
    Explanation(
        "driver-runtime",
        r"(?i)driver version is insufficient|InsufficientDriver|driver/library version mismatch"
        r"|unsupported display driver|hsa_init failed|HSA_STATUS_ERROR_INVALID_CODE_OBJECT"
        r"|version .(?:hip|ROCR)_[\d.]+' not found",
        "The GPU's driver and the runtime that the program uses are of versions that disagree, or "
        "there is no driver.",
        "install the driver that belongs to the runtime, and reboot; check that LD_LIBRARY_PATH "
        "does not lead to another version.",
    ),
    Explanation(
        "no-runtime",
        r"(?:libamdhip64|libhsa-runtime64)\.so[.\d]*: cannot open shared object",
        "The program needs ROCm 7's runtime, which this machine does not have.",
        "run it on a machine with ROCm 7 and an AMD GPU, or run its source with `workbench run`.",
    ),
    Explanation(
        "no-platform",
        r"Must define exactly one of __HIP_PLATFORM_AMD__",
        "A compiler other than hipcc included HIP's headers.",
        "pass -D__HIP_PLATFORM_AMD__, or link hip::host in CMake.",
    ),
    Explanation(
        "unconverted",
        f"'(?:{'|'.join(map(re.escape, HIP_HEADERS))})' file not found",
        "This is still CUDA source.",
        "convert it with `workbench convert`.",
    ),
)


def explain_log(log: str, path: str) -> Iterator[Finding]:
    """A note on the first line of `log` that shows each known failure."""
    for explanation in EXPLANATIONS:
        if found := re.search(explanation.pattern, log):
            line = log.count("\n", 0, found.start()) + 1
            yield Finding(path, line, 1, explanation.id, "note", str(explanation))


def explained(error: CompileError) -> CompileError:
    """`error`, with notes at the place of its first finding."""
    first = error.findings[0]
    notes = (
        replace(note, line=first.line, column=first.column)
        for note in explain_log(error.log, first.path)
    )
    return CompileError([*error.findings, *notes], error.log)
