"""Saves what the recorder reads of the Python that runs this, in the form of tests/fuzz/python_memory.hpp.

Run it from the checkout's root with each version of Python. The unit tests expect the saved traceback.
"""

import _thread
import ctypes
import re
import struct
import sys
import sysconfig
import time
import traceback
from pathlib import Path

# Names of one, two and four bytes a character, a generator, a call from C, and a long jump between lines.
PROGRAM = (
    """
def wait():
    ids.append((_thread.get_ident(), _thread.get_native_id())); gate.acquire()
def größe(depth):
    return größe(depth - 1) if depth else wait()
def 生成():
    yield größe(1)
class Cell:
    def __init__(self):
        list(生成())
def outer():
    pass"""
    + "\n" * 300
    + "    Cell()"
)
SYMBOLS = ["_PyRuntime", "PyCode_Type", "Py_Version", "PyGC_Enable", "PyFrame_GetBack"]
THREAD_TAG, TRACEBACK_TAG = 7, 8

minor = sys.version_info.minor
is_free = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
table = Path("src/recorder/probes/python/layout_table.hpp").read_text()
row = re.findall(
    rf"minor = {minor}, .micro = \d+, .is_free_threaded = {str(is_free).lower()},(.*?)}}}}", table, re.S
)[-1]
thread, frame, code, layout = (
    {k: int(v) for k, v in re.findall(r"(\w+) = (\d+)", g)} for g in row.split("},")
)
pieces: dict[int, bytes] = {}


def save(address: int, size: int) -> None:
    pieces[address] = ctypes.string_at(address, max(size, len(pieces.get(address, b""))))


def follow(address: int) -> int:
    save(address, 8)
    return ctypes.c_uint64.from_address(address).value


for tag, name in enumerate(SYMBOLS, 1):
    if hasattr(ctypes.pythonapi, name):
        symbol = ctypes.addressof(ctypes.c_char.in_dll(ctypes.pythonapi, name))
        pieces[tag] = struct.pack("<Q", symbol)
        save(symbol, {"_PyRuntime": 24, "PyCode_Type": 64, "Py_Version": 8}.get(name, 0))
runtime, code_type = (struct.unpack("<Q", pieces[tag])[0] for tag in (1, 2))
save(follow(code_type + layout["type_name"]), 5)
if minor >= 13:
    thread = {name: follow(runtime + place) for name, place in thread.items()}

ids: list[tuple[int, int]] = []
gate = _thread.allocate_lock()
gate.acquire()
scope = {"ids": ids, "gate": gate, "_thread": _thread}
exec(compile(PROGRAM, "/work/🔭/orbits.py", "exec"), scope)
_thread.start_new_thread(scope["outer"], ())  # type: ignore[call-overload]
while not ids:
    time.sleep(0.1)
time.sleep(0.5)
pthread, kernel_id = ids[0]
pieces[THREAD_TAG] = struct.pack("<Q", kernel_id)
save(pthread + 720, 4)

interpreter = follow(runtime + thread["first_interpreter"])
follow(interpreter + thread["next_interpreter"])
state = follow(interpreter + thread["first"])
for one in (state, follow(state + thread["next"])):
    save(one, 320)
address = follow(state + thread["frame"])
if "frame_in_cframe" in thread:
    address = follow(address + thread["frame_in_cframe"])
if "chunk" in thread:
    chunk = follow(state + thread["chunk"])
    save(chunk, follow(state + thread["chunk"] + 8) - chunk + 128)
while address:
    save(address, frame["size"])
    executable = ctypes.c_uint64.from_address(address + frame["code"]).value & ~3
    if "owner" not in frame or pieces[address][frame["owner"]] < 2:
        units = follow(executable + layout["length"]) if minor >= 11 else 0
        save(executable, code["size"] + 2 * units)
        for part in ("name", "file", "lines"):
            at = follow(executable + code[part])
            save(at, ctypes.cast(at, ctypes.py_object).value.__sizeof__())
        if "copies" in code:
            copies = follow(executable + code["copies"])
            save(copies, 8 + 8 * follow(copies))
    address = follow(address + frame["caller"])

pieces[TRACEBACK_TAG] = "".join(
    f"{f.f_code.co_filename}:{line} {getattr(f.f_code, 'co_qualname', f.f_code.co_name)}\n"
    for f, line in traceback.walk_stack(sys._current_frames()[pthread])
).encode()
Path(f"tests/fuzz/seeds/python/3.{minor}{'t' * is_free}").write_bytes(
    b"".join(
        struct.pack("<QH", at, len(data)) + data
        for at, data in sorted(pieces.items())
        if at <= TRACEBACK_TAG or not any(a < at and at + len(data) <= a + len(d) for a, d in pieces.items())
    )
)
