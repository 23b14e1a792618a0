#include "recorder/perf.hpp"

#include <asm/perf_regs.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace sextant::recorder {
namespace {

// A sample costs the thread about 8 microseconds. Short programs need more of them for a steady share.
// Odd rates do not fall in step with a program's own timers.
constexpr Count early_period_ns = ns_per_s / 331;
constexpr Count early_for_ns = 5 * ns_per_s;
constexpr Count later_period_ns = ns_per_s / 99;

// The most kernel time that one sample after a system call accounts for. sched_yield was measured at 4.
constexpr Count kernel_periods_per_call = 12;

// Buffers are locked memory, so only the first threads get room for seconds of samples.
constexpr std::size_t roomy_buffers = 32;
constexpr std::size_t roomy_bytes = 32768;
std::size_t buffers_mapped = 0;

Count share_of(Count amount, Count part, Count whole) {
    return whole == 0 ? 0 : static_cast<Count>(static_cast<double>(amount) * part / whole);
}

// A system call leaves its return address in CX on x86-64. Elsewhere, the link register holds the caller.
#if defined(__x86_64__)
constexpr int sampled_register = PERF_REG_X86_CX;
constexpr bool has_link_register = false;
#elif defined(__aarch64__)
constexpr int sampled_register = PERF_REG_ARM64_LR;
constexpr bool has_link_register = true;
#elif defined(__powerpc64__)
constexpr int sampled_register = PERF_REG_POWERPC_LINK;
constexpr bool has_link_register = true;
#else
constexpr int sampled_register = 1;
constexpr bool has_link_register = true;
#endif

using StackTop = std::array<Count, 12>;

bool is_wait(Code code) {
    return code == Code::mpi || code == Code::openmp;
}

// A wrapper such as poll has a frame of its own, whose unused words may hold stale return addresses. The live
// one lies below them, and a program that made the call itself shows somewhere.
Code caller_of_system_call(const Libraries& libraries, const StackTop& stack) {
    Code caller = Code::program;
    for (const Count word : stack) {
        const Code code = libraries.at(word);
        if (code == Code::program) return code;
        if (code != Code::unmapped) caller = code;
    }
    return caller;
}

Code nearest_caller(const Libraries& libraries, const StackTop& stack) {
    for (const Count word : std::span(stack).first(8)) {
        if (const Code code = libraries.at(word); code != Code::unmapped) return code;
    }
    return Code::program;
}

WaitSampler::Place locate(const Libraries& libraries, Count address, Count register_value,
                          const StackTop& stack, Code previous) {
    const Code code = libraries.at(address);
    if (code != Code::system) return {code, false};
    const Code caller = libraries.at(has_link_register ? register_value : stack.front());
    if (has_link_register) return {caller, true};
    if (address - register_value >= 64) {
        // A threaded MPI spins through the C library's locks, which have small frames. But searching deeper
        // from just anywhere would put a working rank in MPI.
        const bool searches = caller == Code::unmapped && is_wait(previous);
        return {searches ? nearest_caller(libraries, stack) : caller, false};
    }
    return {is_wait(caller) ? caller : caller_of_system_call(libraries, stack), true};
}

void charge(Waits& waits, Code code, Count ns) {
    waits.add({ns, code == Code::mpi ? ns : 0, code == Code::openmp ? ns : 0});
}

}  // namespace

TreeClock::TreeClock(const std::vector<pid_t>& threads, Count earlier_ns) : earlier_ns_(earlier_ns) {
    perf_event_attr attributes{};
    attributes.config = PERF_COUNT_SW_TASK_CLOCK;
    attributes.inherit = 1;
    for (const pid_t thread : threads) {
        if (Descriptor event = open_event(attributes, thread))
            events_.push_back(std::move(event));
        else if (errno != ESRCH)
            error_ = errno;
    }
    if (!events_.empty()) error_ = 0;
}

Count TreeClock::cpu_ns() const {
    Count total_ns = earlier_ns_;
    for (const Descriptor& event : events_) {
        if (Count ns = 0; ::read(event.get(), &ns, sizeof ns) == sizeof ns) total_ns += ns;
    }
    return total_ns;
}

