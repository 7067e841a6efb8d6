from collections.abc import Iterator

from workbench.analysis.nodes import CALLS, CASTS, Node
from workbench.convert import facts
from workbench.convert.rule import Results, Unit, report, rule
from workbench.targets import DEFAULT_ARCH, get_target

_ATTRIBUTES = facts.expand("{cudaDevAttr,hipDeviceAttribute}ComputeCapabilityMajor")
_ATTRIBUTES += ["CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR"]
_QUERIES = ("cuDeviceComputeCapability", "hipDeviceComputeCapability")
_ORDERINGS = ("<", "<=", ">", ">=")
_ARITHMETIC = ("+", "-", "*", "|", "<<")
_LOWEST_ON_AMD = 9
_NO_DEVICE = 9999
_DEEPEST = 4


@rule("compute-capability", "report", triggers={"major", *_ATTRIBUTES, *_QUERIES})
def compute_capability(unit: Unit) -> Results:
    """Finds decisions that take a device's `major` and `minor` for NVIDIA's generation.

    ## Why
    On AMD's GPUs they are digits of the target's name: gfx942 reports 9.4, and gfx1100 11.0. A
    table of NVIDIA's generations lacks them or mistakes them, and a test for Hopper passes.
    Printing is harmless, and so is a test for an old minimum such as `major >= 6`; neither is
    reported.

    ## Example
    ```cpp
    if (!known_generation(prop.major * 10 + prop.minor)) return;
    ```
    gets a warning.
    """
    major, minor = get_target(DEFAULT_ARCH).version
    uses = filter(None, (use.token for use in _deciding(list(_reads(unit)), 0)))
    for use in {(use.file, use.line): use for use in uses}.values():
        message = (
            f"on {{targets}} the major and minor version are AMD's own ({DEFAULT_ARCH} reports "
            f"{major}.{minor}), so this takes the device for an NVIDIA generation that it is not; "
            "test gcnArchName, or the property that the code needs"
        )
        yield report(use, "warning", message)


def _reads(unit: Unit) -> Iterator[Node]:
    for node in unit.passes.named("major"):
        if node.kind == "MemberExpr" and node.target and "DeviceProp" in node.target.scope:
            yield node
    for call in unit.passes.of("CallExpr") if unit.has(*_ATTRIBUTES, *_QUERIES) else ():
        if call.name in _QUERIES or any(one.bare.name in _ATTRIBUTES for one in call.arguments[1:]):
            address = call.arguments[0].bare
            yield from _later_uses(address.children[0]) if address.name == "&" else ()


def _later_uses(written: Node) -> list[Node]:
    """Of the variable that `written` declares or names, in its function."""
    nodes = list(written.function.walk()) if written.function and written.target else [written]
    return [node for node in nodes[nodes.index(written) + 1 :] if node.target is written.target]


def _deciding(reads: list[Node], depth: int) -> Iterator[Node]:
    """Those of `reads`, or of the variables made from them, on which a wrong decision rests."""
    for read in reads:
        value = read.wrapped
        while (user := value.parent) and (user.kind in CASTS or user.name in _ARITHMETIC):
            value = user.wrapped
        if not user or user.kind == "ReturnStmt" or user.name == "&" or _is_printed(value):
            continue
        bound = user.children[-1]
        if user.name in _ORDERINGS:
            lowest = _lowest_major(bound, user.name, not depth and value is read.wrapped)
            if lowest >= _LOWEST_ON_AMD:
                yield read
        elif user.name in ("==", "!="):
            if 0 < (bound.value or 0) != _NO_DEVICE and not _is_part_of_ordering(user):
                yield read
        elif user.name == "=" or user.kind == "VarDecl":
            variable = user if user.kind == "VarDecl" else user.children[0]
            if value is bound and depth < _DEEPEST:
                yield from _deciding(_later_uses(variable), depth + 1)
        else:
            yield read


def _lowest_major(bound: Node, sign: str, is_alone: bool) -> int:
    """The lowest that passes a test of `major` alone, or of a number such as 70, 700 or 0x70."""
    number = bound.value or 0
    if is_alone or number < 10:
        return number + (sign in (">", "<="))
    if bound.token and bound.token.text.lower().startswith("0x"):
        return number >> 4
    return number // 10 if number < 200 else number // 100


def _is_part_of_ordering(test: Node) -> bool:
    """As in `major > 6 || (major == 6 && minor >= 1)`."""
    choices = (node for node in test.ancestors() if node.name == "||")
    return any(part.name in _ORDERINGS for node in choices for part in node.walk())


def _is_printed(value: Node) -> bool:
    calls = [node for node in value.ancestors() if node.kind in CALLS]
    has_format = any(one.bare.kind == "StringLiteral" for call in calls for one in call.arguments)
    return has_format or any(call.name in ("to_string", "operator<<") for call in calls)
