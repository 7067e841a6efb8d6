from workbench.convert import facts
from workbench.convert.rule import TARGET_MACRO, Results, Unit, When, report, rule
from workbench.convert.rules._images import FETCHES, IN_HARDWARE, SURFACE_ACCESSES
from workbench.targets import TARGETS

_FETCHES = (*FETCHES, *SURFACE_ACCESSES)
_CREATORS = facts.expand("{cuda,hip}Create{Texture,Surface}Object")
_WITH = [t.name for t in TARGETS.values() if t.vendor == "amd" and t.has_textures and not t.members]


@rule("texture-support", "report", triggers={*_FETCHES, *_CREATORS})
def texture_support(unit: Unit) -> Results:
    """Finds texture and surface accesses, on the targets that have no texture unit.

    ## Why
    gfx942 and gfx950 have none, so a kernel that fetches from a texture does not compile for them.
    That concerns HIP input, and CUDA where [`software-textures`](software-textures.md) is turned
    off. Code under a test of `__HIP_NO_IMAGE_SUPPORT` or of a target's macro is left alone.

    ## Example
    ```cpp
    out[i] = tex2D<float>(image, x, y);
    ```
    in HIP gets an error for gfx942, and nothing for gfx90a.
    """
    off = IN_HARDWARE.off if unit.is_cuda else ()
    without = When(off=off, target=lambda target: not target.has_textures)
    fetches = [token for token in unit.uses(*_FETCHES) if token.next.text in ("(", "<")]
    for token in fetches or unit.uses(*_CREATORS):
        is_ours = token.previous.previous.text == "cuda_compat"
        if is_ours or not unit.is_compiled(token) or token.is_under(TARGET_MACRO):
            continue
        way = "pass a pointer, and clamp and filter in the kernel"
        if token.text == "tex1Dfetch":
            way = "pass a pointer to the same memory, and index it"
        outcome = "does not compile" if fetches else "fails"
        message = (
            f"{token.text} {outcome} on {{targets}}, which cannot fetch from textures or surfaces; "
            f"{way}, or build for one of {', '.join(_WITH)}"
        )
        yield report(token, "error" if fetches else "warning", message, when=without)
