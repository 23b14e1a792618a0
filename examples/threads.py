"""Four threads compute in pure Python for six seconds, and so take turns. See docs/slow.md."""

import threading
import time


def score(end: float) -> None:
    total = 0
    while time.monotonic() < end:
        for number in range(100_000):
            total += number * number % 13 + number // 7


end = time.monotonic() + 6
for _ in range(4):
    threading.Thread(target=score, args=(end,)).start()
