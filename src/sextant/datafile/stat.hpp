#pragma once

#include <string>
#include <vector>

#include "sextant/base/context.hpp"
#include "sextant/base/error.hpp"
#include "sextant/datafile/model.hpp"

namespace sextant::datafile {

/// The columns of one table that together identify an event. Stored keys are named after the last.
struct EventId {
    std::string table;  ///< "/spill"
    std::vector<std::string> columns;

    /// From "/spill/evt" or "/spill/run,/spill/subrun,/spill/evt". Throws UsageError.
    static EventId parse(std::string_view text);
};

/// The file lacks the event table or ID column that the request names.
class MissingEventId : public Error {
public:
    MissingEventId(const std::string& message, bool group) : Error(message), group_is_missing(group) {}

    bool group_is_missing;
};

struct StatRequest {
    std::optional<EventId> event_id;  ///< If not given, the NOvA and MicroBooNE layouts are recognised.
    bool find_events = true;
    bool trust_keys = false;
    std::uint64_t ranks = 0;  ///< Partition the events over this many, if not 0.
    std::size_t top = 5;      ///< The length of each list of the largest things.
    bool list_datasets = false;
};

/// Throws only if the file cannot be read at all, or lacks what the request needs. Other faults become
/// findings.
FileStats stat_file(const std::string& path, const StatRequest& request, const Context& context);

}  // namespace sextant::datafile
