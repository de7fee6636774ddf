#!/usr/bin/python3
"""Prints each archive's content as a line of JSON. Usage: reader.py ARCHIVE...

A second reader, which follows format.md and shares nothing with liboparchive but archive.proto.
"""
import collections
import itertools
import json
import pathlib
import struct
import subprocess
import sys
from typing import Any, Iterator

import xxhash
import zstandard
from google.protobuf import descriptor_pb2, message, message_factory  # type: ignore[import]

MARKER = bytes.fromhex("5b2a4d18 24000000") + b"OPA\x1a"
LAYOUT = struct.Struct("<12xHBBIIQIII")
Prefix = collections.namedtuple(
    "Prefix", "version kind flags stored inflated segment sequence frame_checksum checksum")
HEADER, DEFINITIONS, ATTACHMENTS, MEASUREMENTS, END, TIMES = range(1, 7)
MIB, WRAP = 1 << 20, 1 << 64
TARGETS = dict(labels="labels", run="runs", event="events", image="images", process="processes",
               thread="threads", function="functions", frame="frames", location="locations",
               stack="stacks", histogram="histograms", application="images", caller="locations",
               callee="locations", filter="filters")
SIGNED = """mtime labels.number runs.start_time count weight copies duration damaged amount
            total""".split()
WIDE = """address start offset size total_size time start_time start_clock time_resolution cpu_hz
          code mask period frequency end""".split()
SUMS = dict(parts="copies", losses="count", arcs="count", bins="count", samples="count",
            caveats="amount", portions="copies")
AFTER_KEY = dict(SUMS, runs="start_time", images="path", loads="address", symbols="source",
                 part_starts="offset", aliases="path", discriminators="value")
KINDS = dict.fromkeys(SUMS, MEASUREMENTS) | {"attachments": ATTACHMENTS}
STEPS = ("sibling_steps", "callee_steps", "stated_locations")
Row = dict[str, Any]


class Refusal(Exception):
    pass


def refuse_unless(condition: object, reason: str = "limit") -> None:
    if not condition:
        raise Refusal(reason)


def require(condition: object) -> None:
    if not condition:
        raise ValueError("the block is malformed")


def load_schema() -> Any:
    spec = pathlib.Path(__file__).resolve().parent.parent
    schema = subprocess.check_output(["protoc", "-o/dev/stdout", "archive.proto"], cwd=spec)
    return descriptor_pb2.FileDescriptorSet.FromString(schema)


def unzigzag(u: int) -> int:
    return (u >> 1) ^ -(u & 1)


def numbers(column: Any, count: int) -> list[int]:
    values = [0] * count
    unfinished = list(range(count)) if column.planes else []
    for k, plane in enumerate(column.planes):
        for row, byte in zip(unfinished, plane, strict=True):
            values[row] |= (byte & 127) << 7 * k
        unfinished = [row for row, byte in zip(unfinished, plane) if byte & 128]
    require(not unfinished and len(column.planes) <= 10)
    origin, scale, step = column.origin, column.scale, column.step
    if column.HasField("step"):
        values = list(itertools.accumulate(step + unzigzag(u % WRAP) for u in values))
    return [(origin + scale * u) % WRAP for u in values]


def parents(table: Any) -> Iterator[int]:
    path: list[int] = []
    stated = 0
    for number, code in enumerate(numbers(table.parent, table.rows), table.first):
        if code & 1:
            stated += unzigzag(code >> 1)
            path = [stated]
        else:
            require(code >> 1 < len(path))
            del path[len(path) - (code >> 1):]
        require(0 <= path[-1] < number)
        yield path[-1]
        path.append(number)


def stack_locations(table: Any) -> list[int]:
    columns = [getattr(table, name) for name in STEPS]
    counts = [len(column.planes[0]) if column.planes else table.rows for column in columns]
    require(max(counts) <= table.rows)
    siblings, callees, stated = (numbers(*both)[::-1] for both in zip(columns, counts))
    lists: dict[int, list[int]] = collections.defaultdict(list)
    last_child: dict[int, int] = {}
    result: list[int] = []
    for parent, code in zip(parents(table), numbers(table.location, table.rows)):
        known = lists[result[parent - table.first]] if parent >= table.first else []
        require(code <= 127)
        if code:
            location = known.pop(code - 1)
        elif parent in last_child:
            location = (last_child[parent] + siblings.pop()) % WRAP
        else:
            location = (known[0] + unzigzag(callees.pop())) % WRAP if known else stated.pop()
        last_child[parent] = location
        result.append(location)
        known.insert(0, location)
    return result


