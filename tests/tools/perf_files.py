"""Writes perf.data files with chosen records, for cases that no perf at hand produces."""

import struct
import subprocess

IP, TID, TIME, ADDR, READ, CHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCHES, REGS, STACK = (
    1 << bit for bit in range(14))
IDENTIFIER = 1 << 16
USUAL = IP | TID | TIME | PERIOD
KERNEL, USER = 1, 2
IN_KERNEL, IN_USER, DEFERRED = 2**64 - 128, 2**64 - 512, 2**64 - 640
FREQUENCY, SAMPLE_ID_ALL, MARK_EXECS, SWITCHES = 10, 18, 24, 26
HOST, RELEASE, ARCHITECTURE = 3, 4, 6
TEXT = 0xffffffff81000000
SCHED_SWITCH = (b"name: sched_switch\nID: 9\nformat:\n"
                b"\tfield:pid_t prev_pid;\toffset:4;\tsize:4;\tsigned:1;\n"
                b"\tfield:long prev_state;\toffset:8;\tsize:8;\tsigned:1;\n"
                b"\tfield:pid_t next_pid;\toffset:16;\tsize:4;\tsigned:1;\n\nprint fmt: x\n")


def padded(data, to=8):
    return data + bytes(-len(data) % to)


def text(string):
    return padded(string.encode() + b"\0")


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


