"""The commands of a CMake file, with their places."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

_TOKEN = re.compile(
    r"(?P<comment>#\[(?P<a>=*)\[.*?\](?P=a)\]|#[^\n]*)"
    r"|(?P<open>\()|(?P<close>\))"
    r'|(?P<word>\[(?P<b>=*)\[.*?\](?P=b)\]|(?:"(?:\\.|[^"\\])*"|\\.|[^\s()#"\\])+)',
    re.DOTALL,
)


@dataclass(frozen=True)
class Command:
    name: str
    """In lower case."""
    start: int
    end: int
    spellings: tuple[str, ...]
    """Of its arguments."""
    runs: tuple[tuple[int, int], ...]
    """The stretches between the parentheses that hold no comment."""

    @cached_property
    def arguments(self) -> tuple[str, ...]:
        """With no quotes around them."""
        return tuple(word.strip('"') for word in self.spellings)


def parse_commands(text: str) -> Iterator[Command]:
    name, depth, run_start = None, 0, 0
    arguments: list[str] = []
    runs: list[tuple[int, int]] = []
    for token in _TOKEN.finditer(text):
        if depth == 0:
            if token["open"] and name:
                depth, run_start, arguments, runs = 1, token.end(), [], []
            elif token["word"]:
                name = token
        elif token["word"]:
            arguments.append(token[0])
        elif token["comment"]:
            runs.append((run_start, token.start()))
            run_start = token.end()
        else:
            depth += 1 if token["open"] else -1
            if depth == 0 and name:
                runs.append((run_start, token.start()))
                yield Command(
                    name[0].lower(), name.start(), token.end(), tuple(arguments), tuple(runs)
                )
