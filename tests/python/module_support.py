"""Finds the module under test: the installed one if SEXTANT_INSTALLED is set, else the build's."""

import importlib
import json
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests/data/slurm-22.05"
DUMP = DATA / "accounting/parsable2-all.txt"
PROFILES = DATA / "profile"
MERGED = DATA / "merged/job_1025.h5"
ZONE = "Europe/Berlin"
ENVIRONMENT = dict(os.environ)

INSTALLED = "SEXTANT_INSTALLED" in os.environ
if INSTALLED:
    BINARY = Path(shutil.which("sextant"))
else:
    BINARY = Path(os.environ.get("SEXTANT_BINARY", ROOT / "build/release/bin/sextant")).resolve()
    ENVIRONMENT["PYTHONPATH"] = str(BINARY.parents[1] / "python")
    sys.path.insert(0, ENVIRONMENT["PYTHONPATH"])


def load_module():
    if BINARY.parents[1].name in ("sanitizers", "tsan"):
        pytest.skip("skipped: Python cannot load a library built with sanitizers", allow_module_level=True)
    return importlib.import_module("sextant")


def need_module(name):
    """Another package. Without it a test is skipped, unless SEXTANT_INSTALLED lists it."""
    if name in os.environ.get("SEXTANT_INSTALLED", "").split():
        return importlib.import_module(name)
    return pytest.importorskip(name, reason=f"skipped: {name} is not installed")


def command(*arguments):
    result = subprocess.run([BINARY, *map(str, arguments)], capture_output=True, text=True, timeout=120)
    assert result.returncode in (0, 3), result.stderr
    return result.stdout


def command_json(*arguments):
    return json.loads(command(*arguments, "--tz", ZONE, "--format", "json"))


def fresh_python(script, **variables):
    """Runs a script in a new interpreter, which must end well and quietly, and returns what it printed."""
    head = f"DUMP, PROFILES, MERGED = {tuple(map(str, (DUMP, PROFILES, MERGED)))}\n"
    result = subprocess.run(
        [sys.executable, "-W", "ignore::DeprecationWarning", "-c", head + textwrap.dedent(script)],
        env={**ENVIRONMENT, **variables},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout
