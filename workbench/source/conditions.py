"""Decide `#if` conditions from tokens, where that needs no knowledge of the system's headers."""

import operator
import re
from collections.abc import Callable, Mapping

from workbench.libraries.headers import defined_guards
from workbench.source.tokens import Directive, SourceFile, Span, Token, span
from workbench.targets import Language

Value = int | None
"""None stands for "unknown"."""

_ALWAYS_DEFINED = frozenset(
    {"__cplusplus", "__linux__", "__linux", "__unix__", "__GNUC__", "__x86_64__", "__LP64__"}
)
_COMPILER_MACROS = {
    "cuda": ("__CUDACC__",),
    "hip": ("__HIPCC__", "__HIP__", "__HIP_PLATFORM_AMD__"),
}
_FOREIGN_MACROS = {
    "cuda": (*_COMPILER_MACROS["hip"], "__HIP_DEVICE_COMPILE__", "__HIP_PLATFORM_HCC__"),
    "hip": (
        "__CUDACC__",
        "__CUDA_ARCH__",
        "__NVCC__",
        "__CUDA__",
        "CUDART_VERSION",
        "CUDA_VERSION",
    ),
}
_NEVER_DEFINED = re.compile(
    r"_*(?:WIN32|WIN64|WINDOWS|APPLE|MACOSX|MACH|QNX|QNXNTO|ANDROID|CYGWIN|MINGW\d*|MSC_VER|FreeBSD"
    r"|aarch64|arm|powerpc\d*|CUDACC_RTC|HIPCC_RTC|INTELLISENSE)_*"
    r"|__HIP_PLATFORM_(?:NVIDIA|NVCC)__"
    # A project's own switches, which only its own files and flags define.
    r"|(?:USE|WITH|ENABLE|DISABLE)_\w+|DEBUG|CUDA_(?:DRIVER_API|DEBUG|ENABLED)"
)
_MAY_BE_BUILT_IN = ("_", "HIP_", "THRUST_", "CUB_", "CUBLAS_VER", "CUDNN_MAJOR", "NCCL_")
_OPERATORS: list[dict[str, Callable[[int, int], int]]] = [
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul},
]


class Conditions:
    """`guesses` has the value of some of the toolkit's macros, or None for those not defined.

    With it, any other macro that neither the user nor the compiler defines counts as undefined.
    """

    def __init__(
        self,
        language: Language,
        defines: tuple[str, ...],
        macros: Mapping[str, list[Directive]],
        guesses: Mapping[str, Value] | None = None,
        has_header: Callable[[str], Value] = lambda header: None,
    ) -> None:
        pairs = (define.partition("=") for define in defines)
        self._given = {name: _number(value) if sign else 1 for name, sign, value in pairs}
        self._defined = _ALWAYS_DEFINED | set(_COMPILER_MACROS[language])
        if language == "cuda":
            self._defined |= {guard for guard, is_on in defined_guards(()).items() if is_on}
        self._foreign = _FOREIGN_MACROS[language]
        self._macros, self._guesses = macros, guesses or {}
        self._given |= {name: value for name, value in self._guesses.items() if value is not None}
        self.has_header = has_header
        self._taken: dict[Directive, bool | None] = {}

    def is_active(self, branch: Directive | None) -> bool | None:
        """Whether the code under `branch` is compiled; None if tokens cannot tell."""
        if branch is None:
            return True
        if branch not in self._taken:
            self._decide(branch.chain)
        return self._taken[branch]

    def _decide(self, chain: list[Directive]) -> None:
        self._taken |= dict.fromkeys(chain)  # A condition may depend on a macro under itself.
        is_open: Value = self.is_active(chain[0].branch)
        for branch in chain:
            test = self._test(branch) if is_open != 0 and branch.name != "endif" else 0
            taken, is_open = _all([is_open, test]), _all([is_open, _not(test)])
            self._taken[branch] = None if taken is None else bool(taken)

    def _test(self, directive: Directive) -> Value:
        if directive.name == "else":
            return 1
        if directive.name.endswith("def") and directive.tokens:
            defined = self.is_defined(directive.tokens[0])
            return _not(defined) if directive.name.endswith("ndef") else defined
        try:
            return _Expression(directive.tokens, self).whole()
        except (ValueError, RecursionError):
            return None

    def is_defined(self, name: Token) -> Value:
        definitions = self._definitions(name)
        if name.text in self._given or name.text in self._defined:
            return 1
        if definitions:
            return 1 if self._sure_definition(name, definitions) else None
        if name.text in self._foreign or _NEVER_DEFINED.fullmatch(name.text):
            return 0
        is_guessed = name.text in self._guesses or not name.text.startswith(_MAY_BE_BUILT_IN)
        return 0 if self._guesses and is_guessed else None

    def value(self, name: Token) -> Value:
        definitions = self._definitions(name)
        if len(definitions) == 1 and self._sure_definition(name, definitions):
            body = definitions[0].body
            return _number(body[0].text) if len(body) == 1 else None
        if not definitions and name.text in self._given:
            return self._given[name.text]
        return 0 if self.is_defined(name) == 0 else None

    def _definitions(self, name: Token) -> list[Directive]:
        """Those that may be in force at `name`."""
        return [
            found
            for found in self._macros.get(name.text, ())
            if (found.hash.file is not name.file or found.hash.start < name.start)
            and self.is_active(found.branch) is not False
        ]

    def _sure_definition(self, name: Token, definitions: list[Directive]) -> bool:
        return not undefinitions(name.file, name.text) and any(
            (self._guesses or found.hash.file is name.file) and self.is_active(found.branch)
            for found in definitions
        )


