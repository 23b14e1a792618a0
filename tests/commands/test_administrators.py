"""The administrators' page, from its cron lines to the mail, with stand-ins for sacct, sinfo and mail."""

import csv
import re
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from harness import BINARY, ROOT, environment, need_parquet
from usage_support import HEADER, job


def block(language):
    page = (ROOT / "docs/administrators.md").read_text()
    return re.search(rf"^```{language}\n(.*?)^```", page, re.MULTILINE | re.DOTALL)[1]


def test_the_cron_lines_give_last_months_reports(tmp_path):
    need_parquet()
    first = datetime.now(UTC).replace(day=1, hour=0, minute=0, second=0, microsecond=0)
    days = (first - timedelta(days=1)).day
    jobs = []
    for ago in range(1, 80):
        start, hours = int(first.timestamp()) - ago * 86400, 2 if ago <= days else 1
        jobs.append(job(1000 - ago, start, hours, busy=1, rss="1G", tres="billing=50,cpu=4,mem=8G,node=1"))
        jobs.append(job(2000 - ago, start, user="bob", account="geo", busy=4, tres="billing=4,cpu=4"))
    Path("bin").mkdir()
    for name, script in (
        ("sacct", "cat $HOME/records"),
        ("sinfo", "echo 'n1|cpu|10|16000|(null)'"),
        ("mail", '{ echo "$2"; cat; } > $HOME/mail-to-$3'),
    ):
        Path("bin", name).write_text(f"#!/bin/sh\n{script}\n")
        Path("bin", name).chmod(0o755)
    Path("monthly-usage.sh").write_text(block("shell"))
    env = environment(HOME=str(tmp_path), TZ="UTC", PATH=f"{tmp_path}/bin:{BINARY.parent}:/usr/bin:/bin")
    assert "%" not in block("crontab")  # cron would end the command there.
    nightly, monthly = (line.split(maxsplit=5)[5] for line in block("crontab").splitlines())

    # Two nights that overlap.
    for command, records in ((nightly, jobs[30:]), (nightly, jobs[:50]), (monthly, [])):
        Path("records").write_text(HEADER + "".join(records))
        result = subprocess.run(["sh", "-c", command], env=env, capture_output=True, text=True, timeout=120)
        assert (result.returncode, result.stdout, result.stderr) == (0, "", "")

    (out,) = Path("usage").iterdir()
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