class Recording:
    """Methods named after records give their bytes; file() and pipe() put them together."""

    def __init__(self, order="<", attr_size=128, marks_execs=True):
        self.order, self.attr_size, self.marks_execs = order, attr_size, marks_execs
        self.events, self.features, self.clock = [], {}, 1000

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def event(self, fields=USUAL, kind=1, config=0, rate=1000, flags=(), read_format=0,
              branch_type=0, timed=True, registers=0b111):
        """Adds an event, whose id is its position plus 100."""
        bits = bytearray(8)
        for flag in (*flags, *[SAMPLE_ID_ALL] * timed, *[MARK_EXECS] * self.marks_execs):
            bits[flag // 8] |= 1 << (flag % 8 if self.order == "<" else 7 - flag % 8)
        attr = self.pack("IIQQQQ8s24xQQ", kind, self.attr_size, config, rate, fields,
                         read_format, bytes(bits), branch_type, registers)
        attr = attr.ljust(136, b"\0").ljust(self.attr_size, b"\xff")[:self.attr_size]
        self.events.append((attr, fields, timed))
        return self

    def string(self, string):
        return self.pack("I", len(string) + 1) + string.encode() + b"\0"

    def describe(self, host, release="6.1.0", architecture="x86_64"):
        for feature, value in (HOST, host), (RELEASE, release), (ARCHITECTURE, architecture):
            self.features[feature] = self.string(value)
        return self

    def name_events(self, *names):
        self.features[12] = self.pack("II", len(names), self.attr_size) + b"".join(
            self.events[i][0] + self.pack("I", 1) + self.string(name) + self.pack("Q", 100 + i)
            for i, name in enumerate(names))

    def build_id(self, path, digits, mode=USER, sized=True):
        """Lists a build-id among the features, and gives its record."""
        value = bytes.fromhex(digits)
        record = self.record(67, self.pack("i20sB3x", -1, value, len(value) * sized) + text(path),
                             mode | sized << 15)
        self.features[2] = self.features.get(2, b"") + record
        return record

    def record(self, kind, body=b"", misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def context(self, event, pid, time):
        self.clock = self.clock + 1 if time is None else self.clock
        fields = self.events[event][1]
        return b"".join(value for field, value in (
            (TID, self.pack("II", pid, pid)),
            (TIME, self.pack("Q", self.clock if time is None else time)),
            (ID, self.pack("Q", 100 + event)), (CPU, self.pack("II", 1, 0))) if fields & field)

    def identifier(self, event):
        return self.pack("Q", 100 + event) if self.events[event][1] & IDENTIFIER else b""

    def side(self, kind, body, misc=0, pid=7, time=None):
        trailer = self.context(0, pid, time) + self.identifier(0) if self.events[0][2] else b""
        return self.record(kind, body + trailer, misc)

    def mmap(self, path, start=0x1000, size=0x1000, offset=0, pid=7, mode=USER, time=None):
        return self.side(1, self.pack("IIQQQ", pid, pid, start, size, offset) + text(path), mode,
                         pid, time)

    def kernel(self, start=TEXT, anchor="_text", size=0x100000):
        return self.mmap("[kernel.kallsyms]" + anchor, start, size, start, mode=KERNEL, time=0)

    def comm(self, name, pid=7, by_exec=False, time=None):
        return self.side(3, self.pack("II", pid, pid) + text(name), by_exec << 13, pid, time)

    def fork(self, pid, parent, time=None):
        return self.side(7, self.pack("IIIIQ", pid, parent, pid, parent, 0), 0, pid, time)

    def sample(self, address=0x1010, event=0, period=5, pid=7, mode=USER, time=None, chain=(),
               counters=b"", rest=b""):
        fields = self.events[event][1]
        body = self.identifier(event) + self.pack("Q", address) + self.context(event, pid, time)
        body += (self.pack("Q", period) if fields & PERIOD else b"") + counters
        if fields & CHAIN:
            body += self.pack(f"{len(chain) + 1}Q", len(chain), *chain)
        return self.record(9, body + rest, mode)

    def exit(self, pid=7, time=None):
        return self.side(4, self.pack("IIIIQ", pid, 1, pid, 1, 0), 0, pid, time)

    def switch(self, out=False, preempted=False, pid=7, time=None):
        return self.side(14, b"", out << 13 | preempted << 14, pid, time)

    def callers(self, cookie, chain, pid=7, time=None):
        return self.side(22, self.pack(f"{len(chain) + 2}Q", cookie, len(chain), *chain), USER,
                         pid, time)

    def sched_switch(self, previous, following, state=0, **more):
        """A sample of the second event, whose fields are those of SCHED_SWITCH."""
        raw = self.pack("I4xIQI", 20, previous, state, following)
        return self.sample(event=1, period=1, pid=previous, rest=raw, **more)

    def off_cpu(self, duration, chain, pid=7, time=None):
        """A sample of the second event, as perf 6.16 writes a wait."""
        raw = self.pack(f"II{len(chain) + 4}Q4x", pid, pid, duration, len(chain) + 1, IN_USER,
                        *chain, 0)
        return self.sample(TEXT, 1, 1, 0, KERNEL, time, rest=self.pack("I", len(raw)) + raw)

    def compressed(self, kind, records, piece_size):
        """One zstd stream, cut into records of type 81 or 83 with no regard for what it holds."""
        stream = zstd(b"".join(records))
        pieces = [stream[at:at + piece_size] for at in range(0, len(stream), piece_size)]
        if kind == 83:
            pieces = [padded(self.pack("Q", len(piece)) + piece) for piece in pieces]
        return [self.record(kind, piece) for piece in pieces]

    def magic(self):
        return self.pack("Q", int.from_bytes(b"PERFILE2", "little"))

    def pipe(self, *records):
        attrs = [self.record(64, attr + self.pack("Q", 100 + i))
                 for i, (attr, _, _) in enumerate(self.events)]
        features = [self.record(80, self.pack("Q", number) + content)
                    for number, content in self.features.items()]
        return b"".join([self.magic(), self.pack("Q", 16), *attrs, *features, *records])

    def file(self, *records, long="Q"):
        data, count = b"".join(records), len(self.events)
        ids = self.pack(f"{count}Q", *range(100, 100 + count))
        attrs = b"".join(attr + self.pack("QQ", 104 + 8 * i, 8)
                         for i, (attr, _, _) in enumerate(self.events))
        start = 104 + len(ids) + len(attrs)
        table, contents = b"", b""
        for number in sorted(self.features):
            at = start + len(data) + 16 * len(self.features) + len(contents)
            table += self.pack("QQ", at, len(self.features[number]))
            contents += self.features[number]
        bitmap, width = sum(1 << number for number in self.features), 8 * struct.calcsize(long)
        words = [bitmap >> at & (1 << width) - 1 for at in range(0, 256, width)]
        header = self.magic() + self.pack(f"6Q16x{len(words)}{long}", 104, self.attr_size + 16,
                                          104 + len(ids), len(attrs), start, len(data), *words)
        return header + ids + attrs + data + table + contents
