from workbench.convert.rule import TARGET_MACRO, Report, Results, Unit, When, fault, rule
from workbench.source.syntax import launches
from workbench.source.tokens import Token


@rule("target-features", "report")
def target_features(unit: Unit) -> Results:
    """Finds launches from device code, clusters, and matrix instructions that a target lacks.

    ## Why
    No AMD target can launch a kernel from a kernel, or group blocks into clusters. The MFMA
    built-ins exist only on gfx908 and later Instinct GPUs, and the WMMA ones only on gfx11 and
    gfx12.

    ## Example
    ```cpp
    __global__ void parent(int* data) { child<<<1, 32>>>(data); }
    ```
    gets an error in HIP. In CUDA, [`device-launches`](device-launches.md) converts it.
    """
    for file in (one for one in unit.files if "<<<" in one.text or "<< <" in one.text):
        for launch in (one for one in launches(file) if unit.is_device_only(one.kernel)):
            message = (
                f"HIP has no dynamic parallelism, so device code cannot launch "
                f"{launch.kernel.text}; the rule device-launches lets the host start it"
            )
            yield fault(launch.opening, message, unless_edited=True)
    for token in unit.named(*unit.like("__builtin_amdgcn_(mfma|wmma)_")):
        if not unit.is_cuda and token.is_code and not token.is_under(TARGET_MACRO):
            yield _no_matrix_unit(token, "MFMA" if "mfma" in token.text else "WMMA")


def _no_matrix_unit(token: Token, kind: str) -> Report:
    message = (
        f"{token.text} does not compile for {{targets}}, for lack of {kind} instructions; "
        "put it under a test of the target, with plain arithmetic or rocWMMA for the others"
    )
    return fault(token, message, when=When(target=lambda target: target.matrix_unit != kind))
