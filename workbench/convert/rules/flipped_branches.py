import re
from itertools import islice

from workbench.convert import facts
from workbench.convert.language.faults import is_missing_header
from workbench.convert.rule import Results, Unit, report, rule
from workbench.libraries.headers import GUARDS

_OF_CUDA = re.compile(r"(?i)cuda|^_*(?:cu(?:blas|fft|rand|sparse|solver|_)|nv|cg_|cooperative_)")
_OF_ROCM = "HIP|ROCM|AMD"
_CONVERTED = {*GUARDS, *facts.table("macros")}


@rule("flipped-branches", "report", reads=("cuda",))
def flipped_branches(unit: Unit) -> Results:
    """Warns of a test of one of CUDA's macros that takes another branch in the port.

    ## Why
    CUDA's headers define many macros that ROCm's do not, and an undefined name is 0 to `#if`. So a
    port can build, and silently lack a function or take a fallback. Other rules convert the tests
    that are common. This one compares what the compiler leaves out of the original and of the port,
    and so finds the rest. A conditional that also tests for HIP is meant to differ.

    ## Example
    ```cpp
    #include <cooperative_groups.h>
    #ifdef _CG_HAS_GRID_GROUP
    #endif
    ```
    gets a warning, since only CUDA's header defines that macro.
    """
    if unit.passes.failure or unit.hip.failure or any(map(is_missing_header, unit.hip.errors)):
        return
    sides = list(zip(unit.passes.programs, unit.hip.programs, strict=False))
    for opening in (one for one in unit.directives if one.name.startswith("if")):
        both = [pair for pair in sides if not any(side.skips(opening.hash) for side in pair)]
        flipped = (
            test
            for test in opening.chain
            if any(cuda.skips_branch(test) != hip.skips_branch(test) for cuda, hip in both)
        )
        words = (word for test in islice(flipped, 1) for word in test.tokens)
        names = (
            word for word in words if word.text not in _CONVERTED and _OF_CUDA.search(word.text)
        )
        name = next((word for word in names if word.text not in unit.macros), None)
        if name and not opening.tests(_OF_ROCM):
            message = (
                f"this test of {name.text} takes another branch in the port than in the original; "
                "add a test of __HIPCC__ that chooses the branch which the port needs"
            )
            yield report(name, "warning", message)
