"""Writes a file one byte at a time, for three seconds of CPU time. See docs/slow.md."""

import os
import time


def write_trace(file: int) -> None:
    for _ in range(100_000):
        os.write(file, b"x")


trace = os.open("trace.out", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
while time.process_time() < 3:
    write_trace(trace)
