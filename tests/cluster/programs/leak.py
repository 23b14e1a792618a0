"""Keeps every result for ever: about 4 MiB a second for 50 s."""

import time

results = []
for _ in range(200):
    results.append(b"x" * (1 << 20))
    time.sleep(0.25)
