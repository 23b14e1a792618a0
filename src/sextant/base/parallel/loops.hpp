#pragma once

#include <cstddef>
#include <functional>

namespace sextant {

/// `worker` is below the thread count and is never in use twice at once, so it can index scratch space.
using Task = std::function<void(std::size_t index, unsigned worker)>;

/// The CPUs this process may run on, capped so that a shared login node is not taken over.
unsigned default_thread_count();

/// Runs `task` for each index below `count`. Rethrows the failure with the lowest index.
void parallel_for(std::size_t count, unsigned threads, const Task& task);

/// Runs `produce` in parallel and then, on the same worker, `consume` one at a time in index order.
/// At most one result per worker is ever waiting, so memory stays flat.
void parallel_ordered(std::size_t count, unsigned threads, const Task& produce, const Task& consume);

/// Runs every `write` on the calling thread, in order, while another thread reads the next index. `worker`
/// alternates between 0 and 1.
void read_ahead(std::size_t count, const Task& read, const Task& write);

}  // namespace sextant
