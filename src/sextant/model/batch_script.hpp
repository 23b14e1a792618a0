#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// A batch script, with the place of each value that its scheduler takes from it.
namespace sextant::batch {

/// An option, under the name that sbatch has for what it means. A limit on address space is "virtual-mem" or
/// "virtual-mem-per-cpu".
struct Option {
    std::string
        name;  ///< The long name in full, if advice bears on it; otherwise as written, without dashes.
    std::string value;
    std::size_t line = 0;   ///< Index of the line that holds the value.
    std::size_t begin = 0;  ///< The word that holds it, with its quotes.
    std::size_t end = 0;
    std::string lead;      ///< What comes before the value in that word: "--time=", "-t" or nothing.
    std::string fixed_by;  ///< Why no edit of that place can change it, as a clause; usually empty.
    std::string title;     ///< What messages call it: "--time", "walltime".

    /// Of time or memory, in seconds or bytes. 0 means no limit.
    std::optional<double> amount;
    std::function<std::string(double)> spell;  ///< The value for another such amount.
    bool is_repeated = false;                  ///< A later option has the same value, and both must change.
};

struct Script {
    std::vector<std::string> lines;  ///< With their ends.
    std::vector<Option> options;
    std::vector<Option> additions;     ///< Those that may get a line of their own, which is their `lead`.
    std::size_t after_directives = 1;  ///< Index of the line after the last directive, or after "#!".
    bool heterogeneous = false;
    double warning_s = 0;     ///< The job is told to stop this long before its limit.
    double least_time_s = 0;  ///< Another option forbids a lower limit.
    /// Its "nodes" are chunks, of which a node may get several.
    bool counts_chunks = false;
    /// The variables that tell the job its CPUs on a node, if they are not Slurm's.
    std::span<const char* const> cpu_variables;

    /// The last, which is the one that counts. Null if there is none.
    [[nodiscard]] const Option* find(std::string_view name) const {
        const Option* last = nullptr;
        for (const Option& option : options) last = option.name == name ? &option : last;
        return last;
    }
    /// That, or else the addition.
    [[nodiscard]] const Option* place_for(std::string_view name) const {
        if (const Option* own = find(name)) return own;
        const auto addition = std::ranges::find(additions, name, &Option::name);
        return addition == additions.end() ? nullptr : &*addition;
    }
};

/// A new value for an option, which the script may lack.
struct OptionChange {
    std::string name;
    std::string value;
};

/// Of an option that takes a count, or the upper end of a range of them.
std::optional<double> option_count(const Script& script, std::string_view name);
/// From "M", "M:S", "H:M:S", "D-H", "D-H:M" or "D-H:M:S". 0 means no limit.
std::optional<double> parse_time_s(std::string_view value);
/// From "4000", which is MiB, or "4G".
std::optional<double> parse_memory_bytes(std::string_view value);

}  // namespace sextant::batch
