#include <fmt/format.h>

#include <array>

#include "sextant/base/text/strings.hpp"
#include "sextant/scheduler/lsf/lsf.hpp"
#include "sextant/scheduler/spelling.hpp"

namespace sextant::lsf {
namespace {

using accounting::Request;
using Of = Request::Of;

std::optional<accounting::JobId> parse_id(std::string_view text) {
    const auto id = accounting::take_bracketed_id(text);
    return text.empty() ? id : std::nullopt;
}

std::string spell(const Run& run, std::vector<Request>& requests) {
    keep_to_one_node(run, requests);
    if (Request* time = request_for(requests, Of::time))
        spell_as(*time, "-W", spell_limit(time->amount), "-W " + spell_limit(time->amount));
    if (Request* cpus = request_for(requests, Of::cpus); cpus != nullptr && cpus->obstacle.empty()) {
        const std::string slots = fmt::format("{:.0f}", cpus->amount);
        if (!run.request().memory_parts || (run.mem_per_cpu && !run.mem_alloc_bytes)) {
            cpus->obstacle = "That is -n. If this site counts memory per slot, raise that to match.";
        } else {
            spell_as(*cpus, "-n", slots, "-n " + slots);
        }
    }
    const std::optional<double> bytes = memory_to_write(run, requests);
    Request* memory = request_for(requests, Of::memory);
    if (memory == nullptr) return {};
    if (!bytes) {
        memory->obstacle = fmt::format(
            "Whether -M and rusage[mem=] count per job, host or slot depends on the site, which can set {}.",
            memory_per.name);
        return {};
    }
    const std::string size = spell_size(*bytes);
    spell_as(*memory, "-M", size, fmt::format("-R \"rusage[mem={0}]\" -M {0}", size), "-M and rusage[mem=]");
    return "The line for memory replaces the script's own -M and rusage[mem=].";
}

accounting::FailureWords explain_failure(const Run& run, const accounting::Record& /*failed*/) {
    const Termination* termination = termination_named(run.submission().reason.view());
    return termination != nullptr ? termination->words : accounting::FailureWords();
}

constexpr std::string_view what_is_read = "the job's output file, which holds LSF's report, or lsb.acct";

const accounting::Format json_format{.name = "the JSON of LSF's bjobs",
                                     .recognises =
                                         [](std::string_view head, const accounting::ReadOptions&) {
                                             return trim(head).starts_with('{') &&
                                                    head.find("\"bjobs\"") != std::string_view::npos &&
                                                    head.find("\"RECORDS\"") != std::string_view::npos;
                                         },
                                     .instead = what_is_read};
const accounting::Format text_format{
    .name = "the text of LSF's bjobs, bhist or bacct",
    .recognises =
        [](std::string_view head, const accounting::ReadOptions&) {
            return accounting::has_line(head, [](std::string_view text) {
                const std::string_view line = text.substr(0, text.find('\n'));
                return (line.starts_with("Job <") && line.find(">, ") != std::string_view::npos) ||
                       (line.starts_with("JOBID ") && line.find(" FROM_HOST ") != std::string_view::npos);
            });
        },
    .instead = what_is_read};
const accounting::Format events_format{
    .name = "LSF's lsb.events",
    .recognises =
        [](std::string_view head, const accounting::ReadOptions&) {
            return accounting::has_line(
                head, [](std::string_view text) { return text.starts_with("\"JOB_NEW\" "); }, SIZE_MAX);
        },
    .instead = "lsb.acct"};
constexpr std::array formats{&log_format, &report_format, &json_format, &text_format, &events_format};
constexpr std::array own_settings{&memory_unit, &memory_per};

constexpr auto wordings = std::to_array<accounting::Wording>({
    {"gpu_not_requested", "Ask for one, as with -gpu num=1."},
    {"too_few_slots", "Ask for one slot for each rank, with -n, or lower -np."},
});

}  // namespace

constinit const accounting::Scheduler scheduler{
    .name = "lsf",
    .title = "LSF",
    .books = {.sample_interval_s = 30},
    .task_id = "{}[{}]",
    .parse_id = parse_id,
    .formats = formats,
    .settings = own_settings,
    .record_of_job = "the output file of job {}, which holds LSF's report",
    .directive = "#BSUB",
    .parse_script = parse_script,
    .spell = spell,
    .explain_failure = explain_failure,
    .without_own_report = without_report,
    .wordings = wordings,
};

}  // namespace sextant::lsf
