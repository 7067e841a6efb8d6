"""Which of a project's files hold code for the GPU, whatever they are called."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from workbench.findings import Finding
from workbench.includes import include_spellings
from workbench.libraries.headers import is_library_header, is_vendored_library
from workbench.libraries.table import library_of_name, unmirrored_header
from workbench.project.buildfiles import kind_of_build_file
from workbench.project.layout import GPU_SUFFIXES, HEADER_SUFFIXES, SOURCE_SUFFIXES, Project

_CODE_SUFFIXES = (*SOURCE_SUFFIXES, *HEADER_SUFFIXES)
_RARER_SUFFIXES = (".cuda", ".cuinl", ".hcu", ".icc", ".tcc", ".txx", ".def", ".c++", ".h++")
_NOT_BUILT = (
    *(".md", ".rst", ".txt", ".html", ".tex", ".ipynb", ".json", ".xml", ".dox", ".adoc", ".log"),
    *(".orig", ".bak", ".old", ".rej", ".patch", ".diff", ".d", ".ptx", ".s", ".ll", ".svg"),
)
_GPU_WORD = re.compile(
    r"(?i:cuda|\bhip)|__(?:global|device|host|shared|constant|half|nv_|NVCC|shfl|sync|ldg|ballot)"
    r"|<<<|\b(?:dim3|(?:float|double|u?int|uchar)[234]|(?:thread|block)Idx|warpSize|atomic[A-Z]\w+)\b"
)
_CUDA_CODE = re.compile(
    rb"#[ \t]*include[ \t]*[<\"]cuda|\b__(?:global|device)__\s+\w|\bcudaMalloc\w*\("
)
_PROSE = ("README", "DOXYFILE", "CHANGE", "NEWS")
_MOST_BYTES_LOOKED_AT = 1 << 18


def is_converted(project: Project, path: Path) -> bool:
    """Whether this file of C or C++ concerns the GPU, and is the project's own."""
    name = project.name(path)
    # From another folder, the includes of a linked source lead elsewhere. So it needs its own port.
    is_alias = path.is_symlink() and path.resolve().parent == path.parent
    if is_vendored_library(name) or "cuda_compat/" in name or is_alias:
        return False
    if path.suffix.lower() in (*GPU_SUFFIXES, ".cuh") or _GPU_WORD.search(project.text(path)):
        return True
    if not project.text(path):  # If it is too long to read, its conversion says so.
        return _first_cuda_line(path) is not None
    headers = (spelling[1:-1] for spelling in include_spellings(project.text(path)))
    return any(is_library_header(header) or unmirrored_header(header) for header in headers) or any(
        map(library_of_name, set(re.findall(r"\w+(?:::)?", project.code(path))))
    )


def code_files(project: Project) -> list[Path]:
    """Sources and headers, also with names such as `config.h.in` and `kernels.h.cuda`."""
    paths = (project.root / name for name in project.listing.files)
    return [path for path in paths if _is_code(path)]


def _is_code(path: Path) -> bool:
    suffixes = [suffix.lower() for suffix in path.suffixes]
    is_named_so = any(suffix in (*_CODE_SUFFIXES, *_RARER_SUFFIXES) for suffix in suffixes)
    return is_named_so and suffixes[-1] not in (*_NOT_BUILT, ".py", ".sh", ".gz", ".o")


def is_template(path: Path) -> bool:
    """Whether a build makes a source or a header out of this, and may fill in its gaps."""
    return _is_code(path) and path.suffix.lower() not in (*_CODE_SUFFIXES, *_RARER_SUFFIXES)


def unconverted_cuda(project: Project, converted: Iterable[str]) -> Iterator[Finding]:
    """CUDA in files of other languages, such as a kernel's text in Python."""
    for name in sorted(set(project.listing.files).difference(converted)):
        path = project.root / name
        is_prose = path.suffix.lower() in _NOT_BUILT or path.name.upper().startswith(_PROSE)
        if _is_code(path) or is_prose or kind_of_build_file(name) == "make":
            continue
        if line := _first_cuda_line(path):
            message = "this is CUDA, but the file is not C++, so it is copied unconverted"
            yield Finding(str(path), line, 1, "unconverted", "warning", message)


def _first_cuda_line(path: Path) -> int | None:
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES_LOOKED_AT)
    except OSError:  # Copying it says what is wrong.
        return None
    found = None if b"\0" in data else _CUDA_CODE.search(data)
    return data.count(b"\n", 0, found.start()) + 1 if found else None


def allowing_for_templates(project: Project, findings: Iterable[Finding]) -> Iterator[Finding]:
    """A template is not C++ yet, and a header that is made from one is not missing."""
    made_from = {path.stem: path for path in code_files(project) if is_template(path)}
    for finding in findings:
        path = Path(finding.path)
        if finding.rule == "syntax-errors" and is_template(path):
            continue
        if finding.rule == "missing-header" and made_from:
            line = "".join(project.text(path).splitlines()[finding.line - 1 : finding.line])
            for header in (Path(spelling[1:-1]).name for spelling in include_spellings(line)):
                if template := made_from.get(header):
                    message = (
                        f"the build makes {header} from {project.name(template)}, "
                        "so this file was converted without knowing what it declares"
                    )
                    finding = replace(finding, severity="note", message=message)
        yield finding
