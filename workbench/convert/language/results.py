"""One detector serves two kinds of input: CUDA gets the change, and anybody's HIP a finding."""

from collections.abc import Iterator

from workbench.convert.rule import Change, Result, report
from workbench.convert.unit import Unit
from workbench.findings import Severity
from workbench.source.syntax import function_at
from workbench.source.tokens import Token
from workbench.targets import Language

BOTH: tuple[Language, ...] = ("cuda", "hip")

_TARGET_TESTS = ("__gfx", "__hip_no_image", "__has_builtin")


def change_or_report(
    unit: Unit, change: Change, at: Token, severity: Severity, advice: str
) -> Iterator[Result]:
    """The finding gives the change's reason, then `advice`."""
    if unit.language == "cuda":
        yield change
    elif not unit.is_likely_inactive(at):
        yield report(at, severity, f"{change.reason} {advice}")


def is_nvcc_source(unit: Unit) -> bool:
    """Whether nvcc compiles this unit, and not the host's compiler alone."""
    return unit.main.path.suffix in (".cu", ".cuh") or unit.has("__global__", "__device__")


def is_device_only(token: Token) -> bool:
    """Whether `token` lies in a function whose head shows that the host never runs it."""
    function = None if token.directive else function_at(token)
    words = {word.text for word in function.head.tokens} if function else set()
    return "__host__" not in words and not words.isdisjoint(("__global__", "__device__"))


def is_compiled(unit: Unit, token: Token) -> bool:
    """Whether `token` is code that the port compiles, as far as tokens tell."""
    is_code = not token.directive or token.in_macro_body
    return is_code and not unit.is_likely_inactive(token)


def is_for_some_targets(token: Token) -> bool:
    """Whether the program chooses by AMD target around `token`, and so knows their limits."""
    branch = token.branch
    while branch:
        words = (word.text.lower() for test in branch.chain for word in test.tokens)
        if any(word.startswith(_TARGET_TESTS) for word in words):
            return True
        branch = branch.branch
    return False
