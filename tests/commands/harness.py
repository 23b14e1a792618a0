"""Runs the built command the way a user does."""

import csv
import io
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests/data"
SHARED = Path(os.environ.get("SEXTANT_SHARED", ROOT.parent / "shared")).resolve() / "data"
BINARY = Path(os.environ.get("SEXTANT_BINARY", ROOT / "build/release/bin/sextant")).resolve()
PROGRAM = BINARY.parents[1] / "libexec/sextant/sextant-main"  # What it becomes, unless it records.
NOBODY = 65534
# Sanitizers reserve terabytes of address space, so such a build cannot run under `ulimit -v`.
SANITIZED = BINARY.parents[1].name in ("sanitizers", "tsan")

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="skipped: only root can act for others")


def environment(**overrides):
    leaks = f"print_suppressions=0:suppressions={ROOT}/tests/commands/leaks.supp"
    return {**os.environ, "TZ": "Europe/Berlin", "LC_ALL": "C.UTF-8", "LSAN_OPTIONS": leaks, **overrides}


def sextant(*arguments, status=0, env=None, stdin=None, **options):
    """Runs the command and checks its exit status: one, a tuple of them, or None for any but a signal."""
    result = subprocess.run(
        [BINARY, *map(str, arguments)],
        input=stdin.encode() if isinstance(stdin, str) else stdin or b"",
        capture_output=True,
        env=environment(**(env or {})),
        timeout=120,
        **options,
    )
    result.stdout = result.stdout.decode(errors="surrogateescape")
    result.stderr = result.stderr.decode(errors="surrogateescape")
    for leak in ("HDF5-DIAG", "Sanitizer", "runtime error:"):
        assert leak not in result.stderr, result.stderr
    assert result.returncode >= 0, f"killed by signal {-result.returncode}: {result.stderr}"
    if status is not None:
        assert result.returncode in (status if isinstance(status, tuple) else (status,)), result.stderr
    return result


def sextant_json(*arguments, **options):
    return json.loads(sextant(*arguments, "--format", "json", **options).stdout)


def sextant_csv(*arguments, **options):
    text = sextant(*arguments, "--format", "csv", **options).stdout
    return list(csv.DictReader(io.StringIO(text, newline="")))


def need_parquet():
    if not (BINARY.parents[1] / "lib/sextant/parquet.so").exists():
        pytest.skip("skipped: this build has no Parquet")


def need_tool(name):
    """The path of an outside program. Without it a test is skipped, except in CI, where it fails."""
    path = shutil.which(name)
    if path is None and os.environ.get("SEXTANT_REQUIRE_TOOLS"):
        pytest.fail(f"{name} is not installed")
    if path is None:
        pytest.skip(f"skipped: {name} is not installed")
    return path
