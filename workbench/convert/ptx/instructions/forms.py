"""Translates the instructions that `forms.toml` lists. That file describes its notation."""

import re
import tomllib
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from workbench.convert.ptx.step import CARRY, Step
from workbench.convert.ptx.values import NAMESPACE, TYPES, Type, group

_AROUND_FLOATS = {"ftz", "sat", "relu"}
_PART = re.compile(r"%(\d)([:!])(\w+)|\b([TSUDW]\d*)\b")


class _Form(NamedTuple):
    places: list[list[str]]
    """The choices for each modifier. One that may be left out has "" among them."""
    header: str
    text: str

    def choose(self, modifiers: list[str]) -> list[str] | None:
        """The modifier for each place, or None if the instruction has another form."""
        left, chosen = [*modifiers, *[""] * len(self.places)], []
        for choices in self.places:
            if (found := next((one for one in left if one in choices), None)) is None:
                return None
            left.remove(found)
            chosen.append(found)
        is_float = any(TYPES[one].is_float for one in chosen if one in TYPES)
        return chosen if set(left) <= {"", *(_AROUND_FLOATS if is_float else ())} else None


def _read_forms() -> dict[str, list[_Form]]:
    sections = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    common, forms = sections.pop("choices"), defaultdict(list)
    for header, rows in sections.items():
        for key, text in rows.items():
            words = (common.get(word, word) for word in key.split("."))
            opcodes, *places = (word.replace("?", "|").split("|") for word in words)
            for opcode in opcodes:
                forms[opcode].append(_Form(places, header, text))
    return forms


FORMS = _read_forms()


def by_form(step: Step) -> None:
    forms = FORMS[step.opcode]
    known = _AROUND_FLOATS.union(*(choices for one in forms for choices in one.places))
    if unknown := [one for one in step.modifiers if one not in known]:
        step.refuse(f"its modifier .{unknown[0]} is not supported")
    for form in forms:
        if (chosen := form.choose(step.modifiers)) is not None:
            _write(step, form, chosen)
            return
    step.refuse("it has no form with just these modifiers")


def _write(step: Step, form: _Form, chosen: list[str]) -> None:
    types = [TYPES[one] for one in map(step.take, chosen) if one in TYPES]
    text = re.sub(r"\$(\d)", lambda found: [step.opcode, *chosen][int(found[1])], form.text)
    result, _, text = text.replace("ptx::", NAMESPACE).rpartition(" = ")
    step.expect(1 + max(map(int, re.findall(r"%(\d)", text)), default=0 if result else -1))
    flushes = step.take("ftz")

    def spell(found: re.Match[str]) -> str:
        if found[4]:
            return _type(found[4], types).cxx
        operand = step.operands[int(found[1])]
        if found[3] == "address":
            return step.variable(operand)[0]
        source = step.read(operand, _type(found[3], types), exact=found[2] == "!")
        source = step.flushed(source) if flushes else source
        is_alone = text[: found.start()].endswith(("(", ", ")) and text[found.end()] in ",)"
        return source if is_alone else group(source)

    if CARRY in text:
        step.whole.carry_accesses += ["read"] * step.opcode.endswith("c")
        step.whole.carry_accesses += ["write"] * ("cc" in chosen)
    step.whole.headers.update(filter(None, [form.header]))
    value = _PART.sub(spell, text)
    value = step.flushed(value) if flushes else value
    if clamp := step.take("sat", "relu"):
        value = step.call(clamp, value)
    return step.result(value, _type(result, types)) if result else step.emit(f"{value};")


def _type(name: str, given: list[Type]) -> Type:
    if name in TYPES:
        return TYPES[name]
    of = given[name[0] == "S"]
    if name in ("U", "W"):
        return TYPES[f"u{max(of.bits, 32 * (name == 'W'))}"]
    bits = 2 * of.bits if name == "D" else int(name[1:] or 0)
    return of.resized(bits) if bits else of
