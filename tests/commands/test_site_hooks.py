"""The hooks that run as root, and `site check`, each in a mount namespace with an /etc of its own."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import BINARY, ROOT, environment

ALICE, STAFF = 2001, 2100
HOOKS = ("Prolog", "TaskProlog", "TaskEpilog", "Epilog")


@pytest.fixture(autouse=True)
def _machine():
    if os.geteuid() != 0 or subprocess.run(["unshare", "-mn", "true"]).returncode != 0:
        pytest.skip("needs root, and namespaces")
    for folder in ("etc/slurm", "srv/store"):
        Path(folder).mkdir(parents=True)
    Path("etc/passwd").write_text(f"root:x:0:0::/:/bin/sh\nalice:x:{ALICE}:{ALICE}::/:/bin/sh\n")
    Path("etc/group").write_text(f"root:x:0:\nstaff:x:{STAFF}:\n")
    Path("etc/sextant.conf").write_text("site.store = /srv/store\nsite.staff_group = staff\n")
    Path("etc/slurm/slurm.conf").write_text("".join(f"{hook}=/etc/slurm/sextant-hook\n" for hook in HOOKS))
    shutil.copy(ROOT / "docs/site-hook.sh", "etc/slurm/sextant-hook")
    Path("etc/slurm/sextant-hook").chmod(0o755)


def site(action, **variables):
    # /run leads to the host's syslog.
    mounts = 'mount -t tmpfs none /run; mount --bind srv /srv; mount --bind etc /etc; exec "$@"'
    job = {"SLURM_JOB_UID": str(ALICE), "SLURM_JOB_ID": "7", "SLURMD_NODENAME": "n1"}
    env = environment(SLURM_CLUSTER_NAME="alpine", SLURM_CONF="/etc/slurm/slurm.conf", **job, **variables)
    command = ["unshare", "-mn", "sh", "-ec", mounts, "sh", BINARY, "site", action]
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=60)


def hook(name, **variables):
    result = site(name, **variables)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def rights_of(path):
    status = Path(path).lstat()
    return status.st_uid, status.st_gid, status.st_mode & 0o7777


def change(command):
    subprocess.run(command, shell=True, check=True)


def test_the_prolog_makes_a_folder_for_the_owner_and_staff_and_keeps_it_so():
    Path("srv/other.conf").write_text("site.store = /srv\n")
    hook("prolog", SEXTANT_CONFIG="/srv/other.conf")
    assert rights_of("srv/store/alice") == (ALICE, STAFF, 0o2750)
    Path("srv/store/alice").chmod(0o777)
    hook("prolog")
    assert rights_of("srv/store/alice") == (ALICE, STAFF, 0o2750)


def test_without_a_staff_group_the_folder_is_private():
    Path("etc/sextant.conf").write_text("site.store = /srv/store\n")
    hook("prolog")
    assert rights_of("srv/store/alice") == (ALICE, ALICE, 0o700)


UNSAFE = {
    "chmod 1777 srv/store": "/srv/store can be written by others",
    "chmod 775 srv": "/srv can be written by others",
    f"chown {ALICE} srv": "/srv does not belong to root",
    "mv srv/store srv/real; ln -s real srv/store": "/srv/store is a link",
    "rmdir srv/store": "No such file",
    "mkdir srv/roots; ln -s ../roots srv/store/alice": "is not a folder of alice's",
    "install -d -o 2002 srv/store/alice": "is not a folder of alice's",
    "chmod 666 etc/sextant.conf": "/etc/sextant.conf can be written by others",
    f"chown {ALICE} etc/sextant.conf": "/etc/sextant.conf can be written by others",
    "sed -i /staff/d etc/group": "no group named staff",
}


@pytest.mark.parametrize("damage", UNSAFE)
def test_the_prolog_changes_nothing_where_the_set_up_is_unsafe(damage):
    change(damage)
    before = {path: rights_of(path) for path in Path("srv").rglob("*")}
    hook("prolog")
    assert {path: rights_of(path) for path in Path("srv").rglob("*")} == before


FAULTS = {
    **UNSAFE,
    "rm etc/sextant.conf": "/etc/sextant.conf: No such file",
    "chmod 600 etc/sextant.conf": "chmod 644",
    "echo 'site.stack = yes' >> etc/sextant.conf": "line 3: no setting is named site.stack",
    "echo 'site.stacks = 1' >> etc/sextant.conf": "must be yes or no",
    "echo 'site.store = store' > etc/sextant.conf": "full path",
    "chmod 750 srv": "chmod o+x /srv",
    f"install -d -m 2755 -o {ALICE} -g {STAFF} srv/store/alice": "chmod 02750 /srv/store/alice",
    f"install -d -m 2750 -o {ALICE} srv/store/alice": "chgrp -hR staff",
    "sed -i /^TaskEpilog/d etc/slurm/slurm.conf": "add: TaskEpilog=",
    "rm etc/slurm/sextant-hook": "sextant-hook is missing",
    "chmod 700 etc/slurm/sextant-hook": "chmod 755",
    "chmod 777 etc/slurm/sextant-hook": "Only root may",
    "echo '# sextant' > etc/slurm/sextant-hook": "does not call Sextant",
}


@pytest.mark.parametrize("damage", FAULTS)
def test_the_check_says_what_to_mend(damage):
    change(damage)
    result = site("check")
    assert result.returncode == 1
    assert any(line.startswith("FIX") and FAULTS[damage] in line for line in result.stdout.splitlines())


def test_the_check_passes_a_sound_set_up():
    hook("prolog")
    result = site("check")
    assert result.returncode == 0, result.stdout
    assert "1 user so far" in result.stdout


@pytest.mark.parametrize("is_alices", [True, False])
def test_the_epilog_touches_only_what_the_owner_could(is_alices):
    """It removes the note that it has read."""
    hook("prolog")
    change(f"install -d -o {ALICE} srv/store/alice/alpine; echo 7 > srv/store/alice/alpine/.7.n1")
    if not is_alices:
        change("chmod 500 srv/store/alice/alpine")
    hook("epilog", PATH="/usr/bin:/bin")
    assert Path("srv/store/alice/alpine/.7.n1").exists() != is_alices
