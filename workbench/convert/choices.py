"""What someone decided about one file's port: rejected changes and hand edits.

They are kept beside the source, in `NAME.choices.json`, and every conversion honours them.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

from workbench.convert.hand_edits import RULE, HandEdit, apply_hand_edits
from workbench.convert.model import Conversion, ConvertedFile
from workbench.errors import WorkbenchError
from workbench.files import read_source, write_atomically
from workbench.findings import Finding

FORMAT_VERSION = 1
SUFFIX = ".choices.json"


@dataclass(frozen=True)
class Choices:
    rejected: tuple[str, ...] = ()
    """The ids of edits."""
    hand_edits: tuple[HandEdit, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return {
            "version": FORMAT_VERSION,
            "rejected": list(self.rejected),
            "hand_edits": [{"id": edit.id, **asdict(edit)} for edit in self.hand_edits],
        }

    @classmethod
    def from_json(cls, data: Any) -> "Choices":
        match data:
            case {"version": version} if version != FORMAT_VERSION:
                raise WorkbenchError(
                    f"it has version {version!r}; this workbench reads {FORMAT_VERSION}"
                )
            case {"rejected": list(rejected), "hand_edits": list(edits)}:
                return cls(tuple(map(str, rejected)), tuple(map(_hand_edit, edits)))
        raise WorkbenchError("it must have the lists 'rejected' and 'hand_edits'")


def _hand_edit(data: Any) -> HandEdit:
    for field in fields(HandEdit):
        if not isinstance(data, dict) or type(data.get(field.name)) is not field.type:
            raise WorkbenchError(f"a hand edit lacks a valid '{field.name}'")
    return HandEdit(**{field.name: data[field.name] for field in fields(HandEdit)})


def choices_path(source: Path) -> Path:
    return source.with_name(source.name + SUFFIX)


def load_choices(source: Path) -> Choices:
    path = choices_path(source)
    try:
        if not path.exists():
            return Choices()
    except OSError:  # The source's name leaves no room for the suffix.
        return Choices()
    text = read_source(path).text
    try:
        return Choices.from_json(json.loads(text))
    except (ValueError, RecursionError, WorkbenchError) as error:
        raise WorkbenchError(f"cannot use {path}: {error}; mend or delete it") from None


def save_choices(source: Path, choices: Choices) -> None:
    if choices == Choices():
        choices_path(source).unlink(missing_ok=True)
    else:
        text = json.dumps(choices.to_json(), indent=2) + "\n"
        write_atomically(choices_path(source), text.encode())


def with_hand_edits(conversion: Conversion, choices: Mapping[str, Choices]) -> Conversion:
    """`conversion` with the hand edits of `choices`, whose keys are the files' paths."""
    files, findings = [], list(conversion.findings)
    for file in conversion.files:
        hand_edits = choices.get(file.path, Choices()).hand_edits
        file, misfits = apply_hand_edits(file, hand_edits)
        files.append(file)
        if hand_edits:
            lines = set(_lines_by_hand(file))
            findings = [
                _softened(found) if found.path == file.path and found.line in lines else found
                for found in findings
            ]
            findings += (misfit_finding(file, edit) for edit in misfits)
    return replace(conversion, files=tuple(files), findings=tuple(findings))


def _lines_by_hand(file: ConvertedFile) -> Iterator[int]:
    for edit in file.edits:
        if edit.rule == RULE and edit.source_start < edit.source_end:
            first = file.source.count("\n", 0, edit.source_start) + 1
            last = file.source.count("\n", 0, edit.source_end - 1) + 1
            yield from range(first, last + 1)


def _softened(finding: Finding) -> Finding:
    """The rules judged the source's line, so they cannot be sure about what replaced it."""
    if finding.severity != "error":
        return finding
    message = f"{finding.message} (The port's line is edited by hand, which may have mended this.)"
    return replace(finding, severity="warning", message=message)


def misfit_finding(file: ConvertedFile, edit: HandEdit) -> Finding:
    line = max(1, min(edit.line, file.source.count("\n")))
    text = " ".join(edit.output.split())
    what = f"which wrote `{text}`" if text else "which deleted lines"
    message = (
        f"a hand edit, {what}, is left out, because the source lines under it have changed; "
        "restore them, or make the edit again and drop this one in the editor"
    )
    return Finding(file.path, line, 1, RULE, "warning", message)
