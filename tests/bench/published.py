"""The figures in the tables of a Markdown page, each known by its row's first cell and its column.

A figure is the number that its cell starts with, or the words "not measured".
Backquotes do not count in a name.
"""

import re
from pathlib import Path

UNKNOWN = "not measured"
FIGURE = re.compile(rf"-?\d[\d,]*(\.\d+)?|{UNKNOWN}")


def cells_of(line: str) -> list[str]:
    return [cell.strip() for cell in line.strip().strip("|").split("|")]


def find(lines: list[str], row: str, column: str) -> tuple[int, int, str] | None:
    """Gives the numbers of the line and of the cell, and the figure as it is written."""
    heading: list[str] = []
    for number, line in enumerate(lines):
        names = cells_of(line.replace("`", ""))
        if not line.startswith("|"):
            heading = []
        elif not heading:
            heading = names
        elif names[0] == row and column in heading:
            place = heading.index(column)
            if figure := FIGURE.match(names[place]):
                return number, place, figure[0]
    return None


def rounded(value: float) -> str:
    """Two digits are all that a shared machine can give."""
    return f"{value:,.{0 if abs(value) >= 9.95 else 1 if abs(value) >= 0.995 else 2}f}"


def read(page: Path, row: str, column: str) -> float | None:
    found = find(page.read_text().splitlines(), row, column)
    return float(found[2].replace(",", "")) if found and found[2] != UNKNOWN else None


def write(page: Path, row: str, column: str, value: float) -> None:
    """Does nothing if the page has no such cell."""
    lines = page.read_text().splitlines()
    found = find(lines, row, column)
    if not found:
        return
    number, place, figure = found
    cells = cells_of(lines[number])
    cells[place] = cells[place].replace(figure, rounded(value), 1)
    lines[number] = f"| {' | '.join(cells)} |"
    page.write_text("\n".join(lines) + "\n")
