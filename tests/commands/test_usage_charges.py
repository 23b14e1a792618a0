"""Billing, cost, capacity and the order of rows."""

import csv
import json
import random
from pathlib import Path

import pytest

from harness import DATA, sextant, sextant_json
from usage_support import HISTORY, at, column, job, run_usage, totals

MARCH = ("--month", "2026-03")
MARCH_HOURS = 31 * 24


def test_idle_gpus_outrank_an_idle_core_and_billing_is_totalled():
    rows = sextant_json("usage", HISTORY / "gpu.txt", "--top", 5, "--rate", "0.5")
    found = [(row["user"], row["billing_hours"], row["cost"]) for row in rows]
    assert found == [("gpuhog", 24_576, 12_288), ("bob", 2, 1)]
    rows = sextant_json("usage", HISTORY / "gpu.txt", "--by", "cluster")
    assert {row["cluster"]: row["billing_hours"] for row in rows} == {"a": 24_576, "b": 2}


@pytest.mark.parametrize("billing", ["", "billing=1,"], ids=["no billing", "billing without weights"])
def test_idle_gpus_come_first_whatever_the_site_bills(billing):
    dump = (HISTORY / "gpu.txt").read_text().replace("billing=512,", billing)
    assert [row["user"] for row in sextant_json("usage", "-", "--top", 1, stdin=dump)] == ["gpuhog"]


def test_waste_is_weighed_by_billing_and_takes_in_memory():
    jobs = [
        job(1, user="cheap", tres="billing=5,cpu=10", busy=5),
        job(2, user="dear", tres="billing=40,cpu=4", busy=2),
        job(3, user="plain", tres="cpu=4", busy=1),
        job(4, user="hoarder", tres="cpu=1,mem=804G,node=1", busy=1, rss="4G"),
        job(5, user="unmeasured", tres="billing=9000,cpu=900"),
    ]
    waste = column(totals(jobs, "--sort", "waste"), "weighted_waste_hours")
    assert list(waste.items()) == [
        ("hoarder", 100),
        ("dear", 20),
        ("plain", 3),
        ("cheap", 2.5),
        ("unmeasured", None),
    ]
    assert "the use of 900 of 919 core-hours is unknown" in run_usage(jobs, "--top", 1).stderr


@pytest.mark.parametrize("name", ["parsable2-all.txt", "sacct.json", "jobcomp.log"])
def test_every_format_gives_billing_and_never_that_of_a_smaller_request(name):
    path = DATA / "slurm-22.05/accounting" / name
    # Job 1025 asked for 8 CPUs and got 32, for 241 s. A completion log has only the request.
    (whole_nodes,) = sextant_json("usage", path, "-j", 1025)
    assert whole_nodes["billing_hours"] == (None if name == "jobcomp.log" else pytest.approx(32 * 241 / 3600))
    # The partition "wide" has weights. The JSON sample has none of its jobs.
    with (path.parent / "parsable2-all.txt").open() as dump:
        runs = [row for row in csv.DictReader(dump, delimiter="|") if row["Partition"] == "wide"]
    billed_s = sum(
        int(run["ElapsedRaw"]) * int(run["AllocTRES"].split(",")[0].removeprefix("billing=")) for run in runs
    )
    hours = [row["billing_hours"] for row in sextant_json("usage", path, "-r", "wide", "--by", "partition")]
    assert hours == ([] if name == "sacct.json" else [pytest.approx(billed_s / 3600)])


def test_unknown_billing_is_not_zero_and_is_said():
    jobs = [
        job(1, user="some", tres="billing=8,cpu=1"),
        job(2, user="some", tres="cpu=3"),
        job(3, user="none", tres="cpu=4"),
        "4|fit|none|lab|a|cpu|PENDING|1773100800|Unknown|Unknown|0|60|None assigned|billing=2,cpu=2|||\n",
    ]
    rows = totals(jobs, "--rate", 2)
    assert column(rows, "billing_hours") == {"some": 8, "none": None}
    assert column(rows, "cost") == {"some": 16, "none": None}
    assert (
        column(rows, "cost_known_share") == column(rows, "billing_known_share") == {"some": 0.25, "none": 0}
    )
    screen = run_usage(jobs, "--rate", 2)
    assert ">16" in screen.stdout
    assert "warning: cost leaves out 7 of 8 core-hours" in screen.stderr
    assert run_usage(jobs[:1], "--rate", 2).stderr == ""
    assert "billing_hours is unknown" in run_usage(jobs[1:3], "--sort", "billing_hours").stderr


