"""Tables for the terminal."""

from collections.abc import Iterable, Sequence


def text_table(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Numbers go to the right of their column, and text to the left."""
    table = [titles, *rows]
    columns = list(zip(*table, strict=True))
    widths = [max(len(str(cell)) for cell in column) for column in columns]
    numeric = [any(isinstance(cell, int) for cell in column) for column in columns]
    lines = (
        "  ".join(
            str(cell).rjust(width) if right else str(cell).ljust(width)
            for cell, width, right in zip(row, widths, numeric, strict=True)
        )
        for row in table
    )
    return "\n".join(f"  {line}".rstrip() for line in lines)
