"""Read nvcc's command line.

The converter has tables of these flags too. The original must not be built by them: a mistake
there would then agree with itself.
"""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from workbench.backends.simulator.tools.objects import Request, forced_include
from workbench.backends.simulator.tools.toolset import with_response_files, words_in
from workbench.errors import WorkbenchError

# Each is the short name, and then the long one if it differs.
_WITH_VALUE = """
    o:output-file x I:include-path isystem:system-include D:define-macro U:undefine-macro
    include:pre-include l:library L:library-path std O:optimize m:machine odir:output-directory
    Xcompiler:compiler-options Xlinker:linker-options Xarchive:archive-options Xptxas:ptxas-options
    Xnvlink:nvlink-options Xcudafe Xfatbin Xcicc optf:options-file ccbin:compiler-bindir
    MF:dependency-output MT:dependency-target-name arch:gpu-architecture code:gpu-code
    gencode:generate-code rdc:relocatable-device-code default-stream maxrregcount ftz prec-div
    prec-sqrt fmad cudart cudadevrt t:threads split-compile split-compile-extended keep-dir dopt
    Werror diag-suppress diag-warn diag-error run-args time target-dir:target-directory e:entries
    ftemplate-depth ftemplate-backtrace-limit opt-info:optimization-info compress-mode jtd
    static-global-template-stub device-entity-has-hidden-visibility Ofc:Ofast-compile
    ldir:libdevice-directory arbin:archiver-binary frandom-seed
"""
_SWITCHES = """
    c:compile dc:device-c dw:device-w dlink:device-link lib shared run E:preprocess ptx cubin fatbin
    M:generate-dependencies MM:generate-nonsystem-dependencies MD:generate-dependencies-with-compile
    MMD:generate-nonsystem-dependencies-with-compile MP:generate-dependency-targets V:version
    v:verbose dryrun h:help arch-ls:list-gpu-arch code-ls:list-gpu-code use_fast_math:use-fast-math
    g:debug G:device-debug lineinfo:generate-line-info w:disable-warnings keep save-temps link lto
    dlto:dlink-time-opt expt-relaxed-constexpr extended-lambda expt-extended-lambda restrict
    forward-unknown-to-host-compiler forward-unknown-to-host-linker forward-unknown-opts pg:profile
    Wno-deprecated-gpu-targets Wno-deprecated-declarations Wreorder Wdefault-stream-launch
    Wext-lambda-captures-this Wmissing-launch-bounds allow-unsupported-compiler err-no:display-error-number
    no-err-no:no-display-error-number res-usage:resource-usage src-in-ptx:source-in-ptx noeh:no-exceptions
    extra-device-vectorization no-compress nodlink:no-device-link no-align-double objtemp:objdir-as-tempdir
    nohdinitlist:no-host-device-initializer-list nohdmoveforward:no-host-device-move-forward
    keep-device-functions ewp:extensible-whole-program noprof:dont-use-profile r:relocatable-link
    brief-diag:brief-diagnostics gen-opt-lto use-local-env
"""  # noqa: E501
_JOINED = re.compile(r"-([IDUlLO]|m(?=\d)|t(?=\d))(.+)", re.DOTALL)
_MODES = ("dlink", "lib", "E", "M", "MM", "ptx", "cubin", "fatbin")
_COMMA = re.compile(r'(?:\\,|"[^"]*"|[^,])+')
# The host compiler's flags that change what a source means, and that clang has too.
_FOR_CLANG = re.compile(
    r"-f(?:openmp|(?:un)?signed-char|no-rtti|no-exceptions|visibility.*|ms-extensions)|-pthread"
)
_FOR_THE_CPU = re.compile(r"-m(?:arch=.*|avx.*|sse.*|ssse3|fma|f16c|bmi2?|popcnt|lzcnt|aes|pclmul)")


def _names(table: str) -> dict[str, str]:
    return {name: entry.split(":")[0] for entry in table.split() for name in entry.split(":")}


_VALUED, _BARE = _names(_WITH_VALUE), _names(_SWITCHES)


