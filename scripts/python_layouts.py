"""Writes where CPython keeps what the recorder reads, from each release's own headers.

    python3 scripts/python_layouts.py PREFIX/include/python3.* ... > layout_table.hpp

The file belongs in src/recorder/probes/python. Name the first and the latest release of each version, and
some between them: `micromamba create -p PREFIX -c conda-forge --no-deps python=3.12.0` fetches one.
"""

import itertools
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

Fields = dict[str, dict[str, str]]


@dataclass(frozen=True, order=True)
class Release:
    minor: int
    is_free_threaded: bool
    micro: int
    headers: Path


def releases_in(headers: Path) -> list[Release]:
    """From 3.13, the same headers also describe the build without the GIL."""
    version = re.search(r'define PY_VERSION\s+"3\.(\d+)\.(\d+)', (headers / "patchlevel.h").read_text())
    if not version:
        sys.exit(f"{headers}: these are not the headers of Python 3")
    minor, micro = int(version[1]), int(version[2])
    builds = [True] if headers.name.endswith("t") else [False, True] if minor >= 13 else [False]
    return [Release(minor, is_free_threaded, micro, headers) for is_free_threaded in builds]


def offsets(struct: str, **members: str | None) -> dict[str, str]:
    return {name: f"offsetof({struct}, {member})" for name, member in members.items() if member}


def thread_fields(minor: int) -> dict[str, str]:
    if minor >= 13:
        # These move between releases, so the table holds where the process publishes them.
        return offsets(
            "_Py_DebugOffsets",
            first_interpreter="runtime_state.interpreters_head",
            next_interpreter="interpreter_state.next",
            first="interpreter_state.threads_head",
            next="thread_state.next",
            pthread="thread_state.thread_id",
            kernel_id="thread_state.native_thread_id",
            frame="thread_state.current_frame",
            chunk="thread_state.datastack_chunk",
        )
    fields = offsets("_PyRuntimeState", first_interpreter="interpreters.head")
    fields |= offsets(
        "PyInterpreterState", next_interpreter="next", first="threads.head" if minor >= 11 else "tstate_head"
    )
    fields |= offsets("PyThreadState", next="next", pthread="thread_id")
    if minor < 11:
        return fields | offsets("PyThreadState", frame="frame")
    fields |= offsets("PyThreadState", kernel_id="native_thread_id", frame="cframe", chunk="datastack_chunk")
    return fields | offsets("_PyCFrame", frame_in_cframe="current_frame")


def frame_fields(release: Release) -> dict[str, str]:
    minor = release.minor
    if minor < 11:
        state = "f_state" if minor == 10 else "f_executing"
        return offsets(
            "PyFrameObject",
            size="f_blockstack",
            caller="f_back",
            code="f_code",
            instruction="f_lasti",
            state=state,
        ) | {"executing": "FRAME_EXECUTING" if minor == 10 else "1"}
    return offsets(
        "_PyInterpreterFrame",
        size="localsplus",
        caller="previous",
        code="f_executable" if minor >= 13 else "f_code",
        instruction="instr_ptr" if minor >= 13 else "prev_instr",
        owner="owner",
        stack_top="stacktop" if minor < 14 else None,
        bytecode_copy="tlbc_index" if minor >= 14 and release.is_free_threaded else None,
    )


def code_fields(release: Release) -> dict[str, str]:
    minor = release.minor
    fields = {"size": "offsetof(PyCodeObject, co_code_adaptive)" if minor >= 11 else "sizeof(PyCodeObject)"}
    fields |= offsets(
        "PyCodeObject",
        name="co_qualname" if minor >= 11 else "co_name",
        file="co_filename",
        lines="co_linetable" if minor >= 10 else "co_lnotab",
        first_line="co_firstlineno",
    )
    if minor >= 11:
        fields |= offsets(
            "PyCodeObject",
            locals="co_nlocalsplus",
            stack="co_stacksize",
            first_traceable="_co_firsttraceable",
            serial="co_version" if minor >= 12 else None,
            copies="co_tlbc" if minor >= 14 and release.is_free_threaded else None,
        )
    if 11 <= minor <= 13:
        fields |= {
            "return_value": "RETURN_VALUE",
            "return_constant": "RETURN_CONST" if minor >= 12 else "RETURN_VALUE",
        }
    return fields


