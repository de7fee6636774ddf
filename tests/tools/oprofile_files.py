#!/usr/bin/env python3
"""Writes and reads OProfile's files, independently of the importer.

sample PATH [SETTING=VALUE...] [KEY:COUNT...]    writes a sample file
native PATH                                      checks one of this machine's ABI, and prints it
dump PATH TARGET [ADDRESS:SIZE:NAME...]          writes a libopagent dump
"""

import struct
import sys
from pathlib import Path

# Version, header size, then the offsets of the speed, mtime, callee flag and anonymous bases.
LAYOUTS = {
    "13": (0x13, 72, 32, "Q", 40, 48, 56),
    "13-i386": (0x13, 64, 28, "Q", 36, 44, 48),
    "12": (0x12, 88, 32, "Q", 40, 48, 64),
    "12-i386": (0x12, 80, 28, "Q", 36, 44, 60),
    "11": (0x11, 88, 32, "Q", 40, 48, 64),
    "11-32": (0x11, 88, 32, "I", 40, 44, 64),
    "11-i386": (0x11, 76, 28, "I", 36, 40, 56),
    "13-odd": (0x13, 104, 48, "Q", 64, 72, 80),
    "10": (0x10, 88, 32, "Q", 40, 48, 64),
}


def write_sample(path, words):
    settings = dict(word.split("=") for word in words if "=" in word)
    nodes = [[int(n, 0) for n in word.split(":")] for word in words if "=" not in word]
    version, size, speed, time_type, mtime, flag, anon = LAYOUTS[settings.get("layout", "13")]
    order = {"big": ">", "little": "<"}[settings.get("order", "little")]

    def number(name, default=0):
        return int(settings.get(name, str(default)), 0)

    nodes += [[0x1000 + key, 1] for key in range(number("more"))]
    header = bytearray(size)
    struct.pack_into(order + "4s6I", header, 0, b"DAE\n", version, number("cpu", 4), 60, 0, 1000,
                     number("kernel"))
    struct.pack_into(order + "d", header, speed, 1234.5)
    struct.pack_into(order + time_type, header, mtime, number("mtime"))
    struct.pack_into(order + "I", header, flag, number("callee_kernel"))
    struct.pack_into(order + "2Q", header, anon, number("anon"), number("callee_anon"))
    slots = max(128, 1 << len(nodes).bit_length())
    table = b"".join(struct.pack(order + "QI4x", *node) for node in [[0, 0]] + nodes)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(header + struct.pack(order + "2I24x", slots, len(nodes) + 1) +
                     table.ljust(20 * slots, b"\0"))


def print_native(path):
    data = path.read_bytes()
    version, = struct.unpack_from("=I", data, 4)
    _, size, speed, _, mtime, flag, anon = LAYOUTS[f"{version:x}"]
    slots, used = struct.unpack_from("=2I", data, size)
    assert len(data) == size + 32 + 20 * slots
    print(hex(version), *struct.unpack_from("=d", data, speed),
          *struct.unpack_from("=Q", data, mtime), *struct.unpack_from("=I", data, flag),
          *map(hex, struct.unpack_from("=2Q", data, anon)))
    nodes = [struct.unpack_from("=Q2I", data, size + 32 + 16 * i) for i in range(used)]
    for index, (key, count, _) in enumerate(nodes[1:], 1):
        folded = (key >> 32 ^ key) & 0xffffffff
        bucket = (folded ^ folded >> 8) % slots
        at, = struct.unpack_from("=I", data, size + 32 + 16 * slots + 4 * bucket)
        while at != index:
            assert at, "a node is not in its bucket's chain"
            at = nodes[at][2]
        print(f"{key:#x}:{count}")


def write_dump(path, target, functions):
    order = ">" if "powerpc" in target else "<"

    def padded(start, rest):
        rest += bytes(-(len(start) + 4 + len(rest)) % 8)
        return start + struct.pack(order + "I", len(start) + 4 + len(rest)) + rest

    padding = b"" if "i386" in target else bytes(4)
    data = padded(struct.pack(order + "2I", 0x4F74496A, 1),
                  bytes(8) + padding + struct.pack(order + "Q", 1) + target.encode() + b"\0")
    for function in functions:
        address, size, name = function.split(":", 2)
        data += padded(bytes(4), struct.pack(order + "3QI4x", 1, int(address, 0), 0, int(size, 0)) +
                       name.encode() + b"\0")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


if __name__ == "__main__":
    command, name, *rest = sys.argv[1:]
    if command == "sample":
        write_sample(Path(name), rest)
    elif command == "native":
        print_native(Path(name))
    else:
        write_dump(Path(name), rest[0], rest[1:])
