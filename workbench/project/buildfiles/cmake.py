"""CMake files: the HIP language for the CUDA language and for `find_package(CUDA)`."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path, PurePosixPath

from workbench.libraries.table import LIBRARIES, Library
from workbench.project.buildfiles.cmake_names import (
    PACKAGES,
    cmake_library,
    libraries_left,
    library_file,
    rename,
    unmirrored_links,
)
from workbench.project.buildfiles.cmake_syntax import Command, parse_commands
from workbench.project.buildfiles.flags import Style, translate_flags
from workbench.project.buildfiles.model import BuildFile, Options, spliced

MODULE_NAME = "cuda_compat/hip.cmake"

_LANGUAGE = re.compile(r"(?<![\w${/-])CUDA(?![\w}/-])")
_ARCH_PROPERTY = re.compile(
    r'\bCUDA_ARCHITECTURES((?:\s+(?:"[^"]*"|\$\{\w+\}|\d[\w;-]*|native|all[\w-]*|OFF))+)'
)
_BARE_FLAGS = re.compile(
    r"(\b(?:COMPILE|LINK)_FLAGS\s+)(-+(?:arch|gen|expt|ext)[^\s\"]*|\$\{\w*(?:CUDA|NV|ARCH|GENCODE)\w*\})(?!\S)"
)
_BARE_LIBRARY = re.compile(r'(?<![^\s"])(?:cu|nv|nccl)\w*(?![^\s"])')
_PLAIN_COMMANDS = {
    "cuda_add_executable": "add_executable",
    "cuda_add_library": "add_library",
    "cuda_include_directories": "include_directories",
}
_ADDS_LIBRARY = re.compile(r"cuda_add_(\w+)_to_target")
_NO_COUNTERPART = ("cuda_compile_ptx", "cuda_compile_cubin", "cuda_compile_fatbin")
_NVIDIA_PACKAGES = {name: library for library in LIBRARIES for name in library.cmake_packages}
_MODULE_VARIABLE = "CUDA_COMPAT_MODULE"
_CONDITIONS = ("if", "elseif", "while")
_BLOCKS = ("foreach", "function", "macro", "else", "endif", "endforeach", "endwhile")
_FLAG_COMMANDS = re.compile(
    r"set|list|string|\w+_(?:options|definitions|libraries|propert(?:y|ies))|cuda_\w+"
)


def module_text() -> str:
    return Path(__file__).with_name("hip.cmake").read_text()


def translate_cmake_files(files: Sequence[BuildFile], options: Options) -> bool:
    """Whether the result needs `MODULE_NAME` at the project's root."""
    parsed = [(file, list(parse_commands(file.source))) for file in files]
    bodies = {
        (file.name, command.start): _translated(file, command, options)
        for file, commands in parsed
        for command in commands
    }
    text = "\n".join(bodies.values())
    packages = dict.fromkeys(
        name for name, own in PACKAGES.values() if re.search(rf"{own}\b", text)
    )
    needs_module = False
    for file, commands in parsed:
        set_up = _SetUp(file, options, [name for name in packages if name != "hip"])
        for command in commands:
            new = set_up.around(command, bodies[file.name, command.start])
            _replace(file, command, new, options)
        needs_module = needs_module or set_up.is_done
    return needs_module


def _enables_cuda(command: Command) -> bool:
    if command.name == "include":
        return command.arguments[:1] in (("FindCUDA",), ("FindCUDAToolkit",))
    if command.name == "find_package":
        return command.arguments[:1] in (("CUDA",), ("CUDAToolkit",))
    languages = command.arguments[1:] if command.name == "project" else command.arguments
    return command.name in ("project", "enable_language") and "CUDA" in languages


