"""Whether a name's neighbours allow it to be a declaration. Where they do not, no parse is due."""

from workbench.source.syntax import enclosing, function_at, template_end, template_start
from workbench.source.tokens import Token


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_AFTER_DECLARED_NAME = frozenset(
    {"(", "[", "=", ";", ",", ")", "{", "}", "]", ":", "__attribute__", ""}
)
_BEFORE_EXPRESSION = _words("""
    return else case new delete throw goto sizeof do and or not co_return co_yield operator
    default defined public private protected
""")
_QUALIFIERS = _words("""
    const volatile constexpr static extern inline typedef __restrict__ __restrict restrict
    __device__ __host__ __global__ __shared__ __constant__ __managed__ __forceinline__
""")
_TAGS = frozenset({"struct", "class", "union", "enum", "namespace", "typename", "using"})
BUILT_IN_TYPES = _words("""
    void bool char short int long float double unsigned signed auto size_t
""")
_SPECIFIERS = ("decltype", "__launch_bounds__", "__attribute__", "__align__", "alignas")
_POINTERS = ("*", "&", "&&")
_LONGEST_DECLARATION = 500


def may_declare(name: Token) -> bool:
    """False where `name` is surely a use. Macro definitions are not considered."""
    if name.directive and not name.in_macro_body:
        return False
    previous, following = _previous(name), name.next.text
    if previous.text in _TAGS:
        return _follows_tag(name)
    if following in ("}", "]") and previous.text not in (",", "{"):
        return False
    if following not in _AFTER_DECLARED_NAME:
        return False
    if previous.text in (",", "{"):
        return _continues_list(name)
    if previous.text == "}":
        return following in (";", ",", "[", "=") and tag_of(previous.partner) is not None
    while previous.text in _QUALIFIERS:
        previous = _previous(previous)
    if previous.text in _POINTERS:
        return _follows_pointer(name, previous)
    if previous.text == ")":
        return bool(previous.partner and _previous(previous.partner).text in _SPECIFIERS)
    return _type_start(previous) is not None


def _previous(token: Token) -> Token:
    """A macro's body has nothing before it."""
    starts_body = token.directive and token.directive.body[:1] == [token]
    return token.file.end if starts_body else token.previous


def _follows_tag(name: Token) -> bool:
    tag, following = name.previous, name.next.text
    if tag.text in ("typename", "class") and tag.previous.text in ("<", ","):
        return following in (">", ",", "=")
    return following in ("{", ":", ";", "=", "final") and tag.previous.text != "using"


def _type_start(last: Token) -> Token | None:
    """The first token of the type name that ends at `last`, if one can."""
    if last.text in (">", ">>", ">>>") and (opening := template_start(last)):
        last = opening.previous
    if last.kind != "name" or last.text in _BEFORE_EXPRESSION:
        return None
    qualifier = last.previous.previous if last.previous.text == "::" else None
    return (qualifier and _type_start(qualifier)) or last


def _follows_pointer(name: Token, token: Token) -> bool:
    while token.text in _POINTERS or token.text in _QUALIFIERS:
        token = _previous(token)
    if token.text == "(":
        return name.next.text == ")" and name.next.next.text in ("(", "[")
    if token.text == ",":
        return _continues_list(token.next)
    first = _type_start(token)
    if not first:
        return False
    before = _previous(first)
    if token.text in BUILT_IN_TYPES or before.text in ("", ";", "{", "}") or _type_start(before):
        return True
    if before.text == ":":
        return before.previous.text in ("public", "private", "protected")
    return before.text in ("(", ",") and _may_hold_parameters(enclosing(name))


def _may_hold_parameters(opening: Token | None) -> bool:
    if not opening or opening.text != "(":
        return False
    before = opening.previous
    return before.text in ("]", "for") or (not opening.directive and not _in_body(opening))


def _in_body(token: Token) -> bool:
    function = function_at(token)
    return bool(function and function.body.contains(token))


def tag_of(opening: Token | None) -> str | None:
    """`enum`, `struct`, `class` or `union`, if this brace opens one."""
    token, tag = opening, None
    for _ in range(8):
        token = token and _previous(token)
        if not token or (token.kind != "name" and token.text not in (":", "::")):
            break
        if token.text in ("enum", "struct", "class", "union"):
            tag = token.text
    return tag


def _continues_list(name: Token) -> bool:
    """For `enum { name }` and `int first, name;`."""
    opening = enclosing(name)
    if opening and opening.text == "{" and tag_of(opening) == "enum":
        return True
    if opening and opening.text == "[":
        return opening.previous.text in ("auto", "&", "&&")
    if name.previous is opening or (
        opening and opening.text == "(" and opening.previous.text != "for"
    ):
        return False
    token = name
    for _ in range(_LONGEST_DECLARATION):
        before = _previous(token)
        if (
            before is opening
            or before.text in ("", ";")
            or (before.text == "}" and token.text != ",")
        ):
            return token.kind == "name" and _starts_declaration(token)
        if before.text == "<<<" or (before.text == "<" and _closes_after(before, name)):
            return False
        token = (before.text in (")", "]", "}") and before.partner) or before
    return False


def _closes_after(opening: Token, name: Token) -> bool:
    closing = template_end(opening)
    return bool(closing and closing.index > name.index)


def _starts_declaration(first: Token) -> bool:
    second = first.next
    is_more_type = second.kind == "name" or second.text in (*_POINTERS, "::", "<")
    return is_more_type and first.text not in _BEFORE_EXPRESSION
