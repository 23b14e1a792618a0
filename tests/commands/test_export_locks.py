"""An export on a file system without locks, as Lustre is when mounted `noflock`."""

import os
import subprocess

import pytest

from harness import DATA, SANITIZED, need_tool, sextant

INPUTS = DATA / "pitfalls/outside-rules"


@pytest.mark.skipif(SANITIZED, reason="skipped: a sanitizer must be the first library loaded")
def test_sqlite_without_locks_says_so_and_leaves_no_file(tmp_path):
    subprocess.run(
        [need_tool("cc"), "-shared", "-fPIC", "-o", "no_locks.so", INPUTS / "no_locks.c", "-ldl"], check=True
    )
    command = "export", INPUTS / "gpu-peak.txt", "-o", "jobs.sqlite"
    no_locks = {"LD_PRELOAD": str(tmp_path / "no_locks.so")}
    assert "no locks" in sextant(*command, env=no_locks, status=1).stderr
    assert os.listdir() == ["no_locks.so"]
    assert "1 job added" in sextant(*command).stderr
    sextant(*command, env=no_locks, status=1)
    assert "1 unchanged" in sextant(*command).stderr
