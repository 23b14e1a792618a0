#include "sextant/import/records/collector.hpp"

#include <algorithm>

#include "sextant/base/parallel/loops.hpp"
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

}  // namespace

void RecordCollector::read(const Format& format, InputStream& input) {
    auto known = std::ranges::find_if(readers_, [&](const auto& each) { return each.first == &format; });
    if (known == readers_.end()) known = readers_.emplace(known, &format, format.make_reader());
    set_.files.push_back(input.name());
    Reading reading{input, options_, context_, set_, sources_++};
    known->second->read(reading);
}

void RecordCollector::finish_reading() {
    for (const auto& [format, reader] : std::exchange(readers_, {})) {
        InputStream none = InputStream::from_memory({}, {});
        Reading reading{none, options_, context_, set_, sources_++};
        reader->finish(reading);
    }
}

void RecordCollector::hand_on(JobSink& sink) && {
    finish_reading();
    assemble_jobs(set_, options_.filter, context_, sink);
    // In parallel, because destroying each run is a cache miss.
    parallel_for(set_.run_storage.size(), context_.threads,
                 [this](std::size_t batch, unsigned /*worker*/) { set_.run_storage[batch].clear(); });
}

JobSet RecordCollector::take_jobs() && {
    finish_reading();
    JobLister lister(set_, context_.threads);
    assemble_jobs(set_, options_.filter, context_, lister);
    return std::move(set_);
}

}  // namespace sextant::accounting
