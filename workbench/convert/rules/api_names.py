from collections.abc import Iterator

from workbench.convert.names import cuda_names
from workbench.convert.rule import Result, replace, rule
from workbench.convert.unit import Unit


@rule("api-names", "safe", reads=("cuda", "hip"))
def api_names(unit: Unit) -> Iterator[Result]:
    """Renames the functions, types and constants of CUDA and its libraries."""
    table = cuda_names()
    for token in unit.uses(*(table.keys() & unit.names)):
        name = table[token.text]
        yield replace(token, name, reason=f"HIP calls {token.text} {name}.", priority=-1)
