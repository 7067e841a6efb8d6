"""What several commands print. Results go to standard output, and remarks to standard error."""

import json
import sys
from collections.abc import Iterable, Mapping
from typing import Any, TextIO

from workbench.findings import Finding

JSON_VERSION = 1


def print_json(fields: Mapping[str, Any]) -> None:
    print(json.dumps({"version": JSON_VERSION, **fields}, indent=2))


def print_findings(findings: Iterable[Finding], file: TextIO | None = None) -> None:
    for finding in findings:
        print(finding, file=file)


def remark(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
