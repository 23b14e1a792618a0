#include "sextant/datafile/stat.hpp"

#include <fmt/format.h>

#include "sextant/base/text/strings.hpp"
#include "sextant/datafile/events.hpp"
#include "sextant/datafile/partition.hpp"
#include "sextant/datafile/walk.hpp"

namespace sextant::datafile {

EventId EventId::parse(std::string_view text) {
    EventId id;
    for (std::string_view path : split(text, ",")) {
        if (path.starts_with('/')) path.remove_prefix(1);
        const std::size_t slash = path.rfind('/');
        if (slash == std::string_view::npos || slash == 0 || slash + 1 == path.size()) {
            throw UsageError(
                fmt::format("the event ID '{}' must be GROUP/DATASET, such as /spill/evt", text));
        }
        const std::string table = fmt::format("/{}", path.substr(0, slash));
        if (!id.table.empty() && id.table != table) {
            throw UsageError(fmt::format("the event ID columns '{}' must all be in one group", text));
        }
        id.table = table;
        id.columns.emplace_back(path.substr(slash + 1));
    }
    return id;
}

FileStats stat_file(const std::string& path, const StatRequest& request, const Context& context) {
    LinkedFiles files(path, context.diagnostics);
    FileStats stats = walk(files, request, context.threads);
    const auto failure = analyse_events(files, request, context, stats);
    if (request.ranks > 0) {
        if (failure) throw Error(*failure);
        if (!stats.events) throw Error(path + ": has no events to partition; name their ID column with -e");
        stats.events->partition = partition_events(stats.events->bytes, request.ranks);
    }
    return stats;
}

}  // namespace sextant::datafile
