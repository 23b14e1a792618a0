#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sextant/base/context.hpp"
#include "sextant/import/recording/reader.hpp"
#include "sextant/input/site_store.hpp"

namespace sextant::input {

/// The folder in the default place that was written to last. Empty if there is none.
std::string latest_recording_folder();

/// The journals of one job, as they appear and grow.
class WatchedJournals {
public:
    /// Without `places`, it looks in the default place, and for `in_store` in the site's. Without `job_id` it
    /// follows the job that was written to last.
    WatchedJournals(std::vector<std::string> places, const std::string& job_id, std::string cluster,
                    StoreKey in_store = {});

    /// Valid until the next call. Nothing while there is no journal. Throws Error.
    std::optional<profile::Profile> read(const Context& context);

    /// The folder that it reads, once it has found one.
    [[nodiscard]] std::string place() const { return places_.empty() ? "" : places_.front(); }

private:
    void choose_newest();

    std::vector<std::string> places_;
    std::optional<std::string> job_id_;  ///< Empty for a recording made outside Slurm.
    std::string cluster_;
    StoreKey in_store_;
    std::set<std::string> seen_;
    std::vector<std::string> paths_;
    recording::Reader reader_;
};

}  // namespace sextant::input
