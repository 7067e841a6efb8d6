"""PyTorch's large headers, less what few extensions use: its C++ front end and most operators.

They only leave declarations out. A source that needs one fails to compile, and gets the whole.
"""

import re
from pathlib import Path

_FRONT_END = ("nn", "optim", "data", "serialize", "jit", "fft", "special", "nested", "sparse")
_USES_FRONT_END = re.compile(rf"\b(?:{'|'.join(_FRONT_END)})::|\btorch::(?:save|load|pickle)")
_CALL_OPERATORS = (
    "ATen/ExpandUtils.h",
    "ATen/Functions.h",
    "ATen/TensorIndexing.h",
    "torch/csrc/autograd/generated/variable_factories.h",
)
"""These count on the header that has all operators."""
_OPERATOR = re.compile(r"(?m)^#include <ATen/ops/(\w+)\.h>\n")
_NAME = re.compile(r"(?<![.\w])(?<!->)([a-z_]\w*?)(?:_symint)?(?:_outf?|_)?(?:_symint)?\b")
_UNDECLARED = re.compile(
    r"(?:no (?:member|type|template) named|undeclared identifier|unknown type name"
    r"|incomplete type|undefined template)"
    r" '(?!cu[A-Z]|cuda[A-Z]|CU|hip|__|(?!TORCH|C10|AT_)[A-Z_\d]+')"
)


def abridged_headers(include: Path) -> dict[str, str]:
    """The text of each that takes the place of one in the folder `include`."""
    callers = "".join((include / name).read_text() for name in _CALL_OPERATORS)
    called = {*_NAME.findall(_OPERATOR.sub("", callers)), "from_blob", "tensor"}
    whole = (include / "ATen/Functions.h").read_text()
    return {
        "ATen/Functions.h": _OPERATOR.sub(lambda line: line[0] * (line[1] in called), whole),
        "ATen/NativeFunctions.h": "",
        **{f"torch/{name}.h": "" for name in _FRONT_END},
    }


def uses_front_end(text: str) -> bool:
    return bool(_USES_FRONT_END.search(text))


def operator_headers(text: str, include: Path) -> list[str]:
    """Those of all operators that `text` may name."""
    known = _OPERATOR.findall((include / "ATen/Functions.h").read_text())
    return [f"ATen/ops/{name}.h" for name in sorted(set(_NAME.findall(text)).intersection(known))]


def may_need_whole(log: str) -> bool:
    """Whether these errors tell of a missing name that may be PyTorch's or C++'s."""
    return bool(_UNDECLARED.search(log))
