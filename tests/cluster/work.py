#!/usr/bin/python3 -S
"""A workload with known behaviour.   usage: work.py SECONDS CPU_PERCENT MEMORY_MIB

At the end it prints the CPU seconds that it used, as the kernel counted them.
"""

import mmap
import sys
import time

TICK_S = 0.25

seconds, cpu_percent, memory_mib = map(int, sys.argv[1:])
held = mmap.mmap(-1, memory_mib << 20, flags=mmap.MAP_PRIVATE | mmap.MAP_POPULATE)
start = time.monotonic()
for tick in range(1, int(seconds / TICK_S) + 1):
    due = start + tick * TICK_S
    while time.process_time() < tick * TICK_S * cpu_percent / 100 and time.monotonic() < due:
        sum(range(2000))
    time.sleep(max(0, due - time.monotonic()))
print(time.process_time())
