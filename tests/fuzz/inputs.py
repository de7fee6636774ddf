#!/usr/bin/env python3
"""Writes each target's seeds, and the cases that fuzzing found, into FOLDER/TARGET/.

Usage: inputs.py FOLDER    with SOURCE_DIR and BUILD_DIR set, as tests/run.sh sets them

A case in cases/TARGET/ is protobuf text if it ends in .txtpb, a Python script that leaves its
bytes in `data` if it ends in .py, and otherwise the input itself.
"""

import gzip
import lzma
import os
import re
import runpy
import struct
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

SOURCE, BUILD = Path(os.environ["SOURCE_DIR"]), Path(os.environ["BUILD_DIR"])
DATA = SOURCE / "tests/data"
sys.path.insert(0, str(SOURCE / "tests/tools"))
import oprofile_files  # noqa: E402
import perf_files as perf  # noqa: E402
import simpleperf_files  # noqa: E402

MESSAGES = {"archive": "oparchive.Archive", "pprof": "pprof.Profile"}
FOLDED = b"main;parse;read 5\nmain;parse 2\r\n# note\nmain;_ZN3foo3barEv;main 7\nidle 1\n"
JIT_MAP = b"1000 20 first\n0x1010 0x40 JS:*second a.js:1\r\n1000 20 first\n2000 8 third\n"
KALLSYMS = (b"ffffffff81000000 T _text\nffffffff81000000 T _stext\nffffffff81000010 t start\n"
            b"ffffffff81000100 D _etext\nffffffffc0000000 t probe\t[usb]\n")


def output_of(*words, given=b""):
    result = subprocess.run(words, input=given, capture_output=True)
    assert result.returncode == 0, (words, result.stderr)
    return result.stdout


def protoc(action, target, given):
    return output_of("protoc", f"-I{SOURCE}/spec", f"--{action}={MESSAGES[target]}",
                     f"{target}.proto", given=given)


def listing(files):
    return b"\n".join(b"==> %s <==\n%s" % (name.encode(), data) for name, data in files.items())


def written_by(writer, *arguments):
    with tempfile.NamedTemporaryFile() as file:
        writer(Path(file.name), *arguments)
        return file.read()


def sample_file(words):
    return written_by(oprofile_files.write_sample, words.split())


def perf_records(r):
    chain = [perf.IN_KERNEL, perf.TEXT + 0x18, perf.IN_USER, 0x1010, 0x1020, 0x8010]
    return [r.kernel(), r.mmap("/lib/modules/usb.ko", 0xffffffffc0000000, mode=perf.KERNEL),
            r.comm("app", by_exec=True), r.mmap("/srv/demo/bin/demo"), r.mmap("//anon", 0x8000),
            r.mmap("[vdso]", 0x9000), r.sample(chain=chain), r.record(68), r.fork(8, 7),
            r.sample(0x8010, pid=8), r.sample(perf.TEXT + 24, len(r.events) - 1, mode=perf.KERNEL),
            r.side(2, r.pack("QQ", 100, 3)), r.side(4, r.pack("IIIIQ", 8, 7, 8, 7, 0)),
            r.side(10, r.pack("IIQQQ24xII", 7, 7, 0x1800, 0x1000, 0, 5, 2) + perf.text("/b.so")),
            r.side(17, r.pack("QIHH", 0xffffffffa0000000, 64, 1, 0) + perf.text("bpf_prog")),
            r.sample(0x1810), r.sample(0x9010), r.sample(0x8010)]


def perf_seeds():
    beside = b"\n" + listing({"tmp/perf-7.map": b"8000 20 compiled\n", "kallsyms": KALLSYMS})
    for order in "<>":
        r = perf.Recording(order).describe("board")
        fields = perf.USUAL | perf.CHAIN | perf.IDENTIFIER | perf.CPU
        r.event(fields).event(fields, kind=0).name_events("cpu-clock:u", "cycles")
        r.build_id("/srv/demo/bin/demo", "0123456789abcdef")
        yield r.file(*perf_records(r)) + beside
        yield r.pipe(*perf_records(r))
    r = perf.Recording().event(perf.USUAL | perf.CHAIN).describe("board")
    records = b"".join(perf_records(r))
    yield r.file(*r.compressed(83, [records], 200))
    # One raw zstd block, so that changes reach the records inside.
    frame = b"\x28\xb5\x2f\xfd\0\x48" + struct.pack("<I", len(records) << 3)[:3] + records
    yield r.pipe(r.record(81, frame[:300]), r.record(81, frame[300:]))
    r.features[24] = r.pack("Q", 1)
    yield listing({"in/data": r.file(r.comm("app")), "in/data.0": records, "in/data.1": r.sample()})
    r = perf.Recording().event(perf.USUAL | perf.READ | perf.RAW | perf.BRANCHES, read_format=12)
    yield r.pipe(r.sample(counters=r.pack("3Q", 1, 9, 100), rest=r.pack("II4Q", 4, 0, 1, 2, 3, 4)))
    for order, machine, name in ("<", "armv7l", "armhf"), (">", "s390x", "s390x"):
        yield unwinding_seed(perf.Recording(order).describe("board", "6.1", machine), name)
    yield from (path.read_bytes() for path in sorted(DATA.glob("perf/*/zstd.perf.data")))
    yield from simpleperf_seeds()
    yield from waiting_seeds()


