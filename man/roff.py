"""Sets the Markdown that this project writes in the man macros."""

from __future__ import annotations

import re
import textwrap

GLYPHS = {"\\": r"\e", "-": r"\-", "'": r"\(aq", "`": r"\(ga", '"': r"\(dq", "^": r"\(ha",
          "~": r"\(ti", "\n": " "}
SPAN = r"`(?P<code>[^`]+)`|\*\*(?P<bold>.+?)\*\*|\*(?P<italic>\S.*?)\*|\\(?P<escaped>.)|[^`*\\]+|."
LIST_MARK = r"^ *([-*]|\d+\.) "


def literal(text: str) -> str:
    return "".join(GLYPHS.get(it, it if it.isascii() else f"\\[u{ord(it):04X}]") for it in text)


def styled(span: re.Match[str]) -> str:
    if span["code"] or span["bold"]:
        return rf"\fB{literal(span['code']) if span['code'] else spans(span['bold'])}\fR"
    if span["italic"]:
        return rf"\fI{spans(span['italic'])}\fR"
    return literal(span["escaped"] or span[0])


def spans(text: str) -> str:
    return re.sub(SPAN, styled, " ".join(text.split()))


def line(roff: str) -> str:
    return rf"\&{roff}" if roff.startswith(".") else roff


def tagged(term: str, text: str) -> list[str]:
    return [".TP", line(spans(term)), line(spans(text)) or r"\&"]


def example(text: str) -> list[str]:
    lines = textwrap.dedent(text).split("\n")
    return [".PP", ".in +4n", ".EX", *(line(literal(it)) for it in lines), ".EE", ".in"]


def table(text: str) -> list[str]:
    """As a list, since a terminal is too narrow for cells that hold sentences."""
    titles, _, *rows = [[cell.strip() for cell in re.split(r"(?<!\\)\|", row)[1:-1]]
                        for row in text.split("\n")]
    result = [".PP", spans(f"*{', '.join(titles[:-1])}: {titles[-1]}*")]
    for *keys, meaning in rows:
        result += tagged(", ".join(keys), meaning)
    return result


def items(text: str) -> list[str]:
    opening, *parts = re.split(LIST_MARK, text, flags=re.M)
    result = [".PP", line(spans(opening))] if opening else []
    for mark, item in zip(parts[::2], parts[1::2]):
        result += [f".IP {mark} 4" if mark.endswith(".") else r".IP \(bu 2", line(spans(item))]
    return result


def block(text: str) -> list[str]:
    if heading := re.fullmatch(r"(#+) (.*)", text):
        return [f'{".SH" if heading[1] == "#" else ".SS"} "{spans(heading[2])}"']
    if text.startswith("```"):
        return example("\n".join(text.split("\n")[1:-1]))
    if text.startswith("    "):
        return example(text)
    if text.startswith("|"):
        return table(text)
    term, colon, meaning = text.partition("\n: ")
    return tagged(term, meaning) if colon else items(text)


def typeset(markdown: str) -> str:
    blocks = re.findall(r"^```(?:.*\n)+?```$|(?:^.+\n?)+", markdown, flags=re.M)
    roff = "".join(f"{it}\n" for text in blocks for it in block(text.rstrip("\n")))
    return re.sub(r"^(\.S[HS] .*\n)\.PP\n", r"\1", roff, flags=re.M)
