"""Runs a command on a terminal, and prints all that it wrote there.

Usage: await_screen.py TEXT FILE COMMAND...    /dev/fd/9 gives FILE, but only once TEXT has shown
"""

import contextlib
import os
import pty
import signal
import sys

text, file, *command = sys.argv[1:]
reader, writer = os.pipe()
pid, terminal = pty.fork()
if pid == 0:
    os.dup2(reader, 9)
    os.execvp(command[0], command)

signal.alarm(60)
screen = b""
while text.encode() not in screen:
    screen += os.read(terminal, 4096)
with open(file, "rb") as source, open(writer, "wb") as pipe:
    pipe.write(source.read())
# Reading fails once the command has closed the terminal.
with contextlib.suppress(OSError):
    while more := os.read(terminal, 4096):
        screen += more
sys.stdout.buffer.write(screen)
sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
