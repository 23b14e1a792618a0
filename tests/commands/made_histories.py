"""Synthetic histories of one job, for the tests of advice."""

from harness import sextant_json

HEADER = (
    "JobID|User|JobName|State|Submit|Start|End|ElapsedRaw|TimelimitRaw|TotalCPU|AllocTRES|NTasks|MaxRSS\n"
)
MIB, GIB, HOUR, DAY = 2**20, 2**30, 3600, 86400


def history(*runs, **shared):
    """One run a day, each a dict of what differs from `shared` and from the defaults below.

    Without `tasks` the script did the work itself, and otherwise one srun did.
    """
    defaults = {"name": "fit", "user": "u1", "state": "COMPLETED", "seconds": 2400, "limit": 10 * HOUR}
    defaults |= {"cpus": 8, "busy": 7.9, "nodes": 1, "mem": "32G", "rss": "5G", "tasks": None, "gres": ""}
    dump = HEADER
    for number, own in enumerate(runs, 1):
        run = {"day": number, **defaults, **shared, **own}
        start = 1_700_000_000 + run["day"] * DAY
        times = f"{run['state']}|{start}|{start}|{start + run['seconds']}|{run['seconds']}"
        cpu_s = round(run["busy"] * run["seconds"])
        used = f"{cpu_s // DAY}-{cpu_s // HOUR % 24:02}:{cpu_s // 60 % 60:02}:{cpu_s % 60:02}"
        used += f"|cpu={run['cpus']},mem={run['mem']},node={run['nodes']}{run['gres']}"
        dump += f"{number}|{run['user']}|{run['name']}|{times}|{run['limit'] // 60}|{used}||\n"
        dump += (
            f"{number}.{0 if run['tasks'] else 'batch'}||a|{times}||{used}|{run['tasks'] or 1}|{run['rss']}\n"
        )
    return dump


def alike(count=5, **shared):
    return history(*[{}] * count, **shared)


def advice_on(dump, *arguments):
    (row,) = sextant_json("advise", "-", *arguments, stdin=dump)
    return row
