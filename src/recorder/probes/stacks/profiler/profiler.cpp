#include "recorder/probes/stacks/profiler/profiler.hpp"

#include <malloc.h>
#include <sys/epoll.h>

#include <algorithm>
#include <ctime>

#include "recorder/messages.hpp"
#include "recorder/probes/stacks/profiler/answers.hpp"

namespace sextant::recorder {
namespace {

// Other events are known by their thread, and orders by 0.
constexpr pid_t from_growth = -1;

// A shorter phase is not told apart.
Count slice_length_ms(Count age_ms) {
    return std::max<Count>(window_length_ms(age_ms) / 8, 1000);
}

void listen_to(const Descriptor& events, int descriptor, pid_t thread) {
    epoll_event wanted{.events = EPOLLIN, .data = {.fd = thread}};
    ::epoll_ctl(events.get(), EPOLL_CTL_ADD, descriptor, &wanted);
}

}  // namespace

Profiler::Profiler(Descriptor door)
    : door_(std::move(door)), events_(::epoll_create1(EPOLL_CLOEXEC)), writer_(locations_.frames(), answer) {
    listen_to(events_, STDIN_FILENO, 0);
}

void Profiler::serve(pid_t thread, ThreadWatch& watch) {
    watch.take_samples(period_ns());
    if (watch.attach(period_ns())) listen_to(events_, watch.descriptor(), thread);
}

std::shared_ptr<WatchedProcess> Profiler::process_of(const Order& order) {
    std::shared_ptr<WatchedProcess> process = processes_[order.pid].lock();
    if (!process) {
        process = std::make_shared<WatchedProcess>(
            WatchedProcess{Subject(objects_, locations_, door_), order.named_ms});
        processes_[order.pid] = process;
    }
    return process;
}

void Profiler::watch(const Order& order) {
    const std::shared_ptr<WatchedProcess> process = process_of(order);
    ThreadWatch& watch =
        threads_.try_emplace(order.thread, order, process, locations_, tally_, notes_).first->second;
    watch.update(order);
    // perf tells of an exec itself, and in order with the samples.
    if (std::exchange(process->named_ms, order.named_ms) != order.named_ms && watch.descriptor() < 0)
        process->subject.forget_program();
    serve(order.thread, watch);
}

void Profiler::inspect(const Order& order) {
    if (waits_.repeats(order, door_)) return;
    const std::shared_ptr<WatchedProcess> process = process_of(order);
    if (process->named_ms != order.named_ms) process->subject.forget_program();
    if (inspected_.empty() || inspected_.back() != process) inspected_.push_back(process);
    if (const auto watched = threads_.find(order.thread); watched != threads_.end()) {
        serve(watched->first, watched->second);
        watched->second.fall_quiet(order.quiet_from_ms);
    }
    waits_.inspect(order, process->subject, now_ms());
}

void Profiler::trace_growth(const Order& order) {
    growth_.begin(order, order.ring_bytes > 0 ? process_of(order) : nullptr, now_ms());
    if (growth_.descriptor() >= 0) listen_to(events_, growth_.descriptor(), from_growth);
}

void Profiler::drop(pid_t thread) {
    const auto found = threads_.find(thread);
    if (found == threads_.end()) return;
    ThreadWatch& watch = found->second;
    watch.take_samples(period_ns());
    watch.catch_up();
    watch.end(now_ms());
    if (watch.process().gil.has_no_threads()) watch.process().gil.end_window(notes_, now_ms());
    threads_.erase(found);
    close_unused_objects();
}

void Profiler::write_notes() {
    if (!notes_.empty()) namer_.name(locations_, now_ms(), [](const Object&) { return true; });
    notes_.write(writer_);
    inspected_.clear();
    close_unused_objects();
}

void Profiler::close_unused_objects() {
    if (std::erase_if(processes_, [](const auto& entry) { return entry.second.expired(); }) == 0) return;
    // The job may now rebuild or delete its files, or unmount their file system.
    std::set<const Object*> unused;
    for (const Object& object : objects_) {
        const auto holds_it = [&](const auto& entry) { return entry.second.lock()->subject.holds(object); };
        if (object.is_open() && std::ranges::none_of(processes_, holds_it)) unused.insert(&object);
    }
    namer_.name(locations_, now_ms(), [&](const Object& object) { return unused.contains(&object); });
    for (Object& object : objects_) {
        if (unused.contains(&object)) object.close();
    }
}

void Profiler::write_window(Count to_ms, bool is_regular) {
    namer_.name(locations_, now_ms(), [](const Object&) { return true; });
    tally_.take_window([this](MaybeCount rank, const Path& path, const Weight& weight) {
        writer_.add(rank, frames_in(path), weight);
    });
    notes_.write(writer_);
    writer_.end_window(std::exchange(window_from_ms_, to_ms), to_ms, is_regular);
}

void Profiler::end_slice(bool ends_window) {
    for (auto& [thread, watch] : threads_) {
        serve(thread, watch);
        const Count patience_ns = period_ns() * pace_.crowding;
        if (clock_ns(CLOCK_MONOTONIC) > watch.expected_ns() + patience_ns) watch.catch_up();
        watch.end_slice(now_ms());
    }
    const Count now = now_ms();
    if (early_windows_left_ > 0 &&
        tally_.has_changed(slice_from_ms_ - window_from_ms_, now - slice_from_ms_)) {
        --early_windows_left_;
        write_window(slice_from_ms_, false);
    }
    tally_.join_slice();
    slice_from_ms_ = now;
    slice_due_ms_ = now + slice_length_ms(now);
    for (Object& object : objects_) object.rest();
    const bool is_regular = now >= window_due_ms_;
    if (!is_regular && !ends_window) return;
    for (auto& [thread, watch] : threads_) {
        watch.end_window();
        watch.process().gil.end_window(notes_, now);
    }
    const bool starts_afresh = locations_.is_nearly_full();
    if (starts_afresh) growth_.end(now);
    write_window(now, is_regular);
    if (is_regular) {
        ++early_windows_left_;
        window_due_ms_ = now + window_length_ms(now);
    }
    if (starts_afresh) {
        write_notes();
        for (auto& [thread, watch] : threads_) watch.forget_locations();
        locations_ = {};
    }
    ::malloc_trim(0);
}

// Stacks cost more where Python's frames change all the time, or the machine is slow. Fewer are then taken.
void Profiler::keep_to_budget() {
    constexpr double debt_that_doubles_ns = 25 * ns_per_ms;
    const Count now = now_ms();
    if (now < charged_ms_ + 1000) return;
    charged_ms_ = now;
    const Count used_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    cpu_ns_.spend(used_ns - std::exchange(charged_ns_, used_ns));
    stretch_ = std::clamp(1 - (static_cast<double>(cpu_ns_.left(now)) / debt_that_doubles_ns), 1.0, 8.0);
}

Count Profiler::do_what_is_due() {
    if (pace_.period_ns == 0) return UINT64_MAX;
    keep_to_budget();
    // Orders come in batches, which are named together.
    if ((!notes_.empty() || !inspected_.empty()) && !wait_readable(STDIN_FILENO, 0)) write_notes();
    const Count now_ns = clock_ns(CLOCK_MONOTONIC);
    Count next_ns = UINT64_MAX;
    Count nap_ns = 3600 * ns_per_s;
    for (auto& [thread, watch] : threads_) {
        const auto is_due = [&, &one = watch] { return one.due_ns().value_or(UINT64_MAX) <= now_ns; };
        if (is_due() || now_ns >= drained_ns_ + nap_ns_) serve(thread, watch);
        if (is_due()) watch.catch_up();
        next_ns = std::min(next_ns, watch.due_ns().value_or(UINT64_MAX));
        if (const MaybeCount ns = watch.fills_in_ns()) nap_ns = std::min(nap_ns, *ns * pace_.crowding);
    }
    if (now_ns >= drained_ns_ + nap_ns_) drained_ns_ = now_ns;
    nap_ns_ = nap_ns;
    if (now_ms() >= slice_due_ms_) end_slice(false);
    for (Object& object : objects_) {
        if (object.is_on_nfs()) object.close();
    }
    return std::min({next_ns, drained_ns_ + nap_ns_, (pace_.origin_ms + slice_due_ms_) * ns_per_ms});
}

void Profiler::report_cost() const {
    using Key = journal::End;
    answer(journal::Type::end,
           journal::Fields<Key>()
               .number(Key::recorder_cpu_us,
                       (clock_ns(CLOCK_PROCESS_CPUTIME_ID) + namer_.helpers_cpu_ns()) / 1000)
               .number(Key::recorder_mem_kib, labelled_number(read_text("/proc/self/status"), "VmHWM:"))
               .payload());
}

bool Profiler::obey(const Order& order) {
    using Kind = Order::Kind;
    if (order.kind == Kind::pace) {
        if (std::exchange(pace_, order).period_ns == 0) {
            window_from_ms_ = slice_from_ms_ = now_ms();
            slice_due_ms_ = window_from_ms_ + slice_length_ms(window_from_ms_);
            window_due_ms_ = window_from_ms_ + window_length_ms(0);
        }
        namer_.set_job_memory(order.ranks_on_node, order.unused_request_kib);
    } else if (order.kind == Kind::watch) {
        watch(order);
    } else if (order.kind == Kind::drop) {
        drop(order.thread);
    } else if (order.kind == Kind::inspect) {
        inspect(order);
    } else if (order.kind == Kind::wake) {
        waits_.wake(order.thread, order.quiet_from_ms);
    } else if (order.kind == Kind::trace_growth) {
        trace_growth(order);
    } else if (order.kind != Kind::save || early_windows_left_ > 0) {
        early_windows_left_ -= order.kind == Kind::save ? 1 : 0;
        if (order.kind != Kind::save) growth_.end(now_ms());
        end_slice(true);
    }
    return order.kind != Kind::end;
}

void Profiler::run() {
    const Descriptor orders(STDIN_FILENO);
    for (bool goes_on = true; goes_on;) {
        const Count wait_ns = std::min(excess(do_what_is_due(), clock_ns(CLOCK_MONOTONIC)), 3600 * ns_per_s);
        std::array<epoll_event, 64> ready;
        const int count = ::epoll_wait(events_.get(), ready.data(), ready.size(),
                                       static_cast<int>((wait_ns + ns_per_ms - 1) / ns_per_ms));
        for (const epoll_event& event : std::span(ready).first(std::max(count, 0))) {
            if (event.data.fd == 0) {
                const std::optional<Order> order = receive_message<Order>(orders);
                goes_on = goes_on && order && obey(*order);
            } else if (event.data.fd == from_growth) {
                growth_.take_faults(now_ms());
                if ((event.events & EPOLLHUP) != 0) growth_.stop(now_ms());
            } else if ((event.events & EPOLLHUP) != 0) {
                drop(event.data.fd);
            } else if (const auto found = threads_.find(event.data.fd); found != threads_.end()) {
                serve(found->first, found->second);
            }
        }
    }
    report_cost();
    ::_exit(0);
}

}  // namespace sextant::recorder
