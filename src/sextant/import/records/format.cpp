#include "sextant/import/records/format.hpp"

#include <fmt/format.h>

#include "sextant/base/text/strings.hpp"

namespace sextant::accounting {

TextPool& Reading::pool(unsigned worker) {
    while (set.pools.size() <= worker) set.pools.push_back(std::make_unique<TextPool>());
    return *set.pools[worker];
}

void Reading::add(std::vector<Run> runs) {
    if (source != 0) {  // Runs start with 0, and a visit to each of millions takes time.
        for (Run& run : runs) run.source = source;
    }
    if (options.sample_interval_s) {
        for (Run& run : runs) {
            if (run.scheduler == 0 && (options.sampled_cluster.empty() || run.cluster.empty() ||
                                       equal_ignoring_case(run.cluster.view(), options.sampled_cluster)))
                run.sample_interval_s = options.sample_interval_s;
        }
    }
    if (runs.empty()) return;
    set.run_storage.push_back(std::move(runs));
    if (on_added) on_added();
}

void Reading::bad_line(std::uint64_t line, std::string_view cause) const {
    context.diagnostics.damage(fmt::format("{}: line {}: {}", input.name(), line, cause));
}

void RunQueue::push(Run run) {
    constexpr std::size_t batch_size = 4096;
    if (!reading_.options.filter.wants_id(run)) return;
    runs_.push_back(std::move(run));
    if (runs_.size() == batch_size) flush();
}

}  // namespace sextant::accounting
