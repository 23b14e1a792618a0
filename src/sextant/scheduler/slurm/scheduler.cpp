#include "sextant/model/scheduler.hpp"

#include <fmt/format.h>

#include <array>

#include "sextant/import/slurm_profile/gather_conf.hpp"
#include "sextant/scheduler/slurm/jobcomp/reader.hpp"
#include "sextant/scheduler/slurm/live_job.hpp"
#include "sextant/scheduler/slurm/sacct/json.hpp"
#include "sextant/scheduler/slurm/sacct/live.hpp"
#include "sextant/scheduler/slurm/sacct/text.hpp"
#include "sextant/scheduler/slurm/sbatch.hpp"
#include "sextant/scheduler/slurm/text_log/reader.hpp"
#include "sextant/scheduler/slurm/waiting.hpp"
#include "sextant/scheduler/slurm/wordings.hpp"

namespace sextant::slurm {
namespace {

using accounting::Request;

struct SbatchOption {
    std::string_view name;
    std::string_view rivals;  ///< sbatch refuses two ways of asking for one thing.
    std::string_view rivals_without_gpus;
};

/// In the order of Request::Of.
constexpr auto sbatch_options = std::to_array<SbatchOption>({
    {"nodes", "--ntasks", "--ntasks that would no longer fit"},
    {"ntasks", "--ntasks-per-node", "--ntasks-per-node"},
    {"cpus-per-task", "--cpus-per-gpu", ""},
    {"mem", "--mem-per-cpu or --mem-per-gpu", "--mem-per-cpu"},
    {"time", "", ""},
});

/// The record does not say how the script asked, so the remark names what may have to go.
std::string spell(const accounting::Run& run, std::vector<Request>& requests) {
    std::string remark;
    for (Request& request : requests) {
        const SbatchOption& option = sbatch_options.at(static_cast<std::size_t>(request.of));
        request.option = option.name;
        request.value = request.of == Request::Of::time     ? spell_time(request.amount)
                        : request.of == Request::Of::memory ? accounting::spell_memory(request.amount)
                                                            : fmt::format("{:.0f}", request.amount);
        request.words = fmt::format("--{}={}", option.name, request.value);
        request.replaces =
            fmt::format("--{}{}{}", option.name, option.rivals.empty() ? "" : " or ", option.rivals);
        const std::string_view rivals =
            run.uses_gpu() && request.of != Request::Of::nodes ? option.rivals : option.rivals_without_gpus;
        if (!rivals.empty())
            remark +=
                fmt::format("{}--{} replaces any {}", remark.empty() ? "" : ", and ", option.name, rivals);
    }
    return remark.empty() ? remark : remark + '.';
}

accounting::FailureWords explain_failure(const accounting::Run& /*run*/, const accounting::Record& failed) {
    // The low bits of Slurm's error 4021, which it records in place of a signal.
    constexpr int no_output_file = 53;
    if (failed.signal.value_or(0) != no_output_file) return {};
    return {"Slurm could not open its output file",
            "Make the folder that --output and --error name, and check that you may write there."};
}

accounting::Presence presence() {
    if (!accounting::live_sacct_available()) return accounting::Presence::absent;
    return profile::slurm_setting("clustername") ? accounting::Presence::set_up
                                                 : accounting::Presence::installed;
}

// sacct's text comes last, as --columns makes it accept any text.
constexpr std::array formats{&accounting::sacct_json_format, &accounting::jobcomp_format,
                             &accounting::text_log_format, &accounting::sacct_text_format};

}  // namespace

extern constinit const accounting::Scheduler scheduler{
    .name = "slurm",
    .title = "Slurm",
    .books = {.sample_interval_s = 30,
              .has_steps = true,
              .confines_cpus = true,
              .kills_at_request = true,
              .submits_anew = true,
              .cuts_runs = true},
    .task_id = "{}_{}",
    .formats = formats,
    .record_of_job = "the output of: sacct -D -P -o ALL -j {}",
    .client = {presence, ask_about_job, latest_job_id, ask_use_so_far},
    .directive = "#SBATCH",
    .between_parts = "#SBATCH hetjob",
    .directive_takes_comment = true,
    .parse_script = [](std::string_view text, std::string_view source,
                       const accounting::SiteSettings&) { return parse_sbatch(text, source); },
    .spell = spell,
    .explain_wait = explain_reason,
    .explain_failure = explain_failure,
    .wordings = wordings,
};

}  // namespace sextant::slurm
