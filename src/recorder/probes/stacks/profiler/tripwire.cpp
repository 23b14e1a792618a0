#include "recorder/probes/stacks/profiler/tripwire.hpp"

#include <linux/hw_breakpoint.h>
#include <sys/ioctl.h>

#include <ctime>

#include "recorder/probes/stacks/profiler/unwind.hpp"

namespace sextant::recorder {
namespace {

perf_event_attr breakpoint_at(Count address, Count period) {
    perf_event_attr attributes{};
    attributes.type = PERF_TYPE_BREAKPOINT;
    attributes.bp_type = HW_BREAKPOINT_X;
    attributes.bp_addr = address;
    attributes.bp_len = sizeof(long);
    attributes.sample_period = period;
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
    attributes.disabled = 1;
    return attributes;
}

}  // namespace

Tripwire::Tripwire(pid_t thread, Count address) : event_(open_event(breakpoint_at(address, 1), thread)) {
    if (event_ && ::ioctl(event_.get(), PERF_EVENT_IOC_REFRESH, 1) != 0) event_ = {};
}

Tripwire::Tripwire(pid_t thread, Count address, const PerfRing& ring) {
    constexpr Count passes_per_sample = 29;
    constexpr int samples = 4;
    perf_event_attr attributes = breakpoint_at(address, passes_per_sample);
    attributes.sample_type =
        PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attributes.sample_regs_user = sampled_registers_mask();
    attributes.sample_stack_user = 4096;
    attributes.use_clockid = attributes.wakeup_events = 1;
    attributes.clockid = CLOCK_MONOTONIC;
    event_ = open_event(attributes, thread);
    if (event_ && (::ioctl(event_.get(), PERF_EVENT_IOC_SET_OUTPUT, ring.descriptor()) != 0 ||
                   ::ioctl(event_.get(), PERF_EVENT_IOC_REFRESH, samples) != 0))
        event_ = {};
}

std::optional<Tripwire::Reading> Tripwire::read() const {
    Reading reading;
    if (!event_ || ::read(event_.get(), &reading, sizeof reading) != sizeof reading) return std::nullopt;
    return reading;
}

}  // namespace sextant::recorder
