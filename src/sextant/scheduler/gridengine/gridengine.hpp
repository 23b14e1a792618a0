#pragma once

#include <array>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "sextant/import/records/named_values.hpp"
#include "sextant/import/records/record_text.hpp"
#include "sextant/model/batch_script.hpp"

// Sun's, Son of Grid Engine, Univa's or Altair's, and Open Cluster Scheduler.
namespace sextant::gridengine {

using accounting::Maybe;
using accounting::Run;

extern const accounting::Scheduler scheduler;
extern const accounting::Format log_format;
extern const accounting::Format qacct_format;

inline constexpr accounting::SiteSetting one_host{
    "gridengine.one_host", "", "the parallel environments that keep a job on one host, with commas between"};
inline constexpr accounting::SiteSetting slot_memory{
    "gridengine.memory", "", "the resource that reserves resident memory for each slot, such as mem_free"};
inline constexpr accounting::SiteSetting maxvmem{"gridengine.maxvmem", "virtual resident",
                                                 "what maxvmem counts, where the records have no maxrss"};

/// As qacct spells them. The command that submitted the job may hold secrets, and is not among them.
inline constexpr auto field_names = std::to_array<std::string_view>(
    {"qname",    "hostname",  "group",       "owner",      "jobname",    "jobnumber",
     "taskid",   "pe_taskid", "account",     "project",    "qsub_time",  "start_time",
     "end_time", "failed",    "exit_status", "deleted_by", "granted_pe", "slots",
     "category", "cpu",       "ru_maxrss",   "maxrss",     "maxvmem"});
using Fields = accounting::NamedValues<field_names>;

/// A record without `failed` keeps its state. That of a parallel job's task is only a remark; see TaskFolder.
void read_fields(Fields fields, const accounting::RecordPlace& place, Run& run);
accounting::FailureWords explain_failure(const Run& run, const accounting::Record& failed);

/// Without accounting_summary, each task of a parallel job has a record, which precedes the job's own.
class TaskFolder {
public:
    /// Adds the tasks' CPU time to their job's, and drops them.
    void operator()(std::vector<Run>& runs);

private:
    std::map<std::pair<std::uint32_t, std::uint32_t>, Maybe<double>> cpu_s_;
};

/// Both kinds of input are read so.
template <bool (*StartsRecord)(std::string_view),
          bool (*Parse)(std::string_view, const accounting::RecordPlace&, Run&)>
std::unique_ptr<accounting::FormatReader> make_reader() {
    struct Reader final : accounting::FormatReader {
        void read(accounting::Reading& reading) override {
            read_records(reading, {scheduler, StartsRecord, Parse, std::ref(tasks)});
        }
        TaskFolder tasks;
    };
    return std::make_unique<Reader>();
}

/// Calls `visit(name, value)` for each of "h_rt=600,h_vmem=1G".
void for_each_resource(std::string_view list,
                       const std::function<void(std::string_view, std::string_view)>& visit);
/// "1G" is binary, and "1g" decimal.
Maybe<double> parse_size(std::string_view text);
/// "5400" or "1:30:00".
Maybe<double> parse_clock(std::string_view text);
/// Whether the site's resource of that name is resident memory, and the job's is that times its slots.
bool is_resident_memory(std::string_view name, std::int64_t slots, const accounting::SiteSettings& settings);
bool keeps_to_one_host(std::string_view environment, const accounting::SiteSettings& settings);

batch::Script parse_script(std::string_view text, std::string_view source,
                           const accounting::SiteSettings& settings);
accounting::JobSet ask_about_job(const accounting::ReadOptions& options, const Context& context);

}  // namespace sextant::gridengine
