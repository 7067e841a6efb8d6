from workbench.convert.language.faults import let_pass, mends
from workbench.convert.rule import BOTH, Results, Unit, before, mend, remove, replace, rule
from workbench.toolchain.dialect import HARMLESS


@rule("nvcc-leniency", "safe", reads=BOTH)
def nvcc_leniency(unit: Unit) -> Results:
    """Mends C++ that nvcc lets pass and clang rejects.

    ## Why
    nvcc only warns about these, or says nothing. Each change keeps what nvcc made of the code.

    | In the source | The change |
    |---|---|
    | A definition that lacks its declaration's `__host__` or `__device__` | Both get all of them |
    | `__device__` only under `#ifdef __CUDA_ARCH__` | Both passes get `__host__ __device__` |
    | Device functions defined only under `#ifdef __CUDA_ARCH__` | Both passes get them |
    | A dependent name without `typename` or `template` | The keyword is added |
    | A method of a dependent base class, called by its bare name | `this->` is added |
    | An `#error` for a version of GCC that is too old | Its test leaves out clang |
    | A `case` label that jumps over an initialisation | Braces around the case |
    | `#pragma unroll` with no loop, or with a count of 0 | Removed |
    | `extern __shared__` with a size | The size is removed |
    | `S::f` declared inside `S` | The qualification is removed |
    | `register`, `typeof` | Removed; `__typeof__` |
    | A launch's size in braces, as in `<<<{4, 4}, 64>>>` | `dim3(4, 4)` |
    | Operands of `asm` with no comma between them | The comma is added |
    | `__builtin_align__` | `__align__` |
    | `__device__ __shared__` on a local variable | `__device__` is removed |
    | `__device__` on a defaulted member that the host uses, or the reverse | It is removed |
    | A pointer cast to a 32-bit integer | It goes through `size_t` |
    | `auto t = threadIdx` | `make_uint3(threadIdx.x, threadIdx.y, threadIdx.z)` |
    | `int a[n] = {0}` with a variable `n` | A `memset` after it |
    | A default argument on a template's member, outside its class | Removed |
    | A wrong statement in a template's unused method | A `static_assert` that quotes it |
    | `0 < i < n`, `&make_int2(1, 2)`, `S::template f(x)` and the like | A pragma lets it pass |
    | `"%"PRIu64` | A space before the macro |

    ## Example
    ```diff
     struct Cell { __host__ __device__ int area(); };
    -int Cell::area() { return 1; }
    +__host__ __device__ int Cell::area() { return 1; }
    ```
    """
    yield from mends(unit, lambda kind: kind not in ("shared_constructor", "asm_percent"))
    yield from let_pass(unit, (one for one in unit.passes.warnings if one.group in HARMLESS))
    if unit.is_c:
        return
    for token in [] if "register" in unit.macros else unit.named("register"):
        if token.next.kind == "name" and token.is_code:
            change = remove(token, "C++17 has no `register`, and clang rejects it.")
            yield mend(unit, change, token, "Remove it.")
    for token in unit.uses("typeof", "__builtin_align__") if unit.is_cuda else ():
        if token.next.text == "(":
            name = "__typeof__" if token.text == "typeof" else "__align__"
            yield replace(token, name, reason="HIP has only this spelling.")
    for token in unit.named(*unit.like("PRI|SCN|__(global|device|host)__$"), *unit.macros):
        if token.previous.kind == "string" and token.previous.end == token.start:
            change = replace(before(token), " ", reason="Clang reads this as the string's suffix.")
            yield mend(unit, change, token, "Put a space before it.")
