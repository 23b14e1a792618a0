"""Records commands, and builds the programs that are recorded."""

import ctypes
import errno
import functools
import os
import platform
import re
import struct
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from harness import BINARY, DATA, environment, need_tool, sextant
from journal_codec import WORKING, writers_in

PROGRAMS = DATA / "recorder-programs"
RECORD = [str(BINARY), "record", "-o", "out"]
OPEN_MPI = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
_built = tempfile.TemporaryDirectory()  # noqa: SIM115  (it lasts as long as the tests)


@functools.cache
def build(source, *flags, compiler="cc", name=None):
    program = Path(_built.name) / (name or Path(source).stem)
    program.parent.mkdir(exist_ok=True)
    subprocess.run([need_tool(compiler), "-O2", PROGRAMS / source, *flags, "-o", program], check=True)
    return program


def tree():
    return build("tree.c", "-pthread")


def record(*command, options=(), **how):
    """Records into ./out, and returns the result and the first writer."""
    result = sextant("record", "-o", "out", *options, "--", *command, **how)
    return result, writers_in("out")[0]


def start(*command, options=(), env=None, **how):
    """In a process group of its own, as a shell starts a job."""
    arguments = [*RECORD, *options, "--", *map(str, command)]
    return subprocess.Popen(arguments, env=environment(**(env or {})), text=True, process_group=0, **how)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return result


def accounts(text):
    """The figures on each line that a program of known behaviour prints about itself."""
    lines = [line for line in text.splitlines() if line.startswith("truth")]
    return [{name: float(value) for name, value in re.findall(r"(\w+)>?=([\d.]+)", line)} for line in lines]


def need_perf(writer):
    first = next(source for source in writer["source"] if source["name"] == "perf")
    if first["state"] != WORKING:
        pytest.skip(f"skipped: {first['reason']}")


def forbid_perf():
    """For preexec_fn: perf_event_open fails from here on, as in many containers."""
    number = {"x86_64": 298, "aarch64": 241, "ppc64le": 319}[platform.machine()]
    load_number, jump_if_equal, answer, fail, allow = 0x20, 0x15, 0x06, 0x50000, 0x7FFF0000
    steps = [
        (load_number, 0, 0, 0),
        (jump_if_equal, 0, 1, number),
        (answer, 0, 0, fail | errno.EPERM),
        (answer, 0, 0, allow),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = ctypes.create_string_buffer(struct.pack("HP", len(steps), ctypes.addressof(code)))
    prctl, word = ctypes.CDLL(None).prctl, ctypes.c_ulong
    no_new_privileges, seccomp, by_filter = 38, 22, 2
    if prctl(no_new_privileges, word(1), word(0), word(0), word(0)) or prctl(
        seccomp, word(by_filter), program
    ):
        os._exit(99)


def write_files(root, files):
    for name, text in files.items():
        path = Path(root) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n")
