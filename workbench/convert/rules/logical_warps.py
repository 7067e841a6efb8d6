import re

from workbench.analysis.flow import library
from workbench.analysis.nodes import Node
from workbench.convert import facts
from workbench.convert.identifiers import may_declare
from workbench.convert.rule import Change, Report, Results, replace, report, rule, supply, wrap
from workbench.convert.unit import Unit
from workbench.convert.warps import pytorch
from workbench.convert.warps.checks import ON_WIDE_WAVES, SIZE_ATTRIBUTES
from workbench.findings import Severity
from workbench.source.syntax import call_at, operand_start
from workbench.source.tokens import Directive, Span, Token, span

_WARP_SIZE_HEADER = "cuda_compat/warp_size.h"
_HEADERS = facts.groups("logical_warps")
_AMD_MACRO = re.compile(r"__HIP|HIP_PLATFORM|ROCM|USE_HIP$|__AMD|__gfx|__GFX")
_WRITES = re.compile(r"\+\+|--|([-+*/%&|^]|<<|>>)?=")
_REPORTED = "The device may report 64 lanes, but the kernels see warps of 32."


@rule("logical-warps", "safe", triggers={*_HEADERS, "warpSize", *SIZE_ATTRIBUTES, *pytorch.NAMES})
def logical_warps(unit: Unit) -> Results:
    """Keeps 32-lane warps on GPUs whose wavefronts have 64 lanes.

    Shuffles, votes, ballots, matches, reductions, `__activemask` and `__syncwarp` become functions
    of a small support header that treat a wavefront as two warps. `warpSize` and the warp size
    that the device reports become 32. A member of your own that is named `warpSize` keeps its
    value, also where one template or macro reads both yours and the device's.

    In a PyTorch extension, `C10_WARP_SIZE`, `at::cuda::warp_size()`, `WARP_SHFL_DOWN` and its kin,
    and the reductions of `block_reduce.cuh` get 32 lanes too.

    ## Why
    CUDA code assumes 32 lanes in masks, in `>> 5`, in buffer sizes and in host code. On gfx9
    (MI50 to MI350) a wavefront has 64, so renamed code fails to compile or quietly sums half of
    its values. This rule keeps every such constant true, and costs nothing on 32-lane targets.

    With the rule off the calls stay as they are, and `wave-size` says what goes wrong. The two
    warps of a wavefront move in lockstep: `lockstep` reports code that cannot bear that.

    ## Example
    ```diff
    -value += __shfl_down_sync(0xffffffff, value, offset);
    -if (threadIdx.x % warpSize == 0) atomicAdd(out, value);
    +value += cuda_compat::shfl_down_sync(0xffffffff, value, offset);
    +if (threadIdx.x % cuda_compat::warp_size == 0) atomicAdd(out, value);
    ```
    """
    sizes = [token for token in unit.named("warpSize") if not token.is_member]
    uses = unit.code_uses(*library.WARP_FUNCTIONS)
    uses += (token for token in sizes if _owners(unit, token) == {"built-in"})
    converted = [token for token in uses if not _is_for_amd(token)]
    native = [token for token in uses if _is_for_amd(token) and _spans_wave(token)]
    for token in converted:
        yield from _on_device(token)
    if native and converted:
        message = (
            "this branch was written for AMD and stays as it is, so it sees 64 lanes on {targets} "
            "while the code around it sees 32; check that the two agree, or disable logical-warps"
        )
        yield report(native[0], "warning", message, when=ON_WIDE_WAVES)
    yield from _own_overloads(unit)
    yield from pytorch.pytorch_warps(unit, _is_for_amd)
    for token in unit.named("warpSize"):
        if not _is_for_amd(token):
            yield from _member(unit, token) if token.is_member else _indirect(unit, token)


def _is_for_amd(token: Token) -> bool:
    """Whether it lies in a conditional branch that the program keeps for AMD's GPUs."""
    for branch in token.branches:
        earlier = branch.chain[: branch.chain.index(branch)]
        if _tests_amd(branch) is True or any(_tests_amd(test) is False for test in earlier):
            return True
    return False


def _tests_amd(test: Directive) -> bool | None:
    """True if only AMD's compiler takes this branch, False if it never does, or else None."""
    names = [token for token in test.tokens if token.kind == "name" and token.text != "defined"]
    amd = [name for name in names if _AMD_MACRO.search(name.text) and "NVIDIA" not in name.text]
    if not amd or (len(amd) < len(names) and any(token.text == "||" for token in test.tokens)):
        return None
    lead = amd[0].previous
    while lead.text in ("(", "defined"):
        lead = lead.previous
    return lead.text != "!" and not test.name.endswith("ndef")


