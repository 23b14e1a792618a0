#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "sextant/import/export/reader.hpp"
#include "sextant/import/recording/identity.hpp"

namespace sextant::exports {

/// Up to schema 3, a run that was recorded outside Slurm was named after some journal in its folder.
class UnmarkedRuns {
public:
    /// These were made outside Slurm. They are read only if there is need.
    explicit UnmarkedRuns(std::vector<std::string> journals) : unread_(std::move(journals)) {}

    /// If the entry is such a run, and began with one of the journals, gives it that journal's mark.
    void mark(const std::shared_ptr<ExportReader>& reader, Entry& entry);

private:
    std::vector<std::string> unread_;
    std::multimap<Instant, std::pair<std::string, recording::Recorder>> by_start_;
};

}  // namespace sextant::exports
