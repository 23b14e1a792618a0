"""Other libraries take a table's typed columns, and find in them what the command's JSON says."""

import datetime
import gc

import pytest

from module_support import DUMP, ZONE, command_json, load_module, need_module

sextant = load_module()


def through_pyarrow(table):
    rows = need_module("pyarrow").table(table)
    rows.validate(full=True)
    return rows.to_pylist()


def through_polars(table):
    return need_module("polars").DataFrame(table).to_dicts()


def through_duckdb(answer):
    result = need_module("duckdb").sql("select * from answer")
    return [dict(zip(result.columns, row)) for row in result.fetchall()]


def through_pandas(table):
    pandas = need_module("pandas")
    rows = table.to_pandas().to_dict("records")
    return [{name: None if pandas.isna(value) else value for name, value in row.items()} for row in rows]


def typed(value):
    is_time = isinstance(value, str) and value[:2] == "20" and value[10:11] == "T"
    return datetime.datetime.fromisoformat(value) if is_time else value


@pytest.fixture(scope="module")
def long_dump(tmp_path_factory):
    """Several batches, whose rows with steps end in the middle of a byte of bits."""
    path = tmp_path_factory.mktemp("long") / "jobs.txt"
    lines = [b"JobID|JobName|State|NCPUS\n"]
    for job in range(1, 9001):
        lines.append(b"%d|n\xff%d|COMPLETED|%s\n" % (job, job % 5000, b"%d" % job if job % 3 else b""))
        lines += [b"%d.0|step|FAILED|1\n" % job] * (job % 1000 == 1)
    path.write_bytes(b"".join(lines))
    return path


@pytest.mark.parametrize("read", [through_pandas, through_pyarrow, through_polars, through_duckdb])
def test_every_type_and_every_unknown_arrives(read, long_dump):
    for table, arguments in [
        (sextant.jobs(DUMP, fields="all", steps=True, tz=ZONE), ["jobs", DUMP, "--fields=all", "--steps"]),
        (sextant.usage(DUMP, by="node", tz=ZONE), ["usage", DUMP, "--by=node"]),
        (sextant.jobs(DUMP, user="nobody"), ["jobs", DUMP, "--user=nobody"]),
        (
            sextant.jobs(long_dump, fields="id,name,cpus", steps=True),
            ["jobs", long_dump, "--fields=id,name,cpus", "--steps"],
        ),
    ]:
        expected = [{name: typed(value) for name, value in row.items()} for row in command_json(*arguments)]
        assert read(table) == expected


def test_a_frame_has_real_types_and_is_its_own():
    pandas = need_module("pandas")
    table = sextant.jobs(DUMP, job=1025, tz=ZONE)
    frame = table.to_pandas()
    assert (frame.cpus.dtype, frame.cpu_efficiency.dtype) == ("Int64", "float64")
    assert frame.start[0].isoformat() == "2026-12-25T12:42:58+01:00"
    assert frame.id.dtype == pandas.Series(["text"]).dtype
    frame.loc[0, "cpus"] = 1
    assert table.to_dicts()[0]["cpus"] == 32


def test_a_column_outlives_its_table_which_can_be_read_again():
    pyarrow = need_module("pyarrow")
    table = sextant.jobs(DUMP, job=1025)
    table.__arrow_c_stream__()
    assert pyarrow.table(table) == pyarrow.table(table)
    names = pyarrow.table(table)["name"]
    del table
    gc.collect()
    assert names.to_pylist() == ["ocean-model"]
