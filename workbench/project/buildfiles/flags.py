"""Translate nvcc's flags where they stand in a build file's text."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from workbench.libraries.headers import HIP_RUNTIME
from workbench.libraries.table import hip_libraries, unmirrored_link
from workbench.toolchain.fatbin import RELOCATABLE

STATIC_LIBRARY = "--emit-static-lib"

# A flag's value follows `=`, spaces, a list's semicolon or a continued line.
_GAP = r"(?:=|(?:[ \t;]|\\?\r?\n)+)"
_VARIABLE = r"\$\((?:[^()]|\([^()]*\))*\)|\$\{[^{}]*\}"
_BARE = rf"(?:{_VARIABLE}|\[[^\]\s]*\]|=\\*\"[^\"\s]*\"|[^\s;\"'()>\\])+"
_VALUE = rf"(?!,)(?P<value>\\\"[^\"]*\\\"|\"[^\"]*\"|'[^']*'|{_BARE})"
_START = r"(?<![\w./+)}-])"
_END = r"(?![\w=+.,/$-])"

# Flags that only nvcc has: with no value, and then with one.
_SWITCHES = {
    "-?-use_fast_math|--use-fast-math": (
        "-fgpu-flush-denormals-to-zero -fgpu-approx-transcendentals "
        "-fno-hip-fp32-correctly-rounded-divide-sqrt"
    ),
    "-lineinfo|--generate-line-info": "-gline-tables-only",
    "--device-debug": "-g",
    "-dc|--device-c": f"{RELOCATABLE} -c",
    "-dw|--device-w": "-c",
    "-cubin|--cubin|-fatbin|--fatbin": "--genco",
    "-res-usage|--resource-usage": "-Rpass-analysis=kernel-resource-usage",
    "--?keep": "-save-temps",
    "--?(?:expt-)?(?:relaxed-constexpr|extended-lambda)": "",
    "--?Wno-deprecated-gpu-targets|--?forward-unknown-to-host-(?:compiler|linker)": "",
    "--?allow-unsupported-compiler|--?extra-device-vectorization|-dlto|--?restrict": "",
    "--?source-in-ptx|-src-in-ptx|--?display-error-number|--no-host-device-[\\w-]+": "",
}
_BY_VALUE: dict[str, dict[str, str]] = {
    "-rdc|--relocatable-device-code": {"true": RELOCATABLE, "false": ""},
    "--?fmad": {"true": "", "false": "-ffp-contract=off"},
    "--?ftz": {"true": "-fgpu-flush-denormals-to-zero", "false": ""},
    "--?prec-(?:div|sqrt)": {"true": "", "false": "-fno-hip-fp32-correctly-rounded-divide-sqrt"},
    "--?default-stream": {
        "per-thread": "-fgpu-default-stream=per-thread",
        "legacy": "",
        "null": "",
    },
}
_ARCHITECTURE = "--?gencode|--generate-code|-arch|--gpu-architecture|-code|--gpu-code"
_NO_EFFECT = (
    "-ccbin|--compiler-bindir|--?cudart|--?cudadevrt|-Xcudafe|-Xfatbin|-Xnvlink|--threads"
    "|--?diag[-_](?:suppress|warn|error)|--?split-compile|--keep-dir|-dopt|--machine"
)
_NO_COUNTERPART = {
    "-Xptxas|--ptxas-options": "there is no ptxas; `workbench inspect` shows kernels' resources",
    "--?maxrregcount": "limit a kernel's registers with __launch_bounds__ instead",
}
_RENAMED = {
    "--include-path": "-I",
    "--define-macro": "-D",
    "--library-path": "-L",
    "--pre-include": "-include",
    "--optimize": "-O",
    "--linker-options": "-Wl,",
}
# Flags that another tool may also have.
_ONLY_IF_NVCC = {
    "-G": "-g",
    "-DCUDA_API_PER_THREAD_DEFAULT_STREAM(?:=1)?": "-fgpu-default-stream=per-thread",
    r"-x[ =]?cu": f"-xhip --include={HIP_RUNTIME}",  # As nvcc includes its runtime unasked.
    r"--?std[= ]c\+\+(?:03|0x|11|14)": "-std=c++17",
    r"--std[= ]c\+\+(?:17)": "-std=c++17",
    r"--std[= ]c\+\+(?:20)": "-std=c++20",
    r"--?Werror[= ](?:all-warnings|cross-execution-space-call|reorder)[\w,-]*": "",
    r"-t[ =]?(?:\d+|\$\(\w+\))": "",
    "--shared": "-shared",
    "--compile": "-c",
    "--?lib": STATIC_LIBRARY,
}
_UNTRANSLATED = {
    "-ptx|--ptx": "AMD GPUs do not run PTX; make a code object with --genco and load that",
}

Report = Callable[[str], None]
"""Takes the message of a warning."""


@dataclass(frozen=True)
class Style:
    """How flags are written in one place."""

    arch_flags: str
    """What replaces the first flag that names a target. The others go."""
    is_nvcc: bool = False
    """Whether the text is known to be for nvcc."""
    separator: str = " "


_New = Callable[[re.Match[str]], str | None]
"""The flags that take a flag's place, or None to leave it."""


