"""What a program or library needs, and whether the wheel's platform tag promises that."""

from __future__ import annotations

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

MANYLINUX = "manylinux_2_28"
# What every system of that tag has, and the newest version of its symbols, as auditwheel's policy says.
SYSTEM_LIBRARY = re.compile(r"lib(c|m|dl|rt|pthread|util|gcc_s|stdc\+\+)\.so|ld-linux")
NEWEST = {"GLIBC": (2, 28), "GLIBCXX": (3, 4, 24), "CXXABI": (1, 3, 11), "GCC": (7, 0, 0)}


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def needed_by(binary: Path, objdump: str) -> list[str]:
    return re.findall(r"^\s+NEEDED\s+(\S+)", output_of(objdump, "-p", binary), re.MULTILINE)


def loaded_by(binary: Path) -> dict[str, Path]:
    """Where the loader finds each library."""
    lines = re.findall(r"^\t(\S+) => (/.*) \(0x\w+\)$", output_of("ldd", binary), re.MULTILINE)
    return {name: Path(path).resolve() for name, path in lines}


def beyond_manylinux(binary: Path, carried: Path, objdump: str) -> Iterator[str]:
    """What it needs that is neither in the folder `carried` nor on every system of the tag."""
    for name in needed_by(binary, objdump):
        if not SYSTEM_LIBRARY.match(name) and not (carried / name).exists():
            yield name
    wanted = re.findall(
        r"^\s+0x\w+ 0x\w+ \d+ ([A-Z]+)_(\S+)$", output_of(objdump, "-p", binary), re.MULTILINE
    )
    for family, version in wanted:
        numbers = tuple(map(int, version.split("."))) if version[0].isdigit() else None
        if family in NEWEST and (numbers is None or numbers > NEWEST[family]):
            yield f"{family}_{version}"
