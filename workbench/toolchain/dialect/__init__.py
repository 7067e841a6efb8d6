"""Make clang accept the CUDA that nvcc accepts, with no change to the user's files.

Three means, from the cheapest: flags and a header that every CUDA pass includes (here), respelling
that needs only the text (`text`), and repairs that a compiler error calls for (`repairs`). The
compiler reads changed text through an `overlay`, under the file's own name and with its own lines.
"""

from itertools import product
from pathlib import Path

PRELUDE = Path(__file__).with_name("nvcc_prelude.h")
FIRST_HEADERS = Path(__file__).with_name("first")
"""They go before CUDA's headers of the same names, and adjust them."""

HARMLESS = (
    "address-of-temporary",
    "elaborated-enum-class",
    "extraneous-template-head",
    "gnu-array-member-paren-init",
    "invalid-constexpr",
    "missing-template-arg-list-after-template-kw",
    "parentheses",
)
"""Clang's warnings that are errors by default, of code that it reads just as nvcc does."""
TOLERATED = (
    *HARMLESS,
    "c++11-narrowing",
    "invalid-gnu-asm-cast",
    "non-pod-varargs",
    "register",
    "reserved-user-defined-literal",
    "return-mismatch",
    "return-type",
)
"""All that are errors by default, where nvcc at most warns."""


def dialect_flags() -> list[str]:
    return [
        *("-isystem", str(FIRST_HEADERS)),
        "-include",
        str(PRELUDE),
        "-fgnu-keywords",
        # With nvcc, a function that forgets its return value still returns.
        "-fno-strict-return",
        *(f"-Wno-error={name}" for name in TOLERATED),
        # Clang makes the unsigned scoped minimum and maximum signed. The unscoped ones are right.
        *(
            f"-D__nvvm_atom_{scope}_{name}_gen_{kind}=__nvvm_atom_{name}_gen_{kind}"
            for scope, name, kind in product(("cta", "sys"), ("min", "max"), ("ui", "ull"))
        ),
    ]