def simpleperf_seeds():
    for form in "records", "table", "protobuf":
        r = simpleperf_files.Simpleperf(form, trace_offcpu="true", app_package_name="a.b",
                                        timestamp="1700000000", event_type_info="my,1,0")
        r.list_file("[kernel.kallsyms]", 0, [(perf.TEXT, 64, "start")])
        r.list_file("/lib/modules/usb.ko", 1, [(0, 64, "probe")], offset=0)
        r.list_file("/srv/demo/bin/demo", 2, [(0x410, 32, "main")], 0x400, 0)
        r.list_file("/a.dex", 3, [(0x10, 8, "a.B.run")])
        r.list_file("x_jit_app_cache:0-9", 2, [(0x7000, 32, "a.B.run")])
        r.list_file("perf-7.map", 4, [(0x8000, 32, "compiled")])
        r.features[134] = r.mmap2("/a.dex", 0x6000, protection=1)
        yield r.file(*r.pieces(r.kallsyms(KALLSYMS), 90), r.own(32774, r.pack("3Q", 1, 0, 5)),
                     r.generated("x_jit_app_cache:0-9", 0x7000, 32), *perf_records(r),
                     r.sample(0x7004, chain=[perf.IN_USER, 0x7004, 0x6010]))


def waiting_seeds():
    fields = perf.USUAL | perf.CHAIN | perf.IDENTIFIER
    for flags in [perf.SWITCHES], []:
        r = perf.Recording().describe("board").event(fields, flags=flags)
        r.event(fields | perf.RAW, kind=2, config=9, rate=1)
        r.event(fields, kind=0, config=4 << 32).event(fields, kind=0, config=8 << 32)
        r.features[1] = perf.SCHED_SWITCH
        yield r.file(r.mmap("/app"), r.fork(8, 7), r.sched_switch(0, 7), r.switch(),
                     r.sample(chain=[perf.DEFERRED, 3]), r.sched_switch(7, 8, 1), r.switch(True),
                     r.callers(3, [0x1010, 0x1020]), r.sample(pid=8, mode=4), r.exit(8))
    r = perf.Recording().event(fields).event(fields | perf.RAW, config=10)
    r.name_events("cpu-clock", "offcpu-time")
    yield r.file(r.sample(), r.off_cpu(50, [0x1010]), r.off_cpu(9, [], time=2**64 - 2**32))


def unwinding_seed(r, name):
    r.event(perf.USUAL | perf.REGS | perf.STACK)
    attr, *rest = r.events[0]
    count = 16 if name == "armhf" else 34
    r.events[0] = (attr[:80] + r.pack("Q", 2**count - 1) + attr[88:], *rest)
    notes = output_of("readelf", "-n", DATA / f"perf/{name}/root/srv/demo/bin/demo")
    r.build_id("/srv/demo/bin/demo", re.search(rb"Build ID: (\w+)", notes)[1].decode())
    samples = [r.sample(at, rest=r.pack(f"{count + 1}Q", 1 + (count > 16), *[at] * count) +
                        r.pack("10Q", 64, *[at + 9] * 8, 64))
               for at in range(0x1600, 0x1e00, 0x180)]
    return r.file(r.mmap("/srv/demo/bin/demo", size=0x4000), *samples)


