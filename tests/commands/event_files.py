"""Event and graph files with known answers: ours, and real NOvA files from the reference data."""

import csv
import gzip
import json
import shutil

from harness import DATA, SHARED

FOLDERS = [folder for folder in (SHARED / "event-files", DATA / "event-files") if folder.is_dir()]
TRUTHS = {
    path.name.removesuffix(".truth.json"): json.loads(path.read_text())
    for folder in FOLDERS
    for path in sorted(folder.glob("inputs/*.truth.json"))
}
CASES = {
    row["case"]: {**row, "reference": folder / "nu_stat" / row["case"]}
    for folder in FOLDERS
    for row in csv.DictReader((folder / "manifest.tsv").read_text().splitlines(), delimiter="\t")
}


def unpack_inputs(target):
    for folder in FOLDERS:
        for path in folder.glob("inputs/*.h5"):
            shutil.copyfile(path, target / path.name)
        for path in folder.glob("inputs/*.h5.gz"):
            (target / path.stem).write_bytes(gzip.decompress(path.read_bytes()))
    return target
