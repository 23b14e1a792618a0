"""Records programs that hang, crawl or grow, and reads their reports."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from harness import DATA, need_tool, sextant, sextant_json
from record_support import OPEN_MPI, PROGRAMS, build

KNOWN = DATA / "profiled-programs"
TRUTH = {one["name"]: one for one in json.loads((KNOWN / "truth.json").read_text())["programs"]}
CAUSES = {"hang", "gil_bound", "small_io", "metadata_storm", "memory_growth"}
# Two ranks must start on a machine of any size.
MPI = {**OPEN_MPI, "OMPI_MCA_rmaps_base_oversubscribe": "1"}


def impatient():
    """Options under which a few seconds are a hang."""
    Path("impatient.conf").write_text("hang_min_s = 2\n")
    return ["--config", "impatient.conf"]


def report_of(*command, status=0, options=(), **how):
    sextant("record", "-o", "out", *options, "--", *command, status=status, env=MPI, **how)
    return sextant_json("job", "out", *impatient())


def known_report(name, seconds=None, **how):
    """The report on a program of truth.json, and what is true of it."""
    truth = TRUTH[name]
    shutil.copytree(KNOWN, ".", dirs_exist_ok=True)
    if truth["build"]:
        compiler, *arguments = shlex.split(truth["build"])
        subprocess.run([need_tool(compiler), *arguments], check=True)
    run = truth["run"].replace("python3", sys.executable).replace("-k 2 7", f"-k 2 {seconds or 7}")
    return report_of(*shlex.split(run), status=truth["exit_status"], **how), truth["expect"]


def stalls(*flags):
    return build("stalls.c", "-g", "-pthread", *flags, name=f"stalls{''.join(flags)}/stalls")


def marked(mark, source="stalls.c"):
    """The file and line with a comment such as @transfer."""
    lines = (PROGRAMS / source).read_text().splitlines()
    return source, next(number for number, text in enumerate(lines, 1) if f"@{mark} " in text)


def place(row):
    return Path(row["file"]).name, row["line"]


def causes(report):
    return CAUSES & {finding["code"] for finding in report["findings"]}


def wait_in(report, function):
    (row,) = (one for one in report["waits"] if one["function"] == function)
    return row
