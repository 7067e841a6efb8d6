from workbench.convert.ptx.statement import KEYWORDS
from workbench.convert.rule import Results, Unit, rule


@rule("inline-ptx", "safe", triggers=KEYWORDS)
def inline_ptx(unit: Unit) -> Results:
    """Translates inline PTX to HIP C++.

    ## Why
    PTX is NVIDIA's assembly language, and no compiler for AMD's GPUs accepts it. The rule parses
    each `asm` statement, also in macros, and writes C++ with the same results. An instruction that
    is more than an operator becomes a function of its name in `cuda_compat/ptx_*.h`.

    What has no translation, such as `wgmma`, TMA and named barriers, stays as it is and gets an
    error that names the instruction. Assembly for a CPU or an AMD GPU is left alone.
    [Inline PTX](../inline-ptx.md) lists the instructions.

    ## Example
    ```diff
    -asm("bfe.u32 %0, %1, 5, 9;" : "=r"(field) : "r"(word));
    -asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    +field = ptx_compat::bfe<uint32_t>(word, 5, 9);
    +lane = cuda_compat::lane_id();
    ```
    """
    from workbench.convert.ptx.rewrite import rewrite  # Most programs need not load it.

    return rewrite(unit)
