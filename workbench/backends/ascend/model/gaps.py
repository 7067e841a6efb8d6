"""Tell a program that needs what the model lacks from one that the device would reject."""

import re
from dataclasses import replace
from pathlib import Path

from workbench.backends.protocol import Unsupported
from workbench.findings import Finding
from workbench.source.tokens import SourceFile
from workbench.toolchain.diagnostics import CompileError

_UNKNOWN = re.compile(
    r"(?:no (?:member|template|type) named|unknown type name|undeclared identifier) '(?P<name>\w+)'"
    r"(?: in (?:namespace )?'(?P<scope>[^']+)')?|'(?P<header>[^']+)' file not found"
)
_CUBE = re.compile(
    r"__(?:cube|mix|cbuf|ca|cb|cc)__|KERNEL_TYPE_(?:AIC|MIX)\w*|Mmad\w*|Matmul\w*|matmul\w*"
    r"|Fixpipe\w*|LoadData\w*|Nd2NzParams|TCubeTiling|[ABC][12]|CO[12]|L0[ABC]|L1|.*matmul.*\.h"
)
_NEWER_CHIPS = re.compile(
    r"Subs|Divs|Neg|Ands|Ors|Is(?:Finite|Nan|Inf)|Where|Clamp|Fma|Rint|Hypot|(?:Logical|Bitwise)\w+"
    r"|Reg|MicroAPI|Simt|__sim[dt]_vf__"
)
_NEEDS_CUBE = "needs the cube (matrix) unit, which the CPU model does not have"
_VENDOR_HEADER = re.compile(r"(?:kernel_|tiling/|lib/|acl/|aclnn|utils/|c_api/|adv_api/).*")


def _named(findings: dict[str, Finding]) -> str:
    return ", ".join(f"{name} ({Path(one.path).name}:{one.line})" for name, one in findings.items())


def explain(error: CompileError, source: SourceFile) -> CompileError | Unsupported:
    """The error to raise in place of the C++ compiler's."""
    cube: dict[str, Finding] = {}
    lacking: dict[str, Finding] = {}
    findings = []
    for found in error.findings:
        unknown = _UNKNOWN.search(found.message)
        name = (unknown["name"] or unknown["header"]) if unknown else ""
        in_api = bool(unknown and (unknown["scope"] or "").startswith("AscendC"))
        if _CUBE.fullmatch(name) and (in_api or len(name) > 3):
            message = f"{name} {_NEEDS_CUBE}"
            cube.setdefault(name, replace(found, rule="unsupported", message=message))
        elif _NEWER_CHIPS.fullmatch(name):
            found = replace(found, message=f"{name} does not exist on dav-2201")
        elif in_api or name.startswith("aclrt") or _VENDOR_HEADER.fullmatch(name):
            message = f"the CPU model has no {name} ({found.message})"
            lacking.setdefault(name, replace(found, rule="unsupported", message=message))
        findings.append(found)
    for include in source.directives if lacking else ():  # A missing header ends the compile.
        if include.header and _CUBE.fullmatch(include.header):
            place = str(source.path), *source.position(include.hash.start)
            message = f"{include.header} {_NEEDS_CUBE}"
            cube[include.header] = Finding(*place, "unsupported", "error", message)
    if cube:
        reason = f"the cube (matrix) unit is unsupported on the CPU model: {_named(cube)}"
        return Unsupported(reason, list(cube.values()))
    if lacking:
        return Unsupported(
            f"unsupported on the CPU model: {_named(lacking)}", list(lacking.values())
        )
    return CompileError(findings, error.log)
