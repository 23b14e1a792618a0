"""Capacity from the cluster's own sinfo: four nodes of 8 CPUs and 16,000 MB."""

import json

import pytest

from cluster_support import shell

DUMP = "JobID|User|Cluster|Partition|State|Start|End|AllocTRES|NodeList\\n"
DUMP += "1|alice|alpine|batch|COMPLETED|2026-03-01T00:00:00|2026-03-01T01:00:00|cpu=4,mem=8000M|node02\\n"


@pytest.mark.parametrize(
    ("flags", "nodes"), [("", 4), ("--by partition", 4), ("--by node", 1), ("-M alpine", 4)]
)
def test_capacity_is_asked_of_sinfo(flags, nodes):
    command = f"printf '{DUMP}' | SINFO_PARTITION=none sextant usage - --capacity sinfo --format json {flags}"
    result = shell(command)
    (row,) = json.loads(result.stdout)
    assert "4 nodes, 32 CPUs and 0 GPUs\n" in result.stderr  # With no word of sacctmgr's silence.
    assert (row["capacity_core_hours"], row["capacity_gpu_hours"]) == (8 * nodes, 0)
    assert row["cpu_capacity_utilization"] == row["mem_capacity_utilization"] == 0.5 / nodes
