"""Which of a project's Python files build an extension, and which ones test it."""

import re
from pathlib import Path

from workbench.project.layout import Project

_BUILDS = re.compile(r"\bcpp_extension\b|\bCUDAExtension\b")
_NOT_ITS_OWN = re.compile(r"(?i)(?:^|/)(?:3rd|third|extern|vendor|deps|site-packages|\.)[^/]*/")
_NAMED_AS_TEST = re.compile(r"(?:^|/)(?:tests?(?:_\w*)?|\w*_tests?)\.py$")
_FOUND_BY_PYTEST = re.compile(r"(?:^|/)(?:test_\w*|\w*_test)\.py$")
_TEST_FUNCTION = re.compile(r"(?m)^[ \t]*def test\w*\(\s*(\w*)")
_USES_A_FRAMEWORK = re.compile(r"\b(?:pytest|unittest|hypothesis|TestCase)\b")


def python_files(project: Project) -> dict[str, str]:
    """The text of each, by its name. Those of libraries that the project carries are left out."""
    names = (one for one in project.listing.files if one.endswith(".py"))
    return {
        name: project.text(project.root / name) for name in names if not _NOT_ITS_OWN.search(name)
    }


def builds_extension(text: str) -> bool:
    return bool(_BUILDS.search(text))


def is_extension(project: Project) -> bool:
    """A library with a build of its own, and bindings in a folder below, is not one."""
    names = [name for name, text in python_files(project).items() if builds_extension(text)]
    files = set(project.listing.files)
    if "pyproject.toml" in files and builds_extension(
        project.text(project.root / "pyproject.toml")
    ):
        return True
    is_package = not files.isdisjoint(("setup.py", "pyproject.toml"))
    has_own_build = not files.isdisjoint(("CMakeLists.txt", "Makefile"))
    return bool(names) and (is_package or not has_own_build or any("/" not in n for n in names))


def setup_folders(project: Project) -> list[str]:
    """Those in which setuptools builds an extension. There are none if `load` builds it."""
    texts = python_files(project)
    setups = {str(Path(n).parent): text for n, text in texts.items() if Path(n).name == "setup.py"}
    settings = project.root / "pyproject.toml"
    is_declared = settings.is_file() and re.search("ext-modules|cmdclass", project.text(settings))
    if is_declared or re.search("ext_modules|cpp_extension", setups.get(".", "")):
        return ["."]
    return [folder for folder, text in setups.items() if builds_extension(text)]


def package_folders(project: Project, copy: Path) -> list[Path]:
    """Where Python must look in a built `copy`, to import the project as if it were installed."""
    packages = {
        Path(name).parent for name in python_files(project) if name.endswith("/__init__.py")
    }
    tops = {one.parent for one in packages if one.parent not in packages}
    usual = (str(top) for top in sorted(tops) if top.name in ("src", "python", "lib"))
    folders = [copy / name for name in (".", *setup_folders(project), *usual)]
    stated = (info.parent for folder in folders for info in sorted(folder.glob("*/*.egg-info")))
    return list(dict.fromkeys([*folders, *stated]))


def pytest_arguments(project: Project) -> list[str] | None:
    """Those with which pytest finds the project's tests, and runs no script. None with no tests."""
    modules, scripts = _test_files(project)
    if any(map(_FOUND_BY_PYTEST.search, modules)):
        return [f"--ignore={name}" for name in scripts]
    return modules or None


def test_scripts(project: Project) -> list[str]:
    return _test_files(project)[1]


def _test_files(project: Project) -> tuple[list[str], list[str]]:
    """Those for pytest, and those that are run as programs."""
    texts = python_files(project)
    has_fixtures = any(Path(name).name == "conftest.py" for name in texts)
    modules, scripts = list[str](), list[str]()
    # Such as the same kernels' bindings for another framework.
    others = {Path(n).parent for n in texts if n.endswith("/setup.py")}
    others = others - set(map(Path, built)) if (built := setup_folders(project)) != ["."] else set()
    for name in filter(_NAMED_AS_TEST.search, texts):
        if built and not others.isdisjoint(Path(name).parents):
            continue
        first_parameters = set(_TEST_FUNCTION.findall(texts[name]))
        is_for_pytest = _USES_A_FRAMEWORK.search(texts[name]) or (
            first_parameters and (has_fixtures or first_parameters <= {"", "self"})
        )
        (modules if is_for_pytest else scripts).append(name)
    return modules, scripts
