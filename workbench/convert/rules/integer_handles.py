from collections.abc import Iterator

from workbench.convert.names import cuda_names
from workbench.convert.rule import Result, replace, rule
from workbench.convert.rules._usage import free_uses, uses_of_type
from workbench.convert.unit import Unit
from workbench.source.tokens import Span, Token, span

_HANDLES = (
    "CUdeviceptr",
    "cudaTextureObject_t",
    "cudaSurfaceObject_t",
    "CUtexObject",
    "CUsurfObject",
)
_BIT_OPERATORS = ("%", "&", "|", "^", "<<", ">>")
_INTEGER = "unsigned long long"
_REASON = "This handle is an integer in CUDA, and a pointer in HIP."


@rule("integer-handles", "safe", triggers=_HANDLES)
def integer_handles(unit: Unit) -> Iterator[Result]:
    """Keeps arithmetic on the handles that are integers in CUDA and pointers in HIP.

    ## Why

    `CUdeviceptr` is an integer, so adding to it counts bytes. `hipDeviceptr_t` is `void *`, and
    adding to that does not compile. A variable of this type is cast to `char *` where it is offset.
    Where the bits of a device pointer, a texture object or a surface object are taken apart or put
    together, that is done in an integer.

    ## Example

    ```cpp
    CUdeviceptr half(CUdeviceptr base, size_t bytes) { return base + bytes / 2; }
    ```

    becomes

    ```cpp
    hipDeviceptr_t half(hipDeviceptr_t base, size_t bytes) { return (char *)base + bytes / 2; }
    ```
    """
    pointers = set(uses_of_type(unit, "CUdeviceptr"))
    for token in uses_of_type(unit, *_HANDLES):
        first, cast = _start_of_access(token), _cast_for(token, token in pointers)
        if first and cast and not _is_cast(first.previous):
            yield replace(span(first, token), cast, span(first, token), reason=_REASON)
    assembled: dict[Span, str] = {}
    for token in free_uses(unit, *_HANDLES):
        value = (
            _whole_value(token) if (token.previous.text, token.next.text) == ("(", ")") else None
        )
        if value and any(part.text in ("|", "<<") for part in value.tokens):
            assembled[value] = cuda_names()[token.text]
            yield replace(token, _INTEGER, reason=_REASON)
    for value, handle in assembled.items():
        yield replace(value, f"({handle})(", value, ")", reason=_REASON)


def _cast_for(token: Token, is_device_pointer: bool) -> str | None:
    following = token.next.text
    if following in _BIT_OPERATORS:
        return f"({_INTEGER})"
    if is_device_pointer and following in ("+=", "-="):
        return "(char *&)"
    is_offset = following in ("+", "-") or token.previous.text in ("+", "-")
    return "(char *)" if is_device_pointer and is_offset else None


def _start_of_access(token: Token) -> Token | None:
    """The `a` of `a.b->name`. None if the object is more than a chain of names."""
    while token.previous.text in (".", "->"):
        token = token.previous.previous
        if token.kind != "name":
            return None
    return token


def _is_cast(token: Token) -> bool:
    opening = token.partner if token.text == ")" else None
    return bool(opening and opening.previous.text not in ("if", "while", "for"))


def _whole_value(token: Token) -> Span | None:
    """What is returned or assigned, if `token` is in it outside any call."""
    first = last = token
    while first.previous.text not in ("return", "="):
        first = first.previous
        is_call = first.text == "(" and first.previous.kind == "name"
        if first.text in ("", ";", ",", "{") or (is_call and first.previous.text != "return"):
            return None
        first = first.partner if first.text == ")" and first.partner else first
    while last.next.text not in (";", ""):
        last = last.next
    return span(first, last)
