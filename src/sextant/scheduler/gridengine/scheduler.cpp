#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "sextant/base/io/paths.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/import/records/digits.hpp"
#include "sextant/import/script/directives.hpp"
#include "sextant/scheduler/client.hpp"
#include "sextant/scheduler/gridengine/gridengine.hpp"
#include "sextant/scheduler/spelling.hpp"

namespace sextant::gridengine {
namespace {

using accounting::Request, accounting::Wait;
using Of = Request::Of;

std::optional<accounting::JobId> parse_id(std::string_view text) {
    const auto number = accounting::narrow<std::uint32_t>(Maybe(accounting::take_digits(text)));
    const auto task = accounting::take_char(text, '.')
                          ? accounting::narrow<std::uint32_t>(accounting::parse_digits(text))
                          : Maybe<std::uint32_t>();
    if (!number || task.value_or(0) == 0) return std::nullopt;
    return accounting::JobId{*number, *task, accounting::JobId::Kind::array_task};
}

/// An item of OwnRequest::text: "h_rt=600,memory=h_vmem,pe=smp,others=yes". Only a plain word, as it goes
/// into a script.
std::string_view own(const Run& run, std::string_view key) {
    std::string_view found;
    for_each_resource(run.request().text.view(), [&](std::string_view name, std::string_view value) {
        const auto is_plain = [](unsigned char byte) {
            return std::isalnum(byte) != 0 || byte == '_' || byte == '-' || byte == '.';
        };
        if (name == key && std::ranges::all_of(value, is_plain)) found = value;
    });
    return found;
}

/// The soft limit warns the job, and the hard one stays as far behind it.
void spell_time(const Run& run, Request& time) {
    const Maybe<double> soft = parse_clock(own(run, "s_rt"));
    const Maybe<double> hard = parse_clock(own(run, "h_rt"));
    const std::string clock = batch::spell_clock(time.amount);
    if (!soft) return spell_as(time, "h_rt", clock, "-l h_rt=" + clock);
    const std::string behind =
        hard ? ",h_rt=" + batch::spell_clock(time.amount + std::max(0.0, *hard - *soft)) : "";
    spell_as(time, "s_rt", clock, "-l s_rt=" + clock + behind, "s_rt and h_rt");
}

std::string spell(const Run& run, std::vector<Request>& requests) {
    keep_to_one_node(run, requests);
    if (Request* time = request_for(requests, Of::time)) spell_time(run, *time);
    if (Request* cpus = request_for(requests, Of::cpus); cpus != nullptr && cpus->obstacle.empty()) {
        const std::string slots = fmt::format("{:.0f}", cpus->amount);
        if (own(run, "pe").empty() || !own(run, "others").empty() || !run.mem_per_cpu) {
            cpus->obstacle =
                "Those are the slots of -pe. Raise what is counted per slot, such as memory, to match.";
        } else {
            spell_as(*cpus, "-pe", slots, fmt::format("-pe {} {}", own(run, "pe"), slots));
        }
    }
    const std::optional<double> bytes = memory_to_write(run, requests);
    Request* memory = request_for(requests, Of::memory);
    if (memory == nullptr) return {};
    const std::string_view name = own(run, "memory");
    if (name.empty()) {
        memory->obstacle = "That is resident memory, for all slots together. Do not size h_vmem from it.";
    } else if (!bytes) {
        memory->obstacle =
            fmt::format("That is for all slots together, and {} is for each. See {}.", name, one_host.name);
    } else {
        const std::string size = accounting::spell_memory(*bytes);
        spell_as(*memory, name, size, fmt::format("-l {}={}", name, size));
        if (name == "s_vmem") return "Keep h_vmem above s_vmem.";
        if (run.cpus.value_or(1) > 1) return fmt::format("{} is for each slot.", name);
    }
    return {};
}

Wait explain_wait(const Run& run) {
    const std::string reason = printable(run.submission().reason.view());
    if (reason.empty()) return {.clause = "Grid Engine has given no reason"};
    if (reason == "held")
        return {Wait::Outlook::held, "it is held, or waits for another job",
                "If you held it, run: qrls " + run.id_text()};
    if (!reason.starts_with("error: "))
        return {Wait::Outlook::in_time, fmt::format("Grid Engine says \"{}\"", reason), "", reason};
    return {Wait::Outlook::held,
            fmt::format("Grid Engine could not start it, and says \"{}\"",
                        reason.substr(reason.rfind("error: "))),
            "Mend that, and then run: qmod -cj " + run.id_text(), reason};
}

accounting::Presence presence() {
    if (accounting::find_client("qacct").empty()) return accounting::Presence::absent;
    // Debian's commands set SGE_ROOT themselves.
    const bool is_set_up =
        std::getenv("SGE_ROOT") != nullptr || is_file("/var/lib/gridengine/default/common/act_qmaster");
    return is_set_up ? accounting::Presence::set_up : accounting::Presence::installed;
}

bool has(std::string_view head, std::string_view text) {
    return head.find(text) != std::string_view::npos;
}

constexpr std::string_view what_is_read = "the output of \"qacct -j ID\", or of \"qacct -j\" for all jobs";

const accounting::Format json_format{.name = "Grid Engine's accounting.jsonl",
                                     .recognises =
                                         [](std::string_view head, const accounting::ReadOptions&) {
                                             return trim(head).starts_with('{') &&
                                                    has(head, "\"job_number\"") && has(head, "\"qname\"");
                                         },
                                     .instead = what_is_read};
const accounting::Format qstat_format{.name = "the output of Grid Engine's qstat",
                                      .recognises =
                                          [](std::string_view head, const accounting::ReadOptions&) {
                                              return accounting::has_line(head, [](std::string_view text) {
                                                  return text.starts_with("job_number: ") ||
                                                         text.starts_with("job-ID  ") ||
                                                         text.starts_with("<job_info") ||
                                                         text.starts_with("<detailed_job_info");
                                              });
                                          },
                                      .instead = what_is_read};
constexpr std::array formats{&log_format, &qacct_format, &json_format, &qstat_format};
constexpr std::array own_settings{&one_host, &slot_memory, &maxvmem};

constexpr auto wordings = std::to_array<accounting::Wording>({
    {"job_not_found",
     "\n  qacct learns of a job some seconds after its end, and never if it was deleted while it waited."},
    {"unknown_nodes",
     "The record does not say whether all slots were on one host, so CPU time and memory are lower bounds. "
     "If they were, set gridengine.one_host."},
    {"requeued", "Write checkpoints so that a new run can resume, or forbid reruns with \"#$ -r n\"."},
    {"too_few_slots", "Ask for one slot for each rank, with -pe, or lower -np."},
});

}  // namespace

constinit const accounting::Scheduler scheduler{
    .name = "gridengine",
    .title = "Grid Engine",
    // Its load_report_time. Most builds sample more often.
    .books = {.sample_interval_s = 40},
    .task_id = "{}.{}",
    .parse_id = parse_id,
    .formats = formats,
    .settings = own_settings,
    .record_of_job = "the output of: qacct -j {}",
    .client = {presence, ask_about_job},
    .directive = "#$",
    .parse_script = parse_script,
    .spell = spell,
    .explain_wait = explain_wait,
    .explain_failure = explain_failure,
    .wordings = wordings,
};

}  // namespace sextant::gridengine