def test_billing_counts_every_run_and_only_the_hours_of_the_month():
    jobs = [job(1, "2026-02-28T22:00", 5, tres="billing=10,cpu=1", state="REQUEUED")]
    jobs += [job(1, "2026-03-02", 2, tres="billing=20,cpu=2")]
    assert column(totals(jobs, "--by", "month"), "billing_hours") == {"2026-02": 20, "2026-03": 70}
    assert column(totals(jobs, *MARCH), "billing_hours") == {"ann": 70}


def test_the_most_specific_rate_applies():
    jobs = [
        job(1, hours=10, user="plain"),
        job(2, hours=10, user="gpu", partition="gpu", tres="cpu=4,gres/gpu=2,mem=8G"),
        job(3, hours=10, user="guest", partition="gpu", account="free"),
    ]
    rates = ["cpu=0.5,mem=0.25", "account=free,partition=gpu,cpu=0", "partition=gpu,cpu=1,gpu=3"]
    flags = [word for rate in rates for word in ("--rate", rate)]
    assert column(totals(jobs, *flags), "cost") == {"plain": 40, "gpu": 100, "guest": 0}
    assert totals(jobs, *flags[2:])["plain"]["cost"] is None


def test_sort_takes_any_column_and_puts_unknown_last():
    jobs = [job(1, user="u10", busy=1), job(2, hours=3, user="u9", busy=2), job(3, hours=2, user="u11")]
    for flags, order in (
        (["--sort", "cpu_efficiency"], ["u9", "u10", "u11"]),
        (["--sort", "cpu_efficiency:asc"], ["u10", "u9", "u11"]),
        (["--sort", "user"], ["u9", "u10", "u11"]),
        (["--sort=-user"], ["u11", "u10", "u9"]),
        (["--sort", "jobs,core_hours:asc", "--top", 2], ["u10", "u11"]),
    ):
        assert list(totals(jobs, *flags)) == order, flags
    assert "GIB-H" in run_usage(jobs, "--sort", "mem_gib_hours").stdout


def test_percentiles_are_exact_on_both_sides_of_every_size():
    chance = random.Random(1)
    for longest in (100, 65_535, 65_536, 70_000, 130_000, 5_000_000):
        waits = sorted(chance.choice([longest, chance.randrange(longest)]) for _ in range(201))
        row = totals([job(number + 1, wait=wait) for number, wait in enumerate(chance.sample(waits, 201))])[
            "ann"
        ]
        assert [row[f"wait_p{percent}_s"] for percent in (50, 90, 99)] == [waits[100], waits[180], waits[198]]


def test_utilisation_is_over_the_window_or_the_rows_own_period():
    jobs = [job(1, "2026-02-28T12:00", 24, tres="cpu=4,gres/gpu=1,mem=8G")]
    row = totals(jobs, *MARCH, "--capacity", "cpu=8,gpu=4,mem=1T")["ann"]
    assert row["capacity_core_hours"] == 8 * MARCH_HOURS
    shares = [row[f"{name}_capacity_utilization"] * MARCH_HOURS / 12 for name in ("cpu", "gpu", "mem")]
    assert shares == pytest.approx([1 / 2, 1 / 4, 8 / 1024])
    assert column(totals(jobs, "--capacity", 8), "cpu_capacity_utilization") == {"ann": 0.5}
    assert totals(jobs, "--capacity", 8)["ann"]["gpu_capacity_utilization"] is None
    for key, hours in (
        ("day", {"2026-02-28": 24, "2026-03-01": 24}),
        ("week", {"2026-W09": 168}),
        ("month", {"2026-02": 28 * 24, "2026-03": MARCH_HOURS}),
    ):
        assert column(totals(jobs, "--by", key, "--capacity", 1), "capacity_core_hours") == hours
    cut = totals(jobs, "--by", "week", "--capacity", 1, "--since", "2026-02-27")
    assert column(cut, "capacity_core_hours") == {"2026-W09": 72}
    assert "more was allocated than the capacity" in run_usage(jobs, "--capacity", 2).stderr


