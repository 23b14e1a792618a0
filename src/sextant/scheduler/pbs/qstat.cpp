// "qstat -f": a block of "    name = value" lines for each job.

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "sextant/base/error.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/import/records/lines.hpp"
#include "sextant/import/records/named_cells.hpp"
#include "sextant/scheduler/client.hpp"
#include "sextant/scheduler/pbs/pbs.hpp"

namespace sextant::pbs {
namespace {

using accounting::State;

constexpr std::string_view block_start = "Job Id: ";
constexpr auto status_names = std::to_array<std::string_view>(
    {"job_state", "substate", "comment", "Output_Path", "Error_Path", "Join_Path"});
/// And what the log calls them.
constexpr auto other_names =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"Job_Name", "jobname"},
                                                                  {"Job_Owner", "user"},
                                                                  {"egroup", "group"},
                                                                  {"Account_Name", "account"},
                                                                  {"stime", "start"},
                                                                  {"start_time", "start"},
                                                                  {"obittime", "end"},
                                                                  {"comp_time", "end"},
                                                                  {"exit_status", "Exit_status"},
                                                                  {"start_count", "run_count"}});

bool starts_block(std::string_view text) {
    return text.starts_with(block_start);
}

/// A line that starts with a tab continues the one before, even within a word. A terminal makes that eight
/// blanks.
std::string unwrapped(std::string_view block) {
    std::string text;
    while (!block.empty()) {
        const std::string_view line = accounting::take_line(block);
        const std::size_t indent = line.starts_with('\t') ? 1 : line.starts_with("        ") ? 8 : 0;
        text.append(indent > 0 || text.empty() ? "" : "\n").append(line.substr(indent));
    }
    return text;
}

State state_of(std::string_view letter) {
    if (letter.empty()) throw Error("the block lacks its job_state");
    const auto is_among = [&](std::string_view letters) {
        return letters.find(letter) != std::string_view::npos;
    };
    if (is_among("QHWT")) return State::pending;
    if (is_among("RE")) return State::running;
    return is_among("SU") ? State::suspended : State::unknown;  // A finished job's exit status tells.
}

bool parse_block(std::string_view block, const accounting::RecordPlace& place, Run& run) {
    const std::string whole = unwrapped(block);
    std::string_view text = whole;
    if (!read_id(trim(accounting::take_line(text).substr(block_start.size())), place.pool, run)) {
        accounting::mark_as_remark(run);  // An array's summary.
        return true;
    }
    Attributes attributes;
    accounting::NamedValues<status_names> status;
    while (!text.empty()) {
        const std::string_view line = accounting::take_line(text);
        const std::size_t equals = line.find(" = ");
        if (equals == std::string_view::npos) continue;
        const std::string_view name = trim(line.substr(0, equals));
        const std::string_view value = trim(line.substr(equals + 3));
        const auto* other =
            std::ranges::find(other_names, name, &std::pair<std::string_view, std::string_view>::first);
        attributes.offer(other != other_names.end() ? other->second : name, value);
        status.offer(name, value);
    }
    attributes["user"] = attributes["user"].substr(0, attributes["user"].find('@'));
    run.state = state_of(status["job_state"]);
    // One that waits to run again still shows its last run.
    if (run.state == State::pending) attributes["start"] = attributes["exec_host"] = {};
    if (is_active(run.state)) attributes["end"] = attributes["Exit_status"] = {};
    run.elapsed_s = accounting::whole_seconds(attributes.amount("resources_used.walltime", parse_clock));
    read_attributes(attributes, place, run);
    if (run.start && !is_active(run.state)) run.end.fill(*run.start + run.elapsed_s.value_or(0));
    constexpr std::string_view deleted = "91";
    const bool left_queue = !run.start && (status["job_state"] == "C" || status["job_state"] == "F");
    if (run.state == State::unknown && (left_queue || status["substate"] == deleted))
        run.state = State::cancelled;
    if (status["substate"] == deleted) note_deletion(run);

    if (!place.reading.options.keep_submission) return true;
    const auto path = [&](std::string_view on_host) {
        return place.pool.keep(on_host.substr(on_host.find(':') + 1));
    };
    accounting::Submission& submission = run.details().submission;
    if (status["Join_Path"] != "eo") submission.std_out = path(status["Output_Path"]);
    if (status["Join_Path"] != "oe") submission.std_err = path(status["Error_Path"]);
    if (run.state == State::pending)
        submission.reason = place.pool.keep(status["job_state"] == "H" ? "held" : status["comment"]);
    return true;
}

void read_qstat(accounting::Reading& reading) {
    std::set<std::uint32_t> arrays_without_tasks;
    const auto note_summaries = [&](const std::vector<Run>& runs) {
        for (const Run& run : runs) {
            if (accounting::is_remark(run)) {
                arrays_without_tasks.insert(run.id.number);
            } else {
                arrays_without_tasks.erase(run.id.number);
            }
        }
    };
    read_records(reading, {scheduler, starts_block, parse_block, note_summaries});
    if (arrays_without_tasks.empty()) return;
    reading.context.diagnostics.note(
        fmt::format("{}: left out {}, for want of their tasks; \"qstat -ft\" lists those",
                    reading.input.name(), count_of(arrays_without_tasks.size(), "array")));
}

}  // namespace

const accounting::Format qstat_format{"qstat -f",
                                      [](std::string_view head, const accounting::ReadOptions&) {
                                          return accounting::has_line(head, starts_block) &&
                                                 head.find(" = ") != std::string_view::npos;
                                      },
                                      accounting::each_input_with<read_qstat>};

accounting::JobSet ask_qstat(const accounting::ReadOptions& options, const Context& context) {
    const accounting::JobId id = options.filter.ids.at(0);
    std::vector<std::string> spellings{fmt::format("{}[{}]", id.number, id.index)};
    if (id.kind == accounting::JobId::Kind::plain)
        spellings = {std::to_string(id.number), fmt::format("{}[]", id.number)};
    // To PBS Pro -x means ended jobs too, if the site keeps them. To Torque it means XML.
    const auto version = accounting::ask_client("qstat", {"--version"}, context);
    std::vector<std::string> flags{"-ft"};
    if (version && version->text.find("pbs_version") != std::string::npos)
        flags.insert(flags.begin(), "-ftx");

    std::optional<accounting::Answer> answer;
    for (const std::string& flag : flags) {
        for (const std::string& spelling : spellings) {
            answer = accounting::ask_client("qstat", {flag, spelling}, context);
            if (!answer) return {};
            if (answer->succeeded) return read_answer("qstat", answer->text, qstat_format, options, context);
        }
    }
    report_failure("qstat", answer.value(),
                   answer.value().complaint.find("Unknown Job Id") != std::string::npos, context);
    return {};
}

}  // namespace sextant::pbs
