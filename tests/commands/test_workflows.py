"""Nextflow traces and Snakemake benchmarks as job records, and the settings that `advise` gives for them."""

import csv
import lzma
import re
import subprocess
from pathlib import Path

import pytest

from harness import need_tool, sextant, sextant_json
from made_histories import GIB, MIB, alike, history

# One task, raw and as people read it.
TASK = {
    "task_id": ("7", "7"),
    "hash": ("ab/123456", "ab/123456"),
    "name": ("FLOW:BWA__MEM (a,b;c)", "FLOW:BWA__MEM (a,b;c)"),
    "status": ("COMPLETED", "COMPLETED"),
    "exit": ("0", "0"),
    "cpus": ("4", "4"),
    "time": ("93600000", "1d 2h"),
    "memory": (str(8 * GIB), "8 GB"),
    "submit": ("1767323045678", "2026-01-02 03:04:05.678"),
    "duration": ("3730000", "1h 2m 10s"),
    "realtime": ("3600000", "1h"),
    "%cpu": ("150.0", "150.0%"),
    "peak_rss": (str(1536 * MIB), "1.5 GB"),
    "rchar": ("512", "512 B"),
}


def trace(*tasks, form=0, separator="\t", columns=tuple(TASK)):
    rows = [
        columns,
        *([str(task.get(name, TASK.get(name, "--")[form])) for name in columns] for task in tasks),
    ]
    return "".join(separator.join(row) + "\n" for row in rows)


def jobs(*inputs, **options):
    return sextant_json("jobs", *(inputs or ["-"]), "--fields", "all", "--tz", "UTC", **options)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("separator", ["\t", ",", ";", " | "])
@pytest.mark.parametrize("form", [0, 1], ids=["raw", "human"])
def test_a_task_is_a_job(form, separator, order):
    (job,) = jobs(stdin=trace({}, form=form, separator=separator, columns=list(TASK)[::order]))
    expected = {"id": "7", "name": "FLOW:BWA__MEM", "state": "COMPLETED", "elapsed_s": 3600, "cpus": 4}
    expected |= {"cpu_efficiency": 1.5 / 4, "mem_peak_bytes": 1.5 * GIB, "mem_efficiency": 1.5 / 8}
    expected |= {"time_efficiency": 1 / 26, "wait_s": 130, "read_bytes": 512, "mem_source": "workflow"}
    assert {name: job[name] for name in expected} == pytest.approx(expected)


def test_what_a_trace_lacks_is_unknown():
    (job,) = jobs(stdin=trace({"realtime": "350ms"}, columns=["name", "realtime"]))
    assert job["elapsed_s"] == 1
    assert [job[name] for name in ("cpus", "cpu_efficiency", "mem_peak_bytes", "core_hours")] == [None] * 4


def test_how_tasks_ended():
    ends = [("CACHED", 0), ("FAILED", 1), ("FAILED", 137), ("FAILED", 140), ("ABORTED", "-")]
    tasks = [{"task_id": i, "status": status, "exit": code} for i, (status, code) in enumerate(ends, 1)]
    states = [job["state"] for job in jobs(stdin=trace(*tasks))]
    assert states == ["COMPLETED", "FAILED", "OUT_OF_MEMORY", "TIMEOUT", "CANCELLED"]


def test_a_script_of_several_lines_belongs_to_its_task():
    tasks = [{"task_id": number, "script": "\n  cut -f1\t-\n  sort\n"} for number in (1, 2)]
    listed = jobs(stdin=trace(*tasks, columns=["task_id", "name", "script", "realtime"]))
    assert [(job["id"], job["elapsed_s"]) for job in listed] == [("1", 3600), ("2", 3600)]


@pytest.mark.parametrize(
    "bad", [{"peak_rss": "much"}, {"realtime": "-5"}, {"submit": "soon"}, {"cpus": "1\t2\t3\n"}]
)
def test_a_bad_row_is_named_and_the_others_are_kept(bad):
    result = sextant("jobs", "-", "--format", "csv", stdin=trace({}, {"task_id": 8, **bad}), status=3)
    assert "line 3" in result.stderr
    assert len(result.stdout.splitlines()) == 2


@pytest.mark.parametrize("order", [1, -1])
def test_a_resumed_workflow_counts_each_task_once(order):
    Path("first.txt").write_text(trace({"task_id": 1}))
    Path("resumed.txt").write_text(
        trace({"task_id": 1, "hash": "cd/654321"}, {"task_id": 2, "status": "CACHED"})
    )
    assert len(jobs(*["first.txt", "resumed.txt"][::order])) == 2


def test_a_real_trace_adds_up(shared):
    path = shared / "wild/histories/cws-rnaseq-trace.csv.xz"
    with lzma.open(path, "rt") as file:
        rows = list(csv.DictReader(file, delimiter=";"))
    listed = jobs(path)
    assert sorted((job["id"], job["name"], job["mem_peak_bytes"] or 0) for job in listed) == sorted(
        (row["task_id"], row["process"], int(row["peak_rss"])) for row in rows
    )
    assert sum(row["jobs"] for row in sextant_json("usage", path, "--by", "name")) == len(rows)


