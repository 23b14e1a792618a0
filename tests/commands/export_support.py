"""Reads exports with other programs than ours."""

import json
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

from harness import need_tool

TABLES = ("jobs", "steps", "samples", "findings")


def duckdb(sql):
    command = [need_tool("duckdb"), "-json", "-c", sql]
    result = subprocess.run(command, capture_output=True, text=True, env={"TZ": "UTC"})
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout) if result.stdout.strip("[]{}\n ") else []


def query(export, sql):
    """Asks SQLite about a database, or DuckDB about a folder."""
    if Path(export).is_dir():
        views = (f"CREATE VIEW {name} AS FROM '{export}/{name}/*/*.parquet';" for name in TABLES)
        return duckdb("".join(views) + sql)
    with closing(sqlite3.connect(export)) as database:
        database.row_factory = sqlite3.Row
        return [dict(row) for row in database.execute(sql)]


def content(export, without=None):
    """Every row of every table, in an order that does not depend on how it was written."""
    tables = {name: query(export, f"SELECT * FROM {name}") for name in TABLES}
    return {
        name: sorted(json.dumps(row | {without: None} if without else row, sort_keys=True) for row in rows)
        for name, rows in tables.items()
    }
