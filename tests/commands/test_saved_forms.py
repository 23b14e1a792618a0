"""Job records as spreadsheets, pandas, terminals and full disks leave them."""

import gzip
import json
import lzma
import subprocess

import pytest

from harness import DATA, need_tool, sextant, sextant_json

DUMPS = DATA / "slurm-22.05/accounting"
ARCHIVE = DATA / "pitfalls/archive"
EACH_FORMAT = [
    DUMPS / "default.txt",
    DUMPS / "parsable2-duplicates.txt",
    DUMPS / "jobcomp.log",
    DUMPS / "sacct.json",
    DATA / "slurm-filetxt/logs/basic.log",
]
SAVED = {
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "cr, then lf": lambda text: text.replace("\n", "\r").encode() + b"\n",
    "cr in gzip": lambda text: gzip.compress(text.replace("\n", "\r").encode()),
    "utf-16 le": lambda text: ("\ufeff" + text).encode("utf-16-le"),
    "utf-16 be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "bash prompt": lambda text: f"[ann@login1 ~]$ cat jobs\n{text}[ann@login1 ~]$ ".encode(),
    "conda prompt": lambda text: (
        f"(base) ann@hpc:~/run$ cat jobs\n{text}(base) ann@hpc:~/run$ exit\n".encode()
    ),
}


def read(text, *flags, **options):
    return sextant_json("jobs", "-", *flags, stdin=text, **options)


@pytest.mark.parametrize("form", SAVED)
@pytest.mark.parametrize("path", EACH_FORMAT, ids=lambda path: path.name)
def test_each_format_reads_the_same_however_it_was_saved(path, form):
    plain = sextant_json("jobs", path)
    assert len(plain) > 2
    assert read(SAVED[form](path.read_text())) == plain


def test_utf16_keeps_characters_that_straddle_its_buffers():
    names = [f"{n}\N{ROCKET}測" * 7 for n in range(1, 4000)]
    text = "JobID|JobName\n" + "".join(f"{n}|{name}\n" for n, name in enumerate(names, 1))
    assert [job["name"] for job in read(text.encode("utf-16"), "--fields", "name")] == names
    assert "UTF-16" in sextant("jobs", "-", stdin=text.encode("utf-16") + b"\x00\xdc", status=1).stderr


def test_text_from_a_web_page_or_with_retyped_headings():
    table = (DUMPS / "default.txt").read_text()
    header, rest = table.split("\n", 1)
    assert read("```\n" + header.replace(" ", "\xa0") + f"\n{rest}```\n") == read(table)
    (job,) = read("Job ID;Job Name;Elapsed;Alloc CPUs\n7;a;01:00:00;2,0\n")
    assert (job["id"], job["name"], job["core_hours"]) == ("7", "a", 2)


def test_a_cr_within_a_name_is_no_line_end():
    assert read("JobID|JobName|State\n1|a\rb|FAILED\n")[0]["name"] == "a\rb"


def test_steps_whose_ids_a_spreadsheet_took_for_numbers():
    saved, original = (
        sextant_json("jobs", ARCHIVE / name, "--steps") for name in ("2-excel.csv", "2-original.txt")
    )
    assert saved == original
    assert {"1001.0", "1007.1", "1007.10", "1025.0"} <= {row["id"] for row in saved}
    (total,) = sextant_json("usage", ARCHIVE / "2-excel.csv")
    assert (total["jobs"], total["core_hours"]) == (
        4,
        pytest.approx((4 * 4 + 48 * 2 + 22 * 12 + 241 * 32) / 3600),
    )


def test_such_a_step_stays_with_its_job_at_the_cuts_between_blocks():
    rows = (f"{n},sim,COMPLETED,01:00:00,2\n{n},a.out,COMPLETED,00:10:00,1\n" for n in range(1, 20001))
    text = "JobID,JobName,State,Elapsed,NCPUS\n" + "".join(rows)
    (total,) = sextant_json("usage", "-", stdin=text)
    assert (total["jobs"], total["core_hours"]) == (20000, 40000)


@pytest.mark.parametrize(
    ("first", "second", "hours"),
    [
        ("REQUEUED,2026-01-01T00:00:00,02:00:00", "COMPLETED,2026-01-01T03:00:00,01:00:00", 3),
        ("REQUEUED,,02:00:00", "COMPLETED,,01:00:00", 3),
        ("COMPLETED,2026-01-01T00:00:00,01:00:00", "COMPLETED,2026-01-02T00:00:00,01:00:00", 2),
        ("RUNNING,2026-01-01T00:00:00,01:00:00", "COMPLETED,2026-01-01T00:00:00,02:00:00", 2),
    ],
)
def test_a_later_run_in_a_spreadsheet_is_not_taken_for_a_step(first, second, hours):
    text = f"JobID,NCPUS,State,Start,Elapsed\n7,1,{first}\n7,1,{second}\n"
    assert sextant_json("usage", "-", stdin=text)[0]["core_hours"] == hours


