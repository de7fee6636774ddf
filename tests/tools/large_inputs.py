"""Writes inputs that are past a limit, or that once took quadratic time.

Usage: large_inputs.py NAME...    writes a file or folder of each name, here
"""

import gzip
import struct
import sys
from pathlib import Path

import oprofile_files
from perf_files import CHAIN, KERNEL, STACK, TEXT, USUAL, Recording, zstd

MIB = 1 << 20


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(number, content):
    return varint(number << 3 | 2) + varint(len(content)) + content


PPROF_START = (field(1, b"\x08\x01\x10\x02") + field(6, b"") + field(6, b"samples") +
               field(6, b"count") + field(4, b"\x08\x01\x18\x10"))


def pprof_sample(depth, labels=0):
    return field(2, field(1, b"\1" * depth) + field(2, b"\1") + field(3, b"\x08\1\x10\2") * labels)


def gzip_bomb(record, start=PPROF_START):
    """A gigabyte, as members that follow one another."""
    return gzip.compress(start) + gzip.compress(record * (MIB // len(record))) * 1024


def perf_bomb(make_record, fields=CHAIN, frames=512):
    r = Recording().event(USUAL | fields).describe("board")
    record = make_record(r)
    return r.file(r.mmap("/app"), *[r.record(81, zstd(record * (8 * MIB // len(record))))] * frames)


def sparse(path, start, size):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(start)
        file.truncate(size)


def perf_table(path):
    r = Recording().event().describe("board")
    data = bytearray(r.file(r.sample()))
    start, size = struct.unpack_from("<QQ", data, 40)
    struct.pack_into("<Q", data, start + size + 8, 1024 * MIB)
    sparse(path, data, 1025 * MIB)


def session(path, name="app", arguments="16:3"):
    file = path / f"samples/current/{{root}}/{name}/{{dep}}/{{root}}/{name}/E.1.0.all.all.all"
    oprofile_files.write_sample(file, arguments.split())
    return file


def forks(count=3000):
    r = Recording().event().describe("board")
    maps = [r.mmap("/lib.so", 0x1000 * (i + 1)) for i in range(count)]
    children = [r.fork(pid, 7) + r.comm("sh", pid, True) for pid in range(10, 10 + count)]
    return r.file(*maps, *children, r.sample())


def doubling_name(levels=30):
    """Each template argument is a pair of the one before."""
    numbers = ["", *"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"]
    return "_Z1f1PIiiE" + "".join(f"S_IS{n}_S{n}_E" for n in numbers[1:levels])


def jit_recording():
    r = Recording().event().describe("board")
    return r.file(r.comm("app"), r.mmap("//anon"), r.kernel(), r.sample(),
                  r.sample(TEXT, mode=KERNEL))


def perf_with_events(count):
    r = Recording(attr_size=64).event()
    r.events *= count
    return r.pipe(r.sample())


CONTENTS = {
    "pprof-many-samples": lambda: gzip_bomb(pprof_sample(1)),
    "pprof-empty-samples": lambda: gzip_bomb(field(2, b"")),
    "pprof-long-samples": lambda: gzip_bomb(pprof_sample(10000)),
    "pprof-strings": lambda: gzip_bomb(field(6, b"x" * 127)),
    "pprof-mappings": lambda: gzip_bomb(field(3, b"")),
    "pprof-lines": lambda: gzip_bomb(field(4, field(4, b"") * 10000)),
    "pprof-types": lambda: gzip_bomb(field(1, b"")),
    "pprof-record": lambda: gzip_bomb(b"x", PPROF_START + b"\x32" + varint(1024 * MIB)),
    "pprof-unpacked": lambda: PPROF_START + field(2, field(3, b"") * (4 * MIB)),
    "pprof-deep": lambda: PPROF_START + pprof_sample(16385),
    "pprof-labels": lambda: PPROF_START + pprof_sample(1, 129),
    "pprof-name": lambda: PPROF_START + field(6, b"x" * (MIB + 1)),
    "pprof-at-limits": lambda: gzip.compress(PPROF_START + pprof_sample(16384, 128) * 100),
    "perf-many-samples": lambda: perf_bomb(lambda r: r.sample()),
    "perf-rounds": lambda: perf_bomb(lambda r: r.record(68)),
    "perf-long-samples": lambda: perf_bomb(lambda r: r.sample(rest=bytes(65000))),
    "perf-stack-copies": lambda: perf_bomb(
        lambda r: r.sample(rest=r.pack("Q65000xQ", 65000, 0)), STACK, 16),
    "perf-window": lambda: (r := Recording().event()).pipe(r.record(81, b"\x28\xb5\x2f\xfd\0\xa0")),
    "perf-events": lambda: perf_with_events(65537),
    "perf-forks": forks,
    "perf-jit": jit_recording,
    "folded-deep": lambda: b"f;" * 16384 + b"f 1\n",
    "folded-name": lambda: b"main 1\nmain;" + b"x" * (MIB + 1) + b" 1\n",
    "folded-doubling": lambda: doubling_name().encode() + b" 1\n",
    "folded-doubled": lambda: doubling_name(2).encode() + b" 1\n",
    "kallsyms-modules": lambda: b"".join(b"%x t f\t[m%d]\n" % (i + 1, i) for i in range(16385)),
}

WRITERS = {
    "pprof-file": lambda path: sparse(path, PPROF_START, 4097 * MIB),
    "gmon-file": lambda path: sparse(path, b"gmon\1\0\0\0", 1025 * MIB),
    "folded-line": lambda path: sparse(path, b"main;f 1\n" * 1000, 1024 * MIB),
    "perf-table": perf_table,
    "endless-line": lambda path: sparse(path, b"", 1024 * MIB),
    "session": session,
    "session-file": lambda path: sparse(session(path), b"DAE\n", 1025 * MIB),
}

if __name__ == "__main__":
    for name in sys.argv[1:]:
        if name in CONTENTS:
            Path(name).write_bytes(CONTENTS[name]())
        else:
            WRITERS[name](Path(name))
