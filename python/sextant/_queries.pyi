# Made by `make python-types` from the commands' flags.

import builtins
from datetime import tzinfo
from typing import Literal, TypedDict, overload

from typing_extensions import Unpack

from ._options import Input, Moment, Path, Value, Values
from ._results import Report, Table

class _JobOptions(TypedDict, total=False):
    html: Path | None
    svg: Path | None
    config: Path | None
    cluster: Values | None
    columns: Values | None
    delimiter: Values | None
    log_version: Value | None
    benchmark_path: Values | None
    rank: int | None
    phase: Value | None
    from_: Values | None
    to: Values | None
    log: Path | None
    no_log: bool
    tz: str | tzinfo | None
    threads: int | None

@overload
def job(
    *inputs: Input,
    table: Literal[
        "job",
        "steps",
        "nodes",
        "tasks",
        "phases",
        "findings",
        "advice",
        "places",
        "functions",
        "commands",
        "processes",
        "ranks",
        "waits",
        "files",
    ],
    **options: Unpack[_JobOptions],
) -> Table:
    """Explain a job or array: why it waits, failed, hung or was slow."""

@overload
def job(*inputs: Input, show_config: Literal[True], **options: Unpack[_JobOptions]) -> str:
    """Explain a job or array: why it waits, failed, hung or was slow."""

@overload
def job(*inputs: Input, **options: Unpack[_JobOptions]) -> Report:
    """Explain a job or array: why it waits, failed, hung or was slow."""

class _TopOptions(TypedDict, total=False):
    once: bool
    by: Values | None
    idle: Value | None
    top: int | None
    user: Values | None
    all_users: bool
    account: Values | None
    partition: Values | None
    config: Path | None
    tz: str | tzinfo | None
    threads: int | None

def top(*inputs: Input, **options: Unpack[_TopOptions]) -> Table:
    """List running jobs, the most wasteful first."""

class _StacksOptions(TypedDict, total=False):
    format: Literal["folded", "pprof", "text"] | None
    output: Path | None
    rank: int | None
    phase: Value | None
    from_: Values | None
    to: Values | None
    last: bool
    config: Path | None
    cluster: Values | None
    tz: str | tzinfo | None
    threads: int | None

def stacks(*inputs: Input, **options: Unpack[_StacksOptions]) -> str | None:
    """Print a recording's call stacks, for flame graphs and pprof."""

class _PruneOptions(TypedDict, total=False):
    older_than: Value | None
    max_size: Value | None
    export: Values | None
    remove_user: Values | None
    yes: bool
    tz: str | tzinfo | None
    threads: int | None

def prune(*inputs: Input, **options: Unpack[_PruneOptions]) -> Table:
    """Delete old recordings, your own or the site's."""

class _CompareOptions(TypedDict, total=False):
    html: Path | None
    svg: Path | None
    config: Path | None
    cluster: Values | None
    columns: Values | None
    delimiter: Values | None
    log_version: Value | None
    benchmark_path: Values | None
    table: Literal["figures", "runs", "functions"] | None
    tz: str | tzinfo | None
    threads: int | None

def compare(*inputs: Input, **options: Unpack[_CompareOptions]) -> Report:
    """Compare two jobs, or find the best number of CPUs from three or more."""

class _ExtractOptions(TypedDict, total=False):
    series: Value | None
    level: Literal["samples", "totals"] | None
    item: Value | None
    step: Values | None
    node: Values | None
    rank: Values | None
    tz: str | tzinfo | None
    threads: int | None

def extract(*inputs: Input, **options: Unpack[_ExtractOptions]) -> Table:
    """Print the samples or totals of a profile or recording as a table."""

class _ListOptions(TypedDict, total=False):
    tz: str | tzinfo | None
    threads: int | None

def list(*inputs: Input, **options: Unpack[_ListOptions]) -> Table:
    """List the steps, nodes, series and fields in a profile or recording."""

class _MergeOptions(TypedDict, total=False):
    profile_dir: Path | None
    user: Value | None
    output: Path | None
    remove: bool
    compress: bool
    tz: str | tzinfo | None
    threads: int | None

def merge(*inputs: Input, **options: Unpack[_MergeOptions]) -> None:
    """Merge Slurm's profile files of a job into one HDF5 file."""

