"""Lays a translation out as the C++ that replaces its `asm` statement."""

import re
from collections.abc import Iterator

from workbench.convert.ptx.statement import AsmStatement, Binding
from workbench.convert.ptx.step import Line, Translation, placeholder
from workbench.convert.ptx.translation import INDENT
from workbench.convert.rule import Replacement, replacement
from workbench.source.tokens import Span, span

_PLACEHOLDER = re.compile(placeholder(0).replace("0", r"(\d+)"))
_EVALUATES_ON_CONDITION = re.compile(r"^if \(| \? | && | \|\| ")


def lay_out(whole: Translation, declarations: list[str]) -> Replacement:
    """A single expression where that is enough, and otherwise a block."""
    statement = whole.statement
    copies, names = _copies(whole)
    lines = [*map(Line, declarations), *copies]
    lines += (Line(_rename(line.text, names), offset=line.offset) for line in whole.lines)
    if whole.labels:  # Local labels, so that a macro can be used twice.
        lines.insert(0, Line(f"__label__ {', '.join(whole.labels.values())};"))
    if statement.clobbers_memory and not whole.lines:
        lines.append(Line("__atomic_signal_fence(__ATOMIC_SEQ_CST);"))
    texts = _with_comments(lines, statement)
    if not texts or (len(texts) == 1 and texts[0].startswith("/*")):
        return replacement(statement.span, " ".join(["(void)0", *texts]))
    if len(texts) == 1 and re.fullmatch(r"(?!if \(|const |//).*;", texts[0], re.DOTALL):
        return replacement(statement.span, *_parts(texts[0][:-1], statement))
    indent = statement.keyword.file.indent(statement.keyword)
    body = "{\n" + "".join(f"{indent}{INDENT}{text}\n" for text in texts) + indent + "}"
    end = statement.closing.next
    if end.text == ";" and not statement.keyword.directive and end.start == statement.closing.end:
        return replacement(span(statement.keyword, end), *_parts(body, statement))
    return replacement(statement.span, *_parts(f"do {body} while (0)", statement))


def _copies(whole: Translation) -> tuple[list[Line], dict[int, str]]:
    """Variables for the operands that must be evaluated first and once, as `asm` does."""
    bindings = whole.statement.bindings
    lines, names = [], {}
    for index, binding in enumerate(bindings):
        is_scratch = index in whole.written and not binding.is_output
        if not is_scratch and (binding.letter in ("n", "i") or binding.integer is not None):
            continue
        uses = [line for line in whole.lines if placeholder(index) in line.text]
        if not uses:
            if binding.may_have_effects:
                lines.append(Line(f"(void)({placeholder(index)});"))
        elif is_scratch or _needs_copy(index, binding, uses, whole):
            names[index] = whole.new_name(f"{'out' if binding.is_output else 'in'}{index}")
            kind = "auto&" if binding.is_output else "auto" if is_scratch else "const auto"
            lines.append(Line(f"{kind} {names[index]} = {placeholder(index)};"))
    return lines, names


def _needs_copy(index: int, binding: Binding, uses: list[Line], whole: Translation) -> bool:
    first = uses[0].text
    is_sole = len(whole.lines) == 1 and first.count(placeholder(index)) == 1
    if binding.may_have_effects and not (is_sole and not _EVALUATES_ON_CONDITION.search(first)):
        return True
    outputs = {i: other for i, other in enumerate(whole.statement.bindings) if other.is_output}
    if binding.is_output:
        others = {other.expression.text for at, other in outputs.items() if at != index}
        return any(token.text in others for token in binding.expression.tokens)
    if whole.labels:
        return True
    last_use = max(i for i, line in enumerate(whole.lines) if line is uses[-1])
    return any(
        (line.touches_memory and len(binding.expression.tokens) > 1)
        or any(placeholder(i) in line.text for i in outputs)
        for line in whole.lines[:last_use]
    )


def _rename(text: str, names: dict[int, str]) -> str:
    return _PLACEHOLDER.sub(lambda found: names.get(int(found[1]), found[0]), text)


def _with_comments(lines: list[Line], statement: AsmStatement) -> list[str]:
    """Each C++ comment in the statement goes before the instruction that it followed."""
    texts, pending = [], list(_comments(statement))
    offsets = sorted({line.offset for line in lines})
    for line in lines:
        later = [offset for offset in offsets if offset > line.offset]
        while pending and (not later or pending[0][0] <= later[0]):
            texts.append(pending.pop(0)[1])
        texts.append(line.text)
    return texts + [text for _, text in pending]


def _comments(statement: AsmStatement) -> Iterator[tuple[int, str]]:
    for comment in filter(statement.span.contains, statement.keyword.file.comments):
        if not any(binding.expression.contains(comment) for binding in statement.bindings):
            ends = [end for token, end in statement.pieces if token.start < comment.start]
            text = " ".join(comment.text.replace("\\\n", " ").split())
            yield max(ends, default=0), text.replace("«", '"').replace("»", '"')


def _parts(text: str, statement: AsmStatement) -> Iterator[str | Span]:
    """Operands stay spans, so that other rules' edits in them still apply."""
    position = 0
    for found in _PLACEHOLDER.finditer(text):
        binding = statement.bindings[int(found[1])]
        before, after = text[: found.start()], text[found.end() :]
        stands_alone = before.endswith(("(", ", ", " = ")) and after.startswith((")", ",", ";"))
        is_loose = binding.outer_signs or binding.has_macro_parameter
        is_plain = binding.outer_signs <= {"*", "cast"} and not binding.has_macro_parameter
        is_target = is_plain and after.startswith(" = ")
        wrap = "," in binding.outer_signs or (is_loose and not stands_alone and not is_target)
        yield text[position : found.start()] + "(" * bool(wrap)
        yield binding.expression
        yield ")" * bool(wrap)
        position = found.end()
    yield text[position:]
