"""The Python that builds a PyTorch extension: hipcc's flags wherever it had nvcc's."""

import ast
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from workbench.libraries.table import hip_libraries, unmirrored_link
from workbench.project.buildfiles.aliasing import allow_in_python
from workbench.project.buildfiles.flags import Report, Style, translate_flags
from workbench.project.buildfiles.model import BuildFile, Options
from workbench.project.buildfiles.torch_toolkit import IS_HIP, translate_toolkit_checks

_BUILD_CALL = re.compile(
    r"\bCUDAExtension\b|\bload_inline\b|cpp_extension(?:\.| import .*\b)load\b"
)
_FOR_NVCC = re.compile(r"(?i)nvcc|cuda|cc_flag|gencode|arch")
_FIELD = re.compile(r"\$\{(\d+)\}")
_GAP_IN_FORMAT = re.compile(r"%[sd]|\{\w*\}")
_HARMLESS = "-fPIC"
"""Takes the place of a flag that must go, where there has to be one."""


def parse_python(file: BuildFile) -> ast.Module | None:
    try:
        return ast.parse(file.source)
    except (SyntaxError, ValueError, RecursionError) as error:
        file.report(0, f"this is not translated, because it does not parse: {error}")
        return None


def translate_torch_setup(file: BuildFile, options: Options) -> None:
    call = re.search("CUDAExtension|cpp_extension", file.source) and _BUILD_CALL.search(file.source)
    if not call or not (tree := parse_python(file)):
        return
    advice = (
        f'build with PYTORCH_ROCM_ARCH="{";".join(options.arch)}" and a ROCm build of PyTorch, '
        "which keeps the names CUDAExtension and 'nvcc', and renames its own CUDA headers and calls"
    )
    file.report(call.start(), advice, "note")
    _Flags(file, tree, options).visit(tree)
    translate_toolkit_checks(file, tree, options)
    if options.puns_types:
        allow_in_python(file, tree)


def hipcc_flags(flags: Sequence[str], report: Report) -> list[str]:
    """For the flags that PyTorch's build is given for nvcc."""
    text = translate_flags(";".join(flags), Style("", True, ";"), report)
    return [word for word in _with_macros_kept(text, True) if word.strip()]


@dataclass
class _Flags(ast.NodeVisitor):
    """A flag and its value may be items of a list, or be appended one after the other."""

    file: BuildFile
    tree: ast.Module
    options: Options

    def __post_init__(self) -> None:
        named = list(_named_values(self.tree))
        self._libraries = [value for name, value in named if name == "libraries"]
        names, count = {name for name, _ in named if _FOR_NVCC.search(name)}, -1
        while count < len(names):  # What goes into such a variable is for nvcc too.
            count, values = len(names), [value for name, value in named if name in names]
            self._for_nvcc = {node for value in values for node in _parts(value)}
            names |= {node.id for node in self._for_nvcc if isinstance(node, ast.Name)}

    def visit_List(self, node: ast.List | ast.Tuple) -> None:
        old = list(map(self._source, node.elts))
        new = self._translated(node.elts, is_libraries=node in self._libraries)
        if new == old:
            return self.generic_visit(node)
        brackets = "[{}]" if isinstance(node, ast.List) else "({},)" if new else "()"
        return self._replace(node, brackets.format(", ".join(new)))

    visit_Tuple = visit_List

    def visit_ListComp(self, node: ast.ListComp | ast.GeneratorExp) -> None:
        pairs = (one.iter for one in node.generators if isinstance(one.iter, ast.List | ast.Tuple))
        parts = [[node.elt], *(one.elts for one in pairs)]
        if any(items and not self._translated(items) for items in parts):
            return self._replace(node, "[]" if isinstance(node, ast.ListComp) else "([])")
        return self.generic_visit(node)

    visit_GeneratorExp = visit_ListComp

    def visit_Constant(self, node: ast.expr) -> None:
        """A flag by itself, or several in one string."""
        word = _Words().of(node)
        if word.startswith("-") and (new := self._translated([node], " ")) != [self._source(node)]:
            self._replace(node, new[0] if new else f'"{_HARMLESS}"')
        elif isinstance(node, ast.BinOp):
            self.generic_visit(node)

    visit_JoinedStr = visit_BinOp = visit_Constant

    def visit_Compare(self, node: ast.Compare) -> None:
        """What is only looked for stays."""

    def generic_visit(self, node: ast.AST) -> None:
        for _, value in ast.iter_fields(node):
            children = value if isinstance(value, list) else [value]
            for target, group in itertools.groupby(children, _appended_to):
                run = [child for child in group if isinstance(child, ast.AST)]
                if not (target and self._translate_appends(target, run)):
                    for child in run:
                        self.visit(child)

    def _translate_appends(self, target: str, run: Sequence[ast.AST]) -> bool:
        calls = [
            node for one in run for node in ast.iter_child_nodes(one) if isinstance(node, ast.Call)
        ]
        items = [call.args[0] for call in calls]
        old, new = list(map(self._source, items)), self._translated(items)
        if new == old:
            return False
        (start, _), (_, end) = self.file.range_of(calls[0]), self.file.range_of(calls[-1])
        text = f"[{', '.join(new)}]"
        if self.options.one_source:
            text = f"{text} if {IS_HIP} else [{', '.join(old)}]"
        self.file.replace(start, end, "pass" if text == "[]" else f"{target}.extend({text})")
        return True

    def _translated(
        self, items: Sequence[ast.expr], separator: str = ";", *, is_libraries: bool = False
    ) -> list[str]:
        """The source of each new item."""
        words = _Words()
        old = list(map(words.of, items))
        if not items or not (is_libraries or any(word.startswith("-") for word in old)):
            return list(map(self._source, items))
        report = partial(self.file.report, self.file.range_of(items[0])[0])
        if is_libraries:
            for word, library in zip(old, map(unmirrored_link, old), strict=True):
                if library:
                    report(f"{word} {library.no_counterpart}")
            new = hip_libraries(old)
        else:
            is_nvcc = items[0] in self._for_nvcc
            text = translate_flags(";".join(old), Style("", is_nvcc, separator), report)
            new = list(_with_macros_kept(text, is_nvcc and separator == ";"))
        sources = dict(zip(old, map(self._source, items), strict=True))
        return [sources.get(word) or words.source(word) for word in new if word.strip()]

    def _source(self, node: ast.expr) -> str:
        return self.file.source[slice(*self.file.range_of(node))]

    def _replace(self, node: ast.expr, new: str) -> None:
        if self.options.one_source:
            new = f"({new} if {IS_HIP} else {self._source(node)})"
        self.file.replace(*self.file.range_of(node), new)


