"""Respelling that needs only the text, and leaves every offset as it is."""

import re
from collections.abc import Iterator

_NOT_CODE = re.compile(
    r"""//(?:\\\r?\n|[^\n])*
      | /\*.*?(?:\*/|\Z)
      | \b(?:u8|[uUL])?R"(?P<mark>[^\s()\\]{0,16})\(.*?\)(?P=mark)"
      | "(?:\\\r\n|\\.|[^"\\\n])*"
      | (?P<number>\b\d\w*(?:'\w+)+)
      | '(?:\\.|[^'\\\n])*'
      | \\\r?\n""",
    re.DOTALL | re.VERBOSE,
)
_MAY_BE_SPACED = re.compile(r"<<[\s\\/]|>>[\s\\/]|>[\s\\/]+>>")
_OPENING = re.compile(r"(?P<operator>\boperator\s*)?(?P<chevrons><<\s*<|<\s+<\s*<)")
_IN_LAUNCH = re.compile(r"(?P<closing>>(?:\s*>){2,})|<<\s*<|[()\[\]{};\n]")
_NVCC_MACRO = re.compile(r"\b__NVCC__\b")
_KNOWS_CLANG = re.compile(r"\b__CUDA__\b")


def code_only(text: str) -> str:
    """`text` with blanks for comments, line splices and the insides of literals.

    A lone carriage return becomes a line feed.
    """

    def blank(match: re.Match[str]) -> str:
        found = match[0]
        if match["number"]:
            return found
        return " " * len(found) if found[0] in "/\\" else f'"{" " * (len(found) - 2)}"'

    return _NOT_CODE.sub(blank, re.sub(r"\r(?!\n)", "\n", text))


def in_directive(code: str, offset: int) -> bool:
    return code[code.rfind("\n", 0, offset) + 1 : offset + 1].lstrip().startswith("#")


def in_function(code: str, offset: int) -> bool:
    """Whether `offset` is inside braces other than a namespace's or a linkage block's."""
    bodies = []
    for match in re.finditer(r'(\bnamespace\b[\w\s:]*|"\s*)?\{|\}', code[:offset]):
        if match[0] != "}":
            bodies.append(not match[1])
        elif bodies:
            bodies.pop()
    return any(bodies)


def respell(text: str) -> str:
    """`text` as clang must read it to see what nvcc sees."""
    # A file that tells clang's CUDA from nvcc's has a branch of its own for clang.
    if "__NVCC__" in text and not _KNOWS_CLANG.search(text):
        text = _replace_nvcc_macro(text)
    return join_chevrons(text)


def _replace_nvcc_macro(text: str) -> str:
    for match in _NVCC_MACRO.finditer(code_only(text)):
        text = f"{text[: match.start()]}__NvCC__{text[match.end() :]}"
    return text


def join_chevrons(text: str) -> str:
    """`kernel << <1, 2 >> > ()` becomes `kernel <<< 1, 2  >>> ()`."""
    if not _MAY_BE_SPACED.search(text):
        return text
    pieces, done = [], 0
    for first, second, third in _chevrons(code_only(text)):
        between = text[first + 1 : second] + text[second + 1 : third]
        joined = "<<<" + between if text[first] == "<" else between + ">>>"
        pieces += [text[done:first], joined]
        done = third + 1
    return "".join(pieces) + text[done:]


def _chevrons(code: str) -> Iterator[list[int]]:
    """The offsets of the three characters of each launch's opening, then of its closing."""
    done = 0
    for opening in _OPENING.finditer(code):
        if opening["operator"] or opening.start() < done:
            continue
        if closing := _closing(code, opening.end()):
            yield [at for at in range(*opening.span()) if code[at] == "<"]
            yield [at for at in range(*closing.span()) if code[at] == ">"][-3:]
            done = closing.end()


def _closing(code: str, start: int) -> re.Match[str] | None:
    """The last run of `>` in the launch: earlier ones close template arguments."""
    stops = ";\n" if in_directive(code, start) else ";"
    depth, last = 0, None
    for match in _IN_LAUNCH.finditer(code, start):
        depth += (match[0] in "([{") - (match[0] in ")]}")
        if depth < 0 or (depth == 0 and (match[0] in stops or match[0][0] == "<")):
            break
        if depth == 0 and match["closing"]:
            last = match
    return last
