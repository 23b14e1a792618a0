"""Synthetic records of PBS, LSF and Grid Engine, laid out as their manuals and sources have them."""

import time
from pathlib import Path

T0 = 1_780_000_000
KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
SECRET = "TOKEN=hunter2"


def save(name, *records):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text("".join(records))
    return name


def clock(seconds):
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def ctime(moment):
    return time.asctime(time.gmtime(moment))


def pbs_line(kind, job, text, at=T0):
    return f"{time.strftime('%m/%d/%Y %H:%M:%S', time.gmtime(at))};{kind};{job}.head.example.org;{text}\n"


def pbs_attributes(
    start=T0, ran=3600, cpu=3500, peak=GIB, status=0, cpus=1, hosts=1, mem="16gb", limit=36000,
    torque=False, **more
):  # fmt: skip
    """Keys of `more` are spelled with L_ for Resource_List. and U_ for resources_used."""
    names = [f"n{host}" for host in range(1, hosts + 1)]
    fields = {
        "user": "ann",
        "group": "lab",
        "jobname": "fit",
        "queue": "work",
        "ctime": T0 - 60,
        "etime": T0 - 60,
    }
    fields |= {"start": start, "L_nodect": hosts, "L_walltime": clock(limit)}
    if torque:
        fields["exec_host"] = "+".join(f"{name}/0-{cpus - 1}" for name in names)
        fields |= {"owner": "ann@login", "L_nodes": f"{hosts}:ppn={cpus}", "L_mem": mem}
    else:
        fields["exec_host"] = "+".join(f"{name}/0*{cpus}" for name in names)
        fields["exec_vnode"] = "+".join(f"({name}:ncpus={cpus})" for name in names)
        fields |= {"L_select": f"{hosts}:ncpus={cpus}:mem={mem}", "L_ncpus": cpus * hosts}
        fields["L_mem"] = f"{int(mem[:-2]) * hosts}{mem[-2:]}"
    fields |= {"end": start + ran, "Exit_status": status, "U_cput": clock(cpu), "U_mem": f"{peak // KIB}kb"}
    fields |= {"U_walltime": clock(ran), **more}
    spelled = {
        key.replace("L_", "Resource_List.").replace("U_", "resources_used."): value
        for key, value in fields.items()
    }
    return {key: value for key, value in spelled.items() if value is not None}


def pbs(job, kind="E", **facts):
    fields = pbs_attributes(**facts)
    return pbs_line(kind, job, " ".join(f"{key}={value}" for key, value in fields.items()), fields["end"])


def qstat(job, state="F", **facts):
    names = {
        "user": "Job_Owner",
        "jobname": "Job_Name",
        "group": "egroup",
        "start": "stime",
        "end": "obittime",
    }
    lines = [f"Job Id: {job}.head", f"    job_state = {state}", f"    Variable_List = A=1,\n\t{SECRET}"]
    for key, value in pbs_attributes(**facts).items():
        text = ctime(value) if key in ("ctime", "etime", "start", "end") else str(value)
        line = f"    {names.get(key, key)} = {text}"
        lines.append(
            "\n\t".join(line[at : at + 30] for at in range(0, len(line), 30)) if key == "exec_vnode" else line
        )
    return "\n".join(lines) + f"\n    Submit_arguments = -v {SECRET}\n\n"


def lsf(
    job, start=T0, ran=3600, cpu=3500, peak=GIB, status=0, reason=0, slots=1, hosts=1, wants="", task=0,
    name="fit", limit=36000, submit=T0 - 60
):  # fmt: skip
    given = [f'"{slots}*n{host}"' for host in range(1, hosts + 1)] if start else []
    command = f'#!/bin/sh\nexport {SECRET};echo ""done""'
    fields = ['"JOB_FINISH" "10.1"', (start or T0) + ran, job, 1000, 0, slots * hosts, submit, 0, 0, start]
    fields += [
        '"ann" "work"',
        f'"{wants}"',
        '"" "" "login" "/home/ann" "" "" "" "1.1"',
        0,
        len(given),
        *given,
    ]
    fields += [32 if status or not start else 64, 1.0, f'"{name}" "{command}"', cpu - 1, 1, *[-1] * 17]
    fields += [
        '"" "lab"',
        status,
        slots * hosts,
        '"" ""',
        task,
        peak // KIB,
        0,
        '"" "" "" ""',
        0,
        '""',
        reason,
    ]
    fields += ['"" -1 "" "" "" "" -1 "" "" 0 "" 0 "" ""', 0, 0, limit, 0, 0, f'"{wants}"']
    return " ".join(map(str, fields)) + "\n"


def report(
    job,
    start=T0,
    ran=3600,
    peak=1024,
    asked=16384,
    outcome="Successfully completed.",
    hosts=("n1",),
    name="fit",
):
    rule = "-" * 60
    more = "".join(f"{'':28}<{host}>\n" for host in hosts[1:])
    return f"""
{rule}
Sender: LSF System <lsfadmin@n1>
Subject: Job {job}: <{name}> in cluster <alps> Done

Job <{name}> was submitted from host <login> by user <ann> in cluster <alps> at {ctime(T0 - 60)}
Job was executed on host(s) <{hosts[0]}>, in queue <work>, as user <ann> in cluster <alps> at {ctime(start)}
{more}</home/ann> was used as the home directory.
</home/ann/run> was used as the working directory.
Started at {ctime(start)}
Terminated at {ctime(start + ran)}
Results reported at {ctime(start + ran)}

Your job looked like:

{rule}
# LSBATCH: User input
export {SECRET}
Max Memory : 1 MB
{rule}

{outcome}

Resource usage summary:

    CPU time :                                   {ran - 100}.00 sec.
    Max Memory :                                 {peak} MB
    Total Requested Memory :                     {asked}.00 MB
    Max Swap :                                   -
    Run time :                                   {ran} sec.

The output (if any) is above this job summary.

"""


def grid(
    job, start=T0, ran=3600, cpu=3500, rss=GIB, vmem=2 * GIB, failed=0, status=0, slots=1,
    wants="h_rt=36000", task=0, pe_task="NONE", univa=False
):  # fmt: skip
    scale = 1000 if univa else 1
    environment = "smp" if slots > 1 else "NONE"
    fields = ["all.q:n1:lab:ann:fit", job, "sge:0", (T0 - 60) * scale, start * scale, (start + ran) * scale]
    fields += [
        failed,
        status,
        ran,
        0.1,
        0.1,
        f"{rss // KIB}.000000",
        *[0] * 14,
        "NONE:dept",
        environment,
        slots,
        task,
    ]
    fields += [f"{cpu}.000000", "1.0:0.1", f"-l {wants}" + (f" -pe smp {slots}" if slots > 1 else "")]
    fields += ["0.000000", pe_task, f"{vmem}.000000", 0, 0]
    if univa:
        fields += [
            "NONE",
            "NONE" if univa is True else univa,
            rss,
            rss,
            "login:/home/ann",
            f"qsub -v {SECRET} fit",
        ]
    return ":".join(map(str, fields)) + "\n"


def history(make, runs=6, **facts):
    """Of one job that was run again and again."""
    return [make(100 + run, start=T0 + run * 86400, **facts) for run in range(runs)]
