"""Composes the Markdown of a man page, for lowdown, from text that has its one copy elsewhere.

Usage: compose.py NAME.1 NOTES.md PROGRAM     from its --help
       compose.py NAME.3 NOTES.md HEADER...   from the public headers
       compose.py NAME.5 NOTES.md SPEC.md     from the specification

The notes add what those do not say. In them, a line "@include FILE" stands for that file.
"""

from __future__ import annotations

import re
import subprocess
import sys
import textwrap
from pathlib import Path

ORDER = ["NAME", "SYNOPSIS", "DESCRIPTION", "OPTIONS", None,
         "EXIT STATUS", "ENVIRONMENT", "FILES", "EXAMPLES", "SEE ALSO"]


class Page:
    def __init__(self) -> None:
        self.sections: dict[str, list[str]] = {}

    def add(self, heading: str, *paragraphs: str) -> None:
        self.sections.setdefault(heading.upper(), []).extend(paragraphs)

    def add_markdown(self, text: str) -> None:
        _, *parts = re.split(r"^# (.*)\n", text, flags=re.M)
        for heading, body in zip(parts[::2], parts[1::2]):
            self.add(heading, body.strip("\n"))

    def __str__(self) -> str:
        headings = sorted(self.sections, key=lambda it: ORDER.index(it if it in ORDER else None))
        return "\n\n".join(paragraph for heading in headings
                           for paragraph in [f"# {heading}", *self.sections[heading]])


def read_notes(path: Path) -> str:
    def included(line: re.Match[str]) -> str:
        text = read_notes(path.parent / line[1])
        return code(text) if line[1].endswith(".c") else text.rstrip()
    return re.sub(r"^@include (.*)$", included, path.read_text("utf-8"), flags=re.M)


def plain(text: str) -> str:
    return re.sub(r"([][\\`*_<>&^~]|^[-#|+:])", r"\\\1", " ".join(text.split()))


def code(text: str) -> str:
    return "```\n" + textwrap.dedent(text.expandtabs()).strip("\n") + "\n```"


def definition(term: str, text: str) -> str:
    return f"{term}\n: {text}"


def marked_up(syntax: str) -> str:
    """What is typed as it stands is bold, and what stands for something else is italic."""
    def styled(word: re.Match[str]) -> str:
        if word[1]:
            return f"**{plain(word[1])}**"
        return f"*{word[2]}*" if word[2] else plain(word[0])
    return re.sub(r"(-[-\w?%]+|[a-z][-a-z0-9]*)|([A-Z]+)|\S", styled, syntax)


def add_help_section(page: Page, heading: str, body: str) -> None:
    title = heading.split(",")[0]
    if title == "Examples":
        page.add(title, code(body))
        return
    if title != heading:
        page.add(title, plain(heading) + ":")
    rows = [re.split(r"\s{2,}", row.strip(), maxsplit=1)
            for row in re.split(r"\n(?= {2,6}\S)", body)]
    if all(len(row) == 1 for row in rows):
        page.add(title, "\n".join(f"- {marked_up(row[0])}" for row in rows))
    else:
        page.add(title, *(definition(marked_up(term), plain(text)) for term, text in rows))


def add_help(page: Page, program: Path) -> None:
    text = subprocess.run([program, "--help"], check=True, stdout=subprocess.PIPE, text=True).stdout
    opening, *sections, _ = text.split("\n\n")
    usage, purpose, *rest = opening.split("\n")
    name = usage.split()[1]
    page.add("NAME", f"{name} - {plain(purpose[0].lower() + purpose[1:].rstrip('.'))}")
    page.add("SYNOPSIS", marked_up(usage.split(" ", 1)[1]))
    page.add("DESCRIPTION", plain(" ".join([purpose, *rest])))
    for section in sections:
        heading, body = section.split(":\n", 1)
        add_help_section(page, heading, body)


def add_specification(page: Page, path: Path) -> None:
    text = path.read_text("utf-8")
    text = re.sub(r"\[([^]]*)\]\([^)\s]*\)", r"\1", text)
    text = re.sub(r"^#(?=#+ )", "", text.split("\n", 1)[1], flags=re.M)
    page.add_markdown("# DESCRIPTION\n" + text)


def prose(comment: str) -> list[str]:
    text = re.sub(r"^ \* ?", "", comment.strip("/*"), flags=re.M).strip()
    return [code(part) if part.startswith("\t") else re.sub(r"@p (\w+)", r"*\1*", plain(part))
            for part in text.split("\n\n")]


def add_header(page: Page, path: Path) -> None:
    text = path.read_text("utf-8")
    text = re.sub(r"^#ifdef __cplusplus\n.*\n#endif\n", "", text, flags=re.M)
    text = re.sub(r"^#(include|ifndef|endif|undef|define \w+_H$).*\n", "", text, flags=re.M)
    heading = path.name
    for part in re.split(r"^(/\*(?:.|\n)*?\*/|// .*)\n", text, flags=re.M):
        if part.startswith("// "):
            heading = part[3:]
        elif part.startswith("/*"):
            page.add(heading, *prose(part))
        elif part.strip():
            page.add(heading, code(re.sub(r" +\\\n", r" \\\n", part.replace("///<", "//"))))


def main(file_name: str, notes: str, *sources: str) -> None:
    name, section = file_name.split(".")
    page = Page()
    for source in sources:
        {"1": add_help, "3": add_header, "5": add_specification}[section](page, Path(source))
    page.add_markdown(read_notes(Path(notes)))
    print(f"title: {name.upper()}\nsection: {section}\n\n{page}")


if __name__ == "__main__":
    main(*sys.argv[1:])
