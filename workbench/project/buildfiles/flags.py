"""Translate nvcc's flags where they stand in a build file's text."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from workbench.toolchain.fatbin import RELOCATABLE
from workbench.toolchain.linking import hip_libraries

ARCH = "\0arch"
"""In the tables below, the flags that name the targets."""

# A flag's value follows `=`, spaces, a list's semicolon or a continued line.
_GAP = r"(?:=|(?:[ \t;]|\\?\r?\n)+)"
_VARIABLE = r"\$\((?:[^()]|\([^()]*\))*\)|\$\{[^{}]*\}"
_BARE = rf"(?:{_VARIABLE}|\[[^\]\s]*\]|=\\?\"[^\"\s]*\"|[^\s;\"'()>\\])+"
_VALUE = rf"(?P<value>\\\"[^\"]*\\\"|\"[^\"]*\"|'[^']*'|{_BARE})"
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
    "--?maxrregcount": "limit a kernel's registers with __launch_bounds__ instead",
    "-Xptxas|--ptxas-options": "there is no ptxas; `workbench inspect` shows kernels' resources",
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
    r"-x[ =]?cu": "-xhip",
    r"--?std[= ]c\+\+(?:03|0x|11|14)": "-std=c++17",
    r"--std[= ]c\+\+(?:17)": "-std=c++17",
    r"--std[= ]c\+\+(?:20)": "-std=c++20",
    r"--?Werror[= ](?:all-warnings|cross-execution-space-call|reorder)[\w,-]*": "",
    "--shared": "-shared",
    "--compile": "-c",
}
_UNTRANSLATED = {
    "-ptx|--ptx": "AMD GPUs do not run PTX; make a code object with --genco and load that",
    "-lib|--lib": "hipcc makes no archives; compile with -c, then run ar",
    "-lcudnn": "cuDNN's counterpart is MIOpen, whose calls differ",
    r"-lnpp\w+": "NPP's nearest counterpart is RPP, whose calls differ",
    "-lnvjpeg": "nvJPEG's counterpart is rocJPEG, whose calls differ",
    "-lnvidia-ml": "NVML's counterpart is AMD SMI, whose calls differ",
}
_LIBRARY = re.compile(rf"{_START}-l(?P<name>(?:cu|nv|nccl)\w*){_END}")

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


def translate_flags(text: str, style: Style, report: Report) -> str:
    if "-" not in text:
        return text
    arch_flags = [style.arch_flags]

    def replace(pattern: str, new: Callable[[re.Match[str]], str | None], value: str = "") -> None:
        nonlocal text

        def one(found: re.Match[str]) -> str:
            flags = new(found)
            if flags is None:
                return found[0]
            if flags == ARCH:
                flags = arch_flags.pop() if arch_flags else ""
                return flags and found["before"] + flags + found["after"]
            if flags:
                return found["before"] + flags.replace(" ", style.separator) + found["after"]
            return ""

        def tidy(found: re.Match[str]) -> str:
            return one(found) or (found["before"] if found["after"] else "")

        whole = rf"(?P<before>[ \t;]*){_START}(?:{pattern}){value}{_END}(?P<after>[ \t;]*)"
        text = re.sub(whole, tidy, text)

    valued = _GAP + _VALUE
    replace(_ARCHITECTURE, lambda found: ARCH if _names_a_gpu(found, style) else None, valued)
    for pattern, advice in _NO_COUNTERPART.items():
        replace(pattern, _dropping(advice, report), valued)
    replace("-Xcompiler|--compiler-options", _host_flags, valued)
    replace(_NO_EFFECT, _constant(""), valued)
    for pattern, flags in (_SWITCHES | (_ONLY_IF_NVCC if style.is_nvcc else {})).items():
        replace(pattern, _constant(flags))
    for pattern, table in _BY_VALUE.items():
        replace(pattern, _by_value(table, report), valued)
    for pattern, prefix in _RENAMED.items() if style.is_nvcc else ():
        replace(pattern, _with_prefix(prefix), valued)
    replace("-Xlinker", _linker_flags, valued)
    for pattern, advice in _UNTRANSLATED.items():
        if found := re.search(f"{_START}(?:{pattern}){_END}", text):
            report(f"{found[0]} is left as it is: {advice}")
    return _LIBRARY.sub(lambda found: "".join(f"-l{x}" for x in hip_libraries([found[1]])), text)


_New = Callable[[re.Match[str]], str | None]


def _value(found: re.Match[str]) -> str:
    return found["value"].strip("\\\"'")


def _names_a_gpu(found: re.Match[str], style: Style) -> bool:
    """Apple's compilers have `-arch` too."""
    known = r"gencode|generate-code|gpu-|sm_|compute_|native|all|\$"
    return style.is_nvcc or bool(re.search(known, found[0]))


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
    """Clang is the host compiler too."""
    flags = re.sub(r",(?=[-/$])", " ", _value(found).strip(","))
    return re.sub(r"-Wl (\S+)", r"-Wl,\1", flags)


def _linker_flags(found: re.Match[str]) -> str | None:
    """Only nvcc splits the value at commas, or takes it after `=`."""
    plain = "," not in found["value"] and "-Xlinker=" not in found[0]
    return None if plain else f"-Wl,{_value(found).replace(' ', ',')}"
