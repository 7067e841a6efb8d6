from workbench.convert.rule import Results, Unit, fault, rule

_WITH_VECTORS = r"cusolverDn[SDCZX](?:(?:sy|he)[eg]v|gesvd)[a-z]*(?:Batched)?$"


@rule("solver-calls", "safe")
def solver_calls(unit: Unit) -> Results:
    """Supplies the solvers that hipSOLVER has only for each type, and warns of arbitrary signs.

    ## Why
    hipSOLVER has no `Xsyevd` or `Xgesvd`, which take the data's type as an argument. A support
    header chooses the typed routine. It also has the options of the refining solvers, which
    shared headers mention, but not those solvers.

    An eigenvector or a singular vector is defined only up to its sign, or its phase, and the two
    libraries choose differently. The simulator makes one choice for both, so a `match` does not
    show that your program is free of it.

    ## Example
    ```diff
    -auto query = cusolverDnXsyevd_bufferSize;
    +auto query = cuda_compat::solver::syevd_bufferSize;
    ```
    """
    solvers = _WITH_VECTORS if unit.has("CUSOLVER_EIG_MODE_VECTOR") else "cusolverDn.gesvd$"
    for token in unit.code_uses(*unit.like(solvers))[:1]:
        message = (
            "hipSOLVER may give eigenvectors and singular vectors with other signs than cuSOLVER, "
            "which the simulator does not show; compare them only up to their signs"
        )
        yield fault(token, message, "warning")
