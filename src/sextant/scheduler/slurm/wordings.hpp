#pragma once

#include <array>
#include <string_view>

#include "sextant/model/scheduler.hpp"

// The sentences of reports that name Slurm's options and commands. The key leads to where each is used.
namespace sextant::slurm {

inline constexpr std::string_view sender_remedy =
    "Find out what sent it: scancel, --signal, or the script itself.";

inline constexpr auto wordings = std::to_array<accounting::Wording>({
    {"queue", "partition"},
    {"step_launcher", "srun"},
    {"memory_lead", "--mem="},
    {"if_shared", "Without --exclusive"},
    {"keep_ranks", "If the script starts ranks with mpirun, keep its --ntasks."},
    {"missed_deadline", "Give a later --deadline, or a shorter --time, which is easier to fit in."},
    {"node_failure", "This is rarely the job's fault. Submit it again; --requeue lets Slurm do so."},
    {"requeued", "Write checkpoints so that a new run can resume, or use --no-requeue."},
    {"missing_data",
     "What rests on the profile lacks that part. Slurm writes one only when a step ends cleanly."},
    {"divided_memory", "Lower --mem-per-cpu, or each srun's --mem, towards what the largest step held."},
    {"unasked_cpus", "Put them to use, or run on shared nodes, without --exclusive."},
    {"serial_program", "Ask for one CPU, or tell the program to use more (threads, or ranks through srun)."},
    {"idle_node", "Start the program with srun so that it uses every node, or ask for fewer."},
    {"step_memory",
     "The step had less memory than the job. Raise the --mem or --mem-per-cpu "
     "that srun gives it."},
    {"kills_by_sum", " (OverMemoryKill)"},
    {"or_profile", " or #SBATCH --profile=all"},
    {"or_profile_if_any", ", or #SBATCH --profile=all if the site has that"},
    {"no_memory_on_record", "The record has no steps, which hold the memory use. Run sacct without -X."},
    {"sample_more_often", " For a short job or step, use --acctg-freq=task=1."},
    {"no_task_samples",
     "The profile has no task samples. Use --profile=all, and for a short job --acctg-freq=task=1."},
    {"only_daemons",
     "Slurm sees mpirun's daemons and not its ranks. Start them with srun for findings by rank."},
    {"no_use_so_far", "sstat gave no use so far. It answers only the job's owner, once a step is sampled."},
    {"SIGILL", "Build it for these nodes, or choose newer ones with --constraint."},
    {"SIGHUP", "Submit long work with sbatch."},
    {"SIGXCPU", "Check \"ulimit -t\", which Slurm copies from your shell."},
    {"SIGXFSZ", "Check \"ulimit -f\", which Slurm copies from your shell."},
    {"SIGINT", sender_remedy},
    {"SIGUSR1", sender_remedy},
    {"SIGUSR2", sender_remedy},
    {"SIGTERM", sender_remedy},
    {"steps_have_own_limits",
     "its steps run side by side with limits of their own, which --mem does not set"},
    {"pinning", "Check the pinning: --cpu-bind, mpirun's --bind-to, OMP_PROC_BIND or taskset."},
    {"rerun_tasks", "sbatch --array="},
    {"pasting",
     "Take out any --mem-per-cpu, --mem-per-gpu or --cpus-per-gpu\n# that would stand beside it, or let "
     "\"sextant advise --script\" edit the script."},
    // Remedies, by the name of their cause.
    {"matlab_pool_size", "Size parpool from SLURM_CPUS_PER_TASK."},
    {"gpu_not_requested", "Ask for one, as with --gres=gpu:1."},
    {"wrong_gpu_number",
     "Start one rank for each GPU, and choose by the local rank. With --gpus-per-task, each rank "
     "sees only GPU 0: use --gpus-per-node."},
    {"ranks_never_met",
     "Check that every node starts its ranks, as under srun, and that all have the same "
     "MASTER_ADDR, port and world size."},
    {"too_few_slots", "Ask for one task for each rank, with --ntasks and not --cpus-per-task, or lower -np."},
    {"locked_memory",
     "Put \"ulimit -l unlimited\" before the program. Slurm copies that limit from your shell, "
     "unless you submit with --propagate=NONE. The job's memory is not the cause."},
    {"licences_taken",
     "Run fewer such jobs at once, as with --array=1-100%5, or ask for one with --licenses if the "
     "site counts them."},
    {"illegal_instruction",
     "Build it for these nodes, without -march=native, or choose newer ones with --constraint."},
});

}  // namespace sextant::slurm
