#include "sextant/analysis/causes/cause.hpp"

// Crashes, and the errors of programs that are common on clusters.
namespace sextant::analysis {
namespace {

constexpr std::string_view crash_clause = "the program crashed";

const std::initializer_list<Cause> programs_rows{
    {.name = "illegal_instruction",
     .patterns = {"Illegal instruction", "illegal instruction", "caught illegal operation",
                  "Please verify that both the operating system and the processor support"},
     .clause = "the program used an instruction that this CPU lacks",
     .remedy = "Build it for these nodes, without -march=native, or choose newer ones."},
    {.name = "wrong_architecture",
     .patterns = {"Exec format error"},
     .clause = "a program is not made for this kind of machine",
     .remedy = "Build it on this kind of node. A script needs a first line such as \"#!/bin/bash\"."},
    {.name = "fortran_stack",
     .patterns = {"forrtl: severe (174)", "Program received signal SIGSEGV"},
     .clause = "a Fortran program crashed at its start",
     .remedy = "Large local arrays overflow the stack: first try \"ulimit -s unlimited\", and with OpenMP a "
               "larger OMP_STACKSIZE. If it still crashes, build it with -fcheck=all or -check bounds.",
     .when = When::at_start},
    {.name = "fortran_bounds",
     .patterns = {"Fortran runtime error: Index '", "forrtl: severe (408)"},
     .clause = "an array's index was out of its bounds",
     .remedy = "Correct the index, or the array's size."},
    {.name = "fortran_input",
     .patterns = {"Fortran runtime error: End of file", "end-of-file during read",
                  "Fortran runtime error: Bad ", "input conversion error", "list-directed I/O syntax error",
                  "Cannot match namelist object name", " in NAMELIST input"},
     .clause = "an input file is not as the program expects",
     .remedy = "Check that file for missing or mistyped values. It may be empty."},
    {.name = "arithmetic_fault",
     .patterns = {"Floating point exception", "Floating-point exception", "floating invalid",
                  "floating divide by zero", "floating overflow"},
     .clause = "it had an arithmetic fault, such as a division by zero",
     .remedy = "Check the values that reach that place. A build with -g names its line."},
    {.name = "bus_error",
     .patterns = {"Bus error", "signal SIGBUS", "caught bus error"},
     .clause = "it had a bus error",
     .remedy = "Look for a mapped file or program that changed as it ran, or a full /dev/shm."},
    {.name = "native_code_crash",
     .patterns = {"*** caught segfault ***", "Fatal Python error: Segmentation fault",
                  "A fatal error has been detected by the Java"},
     .clause = "compiled code crashed under the interpreter",
     .remedy =
         "Check what that call is given, and reinstall its package for this environment and these nodes."},
    {.name = "crash",
     .patterns = {"Segmentation fault", "segmentation fault occurred", "Segmentation Violation",
                  "double free or corruption", "free(): invalid ", "malloc(): {}corrupt",
                  "corrupted size vs. prev_size", "stack smashing detected", "KILLED BY SIGNAL: 11",
                  "(exitcode: -11)", "Signals.SIGSEGV", "signal SIGSEGV", "ERROR: AddressSanitizer"},
     .clause = crash_clause,
     .remedy = "Read what it printed last: bad input or diverging numbers can lead to this. If it crashed at "
               "its start, try \"ulimit -s unlimited\". Otherwise build it with -g and checks of bounds.",
     .may_follow_from_above = true},
    {.name = "unstable_simulation",
     .patterns = {"Out of range atoms", "Lost atoms: original", "Bond atoms {}missing on proc",
                  "Too many LINCS warnings", "Particle coordinate is NaN", "Particle coordinate is nan",
                  "Atoms moving too fast", "one or more water molecules can not be settled"},
     .clause = "the simulation became unstable",
     .remedy =
         "Check the starting structure and the force field. Minimise first, or take shorter time steps."},
    {.name = "diverged_model",
     .bearing = Bearing::lasting,
     .patterns = {"points exceeded cfl=", " points exceeded v_cfl"},
     .clause = "the model became numerically unstable",
     .remedy = "Take shorter time steps.",
     .when = When::job_failed},
    {.name = "lammps_lacks_style",
     .patterns = {"ERROR: Unrecognized {} style '"},
     .clause = "this LAMMPS lacks a style that the input uses",
     .remedy =
         "Check its spelling, and that the job runs the build that has its package. \"lmp -h\" lists them."},
    {.name = "workflow_locked",
     .patterns = {"Directory cannot be locked", "Unable to acquire lock on session"},
     .clause = "another run of the workflow holds its folder, or was killed there",
     .remedy = "Check that none is running. For Snakemake, then run it once with --unlock."},
    {.name = "workflow_incomplete",
     .patterns = {"IncompleteFilesException"},
     .clause = "an earlier run left unfinished files",
     .remedy = "Run Snakemake with --rerun-incomplete."},
    {.name = "workflow_missing_output",
     .patterns = {"MissingOutputException", "Missing output file(s) "},
     .clause = "a task ended without its output file",
     .remedy = "Check that it writes the name that the workflow expects. If the file does appear, a shared "
               "file system was slow: raise Snakemake's --latency-wait."},
    {.name = "workflow_missing_input",
     .patterns = {"MissingInputException"},
     .clause = "the workflow lacks an input file, and has no rule that makes it",
     .remedy = "Check the paths that it lists, and the names of the samples."},
    {.name = "workflow_too_large",
     .patterns = {"Process requirement exceed"},
     .clause = "a task asks for more than this job has",
     .remedy = "Have Nextflow submit its tasks (process.executor), or cap them with resourceLimits."},
    {.name = "submission_refused",
     .patterns = {"Batch job submission failed", "Failed to submit process to grid scheduler"},
     .clause = "Slurm refused a job that this one submitted",
     .remedy = "Correct that job's partition, account or amounts; sbatch's message says which."},
};

}  // namespace

std::span<const Cause> program_causes() {
    return programs_rows;
}

}  // namespace sextant::analysis
