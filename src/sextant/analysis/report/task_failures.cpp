#include "sextant/analysis/report/task_failures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <utility>

#include "sextant/analysis/figures/ending.hpp"
#include "sextant/base/text/strings.hpp"

namespace sextant::analysis {
namespace {

using accounting::State;

constexpr std::size_t failed_to_read = 1000;

std::tuple<State, int, int> status_of(const accounting::Run& run) {
    return {run.state, run.exit_code.value_or(0), run.signal.value_or(0)};
}

/// What stays the same when tasks fail alike on different inputs: the kind of error, and its place.
std::string signature_of(const Diagnosis& output) {
    std::string text(output.cause->name);
    if (output.where) text += fmt::format(" {}:{}", output.where->file, output.where->line.value_or(0));
    if (!output.cause->clause.empty()) return text;
    std::size_t words_left = output.where ? 1 : 3;
    for (const std::string_view word : split(output.reason, " ")) {
        if (word.find_first_of("0123456789/'\"") != std::string_view::npos) continue;
        text += fmt::format(" {}", word);
        if (--words_left == 0) break;
    }
    return text;
}

}  // namespace

TaskOutputs::TaskOutputs(std::span<const accounting::Job> tasks, const JobContextOf& job_context_of)
    : job_context_of_(job_context_of) {
    const std::size_t failed = std::ranges::count_if(tasks, [](const accounting::Job& task) {
        return task.last().started && !is_active(task.last().state) && !ran_to_end(task.last());
    });
    stride_ = std::max<std::size_t>(1, (failed + failed_to_read - 1) / failed_to_read);
}

bool TaskOutputs::is_wanted(const accounting::Run& run, const Need& need) {
    if (need.ran_to_end) {
        constexpr std::size_t enough_successes = 100;
        if (successes_read_ == enough_successes) return false;
        doubts_unread_tasks_ |= completed_read_ == failed_to_read;
        if (!doubts_unread_tasks_) ++completed_read_;
        return !doubts_unread_tasks_;
    }
    if (run.state != State::failed && run.state != State::completed) return false;
    // A rare status is read in full, and the rest at even steps.
    constexpr std::size_t first_few = 10;
    const std::size_t alike = failed_by_status_[status_of(run)]++;
    const bool wanted = (alike < first_few || alike % stride_ == 0) && failed_read_ < 2 * failed_to_read;
    ++(wanted ? failed_read_ : failed_unread_);
    return wanted;
}

std::shared_ptr<const Diagnosis> TaskOutputs::failure_of(const accounting::Job& task, const Need& need) {
    const accounting::Run& run = task.last();
    if (!job_context_of_ || !is_wanted(run, need)) return nullptr;
    auto output = diagnose(job_context_of_(task, OutputDepth::brief).printed, run, need, run.measured());
    if (need.ran_to_end && (!output || output->cause == nullptr)) {
        ++successes_read_;
        return nullptr;
    }
    return output && output->unread.empty() ? std::make_shared<const Diagnosis>(std::move(*output)) : nullptr;
}

std::vector<TaskGroup> group_failures(std::span<const TaskFigures> tasks) {
    std::map<std::tuple<State, std::string, int, int>, TaskGroup> alike;
    for (const TaskFigures& task : tasks) {
        const bool part_failed = task.outcome == State::completed && !task.ran_to_end;
        if (!is_task_failure(task.outcome) && !part_failed) continue;
        const auto [state, code, signal] = status_of(*task.run);
        if (task.outcome != State::failed && !part_failed) {
            alike[{task.outcome, "", 0, 0}].push_back(&task);
        } else if (task.output && task.output->says_why()) {
            alike[{task.outcome, signature_of(*task.output), 0, 0}].push_back(&task);
        } else {
            alike[{task.outcome, task.output ? "read" : "", code, signal}].push_back(&task);
        }
    }
    std::vector<TaskGroup> groups;
    groups.reserve(alike.size());
    for (auto& [key, group] : alike) groups.push_back(std::move(group));
    std::ranges::sort(groups, std::greater(), [&](const TaskGroup& group) {
        const TaskFigures& first = *group.front();
        return std::tuple(first.outcome == State::timeout || first.outcome == State::out_of_memory,
                          first.output != nullptr, group.size(), tasks.data() - &first);
    });
    return groups;
}

}  // namespace sextant::analysis