def _spans_wave(token: Token) -> bool:
    """Whether HIP's function or variable of this name, as it is used here, sees 64 lanes."""
    call = call_at(token)
    if call and token.text in library.SHUFFLES | library.MASKLESS_SHUFFLES:
        width = call.arguments[3 if token.text in library.SHUFFLES else 2 :]
        return not width or width[0].text == "warpSize"
    return token.text != "__syncwarp"


def _on_device(token: Token) -> Results:
    if token.text == "warpSize":
        reason = "HIP's warpSize is 64 on some targets, and is no constant."
        yield supply(token, "warp_size", reason, _WARP_SIZE_HEADER)
    elif (token.text, token.next.text, token.next.next.text) != ("__syncwarp", "(", ")"):
        reason = f"HIP's {token.text} spans a whole wavefront. This one sees a warp of 32 lanes."
        yield supply(token, token.text.removeprefix("__"), reason, _HEADERS[token.text])


def _own_overloads(unit: Unit) -> Results:
    """A program may overload the shuffles for its own types. HIP's templates would outbid those."""
    for token in unit.named(*(library.SHUFFLES - unit.macros.keys())):
        call = call_at(token) if unit.is_users(token) and token.previous.text != "::" else None
        if not call or not call.arguments or token.is_member or may_declare(token):
            continue
        if token.in_macro_body:  # The type may differ from use to use, and ours takes any.
            yield from _on_device(token)
        else:
            reason = "With a mask of another type, HIP's template would win over your overload."
            yield wrap(call.arguments[0], "static_cast<unsigned>", reason)


def _owners(unit: Unit, token: Token) -> set[str]:
    """Whose `warpSize` it is, in each instance of its template and each use of its macro."""
    found = set(map(_owner, unit.passes.at(token)))
    if found or not token.is_code:
        return found
    usual = "device" if token.is_member else "built-in"
    return {"user" if token.qualifier or unit.is_users(token) else usual}


def _owner(node: Node) -> str:
    if node.kind == "BuiltinVariable":
        return "built-in"
    return "device" if node.target and node.target.scope == "cudaDeviceProp" else "user"


def _clamped(read: Span) -> Change:
    return wrap(read, "cuda_compat::logical_warp_size", _REPORTED, _WARP_SIZE_HEADER)


def _unconverted(token: Token, severity: Severity = "error") -> Report:
    message = "this is 64 on {targets}, but the converted kernels have warps of 32; use 32"
    return report(token, severity, message, when=ON_WIDE_WAVES)


def _member(unit: Unit, member: Token) -> Results:
    """Wraps a read of `properties.warpSize`. Where the object's type varies, C++ decides."""
    first, owners = operand_start(member), _owners(unit, member)
    before = first.previous
    is_address = before.text == "&" and before.previous.text in ("(", ",", "=", "return")
    is_written = is_address or before.text in ("++", "--") or _WRITES.fullmatch(member.next.text)
    if first is member or member.next.text == "(" or before.previous.text == "decltype":
        return
    is_plain = any("instance" not in node.flags for node in unit.passes.at(member))
    may_vary = member.in_macro_body or not is_plain
    may_be_users = unit.declares("warpSize") or member.file is not unit.main
    may_be_devices = unit.has("cudaDeviceProp") or member.file is not unit.main
    if is_written or member.file.suffix == ".c":
        if "device" in owners and member.next.text != "=":
            yield _unconverted(member, "warning")
    elif may_vary and may_be_users and (may_be_devices or "device" in owners):
        star, read = "*" * (member.previous.text == "->"), span(first, member)
        parts = f"cuda_compat::warp_size_of<decltype({star}", span(first, member.previous.previous)
        yield replace(read, *parts, ")>(", read, ")", reason=_REPORTED, needs=[_WARP_SIZE_HEADER])
    elif "user" not in owners:
        yield _clamped(span(first, member))


def _indirect(unit: Unit, token: Token) -> Results:
    """A `warpSize` that a macro or a base class makes a member, or that has several meanings."""
    owners = _owners(unit, token)
    if token.qualifier == "cudaDeviceProp" and token.previous.previous.previous.text == "&":
        yield _unconverted(token, "warning")
        return
    if owners == {"built-in", "user"}:
        yield _clamped(span(token))
        message = "this is also your own warpSize, which the port limits to 32 here; rename yours"
        yield report(token, "warning", message)
    for node in (one for one in unit.passes.at(token) if _owner(one) == "device"):
        outer, where = node.wrapped.parent, node.span
        is_whole = outer and outer.span != where and node.kind == "MemberExpr"
        # A macro's uses have a place each, but a template's instances share theirs.
        is_shared = "built-in" in owners or ("user" in owners and "instance" in node.flags)
        yield _clamped(where) if where and is_whole and not is_shared else _unconverted(token)
