from collections.abc import Iterator

from workbench.analysis.nodes import Node
from workbench.convert.rule import Results, Unit, replace, rule
from workbench.source.tokens import Token
from workbench.toolchain.fatbin import RELOCATABLE

_REASON = "With -fgpu-rdc, clang loses a static variable that device code uses before the host."


@rule("relocatable-statics", "safe", reads=("cuda",), triggers={"__device__", "__constant__"})
def relocatable_statics(unit: Unit) -> Results:
    """Has host code name a file's own device variable before any kernel does.

    ## Why
    In relocatable device code, clang gives a `static` variable, or one in an unnamed namespace,
    another name once it sees that the host uses it. The kernels that it has read before that keep
    the old name, and the link fails with an undefined symbol. A function that is never called
    shows it a use by the host at once.

    The rule works with `-fgpu-rdc`, and on the files of a folder, whose build may add that flag.

    ## Example
    ```diff
    -static __constant__ float taps[8];
    +static __constant__ float taps[8]; __attribute__((unused)) static void taps_on_host() { (void)&taps; }
    ```
    """  # noqa: E501
    if not unit.sources.root and RELOCATABLE not in unit.settings.flags:
        return
    for variable in filter(_is_files_own, unit.passes.of("VarDecl")):
        name = variable.name
        users = (one.function for one in unit.passes.named(name) if one.target is variable)
        on_host = [user.flags.isdisjoint(("device", "global")) for user in users if user]
        end = next((one for one in _tokens_after(variable) if one.text == ";"), None)
        if any(on_host) and not on_host[0] and end:
            use = f" __attribute__((unused)) static void {name}_on_host() {{ (void)&{name}; }}"
            yield replace(end, end, use, reason=_REASON)


def _is_files_own(variable: Node) -> bool:
    flags = variable.flags
    if flags.isdisjoint(("device", "constant")) or flags & {"macro", "dependent", "instance"}:
        return False
    is_unnamed = any(one.kind == "NamespaceDecl" and not one.name for one in variable.ancestors())
    return not flags & {"local", "member"} and ("static" in flags or is_unnamed)


def _tokens_after(variable: Node) -> Iterator[Token]:
    token = variable.token
    while token and token.text:
        yield token
        token = (token.partner if token.text in "([{" and token.partner else token).next
