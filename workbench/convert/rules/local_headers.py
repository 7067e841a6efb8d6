import posixpath

from workbench.convert.rule import BOTH, Results, Unit, fault, replace, rule
from workbench.libraries.support import relative_name
from workbench.source.includes import name_under
from workbench.source.tokens import Directive, SourceFile


@rule("local-headers", "safe", reads=BOTH)
def local_headers(unit: Unit) -> Results:
    """Converts the headers that a file reaches, and makes it include the converted copies.

    ## Why
    A header that is found beside the file or through `-I` is as likely to hold CUDA as the file
    itself. Its copy is written beside the output, so the port compiles with no `-I`. An include
    is respelled only if it would otherwise find the original. Where a copy would overwrite an
    input, it is named `NAME.hip.h`.

    When a folder is converted, its layout and its includes stay as they are. Headers from outside
    the folder are copied to `external/`.

    With this rule off, only the named file is converted.

    ## Example
    With `-I ../common`:

    ```diff
    -#include <timing.h>
    +#include "timing.h"
    ```
    """
    names = unit.sources.output_names
    for directive, header in unit.sources.included.items():
        if not _finds_copy(unit, directive, header):
            spelling = relative_name(names[header], names[directive.hash.file])
            reason = f"The converted copy of {header.path.name} is written there."
            yield replace(directive.tokens[0], f'"{spelling}"', reason=reason)
    for directive, problem in unit.sources.unreadable.items():
        yield fault(directive.tokens[0], f"this header is not converted: {problem}")


def _finds_copy(unit: Unit, directive: Directive, header: SourceFile) -> bool:
    root, includer = unit.sources.root, directive.hash.file
    if root and name_under(includer.path, root) and name_under(header.path, root):
        return True
    names, spelling = unit.sources.output_names, unit.sources.spellings[directive]
    found = posixpath.join(posixpath.dirname(names[includer]), spelling[1:-1])
    return spelling[0] == '"' and posixpath.normpath(found) == names[header]