def test_job_ids_that_pandas_took_for_real_numbers():
    text = "JobID,User,State,NCPUS\n7.0,ann,FAILED,2.0\n8.0,bo,COMPLETED,4.0\n"
    assert [(job["id"], job["user"], job["cpus"]) for job in read(text)] == [("7", "ann", 2), ("8", "bo", 4)]


@pytest.mark.parametrize("mark", ["NaN", "NA", "<NA>", "#N/A", "NULL"])
def test_a_mark_for_an_empty_cell(mark):
    text = (ARCHIVE / "8-pandas-nan.csv").read_text()
    empty = read(text.replace("NaN", ""), "--steps")
    assert len(empty) > 30
    assert read(text.replace("NaN", mark), "--steps") == empty


def test_numbers_with_exponents():
    (job,) = read("JobID,State,NCPUS,ElapsedRaw,ConsumedEnergyRaw\n1,FAILED,1E+00,3.6e3,1.25E+06\n")
    assert (job["cpus"], job["elapsed_s"], job["energy_j"]) == (1, 3600, 1250000)


def test_an_id_that_lost_its_digits_to_an_exponent_is_named():
    errors = sextant("jobs", "-", stdin="JobID,State\n1.23457E+11,FAILED\n", status=3).stderr
    assert "line 2: '1.23457E+11' is not a value of JobID" in errors


@pytest.mark.parametrize(
    ("proof", "ambiguous"),
    [
        ("25/12/2026 08:00", "2026-04-03"),
        ("12/25/2026 8:00 AM", "2026-03-04"),
        ("25-12-2026 08:00", "2026-04-03"),
    ],
)
def test_one_date_settles_the_order_of_day_and_month_for_the_file(proof, ambiguous):
    rows = "".join(f"{n},FAILED,03/04/2026 09:30\n" for n in range(1, 12001))
    jobs = read(f"JobID,State,Start\n{rows}20000,FAILED,{proof}\n", "--tz", "UTC", "--fields", "start")
    assert {job["start"][:16] for job in jobs} == {f"{ambiguous}T09:30", "2026-12-25T08:00"}


@pytest.mark.parametrize("others", ["", "2,FAILED,25/12/2026 08:00\n3,FAILED,12/25/2026 08:00\n"])
def test_day_and_month_are_never_guessed(others):
    result = sextant(
        "jobs", "-", "--format", "json", stdin=f"JobID,State,Start\n1,FAILED,03/04/2026 09:30\n{others}"
    )
    assert json.loads(result.stdout)[0]["start"] is None
    assert "'03/04/2026 09:30' do not give the day" in result.stderr


def test_a_message_of_sacct_above_json_is_passed_on():
    text = (DUMPS / "sacct.json").read_text()
    result = sextant("jobs", "-", "--format", "json", stdin='sacct: error: unknown key "Foo" {\n' + text)
    assert json.loads(result.stdout) == read(text)
    assert 'sacct: error: unknown key "Foo"' in result.stderr


def test_the_question_mark_of_slurm_15_is_no_value():
    jobs = sextant_json("jobs", DATA / "pitfalls/evidence/question-mark.txt")
    assert [(job["core_hours"], job["mem_peak_bytes"]) for job in jobs] == [(2, 200 << 20), (6, None)]


def zstd(data):
    return subprocess.run([need_tool("zstd")], input=data, capture_output=True, check=True).stdout


MANY = {
    "sacct": ("JobID|State|NCPUS\n", "{n}|FAILED|{cpus}\n"),
    "json": (
        '{"jobs": [',
        '{{"job_id": {n}, "time": {{}}, "tres": {{"allocated": [{{"type": "cpu", "count": {cpus}}}]}}}},',
    ),
    "jobcomp": (
        "",
        "JobId={n} UserId=a(1) GroupId=a(1) Name=x JobState=FAILED Partition=p TimeLimit=1"
        " StartTime=2026-01-01T00:00:00"
        " EndTime=2026-01-01T00:01:00 NodeList=n NodeCnt=1 ProcCnt={cpus} WorkDir=/ \n",
    ),
    "log": ("", "{n} batch 1400000000 1400000005 1 1 - - 0 x 1 1 {cpus} n1 phys\n"),
}


@pytest.mark.parametrize("compress", [gzip.compress, lzma.compress, zstd], ids=["gz", "xz", "zst"])
@pytest.mark.parametrize("kind", MANY)
def test_of_a_cut_file_in_a_folder_the_whole_records_are_kept(tmp_path, kind, compress):
    head, record = MANY[kind]
    count = 400_000 // len(record)
    packed = compress(
        (head + "".join(record.format(n=n, cpus=7 * n + 1000) for n in range(1, count))).encode()
    )
    (tmp_path / "cut").write_bytes(packed[: len(packed) * 9 // 10])
    result = sextant("jobs", tmp_path, "--fields", "id,cpus", "--format", "json", status=3)
    jobs = json.loads(result.stdout)
    assert "cut: cannot decode" in result.stderr
    assert count // 4 < len(jobs) < count - 1
    assert jobs == [{"id": str(n), "cpus": 7 * n + 1000} for n in range(1, len(jobs) + 1)]
    assert sextant("jobs", tmp_path / "cut", status=1).stdout == ""
