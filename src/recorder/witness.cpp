#include "recorder/witness.hpp"

#include <sys/socket.h>

#include <cerrno>
#include <csignal>
#include <thread>

namespace sextant::recorder {
namespace {

struct Question {
    Count number = 0;
    int signal = 0;
    bool was_seen = false;
};

// Slurm signals a step's processes one after another.
constexpr timespec sender_grace{.tv_nsec = 100 * ns_per_ms};
constexpr Count answer_timeout_ms = 2000;

}  // namespace

void start_witness(Descriptor socket) {
    std::thread([socket = std::move(socket)] {
        Question question;
        while (::recv(socket.get(), &question, sizeof question, 0) == sizeof question) {
            sigset_t wanted;
            ::sigemptyset(&wanted);
            ::sigaddset(&wanted, question.signal);
            int taken = 0;
            do {
                taken = ::sigtimedwait(&wanted, nullptr, &sender_grace);
            } while (taken < 0 && errno == EINTR);
            question.was_seen = taken > 0;
            ::send(socket.get(), &question, sizeof question, MSG_NOSIGNAL);
        }
    }).detach();
}

std::optional<bool> ask_witness(int socket, int signal) {
    static Count asked = 0;
    Question question{++asked, signal};
    if (::send(socket, &question, sizeof question, MSG_NOSIGNAL | MSG_DONTWAIT) < 0) return std::nullopt;
    while (wait_readable(socket, answer_timeout_ms) &&
           ::recv(socket, &question, sizeof question, 0) == sizeof question) {
        if (question.number == asked) return question.was_seen;  // Or else it is late, for an earlier signal.
    }
    return std::nullopt;
}

}  // namespace sextant::recorder
