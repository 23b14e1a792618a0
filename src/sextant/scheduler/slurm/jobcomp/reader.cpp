#include "sextant/scheduler/slurm/jobcomp/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/import/records/lines.hpp"
#include "sextant/import/records/tres.hpp"
#include "sextant/import/records/values.hpp"

namespace sextant::accounting {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;
/// Up to 23.11 a record is cut here and loses its newline, so the next one continues the line.
constexpr std::size_t cut_length = 1023;

bool starts_completion(std::string_view text) {
    constexpr std::string_view key = "JobId=";
    if (!text.starts_with(key)) return false;
    const std::size_t end = text.find_first_not_of("0123456789", key.size());
    return end != nowhere && end > key.size() && text.substr(end).starts_with(" UserId=");
}

/// Key=value pairs that hold no free text.
class Pairs {
public:
    /// A value that the text ends in may be cut, unless it is `whole`.
    void add(std::string_view text, bool whole) {
        auto words = split(text, " ");
        if (!whole) words.pop_back();
        for (const std::string_view word : words) {
            const std::size_t equals = word.find('=');
            if (equals != nowhere) pairs_.emplace_back(word.substr(0, equals), word.substr(equals + 1));
        }
    }

    /// Empty if absent.
    std::string_view operator[](std::string_view key) const {
        const auto found = std::ranges::find(pairs_, key, &Pair::first);
        return found == pairs_.end() || found->second == "(null)" ? "" : found->second;
    }

    template <typename Number>
    [[nodiscard]] Maybe<Number> number(std::string_view key) const {
        return narrow<Number>(parse_digits((*this)[key]));
    }

private:
    using Pair = std::pair<std::string_view, std::string_view>;
    std::vector<Pair> pairs_;
};

// A name may hold " JobState=" too, so the real one is known by the keys that follow it.
std::size_t find_state_key(std::string_view record, std::size_t from) {
    constexpr std::array<std::string_view, 8> keys{" JobState=", " Partition=", " TimeLimit=", " StartTime=",
                                                   " EndTime=",  " NodeList=",  " NodeCnt=",   " ProcCnt="};
    std::size_t best = nowhere;
    std::size_t best_count = 2;
    for (std::size_t at = record.find(keys[0], from); at != nowhere; at = record.find(keys[0], at + 1)) {
        std::size_t count = 0;
        for (std::size_t next = at;
             count < keys.size() && next != nowhere && record.substr(next).starts_with(keys[count]);
             ++count) {
            next = record.find(' ', next + 1);
        }
        if (count < best_count) continue;
        best = at;
        best_count = count;
    }
    return best;
}

// "alice(2001)"
std::string_view owner_name(std::string_view value) {
    const std::size_t open = value.rfind('(');
    if (open == nowhere || !value.ends_with(')')) return value;
    const std::string_view name = value.substr(0, open);
    return name.empty() || name == "Unknown" ? value.substr(open + 1, value.size() - open - 2) : name;
}

JobId completion_id(const Pairs& pairs, std::uint32_t raw_id) {
    const auto joined = [&](const char* number_key, const char* index_key, JobId::Kind kind) {
        const auto number = pairs.number<std::uint32_t>(number_key);
        const auto index = pairs.number<std::uint32_t>(index_key);
        return number.value_or(0) > 0 && index && *index < max_array_tasks
                   ? std::optional(JobId{*number, *index, kind})
                   : std::nullopt;
    };
    if (const auto id = joined("ArrayJobId", "ArrayTaskId", JobId::Kind::array_task)) return *id;
    if (const auto id = joined("HetJobId", "HetJobOffset", JobId::Kind::het_part)) return *id;
    return joined("PackJobId", "PackJobOffset", JobId::Kind::het_part).value_or(JobId{raw_id});
}

void fill_completion(Run& run, const Pairs& pairs, const Zone& zone, TextPool& pool) {
    run.id = completion_id(pairs, *run.raw_id);
    run.user = pool.keep(owner_name(pairs["UserId"]));
    run.group = pool.keep(owner_name(pairs["GroupId"]));
    run.partition = pool.keep(pairs["Partition"]);
    run.account = pool.keep(pairs["Account"]);
    run.qos = pool.keep(pairs["QOS"]);
    run.cluster = pool.keep(pairs["Cluster"]);
    run.node_list = pool.keep(pairs["NodeList"]);
    // A record is written when a run ends, so a job that is pending again was requeued.
    if (run.state == State::pending) run.state = State::requeued;
    if (const auto minutes = pairs.number<std::int32_t>("TimeLimit"))
        run.limit_s = narrow<std::int32_t>(Maybe(*minutes * 60.0));
    set_period(run, parse_stamp(pairs["StartTime"]), parse_stamp(pairs["EndTime"]), zone);
    run.submit = parse_stamp(pairs["SubmitTime"]).in(zone);
    const Maybe<Instant> eligible = parse_stamp(pairs["EligibleTime"]).in(zone);
    if (run.submit && eligible) run.held_s = narrow<std::int32_t>(Maybe(*eligible - *run.submit));
    parse_exit_code(pairs["ExitCode"], run);

    const bool no_nodes = pairs["NodeCnt"] == "0";
    if (!no_nodes) {
        run.cpus = pairs.number<std::int32_t>("ProcCnt");
        run.nodes = pairs.number<std::int32_t>("NodeCnt");
    }
    Tres requested;
    parse_gres(pairs["Gres"], requested);
    if (!pairs["Tres"].empty() && !parse_tres(pairs["Tres"], requested)) requested = {};
    take_resources(run, {}, requested, pool);
    forget_start_without_nodes(run, no_nodes);
}

class CompletionReader {
public:
    explicit CompletionReader(Reading& reading) : reading_(reading), queue_(reading) {}

