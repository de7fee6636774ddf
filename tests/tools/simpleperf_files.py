"""Writes small recordings as Android's simpleperf does."""

from perf_files import CHAIN, KERNEL, USER, USUAL, Recording, padded, text


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


class Simpleperf(Recording):
    """The form of its list of files is "records" (2016), "table" (2017) or "protobuf" (2021)."""

    def __init__(self, form="protobuf", fields=USUAL | CHAIN, arguments=("-g",), **facts):
        super().__init__()
        self.form, self.late_records, self.file_count = form, [], 0
        self.event(fields)
        command = ["/data/local/tmp/simpleperf", "record", *arguments]
        self.features[6] = self.string("aarch64")
        self.features[11] = self.pack("I", len(command)) + b"".join(map(self.string, command))
        if form != "records":
            facts["simpleperf_version"] = "1"
            self.features[129] = "".join(f"{key}\0{facts[key]}\0" for key in facts).encode()

    def own(self, kind, body):
        return self.pack("IHH", kind, *divmod(8 + len(body), 1 << 16)) + body

    def pieces(self, record, size):
        return [*(self.own(32772, record[at:at + size]) for at in range(0, len(record), size)),
                self.own(32773, b"")]

    def kallsyms(self, lines):
        return self.own(32769, self.pack("I", len(lines)) + padded(lines))

    def list_file(self, path, kind, symbols, lowest=0, offset=None):
        """Symbols are (address, size, name)."""
        self.file_count += 1
        if self.form == "records":
            self.late_records += [
                self.own(32770, self.pack("3Q", kind, self.file_count, lowest) + text(path)),
                *(self.own(32771, self.pack("3Q", at, size, self.file_count) + text(name))
                  for at, size, name in symbols)]
            return
        if self.form == "table":
            entry = path.encode() + b"\0" + self.pack("IQI", kind, lowest, len(symbols))
            entry += b"".join(self.pack("QI", at, size) + name.encode() + b"\0"
                              for at, size, name in symbols)
            entry += b"" if offset is None else self.pack("Q", offset)
        else:
            entry = field(1, path.encode()) + field(2, kind) + field(3, lowest)
            entry += b"".join(field(4, field(1, at) + field(2, size) + field(3, name.encode()))
                              for at, size, name in symbols)
            entry += b"" if offset is None else field(7 if kind == 1 else 6, field(1, offset))
        number = 128 if self.form == "table" else 132
        self.features[number] = self.features.get(number, b"") + self.pack("I", len(entry)) + entry

    def mmap2(self, path, start=0x1000, size=0x1000, offset=0, protection=5, misc=USER, pid=7,
              time=0):
        body = self.pack("IIQQQ24xII", pid, pid, start, size, offset, protection, 0)
        return self.side(10, body + text(path), misc, pid, time)

    def generated(self, path, start, size):
        return self.mmap2(path, start, size, 0x300, 0x4000, time=1)

    def kernel(self, start=0):
        path = "[kernel.kallsyms]" + "_stext" * bool(start)
        return self.mmap(path, start, 2**64 - 1 - start, mode=KERNEL, time=0)

    def file(self, *records):
        return super().file(*records, *self.late_records)
