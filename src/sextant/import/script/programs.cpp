#include "sextant/import/script/programs.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <string>

#include "sextant/base/text/units.hpp"

namespace sextant::batch {
namespace {

struct ProgramRow {
    Role role;
    std::string_view programs;
};

constexpr std::array program_rows = std::to_array<ProgramRow>({
    {Role::inert,
     ": . source [ [[ test true false exit return for select case function read set unset export declare "
     "typeset "
     "local "
     "readonly setenv alias trap ulimit umask kill wait sleep cd pushd which type whereis hash module ml "
     "spack "
     "mkdir rmdir ls cp mv rm ln touch chmod stat du df ps top free date head tail cut tr wc grep egrep sed "
     "*awk seq expr bc mktemp basename dirname ssh scp rsync curl wget ping nc git mail logger nvidia-smi "
     "sbatch scontrol squeue scancel sacct sstat"},
    {Role::printer, "echo printf cat tee"},
    {Role::wrapper,
     "time env exec eval command nice ionice nohup stdbuf numactl taskset strace perf sextant singularity "
     "apptainer shifter docker podman conda mamba micromamba pixi uv"},
    {Role::launcher, "srun mpirun mpiexec* orterun parallel xargs timeout"},
    {Role::jvm,
     "java gatk gatk3 gatk4 picard trimmomatic snpEff SnpSift beast beagle pilon nextflow cromwell qualimap "
     "scala groovy spark-submit"},
    {Role::sized_by_input, "g03 g09 g16 orca"},
});

constexpr std::string_view launcher_toggles =
    "-l -u -v -vv -K -O -Q -X -Z -0 --label --unbuffered --verbose --quiet --exclusive --exact --overlap "
    "--overcommit --oversubscribe --pty --multi-prog --kill-on-bad-exit --preserve-env --report-bindings "
    "--use-hwthread-cpus --allow-run-as-root --foreground --preserve-status --bar --eta --progress "
    "--keep-order --will-cite --pipe --null";

struct OptionRow {
    std::string_view programs;
    std::string_view options;
    OptionSense sense;
};

constexpr OptionSense thread_count{Meaning::threads, 1};
constexpr OptionSense copy_count{Meaning::copies, 1};

/// Options whose names do not tell what they are. The first row that fits counts.
constexpr std::array option_rows = std::to_array<OptionRow>({
    {"srun", "-c", thread_count},
    {"srun", "-n --ntasks --ntasks-per-node", copy_count},
    {"srun", "--mem", {Meaning::step_memory, mib}},
    {"srun", "--mem-per-cpu", {Meaning::step_memory_per_cpu, mib}},
    {"srun", "--mem-per-gpu", {Meaning::step_memory_per_gpu, mib}},
    {"srun", "-t --time", {Meaning::deadline, 60}},
    {"mpirun mpiexec* orterun", "-n -np --n --np -c -N -ppn -npernode --npernode", copy_count},
    {"parallel", "-j -P --jobs --max-procs", copy_count},
    {"xargs", "-P --max-procs", copy_count},
    {"gmx* mdrun*", "-ntmpi", copy_count},
    {"bwa* minimap2 fastqc sambamba kallisto spades* metaspades* megahit flye freebayes* jellyfish", "-t",
     thread_count},
    {"bowtie* hisat2* salmon stringtie pigz diamond cufflinks", "-p", thread_count},
    {"julia", "-t -p", thread_count},
    {"samtools bgzip", "-@", thread_count},
    {"make ninja cmake cutadapt seqkit", "-j", thread_count},
    {"snakemake", "-c -j", thread_count},
    {"xz zstd featureCounts raxml* iqtree* cd-hit*", "-T", thread_count},
    {"pytest lbzip2", "-n", thread_count},
    {"fastp", "-w", thread_count},
    {"sort", "--parallel", thread_count},
    {"samtools", "-m", {Meaning::memory_per_thread, 1}},
    {"sort", "-S --buffer-size", {Meaning::memory, kib}},
    {"spades* metaspades*", "-m --memory", {Meaning::memory, gib}},
    {"plink*", "--memory", {Meaning::memory, mib}},
    {"cd-hit*", "-M", {Meaning::memory, mib}},
    {"g09 g16", "-m", {Meaning::memory}},
    {"g09 g16", "-p -c", thread_count},
    {"*", "-Xmx -XX:MaxHeapSize", {Meaning::heap, 1}},
    {"*", "-XX:MaxRAMPercentage", {Meaning::heap_percent, 1}},
    {"*", "-Xms -XX:MaxDirectMemorySize", {Meaning::memory, 1}},
    {"*", "-@ +p +ppn", thread_count},
    {"*", "-t -j -p -T -P", {Meaning::threads, 1, Doubt::some}},
    {"*", "-n -c -w -a -J -N -C", {Meaning::threads, 1, Doubt::much}},
    {"*", "-m -M -S", {Meaning::memory, 0, Doubt::some}},
});

struct NameRow {
    std::string_view names;
    OptionSense sense;
};

/// Names in lower case, with only their letters and digits.
constexpr std::array name_rows = std::to_array<NameRow>({
    {"maxcore", {Meaning::memory_per_thread, mib}},
    {"*threads *thread *threadn *threadcount *threadlimit threadnum *cores ncore *cpus *cpu *cpucount "
     "*cpuspertask *workers *procs *proc *procshared *procpernode *processes *processors ntomp ntmax "
     "gausspdef "
     "pool parpool makecluster registerdoparallel",
     thread_count},
    {"*jobs *parallel *parallelism *concurrency nt nct np", {Meaning::threads, 1, Doubt::some}},
    {"*memmb *memorymb maxoldspacesize", {Meaning::memory, mib}},
    {"*memgb *memorygb *ramgb localmem", {Meaning::memory, gib}},
    {"*mem *memory *memlimit *memorylimit *memsize ram maxram *sortram *generateram *heap *heapsize "
     "heapsizehint rmaxvsize gaussmdef",
     {Meaning::memory}},
    {"*buffersize *cachesize", {Meaning::memory, 0, Doubt::some}},
    {"*memperthread *memoryperthread *mempercore", {Meaning::memory_per_thread}},
    {"maxh hours *maxhours *timehours *limithours *wallhours", {Meaning::deadline, 3600}},
    {"*maxminutes *timeminutes *limitminutes", {Meaning::deadline, 60}},
    {"*timeout *maxseconds *timeseconds *limitseconds *timesecs", {Meaning::deadline, 1}},
    {"*maxtime *walltime *wallclock *timelimit *maxruntime *maxduration *timebudget deadline stopafter",
     {Meaning::deadline}},
    {"time runtime duration", {Meaning::deadline, 0, Doubt::some}},
});

/// Names that only look like those above.
constexpr std::string_view lookalike_names =
    "*scores *gpumem *gpumemory *gpumemlimit min* *preproc *postproc";

bool fits_name(std::string_view word, std::string_view name) {
    if (name.starts_with('*')) return word.ends_with(name.substr(1));
    return name.ends_with('*') ? word.starts_with(name.substr(0, name.size() - 1)) : word == name;
}

bool has_own_options(std::string_view program, Meaning meaning) {
    return std::ranges::any_of(option_rows, [&](const OptionRow& row) {
        return row.programs != "*" && row.sense.meaning == meaning && is_one_of(program, row.programs);
    });
}

}  // namespace

bool is_one_of(std::string_view word, std::string_view names) {
    while (!names.empty()) {
        const std::string_view name = names.substr(0, names.find(' '));
        if (fits_name(word, name)) return true;
        names.remove_prefix(std::min(name.size() + 1, names.size()));
    }
    return false;
}

Role role_of(std::string_view program) {
    for (const ProgramRow& row : program_rows) {
        if (is_one_of(program, row.programs)) return row.role;
    }
    const auto names_it = [&](const OptionRow& row) {
        return row.programs != "*" && is_one_of(program, row.programs);
    };
    return std::ranges::any_of(option_rows, names_it) ? Role::tool : Role::unknown;
}

bool is_launcher_toggle(std::string_view option) {
    return is_one_of(option, launcher_toggles);
}

const OptionSense* sense_of_option(std::string_view program, std::string_view option) {
    for (const OptionRow& row : option_rows) {
        if (!is_one_of(option, row.options) || !is_one_of(program, row.programs)) continue;
        const bool means_else =
            row.sense.doubt != Doubt::none &&
            (role_of(program) == Role::launcher || has_own_options(program, row.sense.meaning));
        return means_else ? nullptr : &row.sense;
    }
    return sense_of_name(option);
}

const OptionSense* sense_of_name(std::string_view name) {
    std::string plain;
    for (const char byte : name) {
        const auto code = static_cast<unsigned char>(byte);
        if (std::isalnum(code) != 0) plain += static_cast<char>(std::tolower(code));
    }
    if (plain.size() < 2) return nullptr;
    const auto row =
        std::ranges::find_if(name_rows, [&](const NameRow& each) { return is_one_of(plain, each.names); });
    return row == name_rows.end() || is_one_of(plain, lookalike_names) ? nullptr : &row->sense;
}

}  // namespace sextant::batch
