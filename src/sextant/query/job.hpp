#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sextant/analysis/report/job_report.hpp"
#include "sextant/analysis/stacks/choice.hpp"
#include "sextant/input/job_search.hpp"
#include "sextant/table/writer.hpp"

namespace sextant::query {

struct JobRequest {
    std::vector<std::string> arguments;  ///< "[ID|NAME] [INPUT...]"; to compare, "A B... [INPUT...]".
    accounting::ReadOptions options;
    std::string config;  ///< A file of thresholds, over the site's.
    std::string log;     ///< The job's output file, if it is not to be looked for.
    bool skip_log = false;
    bool skip_profile = false;  ///< Recordings too.
    bool skip_sstat = false;
};

/// A report, and the records that it points into.
struct JobResult {
    accounting::JobSet records;
    analysis::JobReport report;
    std::vector<std::string> files;  ///< All that were read.
};

/// One job, or a whole array or heterogeneous job. With no argument, the user's latest.
JobResult explain_job(const JobRequest& request, const Context& context);
/// Ignores the request's arguments.
JobResult explain_job(const input::JobLocator& locator, const JobRequest& request, const Context& context);
/// For a job and a profile that the caller has already read. Either may be null.
analysis::JobReport explain_job(const accounting::Job* job, const profile::Profile* profile,
                                const analysis::Thresholds& thresholds, const Context& context,
                                analysis::JobContext job_context = {});

std::vector<std::string> job_table_names();
/// `choice` applies to the tables that are made of stacks.
void write_job_table(const analysis::JobReport& report, std::string_view name,
                     const analysis::StackChoice& choice, bool as_text, const table::OpenTable& open);

}  // namespace sextant::query
