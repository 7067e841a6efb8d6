from collections.abc import Iterator

from workbench.convert.rule import Result, replace, rule
from workbench.convert.rules._usage import variables_of_type
from workbench.convert.tokens import Token, span
from workbench.convert.unit import Unit

_REASON = "CUdeviceptr is an integer and hipDeviceptr_t a void pointer, which has no arithmetic."


@rule("device-pointers", "safe", triggers={"CUdeviceptr"})
def device_pointers(unit: Unit) -> Iterator[Result]:
    """Keeps arithmetic on the driver's device pointers.

    ## Why

    `CUdeviceptr` is an integer, so adding to it counts bytes. `hipDeviceptr_t` is `void *`, and
    adding to that does not compile. A variable of this type is cast to `char *` where it is offset,
    and to an integer where its alignment is tested.

    ## Example

    ```cpp
    CUdeviceptr half(CUdeviceptr base, size_t bytes) { return base + bytes / 2; }
    ```

    becomes

    ```cpp
    hipDeviceptr_t half(hipDeviceptr_t base, size_t bytes) { return (char *)base + bytes / 2; }
    ```
    """
    names = variables_of_type(unit, "CUdeviceptr")
    for token in unit.named(*sorted(names)):
        first = _start_of_access(token)
        if not first or (first.previous.text == ")" and _is_cast(first.previous)):
            continue
        before, following = first.previous.text, token.next.text
        if following in ("+=", "-="):
            cast = "(char *&)"
        elif following in ("%", "&", ">>"):
            cast = "(unsigned long long)"
        elif following in ("+", "-") or before in ("+", "-"):
            cast = "(char *)"
        else:
            continue
        yield replace(span(first, token), cast, span(first, token), reason=_REASON)


def _start_of_access(token: Token) -> Token | None:
    """The `a` of `a.b->name`. None if the object is more than a chain of names."""
    while token.previous.text in (".", "->"):
        token = token.previous.previous
        if token.kind != "name":
            return None
    return token


def _is_cast(closing: Token) -> bool:
    return bool(closing.partner and closing.partner.previous.text not in ("if", "while", "for"))
