import re
from collections import Counter
from itertools import product

from workbench.convert import facts
from workbench.convert.language.vectors import LAYOUT_HEADER, REALIGNED
from workbench.convert.names import cuda_names, hip_name, read_table
from workbench.convert.rule import BOTH, Change, Results, When, replace, report, require, rule
from workbench.convert.unit import Unit
from workbench.convert.warps.checks import ON_WIDE_WAVES, SIZE_ATTRIBUTES
from workbench.source.tokens import Directive, Span, Token, span

_MOST_STEPS = 200_000
_DEEPEST, _MOST_VARIANTS = 48, 4
_PREFIX = re.compile(r"cuda|CUDA_|nvrtc|NVRTC_|cu(?=blas|rand|fft|sparse|solver|[A-Z]|$)|CU_?")
_MAY_START_A_NAME = re.compile(r"cu|CU|nv|NV|__|make_cu")
_WARP_HEADERS = facts.groups("logical_warps")
_REASON = "This is pasted into a name of CUDA's."

_Pieces = tuple[Token, ...]
"""One token of an expansion, as the tokens of the source that were pasted to make it."""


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
    expansions = _Expansions(unit)
    wanted: dict[_Pieces, str] = {}
    for pieces, use in expansions.pasted.items():
        name = _spelling(pieces)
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


class _Expansions:
    """Which names `##` builds, and from what: in each use of a macro, under each definition."""

    def __init__(self, unit: Unit) -> None:
        self.pasted: dict[_Pieces, Token] = {}
        """Each name that was built, with a macro's use that builds it."""
        self.alone: set[Token] = set()
        """The tokens that also reach the output, or a string, by themselves."""
        self._macros, self._steps, names = unit.macros, 0, _pasting_macros(unit)
        # A variant is the choice of one definition of each macro that has several.
        variants = max((len(unit.macros[name]) for name in names), default=0)
        for self._variant, file in product(range(min(variants, _MOST_VARIANTS)), unit.files):
            done = 0
            for use in file.named(*names):
                if not use.directive and use.start >= done:
                    whole = span(use, use.next.partner if use.next.text == "(" else None)
                    self._use, done = use, whole.end
                    tokens: list[_Pieces] = [(one,) for one in whole.tokens if not one.directive]
                    self._keep(self._expand(tokens, frozenset()))

    def _keep(self, output: list[_Pieces]) -> None:
        for pieces in output:
            if len(pieces) == 1:
                self.alone.add(pieces[0])
            else:
                self.pasted.setdefault(pieces, self._use)

    def _expand(self, tokens: list[_Pieces], hidden: frozenset[str]) -> list[_Pieces]:
        output, at = [], 0
        while at < len(tokens):
            self._steps += 1
            name = _spelling(tokens[at])
            macros = self._macros.get(name) if name not in hidden else None
            macro = macros[min(self._variant, len(macros) - 1)] if macros else None
            is_function = macro and macro.parameters is not None
            arguments, end = _arguments(tokens, at) if is_function else ([], at + 1)
            if not macro or end == at or self._steps > _MOST_STEPS or len(hidden) > _DEEPEST:
                output.append(tokens[at])
                at += 1
                continue
            if len(tokens[at]) > 1:
                self._keep([tokens[at]])
            output += self._expand(self._substitute(macro, arguments, hidden), hidden | {name})
            at = end
        return output

    def _substitute(
        self, macro: Directive, arguments: list[list[_Pieces]], hidden: frozenset[str]
    ) -> list[_Pieces]:
        names = ["__VA_ARGS__" if name == "..." else name for name in macro.parameters or ()]
        bound = dict(zip(names, arguments, strict=False))
        if "__VA_ARGS__" in bound:
            comma = (next(token for token in macro.tokens if token.text in (",", "...")),)
            rest = arguments[len(names) - 1 :]
            bound["__VA_ARGS__"] = [token for part in rest for token in (comma, *part)][1:]
        output: list[_Pieces] = []
        can_join = False
        for token in macro.body:
            if token.text in ("#", "##"):
                continue
            value = bound.get(token.text, [] if token.text in names else [(token,)])
            if token.previous.text == "#":
                self.alone.update(piece for pieces in value for piece in pieces)
                continue
            joins = token.previous.text == "##"
            if token.text in bound and not joins and token.next.text != "##":
                value = self._expand(value, hidden)
            if joins and can_join and value and output[-1][-1].kind != "punctuation":
                value = [output.pop() + value[0], *value[1:]]
            can_join = bool(value) or (joins and can_join)
            output += value
        return output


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


def _rename(expansions: _Expansions, wanted: dict[_Pieces, str]) -> Results:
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


def _solve(pieces: _Pieces, name: str, own: list[Token], texts: dict[Token, str]) -> bool:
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


def _rename_unused(unit: Unit, expansions: _Expansions) -> Results:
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


def _spelling(pieces: _Pieces) -> str:
    return "".join(piece.text for piece in pieces)


def _pasting_macros(unit: Unit) -> set[str]:
    """Those that paste, or use one that does."""
    uses = {name: {t.text for m in own for t in m.body} for name, own in unit.macros.items()}
    found, wanted = set[str](), {"##"}
    while wanted:
        wanted = {name for name, words in uses.items() if words & wanted} - found
        found |= wanted
    return found


def _arguments(tokens: list[_Pieces], at: int) -> tuple[list[list[_Pieces]], int]:
    """Those of the macro's use at `at`, and where it ends: `at` itself if it is not a call."""
    arguments: list[list[_Pieces]] = [[]]
    depth = 0
    for index in range(at + 1, len(tokens)):
        text = tokens[index][0].text
        depth += (text == "(") - (text == ")")
        if depth == 0:
            return arguments, index + 1 if text == ")" else at
        if depth == 1 and text in (",", "..."):
            arguments.append([])
        elif index > at + 1:
            arguments[-1].append(tokens[index])
    return arguments, at
