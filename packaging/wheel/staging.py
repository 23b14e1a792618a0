"""Lays out the wheel's native files as pip will put them under its prefix."""

from __future__ import annotations

import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

from elf_files import MANYLINUX, SYSTEM_LIBRARY, beyond_manylinux, loaded_by, needed_by, output_of

ROOT = Path(__file__).resolve().parents[2]
# Not under lib/, which `pip install --target` drops.
LIBRARIES = "libexec/sextant/lib"
DROP_INS = ["sh5util", "sacct", "nu_stat"]
NETWORK_LIBRARY = re.compile(r"lib(curl|crypto)\.so")
MADE_BY_THE_COMMAND = {
    "share/man/man1/sextant.1": ["manual"],
    "share/bash-completion/completions/sextant": ["completion", "bash"],
    "share/zsh/site-functions/_sextant": ["completion", "zsh"],
}


def private_name(name: str) -> str:
    """The loader reuses any library of the same name, so h5py's libhdf5 and ours must differ."""
    return ("libno-network.so" if NETWORK_LIBRARY.match(name) else name).replace(".so", "-sextant.so", 1)


class Staging:
    def __init__(self, build: Path, prefix: Path) -> None:
        self.build = build
        self.prefix = prefix
        cache = (build / "CMakeCache.txt").read_text()
        self.settings = dict(re.findall(r"^(\w+):\w+=(.*)$", cache, re.MULTILINE))
        self.objdump = self.settings["CMAKE_OBJDUMP"]
        self.binaries: list[Path] = []

    def fill(self, licences: Path) -> None:
        library = self.build / "lib" / os.readlink(self.build / "lib/libsextant.so")
        self.add(library, f"{LIBRARIES}/{library.name}")
        for name in ["sextant-main", *DROP_INS]:
            self.add(self.build / "wheel/sextant_launcher", f"libexec/sextant/{name}")
        for path in ["bin/sextant", "bin/sextant-record", "bin/sextant-stacks"]:
            self.add(self.build / path, path)
        # A build on other libraries than conda-forge's uses them where they are.
        if self.settings["SEXTANT_OLD_LIBSTDCXX"]:
            originals = self.carry_libraries_of(library)
            abseil = Path(self.settings["absl_DIR"], "abslConfig.cmake")
            output_of(ROOT / "scripts/collect-licences.sh", licences, abseil, *originals)
        for path, arguments in MADE_BY_THE_COMMAND.items():
            (self.prefix / path).parent.mkdir(parents=True, exist_ok=True)
            # With the variable, a symbol that nothing defines stops the build and not some user's query.
            text = output_of("env", "LD_BIND_NOW=1", self.prefix / "bin/sextant", *arguments)
            (self.prefix / path).write_text(text, "utf-8")

    def platform_tag(self) -> str:
        carried = self.prefix / LIBRARIES
        lacking = {need for one in self.binaries for need in beyond_manylinux(one, carried, self.objdump)}
        if lacking:
            print(f"This wheel is only for systems that have {', '.join(sorted(lacking))}", file=sys.stderr)
        return f"{'linux' if lacking else MANYLINUX}_{platform.machine()}"

    def add(self, source: Path, path: str) -> Path:
        target = self.prefix / path
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
        target.chmod(0o755)
        output_of(self.settings["CMAKE_STRIP"], "--strip-unneeded", target)
        self.binaries.append(target)
        return target

    def carry_libraries_of(self, library: Path) -> list[Path]:
        """Copies what it and the programs need under private names, and returns the originals."""
        places = loaded_by(self.build / "bin/sextant-stacks") | loaded_by(library)
        originals = {}
        for binary in self.binaries:  # The list grows meanwhile.
            for name in needed_by(binary, self.objdump):
                if SYSTEM_LIBRARY.match(name) or name == library.name:
                    continue
                private = private_name(name)
                self.patch(binary, "--replace-needed", name, private)
                if private not in originals:
                    stand_in = self.build / "wheel/libno-network.so"
                    originals[private] = stand_in if NETWORK_LIBRARY.match(name) else places[name]
                    self.patch(
                        self.add(originals[private], f"{LIBRARIES}/{private}"), "--set-soname", private
                    )
            # Unlike RUNPATH, RPATH is not overridden by a cluster's LD_LIBRARY_PATH.
            folder = os.path.relpath(self.prefix / LIBRARIES, binary.parent)
            self.patch(binary, "--force-rpath", "--set-rpath", f"$ORIGIN/{folder}")
        for private, original in originals.items():
            if private.startswith("libhdf5"):
                reset_plugin_folder(self.prefix / LIBRARIES / private, original.parent)
        return list(originals.values())

    def patch(self, binary: Path, *arguments: str) -> None:
        subprocess.run([self.settings["SEXTANT_PATCHELF"], *arguments, binary], check=True)


def reset_plugin_folder(libhdf5: Path, built_in: Path) -> None:
    """Conda's libhdf5 loads filters from its environment, whose path anyone may own on another machine."""
    conda_folder = os.fsencode(built_in / "hdf5/plugin")
    usual_folder = b"/usr/local/hdf5/lib/plugin"
    content = libhdf5.read_bytes()
    if conda_folder not in content or len(conda_folder) < len(usual_folder):
        raise RuntimeError(f"{libhdf5}: cannot replace its plugin folder {conda_folder!r}")
    libhdf5.write_bytes(content.replace(conda_folder, usual_folder.ljust(len(conda_folder), b"\0")))
