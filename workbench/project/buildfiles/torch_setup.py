"""The `setup.py` of a PyTorch extension: hipcc's flags in the lists that were for nvcc."""

import ast
from collections.abc import Iterator
from functools import partial

from workbench.libraries.table import hip_libraries, unmirrored_link
from workbench.project.buildfiles.flags import Style, translate_flags
from workbench.project.buildfiles.model import BuildFile, Options

_GPU_WORDS = ("nvcc", "cuda", "cc_flag", "gencode")


def translate_torch_setup(file: BuildFile, options: Options) -> None:
    if "CUDAExtension" not in file.source:
        return
    try:
        tree = ast.parse(file.source)
    except (SyntaxError, ValueError, RecursionError) as error:
        file.report(0, f"this is not translated, because it does not parse: {error}")
        return
    advice = (
        f'build with PYTORCH_ROCM_ARCH="{";".join(options.arch)}" and a ROCm build of PyTorch, '
        "which keeps the names CUDAExtension and 'nvcc', and renames its own CUDA headers and calls"
    )
    file.report(file.source.index("CUDAExtension"), advice, "note")
    for node, name in dict(_named_lists(tree)).items():
        old = ast.get_source_segment(file.source, node) or ""
        start = _offset(file.source, node)
        items = _translated(file, node, start, is_libraries=name == "libraries")
        if items != [ast.get_source_segment(file.source, item) for item in node.elts]:
            new = f"[{', '.join(items)}]"
            if options.one_source:
                new = f'({new} if __import__("torch").version.hip else {old})'
            file.replace(start, start + len(old), new)


def _named_lists(tree: ast.AST) -> Iterator[tuple[ast.List, str]]:
    """The lists that a key, a keyword or a variable marks as nvcc's flags or as libraries."""
    for node in ast.walk(tree):
        pairs: list[tuple[str, ast.AST]] = []
        if isinstance(node, ast.Dict):
            keyed = zip(node.keys, node.values, strict=True)
            pairs = [(ast.unparse(key).strip("'"), value) for key, value in keyed if key]
        elif isinstance(node, ast.keyword):
            pairs = [(node.arg or "", node.value)]
        elif isinstance(node, ast.Assign):
            pairs = [(ast.unparse(node.targets[0]), node.value)]
        elif isinstance(node, ast.AugAssign):
            pairs = [(ast.unparse(node.target), node.value)]
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(".extend"):
            pairs = [(ast.unparse(node.func), value) for value in node.args]
        for name, value in pairs:
            if name == "libraries" or any(word in name.lower() for word in _GPU_WORDS):
                yield from ((found, name) for found in _lists_in(value))


def _lists_in(node: ast.AST) -> Iterator[ast.List]:
    if isinstance(node, ast.List):
        yield node
    elif isinstance(node, ast.BinOp | ast.IfExp):
        for child in ast.iter_child_nodes(node):
            yield from _lists_in(child)


def _translated(file: BuildFile, node: ast.List, start: int, *, is_libraries: bool) -> list[str]:
    """The source of each new item. A flag and its value may be two items."""
    items: list[str] = []
    run: dict[int, ast.Constant] = {}

    def flush() -> None:
        old = {str(item.value): ast.get_source_segment(file.source, item) for item in run.values()}
        words = [str(item.value) for item in run.values()]
        if is_libraries:
            for word in words:
                if library := unmirrored_link(word):
                    file.report(start, f"{word} {library.no_counterpart}")
            words = hip_libraries(words)
        else:
            style = Style("", is_nvcc=True, separator=";")
            text = translate_flags(";".join(words), style, partial(file.report, start))
            words = text.split(";")
        items.extend(old.get(word) or f'"{word}"' for word in words if word)
        run.clear()

    for index, item in enumerate(node.elts):
        if isinstance(item, ast.Constant) and isinstance(item.value, str):
            run[index] = item
        else:
            flush()
            items.append(ast.get_source_segment(file.source, item) or "")
    flush()
    if any("gencode" in item or "compute_" in item for item in items):
        file.report(start, "this computes NVIDIA targets; skip it when torch.version.hip is set")
    return items


def _offset(text: str, node: ast.expr) -> int:
    """The tree's columns count bytes."""
    lines = text.split("\n")
    before = lines[node.lineno - 1].encode()[: node.col_offset].decode()
    return sum(len(line) + 1 for line in lines[: node.lineno - 1]) + len(before)
