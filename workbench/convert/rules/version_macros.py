from workbench.convert import facts
from workbench.convert.rule import BOTH, Results, Unit, mend, replace, report, rule
from workbench.source.tokens import Directive, Token
from workbench.targets import DEFAULT_REFERENCE_ARCH, get_target

_HEADER = "cuda_compat/versions.h"
_ARCH, _COMPAT_ARCH = "__CUDA_ARCH__", "CUDA_COMPAT_ARCH"
_MACROS = facts.table("macros")


@rule("version-macros", "safe", reads=BOTH, triggers=_MACROS)
def version_macros(unit: Unit) -> Results:
    """Keeps tests of `__CUDA_ARCH__`, `__CUDACC__` and toolkit versions on the same branch.

    ## Why
    HIP defines none of these macros, so a port silently takes every `#else` branch: host code runs
    on the device, kernel bodies vanish, and types change. A test for presence becomes HIP's own
    macro. A value comes from `cuda_compat/versions.h`: the reference architecture (`sm_80` unless
    set) and CUDA 12.9. Conditions that already test one of HIP's macros stay as they are.

    In HIP that was ported by other means, each such test is a finding.

    ## Example
    ```diff
    -#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 600
    -#if CUDART_VERSION >= 11000
    +#if defined(__HIP_DEVICE_COMPILE__) && CUDA_COMPAT_ARCH >= 600
    +#if CUDA_COMPAT_VERSION >= 11000
    ```
    """
    reported: set[Directive | Token] = set()
    for token in unit.named(*_MACROS):
        own = token.directive
        knows_hip = token.is_under("^__HIP") or (own and own.tests("^__HIP"))
        if knows_hip or _is_users(unit, token):
            continue
        name = _counterpart(unit, token)
        needs = [_HEADER] if name.startswith("CUDA_COMPAT") else []
        is_test = own and own.chain
        outcome = "a test of it takes the other branch" if is_test else "its uses do not compile"
        reason = f"HIP does not define {token.text}, so {outcome}."
        change = replace(token, name, reason=reason, needs=needs, priority=1)
        if unit.is_cuda or (own or token) not in reported:
            reported.add(own or token)
            advice = f"Test {_MACROS[token.text][0]} for presence, and do without the value."
            yield mend(unit, change, token, advice, severity="warning" if own else "error")
        if token.text == _ARCH and unit.is_cuda:
            yield from _left_out(unit, token)


def _arch_number(unit: Unit) -> int:
    major, minor = get_target(unit.settings.reference_arch).version
    return major * 100 + minor * 10


def _counterpart(unit: Unit, token: Token) -> str:
    presence, value = _MACROS[token.text]
    if token.text == _ARCH and _ARCH in unit.macros:
        return _COMPAT_ARCH  # The program gives it a value on the host.
    if not value or _tests_presence(token):
        return str(presence)
    if token.text == _ARCH and unit.settings.reference_arch != DEFAULT_REFERENCE_ARCH:
        return f"{_COMPAT_ARCH}_OF({_arch_number(unit)})"
    return str(value.format(token.text))


def _tests_presence(token: Token) -> bool:
    before = token.previous.previous if token.previous.text == "(" else token.previous
    return bool(token.directive) and before.text.endswith(("defined", "ifdef", "ifndef"))


def _is_users(unit: Unit, token: Token) -> bool:
    """Programs define `__CUDACC__` for their editors, and `CUDA_VERSION` for their own headers."""
    if not token.text.startswith("__"):
        return token.text in unit.macros
    own = token.directive
    return token.text != _ARCH and bool(own and (own.macro is token or own.name == "undef"))


def _left_out(unit: Unit, token: Token) -> Results:
    """Code that only newer GPUs get, with nothing in its place."""
    test, sign, bound = token.directive, token.next.text, token.next.next.text
    if not test or len(test.chain) != 2 or sign not in (">=", ">", "==") or not bound.isdecimal():
        return
    if int(bound) > _arch_number(unit) and not any(one.text in ("||", "!") for one in test.tokens):
        message = (
            f"the port takes the branches of {unit.settings.reference_arch}, so this code is left "
            f"out on every target; if the program needs it, convert with --reference-arch "
            f"sm_{int(bound) // 10}, or remove the test"
        )
        yield report(token, "warning", message)
