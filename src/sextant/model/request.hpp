#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace sextant::accounting {

/// One amount that a job should ask for next time.
struct Request {
    enum class Of : std::uint8_t { nodes, tasks, cpus, memory, time };

    Of of = Of::time;
    double amount = 0;                 ///< A count, bytes on each node, or seconds. CPUs are those of a task.
    std::string basis;                 ///< What it rests on.
    bool lower_bound = false;          ///< The run was cut short, so more may be needed.
    std::optional<std::int64_t> part;  ///< Of a heterogeneous job.

    // The rest is the scheduler's spelling.
    std::string option;    ///< "mem"
    std::string value;     ///< "500M"
    std::string words;     ///< "--mem=500M". Requests that go into one option have the same.
    std::string line;      ///< "#SBATCH --mem=500M"
    std::string replaces;  ///< The script's own options that must go.
    std::string obstacle;  ///< Why it has no spelling, as a sentence.
};

/// "350M", "6G"
std::string spell_memory(double bytes);
/// "350M of memory on each node", "2 CPUs"
std::string in_plain_words(const Request& request, bool has_several_nodes);

}  // namespace sextant::accounting
