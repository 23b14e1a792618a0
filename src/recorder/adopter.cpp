#include "recorder/adopter.hpp"

#include <sys/prctl.h>

#include "recorder/identity.hpp"
#include "recorder/reaping.hpp"
#include "recorder/witness.hpp"

namespace sextant::recorder {
namespace {

// Returns only in its child.
void become_link(pid_t adopter, const JobGroup& group) {
    ::prctl(PR_SET_NAME, "sextant-link");
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    const pid_t parent = ::getppid() == adopter ? ::fork() : -1;
    if (parent == 0) return;
    if (parent < 0) ::_exit(0);
    close_descriptors_except({});
    group.stand_aside();
    for (;;) ::pause();
}

void adopt_until_dismissed(AdopterChannels& channels, const Descriptor& reaped, pid_t link) {
    Witness witness(std::move(channels.relay), [&] {
        while (const std::optional<ChangedChild> child = reap_child(reaped, {&link, 1})) {
            if (child->pid == link && child->has_ended()) link = 0;
        }
    });
    witness.serve({channels.stand_in.get(), -1});
    if (!receive_message<Word>(channels.stand_in)) return;
    ::prctl(PR_SET_CHILD_SUBREAPER, 0);
    if (link != 0 && ::kill(link, SIGKILL) == 0) ::waitpid(link, nullptr, 0);
    send_message(channels.stand_in, Word{Word::Kind::ended});
    receive_message<Word>(channels.stand_in);
}

}  // namespace

void become_adopter(Launch& launch, const JobGroup& group, AdopterChannels& channels,
                    const Descriptor& reaped) {
    ::prctl(PR_SET_NAME, adopter_name.data());
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    launch.adopter = ::getpid();
    launch.link = ::fork();
    if (launch.link == 0) {
        launch.link = ::getpid();
        return become_link(launch.adopter, group);
    }
    if (launch.link > 0) {
        close_descriptors_except({channels.stand_in.get(), channels.relay.get(), reaped.get()});
        group.stand_aside();
        adopt_until_dismissed(channels, reaped, launch.link);
    }
    ::_exit(0);
}

void dismiss_adopter(Descriptor& socket) {
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (send_message(socket, Word{Word::Kind::ended})) receive_message<Word>(socket);
    ::prctl(PR_SET_CHILD_SUBREAPER, 0);
    socket = {};
}

}  // namespace sextant::recorder
