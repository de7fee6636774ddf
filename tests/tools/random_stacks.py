#!/usr/bin/env python3
"""Writes random recursive stacks, and the totals that reports should give for them.

Usage: random_stacks.py SEED    makes stacks.folded, inclusive and arcs
"""

import random
import sys
from collections import Counter

random.seed(int(sys.argv[1]))
own, total, arcs = Counter(), Counter(), Counter()
with open("stacks.folded", "w") as folded:
    for _ in range(300):
        stack = [f"f{random.randrange(8)}" for _ in range(random.randrange(1, 12))]
        count = random.randrange(1, 50)
        print(";".join(stack), count, file=folded)
        own[stack[-1]] += count
        total.update(dict.fromkeys(stack, count))
        arcs.update(dict.fromkeys(zip(stack, stack[1:]), count))

with open("inclusive", "w") as out:
    out.writelines(sorted(f"{name} {own[name]} {total[name]}\n" for name in total))
with open("arcs", "w") as out:
    out.writelines(sorted(f"{caller} {callee} {n}\n" for (caller, callee), n in arcs.items()))