def test_a_partition_or_cluster_is_set_against_its_own_capacity():
    jobs = [job(1), job(2, partition="gpu"), job(3, partition="new", cluster="b")]
    flags = ["--capacity", 100, "--capacity", "partition=cpu,cpu=80", "--capacity", "partition=gpu,cpu=40"]
    assert column(totals(jobs, "--by", "partition", *flags), "capacity_core_hours") == {
        "cpu": 80,
        "gpu": 40,
        "new": None,
    }
    assert totals(jobs, *flags)["ann"]["capacity_core_hours"] == 100
    assert totals(jobs, *flags, "-r", "gpu")["ann"]["capacity_core_hours"] == 40
    flags = ["--capacity", "cluster=a,cpu=16", "--capacity", "cluster=b,cpu=4"]
    assert column(totals(jobs, "--by", "cluster", *flags), "cpu_capacity_utilization") == {"a": 0.5, "b": 1}
    assert totals(jobs, *flags)["ann"]["capacity_core_hours"] == 20


def with_sinfo(script, **others):
    """An environment whose only programs are these stand-ins."""
    Path("bin").mkdir(exist_ok=True)
    for name, text in {"sinfo": script, **others}.items():
        Path("bin", name).write_text("#!/bin/sh\n" + text)
        Path("bin", name).chmod(0o755)
    return {"env": {"PATH": str(Path("bin").resolve()), "SINFO_PARTITION": "gpu"}}


def test_sinfo_counts_a_node_of_two_partitions_once():
    nodes = [
        "n1|cpu|8|1024|(null)",
        "n1|long|8|1024|(null)",
        "g1|cpu|16|2048|gpu:a100:2(S:0,1),gpu:t4:1,shard:9",
    ]
    options = with_sinfo(
        '[ -z "$SINFO_PARTITION" ] || exit 1\n' + "".join(f"echo '{line}'\n" for line in nodes)
    )
    jobs = [job(1), job(2, partition="long")]
    row = totals(jobs, "--capacity", "sinfo", **options)["ann"]
    assert [row[f"capacity_{name}_hours"] for name in ("core", "gpu", "mem_gib")] == [24, 3, 3]
    for flags, hours in (
        (["--by", "partition"], {"cpu": 24, "long": 8}),
        (["--by", "node"], {"n1": 8}),
        (["-r", "cpu,long"], {"ann": 24}),
        (["-r", "long"], {"ann": 8}),
    ):
        assert column(totals(jobs, "--capacity", "sinfo", *flags, **options), "capacity_core_hours") == hours


def test_sinfo_is_asked_about_each_cluster():
    options = with_sinfo(
        'case "$*" in *=a) n=8;; *=b) n=32;; esac\necho "CLUSTER: x"; echo "n1|cpu|$n|1|(null)"'
    )
    rows = totals([job(1), job(2, cluster="b")], "--by", "cluster", "--capacity", "sinfo", **options)
    assert column(rows, "capacity_core_hours") == {"a": 8, "b": 32}


def with_history(*events):
    """Today's nodes are n1 in cpu and g1 in gpu. An event is (its day, its TRES, its nodes)."""
    lines = "".join(f"echo '{at(day)}|{tres}|{nodes}'\n" for day, tres, nodes in events)
    return with_sinfo("echo 'n1|cpu|8|1024|(null)'; echo 'g1|gpu|16|2048|gpu:2'", sacctmgr=lines)


def capacities(by, options, resource="core", flags=MARCH):
    jobs = [job(1, "2026-03-25"), job(2, "2026-03-25", partition="gpu", nodes="g1")]
    rows = totals(jobs, "--capacity", "sinfo", "--by", by, *flags, **options)
    return column(rows, f"capacity_{resource}_hours")


