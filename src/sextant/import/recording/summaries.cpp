#include "sextant/import/recording/summaries.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "sextant/import/recording/journal.hpp"

namespace sextant::recording {
namespace {

std::optional<journal::Record> record_ending(std::string_view bytes, journal::Type type) {
    const auto record = journal::next_record(bytes, bytes.rfind(journal::marker), quick_checksum);
    const bool fits = record && record->end() == bytes.size() && record->type == type &&
                      record->version <= journal::format_version;
    return fits ? record : std::nullopt;
}

/// Moves `offset` from the end of that recorder's records to their beginning.
std::optional<Closing> closing_before(const JournalFile& file, std::uint64_t& offset) {
    for (const std::uint64_t reach : {std::size_t{2048}, journal::max_payload_size}) {
        const std::uint64_t base = offset - std::min(reach, offset);
        const std::string tail = file.read(base, offset - base);
        if (tail.size() != offset - base) break;
        const auto end = record_ending(tail, journal::Type::end);
        if (!end) break;
        const std::string_view before = std::string_view(tail).substr(0, end->offset);
        if (before.find(journal::marker) == std::string_view::npos) continue;
        const auto summary = record_ending(before, journal::Type::summary);
        if (!summary || summary->writer != end->writer) break;
        const auto bytes = Numbers<journal::Summary>(summary->payload).whole(journal::Summary::bytes);
        if (!bytes || std::cmp_greater(*bytes, base + summary->offset)) break;
        offset = base + summary->offset - static_cast<std::uint64_t>(*bytes);
        return Closing{end->writer, std::string(summary->payload), std::string(end->payload)};
    }
    return std::nullopt;
}

}  // namespace

std::vector<Closing> closings_of(const JournalFile& file) {
    std::vector<Closing> closings;
    for (std::uint64_t size = file.size(); size > 0;) {
        std::optional<Closing> closing = closing_before(file, size);
        if (!closing) return {};
        closings.push_back(std::move(*closing));
    }
    std::ranges::reverse(closings);
    return closings;
}

}  // namespace sextant::recording