class _JobsOptions(TypedDict, total=False):
    records_only: bool
    job: Values | None
    user: Values | None
    all_users: bool
    group: Values | None
    account: Values | None
    cluster: Values | None
    partition: Values | None
    state: Values | None
    name: Values | None
    node: Values | None
    since: Moment | None
    until: Moment | None
    columns: Values | None
    delimiter: Values | None
    log_version: Value | None
    benchmark_path: Values | None
    steps: bool
    runs: bool
    tasks: bool
    fold: bool
    fields: Values | None
    sort: Values | None
    tz: str | tzinfo | None
    threads: int | None

def jobs(*inputs: Input, **options: Unpack[_JobsOptions]) -> Table:
    """List jobs with their CPU, memory, time and GPU efficiency."""

class _UsageOptions(TypedDict, total=False):
    records_only: bool
    job: Values | None
    user: Values | None
    all_users: bool
    group: Values | None
    account: Values | None
    cluster: Values | None
    partition: Values | None
    state: Values | None
    name: Values | None
    node: Values | None
    since: Moment | None
    until: Moment | None
    columns: Values | None
    delimiter: Values | None
    log_version: Value | None
    benchmark_path: Values | None
    month: Value | None
    by: Values | None
    sort: Values | None
    top: int | None
    rate: Values | None
    capacity: Values | None
    html: Path | None
    reports: Path | None
    config: Path | None
    tz: str | tzinfo | None
    threads: int | None

def usage(*inputs: Input, **options: Unpack[_UsageOptions]) -> Table:
    """Report who used and wasted what."""

class _AdviseOptions(TypedDict, total=False):
    records_only: bool
    job: Values | None
    user: Values | None
    all_users: bool
    group: Values | None
    account: Values | None
    cluster: Values | None
    partition: Values | None
    state: Values | None
    name: Values | None
    node: Values | None
    since: Moment | None
    until: Moment | None
    columns: Values | None
    delimiter: Values | None
    log_version: Value | None
    benchmark_path: Values | None
    group_by: Values | None
    min_runs: int | None
    replay: bool
    runs: bool
    without: Values | None
    diff: bool
    config: Path | None
    tz: str | tzinfo | None
    threads: int | None

@overload
def advise(*inputs: Input, script: Path, **options: Unpack[_AdviseOptions]) -> str:
    """Say how much time, memory and CPU a recurring job should request."""

@overload
def advise(
    *inputs: Input,
    emit: Literal["directives", "sbatch", "snakemake", "nextflow"],
    **options: Unpack[_AdviseOptions],
) -> str:
    """Say how much time, memory and CPU a recurring job should request."""

@overload
def advise(*inputs: Input, **options: Unpack[_AdviseOptions]) -> Table:
    """Say how much time, memory and CPU a recurring job should request."""

class _ExportOptions(TypedDict, total=False):
    output: Value | None
    format: Literal["parquet", "sqlite"] | None
    shard: Value | None
    submit_lines: bool
    config: Path | None
    cluster: Values | None
    columns: Values | None
    delimiter: Values | None
    log_version: Value | None
    benchmark_path: Values | None
    tz: str | tzinfo | None
    threads: int | None

def export(*inputs: Input, **options: Unpack[_ExportOptions]) -> None:
    """Write jobs, runs, steps, samples and findings for SQL, pandas or Spark."""

class _StatOptions(TypedDict, total=False):
    event_id: Value | None
    trust_keys: bool
    partition: int | None
    top: int | None
    html: Path | None
    tz: str | tzinfo | None
    threads: int | None

@overload
def stat(*inputs: Input, tree: Literal[True], **options: Unpack[_StatOptions]) -> Table:
    """Show what is in an HDF5 file, and check its event keys."""

@overload
def stat(*inputs: Input, depth: int, **options: Unpack[_StatOptions]) -> Table:
    """Show what is in an HDF5 file, and check its event keys."""

@overload
def stat(*inputs: Input, datasets: Literal[True], **options: Unpack[_StatOptions]) -> Table:
    """Show what is in an HDF5 file, and check its event keys."""

@overload
def stat(*inputs: Input, events: Literal[True], **options: Unpack[_StatOptions]) -> Table:
    """Show what is in an HDF5 file, and check its event keys."""

@overload
def stat(*inputs: Input, graphs: Literal[True], **options: Unpack[_StatOptions]) -> Table:
    """Show what is in an HDF5 file, and check its event keys."""

@overload
def stat(file: Path | int, /, **options: Unpack[_StatOptions]) -> Report:
    """Show what is in an HDF5 file, and check its event keys."""

@overload
def stat(*inputs: Input, **options: Unpack[_StatOptions]) -> builtins.list[Report] | Report:
    """Show what is in an HDF5 file, and check its event keys."""
