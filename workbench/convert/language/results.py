"""One detector serves two kinds of input: CUDA gets the change, and anybody's HIP a finding."""

from collections.abc import Iterator

from workbench.convert.rule import Change, Result, replacement, report
from workbench.convert.unit import Unit
from workbench.findings import Severity
from workbench.source.syntax import function_at
from workbench.source.tokens import Token, Where
from workbench.targets import Language

BOTH: tuple[Language, ...] = ("cuda", "hip")

_TARGET_TESTS = ("__gfx", "__hip_no_image", "__has_builtin")
_HOST_DEVICE = "cuda_compat/host_device.h"


def change_or_report(
    unit: Unit, change: Change, at: Where, severity: Severity, advice: str
) -> Iterator[Result]:
    """The finding gives the change's reason, then `advice`."""
    if unit.language == "cuda":
        yield change
    elif not unit.is_inactive(at.file.token_at(at.start) or at.file.end):
        yield report(at, severity, f"{change.reason} {advice}")


def mends(unit: Unit, *, shared: bool) -> Iterator[Result]:
    """The changes by which the parse took what only nvcc takes: of `__shared__` objects, or not."""
    advice = "`workbench convert` makes this change when it is given the CUDA original."
    for mend in (mend for program in unit.passes.programs for mend in program.mends):
        if (mend.kind == "shared_constructor") != shared or mend.kind == "asm_percent":
            continue
        for file in dict.fromkeys(where.file for where, _ in mend.patches):
            patches = [(where, text) for where, text in mend.patches if where.file is file]
            needs: tuple[str, ...] = ()
            if mend.kind == "device_pass_qualifier" and file.suffix != ".cu":
                # Plain C++ may read this file too.
                patches = [
                    (where, text.replace("__host__ __device__", "CUDA_COMPAT_HOST_DEVICE"))
                    for where, text in patches
                ]
                needs = (_HOST_DEVICE,)
            change = Change(tuple(replacement(*patch) for patch in patches), mend.reason, needs)
            yield from change_or_report(unit, change, mend.place, "error", advice)


def is_nvcc_source(unit: Unit) -> bool:
    """Whether nvcc compiles this unit, and not the host's compiler alone."""
    return unit.main.path.suffix in (".cu", ".cuh") or unit.has("__global__", "__device__")


def is_device_only(unit: Unit, token: Token) -> bool:
    """Whether the host never runs `token`. Where it is not compiled, its function's head tells."""
    if nodes := unit.passes.at(token):
        return not any(node.may_run_on_host for node in nodes)
    function = None if token.directive else function_at(token)
    return bool(function and function.on_device and "__host__" not in function.head.text)


def is_compiled(unit: Unit, token: Token) -> bool:
    """Whether `token` is code that the port compiles, or may in a macro."""
    return (not token.directive or token.in_macro_body) and not unit.is_inactive(token)


def is_for_some_targets(token: Token) -> bool:
    """Whether the program chooses by AMD target around `token`, and so knows their limits."""
    return any(word.lower().startswith(_TARGET_TESTS) for word in token.tested_names)
