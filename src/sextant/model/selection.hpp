#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sextant/model/hostlist.hpp"
#include "sextant/model/profile.hpp"

namespace sextant::profile {

/// Whole numbers written as "0-3,8".
class NumberRanges {
public:
    /// Throws UsageError.
    void add(std::string_view text);
    [[nodiscard]] bool empty() const { return ranges_.empty(); }
    [[nodiscard]] bool contains(std::int64_t number) const;

private:
    std::vector<std::pair<std::int64_t, std::int64_t>> ranges_;
};

/// Which series of a profile to use. What is left empty selects everything.
struct Selection {
    std::vector<StepId> named_steps;
    NumberRanges numbered_steps;
    std::vector<HostList> nodes;
    NumberRanges ranks;  ///< Leaves out node-wide series.
    std::string series;  ///< A kind's name in any case; "Task" and "Lustre" work too.

    /// Adds "0,2-4,batch". Throws UsageError.
    void add_steps(std::string_view text);
};

/// In order of step, node and series; may be empty.
std::vector<SeriesRef> select(const Profile& profile, const Selection& selection = {});

/// Says which part of a selection matches nothing, and what there is instead.
std::string explain_empty_selection(const Profile& profile, const Selection& selection);

}  // namespace sextant::profile