    void read() {
        while (const auto line = reading_.input.read_line()) {
            if (starts_completion(*line) || !is_open()) {
                finish_record();
                line_ = reading_.input.line_number();
            } else {
                record_ += '\n';
            }
            record_ += *line;
            while (record_.size() > cut_length &&
                   starts_completion(std::string_view(record_).substr(cut_length))) {
                take(std::string_view(record_).substr(0, cut_length), false);
                record_.erase(0, cut_length);
                line_ = reading_.input.line_number();
            }
        }
        finish_record();
        queue_.flush();
    }

private:
    // Only the name and the folder can hold a newline.
    [[nodiscard]] bool is_open() const {
        constexpr std::size_t longest_open_record = 16384;
        return starts_completion(record_) && record_.size() < longest_open_record &&
               !record_.ends_with(' ') && record_.find(" ExitCode=", record_.rfind(" ProcCnt=")) == nowhere;
    }

    void finish_record() {
        const bool whole =
            record_.ends_with(' ') || record_.find(" ExitCode=", record_.rfind(' ')) != nowhere;
        if (!trim(record_).empty() && !record_.starts_with('#') && !is_prompt(record_)) take(record_, whole);
        record_.clear();
    }

    void take(std::string_view record, bool whole) {
        constexpr std::string_view name_key = " Name=";
        const std::size_t name_at = starts_completion(record) ? record.find(name_key) : nowhere;
        if (name_at == nowhere) return reading_.bad_line(line_, "not a job completion record; skipped");
        const std::size_t state_at = find_state_key(record, name_at);
        const std::size_t folder_at = record.find(" WorkDir=", state_at);
        const std::size_t tail_at = record.rfind(" ReservationName=");
        Pairs pairs;
        pairs.add(record.substr(0, name_at), true);
        if (state_at != nowhere)
            pairs.add(record.substr(state_at, folder_at - state_at), folder_at != nowhere);
        const bool has_tail = tail_at != nowhere && folder_at < tail_at;
        if (has_tail) pairs.add(record.substr(tail_at), whole);

        RunBuilder builder(false);
        Run& run = builder.run;
        run.raw_id = pairs.number<std::uint32_t>("JobId");
        const auto state = parse_state(pairs["JobState"]);
        const bool cut = record.size() == cut_length && !whole;
        if (!run.raw_id || (!cut && (!state || folder_at == nowhere))) {
            return reading_.bad_line(line_, "the record is incomplete or damaged; skipped");
        }
        if (cut || (has_tail && !whole)) {
            reading_.bad_line(
                line_, fmt::format("the record of job {} is cut at {} bytes; its later fields are unknown",
                                   *run.raw_id, record.size()));
        }
        run.state = state.value_or(State::unknown);
        run.name = reading_.pool().keep(record.substr(0, state_at).substr(name_at + name_key.size()));
        fill_completion(run, pairs, reading_.context.zone, reading_.pool());
        queue_.push(builder.finish());
    }

    Reading& reading_;
    RunQueue queue_;
    std::string record_;
    std::uint64_t line_ = 0;
};

void read_jobcomp(Reading& reading) {
    CompletionReader(reading).read();
}

bool recognises_jobcomp(std::string_view head, const ReadOptions& /*options*/) {
    // tail -c and log rotation may leave part of a record at the start.
    for (std::size_t line = 0; line <= max_title_lines; ++line) {
        if (starts_completion(take_line(head))) return true;
    }
    return false;
}

}  // namespace

const Format jobcomp_format{"job completion log", recognises_jobcomp, each_input_with<read_jobcomp>};

}  // namespace sextant::accounting
