"""Fails if a folder of src/sextant includes a later one, or a library that is not its business."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = [
    "base",
    "hdf5",
    "table",
    "model",
    "import",
    "scheduler",
    "input",
    "datafile",
    "analysis",
    "store",
    "query",
    "render",
    "compat",
    "commands",
    "cli",
    "api",
]
LIBRARY_OWNERS = {"hdf5.h": "hdf5", "H5": "hdf5", "sqlite3.h": "table", "CLI/": "cli", "absl/": "base"}
# What a folder may not include, though it comes earlier.
BARRED = {
    "model": {"hdf5"},
    "analysis": {"hdf5", "import", "scheduler", "input", "datafile"},
    "query": {"import", "scheduler"},
    "render": {"hdf5", "import", "scheduler", "input", "store"},
}
INCLUDE = re.compile(r'^#include [<"](.+)[>"]', re.MULTILINE)


def faults(source: Path, layer: str) -> Iterator[str]:
    if layer not in LAYERS:
        yield f"{source}: its folder is not one of {', '.join(LAYERS)}"
        return
    allowed = set(LAYERS[: LAYERS.index(layer) + 1]) - BARRED.get(layer, set())
    for header in INCLUDE.findall(source.read_text()):
        parts = header.split("/")
        if parts[0] == "sextant" and len(parts) > 2 and parts[1] not in allowed:
            yield f"{source}: {layer}/ may not include {header}"
        for start, owner in LIBRARY_OWNERS.items():
            if header.startswith(start) and layer != owner:
                yield f"{source}: only {owner}/ may include {header}"


def main(root: Path) -> None:
    sources = sorted(root.rglob("*.[ch]pp"))
    found = [fault for source in sources for fault in faults(source, source.relative_to(root).parts[0])]
    if found or not sources:
        sys.exit("\n".join(found) or f"{root}: no sources")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parents[1] / "src/sextant")
