#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <tuple>
#include <vector>

#include "sextant/analysis/report/whole_job.hpp"

// Why an array's tasks failed, at a cost that does not grow with their number.
namespace sextant::analysis {

using TaskGroup = std::vector<const TaskFigures*>;

/// Chooses the tasks whose output is read.
class TaskOutputs {
public:
    TaskOutputs(std::span<const accounting::Job> tasks, const JobContextOf& job_context_of);

    /// Null if it is not read, or shows a success. Ask once for each task, in order.
    std::shared_ptr<const Diagnosis> failure_of(const accounting::Job& task, const Need& need);

    /// So many tasks that Slurm calls completed had failed, that those unread cannot be taken for successes.
    [[nodiscard]] bool doubts_unread_tasks() const { return doubts_unread_tasks_; }
    [[nodiscard]] std::size_t failed_read() const { return failed_read_; }
    [[nodiscard]] std::size_t failed_unread() const { return failed_unread_; }

private:
    bool is_wanted(const accounting::Run& run, const Need& need);

    const JobContextOf& job_context_of_;
    std::size_t stride_ = 1;
    std::map<std::tuple<accounting::State, int, int>, std::size_t> failed_by_status_;
    std::size_t failed_read_ = 0;
    std::size_t failed_unread_ = 0;
    std::size_t completed_read_ = 0;
    std::size_t successes_read_ = 0;
    bool doubts_unread_tasks_ = false;
};

/// Those that failed alike: by their own causes where these are known, else by their status. Limits that ran
/// out come first, and then the largest.
std::vector<TaskGroup> group_failures(std::span<const TaskFigures> tasks);

}  // namespace sextant::analysis
