#!/usr/bin/env python3
"""Reads the manual's pages. Each check prints its faults, and fails if it saw nothing to check.

Usage: manual.py commands PAGE       prints the lines of its indented blocks
       manual.py options PAGE...     each option given to one of our programs is in its --help
       manual.py links PAGE...       each link leads to a file, and to a heading there
"""
import functools
import pathlib
import re
import subprocess
import sys

PROGRAM = re.compile(r"(?:/data/)?(op(?:erf|report|annotate|archive|convert|control|rofiled|help"
                     r"|diff|gprof|import|info|merge|merge-cluster))")


def text_of(page):
    return re.sub(r"(?ms)^```.*?^```", "", pathlib.Path(page).read_text())


def commands(page):
    return re.findall(r"(?m)^    (\S.*)", text_of(page))


@functools.cache
def options_of(program):
    """Whether each takes a value, by each of its spellings."""
    text = subprocess.check_output([program, "--help"], text=True)
    return {name: bool(re.search(r"--[\w-]+[= ]\S", line))
            for line in re.findall(r"(?m)^ {2,6}(-\S+(?: \S+)*)", text)
            for name in re.findall(r"(?:^|, )(--[\w-]+|-.)", line)}


def check_options(page):
    for line in commands(page) + re.findall(r"`([^`]+)`", text_of(page)):
        program, is_value = None, False
        for word in re.sub(r"\$\(.*?\)", "VALUE", line.split(" #")[0]).split():
            name, has_value = word.split("=")[0], "=" in word
            if word in ("|", "&&", "||"):
                program = None
            elif not program and PROGRAM.fullmatch(word):
                program = PROGRAM.fullmatch(word)[1]
            elif program and not is_value and re.match(r"-.", word):
                yield name in options_of(program), f"{program} has no {name}: {line}"
                is_value = options_of(program).get(name) and not has_value
                continue
            elif program == "operf" and not is_value:
                program = None
            is_value = False


def check_links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = pathlib.Path(page).parent / path if path else pathlib.Path(page)
        found = target.exists()
        if found and anchor:
            headings = re.findall(r"(?m)^#+ (.*)", text_of(target))
            found = anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
                               for heading in headings]
        yield found, f"there is no {path}#{anchor}"


def main(action, *pages):
    if action == "commands":
        for line in commands(*pages):
            print(line)
        return False
    check = {"options": check_options, "links": check_links}[action]
    results = [(passed, f"{page}: {fault}") for page in pages for passed, fault in check(page)]
    faults = [fault for passed, fault in results if not passed]
    print(*faults, f"{len(results)} checked", sep="\n")
    return bool(faults or not results)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
