#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdlib>

#include "sextant/base/io/paths.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/import/script/directives.hpp"
#include "sextant/scheduler/client.hpp"
#include "sextant/scheduler/pbs/pbs.hpp"
#include "sextant/scheduler/spelling.hpp"

namespace sextant::pbs {
namespace {

using accounting::Request, accounting::Wait;
using Of = Request::Of;

std::optional<accounting::JobId> parse_id(std::string_view text) {
    const auto id = accounting::take_bracketed_id(text);
    const bool names_server =
        text.size() > 1 && text[0] == '.' && std::isalpha(static_cast<unsigned char>(text[1])) != 0;
    // Those are Slurm's steps.
    return text.empty() || (names_server && text != ".batch" && text != ".extern") ? id : std::nullopt;
}

/// The chunk with that item changed, or added.
std::string with_item(const std::string& chunk, std::string_view key, std::string_view value) {
    const std::string_view old = item_of(chunk, key);
    if (old.empty()) return fmt::format("{}:{}={}", chunk, key, value);
    return std::string(chunk).replace(static_cast<std::size_t>(old.data() - chunk.data()), old.size(), value);
}

/// A line of ours goes into a script, so it repeats only what is surely harmless there.
bool can_be_repeated(std::string_view chunk) {
    return !chunk.empty() && std::ranges::all_of(chunk, [](unsigned char byte) {
        return std::isalnum(byte) != 0 ||
               std::string_view("=:_.-").find(static_cast<char>(byte)) != std::string_view::npos;
    });
}

/// PBS Pro's CPUs and memory are both in its one select, and are those of each chunk.
void spell_select(const Run& run, std::string_view select, Request* cpus, Request* memory) {
    std::string chunks(select.substr(select.find('=') + 1));
    const auto count = static_cast<double>(parse_integer(chunks.substr(0, chunks.find(':'))).value_or(1));
    if (cpus != nullptr && (count != 1 || parse_integer(item_of(chunks, "mpiprocs")) > 1 ||
                            parse_integer(item_of(chunks, "ompthreads")) > cpus->amount))
        cpus->obstacle = "Lower the chunks, mpiprocs and ompthreads of select to fit.";
    if (cpus != nullptr && cpus->obstacle.empty()) {
        cpus->option = "ncpus";
        cpus->value = fmt::format("{:.0f}", cpus->amount);
    }
    if (memory != nullptr && count != run.nodes.value_or(0) && run.nodes.value_or(0) != 1)
        memory->obstacle = "Share it among the chunks that a node gets.";
    if (memory != nullptr && memory->obstacle.empty()) {
        memory->option = run.has_virtual_limit() ? "vmem" : "mem";
        memory->value =
            spell_size(std::ceil(memory->amount * run.nodes.value_or(1) / std::max(1.0, count) / mib) * mib);
    }
    for (const Request* request : {cpus, memory}) {
        if (request != nullptr && !request->option.empty())
            chunks = with_item(chunks, request->option, request->value);
    }
    for (Request* request : {cpus, memory}) {
        if (request == nullptr || request->option.empty()) continue;
        request->words = "-l select=" + chunks;
        request->replaces = "select, ncpus or mem";
    }
}

/// Torque's mem is the whole job's, and its pmem that of each slot.
void spell_nodes(const Run& run, std::string_view nodes, Request* cpus, Request* memory) {
    const bool is_per_slot = run.mem_per_cpu && !run.has_virtual_limit();
    if (cpus != nullptr && is_per_slot) cpus->obstacle = "Raise pmem to match.";
    if (cpus != nullptr && cpus->obstacle.empty()) {
        const std::string count = fmt::format("{:.0f}", cpus->amount);
        spell_as(*cpus, "ppn", count, "-l " + with_item(std::string(nodes), "ppn", count), "nodes");
    }
    if (memory == nullptr) return;
    const std::string_view name = run.has_virtual_limit() ? "vmem" : is_per_slot ? "pmem" : "mem";
    const double bytes =
        memory->amount * run.nodes.value_or(1) / (is_per_slot ? std::max(1, run.cpus.value_or(1)) : 1);
    const std::string size = spell_size(std::ceil(bytes / mib) * mib);
    spell_as(*memory, name, size, fmt::format("-l {}={}", name, size));
}

std::string spell(const Run& run, std::vector<Request>& requests) {
    keep_to_one_node(run, requests);
    if (Request* time = request_for(requests, Of::time))
        spell_as(*time, "walltime", batch::spell_clock(time->amount),
                 "-l walltime=" + batch::spell_clock(time->amount));
    Request* cpus = request_for(requests, Of::cpus);
    Request* memory = request_for(requests, Of::memory);
    const std::string_view own = run.request().text.view();
    if (!can_be_repeated(own)) {
        if (cpus != nullptr && cpus->obstacle.empty())
            cpus->obstacle = "That is ncpus in select, or Torque's ppn.";
        if (memory != nullptr)
            memory->obstacle = run.has_virtual_limit() ? "That is vmem." : "That is mem, and not vmem.";
    } else if (own.starts_with("select=")) {
        spell_select(run, own, cpus, memory);
    } else {
        spell_nodes(run, own, cpus, memory);
    }
    // Of two, PBS Pro takes the first.
    return std::ranges::all_of(requests, &std::string::empty, &Request::words)
               ? ""
               : "Each line replaces the script's own.";
}

Wait explain_wait(const Run& run) {
    const std::string comment = printable(run.submission().reason.view());
    if (comment.empty()) return {.clause = "PBS has given no reason"};
    if (comment == "held")
        return {Wait::Outlook::held, "it is held, or waits for another job",
                "If you held it, run: qrls " + run.id_text()};
    const bool is_never = comment.starts_with("Can Never Run");
    return {is_never ? Wait::Outlook::never : Wait::Outlook::in_time, fmt::format("PBS says \"{}\"", comment),
            is_never ? "Submit it again with a request that the nodes can meet." : "", comment};
}

accounting::Presence presence() {
    using accounting::Presence;
    if (accounting::find_client("qstat").empty()) return Presence::absent;
    if (std::getenv("PBS_CONF_FILE") != nullptr || is_file("/etc/pbs.conf") ||
        is_file("/var/spool/torque/server_name"))
        return Presence::set_up;
    // Another scheduler has a qstat too, beside its qconf.
    const std::string qconf = accounting::find_client("qconf");
    return !qconf.empty() && accounting::find_client("qstat") == qconf.substr(0, qconf.rfind('/')) + "/qstat"
               ? Presence::absent
               : Presence::installed;
}

bool has(std::string_view head, std::string_view text) {
    return head.find(text) != std::string_view::npos;
}

// Its JSON has often been invalid, for what jobs had in their environment.
const accounting::Format json_format{.name = "the JSON of PBS's qstat",
                                     .recognises =
                                         [](std::string_view head, const accounting::ReadOptions&) {
                                             return trim(head).starts_with('{') &&
                                                    has(head, "\"pbs_version\"");
                                         },
                                     .instead = "the text of \"qstat -fx ID\""};
const accounting::Format xml_format{.name = "the XML of Torque's qstat",
                                    .recognises =
                                        [](std::string_view head, const accounting::ReadOptions&) {
                                            return trim(head).starts_with('<') && has(head, "<Job><Job_Id>");
                                        },
                                    .instead = "the text of \"qstat -f ID\""};
const accounting::Format table_format{
    .name = "the table of PBS's qstat",
    .recognises =
        [](std::string_view head, const accounting::ReadOptions&) {
            return accounting::has_line(head, [](std::string_view text) {
                const std::string_view line = text.substr(0, text.find('\n'));
                return to_lower(line.substr(0, 7)) == "job id " && has(line, " Queue") &&
                       (has(line, "Time Use") || has(line, "SessID"));
            });
        },
    .instead = "the text of \"qstat -fx ID\" (Torque: \"qstat -f ID\")"};
constexpr std::array formats{&log_format, &qstat_format, &json_format, &xml_format, &table_format};

constexpr auto wordings = std::to_array<accounting::Wording>({
    {"job_not_found", "\n  PBS may have forgotten it. Its accounting log has the record."},
    {"requeued", "Write checkpoints so that a new run can resume, or forbid reruns with \"#PBS -r n\"."},
    {"gpu_not_requested", "Ask for one, as with :ngpus=1 in select, or Torque's :gpus=1."},
    {"too_few_slots", "Ask for one slot for each rank, with mpiprocs in select, or lower -np."},
});

}  // namespace

constinit const accounting::Scheduler scheduler{
    .name = "pbs",
    .title = "PBS",
    // PBS Pro's polls grow from 10 s to this. Torque's are 45 s apart.
    .books = {.sample_interval_s = 120, .kills_at_request = true},
    .task_id = "{}[{}]",
    .parse_id = parse_id,
    .formats = formats,
    .record_of_job = "the output of: qstat -fx '{}'",
    .client = {presence, ask_qstat},
    .directive = "#PBS",
    .parse_script = parse_script,
    .spell = spell,
    .explain_wait = explain_wait,
    .explain_failure = explain_failure,
    .wordings = wordings,
};

}  // namespace sextant::pbs
