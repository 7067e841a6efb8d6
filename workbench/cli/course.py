import argparse
from pathlib import Path

from workbench import classroom
from workbench.cli.output import remark
from workbench.errors import WorkbenchError
from workbench.files import write_atomically


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action",
        choices=("build", "grade"),
        help="build: write FOLDER/learner and FOLDER/teacher; grade: mark the notebooks in FOLDER",
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "-o", dest="output", type=Path, default=Path("grades.csv"), help="default: grades.csv"
    )
    parser.add_argument("--force", action="store_true", help="replace the CSV file if it exists")
    parser.add_argument(
        "--timeout", type=int, default=300, help="seconds for one cell of an answer (default: 300)"
    )


def run(arguments: argparse.Namespace) -> int:
    if arguments.action == "build":
        for audience in ("learner", "teacher"):
            classroom.install(arguments.folder / audience, audience)
        remark(f"the copies are in {arguments.folder}; files that were there are unchanged")
        return 0
    from workbench.classroom import grading

    if arguments.timeout <= 0:
        raise WorkbenchError(f"--timeout must be above 0 seconds, not {arguments.timeout}")
    if arguments.output.exists() and not arguments.force:
        raise WorkbenchError(f"{arguments.output} exists; add --force to replace it")
    grades = grading.grade_folder(arguments.folder, arguments.timeout, remark)
    write_atomically(arguments.output, grading.to_csv(grades))
    for learner, (total, out_of) in grading.totals(grades).items():
        remark(f"{learner}: {total} of {out_of}")
    passed = sum(grade.passed for grade in grades)
    remark(f"wrote {arguments.output}: {passed} of {len(grades)} passed")
    return 0
