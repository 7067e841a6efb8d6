"""The rules' manual pages, made from their doc comments.

`python -m workbench.convert.manual` writes them to `docs/rules/` in a checkout.
"""

from pathlib import Path

from workbench.checkers import all_checkers
from workbench.convert.rule import Kind, Rule
from workbench.convert.rules import all_rules
from workbench.files import write_atomically

FOLDER = Path(__file__).parents[2] / "docs/rules"

_NOTICE = "<!-- Made by `python -m workbench.convert.manual`. Edit the rule's doc comment. -->"
_CHECKERS = "They find faults while a program runs; see [finding faults](../faults.md)."
_KINDS: dict[Kind, tuple[str, str]] = {
    "safe": ("Safe rules", "On by default; `--disable {id}` turns it off."),
    "opt-in": ("Opt-in rules", "Off by default; `--enable {id}` turns it on."),
    "report": ("Rules that only report", "It changes no code; `--disable {id}` turns it off."),
}


def pages() -> dict[str, str]:
    """The text of each page, by file name."""
    return {"README.md": _index(), **{f"{rule.id}.md": _page(rule) for rule in all_rules()}}


def _page(rule: Rule) -> str:
    summary, _, rest = rule.doc.partition("\n")
    inputs = " and ".join(language.upper() for language in rule.reads)
    status = f"{_KINDS[rule.kind][1].format(id=rule.id)} It reads {inputs}."
    return f"{_NOTICE}\n# {rule.id}\n\n{summary}\n\n{status}\n{rest}\n"


def _index() -> str:
    lines = [_NOTICE, "# Rules"]
    for kind, (title, _) in _KINDS.items():
        lines += ["", f"## {title}", "", "| Rule | What it does |", "|---|---|"]
        rules = (rule for rule in all_rules() if rule.kind == kind)
        lines += (f"| [{rule.id}]({rule.id}.md) | {rule.summary} |" for rule in rules)
    lines += ["", "## Checkers", "", _CHECKERS, "", "| Checker | What it finds |", "|---|---|"]
    pages = "../../workbench/checkers"
    lines += (f"| [{one.id}]({pages}/{one.id}.md) | {one.summary} |" for one in all_checkers())
    return "\n".join(lines) + "\n"


def main() -> None:
    current = pages()
    for path in FOLDER.glob("*.md"):
        if path.name not in current:
            path.unlink()
    for name, text in current.items():
        write_atomically(FOLDER / name, text.encode())


if __name__ == "__main__":
    main()
