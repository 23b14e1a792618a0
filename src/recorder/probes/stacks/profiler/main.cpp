// sextant-stacks: takes and names a job's stacks for sextant-record. It is a process of its own, so if it
// crashes only later stacks are lost. The job is never stopped or traced, and nothing is loaded into it.
//
// perf copies the top 32 KiB of a running thread's stack, which is unwound and dropped at once: no variable
// or argument is kept. Python's frames are read from the process's memory. Names go into the recording as it
// runs, so that it stands alone after a rebuild or a kill.

#include <fcntl.h>
#include <sys/syscall.h>

#include <csignal>
#include <cstdio>

#include "recorder/probes/stacks/profiler/profiler.hpp"

namespace {

// From Linux 6.12, a process that asks for short turns gets the CPU sooner when it wakes.
void ask_for_short_turns() {
    struct {
        std::uint32_t size = 48, policy = 0;
        std::uint64_t flags = 0;
        std::int32_t nice = 0;
        std::uint32_t priority = 0;
        std::uint64_t runtime_ns = 0, deadline_ns = 0, period_ns = 0;
    } attributes;
    if (::syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0) return;
    attributes.runtime_ns = 300'000;
    ::syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace

int main() {
    using namespace sextant::recorder;
    struct stat orders{};
    if (::fstat(STDIN_FILENO, &orders) != 0 || !S_ISSOCK(orders.st_mode)) {
        std::fputs(
            "sextant-stacks is started by 'sextant record'. To see a job's stacks, run 'sextant stacks'.\n",
            stderr);
        return 2;
    }
    // So the memory of the processes that look for lines never counts as the job's peak.
    std::signal(SIGCHLD, SIG_IGN);
    raise_descriptor_limit();
    ask_for_short_turns();
    Profiler(sextant::Descriptor(::fcntl(profiler_door, F_GETFD) >= 0 ? profiler_door : -1)).run();
}
