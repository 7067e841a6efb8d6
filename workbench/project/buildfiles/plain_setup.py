"""A `setup.py` that calls nvcc itself, as those of Cython and ctypes packages do."""

import ast
import re
from functools import partial

from workbench.libraries.table import hip_libraries, is_gpu_link, unmirrored_link
from workbench.project.buildfiles.aliasing import allow_in_python
from workbench.project.buildfiles.flags import Style, translate_flags
from workbench.project.buildfiles.model import CUDA_FOLDER, BuildFile, Options
from workbench.project.buildfiles.torch_setup import parse_python

_NVCC = re.compile(r"(?<![\w.-])nvcc(?![\w-])")
_RENAMES = {r"\bCUDA_?(?:HOME|PATH|ROOT)\b": "ROCM_PATH", r"\blib64\b": "lib"}


def translate_plain_setup(file: BuildFile, options: Options) -> None:
    """Only strings change. `nvcc` is renamed also as a key, so that every use still agrees."""
    if not (tree := parse_python(file)):
        return
    done = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}  # Docstrings.
    for node in ast.walk(tree):
        if isinstance(node, ast.List) and (items := _new_items(file, node, options)) is not None:
            file.replace(*file.range_of(node), f"[{', '.join(items)}]")
            done.update(part for part in ast.walk(node) if isinstance(part, ast.expr))
        elif isinstance(node, ast.JoinedStr | ast.Constant) and node not in done:
            start, end = file.range_of(node)
            file.replace(start, end, _new_string(file, start, end, options))
            done.update(part for part in ast.walk(node) if isinstance(part, ast.expr))
    if options.puns_types and file.changes:
        allow_in_python(file, tree)


def _new_string(file: BuildFile, start: int, end: int, options: Options) -> str:
    text = file.source[start:end]
    if _NVCC.search(text):
        text = translate_flags(text, Style(options.arch_flags, True), partial(file.report, start))
    return _renamed(text)


def _renamed(text: str) -> str:
    for pattern, new in _RENAMES.items():
        text = re.sub(pattern, new, text)
    return _NVCC.sub("hipcc", CUDA_FOLDER.sub("/opt/rocm", text))


def _new_items(file: BuildFile, node: ast.List, options: Options) -> list[str] | None:
    """The source of each, if this is a list of CUDA's libraries or of nvcc's flags."""
    sources = {f"\0{n}": file.source[slice(*file.range_of(one))] for n, one in enumerate(node.elts)}
    words = [
        one.value if isinstance(one, ast.Constant) and isinstance(one.value, str) else mark
        for mark, one in zip(sources, node.elts, strict=True)
    ]
    report, text = partial(file.report, file.range_of(node)[0]), ";".join(words)
    if any(word.startswith("cu") and is_gpu_link(word) for word in words):
        for word in words:
            if library := unmirrored_link(word):
                report(f"{word} {library.no_counterpart}")
        words = hip_libraries(words)
    elif "nvcc" in words[:1] or translate_flags(text, Style(""), lambda _: None) != text:
        words = translate_flags(text, Style("", True, ";"), report).split(";")
        words += options.arch_flags.split()
    else:
        return None
    return [_renamed(sources.get(word) or repr(word)) for word in words if word]
