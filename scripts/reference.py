"""Rewrites the generated parts of the manual. `make reference` runs it.

usage: reference.py SEXTANT [DOCS]

Each part lies between the lines `<!-- generated: NAME -->` and `<!-- end -->`. To change one, change the
description in the code that declares the flag, threshold or column.
"""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

PAGES = ("commands.md", "columns.md", "schedulers.md")
PART = re.compile(r"^(<!-- generated: (\w+) -->\n).*?^(<!-- end -->)$", re.MULTILINE | re.DOTALL)

# A flag or a column: its `name` and `meaning`, and a column's `type`.
Item = Mapping[str, str]
# The commands that take a flag, or the tables that have a column, each with its own declaration of it.
Declared = dict[str, Item]


def ask(sextant: str, *arguments: str) -> str:
    without_site = {**os.environ, "SEXTANT_CONFIG": ""}
    return subprocess.check_output([sextant, *arguments], env=without_site, text=True)


def listed(names: Sequence[str]) -> str:
    *most, last = (f"`{name}`" for name in names)
    return f"{', '.join(most)} and {last}" if most else last


def entry(term: str, meaning: str) -> str:
    return f"- {term}: " + re.sub(r"[*<]", r"\\\g<0>", meaning)


def by_owners(items: Mapping[str, Sequence[Item]]) -> dict[tuple[str, ...], list[Declared]]:
    """Groups the items by the commands or tables that share them, so that each is described once."""
    alike: dict[tuple[str, str], Declared] = {}
    for owner, own in items.items():
        for item in own:
            alike.setdefault((item["name"], item["meaning"]), {})[owner] = item
    groups: dict[tuple[str, ...], list[Declared]] = {}
    for declared in alike.values():
        groups.setdefault(tuple(declared), []).append(declared)
    return groups


def owners_phrase(owners: Sequence[str], everyone: Sequence[str]) -> str:
    others = [name for name in everyone if name not in owners]
    if len(others) >= len(owners):
        return listed(owners)
    return f"all but {listed(others)}" if others else "all"


def flag_entries(flags: Sequence[Declared]) -> Iterator[str]:
    for declared in flags:
        flag = next(iter(declared.values()))
        yield entry(f"`{flag['name']}`", flag["meaning"])


def flag_lines(summaries: Mapping[str, str], flags: Mapping[str, Sequence[Item]]) -> Iterator[str]:
    groups = by_owners(flags)
    for name, summary in summaries.items():
        yield from (f"### {name}", "", f"{summary}.", "", *flag_entries(groups.get((name,), [])), "")
    yield from ("## Shared flags", "")
    for owners in sorted((owners for owners in groups if len(owners) > 1), key=len, reverse=True):
        yield from (f"For {owners_phrase(owners, list(flags))}:", "", *flag_entries(groups[owners]), "")


def threshold_lines(configuration: str) -> Iterator[str]:
    for line in configuration.splitlines():
        setting, _, meaning = line.partition("#")
        name, _, default = setting.split()
        yield entry(f"`{name}` ({default})", meaning.strip())


def column_entries(columns: Sequence[Declared]) -> Iterator[str]:
    """Columns of the same type and meaning share a line. Text is the default type."""
    names: dict[tuple[str, str], list[str]] = {}
    for declared in columns:
        first = next(iter(declared.values()))
        other_types = [f"{own['type']} in `{table}`" for table, own in declared.items() if own != first]
        types = "; ".join([first["type"], *other_types])
        names.setdefault((types, first["meaning"]), []).append(f"`{first['name']}`")
    for (types, meaning), alike in names.items():
        yield entry(", ".join(alike) + ("" if types == "text" else f" ({types})"), meaning)


def export_lines(tables: Mapping[str, Sequence[Item]]) -> Iterator[str]:
    # The tables of recordings are declared first, and matter less.
    names = list(tables)
    names = names[names.index("jobs") :] + names[: names.index("jobs")]
    groups = by_owners({name: tables[name] for name in names})
    for owners in sorted(groups, key=lambda owners: (names.index(owners[0]), -len(owners))):
        yield from (f"### In {owners_phrase(owners, names)}", "", *column_entries(groups[owners]), "")


def table_lines(tables: Mapping[str, Sequence[Item]], exported: Sequence[Item]) -> Iterator[str]:
    for command, columns in tables.items():
        said = {column["name"] for column in exported} if command == "jobs" else set()
        names = ", ".join(f"`{column['name']}`" for column in columns if column["name"] not in said)
        yield f"- `{command}`: {names}"


def generated_parts(sextant: str) -> dict[str, str]:
    program = json.loads(ask(sextant, "manual", "json"))
    commands = program["commands"]
    parts = {
        "flags": flag_lines(
            {name: command["summary"] for name, command in commands.items()},
            {name: command["flags"] for name, command in commands.items()},
        ),
        "thresholds": threshold_lines(ask(sextant, "job", "--show-config")),
        "schedulers": (entry(f"`{one['name']}`", one["meaning"]) for one in program["scheduler_settings"]),
        "tables": table_lines(program["tables"], program["export"]["jobs"]),
        "version": iter([f"The schema is at version {program['schema_version']}."]),
        "export": export_lines(program["export"]),
    }
    return {name: re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip() for name, lines in parts.items()}


def main(sextant: str, docs: Path) -> None:
    parts = generated_parts(sextant)
    pages = {
        docs / name: PART.sub(
            lambda old: f"{old[1]}{parts.pop(old[2])}\n{old[3]}", (docs / name).read_text(encoding="utf-8")
        )
        for name in PAGES
    }
    if parts:
        sys.exit(f"reference: no page has a place for {', '.join(parts)}")
    for path, text in pages.items():
        path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(
        sys.argv[1], Path(sys.argv[2]) if len(sys.argv) > 2 else Path(__file__).resolve().parents[1] / "docs"
    )
