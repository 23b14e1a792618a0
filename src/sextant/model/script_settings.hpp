#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// The commands of a batch script in a given job, and the threads, memory and deadlines that they are given.
namespace sextant::batch {

enum class Resource : std::uint8_t { cpus, memory, time };

/// What a job has on one node, from which the scheduler sets its variables.
struct Allocation {
    double cpus = 1;
    double memory_bytes = 0;
    double time_s = 0;
    double tasks = 1;
    double nodes = 1;  ///< Of the whole job.
    double gpus = 0;
    std::string_view memory_option = "mem";
    std::span<const char* const> cpu_variables;  ///< As Script has them.

    [[nodiscard]] double& operator[](Resource resource) {
        return resource == Resource::cpus ? cpus : resource == Resource::memory ? memory_bytes : time_s;
    }
    [[nodiscard]] double operator[](Resource resource) const { return Allocation(*this)[resource]; }
};

/// Stands for text that only running the script would tell.
inline constexpr char unknown_text = '\x01';

/// Of each Resource, whether a value comes from the job's amount of it.
using Follows = std::bitset<3>;

/// A piece of the script as it is written, cut short if it is long.
struct Quote {
    std::size_t line = 0;  ///< From 1.
    std::string text;
};

/// Expanded and without quotes. It is not split at the blanks that a variable brings.
struct ShellWord {
    std::string text;
    Quote source;
};

struct ShellCommand {
    std::vector<ShellWord> assignments;  ///< "NAME=value"
    std::vector<ShellWord> words;
    std::vector<ShellWord> input;  ///< Here-documents.
    bool exports = false;          ///< Its assignments reach programs.
    bool piped = false;
    Quote output;                            ///< The file that it writes to, if any.
    std::optional<std::size_t> launched_by;  ///< The index of its "srun bash -c", or the like.
    /// Commands whose spans of steps overlap run side by side.
    std::size_t first_step = 0;
    std::size_t last_step = 0;
    bool many_at_once = false;  ///< A loop starts it in the background.
};

/// Arithmetic on Slurm's variables.
struct Calculation {
    std::optional<double> value;
    Follows follows;
    Quote source;
};

struct ShellReading {
    std::vector<ShellCommand> commands;
    std::vector<Calculation> calculations;
    std::size_t steps = 0;
    Follows follows;                 ///< What the script takes from Slurm's variables.
    std::optional<Quote> too_large;  ///< Where its nesting or its expansions outgrew the reader.
};

enum class Meaning : std::uint8_t {
    threads,
    copies,  ///< Of the program, each with its threads and memory.
    memory,
    memory_per_thread,
    heap,
    heap_percent,  ///< Of the job's memory.
    step_memory,   ///< What srun asks of the job.
    step_memory_per_cpu,
    step_memory_per_gpu,
    deadline,
};

/// Whether other programs mean something else by an option.
enum class Doubt : std::uint8_t {
    none,
    some,  ///< It counts if its value could be meant so.
    much,  ///< It counts if its value is just what the job requests.
};

struct OptionSense {
    Meaning meaning = Meaning::threads;
    double unit = 0;  ///< Of a bare number, in bytes or seconds. 0 if programs differ.
    Doubt doubt = Doubt::none;
};

/// What a program's option is given.
struct Amount {
    std::optional<double> value;  ///< A count, bytes or seconds. Nothing if it cannot be worked out.
    bool lacks_unit = false;      ///< The value is a bare number, which programs read in different units.
};

struct ProgramSetting {
    Resource resource = Resource::cpus;
    OptionSense sense;
    Amount amount;
    std::optional<double> copies = 1;  ///< How often a node holds that amount at once, if that is known.
    Quote source;
    std::size_t command = 0;  ///< An index of ShellReading::commands.
    bool is_absent = false;   ///< The source is a program that needs such a setting, and has none.
};

struct ScriptSettings {
    ShellReading shell;
    std::vector<ProgramSetting> settings;  ///< In the order of their commands.
};

}  // namespace sextant::batch
