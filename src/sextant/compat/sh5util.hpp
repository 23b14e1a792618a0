#pragma once

namespace sextant::compat {

/// Stands in for Slurm's sh5util. docs/moving.md has the differences that scripts are likely to meet; these
/// are the rest. Help and version texts are our own, and an error may have a second line with its cause.
///
/// From sh5util 22.05.8 and 26.05.3, on files of Slurm 15.08 and later:
/// - -I works on several tables, and gives a real item's value, time and node, not its raw bits. 26.05.3 has
///   fixed these two, the misread ids, and the status of -h.
/// - -I on steps of different widths adds columns, and leaves a cell empty where its step has no such table.
///   MaxNode is not stale once a table has ended. Its headings still have no rank.
/// - `-s Task`, `Task_0` and `Tasks/0`, and the items CPU_Utilization and VM_Size, are all found.
/// - "Number of Nodes" counts the nodes present.
/// - Only the final .h5 of a name counts, so no node is dropped and no backup deleted.
/// - An unknown level is refused. A node-step file is taken as -i. -h, --usage and -V exit with 0.
/// - An output that cannot be written is an error and leaves no file. CSV may go to a device, but never over
///   a data file. A merge refuses an output that is no job file, or another job's.
/// - As in the original, CSV is unquoted, the extern and interactive steps are -4 and -6, and 10 sorts before
///   2.
///
/// From sh5util 14.11.11, on files of Slurm 2.6 to 14.11:
/// - Totals are worked out from the samples, so they are right for job files that Slurm merged too. Lustre's
///   are the minimum, mean and maximum of the intervals, with the last row as total. A task's leave out the
///   artificial first row, and take Pages from the last. Means that are not whole have three decimals in CSV,
///   and are rounded down in the job file's integer members.
/// - Two samples in one second give an empty cell that totals leave out (0 in the job file), not inf. A
///   counter that falls is a reset, with a warning. Files of 2.6.0 to 2.6.2 give their values, not zeros.
/// - -E without -s obeys -l and -N for tasks too. No row or header is lost if the first node or step lacks a
///   series, a step number is missing, or tasks are not indexed or not on the first node.
/// - -I gets the minimum right for a value of 0, adds columns for steps that differ, and takes Task_1 as one
///   task.
/// - -S is a plain flag. A merge takes only the step asked for and no .bak file, and deletes nothing if a
///   source is corrupt. Each series' table gets a "Start Epoch" attribute, so that the Unix time is kept.
/// - An unknown level, step, node or series is an error, and so is -o in a missing folder.
/// - As in the original, the maximum is headed "Ave CPU Frequency", and -I shows 0.0 for a missing sample.
int sh5util_main(int argc, char** argv);

}  // namespace sextant::compat
