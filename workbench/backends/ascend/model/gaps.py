"""Tell a program that needs what the model lacks from one that the device would reject."""

import re
from dataclasses import replace
from pathlib import Path

from workbench.backends.protocol import Unsupported
from workbench.findings import Finding
from workbench.toolchain.diagnostics import CompileError

_UNKNOWN = re.compile(
    r"(?:no (?:member|template|type) named|unknown type name|undeclared identifier) '(?P<name>\w+)'"
    r"(?: in (?:namespace )?'(?P<scope>[^']+)')?|'(?P<header>[^']+)' file not found"
)
_NEWER_CHIPS = re.compile(
    r"Subs|Divs|Neg|Ands|Ors|Is(?:Finite|Nan|Inf)|Where|Clamp|Fma|Rint|Hypot|(?:Logical|Bitwise)\w+"
    r"|Reg|MicroAPI|Simt|__sim[dt]_vf__"
    r"|(?:fp8|fp4x2)_e\w+_t|hifloat8_t|MatmulTypeWithScale|(?:MatmulWithScale|Split[MN]Matmul)Policy"
)
_SAYS_SO = re.compile(r"the CPU model has no (?P<name>.+)")
_NAMESPACES = ("AscendC", "matmul", "Matmul", "platform_ascendc")
_VENDOR_NAME = re.compile(
    r"(?:kernel_|tiling/|lib/|acl/|aclnn|aclrt|utils/|c_api/|adv_api/|tensor_api/|LoadData).*"
    r"|Nz2NdParams\w*|DataCopyCO12DstParams|SelectWithBytesMaskShapeInfo|SetCmpMask|SetHF32\w*"
)


def _named(findings: dict[str, Finding]) -> str:
    return ", ".join(f"{name} ({Path(one.path).name}:{one.line})" for name, one in findings.items())


def explain(error: CompileError) -> CompileError | Unsupported:
    """The error to raise in place of the C++ compiler's."""
    lacking: dict[str, Finding] = {}
    findings = []
    for found in error.findings:
        unknown = _UNKNOWN.search(found.message)
        name = (unknown["name"] or unknown["header"]) if unknown else ""
        in_api = bool(unknown and (unknown["scope"] or "").startswith(_NAMESPACES))
        if said := _SAYS_SO.search(found.message):
            lacking.setdefault(said["name"], replace(found, rule="unsupported", message=said[0]))
        elif _NEWER_CHIPS.fullmatch(name):
            found = replace(found, message=f"{name} does not exist on dav-2201")
        elif in_api or _VENDOR_NAME.fullmatch(name):
            message = f"the CPU model has no {name} ({found.message})"
            lacking.setdefault(name, replace(found, rule="unsupported", message=message))
        findings.append(found)
    if lacking:
        return Unsupported(
            f"unsupported on the CPU model: {_named(lacking)}", list(lacking.values())
        )
    return CompileError(findings, error.log)
