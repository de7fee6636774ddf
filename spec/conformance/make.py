#!/usr/bin/python3
"""Makes archives from their sources, which README.md describes. Usage: make.py FOLDER SOURCE...

Frames are put together here, of stored and repeated bytes, so that they do not vary with zstd's
version and so that they can be wrong in chosen ways.
"""
import pathlib
import re
import struct
import sys
from typing import Any

import xxhash
import zstandard
from google.protobuf import message_factory, text_format  # type: ignore[import]

from reader import LAYOUT, MARKER, load_schema

KINDS = dict(header=1, definitions=2, attachments=3, measurements=4, end=5, times=6)
ZSTD_BLOCK_SIZE = 128 << 10
Options = dict[str, int]


def load_later_messages() -> Any:
    """Those of archive.proto, each with fields that no reader knows."""
    schema = load_schema()
    for message in schema.file[0].message_type:
        for number, kind in enumerate(["bytes", "uint64", "fixed32", "fixed64"], 1000):
            message.field.add(name=f"later_{kind}", number=number, label="LABEL_OPTIONAL",
                              type=f"TYPE_{kind.upper()}")
    return message_factory.GetMessages(schema.file)


def quote(data: bytes) -> str:
    return '"' + "".join(f"\\{byte:03o}" for byte in data) + '"'


def planes_of(words: str) -> str:
    values = []
    for word in words.split():
        value, _, times = word.partition("*")
        values += [int(value, 0) % 2**64] * int(times or 1)
    planes = ""
    while values:
        planes += " planes: " + quote(bytes(v & 127 | (v > 127) << 7 for v in values))
        values = [value >> 7 for value in values if value > 127]
    return "{" + planes + "}"


def frame_of(content: bytes, options: Options) -> bytes:
    if "level" in options:
        return zstandard.ZstdCompressor(options["level"], write_checksum=True).compress(content)
    blocks = b""
    for index, stretch in enumerate(re.split(rb"(\0{256,}|x{256,})", content)):
        is_run = index % 2
        for at in range(0, len(stretch), ZSTD_BLOCK_SIZE):
            piece = stretch[at:at + ZSTD_BLOCK_SIZE]
            header = len(piece) << 3 | is_run << 1
            blocks += header.to_bytes(3, "little") + (piece[:1] if is_run else piece)
    checked = options.get("content_checksum") != 0
    checksum = options.get("content_checksum", xxhash.xxh64_intdigest(content) % 2**32)
    start = struct.pack("<IBB", zstandard.MAGIC_NUMBER, checked << 2, options.get("window", 0x38))
    end = b"\1\0\0" + struct.pack("<I", checksum) * checked + bytes(options.get("trailing", 0))
    # An empty block takes three bytes, and one that repeats a byte no times takes four.
    missing = options["size"] - LAYOUT.size - len(start + blocks + end) if "size" in options else 0
    return start + blocks + b"\2\0\0\0" * (missing % 3) + bytes(missing - missing % 3 * 4) + end


class Maker:
    def __init__(self) -> None:
        self.messages = load_later_messages()
        self.archives: dict[str, bytes] = {}
        self.name, self.id, self.sequence = "", 1, 0

    def content_of(self, text: str, options: Options) -> bytes:
        text = re.sub(r"\(([-\w\s*]+)\)", lambda match: planes_of(match[1]), text)
        text = re.sub(r'"x"\*(\d+)', lambda match: '"' + "x" * int(match[1]) + '"', text)
        text = re.sub(r"@([-\w]+)", lambda match: quote(self.archives[match[1]]), text)
        archive = self.messages["oparchive.Archive"]()
        for _ in range(options.get("blocks", 1)):
            text_format.Parse(text, archive.block.add())
        if "fill" in options:
            archive.later_bytes = bytes(options["fill"] - archive.ByteSize() - 2)
            archive.later_bytes = archive.later_bytes[archive.ByteSize() - options["fill"]:]
        return bytes(archive.SerializeToString()[:options.get("message_cut")])

    def block_of(self, kind: int, text: str, options: Options) -> bytes:
        self.id = options.get("id", self.id)
        self.sequence = options.get("sequence", 0 if kind == KINDS["header"] else self.sequence + 1)
        content = self.content_of(text, options)
        frame = frame_of(content, options)
        prefix = MARKER + LAYOUT.pack(
            options.get("version", 1), kind, options.get("flags", 0),
            options.get("stored", len(frame)), options.get("inflated", len(content)), self.id,
            self.sequence, xxhash.xxh32_intdigest(frame), 0)[len(MARKER):-4]
        block = bytearray(prefix + struct.pack("<I", xxhash.xxh32_intdigest(prefix)) + frame)
        if "flip" in options:
            block[options["flip"]] ^= 1
        return bytes(block[:options.get("cut")])

    def run(self, statement: str) -> None:
        word, rest = (statement.split(None, 1) + [""])[:2]
        if word == "archive":
            self.name, self.id, self.sequence = rest.strip(), 1, 0
            self.archives[self.name] = b""
        elif word == "copy":
            self.archives[self.name] += self.archives[rest.strip()]
        elif word == "junk":
            self.archives[self.name] += b"?" * int(rest)
        else:
            options = {}
            while match := re.match(r"\s*(\w+)=(\S+)", rest):
                options[match[1]], rest = int(match[2], 0), rest[match.end():]
            self.archives[self.name] += self.block_of(KINDS.get(word) or int(word), rest, options)


def main(folder: str, *sources: str) -> None:
    maker = Maker()
    for source in sources:
        text = re.sub(r"(?m)^\s*#.*", "", pathlib.Path(source).read_text())
        for statement in re.split(r"\n(?=\S)", text.strip()):
            maker.run(statement)
    for name, data in maker.archives.items():
        pathlib.Path(folder, name + ".opa").write_bytes(data)


if __name__ == "__main__":
    main(*sys.argv[1:])
