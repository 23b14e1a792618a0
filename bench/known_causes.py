"""Counts how often known programs get their true answers, and healthy real programs a finding.

    python3 bench/known_causes.py known BIN [RUNS [MPI_BIN...]]
    python3 bench/known_causes.py healthy BIN

BIN holds sextant. The second needs Debian's lammps, lammps-examples, hpcc, bwa, samtools, r-base-core,
default-jdk-headless, snakemake, g++, xz-utils and python3-sklearn.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
KNOWN = ROOT / "tests/data/profiled-programs"
CAUSES = {"hang", "gil_bound", "small_io", "metadata_storm", "memory_growth"}
EXPECTED = {
    "hang": "hang",
    "gil_bound": "gil_bound",
    "tiny": "small_io",
    "storm": "metadata_storm",
    "leak": "memory_growth",
}
AT_ONCE = 3
OFTEN = ("--interval", "0.2")  # Growth is judged from 20 samples on.
Json = dict[str, Any]


def report_of(command: str, folder: Path, path: str, *options: str) -> Json:
    """The waits here are short, so 2 s count as a hang."""
    allowed = {
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_hwloc_base_binding_policy": "none",
    }
    how: Json = {
        "cwd": folder,
        "env": {**os.environ, **allowed, "PATH": path},
        "stdin": subprocess.DEVNULL,
        "capture_output": True,
    }
    out = Path(tempfile.mkdtemp(dir=folder))
    (out / "conf").write_text("hang_min_s = 2\n")
    subprocess.run(["sextant", "record", "-o", out, *options, "--", "sh", "-c", command], check=False, **how)
    told = subprocess.run(
        ["sextant", "job", out, "--config", out / "conf", "--format", "json"], check=True, **how
    )
    report: Json = json.loads(told.stdout)
    return report


def has(rows: list[Json], truth: Json, *keys: str) -> bool:
    def agrees(row: Json, key: str) -> bool:
        return key not in truth or str(row[key]).split("/")[-1] == str(truth[key])

    return any(all(agrees(row, key) for key in ("function", "file", "line", *keys)) for row in rows)


def is_right(report: Json, truth: Json) -> bool:
    findings, waits = report["findings"], report["waits"]
    storm = truth.get("storm", {})
    checks = [
        CAUSES & {one["code"] for one in findings}
        == {code for key, code in EXPECTED.items() if truth.get(key)},
        *(
            any(row["function"] == hot["function"] for row in report["places"][:4])
            for hot in truth.get("hot", [])
        ),
        *(has(waits, one, "on", "path", "object") for one in truth.get("blocked", [])),
        *(has(waits if truth["hang"] else report["places"], one) for one in truth.get("groups", [])),
        *(has(findings, one, "path") for one in truth.get("tiny", [])),
        not storm or has(findings, storm | {"path": storm["folder"]}, "path"),
        "leak" not in truth or has(findings, truth["leak"]),
        not truth.get("gil_bound") or has(findings, truth["hot"][0]),
        "input" not in truth
        or [row["progress"] for row in report["files"]] == [truth["input"]["final_share"]],
    ]
    return all(checks)


def count_known(scratch: Path, path: str, runs: int, mpi_folders: list[str]) -> bool:
    cases = []
    for program in json.loads((KNOWN / "truth.json").read_text())["programs"]:
        for mpi in mpi_folders if program["name"].startswith("mpi") else [""]:
            built = Path(shutil.copytree(KNOWN, tempfile.mkdtemp(dir=scratch), dirs_exist_ok=True))
            own_path = f"{mpi}:{path}".lstrip(":")
            subprocess.run(
                program["build"] or ":",
                shell=True,
                cwd=built,
                env={**os.environ, "PATH": own_path},
                check=True,
            )
            cases.append((f"{program['name']} {mpi}", program, built, own_path))

    def try_once(case: tuple[str, Json, Path, str]) -> tuple[str, bool]:
        name, program, built, own_path = case
        folder = Path(shutil.copytree(built, tempfile.mkdtemp(dir=scratch), dirs_exist_ok=True))
        # A job that completes is never said to hang, so the healthy twins are made to fail.
        ending = "" if "waits_s" in program["expect"] else "; exit 1"
        options = OFTEN if "leak" in program["expect"] else ()
        report = report_of(program["run"] + ending, folder, own_path, *options)
        right = is_right(report, program["expect"])
        if right:
            shutil.rmtree(folder)
        else:
            print(f"wrong: {name} in {folder}", flush=True)
        return name, right

    with ThreadPoolExecutor(AT_ONCE) as pool:
        right = Counter(name for name, is_so in pool.map(try_once, cases * runs) if is_so)
    for name, *_ in cases:
        print(f"{name:40} {right[name]} of {runs}")
    return right.total() == runs * len(cases)


def count_healthy(scratch: Path, path: str) -> bool:
    shutil.copytree(ROOT / "bench/healthy", scratch, dirs_exist_ok=True)
    subprocess.run(["sh", "-e", "prepare.sh"], cwd=scratch, check=True)
    commands = (scratch / "commands.txt").read_text().splitlines()

    def try_once(command: str) -> bool:
        report = report_of(f"({command}) > /dev/null; exit $(($? + 100))", scratch, path, *OFTEN)
        found = [one["message"] for one in report["findings"] if one["code"] in CAUSES]
        has_run = report["commands"][0]["exit_code"] == 100
        print(
            f"{report['elapsed_s']:4.0f} s  {command[:70]:70}  {found or 'none' if has_run else 'FAILED'}",
            flush=True,
        )
        return has_run and not found

    with ThreadPoolExecutor(2) as pool:
        quiet = sum(pool.map(try_once, commands))
    print(f"{quiet} of {len(commands)} got none of these findings")
    return quiet == len(commands)


def main() -> None:
    kind, programs, *rest = sys.argv[1:]
    path = f"{Path(programs).resolve()}:{os.environ['PATH']}"
    scratch = Path(tempfile.mkdtemp())
    if kind == "healthy":
        passed = count_healthy(scratch, path)
    else:
        passed = count_known(scratch, path, int(rest[0]) if rest else 20, rest[1:] or ["/usr/bin"])
    if not passed:
        sys.exit(f"the recordings are in {scratch}")
    shutil.rmtree(scratch)


if __name__ == "__main__":
    main()
