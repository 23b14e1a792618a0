"""Advice in the dialects of PBS, LSF and Grid Engine."""

import re

import pytest

from harness import sextant, sextant_json
from made_schedulers import GIB, MIB, grid, history, lsf, pbs, report, save

ONE_HOST = "gridengine.one_host = smp\n"
UNITS = {"m": MIB, "g": GIB}


def advice(record, config=""):
    found = sextant_json("job", save("log", record), "--config", save("site.conf", config))["advice"]
    return [request["line"] for request in found["requests"]], " ".join(found["notes"])


def corrected(records, *directives, body="./fit\n", config=""):
    script = "#!/bin/bash\n" + "".join(line + "\n" for line in directives) + body
    result = sextant(
        "advise",
        save("log", *records),
        "--script",
        save("fit.sh", script),
        "--config",
        save("site.conf", config),
    )
    assert result.stdout.endswith(body)
    return result.stdout.splitlines()[1 : -body.count("\n")], result.stderr


def size_in(text, name):
    number, unit = re.search(rf"\b{name}[= ](\d+)([mg])", text, re.IGNORECASE).groups()
    return int(number) * UNITS[unit.lower()]


@pytest.mark.parametrize(
    ("record", "lines"),
    [
        (pbs(7, status=-29, ran=36000), ["#PBS -l walltime=20:00:00"]),
        (pbs(7, status=-29, ran=172800, limit=172800), ["#PBS -l walltime=96:00:00"]),
        (
            pbs(7, status=-27, L_select="1:ncpus=1:mem=16gb:arch=rome"),
            ["#PBS -l select=1:ncpus=1:mem=32gb:arch=rome"],
        ),
        (pbs(7, status=-27, hosts=2), ["#PBS -l select=2:ncpus=1:mem=32gb"]),
        (pbs(7, status=-27, cpus=4, L_select="4:ncpus=1:mem=4gb"), ["#PBS -l select=4:ncpus=1:mem=8gb"]),
        (pbs(7, status=-10, torque=True, hosts=2), ["#PBS -l mem=32gb"]),
        (pbs(7, status=-10, torque=True, cpus=4, mem=None, L_pmem="2gb"), ["#PBS -l pmem=4gb"]),
        (pbs(7, status=-10, torque=True, mem=None, L_vmem="8gb", U_vmem="8gb"), ["#PBS -l vmem=16gb"]),
        (lsf(7, status=256, reason=5, ran=5400, limit=5400), ["#BSUB -W 3:00"]),
        (report(7, outcome="TERM_MEMLIMIT: killed.\nExited."), ['#BSUB -R "rusage[mem=32GB]" -M 32GB']),
        (grid(7, failed=37, status=137, ran=36000), ["#$ -l h_rt=20:00:00"]),
        (grid(7, failed=100, status=138, wants="h_rt=3900,s_rt=3600"), ["#$ -l s_rt=02:00:00,h_rt=02:05:00"]),
        (grid(7, failed=37, status=137, slots=4, vmem=8 * GIB, wants="h_vmem=2G"), ["#$ -l h_vmem=4G"]),
    ],
    ids=range(13),
)
def test_what_ran_out_is_doubled_in_the_jobs_own_dialect_and_unit(record, lines):
    assert advice(record, ONE_HOST)[0] == lines


@pytest.mark.parametrize(
    "record",
    [pbs(7, status=-29, ran=36000), lsf(7, status=140 << 8, reason=5), grid(7, failed=44, univa=True)],
    ids=range(3),
)
def test_a_line_to_paste_ends_in_no_comment(record):
    """To OpenPBS's qsub, a word that is left after the options is a "directive error"."""
    lines = re.findall(r"(?m)^#(?:PBS|BSUB|\$) (.*)", sextant("job", save("log", record)).stdout)
    assert lines and "#" not in "".join(lines)


def test_memory_whose_unit_depends_on_the_site_is_given_in_words_until_that_is_set():
    record = report(7, hosts=("4*n1",), outcome="TERM_MEMLIMIT: killed.\nExited.")
    lines, notes = advice(record)
    assert lines == [] and "Ask for 32G of memory" in notes and "lsf.memory_per" in notes
    assert advice(record, "lsf.memory_per = slot")[0] == ['#BSUB -R "rusage[mem=8GB]" -M 8GB']