def probed_header(keyword: Token) -> Span | None:
    """The `<name>` or `"name"` of `__has_include(...)`."""
    closing = keyword.next.partner if keyword.text == "__has_include" else None
    first = keyword.next.next
    return span(first, closing.previous) if closing and first.text[0] in '<"' else None


def undefinitions(file: SourceFile, name: str) -> list[Token]:
    """Where `#undef` names `name`."""
    if "undefinitions" not in file.derived:
        found: dict[str, list[Token]] = file.derived.setdefault("undefinitions", {})
        for keyword in file.named("undef"):
            if keyword.directive and keyword.previous is keyword.directive.hash:
                found.setdefault(keyword.next.text, []).append(keyword.next)
    return list(file.derived["undefinitions"].get(name, ()))


class _Expression:
    def __init__(self, tokens: list[Token], conditions: Conditions) -> None:
        self._rest, self._conditions = tokens[::-1], conditions

    def whole(self) -> Value:
        value = self._either()
        if self._rest:
            raise ValueError
        return value

    def _accept(self, text: str) -> bool:
        return bool(self._rest and self._rest[-1].text == text and self._rest.pop())

    def _either(self) -> Value:
        values = [self._both()]
        while self._accept("||"):
            values.append(self._both())
        return values[0] if len(values) == 1 else _not(_all([_not(value) for value in values]))

    def _both(self) -> Value:
        values = [self._binary(0)]
        while self._accept("&&"):
            values.append(self._binary(0))
        return values[0] if len(values) == 1 else _all(values)

    def _binary(self, level: int) -> Value:
        if level == len(_OPERATORS):
            return self._operand()
        left = self._binary(level + 1)
        while self._rest and self._rest[-1].text in _OPERATORS[level]:
            apply, right = _OPERATORS[level][self._rest.pop().text], self._binary(level + 1)
            left = None if left is None or right is None else int(apply(left, right))
        return left

    def _operand(self) -> Value:
        if self._accept("!"):
            return _not(self._operand())
        if self._rest and (header := probed_header(self._rest[-1])):
            while self._rest and self._rest[-1].start < header.end:
                self._rest.pop()
            self._accept(")")
            return self._conditions.has_header(header.text[1:-1])
        is_test = self._accept("defined")
        bracketed = self._accept("(")
        if bracketed and not is_test:
            value = self._either()
        elif not self._rest or self._rest[-1].kind not in ("name", "number"):
            raise ValueError
        elif is_test:
            value = self._conditions.is_defined(self._rest.pop())
        else:
            token = self._rest.pop()
            is_literal = token.kind == "number" or token.text in ("true", "false")
            value = _number(token.text) if is_literal else self._conditions.value(token)
        if bracketed and not self._accept(")"):
            raise ValueError
        return value


def _number(text: str) -> Value:
    try:
        return int({"true": "1", "false": "0"}.get(text, text).rstrip("uUlL"), 0)
    except ValueError:
        return None


def _not(value: Value) -> Value:
    return None if value is None else int(not value)


def _all(values: list[Value]) -> Value:
    return 0 if 0 in values else None if None in values else 1
