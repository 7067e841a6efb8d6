from itertools import filterfalse

from workbench.convert import facts
from workbench.convert.rule import Results, Unit, When, before, fault, replace, rule, supply
from workbench.convert.rules._images import FETCHES, SURFACE_ACCESSES
from workbench.source.syntax import NULLS
from workbench.source.tokens import Token

_CALLS = facts.groups("software_images")
_COPIES_3D = facts.expand("cudaMemcpy3D{,Async} cudaGraphAddMemcpyNode")
_COPIES_3D += facts.expand("cudaGraph{,Exec}MemcpyNodeSetParams")
_LIMITS = "(max|cudaDevAttrMax)(Texture|Surface)"
_HAVE_ROCMS_ARRAYS = ("cudaGraphicsSubResourceGetMappedArray", "cuTexObjectCreate")
_REASON = "Textures and surfaces work in software, with CUDA's results on every target."
_HARDWARE = "or use the hardware with --disable software-textures"
_WITHOUT_UNITS = When(target=lambda target: not target.has_textures)


@rule("software-textures", "safe")
def software_textures(unit: Unit) -> Results:
    """Makes textures, surfaces and arrays work in software, with CUDA's results.

    ## Why
    gfx942 and gfx950 have no texture units. Those of the other targets refuse some textures that
    CUDA takes, ignore the border's colour, and are not known to round as NVIDIA's do. So the port
    keeps arrays in plain device memory, and support headers do the addressing and the filtering.
    [Textures](../textures.md) says what is covered, and how to use the hardware instead.

    ## Example
    ```diff
    -__device__ float shade(cudaTextureObject_t image) {
    -  return tex2D<float>(image, 1.5f, 2);
    +__device__ float shade(hipTextureObject_t image) {
    +  return cuda_compat::tex2D<float>(image, 1.5f, 2);
     }
    ```
    """
    used = {_CALLS[name] for name in _CALLS.keys() & unit.names}
    references = "cuda_compat/texture_references.h"
    has_references = references in used or any(t.next.text == "<" for t in unit.named("texture"))
    fetches = (name for name in FETCHES if not ("Cubemap" in name and name.endswith("Grad")))
    headers = _CALLS | dict.fromkeys(SURFACE_ACCESSES, "cuda_compat/surface_bytes.h")
    headers |= dict.fromkeys(fetches, references if has_references else "cuda_compat/textures.h")
    headers |= dict.fromkeys(_COPIES_3D if _may_copy_arrays(unit) else (), "cuda_compat/arrays.h")
    for token in unit.code_uses(*headers):
        yield from _redirect(unit, token, headers[token.text])
    limits = unit.like(_LIMITS) if used - {"cuda_compat/arrays.h"} else []
    for token in filterfalse(unit.is_users, unit.named(*limits)):
        problem = f"{token.text} is a limit of texture units, which {{targets}} lacks"
        advice = "the port's textures take all the sizes that CUDA's do, so leave this test out"
        yield fault(token, f"{problem}; {advice}", "warning", when=_WITHOUT_UNITS)
    for field in unit.members("sRGB"):
        if field.next.text == "=" and not _is_cleared(field):
            yield fault(field, f"textures in software have no sRGB; do without, {_HARDWARE}")
    for token in unit.uses(*_HAVE_ROCMS_ARRAYS):
        message = f"{token.text} needs texture units, which {{targets}} lacks"
        yield fault(token, message, when=_WITHOUT_UNITS)


def _may_copy_arrays(unit: Unit) -> bool:
    """Unless the file is seen to copy between pointers only."""
    sets_arrays = not all(map(_is_cleared, unit.named("srcArray", "dstArray")))
    return sets_arrays or not (unit.has("srcPtr") and unit.has("dstPtr"))


def _is_cleared(field: Token) -> bool:
    return field.next.text == "=" and field.next.next.text in (*NULLS, "false")


def _redirect(unit: Unit, name: Token, header: str) -> Results:
    if unit.is_c:
        if name.text not in _COPIES_3D:
            message = f"{name.text} works in software only in C++; rename the file, {_HARDWARE}"
            yield fault(name, message)
    elif name.text.startswith("cuda"):
        ours = f"cuda_compat::{name.text.removeprefix('cuda')}"
        yield replace(name, ours, reason=_REASON, needs=[header], priority=1)
    elif name.next.text in ("(", "<") or name.in_macro_body:
        yield supply(before(name), "", _REASON, header)