def oprofile_seeds():
    with tarfile.open(DATA / "oprofile/jit/session.tar.gz") as tar:
        real = {member.name.split("sessions/jit/")[1]: tar.extractfile(member).read()
                for member in tar if member.isfile() and re.search("abi|anon:", member.name)}
    yield listing(real)
    without_object = {name: data for name, data in real.items() if not name.endswith(".jo")}
    yield listing(without_object | {"24610.dump": (DATA / "oprofile/jit/24610.dump").read_bytes()})
    yield listing({"abi": real["abi"], "sample": sample_file("layout=12 order=big 1:2 3:4")})
    app = "samples/current/{root}/bin/app/{dep}/"
    for layout in "layout=13", "layout=11-i386", "layout=12 order=big":
        yield listing({
            app + "{root}/lib/a.so/CYCLES.1000.0.7.8.1": sample_file(f"{layout} 16:3 32:1"),
            app + "{root}/lib/a.so/{cg}/{kern}/usb/CYCLES.1000.0.7.8.1":
                sample_file(f"{layout} callee_kernel=1 0x1000000020:2"),
            "samples/current/stats/lost_kernel": b"3\n",
            "samples/current/stats/throttled/CYCLES": b""})
    yield listing({
        "samples/current/{kern}/no-vmlinux/{dep}/{kern}/no-vmlinux/TIMER.0.0.all.all.all":
            sample_file("kernel=1 5:5"),
        app + "{anon:[vdso]}/7.0x1000.0x2000/TIMER.0.0.all.all.all":
            sample_file("anon=0x1000 1:1")})


def gmon_seeds():
    for number, path in enumerate(sorted(DATA.glob("gmon/*/gmon.out"))):
        data = path.read_bytes()
        yield data[:8] + bytes([number]) + data[9:]


def converted(output_format):
    """Small profiles of every kind, as opconvert writes them."""
    command = [BUILD / "bin/opconvert", "-f", output_format, "-o", "-"]
    yield output_of(*command, "-", given=FOLDED)
    yield output_of(*command, "-", given=list(perf_seeds())[1])
    yield output_of(*command, DATA / "gmon/armhf/gmon.out", f"--executable={DATA}/gmon/armhf/calls")
    yield output_of(*command, DATA / "perf/s390x/zstd.perf.data", "time:0-0.05",
                    f"--root={DATA}/perf/s390x/root")


def archive_seeds():
    archives = list(converted("opa"))
    yield archives[0] * 2
    archives.append(output_of(BUILD / "bin/oparchive", "-o", "-", "--sources", "time:0-0.05",
                              DATA / "perf/armhf/zstd.perf.data", f"--root={DATA}/perf/armhf/root"))
    archives.append(output_of(BUILD / "tests/tools/write_models"))
    text = protoc("decode", "archive", output_of("zstd", "-dc", given=b"".join(archives)))
    text = re.sub(rb"(?m)^ *schema: .*\n", b"", text)
    for segment in re.split(rb"(?m)^(?=block {\n  header)", text)[1:14]:
        yield protoc("encode", "archive", segment)


def pprof_seeds():
    files = list(converted("pprof"))
    yield files[0]
    yield from map(gzip.decompress, files)
    yield protoc("encode", "pprof", rb"""
        strings: ["", "n", "f(int)", "g", "(?:f|x)[a-z\\]]*\\d?", "g.+"]
        sample_types: {type_text: 1}
        functions: [{name_text: 2}, {id: 1 name_text: 3}] drop_frames_text: 4 keep_frames_text: 5
        locations: [{id: 1 lines: [{}, {function_id: 1}]}, {id: 2}]
        samples: {location_ids: [2, 1, 2] values: 1}""")


def perf_script_seeds():
    yield (b"# captured on: today\n# cmdline : perf record -g\n# event : name = cycles:u, "
           b"{ sample_period, sample_freq } = 99, freq = 1\n#\n"
           b"a b  7/8 [001] U 1.000001:   5 cycles:u: \n\tffffffff81000010 f+0x1 ([usb])\n"
           b"\t  11f4 g+0x24\n  t.c:14 (inlined)\n\t  11f4 h(int)@@V_1 (/a (deleted))\n  t.c:2\n"
           b"\t  0 [unknown] ([unknown])\n\na 7 1.5: PERF_RECORD_LOST lost 3\n")
    yield (b"  a     7     250000 cpu_core/cycles/:             1040 f (/a) ABI:2\n"
           b"  a     7          1 sched:x: p=1     7f0000001000 [unknown]             1040 g (/a")
    yield b"\n\t            1040 f\n\t            1050 g\n\n"


