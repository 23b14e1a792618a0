// The report that LSF mails, or writes before or after a job's output. A rerun adds another.

#include <filesystem>
#include <utility>

#include "sextant/base/error.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/import/records/digits.hpp"
#include "sextant/import/records/lines.hpp"
#include "sextant/import/records/named_values.hpp"
#include "sextant/scheduler/lsf/job_name.hpp"
#include "sextant/scheduler/lsf/lsf.hpp"
#include "sextant/scheduler/spelling.hpp"

namespace sextant::lsf {
namespace {

constexpr auto figure_names =
    std::to_array<std::string_view>({"CPU time", "Max Memory", "Total Requested Memory", "Run time"});

constexpr std::string_view last_words = "The output (if any)";

bool starts_report(std::string_view text) {
    return text.starts_with("Sender: LSF System");
}

/// What follows the last `lead` in the line, up to `end` if that is given. Names come first, and may hold
/// anything.
std::string_view after(std::string_view line, std::string_view lead, std::string_view end = {}) {
    const std::size_t at = line.rfind(lead);
    if (at == std::string_view::npos) return {};
    line.remove_prefix(at + lead.size());
    return end.empty() ? line : line.substr(0, line.find(end));
}

class Report {
public:
    Report(const accounting::RecordPlace& place, Run& run) : place_(place), run_(run) {}

    void read(std::string_view text) {
        for (int rules = 0; !text.empty();) {
            const std::string_view line = trim(accounting::take_line(text));
            // The job's script stands between two rules, and its output may follow.
            if (line.starts_with(last_words)) break;
            rules += line.size() >= 60 && line.find_first_not_of('-') == std::string_view::npos ? 1 : 0;
            if (rules == 0) read_heading(line);
            if (rules != 1) read_outcome(line);
        }
        finish();
        if (const std::string_view errors =
                after(text.substr(0, text.find("> for stderr output of this job.")), "\nRead file <");
            run_.detail && !errors.empty() && errors.find('\n') == std::string_view::npos && !folder_.empty())
            run_.detail->submission.std_err =
                place_.pool.keep((std::filesystem::path(folder_) / errors).string());
    }

private:
    [[nodiscard]] Maybe<Instant> moment(std::string_view text) const {
        if (text.ends_with('.')) text.remove_suffix(1);
        const Maybe<Instant> instant = accounting::parse_stamp(text).in(place_.reading.context.zone);
        if (!instant && !text.empty()) accounting::refuse_value("a time", text);
        return instant;
    }

    void read_heading(std::string_view line) {
        accounting::TextPool& pool = place_.pool;
        if (constexpr std::string_view subject = "Subject: Job "; line.starts_with(subject)) {
            std::string_view rest = line.substr(subject.size());
            const auto id = accounting::take_bracketed_id(rest);
            has_id_ = id && rest.starts_with(": <");
            if (!has_id_) return;
            run_.id = id.value();
            const std::size_t cluster_at = rest.rfind("> in cluster <");
            run_.name = pool.keep(own_name(rest.substr(3, std::min(cluster_at, rest.rfind('>')) - 3)));
            run_.cluster = pool.keep(after(line, "> in cluster <", ">"));
        } else if (line.find("> was submitted from host <") != std::string_view::npos) {
            run_.user = pool.keep(after(line, " by user <", ">"));
            run_.submit = moment(after(after(line, " by user <"), "> at "));
        } else if (line.starts_with("Job was executed on host(s) <")) {
            hosts_.push_back(add_slots(after(line, "host(s) <", ">"), run_));
            run_.partition = pool.keep(after(line, "in queue <", ">"));
        } else if (line.starts_with('<') && line.ends_with('>') && !hosts_.empty()) {
            hosts_.push_back(add_slots(after(line, "<", ">"), run_));
        } else if (line.ends_with("> was used as the working directory.")) {
            folder_ = line.substr(1, line.rfind('>') - 1);
        } else if (line.starts_with("Started at ")) {
            run_.start = moment(after(line, "Started at "));
        } else if (line.starts_with("Terminated at ") || line.starts_with("Results reported ")) {
            run_.end.fill(
                moment(line.starts_with("Results reported on ") ? after(line, " on ") : after(line, " at ")));
        }
    }

