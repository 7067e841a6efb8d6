import re

from workbench.convert import facts
from workbench.convert.ptx.statement import KEYWORDS, statements
from workbench.convert.rule import ALWAYS, TARGET_MACRO, Results, Unit, When, fault, rule
from workbench.source.syntax import function_at

_NOT_INSTRUCTIONS = re.compile(r"/\*.*?\*/|@!?%*\w+|\w+:(?!:)|[{}]")
_AMD = re.compile(r"(?:[sv]|ds|buffer|global|flat|scratch|image)_[a-z]\w+")
_PTX = re.compile(r"[a-z]\w*(?:\.[\w:]+)+|trap|exit|brkpt")
_INSTEAD = facts.table("instead_of_ptx")


@rule("inline-assembly", "report", triggers=KEYWORDS)
def inline_assembly(unit: Unit) -> Results:
    """Finds PTX that is left in a port, and AMD assembly that is tied to one target.

    ## Why
    HIPIFY leaves inline assembly alone. PTX even passes a syntax check as HIP, and fails only when
    code is generated. The finding names the instruction and what to write instead; converting the
    CUDA original rewrites most PTX by itself. Assembly under a test for NVIDIA's compiler, host
    assembly and empty statements are fine.

    ## Example
    ```cpp
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    ```
    gets an error in HIP.
    """
    # In CUDA, the rule that rewrites PTX reports what it cannot.
    when = When(off=("inline-ptx",), on=("inline-assembly",)) if unit.is_cuda else ALWAYS
    for statement in statements(unit):
        keyword, text = statement.keyword, statement.template
        lines = (part.split() for part in _NOT_INSTRUCTIONS.sub(" ", text).split(";"))
        opcodes = [words[0] for words in lines if words and not words[0].startswith(".")]
        function = function_at(keyword)
        is_guarded = keyword.is_under(TARGET_MACRO) or (function and not function.on_device)
        if ptx := next(filter(_PTX.fullmatch, opcodes), None):
            registers = (name for name in _INSTEAD if name[0] == "%" and name in text)
            way = _INSTEAD.get(next(registers, ptx.split(".")[0]), "plain C++")
            message = f"{ptx} is NVIDIA's PTX, which does not compile for {{targets}}; use {way}"
            yield fault(keyword, message, when=when)
        elif not is_guarded and (amd := next(filter(_AMD.fullmatch, opcodes), None)):
            message = (
                f"AMD's instruction sets differ, so {amd} may not assemble or mean the same on "
                "each of {targets}; use a __builtin_amdgcn_ function, or test the target's macro"
            )
            yield fault(keyword, message, "warning")
