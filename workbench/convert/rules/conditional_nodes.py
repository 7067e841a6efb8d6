from workbench.convert.rule import Results, Unit, fault, replace, rule

_HEADER = "cuda_compat/conditional_nodes.h"
_OWN = (
    "ConditionalHandle ConditionalHandleCreate ConditionalNodeType SetConditional "
    "CondAssignDefault CondTypeIf CondTypeWhile CondTypeSwitch NodeTypeConditional"
)
_NAMES = {f"cudaGraph{name}": name for name in _OWN.split()}
_NAMES["cudaConditionalNodeParams"] = "ConditionalNodeParams"
_WRAPPED = "NodeParams AddNode Instantiate InstantiateWithFlags Launch ExecDestroy Destroy"
_LOST = (
    r"cudaGraph(Exec(?!Destroy|_t)|Clone|AddChildGraph|NodeSet(Enabled|Params)|InstantiateWithP)"
)
_REASON = "HIP's graphs have no conditional nodes, so the host runs such a graph piece by piece."


@rule("conditional-nodes", "safe", triggers=set(_NAMES))
def conditional_nodes(unit: Unit) -> Results:
    """Lets the host decide the conditional nodes of a graph.

    ## Why
    HIP's graphs have no `if`, `while` or `switch` nodes. A support header cuts a graph at those
    nodes into plain graphs. It launches them in turn, and reads each condition between them. So the
    launch of such a graph returns only when it has ended, and each decision costs a wait.

    The graph must be made, instantiated and launched in files that name a conditional node or its
    handle. If another file launches it, the program stops with a message. It cannot be cloned,
    nested, or changed once it is instantiated, so those calls get an error in such files.

    ## Example
    ```diff
    -__global__ void decide(cudaGraphConditionalHandle handle) {
    -  cudaGraphSetConditional(handle, 1);
    +__global__ void decide(cuda_compat::graphs::ConditionalHandle handle) {
    +  cuda_compat::graphs::SetConditional(handle, 1);
     }
    ```
    """
    if not unit.is_for_nvcc:  # The header has a kernel.
        return
    names = {**_NAMES, **{f"cudaGraph{name}": name for name in _WRAPPED.split()}}
    for token in unit.uses(*names):
        new = f"cuda_compat::graphs::{names[token.text]}"
        yield replace(token, new, reason=_REASON, needs=[_HEADER], priority=1)
    for token in unit.code_uses("cudaGraphConditionalHandleCreate"):
        message = "the host decides this condition, so its graph's launch waits for the graph's end"
        yield fault(token, message, "note")
    for token in unit.code_uses(*unit.like(_LOST)):
        problem = f"{token.text} does not work on the port of a graph with conditional nodes"
        yield fault(token, f"{problem}; make and instantiate such a graph anew")