class _SetUp:
    """Adds what must come before and after the commands that enable the language."""

    def __init__(self, file: BuildFile, options: Options, packages: Sequence[str]) -> None:
        self._file, self._options, self._packages = file, options, packages
        self._has_targets = False
        self._blocks: list[Command] = []
        self.is_done = False
        self._is_done_for_certain = False

    def around(self, command: Command, text: str) -> str:
        if command.name in ("if", "function", "macro"):
            self._blocks.append(command)
        elif command.name in ("endif", "endfunction", "endmacro"):
            del self._blocks[-1:]
        default_targets = _default_targets(self._options)
        if text == default_targets:
            was_set, self._has_targets = self._has_targets, self._has_targets or not self._blocks
            return "" if was_set else text
        is_check = command.name == "check_language" and "CUDA" in command.arguments
        if not _enables_cuda(command) and not is_check:
            return text
        lines = [] if self._has_targets else [default_targets]
        self._has_targets |= not self._blocks
        if is_check or self._is_done_for_certain:
            return "\n".join([*lines, text])
        self.is_done, self._is_done_for_certain = True, not self._blocks
        is_package = command.name in ("find_package", "include")
        lines.append("enable_language(HIP)" if is_package else text)
        # The folder of this file, and not of the one that includes it.
        module = f'"${{CMAKE_CURRENT_LIST_DIR}}/{self._file.to_root}{MODULE_NAME}"'
        definition = next((block for block in self._blocks if block.name != "if"), None)
        if definition and definition.name == "function" and is_package:
            # A language that a function enables is lost when the function returns.
            self._before(definition, [*lines, f"include({module})"])
            lines = []
        elif definition:  # Its body runs as part of the caller's file.
            self._before(definition, [f'set({_MODULE_VARIABLE} {module} CACHE INTERNAL "")'])
            lines.append(f'include("${{{_MODULE_VARIABLE}}}")')
        else:
            lines.append(f"include({module})")
        lines += [text] if is_package else []
        lines += [f"find_package({name} REQUIRED)" for name in self._packages]
        return "\n".join(lines)

    def _before(self, command: Command, lines: Sequence[str]) -> None:
        text = "\n".join(lines)
        if self._options.one_source:
            text = f"if(USE_HIP)\n{_indented(text)}\nendif()"
        if not any(start == end == command.start for start, end, _ in self._file.changes):
            self._file.replace(command.start, command.start, f"{text}\n")


def _default_targets(options: Options) -> str:
    return f'set(CMAKE_HIP_ARCHITECTURES "{";".join(options.arch)}" CACHE STRING "AMD GPU targets")'


def _translated(file: BuildFile, command: Command, options: Options) -> str:
    """The command's new text."""
    name, arguments = command.name, command.arguments
    old = file.source[command.start : command.end]
    if name in ("find_package", "include") and _enables_cuda(command):
        return "find_package(hip REQUIRED)"
    if "CMAKE_CUDA_ARCHITECTURES" in {"set": arguments[:1], "list": arguments[1:2]}.get(name, ()):
        return _default_targets(options)
    if name == "set" and arguments[:1] in (("CMAKE_CUDA_COMPILER",), ("CUDA_TOOLKIT_ROOT_DIR",)):
        return f"# CMake finds HIP's compiler by itself: {' '.join(old.split())}"
    if (helper := _for_helper(file, command)) is not None:
        return helper
    if name == "find_package" and (found := _NVIDIA_PACKAGES.get("".join(arguments[:1]).lower())):
        if found.counterpart and not found.cmake:  # It is among HIP's headers.
            return _header_package(arguments[0])
        file.report(command.start, f"{arguments[0]} {_package_advice(found)}")
    if name in _NO_COUNTERPART:
        file.report(
            command.start,
            f"{name} has no counterpart; make a code object with `hipcc --genco`",
            "error",
        )
    changes = [
        (start - command.start, end - command.start, _translated_run(file, command, start, end))
        for start, end in command.runs
    ]
    if name in _PLAIN_COMMANDS:
        changes.append((0, len(name), _PLAIN_COMMANDS[name]))
    new = spliced(old, changes)
    if name in _PLAIN_COMMANDS and "OPTIONS" in arguments:
        new, flags = re.split(r"\s+OPTIONS\b", new[:-1], maxsplit=1)
        hip_only = f"$<$<COMPILE_LANGUAGE:HIP>:{';'.join(flags.replace(chr(34), '').split())}>"
        if "${" in flags:  # A variable may hold a list, or flags with spaces between them.
            new += f")\nset_property(TARGET {arguments[0]} PROPERTY HIP_HIPCC_FLAGS{flags})"
        else:
            new += f')\ntarget_compile_options({arguments[0]} PRIVATE "{hip_only}")'
    if name in ("cuda_add_executable", "cuda_add_library") and arguments:
        new += f"\nhip_take_host_flags(TARGET {command.spellings[0]})"
    template = PurePosixPath("".join(arguments[:1])).name if name == "configure_file" else ""
    for folder in options.template_folders.get(template, ()):
        # The file that is made still includes support headers from where its template is.
        new += f'\ninclude_directories("${{CMAKE_CURRENT_LIST_DIR}}/{file.to_root}{folder}")'
    return new


