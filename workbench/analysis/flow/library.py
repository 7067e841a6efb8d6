"""What the built-in variables and functions of CUDA and HIP mean to the threads of a block."""

import re

from workbench.analysis.flow import terms
from workbench.analysis.flow.events import Event, Scope
from workbench.analysis.flow.terms import NO, RANK, UNSET, Term, constant, operate, term
from workbench.analysis.nodes import NO_TYPE, Node, Type

SHUFFLES = frozenset({"__shfl_sync", "__shfl_up_sync", "__shfl_down_sync", "__shfl_xor_sync"})
VOTES = frozenset({"__ballot_sync", "__any_sync", "__all_sync", "__uni_sync"})
MATCHES = frozenset({"__match_any_sync", "__match_all_sync"})
REDUCTIONS = frozenset(f"__reduce_{op}_sync" for op in ("add", "min", "max", "and", "or", "xor"))
MASKED = SHUFFLES | VOTES | MATCHES | REDUCTIONS | {"__syncwarp"}
"""Those whose first argument is a mask."""
MASKLESS_SHUFFLES = frozenset(name.removesuffix("_sync") for name in SHUFFLES)
MASKLESS = MASKLESS_SHUFFLES | {"__ballot", "__any", "__all"}
WARP_FUNCTIONS = MASKED | MASKLESS | {"__activemask"}
BALLOTS = MATCHES | {"__ballot", "__ballot64", "__ballot_sync", "__activemask", "__match_any"}

NOTABLE = re.compile(
    r"atomic|(?<!A)sync|fence|ballot|shfl|activemask|__a(ny|ll)$|lane_id|warpSize|Warp(Reduce|Scan)"
    r"|LaunchKernel|LaunchCooperativeKernel|FuncSetAttribute|GetDevicePointer"
    r"|\batom\.|\.(volatile|acquire|relaxed)"
)
"""A function is walked only if it gets to one of these names, or to memory that threads share."""

_SOURCES = {"threadIdx": terms.THREAD, "gridDim": terms.GRID_SIZE, "num_blocks": terms.GRID_SIZE}
_SOURCES |= dict.fromkeys(("blockIdx", "group_index", "block_rank"), terms.BLOCK)
_SOURCES |= dict.fromkeys(("warpSize", "__builtin_amdgcn_wavefrontsize"), terms.WAVE_SIZE)
_ATOMIC = re.compile(r"atomic(Add|Sub|Exch|CAS|Inc|Dec|Min|Max|And|Or|Xor)(_block|_system)?")
_METHODS = {
    "load": "load", "store": "store", "clear": "store", "operator=": "store",
    "exchange": "Exch", "test_and_set": "Exch", "fetch_or": "Or", "fetch_and": "And",
    "compare_exchange_weak": "CAS", "compare_exchange_strong": "CAS",
    "fetch_add": "Add", "fetch_sub": "Sub", "operator++": "Inc", "operator+=": "Add",
}  # fmt: skip
_PTX_ATOMIC = re.compile(
    r"\b(atom|ld(?=\S*\.(?:volatile|acquire|relaxed)))(\.\S+)\s+%\d+,\s*\[(%\d+\][^;]*)"
)
_PTX_OPERATIONS = {"cas": "CAS", "exch": "Exch", "or": "Or", "add": "Add", "inc": "Inc"}
_SUFFIXES = {"_block": Scope.BLOCK, "_system": Scope.SYSTEM}
_CUDA_SCOPES = {1: Scope.DEVICE, 2: Scope.BLOCK, 10: Scope.BLOCK}
_HIP_SCOPES = {1: Scope.BLOCK, 2: Scope.BLOCK, 3: Scope.BLOCK, 4: Scope.DEVICE}
_SAME_IN_GROUP = re.compile(r"shfl\w*|any|all|ballot|reduce|invoke_one_broadcast")


def variable(name: str) -> Term:
    """`threadIdx.x` and its kin, or `warpSize`."""
    return term(name, sources=_SOURCES.get(name.partition(".")[0], 0))


def is_logical(call: Node) -> bool:
    """Whether it calls one of the support headers' functions, which see warps of 32 lanes."""
    return call.target is not None and call.target.scope == "cuda_compat"


