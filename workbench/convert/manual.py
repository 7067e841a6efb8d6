"""The rules' manual pages, made from their doc comments.

`python -m workbench.convert.manual` writes them to `docs/rules/` in a checkout.
"""

from pathlib import Path

from workbench.checkers import all_checkers
from workbench.convert.rules import all_rules
from workbench.files import write_atomically
from workbench.pages import render

FOLDER = Path(__file__).parents[2] / "docs/rules"


def pages() -> dict[str, str]:
    """The text of each page, by file name."""
    own = {f"{rule.id}.md": render("convert/templates/rule.md", rule=rule) for rule in all_rules()}
    index = render("convert/templates/index.md", rules=all_rules(), checkers=all_checkers())
    return {"README.md": index, **own}


def main() -> None:
    current = pages()
    for path in FOLDER.glob("*.md"):
        if path.name not in current:
            path.unlink()
    for name, text in current.items():
        write_atomically(FOLDER / name, text.encode())


if __name__ == "__main__":
    main()
