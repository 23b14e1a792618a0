"""Records commands, and builds the programs that are recorded."""

import contextlib
import ctypes
import errno
import functools
import os
import platform
import re
import resource
import struct
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from harness import BINARY, DATA, environment, need_tool, sextant
from journal_codec import writers_in

PROGRAMS = DATA / "recorder-programs"
RECORD = [str(BINARY), "record", "-o", "out"]
RECORDER = BINARY.with_name("sextant-record")
PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241, "ppc64le": 319}.get(platform.machine())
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


def start(*command, options=(), prefix=(), env=None, **how):
    """In a process group of its own, as a shell starts a job."""
    arguments = [*prefix, *RECORD, *options, "--", *map(str, command)]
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


def state_of(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")")[1].split()[0]
    except OSError:
        return "gone"


def processes_below(pid):
    """The name of each descendant, by pid."""
    found = {}
    for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            found |= {int(child): Path(f"/proc/{child}/comm").read_text().strip(), **processes_below(child)}
    return found


def members_of(group):
    """The living processes of a process group."""
    listed = subprocess.run([need_tool("pgrep"), "-g", str(group)], capture_output=True, text=True).stdout
    return [pid for pid in map(int, listed.split()) if state_of(pid) not in ("gone", "Z")]


def sampler_of(pid):
    return wait_until(
        lambda: [one for one, name in processes_below(pid).items() if name == "sextant-sample"]
    )[0]


def has_counter(pid):
    """Whether the recorder's sampler holds a perf event."""
    links = Path(f"/proc/{sampler_of(pid)}/fd").iterdir()
    return any("perf_event" in os.path.realpath(link) for link in links)


def started_writer():
    return wait_until(lambda: [writer for writer in writers_in("out") if writer["sample"]])[0]


def need_perf():
    """Asks the kernel itself, so that a recorder which fails to use perf fails its tests."""
    software, size, user_mode_only = 1, 64, 0x60
    attributes = ctypes.create_string_buffer(struct.pack("II32xQ", software, size, user_mode_only), size)
    arguments = map(ctypes.c_long, (0, -1, -1, 0))
    event = ctypes.CDLL(None, use_errno=True).syscall(ctypes.c_long(PERF_EVENT_OPEN), attributes, *arguments)
    if event >= 0:
        os.close(event)
        return
    error = ctypes.get_errno()
    assert error in (errno.EACCES, errno.EPERM, errno.ENOSYS, errno.ENOENT), os.strerror(error)
    refusal = f"the kernel refuses perf_event_open: {os.strerror(error)}"
    if os.environ.get("SEXTANT_REQUIRE_TOOLS"):
        pytest.fail(refusal)
    pytest.skip(f"skipped: {refusal}")


def need_perf_buffers():
    need_perf()
    if 0 <= resource.getrlimit(resource.RLIMIT_MEMLOCK)[0] < 8 << 20:
        try:
            resource.setrlimit(resource.RLIMIT_MEMLOCK, (8 << 20, 8 << 20))
        except ValueError:
            pytest.skip("skipped: the kernel refuses perf's buffers 8 MiB of locked memory (ulimit -l)")


def forbid_perf():
    """For preexec_fn: perf_event_open fails from here on, as in many containers."""
    load_number, jump_if_equal, answer, fail, allow = 0x20, 0x15, 0x06, 0x50000, 0x7FFF0000
    steps = [
        (load_number, 0, 0, 0),
        (jump_if_equal, 0, 1, PERF_EVENT_OPEN),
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
