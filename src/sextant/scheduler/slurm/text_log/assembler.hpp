#pragma once

#include <memory_resource>
#include <tuple>
#include <unordered_map>

#include "sextant/scheduler/slurm/text_log/jobs.hpp"

namespace sextant::accounting {

/// Joins the log's records into jobs, in whatever order they come.
class LogAssembler {
public:
    LogAssembler(TextPool& pool, bool keep_steps) : pool_(pool), keep_steps_(keep_steps) {}

    /// `file` counts the logs from 0.
    void apply(const LogRecord& record, std::uint32_t file, std::uint64_t line, const LogListener& listener);
    /// The steps' units are still as logged.
    std::deque<LogJob> finish();

private:
    std::uint32_t find_job(const LogRecord& record);
    std::uint32_t create_job(const LogRecord& record);
    LogStep* find_step(std::uint32_t job_index, std::uint32_t id);
    LogStep& create_step(std::uint32_t job_index, const LogRecord& record);
    void start(LogJob& job, const LogRecord& record);
    void step(std::uint32_t job_index, const LogRecord& record);
    void take_detail(LogStepDetail& detail, const LogRecord& record);
    void terminate(LogJob& job, const LogRecord& record);
    void remark(LogRemark::Kind kind, const LogRecord& record) const {
        (*listener_)({kind, line_, record, {}});
    }

    TextPool& pool_;
    bool keep_steps_;
    std::uint32_t file_ = 0;
    const LogListener* listener_ = nullptr;
    std::uint64_t line_ = 0;
    std::deque<LogJob> jobs_;
    /// Job, time, and whether it was suspended or resumed.
    std::vector<std::tuple<std::uint32_t, std::uint32_t, bool>> pauses_;
    /// Keeps the index's nodes together, and out from between the steps on the heap.
    std::pmr::monotonic_buffer_resource index_memory_;
    std::pmr::unordered_map<std::uint32_t, std::uint32_t> newest_{&index_memory_};  ///< By job id.
    std::unordered_map<std::uint64_t, std::uint32_t> superseded_;  ///< By job id and submit time.
    std::unordered_map<std::uint64_t, std::uint32_t>
        late_steps_;  ///< By job and step, past a job's first few.
};

}  // namespace sextant::accounting