def gperftools_seeds():
    words = [0, 3, 0, 100, 0, 3, 2, 0x1800, 0x1900, 1, 3, 0x9000, 0x9000, 0x8000, 0, 1, 0]
    for order, word in "<Q", ">I":
        yield (struct.pack(order + word * len(words), *words) +
               b"build=/srv\n1000-2000 r-xp 0 00:00 0 $build/demo\n8000-8800 rwxp 0 00:00 0\n"
               b"9000-a000 r-xp 0 00:00 0 [vdso]\n")


def compressed_seeds():
    yield gzip.compress(FOLDED, 0) + gzip.compress(FOLDED)
    yield lzma.compress(next(perf_script_seeds()), check=lzma.CHECK_NONE, preset=0)
    yield output_of("zstd", "--no-check", given=next(converted("opa")))


def jit_dump_seeds():
    yield (DATA / "oprofile/jit/24610.dump").read_bytes()
    for target in "elf32-i386", "elf64-powerpc":
        yield written_by(oprofile_files.write_dump, target, ["16:32:a", "24:8:b", "16:32:a"])

    def entry(kind, body):
        return struct.pack("=IIQ", kind, 16 + len(body), 5) + body

    loads = [entry(0, struct.pack("=8x4Q", at, at, 32, 0) + name + b"\0")
             for at, name in ((16, b"a"), (32, b"b"), (256, b"c"))]
    yield (struct.pack("=3I28x", 0x4a695444, 1, 40) + b"".join(loads) +
           entry(1, struct.pack("=8x5Q", 512, 256, 512, 32, 0)))


def specification_seeds():
    for words in ("app image-exclude:*libb*,x lib-image:/srv/lib/* event:cycles count:1000",
                  "image:/srv/app unit-mask:1,0x2 tgid:all tid:1,2 cpu:0",
                  "label:role=w?b label:size=2 time:0.5-3,-1 session:previous,./oprofile_data",
                  "archive:. session-exclude:prev* session:current,previous",
                  "since:2026-03-01T14:02:30.5+01:00 until:14:02 host:w* process:app thread:a",
                  "stack:a::f<int,b>(c),operator<,m* stack-exclude:_Z1fv",
                  "event:cycles { oprofile_data/current.opa } { session:previous }",
                  "-ecpu-clock:100000:0:1:1,page-faults:u,cycles:k,r1a8:5000 -e0-3,8",
                  "-eRETIRED_INSTRUCTIONS:9:1 -eINST_RETIRED:ANY_P:9"):
        yield words.replace(" ", "\n").encode()


def text_seeds():
    yield KALLSYMS
    yield b"\n".join(lzma.open(DATA / "perf/armhf/kallsyms.xz").read().split(b"\n")[:20])
    yield (b"SESSION_DIR=/var/x\nEVENTS=cpu-clock:100000\nFREQUENCY=99\nSEPARATE=thread,cpu\n"
           b"CALLGRAPH=16\nIMAGE_FILTER=/a,/b\nVMLINUX=none\nROTATE_TIME=1h\nROTATE_SIZE=8M\n"
           b"DISK_BUDGET=1G\nSAMPLER=perf\n")
    yield (b"(anonymous namespace)::f(std::map<int, std::__cxx11::basic_string<char, "
           b"std::char_traits<char>, std::allocator<char> >, std::less<int>, "
           b"std::allocator<std::pair<int const, char> > >&)::operator<<")


SEEDS = {
    "archive": archive_seeds, "perf": perf_seeds, "oprofile": oprofile_seeds, "gmon": gmon_seeds,
    "pprof": pprof_seeds, "folded": lambda: [FOLDED, b"\xef\xbb\xbfa b;c 1.0\n  3\nd -2 4\n"],
    "perf_script": perf_script_seeds, "gperftools": gperftools_seeds,
    "compressed": compressed_seeds,
    "jit_map": lambda: [JIT_MAP], "jit_dump": jit_dump_seeds,
    "specification": specification_seeds, "text": text_seeds,
}


def build_case(target, source):
    if source.suffix == ".txtpb":
        return protoc("encode", target, source.read_bytes())
    if source.suffix == ".py":
        return runpy.run_path(str(source))["data"]
    return source.read_bytes()


if __name__ == "__main__":
    for name, seeds in SEEDS.items():
        folder = Path(sys.argv[1], name)
        folder.mkdir(parents=True)
        for position, seed in enumerate(seeds()):
            (folder / f"seed-{position}").write_bytes(seed)
        for case in Path(__file__).parent.glob(f"cases/{name}/*"):
            (folder / case.stem).write_bytes(build_case(name, case))
