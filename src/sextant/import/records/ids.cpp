// The part of values.hpp that reads ids of jobs, array tasks and steps.

#include "sextant/import/records/digits.hpp"
#include "sextant/import/records/values.hpp"

namespace sextant::accounting {
namespace {

/// Calls `visit(first, last, stride)` for each range. False for bad notation.
template <typename Visit>
bool visit_task_ranges(std::string_view text, Visit visit) {
    text = text.substr(0, text.find('%'));
    do {
        const std::int64_t first = take_digits(text);
        const std::int64_t last = take_char(text, '-') ? take_digits(text) : first;
        const std::int64_t stride = take_char(text, ':') ? take_digits(text) : 1;
        if (first < 0 || last < first || last >= max_array_tasks || stride < 1) return false;
        visit(first, last, stride);
    } while (take_char(text, ','));
    return text.empty();
}

// Reads "[1-20%4]". Slurm itself shortens a long list, with "..." or by leaving out the bracket.
bool take_task_range(std::string_view& text, RecordId& id) {
    const std::size_t close = text.find(']');
    id.job.kind = JobId::Kind::array_range;
    id.tasks = text.substr(0, close);
    const bool whole = close != std::string_view::npos && !id.tasks.ends_with("...");
    text = close == std::string_view::npos ? "" : text.substr(close + 1);
    if (!whole) return id.tasks.find_first_not_of("0123456789,-:%+.") == std::string_view::npos;
    id.job.index = count_tasks(id.tasks).value_or(0);
    return id.job.index > 0;
}

}  // namespace

std::optional<StepId> parse_step_id(std::string_view text) {
    using Kind = StepId::Kind;
    const bool cut = text.ends_with('+');
    if (cut) text.remove_suffix(1);
    StepId id;
    if (const std::size_t plus = text.find('+'); plus != std::string_view::npos && !cut) {
        id.het_part = narrow<std::uint32_t>(parse_digits(text.substr(plus + 1)));
        if (!id.het_part) return std::nullopt;
        text = text.substr(0, plus);
    }
    const auto names = [&](std::string_view name) {
        return cut ? !text.empty() && name.starts_with(text) : text == name;
    };
    if (names("batch") || text == "4294967294") {
        id.kind = Kind::batch;
    } else if (names("extern") || text == "4294967295") {
        id.kind = Kind::external;
    } else if (names("interactive")) {
        id.kind = Kind::interactive;
    } else if (!cut && text != "TBD") {
        const auto number = narrow<std::uint32_t>(parse_digits(text));
        if (!number) return std::nullopt;
        id.kind = Kind::numbered;
        id.number = *number;
    }
    return id;
}

bool read_record_id(std::string_view text, RecordId& id) {
    const auto take_number = [&](std::uint32_t& target) {
        const auto number = narrow<std::uint32_t>(Maybe(take_digits(text)));
        target = number.value_or(0);
        return static_cast<bool>(number);
    };
    if (!take_number(id.job.number)) return false;
    if (text.starts_with("_[")) {
        text.remove_prefix(2);
        if (!take_task_range(text, id)) return false;
    } else if (text.size() > 1 && (text[0] == '_' || text[0] == '+')) {
        id.job.kind = text[0] == '_' ? JobId::Kind::array_task : JobId::Kind::het_part;
        text.remove_prefix(1);
        if (!take_number(id.job.index) && text != "+") return false;
    }
    id.cut = text == "+";
    if (text.empty() || id.cut) return true;
    if (take_char(text, '.')) id.step = parse_step_id(text);
    return id.step.has_value();
}

std::optional<RecordId> parse_record_id(std::string_view text) {
    std::optional<RecordId> id(std::in_place);
    if (!read_record_id(text, *id)) id.reset();
    return id;
}

std::optional<std::uint32_t> count_tasks(std::string_view text) {
    std::int64_t count = 0;
    const bool valid =
        visit_task_ranges(text, [&](std::int64_t first, std::int64_t last, std::int64_t stride) {
            count += (last - first) / stride + 1;
        });
    return valid && count <= max_array_tasks ? std::optional(static_cast<std::uint32_t>(count))
                                             : std::nullopt;
}

std::vector<std::uint32_t> expand_tasks(std::string_view text) {
    std::vector<std::uint32_t> tasks;
    if (!count_tasks(text)) return tasks;
    visit_task_ranges(text, [&](std::int64_t first, std::int64_t last, std::int64_t stride) {
        for (std::int64_t task = first; task <= last; task += stride)
            tasks.push_back(static_cast<std::uint32_t>(task));
    });
    return tasks;
}

}  // namespace sextant::accounting