def _for_helper(file: BuildFile, command: Command) -> str | None:
    """What takes the place of one of FindCUDA's macros."""
    words = command.spellings
    if (adds := _ADDS_LIBRARY.fullmatch(command.name)) and words:
        library = cmake_library(adds[1])
        return (
            library and f"set_property(TARGET {words[0]} APPEND PROPERTY LINK_LIBRARIES {library})"
        )
    match command.name, words:
        case "cuda_select_nvcc_arch_flags" | "cuda_detect_installed_gpus", (variable, *_):
            return f'set({variable} "")'
        case "find_cuda_helper_libs", (name,) if library := cmake_library(name):
            return f"set(CUDA_{name}_LIBRARY {library})"
        case "thrust_create_target", (target, *_):
            return f"add_library({target} INTERFACE IMPORTED)"
        case "cuda_build_clean_target", _:
            return ""
        case "include", (module, *_) if "select_compute_arch" in module and "FindCUDA/" in module:
            return ""
        case ("cuda_compile", (variable, *rest)) | ("cuda_wrap_srcs", (_, "OBJ", variable, *rest)):
            # The target that took the objects takes the sources, and compiles them itself.
            count = rest.index("OPTIONS") if "OPTIONS" in rest else len(rest)
            sources = " ".join(w for w in rest[:count] if w not in ("STATIC", "SHARED", "MODULE"))
            report = partial(file.report, command.start)
            flags = translate_flags(
                ";".join(rest[count + 1 :]).replace('"', ""), Style("", True, ";"), report
            )
            options = (
                f'\nset_source_files_properties({sources} PROPERTIES COMPILE_OPTIONS "{flags}")'
            )
            taken = f"\nhip_take_host_flags(SOURCE {sources})"
            return f"set({variable} {sources}){options if flags else ''}{taken}"
        case "cuda_wrap_srcs", _:
            message = "cuda_wrap_srcs has no counterpart but for OBJ; use `hipcc --genco`"
            file.report(command.start, message, "error")
    return None


def _package_advice(library: Library) -> str:
    if not library.counterpart:
        return library.no_counterpart
    package, target = next(iter(library.cmake.values()))
    return f"is NVIDIA's package; for HIP, find {package} and link {target}"


def _header_package(name: str) -> str:
    """Its targets stay, with nothing in them."""
    targets = [f"{name}::{name}"]
    targets += ["CCCL::Thrust", "CCCL::CUB", "Thrust::Thrust", "CUB::CUB"] * (name == "CCCL")
    made = (f"if(NOT TARGET {t})\n  add_library({t} INTERFACE IMPORTED)\nendif()" for t in targets)
    return "\n".join([f"set({name}_FOUND ON) # Its counterpart is among HIP's headers.", *made])


