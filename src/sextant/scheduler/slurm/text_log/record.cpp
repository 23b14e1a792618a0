#include "sextant/scheduler/slurm/text_log/record.hpp"

#include <algorithm>
#include <span>

#include "sextant/base/text/strings.hpp"

namespace sextant::accounting {
namespace {

/// Walks a line's fields. A fault is remembered, so that callers check once.
class LogCursor {
public:
    explicit LogCursor(std::string_view line) : at_(line.data()), end_(line.data() + line.size()) {}

    [[nodiscard]] bool done() const { return at_ == end_; }
    [[nodiscard]] std::string_view rest() const { return {at_, end_}; }
    [[nodiscard]] std::optional<std::string_view> fault() const { return fault_; }

    std::string_view word() {
        const char* const first = at_;
        while (at_ != end_ && *at_ != ' ') ++at_;
        const std::string_view text(first, at_);
        if (first == end_) fail(true);
        if (at_ != end_) ++at_;
        return text;
    }

    /// The low 32 bits, which makes -2 and 4294967294 the same.
    std::uint32_t number() {
        // Most of a step's fields are zero.
        if (end_ - at_ >= 2 && at_[0] == '0' && at_[1] == ' ') {
            at_ += 2;
            return 0;
        }
        const bool negative = at_ != end_ && *at_ == '-';
        if (negative) ++at_;
        const auto value = static_cast<std::uint32_t>(digits());
        close_field();
        return negative ? 0U - value : value;
    }

    bool skip(std::string_view fields) {
        const bool found = rest().starts_with(fields);
        if (found) at_ += fields.size();
        return found;
    }

    /// Fills counts that are all 0 so far.
    void counts(std::span<std::uint32_t> targets) {
        for (std::size_t index = 0; index < targets.size();) {
            if (targets.size() - index >= 4 && skip("0 0 0 0 ")) {
                index += 4;
            } else {
                targets[index++] = number();
            }
        }
    }

    double decimal() {
        auto value = static_cast<double>(digits());
        had_fraction_ = at_ != end_ && *at_ == '.';
        if (had_fraction_) {
            const char* const first = ++at_;
            const auto fraction = static_cast<double>(digits());
            double scale = 1;
            for (const char* digit = first; digit != at_ && !fault_; ++digit) scale *= 10;
            value += fraction / scale;
        }
        close_field();
        return value;
    }
    [[nodiscard]] bool had_fraction() const { return had_fraction_; }

    /// The writer divided by the task count, so a mean may be "nan" or "inf".
    Maybe<float> mean() {
        if (at_ != end_ && (*at_ == 'n' || *at_ == 'i' || *at_ == '-')) {
            word();
            return {};
        }
        return static_cast<float>(decimal());
    }

private:
    std::uint64_t digits() {
        constexpr std::ptrdiff_t max_digits = 20;
        const char* at = at_;
        std::uint64_t value = 0;
        for (; at != end_ && static_cast<unsigned char>(*at - '0') < 10; ++at) {
            value = (value * 10) + static_cast<unsigned char>(*at - '0');
        }
        if (at == at_ || at - at_ > max_digits) fail(at_ == end_);
        at_ = at;
        return value;
    }
    void close_field() {
        if (at_ == end_) return;
        if (*at_ != ' ') fail(false);
        ++at_;
    }
    void fail(bool ended) {
        if (!fault_)
            fault_ = ended ? "the record has too few fields" : "a field that must be a number is not";
    }