@dataclass
class Options:
    request: Request = field(default_factory=Request)
    inputs: list[str] = field(default_factory=list)
    host_flags: list[str] = field(default_factory=list)
    """For the host compiler, when it compiles and when it links."""
    link_flags: list[str] = field(default_factory=list)
    given: dict[str, str] = field(default_factory=dict)
    """Each of nvcc's own options by its short name, with its last value."""

    @property
    def mode(self) -> str:
        default = "c" if self.given.keys() & {"c", "dc", "dw"} else "link"
        return next((mode for mode in _MODES if mode in self.given), default)


def read_options(words: Sequence[str]) -> Options:
    options = Options()
    for name, value in _pairs(words):
        if name == "input":
            options.inputs.append(value)
        elif name == "host":
            _add_host_flags(options, [value])
        else:
            options.given[name] = value
            _apply(options, name, value)
    request, given = options.request, options.given
    request.is_separable = "dc" in given or given.get("rdc") == "true"
    request.writes_dependencies = "MD" in given or "MMD" in given
    request.dependency_file, request.dependency_target = given.get("MF"), given.get("MT")
    request.has_phony_headers = "MP" in given
    request.defines += ["__CUDACC_RDC__"] if request.is_separable else []
    if given.get("default-stream") == "per-thread":
        request.defines.append("CUDA_API_PER_THREAD_DEFAULT_STREAM=1")
    if "use_fast_math" in given:
        request.flags.append("-fgpu-approx-transcendentals")
    if given.get("ftz", "true" if "use_fast_math" in given else "") == "true":
        request.flags.append("-fgpu-flush-denormals-to-zero")
    if given.get("fmad") == "false":
        request.flags.append("-ffp-contract=off")
    return options


def _pairs(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    remaining = with_response_files(words)
    for word in remaining:
        name, equals, value = word.lstrip("-").partition("=")
        if not word.startswith("-"):
            yield "input", word
        elif name in _VALUED:
            if not equals and (value := next(remaining, "\0")) == "\0":
                raise WorkbenchError(f"argument expected after '{word}'")
            if _VALUED[name] == "optf":
                yield from _pairs([one for file in _list(value) for one in words_in(Path(file))])
            else:
                yield _VALUED[name], value
        elif name in _BARE:
            yield _BARE[name], value
        elif joined := _JOINED.fullmatch(word):
            yield joined[1], joined[2]
        elif word == "-xcu":
            yield "x", "cu"
        else:
            yield "host", word


def _list(value: str) -> list[str]:
    return [part.replace("\\,", ",") for part in _COMMA.findall(value)]


def _shell_words(value: str) -> list[str]:
    """nvcc hands these to a shell, so quotes and spaces in them count."""
    try:
        return shlex.split(" ".join(shlex.split(value)).replace("\\,", "\0").replace(",", " "))
    except ValueError as error:
        raise WorkbenchError(f"cannot read the options '{value}': {error}") from None


def _apply(options: Options, name: str, value: str) -> None:
    request = options.request
    if name in ("I", "isystem"):
        request.include_dirs += _list(value)
    elif name == "D":
        request.defines += _list(value)
    elif name == "U":
        request.undefine(value)
    elif name == "include":
        request.flags += map(forced_include, _list(value))
    elif name == "std":
        request.std = "c++11" if value in ("c++03", "c++98") else value
    elif name == "ftemplate-depth":
        request.flags.append(f"-ftemplate-depth={value}")
    elif name in ("l", "L"):
        options.link_flags += (f"-{name}{one}" for one in _list(value))
    elif name == "Xlinker":
        options.link_flags += (f"-Wl,{word}" for word in _shell_words(value))
    elif name == "Xcompiler":
        _add_host_flags(options, [word.replace("\0", ",") for word in _shell_words(value)])
    elif name in ("O", "g", "w", "shared"):
        options.host_flags.append(f"-{name}{value}")


def _add_host_flags(options: Options, flags: Sequence[str]) -> None:
    for flag in flags:
        if flag.startswith(("-I", "-D", "-U", "-l", "-L")):
            _apply(options, flag[1], flag[2:])
        elif flag.startswith("-std="):
            _apply(options, "std", flag.removeprefix("-std="))
        else:
            options.host_flags.append(flag)
            if _FOR_CLANG.fullmatch(flag):
                options.request.flags.append(flag)
            elif _FOR_THE_CPU.fullmatch(flag):
                options.request.flags += ["-Xarch_host", flag]