def emitted(kind, *inputs, **options):
    return sextant("advise", *(inputs or ["-"]), "--emit", kind, **options).stdout


def test_nextflow_settings_name_the_process_exactly():
    dump = trace(*({"task_id": number, "%cpu": 390} for number in range(1, 6)))
    assert " ".join(emitted("nextflow", stdin=dump).split()) == (
        "process { withName: 'FLOW:BWA__MEM' { time = '135m' memory = '2000 MB' } }"
    )
    (selector,) = re.findall(
        "withName: '(.*)'", emitted("nextflow", stdin=alike(name="nf-FLOW_BWA__MEM_(s1)"))
    )
    assert re.fullmatch(selector, "FLOW:BWA__MEM")
    assert not re.fullmatch(selector, "FLOW:BWA_MEM")


@pytest.mark.parametrize("rule_job", ["snakejob.count_k21.3.sh", "snakejob_count_k21_3"])
def test_settings_hold_only_what_belongs_to_the_engine(rule_job):
    dump = history(*[{"name": name} for name in ("arr", "nf-ALIGN_(a)", rule_job)] * 5)
    assert set(re.findall(r"- (\w+)", emitted("snakemake", stdin=dump))) == {"count_k21"}
    assert re.findall("withName: '(.*)'", emitted("nextflow", stdin=dump)) == ["ALIGN"]
    assert (
        "withName"
        not in sextant("advise", "-", "--emit", "nextflow", "--group-by", "user", stdin=dump).stdout
    )


@pytest.mark.parametrize("comment", ["rule_count_k21", "rule_count_k21_wildcards_A_1", "count_k21"])
def test_the_rule_is_taken_from_the_comment(comment):
    header, *rows = alike(name="3f2a9c1e-7b44-4d0a-9e55-0c1d2e3f4a5b").splitlines()
    dump = f"{header}|Comment\n" + "".join(f"{row}|{comment}\n" for row in rows)
    assert (
        emitted("snakemake", stdin=dump)
        == "set-resources:\n  - count_k21:runtime=60\n  - count_k21:mem_mb=6144\n"
    )


BENCHMARK = "s\th:m:s\tmax_rss\tmax_vms\tio_in\tcpu_time\n600.4\t0:10:00\t256.00\t300.00\tNA\t590.5\n"


@pytest.mark.parametrize(
    "layout",
    [
        "benchmarks/count_k21/{}.tsv",
        "bench/count_k21.{}.tsv",
        "{}/count_k21.txt",
        "{}.count_k21.benchmark.txt",
    ],
)
def test_each_benchmark_is_a_job_of_its_rule(layout):
    for sample in "ABCDE":
        path = Path("work", layout.format(sample))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(BENCHMARK)
    figures = [(job["name"], job["elapsed_s"], job["mem_peak_bytes"], job["cpu_s"]) for job in jobs("work")]
    assert figures == [("count_k21", 600, 256 * MIB, 590.5)] * 5
    assert "count_k21:mem_mb=350" in emitted("snakemake", "work")


def test_an_extended_benchmark_gives_the_rule_and_its_request():
    header, row = BENCHMARK.splitlines()
    row += "\tbwa_mem2\t4\t{'_cores': 4, 'mem_mb': 1024, 'runtime': 20}\n"
    first, _ = jobs(stdin=f"{header}\trule_name\tthreads\tresources\n{row}{row}")
    assert (first["name"], first["cpus"]) == ("bwa_mem2", 4)
    assert (first["mem_efficiency"], first["time_efficiency"]) == (0.25, 0.5)


SNAKEFILE = """
rule all:
    input: expand("{s}.out", s=list("ABCDE"))
rule count_k21:
    output: "{s}.out"
    benchmark: "benchmarks/count_k21/{s}.tsv"
    resources: mem_mb=9000, runtime=600
    shell: "/usr/bin/python3 -c 'import time; a = b\\"x\\" * (200 << 20); time.sleep(2.5)'; "
           "echo {resources.mem_mb} {resources.runtime} > {output}"
"""


def test_snakemake_runs_again_with_the_settings():
    command = [need_tool("snakemake"), "--cores", "5", "--quiet", "--forceall"]
    Path("Snakefile").write_text(SNAKEFILE)
    subprocess.run(command, check=True, timeout=200)
    assert Path("A.out").read_text() == "9000 600\n"
    Path("profile").mkdir()
    Path("profile/config.yaml").write_text(emitted("snakemake", "benchmarks"))
    subprocess.run([*command, "--profile", "profile"], check=True, timeout=200)
    mem_mb, runtime = map(int, Path("A.out").read_text().split())
    assert (200 < mem_mb < 4000, runtime) == (True, 10)
