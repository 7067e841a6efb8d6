from collections.abc import Iterator

from workbench.convert.language.mending import mend
from workbench.convert.language.results import BOTH
from workbench.convert.language.types import VECTORS, aliases, named_type
from workbench.convert.rule import Result, rule
from workbench.convert.unit import Unit
from workbench.source.syntax import function_at
from workbench.source.tokens import Token

_LIBRARY_CLASSES = frozenset({"dim3", "complex", "pair", "tuple", "atomic", "optional"})


@rule("shared-constructors", "safe", reads=BOTH, triggers={"__shared__"})
def shared_constructors(unit: Unit) -> Iterator[Result]:
    """Declares `__shared__` objects that have constructors inside a union.

    ## Why
    nvcc warns about such an object, and never runs its constructor. Clang rejects it. A union
    gives the same unconstructed memory, and a reference keeps the name, the type and the size.

    ## Example
    ```cpp
    __shared__ Range slots[16];
    ```
    becomes, on one line,
    ```cpp
    __shared__ union slots_storage {
      Range slots[16];
      __device__ slots_storage() {}
      __device__ ~slots_storage() {}
    } slots_shared;
    auto& slots = slots_shared.slots;
    ```
    """
    declarations = (_declaration(token) for token in unit.named("__shared__"))
    suspects = [words for words in declarations if _may_be_class(unit, words)]
    if suspects and (unit.settings.thorough or _has_constructors(unit, suspects)):
        yield from mend(unit, shared=True)


def _declaration(shared: Token) -> list[str]:
    words, token = [shared.previous.text], shared.next
    while token.text not in ("", ";", "["):
        words.append(token.text)
        token = token.next
    return words


def _may_be_class(unit: Unit, words: list[str]) -> bool:
    if "extern" in words or "TempStorage" in words or "*" in words:
        return False
    return "<" in words or not (named_type(unit, words) or VECTORS.keys() & set(words))


def _has_constructors(unit: Unit, suspects: list[list[str]]) -> bool:
    """Whether a parse is worth while. A template's parameter can stand for any class."""
    meanings = unit.memo(aliases)
    named = {
        part for words in suspects for word in words for part in (word, *meanings.get(word, ()))
    }
    if named & _LIBRARY_CLASSES or unit.has("complex"):
        return True
    tags = (tag for file in unit.all_files for tag in file.named("struct", "class"))
    return any(_constructs(tag) for tag in tags)


def _constructs(tag: Token) -> bool:
    """Whether this class has a device constructor or destructor, or initialises a member."""
    brace = tag.next
    while brace.text not in ("", "{", ";", ",", ">", ")", "="):
        brace = brace.next
    if brace.text != "{" or not brace.partner:
        return False
    token, on_device = brace.next, False
    while token.text and token is not brace.partner:
        is_constructor = token.text == tag.next.text and token.next.text == "("
        if is_constructor and on_device:
            return True
        if token.text == "=" or (token.text == "{" and not function_at(token)):
            line = token.file.line_text(token.line)
            if not any(word in line for word in ("static", "operator", "using", "enum", ") =")):
                return True
        on_device = token.text not in (";", "{") and (on_device or _may_qualify(token))
        token = ((token.text in ("(", "{") and token.partner) or token).next
    return False


def _may_qualify(token: Token) -> bool:
    return token.text in ("__device__", "constexpr") or token.text.isupper()
