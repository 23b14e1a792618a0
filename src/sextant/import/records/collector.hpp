#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "sextant/import/export/jobs.hpp"
#include "sextant/import/records/format.hpp"
#include "sextant/model/job_sink.hpp"

namespace sextant::accounting {

/// Takes records while they are being read, for one who cannot hold them all.
struct RecordTaker {
    std::size_t at_once = 0;  ///< About so many.
    /// Gets runs that are not assembled. Their texts last as long as the collector.
    std::function<void(JobSet)> take;
};

/// Is shown the runs that are in memory before their jobs are handed on: all but those of a large export.
using RunPreview = std::function<void(const std::vector<std::vector<Run>>&)>;

/// Collects the records of any number of inputs, in any formats, and makes jobs of them once.
class RecordCollector {
public:
    RecordCollector(ReadOptions options, const Context& context, RecordTaker taker = {})
        : options_(std::move(options)), context_(context), taker_(std::move(taker)) {}

    void read(const Format& format, InputStream& input);
    /// It is read last, when the other inputs show which of its jobs they have too.
    void add_export(std::shared_ptr<exports::ExportReader> reader);
    /// The inputs read so far.
    [[nodiscard]] const std::vector<std::string>& files() const { return set_.files; }

    /// Hands the jobs on in batches, and frees them.
    void hand_on(JobSink& sink, const RunPreview& preview = {}) &&;
    /// For a sink that is being handed a large export, and must know what is to come: reads the exports once
    /// more, and shows it every wanted run of every input. At any other time the preview does that.
    void look_ahead(const std::function<void(const Run&)>& visit) const;
    /// Keeps them all.
    JobSet take_jobs() &&;
    /// The runs that no taker has had, not assembled.
    JobSet take_records() &&;

private:
    Reading reading_of(InputStream& input);
    void finish_reading(JobSink* sink = nullptr);
    void pass_to_taker();

    ReadOptions options_;
    const Context& context_;
    RecordTaker taker_;
    JobSet set_;
    std::size_t held_ = 0;  ///< Runs in the set, if there is a taker.
    std::vector<exports::ExportInput> exports_;
    std::vector<std::pair<const Format*, std::unique_ptr<FormatReader>>> readers_;
    /// The other inputs' runs, while the exports are read.
    std::optional<std::vector<std::span<const Run>>> before_exports_;
    std::uint32_t sources_ = 0;
};

/// Assembles the runs of the set, and lists the jobs in it.
void list_assembled_jobs(JobSet& set, const ReadOptions& options, const Context& context);

}  // namespace sextant::accounting
