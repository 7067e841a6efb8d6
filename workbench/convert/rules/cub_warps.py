from collections import defaultdict

from workbench.analysis.flow.threads import WARP_SIZE, WIDE_WAVE
from workbench.analysis.nodes import Node
from workbench.convert import facts
from workbench.convert.rule import Results, Unit, When, after, replace, report, rule, supply
from workbench.convert.warps.checks import ON_WIDE_WAVES
from workbench.source.memo import remembered
from workbench.source.syntax import split, template_end
from workbench.source.tokens import Span, Token, span

_LOGICAL = When(on=("logical-warps",))
_WIDTH_AFTER, _SIZE_MACROS = facts.table("cub_collectives"), facts.table("cub_sizes")
_TRANSPOSES = facts.table("cub_transposes")


@rule("cub-warps", "safe", triggers={"cub", *_SIZE_MACROS})
def cub_warps(unit: Unit) -> Results:
    """Keeps CUB's warp collectives, lane helpers and warp-striped layouts at 32 lanes.

    It works together with `logical-warps`, and does nothing when that is off. Block collectives
    stay on whole wavefronts, since their results do not depend on the size of a warp.

    ## Why
    hipCUB's default warp is the wavefront. On 64 lanes, `WarpReduce<int>` would sum two of the
    program's warps, and a warp-striped load would deal the items out differently.

    ## Example
    ```diff
    -using WarpReduce = cub::WarpReduce<int>;
    +using WarpReduce = hipcub::WarpReduce<int, 32>;
    ```
    """
    for token in unit.named(*_WIDTH_AFTER):
        if _in_cub(unit, token) and token.next.text == "<" and (end := template_end(token.next)):
            yield from _width(unit, token, _arguments(token.next, end))
    exchanges = ["BlockExchange"] * unit.has("WarpStripedToBlocked", "BlockedToWarpStriped")
    for token in unit.named(*facts.groups("cub_helpers"), *exchanges):
        if where := _in_cub(unit, token):
            reason = f"hipCUB's {token.text} works on a whole wavefront, and this on 32 lanes."
            yield supply(where, token.text, reason, "cuda_compat/cub_warps.h", _LOGICAL)
    for token in unit.uses(*_SIZE_MACROS):
        where = span(token, None if "PTX" in token.text else token.next.partner)
        yield replace(where, _SIZE_MACROS[token.text], reason="A warp has 32 lanes.", when=_LOGICAL)
    for token in unit.named(*_TRANSPOSES):
        # It is an argument of `BlockLoad<T, threads, ...>`.
        nodes = _instances(unit)[token]
        is_whole = all("instance" not in n.flags and _size(n, 1) % WIDE_WAVE == 0 for n in nodes)
        if _in_cub(unit, token) and not (nodes and is_whole):
            reason = "hipCUB's version needs whole wavefronts. This one gives the same arrangement."
            yield replace(token, _TRANSPOSES[token.text], reason=reason)


def _in_cub(unit: Unit, name: Token) -> Span | None:
    """`name` with its qualifier, if it means CUB's."""
    if name.previous.text == "::":
        return span(name.previous.previous, name) if name.qualifier == "cub" else None
    if name.is_member or not any(token.previous.text == "namespace" for token in unit.named("cub")):
        return None
    is_alias = name.text in _WIDTH_AFTER and name.next.text == "<"  # `typedef WarpScan<T> WarpScan`
    return span(name) if is_alias or not unit.is_users(name) else None


def _arguments(opening: Token, end: Token) -> list[Span]:
    """Like `split`, but a `>>` that also closes the last argument's own list gives it its part."""
    token = opening.next
    while token.text and token is not end:
        if token.text == "<" and template_end(token) is end:
            *leading, last = split(opening, token)
            signs = "".join(found.text for found in span(token, end.previous).tokens)
            unclosed = signs.count("<") - signs.count(">")
            return [*leading, Span(end.file, last.start, end.start + unclosed)]
        token = token.next
    return split(opening, end)


def _width(unit: Unit, name: Token, arguments: list[Span]) -> Results:
    leading = _WIDTH_AFTER[name.text]
    if 0 < len(arguments) <= len(leading):
        added = "".join(f", {text}" for text in (*leading[len(arguments) :], WARP_SIZE))
        reason = "hipCUB's default warp is a whole wavefront, which may have 64 lanes."
        yield replace(after(arguments[-1]), added, reason=reason, when=_LOGICAL)
    for width in (_size(node, len(leading)) for node in _instances(unit)[name]):
        if width & (width - 1):
            message = (
                f"hipCUB packs warps of {width} lanes one after another, so on {{targets}} the "
                "second warp of a wavefront gets wrong results; use a power of two, and give the "
                "spare lanes a neutral value"
            )
            yield report(name, "error", message, when=ON_WIDE_WAVES)


@remembered
def _instances(unit: Unit) -> dict[Token, list[Node]]:
    """The aliases and objects of CUB's collectives, under each token that spells them."""
    found = defaultdict(list)
    for node in unit.passes.of_type(*_WIDTH_AFTER, "BlockLoad", "BlockStore"):
        for token in node.spelled.tokens if node.spelled else ():
            found[token].append(node)
    return found


def _size(node: Node, index: int) -> int:
    return next((one for one in node.type.arguments[index:] if isinstance(one, int)), 1)
