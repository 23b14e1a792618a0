#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "sextant/import/records/format.hpp"
#include "sextant/model/job_sink.hpp"

namespace sextant::accounting {

/// Collects the records of any number of inputs, in any formats, and makes jobs of them once.
class RecordCollector {
public:
    RecordCollector(ReadOptions options, const Context& context)
        : options_(std::move(options)), context_(context) {}

    void read(const Format& format, InputStream& input);
    /// The inputs read so far.
    [[nodiscard]] const std::vector<std::string>& files() const { return set_.files; }

    /// Hands the jobs on in batches, and frees them.
    void hand_on(JobSink& sink) &&;
    /// Keeps them all.
    JobSet take_jobs() &&;

private:
    void finish_reading();

    ReadOptions options_;
    const Context& context_;
    JobSet set_;
    std::vector<std::pair<const Format*, std::unique_ptr<FormatReader>>> readers_;
    std::uint32_t sources_ = 0;
};

}  // namespace sextant::accounting
