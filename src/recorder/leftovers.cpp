#include "recorder/leftovers.hpp"

#include <fcntl.h>

#include "recorder/witness.hpp"

namespace sextant::recorder {
namespace {

// Outside a launcher's job they may run for weeks, and must not die with a process that someone tidies away.
constexpr Count unlaunched_stay_ms = 10'000;
constexpr Count between_checks_ms = 1000;

// Has the kernel kill a group if this process dies: closing either end of a pipe signals the other's owner.
class KillOnDeath {
public:
    explicit KillOnDeath(pid_t group) {
        connect_pipe(ends_[0], ends_[1]);
        for (const Descriptor& end : ends_) {
            ::fcntl(end.get(), F_SETOWN, -group);
            ::fcntl(end.get(), F_SETSIG, SIGKILL);
            ::fcntl(end.get(), F_SETFL, O_ASYNC);
        }
    }
    KillOnDeath(const KillOnDeath&) = delete;
    KillOnDeath& operator=(const KillOnDeath&) = delete;
    ~KillOnDeath() {
        for (const Descriptor& end : ends_) ::fcntl(end.get(), F_SETOWN, 0);
    }

private:
    std::array<Descriptor, 2> ends_;
};

}  // namespace

void stand_in_for_leftovers(const JobGroup& group, Witness& witness) {
    const KillOnDeath kill_on_death(group.commands());
    witness.answer(Word::Kind::stay);
    [[maybe_unused]] const int moved = ::chdir("/");  // The job's file system may have to be unmounted.
    SignalQueue signals;
    const Count until_ms = group.is_launched() ? UINT64_MAX : monotonic_ms() + unlaunched_stay_ms;
    while (::kill(-group.commands(), 0) == 0 && monotonic_ms() < until_ms) {
        wait_readable(signals.descriptor(), between_checks_ms);
        while (const std::optional<Sighting> got = signals.take()) ::kill(-group.commands(), got->signal);
    }
}

}  // namespace sextant::recorder
