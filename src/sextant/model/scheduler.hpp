#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sextant/model/job.hpp"
#include "sextant/model/request.hpp"

namespace sextant {
struct Context;
namespace batch {
struct Script;
}
}  // namespace sextant

// All that the rest of Sextant knows of a scheduler. Each folder of scheduler/ fills in one of these.
namespace sextant::accounting {

struct Format;
struct ReadOptions;

/// Something that no record holds, and that a site may give in its configuration.
struct SiteSetting {
    std::string_view name;     ///< "lsf.memory_unit"
    std::string_view choices;  ///< Separated by blanks; empty for any text.
    std::string_view meaning;
};
using SiteSettings = std::map<std::string, std::string, std::less<>>;

/// Empty if the site has not given it.
inline std::string_view value_of(const SiteSetting& setting, const SiteSettings& given) {
    const auto found = given.find(setting.name);
    return found == given.end() ? std::string_view() : found->second;
}

/// Why a job is pending, in plain words.
struct Wait {
    enum class Outlook : std::uint8_t { in_time, held, never };

    Outlook outlook = Outlook::in_time;  ///< A job that is held needs someone to act.
    std::string clause;                  ///< "it waits for job 1001 to succeed"
    std::string remedy;
    std::string reason;     ///< The scheduler's own word.
    bool is_known = false;  ///< Else the clause only quotes the reason.
};

struct FailureWords {
    std::string_view clause;  ///< "a command was not found"; empty if there is nothing to say.
    std::string_view remedy;
    std::string_view remedy_with_memory_spare;  ///< As a Cause has it.
};

/// A scheduler's own version of a sentence; see reworded().
struct Wording {
    std::string_view key;
    std::string_view text;
};

/// How a scheduler measures and records. The defaults are those of all but Slurm.
struct Bookkeeping {
    double sample_interval_s = 30;  ///< Of memory, as the scheduler is shipped.
    /// It launches and measures the tasks on every node. Otherwise a job has no steps, asks for its CPUs in
    /// all, and is measured on other nodes only if its launcher cooperates.
    bool has_steps = false;
    bool confines_cpus = false;     ///< So more CPU time than the allocation gives cannot be true.
    bool kills_at_request = false;  ///< So a kill for memory shows that the job held all that it asked for.
    bool submits_anew = false;      ///< Each run of a job has a time of submission of its own.
    bool cuts_runs = false;         ///< A dump may hold only the piece of a run that lies in its period.
};

/// One's commands may be installed where another is in use.
enum class Presence : std::uint8_t { absent, installed, set_up };

/// Asking the scheduler of this machine. The first two come together, and any may be null.
struct SchedulerClient {
    Presence (*presence)() = nullptr;
    /// The records of the one id in the filter.
    JobSet (*ask_about_job)(const ReadOptions&, const Context&) = nullptr;
    /// The job that this user submitted last, of this name if one is given. Empty if there is none.
    std::string (*latest_job_id)(const std::string& name, const ReadOptions&, const Context&) = nullptr;
    /// Adds what the running ones among the jobs have used so far.
    void (*ask_use_so_far)(JobSet&, std::span<const Job>, const ReadOptions&, const Context&) = nullptr;
};

struct Scheduler {
    std::string_view name;   ///< As journals and exports hold it.
    std::string_view title;  ///< As people write it.
    Bookkeeping books;

    std::string_view task_id;  ///< The pattern for an array's number and a task's: "{}[{}]".
    /// Its own spellings of an id. "123" and "123_4" are understood everywhere.
    std::optional<JobId> (*parse_id)(std::string_view text) = nullptr;

    std::span<const Format* const> formats;
    std::span<const SiteSetting* const> settings;
    std::string_view record_of_job;  ///< What to give Sextant as the record of job {}.
    SchedulerClient client;

    std::string_view directive;            ///< "#SBATCH"
    std::string_view between_parts;        ///< The line before each later part of a heterogeneous job.
    bool directive_takes_comment = false;  ///< At the end of its line. PBS Pro refuses such a script.
    /// Throws Error, naming `source` and the line, for what the scheduler would refuse to read.
    batch::Script (*parse_script)(std::string_view text, std::string_view source,
                                  const SiteSettings&) = nullptr;
    /// Gives each request its words or its obstacle, for a job like this run. It may drop a request that
    /// means nothing here, and add one that another entails. Returns a remark on them all, if any.
    std::string (*spell)(const Run& run, std::vector<Request>& requests) = nullptr;

    Wait (*explain_wait)(const Run& run) = nullptr;  ///< Null if its records give no reason.
    /// What its own codes say of a failure, beyond the exit status and the signal.
    FailureWords (*explain_failure)(const Run& run, const Record& failed) = nullptr;
    /// Takes out of a job's output what the scheduler wrote there. Null if that is only a line or two.
    std::string (*without_own_report)(std::string_view output) = nullptr;
    std::span<const Wording> wordings;

    /// The sentence that it has under that key, with its own options and commands; else `plain`.
    [[nodiscard]] std::string_view reworded(std::string_view key, std::string_view plain) const;
};

/// Slurm comes first. scheduler/list.cpp defines it.
extern const std::span<const Scheduler* const> all_schedulers;

inline const Scheduler& scheduler_of(const Run& run) {
    return *all_schedulers[run.scheduler];
}

/// Its place in that list. An empty name is Slurm's, as in what was stored before there were others.
std::optional<std::uint8_t> scheduler_named(std::string_view name);

/// In the words of the run's scheduler, if it had one.
std::string_view reworded(const Run& run, std::string_view key, std::string_view plain);

Wait explain_wait(const Run& run);

/// Spells the requests for the run's scheduler. Those that it cannot spell become sentences in `notes`.
/// Returns the scheduler's remark on the rest.
std::string spell_requests(const Scheduler& scheduler, const Run& run, std::vector<Request>& requests,
                           std::vector<std::string>& notes);

}  // namespace sextant::accounting
