#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sextant/import/records/record_text.hpp"
#include "sextant/model/batch_script.hpp"

namespace sextant::lsf {

using accounting::Maybe;
using accounting::Run;

extern const accounting::Scheduler scheduler;
extern const accounting::Format log_format;
extern const accounting::Format report_format;

inline constexpr accounting::SiteSetting memory_unit{
    "lsf.memory_unit", "kb mb gb tb",
    "the unit of a bare number after -M or rusage[mem=]: the site's LSF_UNIT_FOR_LIMITS"};
inline constexpr accounting::SiteSetting memory_per{"lsf.memory_per", "job host slot",
                                                    "what -M and rusage[mem=] are counted per"};

/// A row of LSF's reasons for ending a job.
struct Termination {
    int number;
    std::string_view name;
    accounting::State state;
    accounting::FailureWords words;
};
/// Null for a reason that says no more than the exit status.
const Termination* termination_numbered(std::int64_t number);
const Termination* termination_named(std::string_view name);
/// Its state outranks the exit status: a kill for memory has given 137, 130 and 1.
void set_termination(Run& run, const Termination* termination, accounting::TextPool& pool);

/// Counts in the slots of "host" or "16*host", and returns the host.
std::string_view add_slots(std::string_view entry, Run& run);

/// The "4G" of "span[hosts=1] rusage[mem=4G]"; empty if there is none, or several.
std::string_view reserved_in(std::string_view requirement);
/// Nothing for a bare number, unless the site has given its unit.
Maybe<double> parse_size(std::string_view text, const accounting::SiteSettings& settings);
/// "4GB", which LSF takes from 10.1.0.2 on.
std::string spell_size(double bytes);
/// "36:00" is hours and minutes.
std::string spell_limit(double seconds);
/// Sets how often a node gets the memory that is written, where that is known. Needs the slots and nodes.
void set_memory_parts(Run& run, const accounting::SiteSettings& settings);

/// What the job printed in its last run, and the line that says why LSF ended it.
std::string without_report(std::string_view output);

batch::Script parse_script(std::string_view text, std::string_view source,
                           const accounting::SiteSettings& settings);

}  // namespace sextant::lsf
