import argparse
import sys
from pathlib import Path

from workbench import api
from workbench.cli import options
from workbench.cli.output import print_findings, print_json, remark, showing_progress
from workbench.convert import Conversion
from workbench.errors import WorkbenchError
from workbench.findings import has_errors
from workbench.project.listings import unified_diff
from workbench.project.report import PortReport
from workbench.wording import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="a source file or a project's folder")
    add("-o", "--output", type=Path, metavar="OUT", help="default for a file: standard output")
    add("--inplace", "-inplace", action="store_true", help="replace the input; keep NAME.prehip")
    add("--force", action="store_true", help="replace outputs that were edited by hand")
    add("--diff", action="store_true", help="print the changes as a unified diff")
    add("--examine", "-examine", action="store_true", help="write nothing; print statistics")
    add("--print-stats", "-print-stats", action="store_true", help="print statistics as well")
    roc = "use rocBLAS, not hipBLAS"
    add("--roc", "-roc", dest="enable", action="append_const", const="rocblas", help=roc)
    options.add_database_option(parser)
    options.add_configure_options(parser)
    options.add_source_options(parser)
    options.add_rule_options(parser)
    options.add_json_option(parser)
    parser.epilog = "A compiler's flags may follow --: workbench convert a.cu -- -Iinclude -DN=4"


def run(arguments: argparse.Namespace) -> int:
    paths = arguments.paths
    reports_only = arguments.examine or arguments.diff or arguments.json
    prints_port = not (arguments.output or arguments.inplace or reports_only)
    if len(paths) > 1 and (arguments.output or prints_port):
        raise WorkbenchError("several inputs need --inplace; or convert their folder with -o")
    if prints_port and paths[0].is_dir():
        raise WorkbenchError("a folder needs -o OUT, --inplace, --diff or --examine")
    conversion = Conversion((), {}, ())
    for path in paths:
        one = _convert(path, arguments)
        conversion = Conversion(
            (*conversion.files, *one.files),
            conversion.support_headers | one.support_headers,
            tuple(dict.fromkeys((*conversion.findings, *one.findings))),
        )
    if prints_port:
        _print_port(conversion)
    elif arguments.json:
        print_json(_summary(conversion))
    elif arguments.diff:
        print("".join(map(unified_diff, conversion.files)), end="")
    is_free = not (prints_port or arguments.json or arguments.diff)
    stream = sys.stdout if is_free else sys.stderr
    if not arguments.json:
        print_findings(conversion.findings, stream)
    if arguments.examine or arguments.print_stats:
        print(PortReport(" ".join(map(str, paths)), conversion), file=stream)
    if (arguments.output or arguments.inplace) and not (arguments.examine or arguments.json):
        remark(_outcome(conversion, arguments.output))
    return int(has_errors(conversion.findings))


def _convert(path: Path, arguments: argparse.Namespace) -> Conversion:
    with showing_progress() as progress:
        return api.convert(
            path,
            None if arguments.examine else arguments.output,
            in_place=arguments.inplace and not arguments.examine,
            overwrite=arguments.force,
            database=arguments.database,
            configure=arguments.configure,
            progress=progress,
            settings=options.settings_with_flags(arguments, path),
        )


def _print_port(conversion: Conversion) -> None:
    sys.stdout.buffer.write(conversion.main.encode())
    changed = [file.name for file in conversion.files[1:] if file.converted != file.source]
    if needed := [*changed, *conversion.support_headers]:
        remark(f"The port also needs {', '.join(needed)}; -o OUT writes them beside it.")


def _outcome(conversion: Conversion, output: Path | None) -> str:
    severities = [finding.severity for finding in conversion.findings]
    counts = [counted(sum(len(file.edits) for file in conversion.files), "edit")]
    counts += (counted(severities.count(s), s) for s in ("error", "warning") if s in severities)
    place = f"to {output}" if output else "in place"
    return f"Converted {counted(len(conversion.files), 'file')} {place}: {', '.join(counts)}."


def _summary(conversion: Conversion) -> dict[str, object]:
    files = [{"path": file.path, "edits": len(file.edits)} for file in conversion.files]
    return {
        "findings": [finding.to_json() for finding in conversion.findings],
        "files": files,
        "support_headers": list(conversion.support_headers),
    }
