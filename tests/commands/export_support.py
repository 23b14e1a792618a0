"""Makes exports, and reads them with other programs than ours."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from harness import SANITIZED, need_tool, sextant

TABLES = ("jobs", "steps", "samples", "findings")


def duckdb(sql):
    command = [need_tool("duckdb"), "-json", "-c", sql]
    result = subprocess.run(command, capture_output=True, text=True, env={"TZ": "UTC"})
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout) if result.stdout.strip("[]{}\n ") else []


def query(export, sql):
    """Asks SQLite about a database, or DuckDB about a folder."""
    if Path(export).is_dir():
        names = [name for name in (*TABLES, "runs", "functions", "ranks") if name in sql]
        views = (f"CREATE VIEW {name} AS FROM '{export}/{name}/*/*.parquet';" for name in names)
        return duckdb("".join(views) + sql)
    with closing(sqlite3.connect(export, isolation_level=None)) as database:
        database.row_factory = sqlite3.Row
        return [dict(row) for row in database.execute(sql)]


def content(export, tables=TABLES):
    """Every row of every table, in an order that does not depend on how it was written."""
    return {
        name: sorted(json.dumps(row, sort_keys=True) for row in query(export, f"SELECT * FROM {name}"))
        for name in tables
    }


def column(export, sql):
    return [next(iter(row.values())) for row in query(export, sql)]


def export(*arguments, **options):
    """Runs `sextant export`, and returns what it said."""
    return sextant("export", *arguments, **options).stderr


def copy_export(source, target):
    (shutil.copytree if Path(source).is_dir() else shutil.copyfile)(source, target)
    return target


def delete_table(export, table):
    if Path(export).is_dir():
        shutil.rmtree(Path(export, table))
    else:
        query(export, f"DROP TABLE {table}")


def preloaded(source):
    """Builds a library for LD_PRELOAD in the current folder."""
    if SANITIZED:
        pytest.skip("skipped: a sanitizer must be the first library loaded")
    library = Path(source.with_suffix(".so").name).absolute()
    if not library.exists():
        subprocess.run([need_tool("cc"), "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
    return str(library)
