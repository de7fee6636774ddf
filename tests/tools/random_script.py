"""Prints a text of perf script whose samples share their outer callers. Usage: SEED SAMPLES"""

import random
import sys

generator = random.Random(int(sys.argv[1]))
# Only callers with no other line among them are passed over, so an odd seed gives longer runs.
has_sources = int(sys.argv[1]) % 2 == 0


def random_frame() -> list[str]:
    number = generator.randrange(30)
    name = f"f{number}" + "x" * (number * 9 % 200)
    kind = generator.randrange(60)
    if kind == 0:
        return [f"\t{number:16x} [unknown] ([unknown])"]
    if kind < 3:
        return [f"\tffffffff810000{number:02x} {name} ([kernel.kallsyms])"]
    if kind < 15:
        return [f"\t{0x1000 + number % 2:16x} {name} (inlined)"]
    line = f"\t{0x1000 + number % 3:16x} {name} (/bin/app)"
    if kind == 15 and has_sources:
        return [line, "Warning: a message among the frames"]
    return [line, f"  app.c:{number}"] if kind < 25 and has_sources else [line]


def is_junk(frame: list[str]) -> bool:
    return "[unknown]" in frame[0]


stacks: list[list[list[str]]] = [[]]
for sample in range(int(sys.argv[2])):
    stack = generator.choice(stacks)
    stack = stack[:max(0, len(stack) - generator.choice([0, 1, 2, 5, 20]))]
    stack = stack + [random_frame() for _ in range(generator.choice([0, 1, 3, 8]))]
    # Around the depth at which perf cuts a stack.
    if sample % 500 == 0:
        stack = [frame for frame in (random_frame() for _ in range(170)) if not is_junk(frame)]
    stacks.append(stack)
    print(f"app 7 {1 + sample / 1000:.6f}: 1 cpu-clock:")
    print(*(line for frame in reversed(stack) for line in frame), "", sep="\n")
print("something else")
