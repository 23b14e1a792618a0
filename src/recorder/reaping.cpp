#include "recorder/reaping.hpp"

#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>

namespace sextant::recorder {
namespace {

Count ns_of(const timeval& time) {
    return time.tv_sec * ns_per_s + time.tv_usec * 1000;
}

// Before it is reaped, so that the sampler never finds it gone without this.
void report_zombie(pid_t pid, const Descriptor& pipe) {
    const std::optional<Stat> stat = read_stat(pid);
    if (!stat) return;
    Reaped reaped{.pid = pid,
                  .had_children = stat->child_faults > 0,
                  .start_ns = stat->start_ns,
                  .own_cpu_ns = process_cpu_ns(pid).value_or(0)};
    stat->name.copy(reaped.name.data(), reaped.name.size() - 1);
    siginfo_t ended{};
    rusage usage{};
    // The system call, unlike its wrapper, gives the usage without reaping.
    ::syscall(SYS_waitid, P_PID, pid, &ended, WEXITED | WNOWAIT | WNOHANG, &usage);
    const Count cpu_ns = ns_of(usage.ru_utime) + ns_of(usage.ru_stime);
    reaped.children_cpu_ns = excess(cpu_ns, reaped.own_cpu_ns);
    reaped.high_kib = usage.ru_maxrss;
    // A full pipe costs only the name.
    [[maybe_unused]] const ssize_t written = ::write(pipe.get(), &reaped, sizeof reaped);
}

}  // namespace

std::optional<ChangedChild> reap_child(const Descriptor& pipe, std::span<const pid_t> helpers) {
    for (;;) {
        siginfo_t changed{};
        if (::waitid(P_ALL, 0, &changed, WEXITED | WSTOPPED | WCONTINUED | WNOWAIT | WNOHANG) != 0 ||
            changed.si_pid == 0)
            return std::nullopt;
        ChangedChild child{changed.si_pid};
        const bool is_helper = std::ranges::count(helpers, child.pid) > 0;
        const bool is_zombie =
            changed.si_code == CLD_EXITED || changed.si_code == CLD_KILLED || changed.si_code == CLD_DUMPED;
        if (is_zombie && !is_helper) report_zombie(child.pid, pipe);
        rusage usage{};
        if (::wait4(child.pid, &child.wait_status, WNOHANG | WUNTRACED | WCONTINUED, &usage) != child.pid)
            continue;
        if (is_helper || !child.has_ended()) return child;
        child.system_ns = ns_of(usage.ru_stime);
        child.cpu_ns = ns_of(usage.ru_utime) + child.system_ns;
        child.high_kib = usage.ru_maxrss;
        return child;
    }
}

}  // namespace sextant::recorder
