#include "recorder/witness.hpp"

#include <pthread.h>
#include <sys/socket.h>

#include <cerrno>
#include <csignal>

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

void* answer_questions(void* argument) {
    const int socket = *static_cast<const int*>(argument);
    Question question;
    while (::recv(socket, &question, sizeof question, 0) == sizeof question) {
        sigset_t wanted;
        ::sigemptyset(&wanted);
        ::sigaddset(&wanted, question.signal);
        int taken = 0;
        do {
            taken = ::sigtimedwait(&wanted, nullptr, &sender_grace);
        } while (taken < 0 && errno == EINTR);
        question.was_seen = taken > 0;
        ::send(socket, &question, sizeof question, MSG_NOSIGNAL);
    }
    return nullptr;
}

}  // namespace

void start_witness(Descriptor socket) {
    static int number = socket.get();
    // The default stack follows ulimit -s, which jobs often set to gigabytes.
    pthread_attr_t attributes;
    ::pthread_attr_init(&attributes);
    ::pthread_attr_setstacksize(&attributes, std::size_t{256} << 10);
    pthread_t thread{};
    if (::pthread_create(&thread, &attributes, answer_questions, &number) == 0)
        static_cast<void>(socket.release());
    ::pthread_attr_destroy(&attributes);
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
