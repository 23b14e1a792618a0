"""Synthetic histories for `usage`."""

from datetime import UTC, datetime

from harness import DATA, sextant, sextant_json

HISTORY = DATA / "pitfalls/history"
HEADER = "JobID|JobName|User|Account|Cluster|Partition|State|Submit|Start|End|ElapsedRaw|TimelimitRaw|"
HEADER += "NodeList|AllocTRES|TotalCPU|MaxRSS|NTasks\n"


def at(text):
    return int(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp())


def clock(seconds):
    seconds = int(seconds)
    return f"{seconds // 86400}-{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def job(number, start="2026-03-10", hours=1, *, busy=None, rss=None, **given):
    """One run. `busy` is the mean number of busy CPUs; with `rss` it gets a batch step."""
    run = {"name": "fit", "user": "ann", "account": "lab", "cluster": "a", "partition": "cpu", "nodes": "n1"}
    run |= {"state": "COMPLETED", "tres": "cpu=4,mem=8G,node=1", "limit": 2880, "wait": 0} | given
    start, seconds = at(start) if isinstance(start, str) else start, int(hours * 3600)
    end = "Unknown" if run["state"] == "RUNNING" else start + seconds
    times = f"{start - run['wait']}|{start}|{end}|{seconds}"
    use = f"{run['nodes']}|{run['tres']}|{'' if busy is None else clock(busy * seconds)}"
    text = f"{number}|{run['name']}|{run['user']}|{run['account']}|{run['cluster']}|{run['partition']}|"
    text += f"{run['state']}|{times}|{run['limit']}|{use}||\n"
    if rss:
        text += f"{number}.batch|batch||{run['account']}|{run['cluster']}||{run['state']}|"
        text += f"{times}||{use}|{rss}|1\n"
    return text


def run_usage(jobs, *flags, **options):
    return sextant("usage", "-", "--tz", "UTC", *flags, stdin=HEADER + "".join(jobs), **options)


def totals(jobs, *flags, **options):
    """The rows, by their first key."""
    rows = sextant_json("usage", "-", "--tz", "UTC", *flags, stdin=HEADER + "".join(jobs), **options)
    return {next(iter(row.values())): row for row in rows}


def column(rows, name):
    return {key: row[name] for key, row in rows.items()}
