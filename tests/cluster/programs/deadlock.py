"""Works for 5 s, then takes a lock that it already holds, unless it is told that this was fixed."""

import os
import threading
import time

lock = threading.Lock()
with lock:
    for _ in range(20):
        sum(range(2_000_000))
        time.sleep(0.2)
    if "FIXED" not in os.environ:
        lock.acquire()
