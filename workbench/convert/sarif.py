"""Findings as SARIF 2.1.0, which code review tools and editors read."""

import os
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from workbench.convert.rules import all_rules
from workbench.findings import Finding

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_ROOT = "SRCROOT"


def to_sarif(findings: Iterable[Finding]) -> dict[str, Any]:
    """One run. Paths under the current folder are relative to it, so that they match a checkout."""
    found, root = list(findings), Path.cwd()
    ids = sorted({finding.rule for finding in found})
    rules = list(map(_rule, ids))
    driver = {"name": "workbench", "version": version("hip-port-workbench"), "rules": rules}
    run = {
        "tool": {"driver": driver},
        "originalUriBaseIds": {_ROOT: {"uri": root.as_uri().rstrip("/") + "/"}},
        "columnKind": "unicodeCodePoints",
        "results": [_result(finding, ids.index(finding.rule), root) for finding in found],
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _rule(id: str) -> dict[str, Any]:
    for rule in all_rules():
        if rule.id == id:
            manual = {"text": rule.doc, "markdown": rule.doc}
            return {"id": id, "shortDescription": {"text": rule.summary}, "help": manual}
    return {"id": id}


def _result(finding: Finding, rule_index: int, root: Path) -> dict[str, Any]:
    path = Path(os.path.normpath(root / finding.path))
    artifact = {"uri": path.as_uri()}
    if path.is_relative_to(root):
        artifact = {"uri": quote(os.fsencode(path.relative_to(root))), "uriBaseId": _ROOT}
    region = {"startLine": finding.line, "startColumn": finding.column}
    return {
        "ruleId": finding.rule,
        "ruleIndex": rule_index,
        "level": finding.severity,
        "message": {"text": finding.message},
        "locations": [{"physicalLocation": {"artifactLocation": artifact, "region": region}}],
    }
