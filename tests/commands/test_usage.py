import random

import pytest

from harness import DATA, sextant, sextant_json
from usage_support import at

HEADER = "JobID|User|Group|Account|Partition|QOS|JobName|State|"
HEADER += "Submit|Start|End|ElapsedRaw|TotalCPU|AllocTRES|NodeList\n"
KEYS = [
    "user",
    "group",
    "account",
    "partition",
    "qos",
    "state",
    "name",
    "node",
    "gpu_type",
    "day",
    "week",
    "month",
]
PHILLIPS = (
    "JobID,JobIDRaw,Cluster,Partition,QOS,Account,Group,GID,User,UID,Submit,Eligible,Start,End,Elapsed,"
    "ExitCode,State,NNodes,NCPUS,ReqCPUS,ReqMem,ReqTRES,AllocTRES,Timelimit,NodeList,JobName"
)


def row(job, start, seconds, **given):
    run = {"user": "u1", "state": "COMPLETED", "wait": 0, "cpu": "", "tres": "cpu=1", "nodes": "n1", **given}
    return (
        f"{job}|{run['user']}|g{job % 2}|a{job % 3}|p{job % 4}|q{job % 2}|j{job % 5}|{run['state']}|"
        f"{start - run['wait']}|{start}|{start + seconds}|{seconds}|{run['cpu']}|{run['tres']}|"
        f"{run['nodes']}\n"
    )


def usage(rows, *arguments):
    return sextant_json("usage", "-", *arguments, stdin=HEADER + "".join(rows))


def test_a_real_dump_gives_its_known_totals(shared):
    rows = sextant_json(
        "usage", shared / "wild/sacct/xdmod-phillips.txt", "--columns", PHILLIPS, "--tz", "UTC"
    )
    assert (len(rows), sum(each["jobs"] for each in rows)) == (4, 4285)
    assert round(sum(each["core_hours"] for each in rows) * 3600) == 42_364_758
    assert all(each["cpu_efficiency"] is None and each["wasted_core_hours"] is None for each in rows)


@pytest.mark.parametrize("seed", range(3))
def test_every_grouping_adds_up_to_the_same_total(seed):
    chance = random.Random(seed)
    since, until = at("2025-10-20T05:00"), at("2025-11-03T17:30")
    rows, spans = [], []
    for job in range(1, 150):
        start, seconds = at("2025-10-10") + chance.randrange(30 * 86400), chance.choice([1, 3600, 400_000])
        cpus, typed = chance.randint(1, 64), chance.randint(0, 2)
        tres = f"cpu={cpus},gres/gpu=3,gres/gpu:a100={typed}" if typed else f"cpu={cpus}"
        state, nodes = chance.choice(["COMPLETED", "FAILED"]), chance.choice(["n1", "n[1-3]", "n[2,7]"])
        rows.append(row(job, start, seconds, user=f"u{job % 7}", state=state, tres=tres, nodes=nodes))
        spans.append((start, start + seconds, cpus, 3 if typed else 0))
    window = ["--since", "2025-10-20T07:00:00", "--until", "2025-11-03T18:30:00"]  # In Berlin.
    for flags, low, high in (([], 0, 2**32), (window, since, until)):
        parts = [(max(0, min(end, high) - max(start, low)), cpus, gpus) for start, end, cpus, gpus in spans]
        for by in [*KEYS, ",".join(chance.sample(KEYS, 3)), "week,month,node,gpu_type"]:
            result = usage(rows, "--by", by, *flags)
            assert sum(each["jobs"] for each in result) == sum(seconds > 0 for seconds, _, _ in parts), by
            for key, index in (("core_hours", 1), ("gpu_hours", 2)):
                expected = sum(part[0] * part[index] for part in parts) / 3600
                assert sum(each[key] for each in result) == pytest.approx(expected, rel=1e-9), by


@pytest.mark.parametrize(
    ("start", "day", "hours"),
    [("2025-03-29T11:00", "2025-03-30", 23), ("2025-10-25T11:00", "2025-10-26", 25)],
)
def test_a_day_with_a_clock_change_has_its_true_length(start, day, hours):
    days = {each["day"]: each["core_hours"] for each in usage([row(1, at(start), 48 * 3600)], "--by", "day")}
    assert days[day] == pytest.approx(hours)


def test_weeks_are_iso_weeks():
    weeks = usage([row(1, at("2024-12-29T12:00"), 86400)], "--by", "week", "--tz", "UTC")
    assert [(each["week"], each["core_hours"]) for each in weeks] == [("2024-W52", 12), ("2025-W01", 12)]


def test_efficiency_is_weighted_and_says_what_it_rests_on():
    start = at("2025-01-01")
    (total,) = usage(
        [
            row(1, start, 3600, cpu="01:00:00", wait=10),
            row(2, start, 3600, cpu="01:00:00", tres="cpu=9", state="REQUEUED", wait=20),
            row(2, start + 7200, 3600, tres="cpu=10", state="TIMEOUT", wait=30),
        ]
    )
    expected = {
        "jobs": 2,
        "core_hours": 20,
        "cpu_efficiency": 0.2,
        "cpu_measured_share": 0.5,
        "wasted_core_hours": 8,
    }
    expected |= {
        "failed_core_hours": 10,
        "requeued_core_hours": 9,
        "wait_p50_s": 20,
        "wait_p90_s": 30,
        "energy_j": None,
    }
    assert {key: total[key] for key in expected} == pytest.approx(expected)


def test_top_ranks_by_waste_not_by_size():
    start = at("2025-01-01")
    rows = [row(1, start, 3600, user="big", cpu="09:00:00", tres="cpu=10")]
    rows += [row(2, start, 3600, user="idle", cpu="00:01:00", tres="cpu=4")]
    assert [each["user"] for each in usage(rows)] == ["big", "idle"]
    assert [each["user"] for each in usage(rows, "--top", "1")] == ["idle"]


def test_an_unknown_key_is_refused_with_the_choices():
    assert "gpu_type" in sextant("usage", "-", "--by", "colour", status=2).stderr


def test_the_page_draws_sorts_and_keeps_names_as_text(browser):
    name = "<img src=x onerror=alert(1)>"
    rows = [
        row(1, at("2025-01-01"), 7200, user=name, cpu="00:30:00"),
        row(2, at("2025-01-02"), 3600, cpu="00:30:00"),
    ]
    usage(rows, "--html", "usage.html")
    browser.open("usage.html")
    assert browser.texts("h2") == [
        "Load",
        "Users",
        "Waste",
        "Waits and sizes",
        "Tables",
        "Jobs by user",
        "Jobs by account",
        "Sources",
    ]
    assert browser.all("canvas")
    assert not browser.all("img")
    orders = set()
    for _ in range(2):
        browser.button("CORE-H").click()
        orders.add(browser.texts("tbody tr > :first-child")[0])
    assert orders == {name, "u1"}
    browser.assert_quiet()
    assert not browser.open("usage.html", width=400).scrolls_sideways()


def test_a_page_of_no_jobs_says_so(tmp_path):
    sextant("usage", DATA / "slurm-filetxt/logs/basic.log", "-u", "nobody", "--html", "empty.html")
    assert "No job matches" in (tmp_path / "empty.html").read_text()