def object_fields() -> dict[str, str]:
    return (
        offsets("PyObject", type="ob_type")
        | offsets("PyVarObject", length="ob_size")
        | offsets("PyTypeObject", type_name="tp_name", type_size="tp_basicsize")
        | offsets("PyBytesObject", bytes="ob_sval")
        | offsets("PyASCIIObject", text_state="state")
        | {
            "kind_bit": "kind_bit()",
            "ascii": "sizeof(PyASCIIObject)",
            "wide": "sizeof(PyCompactUnicodeObject)",
        }
    )


# The assertions are what the reader takes for granted.
PRELUDE = """
#define Py_BUILD_CORE 1
#define NDEBUG 1
#include <Python.h>
#include <frameobject.h>
#include <opcode.h>
#include <stddef.h>
#include <internal/pycore_runtime.h>
#include <internal/pycore_interp.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif
#if PY_MINOR_VERSION >= 11
_Static_assert(offsetof(PyThreadState, datastack_top) == offsetof(PyThreadState, datastack_chunk) + 8, "");
_Static_assert(offsetof(_PyStackChunk, previous) == 0 && offsetof(_PyStackChunk, data) == 24, "");
_Static_assert(FRAME_OWNED_BY_THREAD == 0 && FRAME_OWNED_BY_GENERATOR == 1, "");
_Static_assert(FRAME_OWNED_BY_FRAME_OBJECT == 2, "");
#endif
_Static_assert(sizeof(void*) == 8 && offsetof(PyASCIIObject, length) == offsetof(PyVarObject, ob_size), "");
static int kind_bit(void) {
    PyASCIIObject text = {0};
    unsigned bits;
    text.state.kind = text.state.compact = text.state.ascii = 1;
    memcpy(&bits, &text.state, sizeof bits);
    if (bits >> __builtin_ctz(bits) != 0x19) abort();
    return __builtin_ctz(bits);
}
"""


def measure(release: Release) -> str:
    """The release's groups of offsets, as C++."""
    groups: Fields = {
        "thread": thread_fields(release.minor),
        "frame": frame_fields(release),
        "code": code_fields(release),
        "object": object_fields(),
    }
    prints = ""
    for group, fields in groups.items():
        pattern = ", ".join(f".{name} = %d" for name in fields)
        values = ", ".join(f"(int)({value})" for value in fields.values())
        prints += f'printf(".{group} = {{{pattern}}},\\n", {values});\n'
    build = "#define Py_GIL_DISABLED 1" if release.is_free_threaded else ""
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "measure"
        subprocess.run(
            ["cc", "-w", "-xc", "-", f"-I{release.headers}", f"-I{release.headers}/internal", "-o", program],
            input=f"{build}{PRELUDE}int main(void) {{ {prints} }}",
            text=True,
            check=True,
        )
        return subprocess.run([program], capture_output=True, text=True, check=True).stdout


def main() -> None:
    releases = sorted(release for argument in sys.argv[1:] for release in releases_in(Path(argument)))
    print("#pragma once\n")
    print("// Written by scripts/python_layouts.py. A row holds from its release until the next row.\n")
    print('#include "recorder/probes/python/layout.hpp"\n\nnamespace sextant::recorder::python {\n')
    print("// clang-format off\ninline constexpr Layout layouts[] = {")
    for (minor, is_free, groups), run in itertools.groupby(
        releases, lambda r: (r.minor, r.is_free_threaded, measure(r))
    ):
        alike = list(run)
        print("    // Measured in " + ", ".join(dict.fromkeys(f"3.{minor}.{one.micro}" for one in alike)))
        print(
            f"    {{.minor = {minor}, .micro = {alike[0].micro}, .is_free_threaded = {str(is_free).lower()},"
        )
        print("\n".join(f"     {line}" for line in groups.splitlines()).removesuffix(",") + "},")
    print("};\n// clang-format on\n\n}  // namespace sextant::recorder::python")


if __name__ == "__main__":
    main()
