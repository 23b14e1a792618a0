#include <fmt/format.h>

#include "sextant/analysis/findings/common.hpp"
#include "sextant/analysis/findings/rule.hpp"
#include "sextant/base/text/units.hpp"

namespace sextant::analysis::rules::out_of_memory {
namespace {

Findings find(const JobReport& report, const Thresholds& /*thresholds*/) {
    const auto* starved = first_step_in(report.run(), accounting::State::out_of_memory);
    if (report.run().state != accounting::State::out_of_memory && starved == nullptr) return {};
    const auto limit = report.node_memory_bytes();
    return {{.severity = Severity::critical,
             .message = fmt::format("{} was killed for lack of memory{}.",
                                    starved != nullptr ? "Step " + starved->id.name() : "The job",
                                    limit ? ", with " + format_bytes(*limit) + " on each node" : ""),
             .remedy = "Ask for more memory, or spread the ranks over more nodes.",
             .step = starved != nullptr ? std::optional(starved->id.name()) : std::nullopt,
             .amount = limit,
             .amount_unit = "bytes"}};
}

}  // namespace

extern const Rule rule{
    .code = "out_of_memory",
    .title = "Out of memory",
    .needs = {.record = true},
    .about = Resource::memory,
    .find = find,
};

}  // namespace sextant::analysis::rules::out_of_memory
