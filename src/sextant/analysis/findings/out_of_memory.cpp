#include <fmt/format.h>

#include "sextant/analysis/findings/rule.hpp"
#include "sextant/base/text/units.hpp"

// The state of the job or of a step is OUT_OF_MEMORY, or signal 9 ended it at 90% of its limit or more.
namespace sextant::analysis::rules::out_of_memory {
namespace {

Findings find(const JobReport& report, const Thresholds& /*thresholds*/) {
    const MemoryNeed& memory = report.need.memory;
    if (!memory.killed) return {};
    const std::optional<StepId> step = report.is_scheduled() ? memory.killed_step : std::nullopt;
    const bool reported =
        report.run().state == accounting::State::out_of_memory || report.run().step_out_of_memory;
    const auto limit = memory.killed_at_bytes;
    const bool own_limit = step && limit < memory.limit;
    std::vector<Place> where;
    if (report.output && report.output->where) where.push_back(*report.output->where);
    const char* subject =
        report.output && report.output->cause != nullptr && report.output->cause->is_signal_9
            ? "One of its processes"
            : "The job";
    return {
        {.severity = Severity::critical,
         .message = fmt::format("{} was killed {}{}.", step ? "Step " + step->name() : subject,
                                reported ? "for lack of memory" : "by signal 9 at its memory limit",
                                limit ? ", with " + format_bytes(*limit) +
                                            (memory.is_virtual ? " of address space" : "") +
                                            (report.run().nodes || !memory.is_virtual ? " on each node" : "")
                                      : ""),
         .remedy = own_limit ? std::string(reworded(report.run(), "step_memory",
                                                    "The step had less memory than the job. Give it more."))
                   : report.need.cpu.ranks > 1 ? "Ask for more memory, or spread the ranks over more nodes."
                                               : "Ask for more memory.",
         .step = step ? std::optional(step->name()) : std::nullopt,
         .amount = limit,
         .amount_unit = "bytes",
         .where = where}};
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
