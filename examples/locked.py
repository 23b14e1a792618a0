"""Waits for a file lock that its own child process never gives up. See docs/hangs.md."""

import fcntl
import subprocess


def save_results() -> None:
    with open("results.db", "a") as results:
        fcntl.flock(results, fcntl.LOCK_EX)


holder = subprocess.Popen(
    ["flock", "-F", "results.db", "sh", "-c", "echo; exec sleep 60"], stdout=subprocess.PIPE
)
assert holder.stdout is not None
holder.stdout.readline()  # It has the lock.
save_results()
