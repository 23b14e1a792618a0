#include "sextant/import/records/collector.hpp"

#include <algorithm>
#include <iterator>

#include "sextant/base/parallel/loops.hpp"
#include "sextant/import/export/reader.hpp"
#include "sextant/import/records/assemble.hpp"

namespace sextant::accounting {
namespace {

/// Lists the jobs in the set that holds their runs.
class JobLister final : public JobSink {
public:
    JobLister(JobSet& set, unsigned threads) : set_(set), batches_(std::max(threads, 1U)) {
        std::size_t records = 0;
        for (const auto& runs : set.run_storage) records += runs.size();
        set.run_order.reserve(records);  // Jobs point into it, so it must never grow.
        set.jobs.reserve(records);
    }

    void prepare(std::span<const Job> batch, unsigned worker) override { batches_[worker] = batch; }
    void commit(unsigned worker) override {
        for (const Job& job : batches_[worker]) {
            for (const Run* run : job.runs) set_.run_order.push_back(run);
            set_.jobs.push_back({std::span(set_.run_order).last(job.runs.size())});
        }
    }

private:
    JobSet& set_;
    std::vector<std::span<const Job>> batches_;
};

class RunVisitor final : public JobSink {
public:
    explicit RunVisitor(const std::function<void(const Run&)>& visit) : visit_(visit) {}

    void prepare(std::span<const Job> batch, unsigned /*worker*/) override {
        for (const Job& job : batch) {
            for (const Run* run : job.runs) visit_(*run);
        }
    }
    void commit(unsigned /*worker*/) override {}

private:
    const std::function<void(const Run&)>& visit_;
};

}  // namespace

void RecordCollector::read(const Format& format, InputStream& input) {
    auto known = std::ranges::find_if(readers_, [&](const auto& each) { return each.first == &format; });
    if (known == readers_.end()) known = readers_.emplace(known, &format, format.make_reader());
    set_.files.push_back(input.name());
    Reading reading = reading_of(input);
    known->second->read(reading);
}

void RecordCollector::add_export(std::shared_ptr<exports::ExportReader> reader) {
    set_.files.push_back(reader->path());
    exports_.push_back({std::move(reader), sources_++});
}

Reading RecordCollector::reading_of(InputStream& input) {
    Reading reading{input, options_, context_, set_, sources_++};
    if (taker_.take) reading.on_added = [this] { pass_to_taker(); };
    return reading;
}

// The records of one id should meet as those of one input, so the last id waits for the next round.
void RecordCollector::pass_to_taker() {
    held_ += set_.run_storage.back().size();
    if (held_ < taker_.at_once) return;
    JobSet some{.files = set_.files, .run_storage = std::exchange(set_.run_storage, {})};
    std::vector<Run>& batch = some.run_storage.back();
    auto last_id = batch.end() - 1;
    while (last_id != batch.begin() && (last_id - 1)->id == batch.back().id) --last_id;
    set_.run_storage.emplace_back(std::make_move_iterator(last_id), std::make_move_iterator(batch.end()));
    batch.erase(last_id, batch.end());
    if (batch.empty()) some.run_storage.pop_back();
    held_ = 0;
    taker_.take(std::move(some));
}

void RecordCollector::finish_reading(JobSink* sink) {
    for (const auto& [format, reader] : std::exchange(readers_, {})) {
        InputStream none = InputStream::from_memory({}, {});
        Reading reading = reading_of(none);
        reader->finish(reading);
    }
    before_exports_.emplace(set_.run_storage.begin(), set_.run_storage.end());
    add_stored_runs(exports_, options_, context_, set_, sink);
    before_exports_.reset();
}

void RecordCollector::look_ahead(const std::function<void(const Run&)>& visit) const {
    if (!before_exports_) return;
    Diagnostics unheard;
    RunVisitor visitor(visit);
    JobSet held;
    add_stored_runs(exports_, options_, {unheard, 1, context_.zone}, held, &visitor, 0);
    std::vector<std::span<const Run>> rest = *before_exports_;
    rest.insert(rest.end(), held.run_storage.begin(), held.run_storage.end());
    for (const std::span<const Run> runs : rest) {
        for (const Run& run : runs) {
            const Run* const alone = &run;
            if (options_.filter.wants(Job{{&alone, 1}})) visit(run);
        }
    }
}

void RecordCollector::hand_on(JobSink& sink, const RunPreview& preview) && {
    finish_reading(&sink);
    if (preview) preview(set_.run_storage);
    assemble_jobs(set_, options_, context_, sink);
    // In parallel, because destroying each run is a cache miss.
    parallel_for(set_.run_storage.size(), context_.threads,
                 [this](std::size_t batch, unsigned /*worker*/) { set_.run_storage[batch].clear(); });
}

JobSet RecordCollector::take_jobs() && {
    finish_reading();
    list_assembled_jobs(set_, options_, context_);
    return std::move(set_);
}

JobSet RecordCollector::take_records() && {
    finish_reading();
    return std::move(set_);
}

void list_assembled_jobs(JobSet& set, const ReadOptions& options, const Context& context) {
    JobLister lister(set, context.threads);
    assemble_jobs(set, options, context, lister);
}

}  // namespace sextant::accounting
