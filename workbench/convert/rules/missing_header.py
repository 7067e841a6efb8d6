import os
from itertools import islice
from pathlib import Path

from workbench.convert.rule import Report, Results, Unit, fault, report, rule
from workbench.libraries.headers import hip_header, is_hip_header, is_library_header
from workbench.libraries.support import support_name
from workbench.libraries.table import unmirrored_header
from workbench.source.tokens import Directive
from workbench.toolchain import system_headers
from workbench.toolchain.pytorch.headers import is_pytorch_header
from workbench.toolchain.pytorch.locate import usable_pytorch

_PARENTS_SEARCHED = 4
_FOLDERS_SEARCHED = 200
_NO_PYTORCH = "is PyTorch's; `workbench setup --torch` lets the converter see what it declares"
_OF_WINDOWS = {"windows.h", "process.h", "conio.h", "direct.h", "io.h", "tchar.h", "intrin.h"}


@rule("missing-header", "report")
def missing_header(unit: Unit) -> Results:
    """Reports headers that cannot be found, or that ROCm has nothing for.

    ## Why
    A header that is not found is not converted, and what it declares is unknown. The rest of the
    file still converts. The finding names the `-I` to add, with the folder if the header is nearby,
    or the `-D` that would leave the include out. A header in quotes is an error. One in angle
    brackets is a warning, since the machine that builds the port may have it.

    ## Example
    ```cpp
    #include "timing.h"
    ```
    gets the error
    ```text
    cannot find timing.h, so it is not converted; name its folder with -I
    ```
    """
    known = unit.sources.included.keys() | unit.sources.unreadable.keys()
    for directive in unit.directives:
        if directive.name == "include" and directive.tokens and directive not in known:
            header = directive.header
            yield from _check(unit, directive, header) if header else [_computed(unit, directive)]


def _check(unit: Unit, directive: Directive, header: str) -> Results:
    token, ported = directive.tokens[0], hip_header(header) or header
    if support_name(ported) or _is_found(unit, ported) or unit.is_inactive(token):
        return
    if is_pytorch_header(header):
        if not usable_pytorch():
            yield report(token, "warning", f"{header} {_NO_PYTORCH}")
    elif of := unmirrored_header(header):
        yield fault(token, f"{header} {of.no_counterpart}", unless_edited=True)
    elif is_hip_header(ported):
        advice = "install its ROCm package and name it with -I"
        yield fault(token, f"{ported} is not in this toolchain; {advice}")
    elif ported != header or is_library_header(header) or system_headers.is_in_cuda(header):
        message = f"ROCm has nothing like {header}; replace what the file uses from it"
        yield fault(token, message, unless_edited=ported == header)
    else:
        folder = _nearby_folder(token.file.path, header)
        advice = f"add -I {folder}" if folder else "name its folder with -I"
        advice += " (include_dirs in workbench.toml)"
        if not folder and header.lower() in _OF_WINDOWS:
            advice = "it is part of Windows, so replace what the file uses from it"
        message = f"cannot find {header}, so it is not converted; {advice}{_way_around(directive)}"
        yield fault(token, message, "error" if folder or token.text[0] == '"' else "warning")


def _is_found(unit: Unit, header: str) -> bool:
    if system_headers.is_on_system(header):
        return True
    folders, flags = unit.settings.include_dirs, unit.settings.flags
    is_cudas = is_library_header(header) or unmirrored_header(header)
    return not is_cudas and system_headers.is_in_folders(header, folders, flags)


def _computed(unit: Unit, directive: Directive) -> Report:
    token = directive.tokens[0]
    given = any(define.partition("=")[0] == token.text for define in unit.settings.defines)
    if token.kind == "name" and not given and token.text not in unit.macros:
        return fault(token, f"{token.text} names no header; add -D {token.text}='\"NAME\"'")
    message = f"the header that {token.text} names is not converted; choose one with -D and -I"
    return fault(token, message, "warning")


def _way_around(directive: Directive) -> str:
    """The `-D` that makes the branch with the include inactive."""
    test = directive.branch.chain[0] if directive.branch else directive
    names = test.name, (directive.branch or directive).name
    has_one = test.tokens and names in (("ifndef", "ifndef"), ("ifdef", "else"))
    return f", or leave it out with -D {test.tokens[0].text}" if has_one else ""


def _nearby_folder(includer: Path, header: str) -> str | None:
    """Projects keep shared headers in a parent folder, or in a folder beside one."""
    for parent in includer.absolute().parents[:_PARENTS_SEARCHED]:
        if len(parent.parts) <= 2:
            break
        for folder in (parent, *sorted(islice(parent.glob("*"), _FOLDERS_SEARCHED))):
            if os.access(folder / header, os.R_OK):
                return str(folder) if includer.is_absolute() else os.path.relpath(folder)
    return None