def test_cpus_and_memory_share_one_select():
    text = sextant("job", save("log", pbs(7, cpus=8))).stdout
    (line,) = re.findall(r"^#PBS -l select=\S+", text, re.MULTILINE)
    assert line.startswith("#PBS -l select=1:ncpus=1:mem=") and GIB < size_in(line, "mem") < 16 * GIB


def test_no_report_of_another_scheduler_has_a_word_of_slurms():
    records = [
        pbs(7, cpus=8),
        pbs(7, status=-20),
        pbs(7, status=143),
        pbs(7, "R") + pbs(7, start=1_780_009_000),
    ]
    records += [
        lsf(7, slots=8, hosts=2),
        lsf(7, status=4),
        grid(7, slots=8),
        grid(7, task=1, status=1) + grid(7, task=2),
    ]
    for record in records:
        text = (
            sextant("job", 7, save("log", record)).stdout
            + sextant("advise", "log", "--min-runs", 1, "--emit", "directives").stdout
        )
        assert not re.search(
            r"slurm|sbatch|srun|sacct|scancel|--(mem|time|cpus|ntasks|constraint|requeue)",
            text,
            re.IGNORECASE,
        ), text


def test_text_from_a_record_does_not_reach_a_script():
    lines, notes = advice(pbs(7, status=-27, L_select="1:mem=16gb:x=$(reboot)"))
    assert lines == [] and "Ask for 32G of memory" in notes


def test_fewer_slots_keep_as_much_memory_in_all():
    lines, _ = advice(grid(7, slots=8, wants="h_rt=36000,h_vmem=2G"), ONE_HOST)
    assert lines[:2] == ["#$ -pe smp 1", "#$ -l h_vmem=16G"]
    lines, notes = advice(grid(7, slots=8, wants="h_rt=36000,h_vmem=2G,scratch=9G"), ONE_HOST)
    assert not any("-pe" in line for line in lines) and "Ask for 1 CPU" in notes


@pytest.mark.parametrize(
    ("records", "config", "is_cut"),
    [
        (history(grid, wants="h_vmem=16G", vmem=6 * GIB, univa=True), "", True),
        (history(grid, wants="h_vmem=16G", vmem=6 * GIB), "gridengine.maxvmem = virtual", True),
        (history(grid, wants="h_vmem=16G", vmem=6 * GIB), "", False),
        (history(grid, wants="h_vmem=16G", vmem=6 * GIB, ran=200, cpu=190), "", False),
        (history(grid, wants="h_vmem=16G", vmem=0, univa=True), "", False),
        (history(grid, wants="mem_free=16G", univa=True), "", False),
    ],
    ids=range(6),
)
def test_a_limit_on_address_space_is_sized_only_from_address_space(records, config, is_cut):
    lines, _ = corrected(records, "#$ -N fit", "#$ -l h_vmem=16G", config=config)
    assert 6 * GIB < size_in(lines[1], "h_vmem") <= 16 * GIB
    assert (size_in(lines[1], "h_vmem") < 16 * GIB) == is_cut


def test_torques_vmem_is_not_sized_from_resident_memory_either():
    records = history(pbs, torque=True, mem=None, L_vmem="16gb", U_vmem="6gb")
    lines, _ = corrected(records, "#PBS -N fit", "#PBS -l vmem=16gb")
    assert 6 * GIB < size_in(lines[1], "vmem") < 16 * GIB


def test_a_script_of_pbs_is_corrected_in_place():
    lines, _ = corrected(
        history(pbs, cpus=8),
        "#PBS -N fit -j oe",
        "#PBS -l select=1:ncpus=8:mem=16gb:arch=rome,walltime=10:00:00",
        body="./fit -t $NCPUS\n",
    )
    size, hours = re.fullmatch(
        r"#PBS -l select=1:ncpus=1:mem=(\d+[mg])b:arch=rome,walltime=(\d\d):\d\d:00", lines[1]
    ).groups()
    assert GIB < size_in("mem=" + size, "mem") < 8 * GIB and 1 <= int(hours) < 4 and len(lines) == 2