def decode(name: str, table: Any) -> list[Row]:
    refuse_unless(table.first + table.rows - 1 <= 1 << 30)
    columns: dict[str, list[Any]] = {}
    for field in (field for field in table.DESCRIPTOR.fields[2:] if field.name not in STEPS):
        column = getattr(table, field.name)
        if not field.message_type:
            require(len(column) <= table.rows)
            columns[field.name] = list(column) + [b""] * (table.rows - len(column))
            continue
        values = (list(parents(table)) if field.name == "parent" else
                  stack_locations(table) if field.name == "location" else
                  numbers(column, table.rows))
        if field.name in SIGNED or f"{name}.{field.name}" in SIGNED:
            values = [value - WRAP * (value >> 63) for value in values]
        else:
            require(field.name in WIDE or max(values) < 1 << 32)
        columns[field.name] = values
    return [dict(zip(columns, values)) for values in zip(*columns.values())]


def sound_prefixes(data: bytes, at: int, end: int) -> Iterator[tuple[int, Prefix]]:
    """Those that lie wholly between the two offsets."""
    while 0 <= (at := data.find(MARKER, at, end)) <= min(end, len(data)) - LAYOUT.size:
        prefix = Prefix(*LAYOUT.unpack_from(data, at))
        if prefix.checksum == xxhash.xxh32_intdigest(data[at:at + 40]):
            yield at, prefix
        at += 1


def inflate(frame: bytes, size: int) -> bytes:
    header = zstandard.get_frame_parameters(frame)
    require(header.has_checksum and header.content_size in (size, zstandard.CONTENTSIZE_UNKNOWN))
    refuse_unless(header.window_size <= 32 * MIB)
    # The first pass is bounded. Only the second can tell where the frame ends.
    require(len(zstandard.ZstdDecompressor().stream_reader(frame).read(size + 1)) == size)
    inflater = zstandard.ZstdDecompressor().decompressobj()
    content = inflater.decompress(frame)
    require(inflater.eof and not inflater.unused_data)
    return content


class Segment:
    def __init__(self, id: int) -> None:
        self.id, self.sequence, self.ended = id, -1, False
        self.highest: dict[str, int] = collections.defaultdict(int)
        self.numbers: dict[tuple[str, int], int] = {}  # from the segment's to the content's
        self.totals = [0, 0, 0]
        self.times: dict[int, list[int]] = {}  # by the sequence number of their samples


