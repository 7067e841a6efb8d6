"""PyTorch's headers take most of a compile, so each pass finds them precompiled."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from workbench.settings import Settings
from workbench.toolchain.diagnostics import CompileError, pytorch_folder
from workbench.toolchain.precompiled import include_pch, precompile
from workbench.toolchain.pytorch.abridged import operator_headers, uses_front_end

UNOPTIMISED = ("-Xclang", "-O0")
"""Last among a pass's flags, these keep the headers that were precompiled for optimised code."""

NO_BODIES = ("-Xclang", "-skip-function-bodies")
WITH_DEVICE_CODE = [
    *("algorithm", "cmath", "complex", "functional", "new"),
    *("c10/core/DynamicCast.h", "c10/util/complex.h", "torch/headeronly/core/TensorAccessor.h"),
]
"""Between them they include all the functions for the device that the large headers have."""

_TENSORS = "ATen/ATen.h"
_TYPES = "torch/types.h"
_WHOLE = "torch/extension.h"
_FRONT_END = "torch/all.h"
_INCLUDES_TYPES = {_TYPES, "torch/script.h", "torch/serialize/tensor.h"}
_CONTEXTS = ("ATen/cuda/CUDAContext.h", "ATen/hip/HIPContext.h")
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*[<"]([\w./]+)[>"]', re.MULTILINE)
_DEFINITION = re.compile(r"^[ \t]*#[ \t]*(?:define|undef)[ \t]+(\w+)", re.MULTILINE)
_STEERS = re.compile(
    r"NDEBUG|_GLIBCXX_\w+|_[A-Z]+_SOURCE|__(?:CUDA|HIP)(?:CC)?_\w+|USE_(?:CUDA|ROCM)|HIPBLAS_V2"
    r"|(?:CUDA|HIP)_(?:API_PER|NO_|ENABLE_|DISABLE_|FORCE_)\w+|(?:C10|THRUST|CCCL|PYBIND11)_\w+"
    r"|TORCH_(?:API_|ASSERT_|STABLE_|TARGET_|USE_)\w+|AT_PER_\w+|Py_\w+|PY_\w+"
)
"""The macros that change what PyTorch's headers declare."""
_UNSEEN = re.compile(
    r"-[UwR].*|-W(?!no-error=|no-unknown-cuda).*|--include=.*|-f(?:no-)?diagnostics.*|-ffp-contract=.*"
    r"|-fgpu-flush-denormals-to-zero|-fno-hip-fp32-correctly-rounded-divide-sqrt|-pthread|-fno-strict-overflow"
)
"""The flags that change nothing in a header."""


def builds_on_pytorch(settings: Settings) -> bool:
    return any(map(_is_ours, settings.flags))


def included_by(text: str) -> set[str]:
    return set(_INCLUDE.findall(text))


def uses_tensors(text: str) -> bool:
    return bool(re.search(r"\b(?:torch|at)::Tensor\b", text))


def layers(texts: Iterable[str], *, has_types: bool = False) -> list[str]:
    """The large headers that a source with these files includes, each of which adds to the last.

    With `has_types`, it is given PyTorch's tensors unasked. There are no layers if the files have a
    macro that might change them.
    """
    text = "\n".join(texts)
    if any(map(_STEERS.fullmatch, _DEFINITION.findall(text))):
        return []
    included = included_by(text)
    if included & {_WHOLE, "torch/torch.h"}:
        found = [_TENSORS, _TYPES, _WHOLE]
    elif _FRONT_END in included:
        found = [_TENSORS, _TYPES, _FRONT_END]
    elif has_types or included & _INCLUDES_TYPES:
        found = [_TENSORS, _TYPES]
    else:
        found = [_TENSORS] if _TENSORS in included else []
    return [*found, *(name for name in _CONTEXTS if found and name in included)]


def pytorch_header_flags(
    command: Sequence[str], texts: Iterable[str], *, whole: bool = False
) -> list[str]:
    """The flags that give one pass, `command`, the headers for a source with these files.

    Extensions share them, whatever their own macros, warnings and choices of code generation are.
    They are abridged, unless the source needs them `whole`.
    """
    text = "\n".join(texts)
    if not (headers := layers([text])):
        return []
    search, operators = ([], []) if whole else abridging(command, text)
    steps = [([header], search) for header in headers]
    if "--offload-device-only" in command:  # It has no use for the bodies of host functions.
        hosts = (([one], [*search, *NO_BODIES * (one not in _CONTEXTS)]) for one in headers)
        steps = [(WITH_DEVICE_CODE, []), *hosts]
    flags: list[str] = []
    made = 0
    try:
        for names, own in steps:
            shared = _as_headers_see(command, with_python=_WHOLE in names)
            # A layer is of no use once the one below has been made anew.
            prologue = "".join([f"// {made}\n", *(f"#include <{name}>\n" for name in names)])
            entry = precompile([*shared, *own, *flags], prologue)
            # Clang would refuse differences in flags that are known not to matter.
            flags = [*include_pch(entry), "-Xclang", "-fno-validate-pch"]
            made = (entry / "pch").stat().st_mtime_ns
    except CompileError:
        return []  # The pass itself will meet the fault, and report it on the user's file.
    return [*flags, *search, *operators]


def abridging(command: Sequence[str], text: str) -> tuple[list[str], list[str]]:
    """The flags that choose the abridged headers, and those that add what `text` needs to them."""
    if uses_front_end(text):
        return [], []
    root = next(Path(word.removeprefix("-isystem")).parent for word in command if _is_ours(word))
    operators = operator_headers(text, root / "include")
    return [f"-I{root / 'abridged'}"], [f"--include={name}" for name in operators]


def _is_ours(flag: str) -> bool:
    return flag.startswith(f"-isystem{pytorch_folder()}/")


def _as_headers_see(command: Sequence[str], *, with_python: bool) -> list[str]:
    line = "\0".join(command).replace("\0".join(("", *UNOPTIMISED)), "")
    words = [word for word in line.split("\0") if not _UNSEEN.fullmatch(word)]
    if "--offload-host-only" in words:
        words = [word for word in words if word != "-fgpu-approx-transcendentals"]
        words = [re.sub("^--offload-arch=gfx.*", "--offload-arch=gfx942", word) for word in words]
    macros = {word if "=" in word else f"{word}=1" for word in words if word.startswith("-D")}
    kept = (
        one
        for one in macros
        if _STEERS.fullmatch(name := one[2:].partition("=")[0]) or name.startswith("__nvvm_")
        if with_python or not name.upper().startswith("PY")
    )
    switches = sorted({word for word in words if word.startswith("-f")})
    others = [word for word in words if not word.startswith(("-D", "-f"))]
    language = ["-xc++"] * {"-xhip", "-xcuda"}.isdisjoint(words)
    return [*others, *switches, *sorted(kept), *language, "-fpch-instantiate-templates"]
