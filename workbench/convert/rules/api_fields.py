from workbench.convert import facts
from workbench.convert.rule import Results, Unit, fault, replace, rule

_RENAMED, _MISSING = facts.table("renamed_fields"), facts.table("missing_fields")
_DIMENSIONS = facts.expand("{grid,block}Dim{X,Y,Z}")


@rule("api-fields", "safe", triggers={*_RENAMED, *_DIMENSIONS, *_MISSING})
def api_fields(unit: Unit) -> Results:
    """Adapts the fields of CUDA's structs that HIP names differently, and reports those it lacks.

    ## Why
    Nearly all of HIP's structs have CUDA's fields, but a few spell out the vendor or group their
    dimensions. Fields of your own structs stay as they are.

    ## Example
    ```diff
    -int sparse(const cudaDeviceProp &properties) { return properties.sparseCudaArraySupported; }
    +int sparse(const hipDeviceProp_t &properties) { return properties.sparseHipArraySupported; }
    ```
    """
    for token in unit.named(*_DIMENSIONS):
        owners = (node.target.scope for node in unit.passes.at(token) if node.target)
        if any(owner.startswith("CUDA_KERNEL_NODE_PARAMS") for owner in owners):
            name = f"{token.text[:-1]}.{token.text[-1].lower()}"
            yield replace(token, name, reason="HIP keeps these dimensions in a dim3.")
    for token in unit.members(*_RENAMED):
        name = _RENAMED[token.text]
        yield replace(token, name, reason=f"HIP calls this field {name}.")
    for token in unit.members(*_MISSING):
        yield fault(token, f"HIP's struct has no field {token.text}: {_MISSING[token.text]}")