def interpret(call: Event, first: Type = NO_TYPE) -> None:
    """Gives a library's call its kind and its result. `first` is its object's or first type."""
    name, node, operands = call.name, call.node, call.operands
    call.result = term(name, *operands, label=node.target, sources=_SOURCES.get(name, 0))
    if name in WARP_FUNCTIONS or name in BALLOTS:  # In a condition, a shuffle is a broadcast.
        sources = terms.BALLOT if name in BALLOTS else 0
        sent = (*operands[1:2], UNSET)[:1] if name == "__shfl_sync" else ()
        call.kind = "warp"
        call.result = term(name, terms.WARP, *sent, label=call.path, sources=sources)
    elif re.search(r"^_*syncthreads|\bbar(rier)?(\.cta)?\.sync", name):
        call.kind, call.result = "barrier", term(name, label=node)
    elif name in ("__lane_id", "__warp_id") or (node.kind == "GCCAsmStmt" and "%laneid" in name):
        is_native = name == "__lane_id" and not is_logical(node)
        size = variable("warpSize") if is_native else constant(32)
        call.result = terms.WARP if name == "__warp_id" else operate("%", RANK, size)
    elif re.search(r"thread_?fence|amdgcn_fence|membar|\bfence\.", name):
        call.kind, call.scope = "fence", _fence_scope(node)
    elif operands and (found := _ATOMIC.fullmatch(name)):
        _atomic(call, found[1], _SUFFIXES.get(found[2], Scope.DEVICE))
    elif node.kind == "GCCAsmStmt" and (found := _PTX_ATOMIC.search(name)):
        given = (_ptx_operand(text, operands) for text in re.findall(r"%?\w+", found[3]))
        call.operands, call.is_ordered = tuple(given), "rel." in found[2] or "release" in found[2]
        operation = "load" if found[1] == "ld" else _PTX_OPERATIONS.get(found[2].split(".")[-2], "")
        _atomic(call, operation, Scope.SYSTEM if ".sys" in found[2] else Scope.DEVICE)
    elif operands and name.startswith("__hip_atomic_"):
        call.operands, call.is_ordered = operands[::2], operands[1] is not NO
        scope = _HIP_SCOPES.get(operands[-1].label, Scope.SYSTEM)
        _atomic(call, _METHODS.get(name.removeprefix("__hip_atomic_"), ""), scope)
    elif "atomic" in first.name and (name in _METHODS or name.startswith("operator ")):
        orders = [part.value for part in node.arguments if part.type.name == "memory_order"]
        scopes = _HIP_SCOPES if node.target and "support" in node.target.flags else _CUDA_SCOPES
        number = next((one for one in first.arguments if isinstance(one, int)), 0)
        call.is_ordered = orders[:1] != [0]
        _atomic(call, _METHODS.get(name, "load"), scopes.get(number, Scope.SYSTEM))
    elif first.scope.startswith("cooperative_groups"):
        _of_group(call, first)
    elif name.lstrip("f").rstrip("f") in ("min", "max") and len(operands) == 2:
        call.kind, call.result = "operation", operate(name.strip("f"), *operands)
    elif operands and re.fullmatch(r"operator .*|__builtin_expect|__ldg", name):
        call.result = terms.loaded(operands[0]) if name == "__ldg" else operands[0]


def _ptx_operand(text: str, operands: tuple[Term, ...]) -> Term:
    numbered = {f"%{index}": operand for index, operand in enumerate(operands)}
    return numbered.get(text) or (constant(int(text)) if text.isdecimal() else term(text))


def _fence_scope(fence: Node) -> Scope:
    words = (part.spelled.text if part.spelled else "" for part in fence.arguments)
    text = " ".join((fence.name, *words, *(part.name for part in fence.walk())))
    if re.search(r"_block|scope_thread|workgroup|wavefront|\.cta", text):
        return Scope.BLOCK
    is_device = re.search(r"threadfence\b|_device|agent|\.g(l|pu)", text)
    return Scope.DEVICE if is_device else Scope.SYSTEM


def _atomic(call: Event, operation: str, scope: Scope) -> None:
    address, *given = call.operands
    numbers = [operand.constant for operand in given]
    call.kind, call.scope = "update", scope
    call.result = term("atomic", address, RANK, label=call.node, sources=terms.MEMORY)
    if operation == "CAS" and len(given) >= 2:
        # A method writes back what it saw, so a lock sets its `expected` anew for each round.
        expected = set(given[0].operands) if given[0].op == "round" else {given[0]}
        is_set = len(expected) == 1 and expected.pop().op == "constant"
        is_set |= bool(numbers[1]) and call.name.startswith("__hip")
        call.kind = "poll" if given[0] is given[1] else "acquire" if is_set else "update"
    elif operation == "load" or (operation in ("Add", "Or") and numbers[:1] == [0]):
        call.kind = "poll"
    elif operation in ("Exch", "Or") and (call.name == "test_and_set" or any(numbers[:1])):
        call.kind = "acquire"
    elif operation in ("Add", "Sub", "Inc", "Dec"):  # Each thread draws a number of its own.
        call.result = term("ticket", RANK, label=call.node)
    if call.kind == "poll":
        call.result = terms.loaded(address, call.node)


def _of_group(call: Event, group: Type) -> None:
    """A method of a cooperative group, or a function that takes one."""
    made = call.operands[0]
    is_block = group.name == "thread_block" or made.op == "this_thread_block"
    sizes = [constant(size) for size in group.arguments[:1] if isinstance(size, int)]
    size = next(iter(sizes or made.operands[1:2] * (made.op == "tiled_partition")), None)
    if call.name == "sync":
        call.kind, call.scope = ("barrier", Scope.NONE) if is_block else ("fence", Scope.SYSTEM)
    elif call.name in ("thread_rank", "meta_group_rank") and size:
        call.result = operate("%" if call.name == "thread_rank" else "/", RANK, size)
    elif call.name == "thread_rank" and group.name == "grid_group":
        before = operate("*", variable("blockIdx.x"), variable("blockDim.x"))
        call.result = operate("+", before, RANK)
    elif call.name == "thread_rank":
        call.result = RANK if is_block else term("rank in group", RANK, made)
    elif call.name == "thread_index":
        call.result = terms.with_fields(made, {x: variable(f"threadIdx.{x}") for x in "xyz"})
    elif call.name in ("size", "num_threads") and is_block:
        call.result = term("threads")
    elif _SAME_IN_GROUP.fullmatch(call.name):
        group_rank = operate("/", RANK, size) if size else terms.WARP
        call.result = term(call.name, group_rank, label=call.path)
