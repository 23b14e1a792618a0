#include "sextant/base/parallel/pipeline.hpp"

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <vector>

#include "sextant/base/parallel/loops.hpp"

namespace sextant {
namespace {

/// Any number of threads may call work(), even just one. Each prefers its own lane, whose data it has cached.
class PipelineScheduler {
public:
    explicit PipelineScheduler(const Pipeline& pipeline) : pipeline_(pipeline), lanes_(pipeline.lanes) {}

    void work(std::size_t own_lane) {
        std::unique_lock lock(mutex_);
        try {
            while (!abandoned_ && !(ended_ && retired_ == filled_)) {
                if (!visit(own_lane, lock) && !fill(lock) && !visit_any(lock)) changed_.wait(lock);
            }
        } catch (...) {
            if (!lock) lock.lock();
            abandoned_ = true;
            changed_.notify_all();
            throw;
        }
    }

    void rethrow_failure_to_fill() const {
        if (fill_failure_) std::rethrow_exception(fill_failure_);
    }

private:
    using Lock = std::unique_lock<std::mutex>;
    struct Lane {
        std::size_t next = 0;
        bool busy = false;
    };

    bool fill(Lock& lock) {
        if (ended_ || filling_ || filled_ - retired_ == pipeline_.slots) return false;
        filling_ = true;
        const std::size_t slot = filled_ % pipeline_.slots;
        lock.unlock();
        bool more = false;
        try {
            more = pipeline_.fill(slot);
        } catch (...) {
            fill_failure_ = std::current_exception();
        }
        lock.lock();
        filling_ = false;
        ended_ = !more;
        if (more) ++filled_;
        changed_.notify_all();
        return true;
    }

    bool visit(std::size_t index, Lock& lock) {
        Lane& lane = lanes_[index];
        if (lane.busy || lane.next == filled_) return false;
        lane.busy = true;
        const std::size_t slot = lane.next % pipeline_.slots;
        lock.unlock();
        pipeline_.visit(slot, index);
        lock.lock();
        lane = {lane.next + 1, false};
        if (std::ranges::min(lanes_, {}, &Lane::next).next > retired_)
            pipeline_.retire(retired_++ % pipeline_.slots);
        changed_.notify_all();
        return true;
    }

    bool visit_any(Lock& lock) {
        for (std::size_t index = 0; index < lanes_.size(); ++index) {
            if (visit(index, lock)) return true;
        }
        return false;
    }

    const Pipeline& pipeline_;
    std::mutex mutex_;
    std::condition_variable changed_;
    std::vector<Lane> lanes_;
    std::size_t filled_ = 0;
    std::size_t retired_ = 0;
    bool filling_ = false;
    bool ended_ = false;
    bool abandoned_ = false;
    std::exception_ptr fill_failure_;
};

}  // namespace

void run_pipeline(const Pipeline& pipeline, unsigned threads) {
    PipelineScheduler scheduler(pipeline);
    parallel_for(pipeline.lanes, threads,
                 [&](std::size_t lane, unsigned /*worker*/) { scheduler.work(lane); });
    scheduler.rethrow_failure_to_fill();
}

}  // namespace sextant