class Reader:
    def __init__(self, archive_class: Any) -> None:
        self.archive_class = archive_class
        self.damaged = False
        self.segment = Segment(-1)
        self.segment.ended = True
        self.tables: dict[str, list[Row]] = collections.defaultdict(list)
        self.keys: dict[tuple[Any, ...], int] = {}
        self.depths: dict[tuple[str, int], int] = {}

    def read(self, data: bytes) -> dict[str, Any]:
        refuse_unless(data and MARKER.startswith(data[:12]) or any(sound_prefixes(data, 0, 8192)),
                      "unsupported")
        at, last = 0, None
        while at < len(data):
            resume = at + 1
            for _, prefix in sound_prefixes(data, at, at + LAYOUT.size):
                size = LAYOUT.size + prefix.stored
                understood = HEADER <= prefix.kind <= TIMES or not prefix.flags & 1
                refuse_unless(prefix.version <= 1 and understood, "unsupported")
                refuse_unless(prefix.stored <= 33 * MIB)
                refuse_unless(prefix.inflated <= min(32 * MIB, 256 * size))
                frame = data[at + LAYOUT.size:at + size]
                if (len(frame), xxhash.xxh32_intdigest(frame)) == (
                        prefix.stored, prefix.frame_checksum):
                    self.place_block(prefix, frame)
                    at, last = at + size, prefix
                    break
                resume = at + size if prefix.kind == ATTACHMENTS else resume
            else:
                self.damaged = True
                at = next(sound_prefixes(data, resume, len(data)), (len(data), None))[0]
                if last and last.kind != END:
                    ahead = sound_prefixes(data, at, at + 33 * MIB + 2 * LAYOUT.size)
                    at = next((found for found, prefix in ahead if prefix.segment == last.segment
                               and prefix.sequence > last.sequence), at)
        return {"damaged": self.damaged or not self.segment.ended, **self.tables}

    def place_block(self, prefix: Prefix, frame: bytes) -> None:
        if prefix.kind == HEADER or prefix.segment != self.segment.id:
            self.damaged |= not self.segment.ended
            self.segment = Segment(prefix.segment)
        segment = self.segment
        self.damaged |= segment.ended or prefix.sequence != segment.sequence + 1
        if segment.ended or prefix.sequence <= segment.sequence:
            return
        segment.sequence, segment.ended = prefix.sequence, prefix.kind == END
        try:
            if HEADER <= prefix.kind <= TIMES:
                [block] = self.archive_class.FromString(inflate(frame, prefix.inflated)).block
                self.take_block(prefix, block)
        except (ValueError, IndexError, message.DecodeError, zstandard.ZstdError):
            self.damaged = True

    def take_block(self, prefix: Prefix, block: Any) -> None:
        segment, most_rows = self.segment, min(262144, 16 * (LAYOUT.size + prefix.stored))
        if prefix.kind == TIMES:
            require(block.HasField("samples"))
            refuse_unless(block.samples.rows <= most_rows)
            segment.times = {prefix.sequence + 1: numbers(block.samples.time, block.samples.rows)}
            return
        tables = {f.name: table for f, table in block.ListFields() if f.number > 2 and table.rows}
        require(all(KINDS.get(name, DEFINITIONS) == prefix.kind for name in tables))
        refuse_unless(sum(table.rows for table in tables.values()) <= most_rows)
        rows = {name: decode(name, table) for name, table in tables.items()}
        require(all(name in SUMS or tables[name].first > segment.highest[name] for name in tables))
        if "samples" in rows and prefix.sequence in segment.times:
            for row, time in zip(rows["samples"], segment.times[prefix.sequence], strict=True):
                row["time"] = time
        for row in rows.get("samples", []):
            amounts = (1, row["count"], row["weight"])
            segment.totals = [(a + b) % WRAP for a, b in zip(segment.totals, amounts)]
        for name, table in tables.items():
            for number, row in enumerate(rows[name], table.first):
                segment.numbers[name, number] = self.add_row(name, self.resolve(name, row))
                segment.highest[name] = number
        if prefix.kind == END:
            totals = [block.end.sample_rows, block.end.sample_count, block.end.sample_weight]
            require(block.HasField("end") and totals == segment.totals)

    def resolve(self, name: str, row: Row) -> Row:
        for column, value in row.items():
            if isinstance(value, bytes):
                refuse_unless(len(value) <= MIB)
                row[column] = value.decode("latin-1")
            elif value and (target := name if column == "parent" else TARGETS.get(column)):
                row[column] = self.segment.numbers.get((target, value), 0)
                self.damaged |= not row[column]
                if not row[column] and (name, column) == ("stacks", "parent"):
                    row["cut"] = 4
        return row

    def add_row(self, name: str, row: Row) -> int:
        rows, columns = self.tables[name], list(row)
        split = columns.index(AFTER_KEY[name]) if name in AFTER_KEY else len(row)
        number = self.keys.setdefault((name, *list(row.values())[:split]), len(rows) + 1)
        if number > len(rows):
            rows.append(row)
        elif name in SUMS:
            for column in columns[split:]:
                rows[number - 1][column] += row[column]
                refuse_unless(-1 << 63 <= rows[number - 1][column] < 1 << 63)
        else:
            rows[number - 1] = min(rows[number - 1], row, key=lambda row: [
                (not v, v % WRAP if isinstance(v, int) else v) for v in row.values()])
        if "parent" in row:
            self.depths[name, number] = self.depths.get((name, row["parent"]), 0) + 1
            refuse_unless(self.depths[name, number] <= 16384)
        return number


if __name__ == "__main__":
    Archive = message_factory.GetMessages(load_schema().file)["oparchive.Archive"]
    for path in sys.argv[1:]:
        try:
            print(json.dumps(Reader(Archive).read(pathlib.Path(path).read_bytes())))
        except Refusal as refusal:
            print(json.dumps({"refused": str(refusal)}))
