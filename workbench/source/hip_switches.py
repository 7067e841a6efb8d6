"""The macros, such as `USE_HIP`, by which a project chooses its own HIP branches."""

import re
from collections.abc import Sequence
from dataclasses import replace

from workbench.settings import Settings

_SWITCH = re.compile(
    r"(?:\w*_)?(?:USE|WITH|ENABLE|HAVE|HAS|BUILD)_(?:HIP|ROCM)_*"
    r"|(?:\w*_)?(?:HIP|ROCM)_(?:ENABLED?|BUILD|BACKEND)_*"
)
_CONDITION = re.compile(r"^[ \t]*#[ \t]*(?:el)?if(?:n?def)?\b((?:\\\r?\n|.)*)", re.MULTILINE)
_DEFINITION = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)", re.MULTILINE)
_CUDA = re.compile(
    r'^[ \t]*#[ \t]*include[ \t]*[<"]cuda(?:_runtime(?:_api)?)?\.h'
    r"|^[^#\n]*\bcuda(?:Malloc|Memcpy|Free|DeviceSynchronize)\w*\s*\(",
    re.MULTILINE,
)


def is_hip_switch(name: str) -> bool:
    return bool(_SWITCH.fullmatch(name))


def is_still_cuda(texts: Sequence[str]) -> bool:
    """False for a converted program, in which such a branch is a leftover that nothing takes."""
    return any(map(_CUDA.search, texts))


def hip_switches(texts: Sequence[str]) -> list[str]:
    """Those that a program's files test, and leave to the build to define."""
    conditions = " ".join(found for text in texts for found in _CONDITION.findall(text))
    tested = set(filter(is_hip_switch, re.findall(r"\w+", conditions)))
    return sorted(tested - {name for text in texts for name in _DEFINITION.findall(text)})


def switched_on(settings: Settings, switches: Sequence[str]) -> Settings:
    """A value that the settings give a switch already stays."""
    given = {define.partition("=")[0] for define in settings.defines}
    return replace(settings, defines=(*settings.defines, *(s for s in switches if s not in given)))


def switched_off(settings: Settings) -> Settings:
    """For the CUDA side, where `-D USE_HIP` was meant for the port."""

    def turns_on(define: str) -> bool:
        name, _, value = define.partition("=")
        return is_hip_switch(name) and value != "0"

    return replace(settings, defines=tuple(d for d in settings.defines if not turns_on(d)))
