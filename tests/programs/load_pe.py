"""Maps the first section of a Windows image as Wine does, and calls its entry point."""

import ctypes
import mmap
import struct
import sys

FIXED, READ_WRITE, READ_EXECUTE = 0x10, 3, 5
ALIGNMENT = 0x10000
libc = ctypes.CDLL(None)
libc.mmap.restype = ctypes.c_void_p
libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]

file = open(sys.argv[1], "rb")
content = file.read()
header, = struct.unpack_from("<I", content, 0x3c)
optional_size, entry = struct.unpack_from("<H18xI", content, header + 20)
address, size, offset = struct.unpack_from("<III", content, header + 24 + optional_size + 12)

room = libc.mmap(None, ALIGNMENT + address + size, READ_WRITE,
                 mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, 0)
base = room + -room % ALIGNMENT
libc.mmap(base, mmap.PAGESIZE, mmap.PROT_READ, mmap.MAP_PRIVATE | FIXED, file.fileno(), 0)
if offset % mmap.PAGESIZE:
    ctypes.memmove(base + address, content[offset:offset + size], size)
else:
    libc.mmap(base + address, size, READ_WRITE, mmap.MAP_PRIVATE | FIXED, file.fileno(), offset)
libc.mprotect(ctypes.c_void_p(base + address), size, READ_EXECUTE)
for _ in range(8):
    ctypes.CFUNCTYPE(None)(base + entry)()
