"""Translate a project's build files from CUDA to HIP, with as few edits as will do."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from workbench.project.buildfiles.aliasing import FOR_CMAKE
from workbench.project.buildfiles.cmake import MODULE_NAME, module_text, translate_cmake_files
from workbench.project.buildfiles.make import translate_makefiles
from workbench.project.buildfiles.model import BuildFile, Options
from workbench.project.buildfiles.plain_setup import translate_plain_setup
from workbench.project.buildfiles.shell_scripts import translate_shell_script
from workbench.project.buildfiles.torch_setup import translate_torch_setup

__all__ = ["BuildFile", "Options", "kind_of_build_file", "translate_build_files"]

_KINDS = {
    "cmake": r"CMakeLists\.txt|.*\.cmake",
    "make": r"(?:GNU)?[Mm]akefile(?:[._-](?!am$|in$).*)?"
    r"|.*\.(?:mk|mak|make)|[Mm]ake\.(?:inc|config)",
    "torch": r"setup\.py",
    "shell": r".*\.(?:ba)?sh",
    "other": r"meson\.build|BUILD(?:\.bazel)?|SCons\w+|configure\.ac|Makefile\.(?:am|in)"
    r"|.*\.(?:vcxproj|bzl|pro)",
}
_MENTIONS_CUDA = re.compile(r"\bnvcc\b|cuda_library|['\"]cuda['\"]|CudaCompile|-lcudart")


def kind_of_build_file(name: str) -> str | None:
    base = PurePath(name).name
    kinds = (kind for kind, pattern in _KINDS.items() if re.fullmatch(pattern, base))
    return None if name == MODULE_NAME else next(kinds, None)


def translate_build_files(files: Sequence[BuildFile], options: Options) -> dict[str, str]:
    """Edit `files`, and return the new files that they need, by name."""

    def of_kind(kind: str) -> list[BuildFile]:
        return [file for file in files if kind_of_build_file(file.name) == kind]

    # One that has the switch already was converted before.
    switched = [file for file in files if options.one_source and "USE_HIP" in file.source]
    translate_makefiles([file for file in of_kind("make") if file not in switched], options)
    for file in (file for file in files if file.name.endswith(".py")):
        translate_torch_setup(file, options)
    plain_setups = [file for file in of_kind("torch") if _calls_nvcc_itself(file)]
    for file in () if options.one_source else plain_setups:
        translate_plain_setup(file, options)
    for file in () if options.one_source else of_kind("shell"):
        translate_shell_script(file, options)
    for file in (*of_kind("other"), *of_kind("shell"), *plain_setups):
        if not file.changes and (found := _MENTIONS_CUDA.search(file.source)):
            message = (
                "this kind of build file is not translated; use hipcc and ROCm's libraries here"
            )
            file.report(found.start(), message)
    cmake_files = [file for file in of_kind("cmake") if file not in switched]
    if not translate_cmake_files(cmake_files, options):
        return {}
    return {MODULE_NAME: module_text() + FOR_CMAKE * options.puns_types}


def _calls_nvcc_itself(file: BuildFile) -> bool:
    return "nvcc" in file.source and not re.search("CUDAExtension|cpp_extension", file.source)
