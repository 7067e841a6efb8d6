import re
from functools import cache

from workbench.convert import facts
from workbench.convert.rule import BOTH, Results, Unit, fault, replace, rule
from workbench.source.tokens import Token
from workbench.toolchain.locate import find_toolchain

_THRUST_NAMES = facts.table("thrust_names")


@rule("cub-and-thrust", "safe", reads=BOTH, triggers={"cub", "thrust"})
def cub_and_thrust(unit: Unit) -> Results:
    """Moves CUB to hipCUB, and Thrust's CUDA back end to rocThrust's HIP one.

    ## Why
    hipCUB has CUB's classes in the namespace `hipcub`. rocThrust keeps the namespace `thrust`, but
    calls its back end `hip`. A part of CUB that hipCUB lacks is an error. A variable or a namespace
    of your own that is called `cub` or `cuda` stays as it is.

    ## Example
    ```diff
    -#include <cub/cub.cuh>
    -using Reduce = cub::BlockReduce<int, 128>;
    -auto policy = thrust::cuda::par.on(stream);
    +#include <hipcub/hipcub.hpp>
    +using Reduce = hipcub::BlockReduce<int, 128>;
    +auto policy = thrust::hip::par.on(stream);
    ```
    """
    for token in [] if _is_own_namespace(unit) else filter(_names_namespace, unit.named("cub")):
        yield replace(token, "hipcub", reason="hipCUB takes the place of CUB.", priority=-1)
        member = token.next.next
        is_cubs = member.qualifier == "cub" and member.kind == "name" and unit.is_parsed
        if is_cubs and not unit.declares(member.text) and member.text not in _hipcub_words():
            message = f"hipCUB has no {member.text}; look for it in rocPRIM, or write it out"
            yield fault(member, message, unless_edited=True)
    for token in unit.named(*_THRUST_NAMES):
        outer = token.previous.previous if token.qualifier == "system" else token
        if outer.qualifier == "thrust":
            name = _THRUST_NAMES[token.text]
            yield replace(token, name, reason=f"rocThrust calls it {name}.", priority=1)
    for token in unit.uses("THRUST_DEVICE_SYSTEM_CUDA"):
        yield replace(token, "THRUST_DEVICE_SYSTEM_HIP", reason="rocThrust's device system is HIP.")


def _names_namespace(token: Token) -> bool:
    previous = token.previous
    is_aliased = previous.text == "=" and previous.previous.previous.text == "namespace"
    is_scope = token.next.text == "::" or previous.text in ("namespace", "::") or is_aliased
    return is_scope and not token.qualifier


def _is_own_namespace(unit: Unit) -> bool:
    """A file that includes CUB can only add to its namespace, or make `cub` an alias."""
    tagged = (t for t in unit.named("cub") if t.previous.text in ("namespace", "struct", "class"))
    declared = [token for token in tagged if token.previous.previous.text != "using"]
    has_cub = any("cub/" in (found.header or "") for found in unit.directives)
    return any(token.next.text == "=" or not has_cub for token in declared)


@cache
def _hipcub_words() -> frozenset[str]:
    folder = find_toolchain().rocm.include_dir / "hipcub"
    headers = (path for path in folder.rglob("*.hpp") if "cub" not in path.parent.parts[-3:])
    code = re.sub(r"//.*", "", "".join(path.read_text(errors="replace") for path in headers))
    return frozenset(re.findall(r"\w+", code))
