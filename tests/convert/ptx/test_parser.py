"""The parser, by example and by seeded properties."""

import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench.convert.ptx import parser as n
from workbench.convert.ptx.parser import MAX_DEPTH, PRECEDENCE, looks_like_ptx, parse
from workbench.convert.ptx.values import fold

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)

words = st.sampled_from(["a", "p", "r12", "$L_1", "%laneid", "%r5", "_", "LOOP%="])
modifiers = st.lists(st.sampled_from(["u32", "f16x2", "2d", "shared::cta", "L2::128B"]), max_size=3)
variables = st.builds(n.Argument, st.integers(0, 99)) | words
operands = st.recursive(
    variables
    | st.integers(0, 2**64 - 1)
    | st.builds(n.Real, st.integers(0, 2**32 - 1), st.sampled_from([32, 64]))
    | st.builds(n.Selection, variables, st.sampled_from(["x", "b0", "h10"])),
    lambda inner: (
        st.builds(n.Unary, st.sampled_from("-+!~"), inner)
        | st.builds(n.Binary, st.sampled_from(sorted(PRECEDENCE)), inner, inner)
        | st.builds(n.Address, st.lists(inner, min_size=1, max_size=2).map(tuple))
        | st.builds(n.Vector, st.lists(inner, min_size=1, max_size=4).map(tuple))
    ),
    max_leaves=6,
)
guards = st.none() | words | st.builds(n.Unary, st.just("!"), words)
declarators = st.lists(st.tuples(words, st.none() | st.integers(1, 500)), min_size=1, max_size=3)
programs = st.lists(
    st.builds(
        n.Instruction,
        st.sampled_from(["add", "ld", "vadd4"]),
        modifiers.map(tuple),
        st.lists(operands, max_size=4).map(tuple),
        guards,
    )
    | st.builds(n.Declaration, modifiers.map(tuple), declarators.map(tuple))
    | st.builds(n.Label, words)
    | st.sampled_from("{}"),
    max_size=4,
)
blanks = st.sampled_from([" ", "\n\t", "  ", " /* ; } */ ", " // add.u32 %0;\n", "\r\n"])


def spell_all(items):
    return [token for item in items for token in (",", *spell(item))][1:]


def spell(node, weakest=0):
    """The tokens of `node`, with only the parentheses that precedence demands."""
    match node:
        case n.Argument(index):
            return [f"%{index}"]
        case str(text):
            return ["%" + text if text.startswith("%") else text]
        case int(value):
            return [[str(value), hex(value), f"{value}U", f"0{value:o}", bin(value)][value % 5]]
        case n.Real(bits, width):
            return [f"0f{bits:08X}" if width == 32 else f"0d{bits:016x}"]
        case n.Selection(operand, selector):
            return [f"{spell(operand)[0]}.{selector}"]
        case n.Unary(sign, operand):
            return [sign, *spell(operand, 99)]
        case n.Binary(sign, left, right):
            level = PRECEDENCE[sign]
            tokens = [*spell(left, level), sign, *spell(right, level + 1)]
            return ["(", *tokens, ")"] if level < weakest else tokens
        case n.Address(parts):
            return ["[", *spell_all(parts), "]"]
        case n.Vector(elements):
            return ["{", *spell_all(elements), "}"]
        case n.Instruction():
            guard = ["@", *spell(node.guard)] if node.guard else []
            return [*guard, node.name, *spell_all(node.operands), ";"]
        case n.Declaration(kinds, names):
            named = [name + (f"<{count}>" if count else "") for name, count in names]
            return [".reg", *(f".{kind}" for kind in kinds), ", ".join(named), ";"]
        case n.Label(name):
            return [name, ":"]


@seeded
@given(programs, st.lists(blanks, min_size=1, max_size=5))
def test_a_printed_program_parses_to_itself_in_any_layout(program, gaps):
    tokens = [token for statement in program for token in spell(statement)]
    text = "".join(token + gaps[i % len(gaps)] for i, token in enumerate(tokens))
    assert parse(text) == program


@seeded
@given(
    programs,
    st.integers(0, 400),
    st.integers(0, 4),
    st.text('%{}[]();,.@!|<-0x9af "/*é\0', max_size=4),
)
def test_damaged_text_gives_statements_or_a_ptx_error(program, at, length, noise):
    text = " ".join(token for statement in program for token in spell(statement))
    at %= len(text) + 1
    with contextlib.suppress(n.PtxError):
        parsed = parse(text[:at] + noise + text[at + length :])
        assert parse(" ".join(token for item in parsed for token in spell(item))) == parsed


@seeded
@given(
    st.lists(
        st.tuples(st.sampled_from("+-*&|^"), st.sampled_from(["", "-", "~"]), st.integers(0, 999)),
        max_size=8,
    )
)
def test_constant_expressions_have_the_precedence_of_c(terms):
    text = "7" + "".join(f" {sign} {prefix}{value}" for sign, prefix, value in terms)
    (instruction,) = parse(f"mov.u32 %0, {text};")
    assert fold(instruction.operands[1]) == eval(text)


def test_statements_in_their_compact_spellings():
    assert parse('{.reg.pred p;.pragma "nounroll";@!p ld.v2.f32{%0,_},[%1+-4];}') == [
        "{",
        n.Declaration(("pred",), (("p", None),)),
        n.Instruction(
            "ld",
            ("v2", "f32"),
            (
                n.Vector((n.Argument(0), "_")),
                n.Address((n.Binary("+", n.Argument(1), n.Unary("-", 4)),)),
            ),
            n.Unary("!", "p"),
        ),
        "}",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("add.u32 %0, %1", "cannot read `add.u32`: expected `;` at its end"),
        ("add.u32 %0,, %1;", "expected an operand at `, %1;`"),
        (".shared .u32 x[4];", "the PTX directive `.shared` has no translation"),
        ("mov.u32 %0, " + "(" * 5000, f"deeper than {MAX_DEPTH}"),
        ("mov.u32 %0, 1" + "+1" * 5000 + ";", f"deeper than {MAX_DEPTH}"),
    ],
    ids=range(5),
)
def test_errors_name_the_instruction_and_the_place(text, message):
    with pytest.raises(n.PtxError, match=message):
        parse(text)


def test_ptx_is_told_from_other_assembly():
    ptx = ["trap;", "{ .reg .u32 t;", "@p bra.uni L;", "L: mov.u32 %0, %%clock;", "\n\tbar.sync 0;"]
    other = [
        "",
        "rdtsc",
        "mov %1, %0",
        "jmp .L1",
        ".byte 0x90",
        "v_add_f32 %0, %1, %2",
        "ins v0.s[0], w1",
    ]
    assert list(filter(looks_like_ptx, ptx + other)) == ptx
