"""Commands on the test cluster, as its user alice."""

import os
import subprocess
import time
from pathlib import Path

CLUSTER = Path(os.environ["SEXTANT_CLUSTER"])
HOME = CLUSTER / "home/alice"
MIB = 1 << 20


def shell(command, status=0):
    enter = [Path(__file__).with_name("enter.sh"), CLUSTER, "alice", "bash", "-c", command]
    result = subprocess.run(enter, capture_output=True, text=True, timeout=180)
    assert status is None or result.returncode == status, result.stdout + result.stderr
    return result


def wait_until(condition, seconds=120, every=0.3):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(every)
