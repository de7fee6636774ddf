"""The figures in the tables of a Markdown page, each known by its row's first cell and its column.

A figure is the number that its cell starts with. Backquotes do not count in a name.
"""

import re
import sys
from pathlib import Path

NUMBER = re.compile(r"-?\d[\d,]*(\.\d+)?")


def cells_of(line: str) -> list[str]:
    return [cell.strip() for cell in line.strip().strip("|").split("|")]


def find(lines: list[str], row: str, column: str) -> tuple[int, int, str]:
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
            if figure := NUMBER.match(names[place]):
                return number, place, figure[0]
    sys.exit(f"no figure is published in the row '{row}' and the column '{column}'")


def rounded(value: float) -> str:
    """Two digits are all that a shared machine can give."""
    return f"{value:,.{0 if abs(value) >= 9.95 else 1 if abs(value) >= 0.995 else 2}f}"


def read(page: Path, row: str, column: str) -> float:
    return float(find(page.read_text().splitlines(), row, column)[2].replace(",", ""))


def write(page: Path, row: str, column: str, value: float) -> None:
    lines = page.read_text().splitlines()
    number, place, figure = find(lines, row, column)
    cells = cells_of(lines[number])
    cells[place] = cells[place].replace(figure, rounded(value), 1)
    lines[number] = f"| {' | '.join(cells)} |"
    page.write_text("\n".join(lines) + "\n")
