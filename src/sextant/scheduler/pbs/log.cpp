// The server's accounting log: "03/31/2025 10:59:25;E;123.server;user=ann queue=batch ...".

#include <unordered_set>

#include "sextant/base/error.hpp"
#include "sextant/scheduler/pbs/pbs.hpp"

namespace sextant::pbs {
namespace {

using accounting::State;

constexpr std::size_t type_at = std::string_view("03/31/2025 10:59:25;").size();

bool starts_entry(std::string_view text) {
    return text.size() > type_at + 2 && text[2] == '/' && text[5] == '/' && text[13] == ':' &&
           text[type_at - 1] == ';' && text[type_at + 1] == ';';
}

/// A value with blanks is in quotes of either kind.
void split_attributes(std::string_view text, Attributes& attributes) {
    for (std::size_t at = 0; at < text.size();) {
        std::size_t end = std::min(text.find(' ', at), text.size());
        const std::string_view word = text.substr(at, end - at);
        if (const std::size_t equals = word.find('='); equals != std::string_view::npos) {
            std::string_view value = word.substr(equals + 1);
            const std::size_t closing = value.starts_with('"') || value.starts_with('\'')
                                            ? text.find(value.front(), at + equals + 2)
                                            : std::string_view::npos;
            if (closing != std::string_view::npos) {
                value = text.substr(at + equals + 2, closing - at - equals - 2);
                end = closing;
            }
            attributes.offer(word.substr(0, equals), value);
        }
        at = end + 1;
    }
}

/// E ends a job, and R a run that will be repeated. D, a deletion, is only a remark.
bool parse_entry(std::string_view line, const accounting::RecordPlace& place, Run& run) {
    if (!starts_entry(line)) throw Error("not an entry of PBS's accounting log");
    const char type = line[type_at];
    if (type != 'E' && type != 'R' && type != 'D') return false;
    line.remove_prefix(type_at + 2);
    const std::size_t id_end = std::min(line.find(';'), line.size());
    // Reservations and licences have ids of their own.
    if (type == 'D' && line.find_first_of("0123456789") != 0) return false;
    if (!read_id(line.substr(0, id_end), place.pool, run) && type != 'D') return false;
    if (type == 'D') {
        accounting::mark_as_remark(run);
        return true;
    }
    Attributes attributes;
    split_attributes(line.substr(std::min(id_end + 1, line.size())), attributes);
    // Older releases say nothing of a run that is repeated.
    if (type == 'R' && attributes["end"].empty()) return false;
    if (attributes["end"].empty() || (type == 'E' && attributes["Exit_status"].empty()))
        throw Error("the entry is cut short: it lacks its end or Exit_status");
    read_attributes(attributes, place, run);
    if (type == 'R' && run.state != State::node_fail) run.state = State::requeued;
    return true;
}

class LogReader final : public accounting::FormatReader {
public:
    void read(accounting::Reading& reading) override {
        read_records(reading, {scheduler, nullptr, parse_entry,
                               [this](std::vector<Run>& runs) { apply_deletions(runs); }});
    }

private:
    /// A deletion precedes the end that it causes, perhaps in the file of the day before.
    void apply_deletions(std::vector<Run>& runs) {
        for (Run& run : runs) {
            const std::uint64_t array = std::uint64_t{run.id.number} << 32U;
            const std::uint64_t key =
                array | (run.id.kind == accounting::JobId::Kind::plain ? 0 : run.id.index + 1);
            if (accounting::is_remark(run)) {
                deleted_.insert(key);
            } else if (run.state != State::completed &&
                       (deleted_.erase(key) > 0 || deleted_.contains(array))) {
                note_deletion(run);
            }
        }
    }

    std::unordered_set<std::uint64_t> deleted_;
};

}  // namespace

const accounting::Format log_format{
    "PBS's accounting log",
    [](std::string_view head, const accounting::ReadOptions&) {
        return accounting::has_line(head, starts_entry);
    },
    []() -> std::unique_ptr<accounting::FormatReader> { return std::make_unique<LogReader>(); }};

}  // namespace sextant::pbs
