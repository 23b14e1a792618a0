#pragma once

namespace sextant::compat {

/// Stands in for the sacct of Slurm 1.2, which reads the text accounting log. Returns the exit status.
/// Standard output is the original's, byte for byte, except for --help, -v, what docs/moving.md lists, and
/// these:
/// - With a reused id, -j shows the newest job even if that lacks its START. TERMINATED of 1.1 is read.
/// - Terabytes end in T, not P. A lone step on some of a job's nodes gives the job's row the step's node.
/// - An unfinished step is left out of the job's means. A running job's elapsed time runs to its last record,
///   and its steps are listed.
/// - A step whose end is seen first or alone starts at its end less its elapsed time.
/// - A repeated START is reported on standard error. It updates a job that was still waiting, as later
///   releases do.
/// - A step of 35 to 48 fields shows "-" for what is missing, with a message. A blank in a step's name is
///   reported and shifts no field, and a line of over 4,095 bytes is read whole.
/// - A step's gid, long ids and the priority in --dump are as logged. The extern step is J.extern.
/// - -O shows SUSPEND as JOB_SUSPEND, and --dump obeys -s. Suspensions are timed by their events, as the
///   logged intervals are wrong when two jobs are suspended at once.
/// - A maximum that 18.08 or later cut to 32 bits gets a warning. In their logs `cputime` is the most CPU
///   time of a task, which is what they logged.
/// - Running jobs have the logged starts, counts and units, which sacct 14.11 and 20.02 get wrong.
/// - A step that ends after a cancellation does not hide who cancelled.
/// - Control characters are printed as escapes. Time is linear in the jobs, not quadratic.
int sacct_main(int argc, char** argv);

}  // namespace sextant::compat
