#include "sextant/import/records/resize.hpp"

#include <algorithm>

#include "sextant/import/records/values.hpp"

namespace sextant::accounting {
namespace {

double core_seconds_of(const Run& run) {
    return static_cast<double>(run.elapsed_s.value_or(0)) * run.cpus.value_or(0);
}

void share_cpu_time(std::span<Run* const> sizes) {
    double core_s = 0;
    for (const Run* size : sizes) {
        if (!size->cpus || !size->elapsed_s || (size != sizes.back() && size->cpu_s)) return;
        core_s += core_seconds_of(*size);
    }
    if (core_s <= 0 || is_active(sizes.back()->state)) return;
    for (const auto time : {&Run::cpu_s, &Run::user_cpu_s, &Run::system_cpu_s}) {
        const Maybe<double> whole = sizes.back()->*time;
        if (!whole) continue;
        for (Run* size : sizes) size->*time = *whole * core_seconds_of(*size) / core_s;
    }
}

}  // namespace

void join_sizes(std::span<Run* const> runs) {
    std::size_t first = 0;
    for (std::size_t index = 0; index < runs.size(); ++index) {
        if (runs[index]->state == State::resizing && index + 1 < runs.size()) {
            runs[index + 1]->earlier_sizes_s =
                narrow<std::int32_t>(Maybe<double>(runs[index]->time_needed_s())).value_or(0);
            continue;
        }
        if (index > first) share_cpu_time(runs.subspan(first, index + 1 - first));
        first = index + 1;
    }
}

}  // namespace sextant::accounting
