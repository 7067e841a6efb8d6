import re
from collections import Counter

from workbench.convert import facts
from workbench.convert.language.expansion import Expansions, Pieces, expand_uses, spelling
from workbench.convert.language.vectors import LAYOUT_HEADER, REALIGNED
from workbench.convert.names import cuda_names, hip_name, read_table
from workbench.convert.rule import BOTH, Change, Results, When, replace, report, require, rule
from workbench.convert.unit import Unit
from workbench.convert.warps.checks import ON_WIDE_WAVES, SIZE_ATTRIBUTES
from workbench.source.tokens import Span, Token

_PREFIX = re.compile(r"cuda|CUDA_|nvrtc|NVRTC_|cu(?=blas|rand|fft|sparse|solver|[A-Z]|$)|CU_?")
_MAY_START_A_NAME = re.compile(r"cu|CU|nv|NV|__|make_cu")
_WARP_HEADERS = facts.groups("logical_warps")
_REASON = "This is pasted into a name of CUDA's."


@rule("token-pasting", "safe", reads=BOTH)
def token_pasting(unit: Unit) -> Results:
    """Converts names of CUDA's that macros build with `##`.

    ## Why
    In `cuda##name` no whole name appears, so renaming misses it. The rule expands each use of such
    a macro and looks up the name that results. It changes the prefix, and those arguments whose
    HIP spelling differs by more. Where a piece also serves another purpose, it stays, and a
    `#define` before the use maps the whole name.

    A pasted name with no counterpart is an error finding. One whose arguments may need a cast is a
    warning.

    ## Example
    ```diff
    -#define GPU(name) cuda##name
    -GPU(DeviceGetAttribute)(&limit, GPU(DevAttrMaxThreadsPerBlock), 0);
    +#define GPU(name) hip##name
    +GPU(DeviceGetAttribute)(&limit, GPU(DeviceAttributeMaxThreadsPerBlock), 0);
    ```
    """
    if not any("##" in file.text for file in unit.files):
        return
    expansions = expand_uses(unit)
    wanted: dict[Pieces, str] = {}
    for pieces, use in expansions.pasted.items():
        name = spelling(pieces)
        if name == "warpSize" and unit.is_cuda:
            message = "this builds warpSize by pasting, which stays 64 on {targets}; write it out"
            yield report(use, "warning", message, when=ON_WIDE_WAVES)
        if not (_MAY_START_A_NAME.match(name) or name in REALIGNED) or unit.declares(name):
            continue
        if counterpart := hip_name(name) or REALIGNED.get(name):
            wanted[pieces] = counterpart
        if name in REALIGNED and unit.is_cuda:
            yield require(use.file, LAYOUT_HEADER, f"{use.text} builds {name} by pasting.")
        if name in _WARP_HEADERS and unit.is_cuda:
            yield _logical_warp_function(name, use)
        elif not unit.is_inactive(use) and not unit.is_inactive(pieces[0]):
            yield from _problems(unit, name, use)
    if unit.is_cuda:
        yield from _rename(expansions, wanted)
        yield from _rename_unused(unit, expansions)


def _problems(unit: Unit, name: str, use: Token) -> Results:
    built = f"{use.text} builds the name {name} by pasting"
    if unit.is_cuda and name in SIZE_ATTRIBUTES:
        way = "so the query gives 64 on {targets} where kernels see warps of 32; write it out"
        yield report(use, "warning", f"{built}, {way}", when=ON_WIDE_WAVES)
    elif unit.is_cuda and (name in facts.table("casts") or name in facts.table("symbols")):
        way = "so the call is not adapted to ROCm's parameter types; write the name out"
        yield report(use, "warning", f"{built}, {way}")
    elif name in read_table("missing.txt"):
        way = "and ROCm has no counterpart; remove the use, or put it under #ifdef __NVCC__"
        yield report(use, "error", f"{built}, {way}")
    elif not unit.is_cuda and (hip := hip_name(name)):
        yield report(use, "error", f"{built}, which HIP does not declare; make it build {hip}")


def _logical_warp_function(name: str, use: Token) -> Change:
    line, when = f"#define {name} cuda_compat::{name[2:]}\n", When(on=("logical-warps",))
    reason = f"{use.text} builds {name} by pasting, and it must see a warp of 32 lanes."
    return replace(_before_use(use), line, reason=reason, needs=[_WARP_HEADERS[name]], when=when)


def _with_hip_prefix(text: str) -> str | None:
    if not (prefix := _PREFIX.match(text)):
        return None
    new = {"nvrtc": "hiprtc", "NVRTC_": "HIPRTC_", "CU": "HIP"}.get(prefix[0])
    return (new or ("hip" if prefix[0].islower() else "HIP_")) + text[prefix.end() :]


def _rename(expansions: Expansions, wanted: dict[Pieces, str]) -> Results:
    pinned = expansions.alone.union(*(expansions.pasted.keys() - wanted.keys()))
    shares = Counter(piece for pieces in expansions.pasted for piece in pieces)
    # A piece that is a whole name of CUDA's would be renamed by itself, so each gets a spelling.
    texts = {piece: piece.text for pieces in wanted for piece in pieces if piece not in pinned}
    texts |= {piece: hip_name(piece.text) or piece.text for piece in pinned}
    for first in {pieces[0] for pieces in wanted} - pinned:
        texts[first] = _with_hip_prefix(first.text) or first.text
    aliases: dict[str, tuple[str, Token]] = {}
    for pieces, name in wanted.items():
        own = [piece for piece in pieces if piece not in pinned and shares[piece] == 1]
        if not _solve(pieces, name, own, texts):
            built = "".join(texts[piece] for piece in pieces)
            aliases.setdefault(built, (name, expansions.pasted[pieces]))
    for piece, text in texts.items():
        if piece not in pinned and (text != piece.text or hip_name(piece.text)):
            yield replace(piece, text, reason=_REASON)
    for built, (name, use) in aliases.items():
        yield replace(_before_use(use), f"#define {built} {name}\n", reason=_REASON)


def _solve(pieces: Pieces, name: str, own: list[Token], texts: dict[Token, str]) -> bool:
    """Respell one piece that serves only this name, so that the pieces make `name`."""
    parts = [texts[piece] for piece in pieces]
    if "".join(parts) == name:
        return True
    for piece in reversed(own):
        at = pieces.index(piece)
        head, tail = "".join(parts[:at]), "".join(parts[at + 1 :])
        middle = name[len(head) : len(name) - len(tail)]
        if middle and head + middle + tail == name:
            texts[piece] = middle
            return True
    return False


def _before_use(use: Token) -> Span:
    """The start of a line before `use`: after the file's last directive that it is sure to see."""
    earlier = (one for one in use.file.directives if one.end <= use.start and not one.branch)
    ends = (one.end for one in earlier if one.name in ("define", "include", "endif"))
    offset = max(ends, default=0)
    return Span(use.file, offset, offset)


def _rename_unused(unit: Unit, expansions: Expansions) -> Results:
    """A header's macro may be used only by other files."""
    seen = {pieces[0] for pieces in expansions.pasted}
    for token in (token for macro in unit.directives for token in macro.body):
        is_first = token.next.text == "##" and token.previous.text != "##"
        if not is_first or token in seen or token.is_parameter:
            continue
        text = _with_hip_prefix(token.text)
        if text and any(name.startswith(token.text) for name in cuda_names()):
            yield replace(token, text, reason=_REASON)
            message = f"no use of this macro is in view, so {text}## is a guess from the prefix"
            yield report(token, "note", message)