std::unique_ptr<WaitSampler> WaitSampler::attach(pid_t thread) {
    perf_event_attr attributes{};
    attributes.sample_period = early_period_ns;
    attributes.sample_type =
        PERF_SAMPLE_IP | PERF_SAMPLE_READ | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attributes.sample_regs_user = Count{1} << sampled_register;
    attributes.sample_stack_user = sizeof(StackTop);
    const bool is_roomy = buffers_mapped < roomy_buffers &&
                          LockedBytes::left() >= page_bytes() + roomy_bytes + (spare_locked_bytes() / 4);
    const Count bytes = std::max<Count>(page_bytes(), is_roomy ? roomy_bytes : roomy_bytes / 4);
    std::unique_ptr<PerfRing> ring =
        PerfRing::open(attributes, thread, page_bytes() + bytes <= LockedBytes::left() ? bytes : 0);
    return ring ? std::make_unique<WaitSampler>(std::move(ring), bytes) : nullptr;
}

WaitSampler::WaitSampler(std::unique_ptr<PerfRing> ring, Count ring_bytes)
    : ring_(std::move(ring)), locked_(page_bytes() + ring_bytes), period_ns_(early_period_ns) {
    ++buffers_mapped;
}

WaitSampler::~WaitSampler() {
    --buffers_mapped;
}

// Time in the kernel gives no samples, only longer gaps between them. A rank that yields while it waits is
// there for most of the wait, and so is one that does I/O. Samples just after a system call tell whose time
// it is.
void WaitSampler::add_sample(Waits& waits, Place place, Count gap_ns) {
    const bool is_waiting = is_wait(place.code);
    if (place.follows_system_call) {
        waits_share_of_calls_ +=
            ((is_waiting ? 1.0 : 0.0) - waits_share_of_calls_) / std::min<double>(++calls_seen_, 16);
        if (is_waiting) {
            calling_wait_ = place.code;
            explained_ns_ = std::min(explained_ns_ + kernel_periods_per_call * period_ns_,
                                     4 * kernel_periods_per_call * period_ns_);
        }
    }
    const Count kernel_ns = excess(gap_ns, period_ns_);
    const bool is_within_wait = is_waiting && place.code == previous_;
    const Count waiting_ns =
        is_within_wait ? kernel_ns
                       : std::min(static_cast<Count>(kernel_ns * waits_share_of_calls_), explained_ns_);
    explained_ns_ = excess(explained_ns_, waiting_ns);
    work_seen_ns_ += is_waiting ? 0 : gap_ns - kernel_ns;
    charge(waits, place.code, gap_ns - kernel_ns);
    charge(waits, is_within_wait ? place.code : calling_wait_, waiting_ns);
    charge(waits, Code::program, kernel_ns - waiting_ns);
    previous_ = place.code;
}

Waits WaitSampler::read_samples(const Libraries& libraries) {
    Waits waits;
    bool follows_loss = false;
    ring_->drain([&](const perf_event_header& header, std::span<const Count> words) {
        const bool was_lost = std::exchange(follows_loss, header.type == PERF_RECORD_LOST);
        if (header.type != PERF_RECORD_SAMPLE) return;
        // The address, the clock, whether registers follow, one, the stack's size, its top, and how much of
        // that could be copied.
        StackTop stack{};
        const bool has_state = words.size() == 6 + stack.size();
        if (has_state)
            std::copy_n(&words[5], std::min<Count>(words.back() / sizeof(Count), stack.size()),
                        stack.begin());
        const Count gap_ns = was_lost ? period_ns_ : excess(words[1], clock_ns_);
        clock_ns_ = words[1];
        add_sample(waits, locate(libraries, words[0], has_state ? words[3] : 0, stack, previous_), gap_ns);
    });
    return waits;
}

Waits WaitSampler::take(const Libraries& libraries, MaybeCount cpu_ns) {
    const Waits sampled = read_samples(libraries);
    if (!cpu_ns) return sampled;
    if (period_ns_ == early_period_ns && clock_ns_ > early_for_ns) {
        period_ns_ = later_period_ns;
        ring_->set_period(period_ns_);
    }
    // Samples err, most where a rank yields. But the news that its call has returned may be a poll late.
    if (std::exchange(work_seen_ns_, 0) < *cpu_ns / 4 && is_standing_) return {*cpu_ns, *cpu_ns};
    if (sampled.watched_ns > 0) latest_ = sampled;
    if (latest_.watched_ns == 0) return {};
    return {*cpu_ns, share_of(*cpu_ns, latest_.mpi_ns, latest_.watched_ns),
            share_of(*cpu_ns, latest_.openmp_ns, latest_.watched_ns)};
}

}  // namespace sextant::recorder
