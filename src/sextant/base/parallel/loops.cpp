#include "sextant/base/parallel/loops.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <future>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "sextant/base/stop.hpp"

namespace sextant {

unsigned default_thread_count() {
    constexpr unsigned polite_limit = 8;
    cpu_set_t allowed;
    const bool known = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    const unsigned cpus =
        known ? static_cast<unsigned>(CPU_COUNT(&allowed)) : std::thread::hardware_concurrency();
    return std::clamp(cpus, 1U, polite_limit);
}

void parallel_for(std::size_t count, unsigned threads, const Task& task) {
    std::atomic<std::size_t> next = 0;
    std::atomic<bool> failed = false;
    std::mutex mutex;
    std::exception_ptr failure;
    std::size_t failed_index = count;

    const auto work = [&, stop = StopScope::current()](unsigned worker) {
        const StopScope scope(stop);
        // An index that was taken is always worked on, as parallel_ordered waits for it.
        while (!failed && !stop_requested()) {
            const std::size_t index = next++;
            if (index >= count) return;
            try {
                task(index, worker);
            } catch (...) {
                const std::lock_guard lock(mutex);
                if (index < failed_index) {
                    failed_index = index;
                    failure = std::current_exception();
                }
                failed = true;
            }
        }
    };

    std::vector<std::thread> helpers;
    for (unsigned worker = 1; worker < std::min<std::size_t>(threads, count); ++worker) {
        try {
            helpers.emplace_back(work, worker);
        } catch (const std::system_error&) {
            break;  // Login nodes limit threads; those already running do the work.
        }
    }
    work(0);
    for (auto& helper : helpers) helper.join();
    if (failure) std::rethrow_exception(failure);
    if (next < count) throw Stopped();
}

void parallel_ordered(std::size_t count, unsigned threads, const Task& produce, const Task& consume) {
    std::mutex mutex;
    std::condition_variable turn_changed;
    std::size_t turn = 0;
    std::size_t first_failure = count;

    parallel_for(count, threads, [&](std::size_t index, unsigned worker) {
        try {
            produce(index, worker);
            {
                std::unique_lock lock(mutex);
                turn_changed.wait(lock, [&] { return turn == index || first_failure < index; });
                if (turn != index) return;
            }
            consume(index, worker);
            const std::lock_guard lock(mutex);
            ++turn;
            turn_changed.notify_all();
        } catch (...) {
            const std::lock_guard lock(mutex);
            first_failure = std::min(first_failure, index);
            turn_changed.notify_all();
            throw;
        }
    });
}

void read_ahead(std::size_t count, const Task& read, const Task& write) {
    constexpr auto on_a_thread_if_possible = std::launch::async | std::launch::deferred;
    read(0, 0);
    for (std::size_t index = 0; index < count; ++index) {
        auto next = std::async(on_a_thread_if_possible, [&read, count, following = index + 1] {
            if (following < count) read(following, following % 2);
        });
        write(index, index % 2);
        next.get();
    }
}

}  // namespace sextant
