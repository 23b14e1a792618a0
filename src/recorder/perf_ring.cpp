#include "recorder/perf_ring.hpp"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <bit>
#include <cerrno>
#include <cstring>

namespace sextant::recorder {

Descriptor open_event(perf_event_attr attributes, pid_t thread) {
    if (attributes.type != PERF_TYPE_BREAKPOINT) attributes.type = PERF_TYPE_SOFTWARE;
    attributes.size = sizeof attributes;
    attributes.exclude_kernel = 1;
    attributes.exclude_hv = 1;
    return Descriptor(
        static_cast<int>(::syscall(SYS_perf_event_open, &attributes, thread, -1, -1, PERF_FLAG_FD_CLOEXEC)));
}

std::string perf_refusal(int error) {
    const Count paranoid = leading_number(read_text("/proc/sys/kernel/perf_event_paranoid")).value_or(0);
    if (error == EACCES && paranoid > 2) return "perf_event_paranoid is " + std::to_string(paranoid);
    if (error == ENOMEM) return "the limit on locked memory (ulimit -l) leaves no room for perf's buffers";
    return std::string("perf_event_open: ") + std::strerror(error);
}

std::unique_ptr<PerfRing> PerfRing::open(perf_event_attr attributes, pid_t thread, Count bytes) {
    Descriptor event = open_event(attributes, thread);
    if (!event) return nullptr;
    const std::size_t size = page_bytes() + bytes;
    void* mapping =
        bytes == 0 ? MAP_FAILED : ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, event.get(), 0);
    if (mapping != MAP_FAILED)
        return std::make_unique<PerfRing>(std::move(event),
                                          std::span(static_cast<std::byte*>(mapping), size));
    errno = ENOMEM;
    return nullptr;
}

PerfRing::~PerfRing() {
    ::munmap(mapping_.data(), mapping_.size());
}

void PerfRing::drain(const std::function<void(const perf_event_header&, std::span<const Count>)>& visit) {
    auto* control = reinterpret_cast<perf_event_mmap_page*>(mapping_.data());
    const std::span ring(reinterpret_cast<const Count*>(mapping_.data() + page_bytes()),
                         (mapping_.size() - page_bytes()) / sizeof(Count));
    const Count head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
    for (Count tail = control->data_tail; tail < head;) {
        const std::span<const Count> ahead = ring.subspan(tail / sizeof(Count) % ring.size());
        const auto header = std::bit_cast<perf_event_header>(ahead.front());
        const std::size_t words = header.size / sizeof(Count);
        if (words == 0) break;
        if (words <= ahead.size()) {
            visit(header, ahead.subspan(1, words - 1));
        } else {
            static std::vector<Count> joined;
            joined.assign(ahead.begin() + 1, ahead.end());
            joined.insert(joined.end(), ring.data(), ring.data() + (words - ahead.size()));
            visit(header, joined);
        }
        tail += header.size;
    }
    __atomic_store_n(&control->data_tail, head, __ATOMIC_RELEASE);
}

void PerfRing::set_period(Count period_ns) {
    ::ioctl(event_.get(), PERF_EVENT_IOC_PERIOD, &period_ns);
}

Count PerfRing::clock_ns() const {
    Count ns = 0;
    return ::read(event_.get(), &ns, sizeof ns) == sizeof ns ? ns : 0;
}

}  // namespace sextant::recorder