@pytest.mark.parametrize(
    ("records", "directives", "body", "kept"),
    [
        (history(pbs, cpus=8), ["#PBS -l select=1:ncpus=8:mem=16gb"], "./fit --threads 8\n", "ncpus=8"),
        (history(pbs, cpus=8), ["#PBS -l select=1:ncpus=8:mpiprocs=8:mem=16gb"], "./fit\n", "ncpus=8"),
        (history(pbs, cpus=8), ["#PBS -l select=1:ncpus=8:ompthreads=8:mem=16gb"], "./fit\n", "ncpus=8"),
        (history(pbs), ["#PBS -l select=1:ncpus=1:mem=16gb"], "java -Xmx14g -jar fit.jar\n", "mem=16gb"),
        (history(pbs, cpus=4), ["#PBS -l select=4:ncpus=1:mem=4gb"], "./fit\n", "mem=4gb"),
        (history(pbs), ["#PBS -l mem=16gb", "#PBS -l mem=20gb"], "./fit\n", "mem=20gb"),
        (
            history(lsf, slots=4),
            ["#BSUB -n 4 -R span[hosts=1] -M 4GB"],
            "./fit\n",
            "-n 4 -R span[hosts=1] -M 4GB",
        ),
        (history(lsf), ["#BSUB -M 16000"], "./fit\n", "-M 16000"),
        (history(lsf), ["#BSUB -M 20GB -R rusage[mem=16GB]"], "./fit\n", "-M 20GB -R rusage[mem=16GB]"),
        (
            history(grid, slots=4, univa=True, wants="h_vmem=4G"),
            ["#$ -pe smp 4 -l h_vmem=4G"],
            "./fit\n",
            "smp 4 -l h_vmem=4G",
        ),
    ],
    ids=range(10),
)
def test_what_a_cut_could_break_is_left_while_time_is_still_cut(records, directives, body, kept):
    prefix = directives[0].split()[0]
    name, limit = {
        "#PBS": ("-N", "-l walltime=10:00:00"),
        "#BSUB": ("-J", "-W 10:00"),
        "#$": ("-N", "-l h_rt=10:00:00"),
    }[prefix]
    lines, _ = corrected(records, *directives, f"{prefix} {name} fit", f"{prefix} {limit}", body=body)
    assert kept in " ".join(lines)
    assert ("10:00" in lines[-1]) == (prefix == "#$")  # There, part of the work may be on other hosts.


def test_a_script_of_lsf_has_hours_and_minutes_and_keeps_its_bare_numbers():
    directives = [
        '#BSUB -J "fit[1-9]"',
        "#BSUB -We 5 -W 600",
        "#BSUB -n 4",
        '#BSUB -R "span[hosts=1] rusage[mem=4000]"',
        "#BSUB -M 4000",
    ]
    config = "lsf.memory_unit = MB\nlsf.memory_per = slot\n"
    lines, _ = corrected(
        history(lsf, slots=4, cpu=14000, wants="rusage[mem=4000]"), *directives, config=config
    )
    assert re.fullmatch(r"#BSUB -We 5 -W [1-3]:\d\d", lines[1]) and lines[2] == "#BSUB -n 4"
    each = int(lines[4].removeprefix("#BSUB -M "))
    assert 1024 < 4 * each < 8000 and lines[3] == f'#BSUB -R "span[hosts=1] rusage[mem={each}]"'


def test_a_missing_limit_is_added_before_the_commands():
    lines, _ = corrected(history(grid), "#$ -N fit", body="cat <<END\n#$ -cwd\nEND\n")
    assert re.fullmatch(r"#\$ -l h_rt=0[1-3]:\d\d:00", lines[1])


def test_settings_to_paste_are_in_the_jobs_dialect_unless_sbatch_is_asked_for():
    log = save("log", *history(pbs))
    assert "\n#PBS -l walltime=" in sextant("advise", log, "--emit", "directives").stdout
    assert "\n#SBATCH --time=" in sextant("advise", log, "--emit", "sbatch").stdout