class _Words:
    """Flags as text, in which `${0}` stands for a part that Python computes."""

    def __init__(self) -> None:
        self._parts: list[ast.expr] = []

    def of(self, node: ast.expr) -> str:
        match node:
            case ast.Constant(value=str(text)) if ";" not in text:
                return text
            case ast.JoinedStr(values=values):
                return "".join(map(self.of, values))
            case ast.FormattedValue(value=value):
                return self._field(value)
            case ast.BinOp(left=left, op=ast.Add(), right=right) if self.of(left)[:1] != "$":
                return self.of(left) + self.of(right)
            case ast.BinOp(left=ast.Constant(value=str(text)), op=ast.Mod(), right=right):
                return self._filled(text, right.elts if isinstance(right, ast.Tuple) else [right])
            case ast.Call(func=ast.Attribute(value=ast.Constant(value=str(text)), attr="format")):
                return self._filled(
                    text, [*node.args, *(one.value for one in node.keywords)] or [node]
                )
        return self._field(node)

    def _field(self, node: ast.expr) -> str:
        self._parts.append(node)
        return f"${{{len(self._parts) - 1}}}"

    def _filled(self, text: str, values: Sequence[ast.expr]) -> str:
        fields = itertools.cycle([self._field(value) for value in values])
        return _GAP_IN_FORMAT.sub(lambda _: next(fields, ""), text)

    def source(self, word: str) -> str:
        pieces = (
            f"str({ast.unparse(self._parts[int(piece)])})" if index % 2 else _quoted(piece)
            for index, piece in enumerate(_FIELD.split(word))
            if piece
        )
        return " + ".join(pieces)


def _quoted(text: str) -> str:
    return repr(text) if '"' in text or "\\" in text else f'"{text}"'


def _with_macros_kept(flags: str, is_nvcc_list: bool) -> Iterator[str]:
    """PyTorch's build renames CUDA in nvcc's flags, though not in the code that tests them."""
    flags = re.sub(r"(-[DU]__)CUDA(_NO_HALF)2?(_\w+)", r"\1HIP\2\3", flags)
    flags = re.sub(r"-[DU]__CUDA_NO_BFLOAT\w+", "", flags)
    seen = set()
    for word in flags.split(";"):
        name = word.partition("=")[0]
        if is_nvcc_list and re.fullmatch(r"-D\w*CUDA\w*", name) and name != "-DUSE_CUDA":
            yield from ("-D", word[2:])
        elif word not in seen or "__HIP_NO_" not in word:
            seen.add(word)
            yield word


def _named_values(tree: ast.AST) -> Iterator[tuple[str, ast.expr]]:
    """What each key, keyword, variable or function is given, or gives."""
    for node in ast.walk(tree):
        match node:
            case ast.Dict(keys=keys, values=values):
                pairs = zip(keys, values, strict=True)
                yield from ((ast.unparse(key).strip("'"), value) for key, value in pairs if key)
            case ast.keyword(arg=str(name), value=value):
                yield name, value
            case (
                ast.Assign(targets=[target, *_], value=value)
                | ast.AugAssign(target=target, value=value)
                | ast.AnnAssign(target=target, value=ast.expr() as value)
                | ast.Call(func=ast.Attribute(value=target, attr="append" | "extend"), args=[value])
            ):
                yield ast.unparse(target), value
            case ast.FunctionDef(name=name):
                returns = (one for one in ast.walk(node) if isinstance(one, ast.Return))
                yield from ((name, one.value) for one in returns if one.value)


def _parts(node: ast.AST) -> Iterator[ast.AST]:
    """All that may be a flag in it. A dictionary or a call names its own parts."""
    yield node
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.keyword) and not isinstance(node, ast.Dict):
            yield from _parts(child)


def _appended_to(node: object) -> str | None:
    match node:
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=target, attr="append"), args=[_])):
            return ast.unparse(target)
    return None
