"""Run the rules on a unit, and keep what they yield in a form that is ready to apply."""

import hashlib
import re
import traceback
from collections import Counter, defaultdict
from pathlib import Path

from workbench.convert.edits import Proposal
from workbench.convert.rewrites import listed
from workbench.convert.rule import VENDOR_MACRO, Change, Report, Requirement, Result, Rule, fault
from workbench.convert.unit import Unit, is_one_source
from workbench.errors import WorkbenchError
from workbench.libraries.support import relative_name, support_name
from workbench.source.tokens import SourceFile, Span


class Collected:
    """Requirements and reports come with the id of their rule."""

    def __init__(self) -> None:
        self.proposals: dict[SourceFile, list[Proposal]] = defaultdict(list)
        self.requirements: list[tuple[str, Requirement]] = []
        self.reports: list[tuple[str, Report]] = []
        self._seen: Counter[str] = Counter()

    def run(self, rule: Rule, unit: Unit) -> None:
        if unit.language not in rule.reads or (rule.triggers and not unit.has(*rule.triggers)):
            return
        try:
            # The instances of a template, and the two passes, may each give the same result.
            for result in dict.fromkeys((*listed(unit, rule.id), *(rule.check(unit) or ()))):
                result = _for_c(result) if unit.is_c and isinstance(result, Change) else result
                if _counts(result, rule, unit):
                    self._add(rule.id, result, unit)
        except WorkbenchError:
            raise
        except Exception as error:  # The other rules can still do their part.
            frame = traceback.extract_tb(error.__traceback__)[-1]
            message = (
                "internal error in this rule, so its part of the file is not converted or checked: "
                f"{error!r} at {Path(frame.filename).name}:{frame.lineno}"
            )
            self.reports.append((rule.id, Report(unit.start, "error", message)))

    def _add(self, rule: str, result: Result, unit: Unit) -> None:
        if isinstance(result, Report):
            self.reports.append((rule, result))
        elif isinstance(result, Requirement):
            self.requirements.append((rule, result))
        else:
            where, change = result.span, _fit(result, unit.sources.output_names[result.span.file])
            self.proposals[where.file].append(Proposal(self._id(rule, where), rule, change))

    def _id(self, rule: str, where: Span) -> str:
        """Made of the text around the change, not of its position."""
        file = where.file
        start = max(where.start - 80, file.line_starts[where.line - 1])
        context = file.text[start : where.start].lstrip()
        rest = file.text[where.start : where.start + 80].partition("\n")[0].rstrip()
        key = f"{rule}\0{file.path.name}\0{context}\0{rest}"
        self._seen[key] += 1
        return edit_id(key, str(self._seen[key]))


def edit_id(*parts: str) -> str:
    return hashlib.blake2b("\0".join(parts).encode(errors="replace"), digest_size=6).hexdigest()


def _counts(result: Result, rule: Rule, unit: Unit) -> bool:
    if isinstance(result, Report):
        return unit.is_parsed and (not result.if_compiled or unit.is_compiled(result.span.first))
    if unit.is_cuda or rule.id == "local-headers":
        return True
    # A port keeps the CUDA that it has for NVIDIA's sake.
    at = result.span.first if isinstance(result, Change) else result.user.file.end
    is_for_nvidia = at.is_under(VENDOR_MACRO) and (unit.is_inactive(at) or not unit.is_parsed)
    return not is_for_nvidia and not is_one_source(at.file)


def _for_c(change: Change) -> Result:
    """Most support headers are C++, so a C file gets a finding in the place of their names."""
    parts = (part for one in change.replacements for part in one.parts if isinstance(part, str))
    if not any("cuda_compat::" in part for part in parts):
        return change
    message = f"{change.reason} The port can mend that only if this file is compiled as C++."
    return fault(change.span, message, "warning", when=change.when)


def _fit(change: Change, output_name: str) -> Change:
    """Give new text the file's own line ends, and the file's own path to a support header."""

    def fit(part: str | Span, where: Span) -> str | Span:
        if isinstance(part, str) and part.startswith('"') and (ours := support_name(part[1:-1])):
            return f'"{relative_name(ours, output_name)}"'
        if isinstance(part, Span) or "\n" not in part:
            return part
        token = where.file.token_at(where.start) or where.file.token_at(where.start - 1)
        own = token and token.directive
        if own and own.macro and own.macro.end <= where.start and where.end <= own.span.end:
            return re.sub(r"( ?\\)?\r?\n", lambda _: f" \\{where.file.newline}", part)
        return re.sub(r"\r?\n", where.file.newline, part)

    made = (r._replace(parts=tuple(fit(p, r.span) for p in r.parts)) for r in change.replacements)
    return change._replace(replacements=tuple(made))
