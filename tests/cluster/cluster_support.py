"""Commands on the test cluster."""

import contextlib
import os
import re
import subprocess
import time
from pathlib import Path

import manual_blocks

CHECKOUT = Path(__file__).resolve().parents[2]
SITE_PAGE = CHECKOUT / "docs/site.md"
CLUSTER = Path(os.environ["SEXTANT_CLUSTER"])
HOME = CLUSTER / "home/alice"
MIB = 1 << 20


def entering(user, command, wrapper=()):
    return [Path(__file__).with_name("enter.sh"), CLUSTER, user, *wrapper, "bash", "-ec", command]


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


def follow(user, steps, preparation="", wrapper=()):
    """Runs steps of a page of the manual, and checks their output."""
    command = entering(user, f"{preparation}\n{manual_blocks.script(steps)}", wrapper)
    # Not a pipe, which whatever a page leaves running would hold open.
    with (CLUSTER / "log/manual.log").open("w+") as log:
        with contextlib.suppress(subprocess.TimeoutExpired):
            subprocess.run(command, stdout=log, timeout=400)
        log.seek(0)
        manual_blocks.check(steps, log.read())


@contextlib.contextmanager
def site_undone_afterwards(keep_mail=True):
    conf = CLUSTER / "etc/slurm.conf"
    before = conf.read_text()
    if not keep_mail:
        conf.write_text(re.sub(r"MailProg=.*\n", "", before))
    try:
        yield
    finally:
        conf.write_text(before)
        undo = (
            "scancel -p batch; scontrol reconfigure; while squeue -h | grep -q .; do sleep 0.5; done; "
            "rm -rf /etc/sextant.conf /etc/cron.d/sextant /srv/recordings"
        )
        subprocess.run(entering("root", undo), check=True, timeout=180)
