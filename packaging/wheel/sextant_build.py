"""The build backend (PEP 517) that pip calls. `make wheel` runs it with the folder to write to.

It needs only the standard library: scripts/with.sh provides the compiler and libraries, as for `make`.
"""

from __future__ import annotations

import base64
import hashlib
import io
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

from elf_files import output_of
from staging import ROOT, Staging

VERSION = re.findall(r"project\(Sextant VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0]
# On the Python package index, "sextant" is another program, with which `pip install -U` would replace this.
NAME = f"sextant_hpc-{VERSION}"
METADATA = f"""\
Metadata-Version: 2.1
Name: sextant-hpc
Version: {VERSION}
Summary: Says what a cluster job did, what went wrong, and what to request next time
License: MIT
Classifier: Operating System :: POSIX :: Linux
Classifier: Typing :: Typed
Requires-Python: >=3.9
Provides-Extra: pandas
Requires-Dist: pandas>=1.3; extra == "pandas"
Description-Content-Type: text/markdown

{(ROOT / "README.md").read_text("utf-8")}"""


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: object = None) -> str:
    folder = Path(metadata_directory, f"{NAME}.dist-info")
    folder.mkdir(exist_ok=True)
    (folder / "METADATA").write_text(METADATA, "utf-8")
    return folder.name


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    build = ["scripts/with.sh", "build", "scripts/build.sh", "release", "wheel_parts"]
    subprocess.run(build, cwd=ROOT, check=True, stdout=sys.stderr)
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch)
        information = tree / prepare_metadata_for_build_wheel(scratch)
        tag = f"py3-none-{fill_tree(tree, information / 'licenses')}"
        (information / "WHEEL").write_text(
            f"Wheel-Version: 1.0\nGenerator: sextant\nRoot-Is-Purelib: false\nTag: {tag}\n"
        )
        Path(wheel_directory).mkdir(parents=True, exist_ok=True)
        wheel = Path(wheel_directory, f"{NAME}-{tag}.whl")
        partial = wheel.with_name(f".{wheel.name}.partial")
        pack(tree, partial)
        partial.replace(wheel)
    return wheel.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    path = Path(sdist_directory, f"{NAME}.tar.gz")
    with tarfile.open(path, "w:gz") as archive:
        for name in output_of("git", "-C", ROOT, "ls-files", "-z").split("\0")[:-1]:
            archive.add(ROOT / name, f"{NAME}/{name}")
        entry = tarfile.TarInfo(f"{NAME}/PKG-INFO")
        entry.size = len(METADATA.encode())
        archive.addfile(entry, io.BytesIO(METADATA.encode()))
    return path.name


def fill_tree(tree: Path, licences: Path) -> str:
    """Returns the platform tag."""
    shutil.copytree(ROOT / "python/sextant", tree / "sextant", ignore=shutil.ignore_patterns("__pycache__"))
    for text in ROOT.glob("third_party/*/LICENSE*"):
        (licences / text.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(text, licences / text.parent.name)
    shutil.copy(ROOT / "LICENSE", licences)
    staging = Staging(ROOT / "build/release", tree / f"{NAME}.data/data")
    staging.fill(licences)
    platform_tag = staging.platform_tag()
    (staging.prefix / "bin").rename(tree / f"{NAME}.data/scripts")
    return platform_tag


def pack(tree: Path, wheel: Path) -> None:
    record_name = f"{NAME}.dist-info/RECORD"
    record = ""
    with zipfile.ZipFile(wheel, "w") as archive:

        def add(name: str, content: bytes, executable: bool) -> None:
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if executable else 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)

        files = [path for path in tree.rglob("*") if path.is_file()]
        for path in sorted(files, key=lambda path: (".dist-info/" in str(path), path)):
            name, content = str(path.relative_to(tree)), path.read_bytes()
            add(name, content, content.startswith(b"\x7fELF"))
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
            record += f"{name},sha256={digest},{len(content)}\n"
        add(record_name, f"{record}{record_name},,\n".encode(), False)


if __name__ == "__main__":
    print(Path(sys.argv[1], build_wheel(sys.argv[1])))