def _translated_run(file: BuildFile, command: Command, start: int, end: int) -> str:
    text, name = file.source[start:end], command.name
    if name in ("message", "option"):
        return rename(text)
    # The first argument of these is a name of the user's, whatever it looks like.
    is_named = name in ("project", "target_link_libraries", "find_library")
    first = re.match(r"\s*\S*", text) if is_named and start == command.runs[0][0] else None
    head, text = (first[0], text[first.end() :]) if first else ("", text)
    if name in ("project", "enable_language", "check_language"):
        return head + _LANGUAGE.sub("HIP", text)
    if "propert" in name:
        text = _ARCH_PROPERTY.sub('HIP_ARCHITECTURES "${CMAKE_HIP_ARCHITECTURES}"', text)
        # It must stay an argument if nothing is left of it.
        text = _BARE_FLAGS.sub(r'\1"\2"', text)
    if _FLAG_COMMANDS.fullmatch(name):
        text = _with_flags_translated(file, command, text)
    unmirrored = {}
    if name.endswith("link_libraries") or name == "find_library":
        unmirrored = unmirrored_links(text)
        counterpart = library_file if name == "find_library" else cmake_library
        text = _BARE_LIBRARY.sub(lambda at: _bare_library(file, at[0], counterpart), text)
    text = rename(text)
    for word in dict.fromkeys([*unmirrored, *libraries_left(text)]):
        library = unmirrored.get(word)
        if not _is_own_target(file, word):
            advice = f": it is part of {library.name}; {library.alternative}" if library else ""
            file.report(command.start, f"{word} has no counterpart in ROCm{advice}", "error")
    if re.search(r"\bnvcc\b", text):
        file.report(command.start, "this names nvcc itself; translate it to hipcc by hand")
    return head + text


def _with_flags_translated(file: BuildFile, command: Command, text: str) -> str:
    whole = " ".join(command.arguments)
    # A string of flags is split at spaces; a list, and a generator expression, at semicolons.
    is_string = command.name == "string" or re.search("CMAKE_CUDA_FLAGS|CUDA_NVCC_FLAGS", whole)
    style = Style("", bool(re.search("CUDA|NVCC", whole)), " " if is_string else ";")
    return translate_flags(_unquoted_pairs(text), style, partial(file.report, command.start))


def _unquoted_pairs(text: str) -> str:
    """Joins a flag and its value, where they are two quoted arguments."""
    return re.sub(r'"(-Xcompiler|-Xptxas|-Xcudafe|--?gencode|-ccbin)"\s+"', r'"\1=', text)


def _bare_library(file: BuildFile, name: str, counterpart: Callable[[str], str | None]) -> str:
    return name if _is_own_target(file, name) else counterpart(name) or name


def _is_own_target(file: BuildFile, name: str) -> bool:
    return bool(re.search(rf"(?i)add_library\s*\(\s*{re.escape(name)}\b", file.source))


def _replace(file: BuildFile, command: Command, new: str, options: Options) -> None:
    old = file.source[command.start : command.end]
    if new == old:
        return
    if options.one_source:
        new = _switched(file, command, old, new)
    indent = file.source[file.source.rfind("\n", 0, command.start) + 1 : command.start]
    if not indent.strip():
        # Lines that the command already had keep their own indentation.
        new = re.sub(r"\n(?=\w+\()", f"\n{indent}", new)
    file.replace(command.start, command.end, new)


def _switched(file: BuildFile, command: Command, old: str, new: str) -> str:
    if command.name in _BLOCKS:
        return old
    if command.name in _CONDITIONS:
        before, after = old[old.index("(") :], new[new.index("(") :]
        return f"{command.name}((USE_HIP AND {after}) OR (NOT USE_HIP AND {before}))"
    switch = f"if(USE_HIP)\n{_indented(new)}\nelse()\n{_indented(old)}\nendif()"
    declare = _enables_cuda(command) and not any("option(USE_HIP" in c[2] for c in file.changes)
    return f'option(USE_HIP "Build for AMD GPUs" OFF)\n{switch}' if declare else switch


def _indented(text: str) -> str:
    return re.sub(r"(?m)^(?=\w+\()", "  ", text)
