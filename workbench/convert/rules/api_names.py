from workbench.convert import facts
from workbench.convert.names import cuda_names, read_table
from workbench.convert.rule import BOTH, Change, Results, Unit, remove, replace, report, rule
from workbench.source.tokens import Token, span


@rule("api-names", "safe", reads=BOTH)
def api_names(unit: Unit) -> Results:
    """Renames the functions, types and constants of CUDA and its libraries.

    ## Why
    HIP and ROCm's libraries offer most of CUDA's API under other names. This rule covers the
    runtime, the driver, cuBLAS, cuBLASLt, cuRAND, cuFFT, cuSPARSE, cuSOLVER, NVRTC, NVTX and the
    profiler calls. NCCL's names are RCCL's too, and launches with `<<<...>>>` are valid HIP.

    Names in macros and in inactive `#if` branches are renamed as well. Strings, comments and
    whatever you declare yourself stay as they are, even under one of CUDA's names. In code
    that is not compiled, the number of arguments decides which of two such functions is meant, and
    a warning says so.

    ## Example
    ```diff
    -cudaError_t status = cudaMalloc(&data, bytes);  // cudaMalloc can fail
    +hipError_t status = hipMalloc(&data, bytes);  // cudaMalloc can fail
    ```
    """
    table = {name: cuda_names()[name] for name in cuda_names().keys() & unit.names}
    for name, (sign, new) in facts.table("plain_names").items():
        table |= {name: new.format(name)} if unit.has(sign) else {}
    yield from (_rename(one, table[one.text]) for one in unit.uses(*table) if not one.is_pasted)
    for token in (guess for guess in unit.guesses if guess.text in table):
        meant = "yours, and left" if unit.is_users(token) else "CUDA's, and renamed"
        message = (
            f"both you and CUDA declare {token.text}, and the compiler cannot tell which is meant; "
            f"it is taken for {meant}"
        )
        yield report(token, "warning", message)
    for token in unit.code_uses(*facts.table("calling_conventions")):
        yield remove(token, f"HIP has no calling convention like {token.text}.")


def _rename(token: Token, name: str) -> Change:
    reason, keyword = f"ROCm's name for {token.text} is {name}.", token.previous
    is_tagged = keyword.text in ("struct", "union", "enum") and token.next.text not in (";", "{")
    if is_tagged and token.text in read_table("untagged.txt"):
        reason += f" It takes no `{keyword.text}`."
        return replace(span(keyword, token), name, reason=reason, priority=-1)
    return replace(token, name, reason=reason, priority=-1)