def translate_flags(text: str, style: Style, report: Report) -> str:
    if "-" not in text:
        return text
    for pattern, advice in _UNTRANSLATED.items():
        if found := re.search(f"{_START}(?:{pattern}){_END}", text):
            report(f"{found[0]} is left as it is: {advice}")
    for pattern, new in _translations(style, report):
        flag = rf"(?P<before>[ \t;]*){_START}{pattern}{_END}(?P<after>[ \t;]*)"
        text = re.sub(flag, partial(_replacement, new, style), text)
    return text


def compiles_only_cxx(command: str) -> bool:
    """Whether this makes objects of C++ files, which nvcc leaves to the host's compiler."""
    is_for_gpu = re.search(r"\.(?:cu|hip)\b|(?<!\S)-x", command)
    has_cxx = re.search(r"\.(?:cpp|cc|cxx)\b", command)
    return bool(has_cxx and not is_for_gpu and re.search(r"(?<!\S)-c(?!\S)", command))


def as_plain_cxx(rocm: str) -> str:
    """The flags without which hipcc would take such files as HIP. `rocm` spells ROCm's folder."""
    return f"-x c++ -I{rocm}/include -D__HIP_PLATFORM_AMD__"


def _translations(style: Style, report: Report) -> Iterator[tuple[str, _New]]:
    def valued(pattern: str) -> str:
        return f"(?:{pattern}){_GAP}{_VALUE}"

    # What is handed to ptxas goes first, since it may look like a flag of nvcc's.
    for pattern, advice in _NO_COUNTERPART.items():
        yield valued(pattern), _dropping(advice, report)
    yield valued(_ARCHITECTURE), _targets(style)
    yield valued("-Xcompiler|--compiler-options"), _host_flags
    yield valued(_NO_EFFECT), _constant("")
    for pattern, flags in (_SWITCHES | (_ONLY_IF_NVCC if style.is_nvcc else {})).items():
        yield f"(?:{pattern})", _constant(flags)
    for pattern, table in _BY_VALUE.items():
        yield valued(pattern), _by_value(table, report)
    for pattern, prefix in _RENAMED.items() if style.is_nvcc else ():
        yield valued(pattern), _with_prefix(prefix)
    yield valued("-Xlinker"), _linker_flags
    yield r"-l(?P<value>\w[\w-]*)", partial(_library, report)


def _replacement(new: _New, style: Style, found: re.Match[str]) -> str:
    flags = new(found)
    if flags is None:
        return found[0]
    if flags:
        return found["before"] + flags.replace(" ", style.separator) + found["after"]
    return found["before"] if found["after"] else ""


def _library(report: Report, found: re.Match[str]) -> str:
    if library := unmirrored_link(found["value"]):
        report(f"-l{found['value']} is dropped: it {library.no_counterpart}")
        return ""
    return "".join(f"-l{name}" for name in hip_libraries([found["value"]]))


def _value(found: re.Match[str]) -> str:
    return found["value"].strip("\\\"'")


def _targets(style: Style) -> _New:
    unused = [style.arch_flags]

    def new(found: re.Match[str]) -> str | None:
        # Apple's compilers have `-arch` too.
        if not style.is_nvcc and not re.search(r"code|gpu-|sm_|compute_|native|all|\$", found[0]):
            return None
        return unused.pop() if unused else ""

    return new


def _constant(flags: str) -> _New:
    return lambda _: flags


def _with_prefix(prefix: str) -> _New:
    return lambda found: prefix + found["value"]


def _dropping(advice: str, report: Report) -> _New:
    def new(found: re.Match[str]) -> str:
        if _value(found) in ("-v", "--verbose"):
            return "-Rpass-analysis=kernel-resource-usage"
        report(f"{found[0].strip(' ;')} is dropped: {advice}")
        return ""

    return new


def _by_value(table: dict[str, str], report: Report) -> _New:
    def new(found: re.Match[str]) -> str | None:
        if _value(found) not in table:
            report(f"{found[0].strip(' ;')} has a value that is not known here; translate it")
        return table.get(_value(found))

    return new


def _host_flags(found: re.Match[str]) -> str:
    """Clang is the host compiler too. It warns of much that GCC lets pass."""
    flags = re.sub(r",(?=[-/$])", " ", _value(found).strip(","))
    flags = re.sub(r"(?<!\S)-Werror(?:=\S+)?(?: +|$)", "", flags).strip()
    return re.sub(r"-Wl (\S+)", r"-Wl,\1", flags)


def _linker_flags(found: re.Match[str]) -> str | None:
    """Only nvcc splits the value at commas, or takes it after `=`."""
    plain = "," not in found["value"] and "-Xlinker=" not in found[0]
    return None if plain else f"-Wl,{_value(found).replace(' ', ',')}"
