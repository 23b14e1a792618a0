#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "sextant/model/job_sink.hpp"

namespace sextant::analysis {

/// A sink that does all its work in order, a batch at a time.
class SerialSink : public accounting::JobSink {
public:
    explicit SerialSink(unsigned threads) : batches_(std::max(threads, 1U)) {}

    void prepare(std::span<const accounting::Job> batch, unsigned worker) final { batches_[worker] = batch; }
    void commit(unsigned worker) final { add(batches_[worker]); }

private:
    virtual void add(std::span<const accounting::Job> jobs) = 0;

    std::vector<std::span<const accounting::Job>> batches_;
};

/// Hands each batch to several sinks, which must outlive it.
class SinkGroup final : public accounting::JobSink {
public:
    void add(accounting::JobSink& sink) { sinks_.push_back(&sink); }

    void prepare(std::span<const accounting::Job> batch, unsigned worker) override {
        for (accounting::JobSink* sink : sinks_) sink->prepare(batch, worker);
    }
    void commit(unsigned worker) override {
        for (accounting::JobSink* sink : sinks_) sink->commit(worker);
    }

private:
    std::vector<accounting::JobSink*> sinks_;
};

}  // namespace sextant::analysis
