"""What a rule sees: a source file with the local headers that it reaches."""

from collections.abc import Callable, Sequence
from functools import cached_property

from workbench.analysis import parsing
from workbench.analysis.program import Passes, Program
from workbench.analysis.views import Patch
from workbench.convert.identifiers import Identifiers
from workbench.convert.model import Conversion
from workbench.convert.names import as_cuda
from workbench.libraries.headers import HIP_HEADERS, is_hip_header
from workbench.settings import Settings
from workbench.source.hip_switches import hip_switches, switched_off, switched_on
from workbench.source.includes import Sources
from workbench.source.memo import remembered
from workbench.source.syntax import function_at
from workbench.source.tokens import Directive, SourceFile, Span, Token
from workbench.targets import Language

ONE_SOURCE_MARK = "// This file builds both as CUDA and as HIP."


class Unit(Identifiers):
    """Each parse is made when it is first asked for. Without `is_parsed`, all are empty."""

    parsed_port: Callable[[], Passes]
    """Waits for the parse of the port that the rules make by default."""

    convert_text: Callable[[str, Sequence[str]], Conversion]
    """Converts CUDA that these files hold as text, with these further macros defined."""

    def __init__(self, sources: Sources, settings: Settings, *, is_parsed: bool = True) -> None:
        super().__init__(sources.files)
        self.sources, self.settings, self.main = sources, settings, sources.files[0]
        self.language = _language(sources.files)
        self.is_cuda, self.is_c = self.language == "cuda", self.main.suffix == ".c"
        self.start = Span(self.main, 0, 0)
        """The place of findings about the whole file."""
        self.is_parsed = is_parsed and bool(self.main.tokens)
        self._programs: list[Program] = []

    @cached_property
    def passes(self) -> Passes:  # type: ignore[override]
        """The input, in its own language."""
        return self.parse(self.language)

    @property
    def program(self) -> Program:
        """As the device pass sees the input. It has the host functions too."""
        return self.passes.programs[0]

    @property
    def mends(self) -> list[Patch]:
        """What clang needed to take the input."""
        return [patch for mend in self.program.mends for patch in mend.patches]

    @cached_property
    def cuda(self) -> Passes:
        """The input if it is CUDA. HIP from another tool is renamed back."""
        if self.is_cuda:
            return self.passes
        patches = as_cuda(self.files)
        return Passes() if patches is None else self.parse("cuda", [*patches, *self.mends])

    @cached_property
    def hip(self) -> Passes:
        """The input if it is HIP, or else its port, with the places of the input.

        Only rules that report may use it, since it needs the changes of all the others.
        """
        return self.passes if self.language == "hip" else self.parsed_port()

    def parse(self, language: Language, patches: Sequence[Patch] | None = None) -> Passes:
        if not self.is_parsed:
            return Passes()
        settings = switched_off(self.settings)
        if language == "hip":
            settings = switched_on(self.settings, hip_switches([file.text for file in self.files]))
        passes = parsing.parse(self.files, language, settings, patches)
        self._programs += passes.programs
        return passes

    def release(self) -> None:
        """Free the parses now. The garbage collector would take much longer."""
        for program in self._programs:
            program.rows.clear()
        vars(self).clear()

    def includes(self, *headers: str) -> list[Directive]:
        """The directives that include one of these, other than a local namesake."""
        local = self.sources.included
        return [one for one in self.directives if one.header in headers and one not in local]

    def is_inactive(self, token: Token) -> bool:
        """Whether neither the device pass nor the host pass compiles `token`."""
        return self.passes.skips(token)

    def is_compiled(self, token: Token) -> bool:
        """False in an inactive branch, and in a macro that nothing uses."""
        macro = token.directive.macro if token.directive else None
        is_used = not macro or any(use.is_code for use in self.named(macro.text))
        return is_used and not self.is_inactive(token)

    def is_device_only(self, token: Token) -> bool:
        """Whether the host never runs `token`. In dead code, its function's head tells."""
        if nodes := self.passes.at(token):
            return not any(node.may_run_on_host for node in nodes)
        function = None if token.directive else function_at(token)
        return bool(function and function.on_device and "__host__" not in function.head.text)

    @property
    def is_for_nvcc(self) -> bool:
        """Whether nvcc compiles this unit, and not the host's compiler alone."""
        return self.main.suffix in (".cu", ".cuh") or self.has("__global__", "__device__")


def _language(files: list[SourceFile]) -> Language:
    includes = [found for file in files for found in file.directives if found.header]
    hip = [found for found in includes if is_hip_header(found.header or "")]
    if files[0].suffix == ".hip" or is_one_source(files[0]) or any(not one.branch for one in hip):
        return "hip"
    is_cuda = files[0].suffix == ".cu" or any(found.header in HIP_HEADERS for found in includes)
    return "hip" if hip and not is_cuda else "cuda"


@remembered
def is_one_source(file: SourceFile) -> bool:
    return any(found.text == ONE_SOURCE_MARK for found in file.comments)
