#include "sextant/model/job_sink.hpp"

#include <algorithm>

#include "sextant/base/parallel/loops.hpp"

namespace sextant::accounting {

void feed_jobs(std::span<const Job> jobs, JobSink& sink, unsigned threads) {
    constexpr std::size_t size = JobSink::usual_batch_size;
    parallel_ordered((jobs.size() + size - 1) / size, threads,
                     [&](std::size_t batch, unsigned worker) {
                         const auto rest = jobs.subspan(batch * size);
                         sink.prepare(rest.first(std::min(rest.size(), size)), worker);
                     },
                     [&](std::size_t /*batch*/, unsigned worker) { sink.commit(worker); });
}

}  // namespace sextant::accounting
