#pragma once

#include <array>
#include <string>
#include <string_view>

#include "sextant/import/records/named_values.hpp"
#include "sextant/import/records/record_text.hpp"
#include "sextant/model/batch_script.hpp"

// PBS Pro, OpenPBS and Torque, which share their log and most of their options.
namespace sextant::pbs {

using accounting::Maybe;
using accounting::Run;

extern const accounting::Scheduler scheduler;
extern const accounting::Format log_format;
extern const accounting::Format qstat_format;

/// As the log spells them. Variable_List and Submit_arguments may hold secrets, and are not among them.
inline constexpr auto attribute_names = std::to_array<std::string_view>({"user",
                                                                         "group",
                                                                         "account",
                                                                         "project",
                                                                         "jobname",
                                                                         "queue",
                                                                         "ctime",
                                                                         "etime",
                                                                         "start",
                                                                         "end",
                                                                         "exec_host",
                                                                         "exec_vnode",
                                                                         "Exit_status",
                                                                         "run_count",
                                                                         "Resource_List.ncpus",
                                                                         "Resource_List.ngpus",
                                                                         "Resource_List.mem",
                                                                         "Resource_List.pmem",
                                                                         "Resource_List.vmem",
                                                                         "Resource_List.nodect",
                                                                         "Resource_List.nodes",
                                                                         "Resource_List.select",
                                                                         "Resource_List.place",
                                                                         "Resource_List.walltime",
                                                                         "Resource_List.cput",
                                                                         "resources_used.cput",
                                                                         "resources_used.mem",
                                                                         "resources_used.vmem",
                                                                         "resources_used.walltime"});
using Attributes = accounting::NamedValues<attribute_names>;

/// Sets the id and the cluster from "123[4].server.domain". False for the parent of an array, whose use is
/// that of its tasks again.
bool read_id(std::string_view text, accounting::TextPool& pool, Run& run);
/// All but the id. A run without an exit status keeps its state.
void read_attributes(const Attributes& attributes, const accounting::RecordPlace& place, Run& run);
/// For a run that someone is known to have deleted: the signal that ended it was theirs.
void note_deletion(Run& run);
accounting::FailureWords explain_failure(const Run& run, const accounting::Record& failed);

/// "4gb" in any case. A bare number is bytes.
Maybe<double> parse_size(std::string_view text);
/// "[[H:]M:]S", with any number of the first.
Maybe<double> parse_clock(std::string_view text);
/// "4gb", "350mb"
std::string spell_size(double bytes);
/// The value of `key` in "2:ncpus=8:mem=4gb"; empty if it has none.
std::string_view item_of(std::string_view chunk, std::string_view key);

batch::Script parse_script(std::string_view text, std::string_view source,
                           const accounting::SiteSettings& settings);
accounting::JobSet ask_qstat(const accounting::ReadOptions& options, const Context& context);

}  // namespace sextant::pbs
