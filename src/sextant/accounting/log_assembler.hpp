#pragma once

#include <memory_resource>
#include <tuple>
#include <unordered_map>

#include "sextant/accounting/log.hpp"

namespace sextant::accounting {

/// Joins the log's records into jobs, in whatever order they come.
class LogAssembler {
public:
    /// `version` is the release that wrote the logs; if empty, the units are inferred.
    LogAssembler(TextPool& pool, const std::string& version, const Context& context);

    /// A job's records may be spread over several logs, as rotation leaves them.
    void read(InputStream& input, const LogListener& listener);
    std::deque<LogJob> finish();

private:
    void apply(const LogRecord& record, std::uint64_t line);
    std::uint32_t find_job(const LogRecord& record);
    std::uint32_t create_job(const LogRecord& record);
    LogStep* find_step(std::uint32_t job_index, std::uint32_t id);
    LogStep& create_step(std::uint32_t job_index, const LogRecord& record);
    void start(LogJob& job, const LogRecord& record);
    void step(std::uint32_t job_index, const LogRecord& record);
    void terminate(LogJob& job, const LogRecord& record);
    void remark(LogRemark::Kind kind, const LogRecord& record) const {
        (*listener_)({kind, line_, record, {}});
    }

    TextPool& pool_;
    const Context& context_;
    std::optional<bool> stated_in_bytes_;
    std::vector<std::string> files_;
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
