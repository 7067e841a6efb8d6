"""Makefiles: hipcc for nvcc, with its flags, libraries and folders."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from workbench.project.buildfiles.aliasing import allow_in_makefile
from workbench.project.buildfiles.flags import (
    STATIC_LIBRARY,
    Style,
    as_plain_cxx,
    compiles_only_cxx,
    translate_flags,
)
from workbench.project.buildfiles.model import CUDA_FOLDER, BuildFile, Options
from workbench.toolchain.fatbin import RELOCATABLE

_ARCH_VARIABLE = "HIP_ARCH_FLAGS"
_LINE = re.compile(r"(?:\\\r?\n|[^\r\n])+")
_FOR_ONE_GOAL = r"[^\s:=#][^:=#]*:(?![:=])"
_ASSIGNMENT = re.compile(
    rf"(?:{_FOR_ONE_GOAL})?\s*(?:(?:export|override)\s+)*([\w.-]+)\s*(?:[:+?!]|::)?=(.*)", re.DOTALL
)
_STANDARD_VARIABLE = re.compile(r"-std[= ](?:c\+\+)?\$[({](\w+)[)}]")
_OLD_STANDARD = re.compile(r"(=\s*(?:\w+\+\+)?)(?:03|0x|11|14)\b")
_REFERENCE = re.compile(r"\$[({]([\w.-]+)[)}]")
_CONDITIONAL = re.compile(r"\s*(?:else\s+)?(?:ifn?eq|ifn?def)\b")
_NVCC = re.compile(r"(?<![\w$({.-])nvcc(?![\w.-]|\s*[:+?]?=)")
_ROOT_NAMES = r"CUDA_?(?:PATH|HOME|ROOT|DIR|INSTALL_PATH|ROOT_DIR|TOOLKIT\w*)"
_ROOT_REFERENCE = re.compile(rf"\$[({{]({_ROOT_NAMES})[)}}]")
_LIB64 = re.compile(r"(\$[({][\w]+[)}])/(?:lib64|targets/x86_64-linux/lib)(?:/stubs)?\b")
_COMMAND = re.compile(r"(?:^\t[\s@+-]*|(?:&&|;)\s*(?:\\\r?\n\s*)?)((?:\$[({]\w+[)}]\s+)*?)(?=\S)")
_MESSAGE = re.compile(r"\$\((?:error|warning|info) ")
_WORD = re.compile(r"(?:\$\([^)]*\)|\S)+")
_DEVICE_LINK = re.compile(r"(?<!\S)(?:-dlink|--device-link)(?!\S)")
_COMPILES_ONLY = re.compile(r"(?<!\S)(?:-c|-S|-E|-M|-MM|--genco)(?!\S)")
_HOST_COMPILER = re.compile(
    r"(?:^|[\s/])(?:g\+\+|gcc|c\+\+|cc|clang(?:\+\+)?|mpicxx|mpic\+\+)(?:\s|$)"
)
_NVIDIA_TOOL = re.compile(
    r"(?<![\w-])(?:nvidia-smi|__nvcc_device_query|cuobjdump|nvdisasm|ptxas|nvprof|nsys|ncu)(?![\w-])"
)
_FOR_THE_HOST = re.compile(r"\$\(addprefix -Xcompiler[ =]?,((?:\$\([^()]*\)|[^()])*)\)")
_EMPTY_OBJECT = "-x c -c /dev/null"
_INCLUDE_FLAG = re.compile(r"(?<![\w-])(?:-I|-isystem) ?((?:\$\([\w.-]+\)|[^\s()])+)(?!\S)")
_PLATFORM = "-D__HIP_PLATFORM_AMD__"
_BUILT_IN = {"CC": "cc", "CXX": "g++"}


@dataclass
class _Line:
    """With its continuations."""

    file: BuildFile
    start: int
    old: str
    new: str
    in_define: bool
    is_conditional: bool

    @property
    def is_recipe(self) -> bool:
        return self.old.startswith("\t") and not _ASSIGNMENT.match(self.old)


class _Variables:
    """Every value that a variable is given anywhere, whatever the conditions."""

    def __init__(self, lines: Sequence[_Line]) -> None:
        self._lines = lines
        self._values: dict[str, list[str]] = {}
        for found in filter(None, (_ASSIGNMENT.match(line.new) for line in lines)):
            self._values.setdefault(found[1], []).append(found[2].partition("#")[0])

    @cached_property
    def certain(self) -> "_Variables":
        """Only the values that are given under no condition."""
        return _Variables([line for line in self._lines if not line.is_conditional])

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def reached(self, text: str) -> set[str]:
        names: set[str] = set()
        waiting = _REFERENCE.findall(text)
        while waiting:
            if (name := waiting.pop()) not in names:
                names.add(name)
                waiting += _REFERENCE.findall(" ".join(self._values.get(name, ())))
        return names

    def expand(self, text: str) -> str:
        values = (
            self._values.get(name) or [_BUILT_IN.get(name, "")]
            for name in sorted(self.reached(text))
        )
        return " ".join([text, *(value for found in values for value in found)])


def translate_makefiles(files: Sequence[BuildFile], options: Options) -> None:
    """Makefiles include each other, so they are read together."""
    by_file = [list(_lines(file)) for file in files]
    for file, own in zip(files, by_file, strict=True):
        # Sibling Makefiles do not share variables; those that can be included do.
        shared = (lines for other, lines in zip(files, by_file, strict=True) if _is_shared(other))
        others = [line for lines in shared for line in lines if line.file is not file]
        _translate(file, own, others)
        variables = _Variables([*others, *own])
        relocatable = any(RELOCATABLE in line.new for line in (*others, *own))
        rule = ""
        for line in own:
            if line.is_recipe:
                _complete_recipe(line, rule, variables, relocatable)
            elif ":" in line.old and not _ASSIGNMENT.match(line.old):
                rule = line.old
    for file, own in zip(files, by_file, strict=True):
        _write(file, own, options)


def _is_shared(file: BuildFile) -> bool:
    return file.path.name not in ("Makefile", "makefile", "GNUmakefile") or "/" not in file.name


def _lines(file: BuildFile) -> Iterator[_Line]:
    in_define, depth = False, 0
    for found in _LINE.finditer(file.source):
        depth += bool(re.match(r"\s*if(?:n?eq|n?def)\b", found[0]))
        depth -= found[0].lstrip().startswith("endif")
        in_define = in_define and not found[0].lstrip().startswith("endef")
        if not found[0].lstrip().startswith("#"):
            is_conditional = depth > 0 or bool(re.match(_FOR_ONE_GOAL, found[0]))
            yield _Line(file, found.start(), found[0], found[0], in_define, is_conditional)
        in_define = in_define or found[0].lstrip().startswith("define ")


def _translate(file: BuildFile, own: list[_Line], others: list[_Line]) -> None:
    before = _Variables([*others, *own])
    recipes = [line.new for line in (*others, *own) if line.is_recipe]
    for_nvcc = [text for text in recipes if _is_gpu_compiler(before.expand(text))]
    nvcc_variables = before.reached(" ".join(for_nvcc))
    whole = before.expand(" ".join(for_nvcc))
    standards = _STANDARD_VARIABLE.findall(whole)
    # Clang warns of much that the host's compiler lets pass.
    lenient = " -Wno-error" if re.search(r"-Werror(?!\S)", whole) else ""
    for line in own:
        assignment = _ASSIGNMENT.match(line.old)
        is_nvcc = line.old in for_nvcc or bool(assignment and assignment[1] in nvcc_variables)
        code, mark, comment = (line.old, "", "") if line.is_recipe else line.old.partition("#")
        if tool := _NVIDIA_TOOL.search(code):
            file.report(line.start, f"{tool[0]} is one of NVIDIA's tools; check this line")
            if line.is_recipe and not is_nvcc:
                continue
        code = _FOR_THE_HOST.sub(rf"\1{lenient}", code)
        if assignment and assignment[1] in standards:
            code = _OLD_STANDARD.sub(r"\g<1>17", code)
        # Other commands of the recipe have flags of their own, such as a program's `-t 4`.
        parts = re.split(r"(&&|\|\|)", code) if line.is_recipe else [code]
        for index, part in enumerate(parts):
            is_its = is_nvcc and (len(parts) == 1 or _is_gpu_compiler(before.expand(part)))
            style = Style(f"$({_ARCH_VARIABLE})", is_its)
            parts[index] = translate_flags(part, style, partial(file.report, line.start))
        code = "".join(parts)
        line.new = _with_rocm_folders(_NVCC.sub("hipcc", code), before) + mark + comment


def _is_gpu_compiler(expanded: str) -> bool:
    return bool(re.search(r"(?<![\w.-])(?:nvcc|hipcc)(?![\w.-])", expanded))


def _with_rocm_folders(text: str, variables: _Variables) -> str:
    text = CUDA_FOLDER.sub("$(ROCM_PATH)", text)
    # `CUDA_HOME ?= ...` takes the environment's value, which would lead back to CUDA.
    text = re.sub(rf"^(\s*{_ROOT_NAMES}\s*)\?=(?=.*(?:ROCM_PATH|hipcc))", r"\1=", text)
    text = _ROOT_REFERENCE.sub(lambda at: at[0] if at[1] in variables else "$(ROCM_PATH)", text)

    def is_rocm(folder: str) -> bool:
        return bool(re.search(rf"ROCM_PATH|{_ROOT_NAMES}|/cuda\b|nvcc", variables.expand(folder)))

    text = _LIB64.sub(lambda at: f"{at[1]}/lib" if is_rocm(at[1]) else at[0], text)
    # HIP's headers ask any compiler but hipcc for this macro.
    platform = "" if _PLATFORM in text else f" {_PLATFORM}"
    return _INCLUDE_FLAG.sub(lambda at: at[0] + platform * is_rocm(at[1]), text)


def _complete_recipe(line: _Line, rule: str, variables: _Variables, relocatable: bool) -> None:
    """Give each compile and link what nvcc did without being asked."""
    for start in reversed([found.end() for found in _COMMAND.finditer(line.new)]):
        length = len(re.split(r"&&|;", line.new[start:])[0])
        command = line.new[start : start + length]
        new = _completed(command, line, variables, relocatable)
        compiler = _compiler_word(new, variables)
        is_hipcc = compiler and _is_gpu_compiler(variables.expand(compiler[0]))
        inputs = rule if re.search(r"\$[<^*]", command) else ""
        if compiler and is_hipcc and compiles_only_cxx(variables.expand(f"{new} {inputs}")):
            new = f"{new[: compiler.end()]} {as_plain_cxx('$(ROCM_PATH)')}{new[compiler.end() :]}"
        line.new = line.new[:start] + new + line.new[start + length :]


def _completed(command: str, line: _Line, variables: _Variables, relocatable: bool) -> str:
    compiler = _compiler_word(command, variables)
    whole = variables.expand(command)
    if not compiler or "--version" in command or _EMPTY_OBJECT in command:
        return command
    head, tail = command[: compiler.start()], command[compiler.end() :]
    word, links = compiler[0], not _COMPILES_ONLY.search(whole)
    is_hipcc = _is_gpu_compiler(variables.expand(word))
    if is_hipcc and _DEVICE_LINK.search(whole):
        message = (
            "hipcc links device code in the final link, so this step now makes an empty object"
        )
        line.file.report(line.start, message, "note")
        output = re.search(r"(?:-o|--output-file)\s+(\S+)", tail)
        return f"{head}{word} {_EMPTY_OBJECT} -o {output[1] if output else '$@'}"
    if is_hipcc and relocatable and STATIC_LIBRARY in whole:
        message = (
            "a static library that hipcc makes exports no device functions; if other files call "
            "them, make it with ar"
        )
        line.file.report(line.start, message)
    # A link with device code in it names the runtime, unless a tool supplies its flags.
    if not is_hipcc and links and relocatable and re.search(r"amdhip64|cudart|\$\(shell|`", whole):
        word, is_hipcc = "hipcc", True
    added = []
    # A branch that chose NVIDIA's target, as by asking nvidia-smi, may no longer be taken.
    if is_hipcc and _ARCH_VARIABLE not in variables.certain.expand(command):
        added.append(f"$({_ARCH_VARIABLE})")
    if is_hipcc and links and relocatable:
        added += [flag for flag in (RELOCATABLE, "--hip-link") if flag not in whole]
    return head + " ".join([word, *added]) + tail


def _compiler_word(command: str, variables: _Variables) -> re.Match[str] | None:
    """The first word, or the one after variables such as `$(QUIET)`."""
    for word in () if _MESSAGE.match(command) else _WORD.finditer(command):
        expanded = variables.expand(word[0])
        if _is_gpu_compiler(expanded) or _HOST_COMPILER.search(expanded):
            return word
        if not _REFERENCE.fullmatch(word[0]) or "echo" in word[0].lower():
            break
    return None


def _write(file: BuildFile, lines: list[_Line], options: Options) -> None:
    changed = [line for line in lines if line.new != line.old]
    text = "\n".join(line.new for line in changed)
    defaults = {"ROCM_PATH": "/opt/rocm", _ARCH_VARIABLE: options.arch_flags}
    needed = [name for name in defaults if f"$({name})" in text]
    if options.one_source and changed:
        defaults["USE_HIP"] = "0"
        needed.insert(0, "USE_HIP")
    header = "".join(
        f"{name} ?= {defaults[name]}\n" for name in needed if f"{name} ?=" not in file.source
    )
    if options.puns_types and changed:
        allow_in_makefile(file)
    file.replace(0, 0, header and f"{header}\n")
    for line in changed:
        new = line.new
        if options.one_source and (line.in_define or _CONDITIONAL.match(line.old)):
            file.report(
                line.start, f"USE_HIP cannot switch this line; for HIP it is: {new.strip()}"
            )
            continue
        if options.one_source:
            new = f"ifeq ($(USE_HIP),1)\n{new}\nelse\n{line.old}\nendif"
        file.replace(line.start, line.start + len(line.old), new)
