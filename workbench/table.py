"""Tables for the terminal."""

import io
from collections.abc import Iterable, Sequence

_NO_WRAPPING = 1 << 16


def text_table(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Numbers go to the right of their column, and text to the left. A row is never wrapped."""
    from rich.console import Console  # Slow to import.
    from rich.table import Table

    cells = list(rows)
    table = Table(box=None, padding=(0, 0, 0, 2))
    for column, title in enumerate(titles):
        is_numeric = any(isinstance(row[column], int) for row in cells)
        table.add_column(title, justify="right" if is_numeric else "left")
    for row in cells:
        table.add_row(*map(str, row))
    text = io.StringIO()
    Console(
        file=text,
        width=_NO_WRAPPING,
        color_system=None,
        force_jupyter=False,
        force_terminal=False,
        markup=False,
        emoji=False,
    ).print(table)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())
