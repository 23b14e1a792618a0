"""The scripts of docs/site.md, from their cron lines to the mail, with stand-ins for Slurm and mail."""

import csv
import re
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import manual_blocks
from harness import BINARY, ROOT, environment, need_parquet, need_tool
from usage_support import HEADER, job


def saved_files():
    blocks = manual_blocks.blocks((ROOT / "docs/site.md").read_text())
    return {Path(block.save).name: block.text for block in blocks if block.save}


def cron_commands():
    """The nightly and the monthly one."""
    return [line.split(maxsplit=6)[6] for line in saved_files()["sextant"].splitlines()[-2:]]


def stand_ins(home, archive="archive.sqlite", **scripts):
    """Saves them and the page's scripts, with `home` for /srv, and gives cron's environment."""
    Path("bin").mkdir()
    Path("recordings").mkdir()
    Path("site.conf").write_text(f"site.store = {home}/recordings\n")
    # This machine's own clients, further along PATH, must never be asked.
    silent = dict.fromkeys(("sacct", "sacctmgr", "scontrol", "sinfo", "squeue", "sstat"), ":")
    scripts = {"mail": '{ echo "$2"; cat; } > $HOME/mail-to-$3', **silent, **scripts}
    files = {name: f"#!/bin/sh\n{script}\n" for name, script in scripts.items()}
    for name in cron_commands():
        files[name] = saved_files()[name].replace("archive.sqlite", archive).replace("/srv/", f"{home}/")
    for name, text in files.items():
        Path("bin", name).write_text(text)
        Path("bin", name).chmod(0o755)
    path = f"{home}/bin:{BINARY.parent}:/usr/bin:/bin"
    return environment(HOME=str(home), TZ="UTC", PATH=path, SEXTANT_CONFIG=f"{home}/site.conf")


@pytest.mark.parametrize(
    "printed", ["", HEADER + job(1), HEADER + job(1) + "2|cut"], ids=["none", "some", "cut"]
)
def test_the_nightly_line_fails_when_sacct_does(printed, tmp_path):
    Path("records").write_text(printed)
    env = stand_ins(tmp_path, sacct="cat $HOME/records; exit $STATUS")
    nightly = cron_commands()[0]
    assert subprocess.run(["sh", "-c", nightly], env=env | {"STATUS": "1"}, timeout=120).returncode != 0
    Path("records").write_text(HEADER + job(1))
    assert subprocess.run(["sh", "-c", nightly], env=env | {"STATUS": "0"}, timeout=120).returncode == 0


def test_damaged_input_is_reported_and_does_not_stop_the_pruning(tmp_path):
    Path("records").write_text(HEADER + job(1) + "2|cut")
    env = stand_ins(
        tmp_path, sacct="cat $HOME/records", sextant=f'echo $1 >> $HOME/calls; exec {BINARY} "$@"'
    )
    result = subprocess.run(cron_commands()[0], shell=True, env=env, capture_output=True, timeout=120)
    assert (result.returncode, Path("calls").read_text()) == (0, "export\nprune\n")
    assert b"line 3" in result.stderr


@pytest.mark.parametrize(("status", "kind"), [(0, "Began"), (1, "Failed")])
def test_the_mail_program_fails_when_sacct_does_and_still_mails(status, kind, tmp_path):
    env = stand_ins(tmp_path, sacct="exit 1", id="echo 1000", mail="cat > $HOME/sent")
    script = re.sub(r"export PATH=.*", "", (ROOT / "docs/job-mail.sh").read_text())
    env |= {"SLURM_JOB_ID": "7", "SLURM_JOB_MAIL_TYPE": kind, "PATH": f"{tmp_path}/bin:{BINARY.parent}"}
    for tool in ("bash", "timeout", "seq", "grep", "sed", "cat"):  # But none of Slurm's clients.
        Path("bin", tool).symlink_to(need_tool(tool))
    result = subprocess.run(["bash", "-c", script, "mail", "-s", "Job 7", "ann"], env=env, timeout=120)
    assert (result.returncode, Path("sent").exists()) == (status, True)


@pytest.mark.parametrize("archive", ["archive.sqlite", "archive"])
def test_the_cron_lines_give_last_months_reports(archive, tmp_path):
    if archive == "archive":
        need_parquet()
    first = datetime.now(UTC).replace(day=1, hour=0, minute=0, second=0, microsecond=0)
    days = (first - timedelta(days=1)).day
    jobs = []
    for ago in range(1, 80):
        start, hours = int(first.timestamp()) - ago * 86400, 2 if ago <= days else 1
        jobs.append(job(1000 - ago, start, hours, busy=1, rss="1G", tres="billing=50,cpu=4,mem=8G,node=1"))
        jobs.append(job(2000 - ago, start, user="bob", account="geo", busy=4, tres="billing=4,cpu=4"))
    env = stand_ins(tmp_path, archive, sacct="cat $HOME/records", sinfo="echo 'n1|cpu|10|16000|(null)'")
    assert "%" not in saved_files()["sextant"]  # cron would end the command there.
    nightly, monthly = cron_commands()

    # Two nights that overlap, and a month before and after mail is turned on.
    runs = ((nightly, jobs[30:]), (nightly, jobs[:50]), (monthly, []), (f"SEND_MAIL=yes {monthly}", []))
    for command, records in runs:
        assert not Path("mail-to-ann").exists()
        Path("records").write_text(HEADER + "".join(records))
        result = subprocess.run(["sh", "-c", command], env=env, capture_output=True, text=True, timeout=120)
        assert (result.returncode, result.stdout, result.stderr) == (0, "", "")

    out = Path(f"usage/{first - timedelta(days=1):%Y-%m}")
    with (out / "chargeback.csv").open() as table:
        costs = {row["account"]: float(row["cost"]) for row in csv.DictReader(table)}
    assert costs == pytest.approx({"lab": days * 2 * 50 * 0.02, "geo": days * 4 * 0.02})
    assert "5.0%" in (out / "utilisation.txt").read_text()
    assert {path.name for path in (out / "accounts").iterdir()} == {
        "lab.html",
        "lab.txt",
        "geo.html",
        "geo.txt",
    }
    assert "Jobs of ann" in (out / "cluster.html").read_text()
    assert "n1" in (out / "nodes.txt").read_text()
    mail = Path("mail-to-ann").read_text()
    assert mail.startswith(f"Usage of user ann, {first - timedelta(days=1):%B %Y}\n")
    assert re.search(rf"Core-hours +{8 * days} +\d+ +\+", mail)
    assert "Should have requested" in mail
    assert "bob" not in mail
    assert [path for path in out.rglob("*") if path.stat().st_mode & 0o077] == []
