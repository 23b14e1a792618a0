"""Failures by node, and seeded simulations of the test for a bad one."""

import random

import pytest

from harness import sextant, sextant_json
from usage_support import HISTORY, column, job, run_usage, totals


def suspects(jobs, *flags):
    return sorted(node for node, row in totals(jobs, "--by", "node", *flags).items() if row["suspect"])


def simulate(seed, bad=None, nodes=24, users=15, count=1500):
    """A cluster that is hard to judge. `bad` gives nodes, and the share of their jobs that they kill.

    Users differ in how much they run and fail, and favour a node. The first two nodes are a partition where
    everyone fails more. Jobs take neighbouring nodes, and wide ones fail more. Broken arrays and loops of
    sbatch fail on one or two nodes, and an outage fails everything for a while.
    """
    chance = random.Random(seed)
    rates = [chance.choice([0.01, 0.03, 0.06, 0.15, 0.5]) for _ in range(users)]
    shares = [chance.paretovariate(1.5) for _ in range(users)]
    homes = [chance.randrange(2, nodes) for _ in range(users)]
    outage = chance.randrange(count)
    jobs = []

    def add(number, user, first, width, rate, **given):
        held = [f"n{node}" for node in range(first, first + width)]
        failed = any(chance.random() < risk for risk in [rate, *((bad or {}).get(node, 0) for node in held)])
        where = {
            "nodes": ",".join(held),
            "tres": f"cpu={width},node={width}",
            "partition": "cpu" if first > 1 else "debug",
        }
        jobs.append(job(number, user=f"u{user}", state="FAILED" if failed else "COMPLETED", **where, **given))

    for number, user in enumerate(chance.choices(range(users), shares, k=count)):
        width = chance.choice([1, 1, 1, 1, 2, 4])
        first = chance.choice([homes[user], chance.randrange(nodes), chance.randrange(nodes)])
        first, width = (first, 1) if first < 2 else (min(first, nodes - width), width)
        name = chance.choice(["fit", "fit", "align", "try"])
        rate = rates[user] + 0.03 * (width - 1) + 0.3 * (first < 2) + 0.2 * (name == "try")
        add(number + 1, user, first, width, 1 if outage <= number < outage + count // 50 else rate, name=name)
    for burst in range(count // 150):
        user, name = chance.randrange(users), chance.choice(["fit", "sweep"])
        places, is_array = chance.choices(range(nodes), k=chance.randint(1, 2)), chance.random() < 0.5
        for task in range(chance.choice([5, 30, 100])):
            base = 10**7 + 1000 * burst
            add(f"{base}_{task}" if is_array else base + task, user, chance.choice(places), 1, 1, name=name)
    return jobs


def test_the_node_that_fails_everything_is_the_one_suspect():
    rows = {row["node"]: row for row in sextant_json("usage", HISTORY / "node.txt", "--by", "node")}
    assert column(rows, "suspect") == {node: node == "n07" for node in rows}
    assert (rows["n07"]["failed_jobs"], rows["n07"]["failure_rate"]) == (104, 1)
    assert sum(column(rows, "failed_jobs").values()) == (HISTORY / "node.txt").read_text().count("|FAILED|")
    screen = sextant("usage", HISTORY / "node.txt", "--by", "node", "--sort", "suspect")
    assert screen.stdout.splitlines()[1].split()[:5] == ["n07", "104", "104", "100.0%", "yes"]
    assert "n07 is suspect: 104 of 104 runs failed" in screen.stderr


@pytest.mark.parametrize("seed", range(12))
def test_a_healthy_cluster_has_no_suspect(seed):
    assert suspects(simulate(seed)) == []


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("bad", [{"n9": 1}, {"n9": 0.6}, {"n5": 1, "n6": 0.9, "n17": 0.9}], ids=str)
def test_bad_nodes_are_found_and_their_neighbours_are_not(bad, seed):
    assert suspects(simulate(seed, bad)) == sorted(bad)


def spread(users, nodes=20, each=10, fails=lambda user, node: False, **given):
    cells = [(user, node) for user in range(users) for node in range(nodes)] * each
    return [
        job(
            number + 1,
            user=f"u{user}",
            nodes=f"n{node}",
            state="FAILED" if fails(user, node) else "COMPLETED",
            **given,
        )
        for number, (user, node) in enumerate(cells)
    ]


@pytest.mark.parametrize("node", ["n3", "unused"])
@pytest.mark.parametrize("user", ["u0", "stranger"])
@pytest.mark.parametrize("number", ["9000_{}", "9{:04}"], ids=["array", "loop"])
def test_one_users_broken_script_condemns_no_node(number, user, node):
    broken = [job(number.format(task), user=user, nodes=node, state="FAILED") for task in range(500)]
    assert suspects(spread(3, each=3) + broken) == []


def test_a_node_is_judged_by_its_mix_of_users():
    def fails(user, node):
        return user < 4

    jobs = spread(8, fails=fails, each=2)
    jobs += [job(9000 + task, user=f"u{task % 4}", nodes="n3", state="FAILED") for task in range(200)]
    assert suspects(jobs) == []


@pytest.mark.parametrize(("users", "nodes"), [(2, 20), (4, 4), (6, 2)])
def test_a_few_users_are_enough_on_a_small_cluster(users, nodes):
    assert suspects(spread(users, nodes, fails=lambda user, node: node == 1)) == ["n1"]


def test_a_node_is_suspect_only_in_its_bad_month_and_cluster():
    jobs = spread(4, 8, 5, lambda user, node: node == 1) + spread(4, 8, 5, cluster="b")
    jobs += spread(4, 8, 5, start="2026-04-20")
    dump = run_usage(jobs, "--by", "month,node,cluster", "--format", "csv").stdout.splitlines()
    place = dump[0].split(",").index("suspect")
    assert [line.split(",")[:3] for line in dump if line.split(",")[place] == "true"] == [
        ["2026-03", "n1", "a"]
    ]


def test_failures_are_counted_once_for_a_user_and_on_each_node():
    jobs = [
        job(1, nodes="n[1-2]", tres="cpu=2,node=2", state="TIMEOUT"),
        job(2, nodes="n2", state="NODE_FAIL"),
        job(2, "2026-03-10T02:00", nodes="n3"),
        job(3, nodes="n3", state="CANCELLED"),
        job(4, nodes="n4", state="RUNNING"),
        job(5, "2026-03-31T23:00", 2, nodes="n1", state="FAILED"),
    ]
    row = totals(jobs)["ann"]
    assert [row[key] for key in ("jobs", "ended_jobs", "failed_jobs", "failure_rate")] == [5, 4, 2, 0.5]
    rows = totals(jobs, "--by", "node")
    assert column(rows, "failed_jobs") == {"n1": 2, "n2": 2, "n3": 0, "n4": 0}
    assert column(rows, "failure_rate") == {"n1": 1, "n2": 1, "n3": 0, "n4": None}
    assert [totals(jobs, "--month", month)["ann"]["failed_jobs"] for month in ("2026-03", "2026-04")] == [
        1,
        1,
    ]


def test_what_the_records_lack_is_unknown():
    (row,) = sextant_json("usage", "-", "--by", "node", stdin="JobID|User|Elapsed|NodeList\n1|ann|01:00|n1\n")
    assert (row["failed_jobs"], row["failure_rate"], row["suspect"]) == (None, None, None)
    (row,) = sextant_json(
        "usage", "-", "--by", "node", stdin="JobID|State|Elapsed|NodeList\n1|FAILED|01:00|n1\n"
    )
    assert (row["failed_jobs"], row["suspect"]) == (1, None)
