"""Lists what a public header declares, one fact a line, with the layout that x86-64 gives it.

Usage: list_interface.py HEADER [COMPILER-OPTION...]
"""

import json
import re
import subprocess
import sys


def clang(*options):
    return subprocess.run(["clang", "--target=x86_64-linux-gnu", "-ffreestanding", "-xc",
                           *sys.argv[1:], *options], check=True, stdout=subprocess.PIPE,
                          text=True).stdout


def list_declarations():
    for node in json.loads(clang("-fsyntax-only", "-Xclang", "-ast-dump=json"))["inner"]:
        name = node.get("name", "")
        if not name.startswith("opa_"):
            continue
        if node["kind"] == "FunctionDecl":
            print("inline" if node.get("inline") else "function", name, node["type"]["qualType"])
        elif node["kind"] == "TypedefDecl":
            print("typedef", name, node["type"]["qualType"])
        elif node["kind"] == "EnumDecl":
            value = -1
            for item in (it for it in node["inner"] if it["kind"] == "EnumConstantDecl"):
                given = [it for it in item.get("inner", []) if it["kind"] != "FullComment"]
                while given and "value" not in given[0]:
                    given = given[0]["inner"]
                value = int(given[0]["value"]) if given else value + 1
                print("enum", name, item["name"], value)


def list_layouts():
    text = clang("-fsyntax-only", "-Xclang", "-fdump-record-layouts-complete")
    layouts = re.findall(r"0 \| struct (opa_\w+)\n(.*?)\[sizeof=(\d+)", text, re.S)
    for name, members, size in layouts:
        print("struct", name, "size", size)
        for offset, member in re.findall(r"(\d+) \|   (\S.*)", members):
            print("struct", name, "at", offset, member)


list_declarations()
list_layouts()
for definition in re.findall(r"^#define (OPA_.*)", clang("-E", "-dM"), re.M):
    print("macro", definition)
