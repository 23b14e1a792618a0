#!/usr/bin/python3
"""Simulates each node's power meter and Lustre counters, in the files that Slurm's plugins read.

usage: counters.py DIR NODE=SLURMD_PID...
Power is 90 W plus 400 W for each busy core. The Lustre counters are the read and write calls of the
node's user processes.
"""

import os
import sys
import time
from pathlib import Path


def node_of(pid):
    return os.readlink(f"/proc/{pid}/ns/uts")


def user_processes():
    """Yields pid, node and [CPU seconds, bytes read, bytes written, reads, writes]."""
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if process.stat().st_uid != 0:
                cpu_s = int((process / "schedstat").read_text().split()[0]) / 1e9
                io = [int(line.split()[1]) for line in (process / "io").read_text().splitlines()[:4]]
                yield process.name, node_of(process.name), [cpu_s, *io]
        except (OSError, IndexError):
            continue  # It has just ended.


def replace(path, text):
    path.with_suffix(".new").write_text(text)
    path.with_suffix(".new").rename(path)


def publish(folder, watts, joules, read_bytes, written_bytes, reads, writes):
    replace(folder / "pm_counters/power", f"{watts:.0f} W\n")
    replace(folder / "pm_counters/energy", f"{joules:.0f} J\n")
    replace(
        folder / "llite/scratch-0001/stats",
        f"read_bytes {reads} samples [bytes] 0 1048576 {read_bytes}\n"
        f"write_bytes {writes} samples [bytes] 0 1048576 {written_bytes}\n",
    )


def main(root, *daemons):
    folders = {node_of(pid): Path(root, name) for name, pid in (pair.split("=") for pair in daemons)}
    totals = {node: [0] * 5 for node in folders}
    seen, start, then = {}, time.time(), time.time() - 1
    while True:
        now, cpu_before = time.time(), {node: total[0] for node, total in totals.items()}
        for pid, node, values in user_processes():
            if node in totals:
                before, seen[pid] = seen.get(pid, [0] * 5), values
                totals[node] = [t + v - b for t, v, b in zip(totals[node], values, before, strict=True)]
        for node, (cpu_s, *io) in totals.items():
            watts = 90 + 400 * (cpu_s - cpu_before[node]) / (now - then)
            publish(folders[node], watts, 1e6 + 90 * (now - start) + 400 * cpu_s, *io)
        Path("/run/counters.ready").touch()
        then = now
        time.sleep(1)


main(*sys.argv[1:])
