"""Expand the user's macros far enough to see which names `##` builds, and from what."""

from dataclasses import dataclass, field
from itertools import product

from workbench.convert.unit import Unit
from workbench.source.tokens import Directive, Token, span

_MOST_STEPS = 200_000
_DEEPEST, _MOST_VARIANTS = 48, 4

Pieces = tuple[Token, ...]
"""One token of an expansion, as the tokens of the source that were pasted to make it."""


def spelling(pieces: Pieces) -> str:
    return "".join(piece.text for piece in pieces)


@dataclass
class Expansions:
    pasted: dict[Pieces, Token] = field(default_factory=dict)
    """Each name that was built, with a macro's use that builds it."""
    alone: set[Token] = field(default_factory=set)
    """The tokens that also reach the output, or a string, by themselves."""


def _pasting_macros(unit: Unit) -> set[str]:
    """Those that paste, or use one that does."""
    uses = {name: {t.text for m in own for t in m.body} for name, own in unit.macros.items()}
    found, wanted = set[str](), {"##"}
    while wanted:
        wanted = {name for name, words in uses.items() if words & wanted} - found
        found |= wanted
    return found


def expand_uses(unit: Unit) -> Expansions:
    """Expand each use in code of a macro that pastes, under each of its definitions."""
    names, expander = _pasting_macros(unit), _Expander(unit)
    variants = max((len(unit.macros[name]) for name in names), default=0)
    for expander.variant, file in product(range(min(variants, _MOST_VARIANTS)), unit.files):
        done = 0
        for use in file.named(*names):
            if not use.directive and use.start >= done:
                whole = span(use, use.next.partner if use.next.text == "(" else None)
                expander.use, done = use, whole.end
                tokens: list[Pieces] = [(token,) for token in whole.tokens if not token.directive]
                expander.keep(expander.expand(tokens, frozenset()))
    return expander.result


class _Expander:
    def __init__(self, unit: Unit) -> None:
        self.macros, self.result = unit.macros, Expansions()
        self.use = unit.main.end
        self.variant = 0
        """Which definition to take of a macro that has several."""
        self.steps = 0

    def keep(self, output: list[Pieces]) -> None:
        for pieces in output:
            if len(pieces) == 1:
                self.result.alone.add(pieces[0])
            else:
                self.result.pasted.setdefault(pieces, self.use)

    def expand(self, tokens: list[Pieces], hidden: frozenset[str]) -> list[Pieces]:
        output, at = [], 0
        while at < len(tokens):
            self.steps += 1
            name = spelling(tokens[at])
            macros = self.macros.get(name) if name not in hidden else None
            macro = macros[min(self.variant, len(macros) - 1)] if macros else None
            is_function = macro and macro.parameters is not None
            arguments, end = _arguments(tokens, at) if is_function else ([], at + 1)
            if not macro or end == at or self.steps > _MOST_STEPS or len(hidden) > _DEEPEST:
                output.append(tokens[at])
                at += 1
                continue
            if len(tokens[at]) > 1:
                self.keep([tokens[at]])
            output += self.expand(self._substitute(macro, arguments, hidden), hidden | {name})
            at = end
        return output

    def _substitute(
        self, macro: Directive, arguments: list[list[Pieces]], hidden: frozenset[str]
    ) -> list[Pieces]:
        names = ["__VA_ARGS__" if name == "..." else name for name in macro.parameters or ()]
        bound = dict(zip(names, arguments, strict=False))
        if "__VA_ARGS__" in bound:
            comma = (next(token for token in macro.tokens if token.text in (",", "...")),)
            rest = arguments[len(names) - 1 :]
            bound["__VA_ARGS__"] = [token for part in rest for token in (comma, *part)][1:]
        output: list[Pieces] = []
        can_join = False
        for token in macro.body:
            if token.text in ("#", "##"):
                continue
            value = bound.get(token.text, [] if token.text in names else [(token,)])
            if token.previous.text == "#":
                self.result.alone.update(piece for pieces in value for piece in pieces)
                continue
            joins = token.previous.text == "##"
            if token.text in bound and not joins and token.next.text != "##":
                value = self.expand(value, hidden)
            if joins and can_join and value and output[-1][-1].kind != "punctuation":
                value = [output.pop() + value[0], *value[1:]]
            can_join = bool(value) or (joins and can_join)
            output += value
        return output


def _arguments(tokens: list[Pieces], at: int) -> tuple[list[list[Pieces]], int]:
    """Those of the macro's use at `at`, and where it ends: `at` itself if it is not a call."""
    arguments: list[list[Pieces]] = [[]]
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