    const char* at_;
    const char* end_;
    std::optional<std::string_view> fault_;
    bool had_fraction_ = false;
};

void parse_log_start(LogCursor& cursor, LogRecord& record) {
    record.name = cursor.word();
    record.track_steps = cursor.number() != 0;
    record.priority = cursor.number();
    record.cpus = cursor.number();
    record.nodes = cursor.word();
    record.account = cursor.rest();
}

/// "0 1 0 0 phys 4294967295": four node indexes, then from 1.2 on the account and who asked for the kill.
bool parse_log_step_ending(LogCursor cursor, LogRecord& record) {
    std::array<std::uint32_t, log_measures> nodes{};
    for (auto& node : nodes) node = cursor.number();
    if (cursor.fault()) return false;
    for (std::size_t measure = 0; measure < log_measures; ++measure) {
        record.usage.extremes[measure].node = nodes[measure];
    }
    record.account = cursor.rest();
    if (const std::size_t blank = record.account.rfind(' '); blank != std::string_view::npos) {
        LogCursor last(record.account.substr(blank + 1));
        const std::uint32_t uid = last.number();
        if (!last.fault()) {
            record.killed_by = uid;
            record.account = record.account.substr(0, blank);
        }
    }
    return true;
}

/// Before 2.2.4 a step's name kept its blanks, so the name runs up to the word before the node indexes.
void parse_log_step_names(LogCursor& cursor, LogRecord& record) {
    record.name = cursor.word();
    record.lacks_fields = cursor.done();
    while (!cursor.done()) {
        if (!record.nodes.empty()) {
            record.name = std::string_view(record.name.begin(), record.nodes.end());
            record.has_blank_in_name = true;
        }
        record.nodes = cursor.word();
        if (cursor.done() || parse_log_step_ending(cursor, record)) return;
        if (cursor.rest().size() < 48 &&
            cursor.rest().find_first_not_of("0123456789 ") == std::string_view::npos) {
            record.lacks_fields = true;
            return;
        }
    }
}

void parse_log_step(LogCursor& cursor, LogRecord& record) {
    record.step = cursor.number();
    record.state = cursor.number();
    record.wait_status = cursor.number();
    record.tasks = cursor.number();
    record.cpus = cursor.number();
    record.elapsed = cursor.number();
    cursor.counts(record.cpu.counts);
    cursor.counts(record.usage.rusage);
    for (auto& extreme : record.usage.extremes) {
        if (cursor.skip("0 0 0.00 ")) {  // As every step has at its start.
            extreme = {0.0, 0.0F, 0U};
            record.cpu_has_decimals = false;
            continue;
        }
        if (!cursor.done()) extreme.value = cursor.decimal();
        record.cpu_has_decimals = cursor.had_fraction();
        if (!cursor.done()) extreme.task = cursor.number();
        if (!cursor.done()) extreme.mean = cursor.mean();
    }
    record.lacks_fields = cursor.done();
    if (!cursor.done()) parse_log_step_names(cursor, record);
}

}  // namespace

// Flattened, the cursor stays in registers.
[[gnu::flatten]] std::optional<std::string_view> parse_log_record(std::string_view line, LogRecord& record) {
    LogCursor cursor(line);
    record.job = cursor.number();
    record.partition = cursor.word();
    record.submit = cursor.number();
    record.time = cursor.number();
    record.uid = cursor.number();
    record.gid = cursor.number();
    record.block = cursor.word();
    cursor.word();
    const std::uint32_t type = cursor.number();
    if (cursor.fault())
        return "not an accounting record (those are plain text, without colour codes or no-break spaces)";
    if (type > static_cast<std::uint32_t>(LogRecord::Type::terminated)) return "unknown record type";

    record.type = static_cast<LogRecord::Type>(type);
    if (record.type == LogRecord::Type::start) {
        parse_log_start(cursor, record);
    } else if (record.type == LogRecord::Type::step) {
        parse_log_step(cursor, record);
    } else {
        record.elapsed = cursor.number();
        record.state = cursor.number();
        if (!cursor.done()) record.killed_by = cursor.number();
        if (!cursor.done()) record.wait_status = cursor.number();
    }
    return cursor.fault();
}

[[gnu::flatten]] std::uint32_t log_job_of(std::string_view line) {
    return LogCursor(line).number();
}

bool looks_like_text_log(std::string_view head) {
    constexpr std::size_t lines_tried = 50;
    auto lines = split(head, "\n");
    lines.resize(std::min(lines.size(), lines_tried));
    return std::any_of(lines.begin(), lines.end(), [](std::string_view line) {
        LogRecord record;
        return !parse_log_record(trim(line), record);
    });
}

}  // namespace sextant::accounting
