"""A project's verdicts in JUnit's XML, which CI services read."""

from xml.etree import ElementTree

from workbench.findings import has_errors
from workbench.project.testing.report import TestOutcome, TestResult, TestsReport
from workbench.project.verifying.report import ProjectReport

_ELEMENTS = {"mismatch": "failure", "run-error": "failure", "skipped": "skipped"}
"""Any other verdict but a match is an `error`: the port was not shown to be right or wrong."""


def junit_xml(report: ProjectReport) -> bytes:
    """A suite for each target. It has a failure or an error whenever the report is not `ok`."""
    suites = ElementTree.Element("testsuites", name="workbench verify")
    for target in report.targets:
        suite = ElementTree.SubElement(suites, "testsuite", name=target.arch)
        for test in _tests(report):
            for outcome in (one for one in test.outcomes if one.arch == target.arch):
                _add_case(suite, test, outcome)
        for name, kind in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
            suite.set(name, str(len(suite.findall(f"testcase/{kind}"))))
        suite.set("tests", str(len(suite)))
    return _as_bytes(suites)


def junit_xml_of_failure(message: str) -> bytes:
    """For a verification that could not start, so that no earlier file passes for its result."""
    suites = ElementTree.Element("testsuites", name="workbench verify")
    counts = {"tests": "1", "failures": "0", "errors": "1", "skipped": "0"}
    suite = ElementTree.SubElement(suites, "testsuite", counts, name="the project")
    case = ElementTree.SubElement(suite, "testcase", name="the project")
    ElementTree.SubElement(case, "error", message=_legal(message))
    return _as_bytes(suites)


def _as_bytes(suites: ElementTree.Element) -> bytes:
    ElementTree.indent(suites)
    return bytes(ElementTree.tostring(suites, encoding="utf-8", xml_declaration=True)) + b"\n"


def _tests(report: ProjectReport) -> list[TestResult]:
    if isinstance(report, TestsReport):
        tests = list(report.tests)
    else:
        tests = [
            TestResult(
                run.command,
                tuple(
                    TestOutcome(one.arch, one.verdict, one.reason, ((run.command, one),))
                    for one in run.report.targets
                ),
            )
            for run in report.runs
        ]
    whole = [TestOutcome(one.arch, one.verdict, one.reason) for one in report.overall]
    if has_errors(report.findings):
        first = next(str(one) for one in report.findings if one.severity == "error")
        matching = (one.arch for one in report.targets if one.verdict == "match")
        whole += (TestOutcome(arch, "inconclusive", first) for arch in matching)
    return [*tests, TestResult("the project", tuple(whole), report.own_findings)]


def _add_case(suite: ElementTree.Element, test: TestResult, outcome: TestOutcome) -> None:
    case = ElementTree.SubElement(
        suite,
        "testcase",
        classname=outcome.arch,
        name=_legal(test.name),
        time=f"{test.seconds:.3f}",
    )
    if outcome.status not in ("match", "passed"):
        kind, message = _ELEMENTS.get(outcome.status, "error"), _legal(outcome.reason)
        element = ElementTree.SubElement(case, kind, type=outcome.status, message=message)
        errors = (str(one) for one in test.findings if one.severity == "error")
        element.text = "\n".join(map(_legal, [*outcome.details(), *errors]))


def _legal(text: str) -> str:
    """XML cannot hold control characters."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