TODAY = ("2026-03-21", "cpu=24,mem=3G,node=2", "g1,n1")
BEFORE, AFTER = 20 * 24, 11 * 24


def test_a_node_counts_from_the_day_that_it_joined():
    down = ("2026-03-02", "", "")
    options = with_history(TODAY, down, ("2025-01-01", "cpu=8,mem=1G,node=1", "n1"))
    assert capacities("user", options) == {"ann": 8 * MARCH_HOURS + 16 * AFTER}
    assert capacities("user", options, "gpu") == {"ann": 2 * AFTER}
    assert capacities("partition", options) == {"cpu": 8 * MARCH_HOURS, "gpu": 16 * AFTER}
    assert capacities("node", options, "mem_gib") == {"n1": MARCH_HOURS, "g1": 2 * AFTER}


def test_a_node_that_has_left_counts_for_the_cluster_and_leaves_partitions_unknown():
    options = with_history(("2025-01-01", "cpu=56,mem=7G,node=3", "g1,n[1-2]"), TODAY)
    assert capacities("user", options) == {"ann": 24 * MARCH_HOURS + 32 * BEFORE}
    assert capacities("user", options, "gpu") == {"ann": None}  # The database counts none.
    assert capacities("node", options) == {"n1": 8 * MARCH_HOURS, "g1": 16 * MARCH_HOURS}
    assert capacities("partition", options) == {"cpu": None, "gpu": None}
    since = ("--since", "2026-03-22", "--until", "2026-04-01")
    assert capacities("partition", options, flags=since) == {"cpu": 8 * 240, "gpu": 16 * 240}


def test_a_database_that_counts_cpus_otherwise_changes_nothing():
    options = with_history(("2025-01-01", "cpu=12,mem=3G,node=2", "g1,n1"), (TODAY[0], "cpu=12", "g1,n1"))
    assert capacities("partition", options) == {"cpu": 8 * MARCH_HOURS, "gpu": 16 * MARCH_HOURS}


def test_a_line_of_sacctmgr_that_is_no_event_is_named():
    options = with_sinfo("echo 'n1|cpu|8|1024|(null)'", sacctmgr="echo '1|cpu=8|n1'; echo 'soon|cpu=8|n1'")
    assert "sacctmgr: line 2" in run_usage([job(1)], "--capacity", "sinfo", status=1, **options).stderr


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("echo 'no controller' >&2; exit 1", "no controller"),
        ("echo 'n1|cpu|8+|1|x'", "line 1"),
        ("", "no nodes"),
    ],
)
def test_a_failing_sinfo_gives_no_figures(script, message):
    result = run_usage([job(1)], "--capacity", "sinfo", status=1, **with_sinfo(script))
    assert (result.stdout, message in result.stderr) == ("", True)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--sort colour", "billing_hours"),
        ("--sort cost", "cannot sort"),
        ("--rate 0,02", "is not NAME=VALUE"),
        ("--rate cpu=-1", "is not a number"),
        ("--rate cpu=nan", "is not a number"),
        ("--rate partition=gpu", "give one of"),
        ("--rate cpu=1 --rate gpu=2", "already have a rate"),
        ("--capacity mem=lots", "is not a size"),
        ("--capacity cpu=1,cpu=2", "twice"),
        ("--capacity 4 --capacity 8", "already given"),
        ("--month 2026-13", "is not a month"),
        ("--month last --since 7d", "takes the place"),
        ("--reports out --by node", "--by account"),
    ],
)
def test_a_wrong_setting_is_refused(flags, message):
    assert message in run_usage([job(1)], *flags.split(), status=2).stderr


def test_a_page_does_not_change_the_table():
    flags = ["usage", DATA / "slurm-22.05/accounting/parsable2-all.txt", "--by", "name", "--format", "json"]
    assert json.loads(sextant(*flags, "--html", "usage.html").stdout) == json.loads(sextant(*flags).stdout)