    void read_outcome(std::string_view line) {
        const auto number_after = [&](std::string_view lead) {
            std::string_view rest = after(line, lead);
            return std::max<std::int64_t>(0, accounting::take_digits(rest));
        };
        if (line == "Successfully completed.") {
            set_exit(run_, 0);
        } else if (line.starts_with("Exited")) {
            set_exit(run_, number_after("exit code "), number_after("signal termination: "));
            run_.state = accounting::State::failed;
        } else if (line.starts_with("TERM_")) {
            termination_ = termination_named(line.substr(0, line.find(':')));
        } else if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
            const std::string_view value = trim(line.substr(colon + 1));
            if (value != "-") figures_.offer(trim(line.substr(0, colon)), value);
        }
    }

    void finish() {
        if (!has_id_) throw Error("the report lacks its Subject, which names the job");
        if (run_.state == accounting::State::unknown)
            throw Error("the report is cut short before it says how the job ended");
        const auto seconds = [](std::string_view text) {
            return text.ends_with(" sec.") ? Maybe(parse_real(text.substr(0, text.size() - 5)))
                                           : Maybe<double>();
        };
        const auto size = [](std::string_view text) { return parse_size(text, {}); };
        set_termination(run_, termination_, place_.pool);
        set_hosts(run_, hosts_, place_.pool);
        run_.cpu_s = figures_.amount("CPU time", seconds);
        run_.elapsed_s = accounting::narrow<std::int32_t>(figures_.amount("Run time", seconds));
        run_.mem_peak_bytes = figures_.amount("Max Memory", size);
        run_.mem_source = accounting::MemorySource::node_peaks;
        run_.mem_alloc_bytes = figures_.amount("Total Requested Memory", size);
        const accounting::Reading& reading = place_.reading;
        set_memory_parts(run_, reading.options.site_settings);
        if (std::error_code failure; reading.options.keep_submission && reading.input.size() > 0)
            run_.details().submission.std_out =
                place_.pool.keep(std::filesystem::absolute(reading.input.name(), failure).string());
        complete_run(run_);
    }

    const accounting::RecordPlace& place_;
    Run& run_;
    bool has_id_ = false;
    std::string_view folder_;
    std::vector<std::string_view> hosts_;
    const Termination* termination_ = nullptr;
    accounting::NamedValues<figure_names> figures_;
};

void read_reports(accounting::Reading& reading) {
    const auto parse = [](std::string_view text, const accounting::RecordPlace& place, Run& run) {
        Report(place, run).read(text);
        return true;
    };
    read_records(reading, {scheduler, starts_report, parse});
}

}  // namespace

std::string without_report(std::string_view output) {
    std::string kept;
    std::string reason;
    bool in_report = false;
    bool follows_a_run = false;  // What comes next is a later run's.
    while (!output.empty()) {
        const std::string_view line = accounting::take_line(output);
        in_report |= starts_report(line) || (line.starts_with("-----") && starts_report(output));
        if (in_report) {
            if (starts_report(line)) reason.clear();
            if (line.starts_with("TERM_")) reason = std::string(line) + '\n';
            in_report = !line.starts_with(last_words);
            follows_a_run = !in_report && line.find(" above ") != std::string_view::npos;
            if (!in_report && !follows_a_run) kept.clear();
        } else if (!trim(line).empty() && line != "PS:" && !line.starts_with("Read file <")) {
            if (std::exchange(follows_a_run, false)) kept.clear();
            kept.append(line) += '\n';
        }
    }
    return kept + reason;
}

const accounting::Format report_format{.name = "LSF's report",
                                       .recognises =
                                           [](std::string_view head, const accounting::ReadOptions&) {
                                               return accounting::has_line(head, starts_report, SIZE_MAX);
                                           },
                                       .make_reader = accounting::each_input_with<read_reports>,
                                       .may_follow_text = true};

}  // namespace sextant::lsf
